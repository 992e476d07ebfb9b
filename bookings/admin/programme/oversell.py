"""A show's oversold zones: how they stand, asking for volunteers, and the remedy."""

from itertools import groupby
from typing import Any

from django.contrib import messages
from django.db.models import Count, Q
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.urls import URLPattern
from django.views.decorators.http import require_POST, require_safe

from bookings.admin.edit_pages import as_id
from bookings.admin.pages import page, staff_path
from bookings.admin.sales.outcomes import Outcome
from bookings.door.guests import expected
from bookings.errors import Refused
from bookings.inventory.standing_room import oversold_rooms
from bookings.models import Booking, Remedy
from bookings.orders.remedies import apply_remedy, ask_for_volunteers, awaiting_remedy
from bookings.roles import MAY_REFUND
from venues.models import Show
from venues.money import format_money
from venues.plans.changes import counted


def urls() -> list[URLPattern]:
    routes = [
        ("", overview, "oversell"),
        ("ask/", ask, "oversell_ask"),
        ("remedy/", remedy, "oversell_remedy"),
    ]
    return [
        staff_path(f"<int:show_id>/oversell/{route}", view, name=name, needs=[MAY_REFUND], sees=Show)
        for route, view, name in routes
    ]


@require_safe
def overview(request: HttpRequest, show_id: int) -> HttpResponse:
    show = get_object_or_404(Show, id=show_id)
    waiting = awaiting_remedy(show.id).select_related("booking", "line__zone", "line__ticket_type")
    by_booking = groupby(waiting.order_by("booking_id", "id"), lambda ticket: ticket.booking)
    parties = [(booking, list(tickets)) for booking, tickets in by_booking]
    # Those who stand at the door come first, then volunteers in the order of their offers.
    parties.sort(key=lambda party: min(map(_turn, party[1])))
    given = Remedy.objects.filter(ticket__booking__show=show).select_related(
        "ticket__booking", "card", "staff"
    )
    return page(
        request, "oversell.html", "Overselling", show, rooms=_rooms(show), parties=parties, given=given
    )


def _turn(ticket: Any) -> tuple[bool, int]:
    return not ticket.turned_away, ticket.volunteer.id if hasattr(ticket, "volunteer") else 0


def _rooms(show: Show) -> list[dict[str, Any]]:
    rooms = []
    for room in oversold_rooms(show.id).select_related("zone"):
        tickets = expected(show.id).filter(line__zone_id=room.zone_id)
        counts = tickets.aggregate(sold=Count("id"), inside=Count("id", filter=Q(admitted_at__isnull=False)))
        rooms.append({"room": room, "over": max(0, counts["sold"] - room.capacity), **counts})
    return rooms


@require_POST
def ask(request: HttpRequest, show_id: int) -> HttpResponse:
    show = get_object_or_404(Show, id=show_id)
    try:
        zone_id = as_id(request.POST.get("zone")) or 0
        mails = ask_for_volunteers(show_id=show.id, zone_id=zone_id, staff_id=request.user.pk or 0)
        messages.success(request, f"Buyers can now volunteer. Being sent: {counted(mails, 'mail')}.")
    except Refused as refusal:
        messages.error(request, str(refusal))
    return redirect("admin:oversell", show.id)


@require_POST
def remedy(request: HttpRequest, show_id: int) -> HttpResponse:
    booking = get_object_or_404(Booking, show_id=show_id, id=as_id(request.POST.get("booking")) or 0)
    ticket_ids = [as_id(each) or 0 for each in request.POST.getlist("ticket")]
    outcome = Outcome(booking, request.user.pk)
    before = set(Remedy.objects.filter(ticket__booking=booking).values_list("id", flat=True))
    try:
        remedies = apply_remedy(booking=booking, ticket_ids=ticket_ids, staff_id=request.user.pk or 0)
    except Refused as refusal:
        messages.error(request, str(refusal))
        return redirect("admin:oversell", show_id)
    if outcome.recorded("compensated"):
        given = [each for each in remedies if each.id not in before]
        credit = format_money(sum(each.compensation_minor for each in given), booking.currency)
        told = outcome.after(f"{counted(len(given), 'ticket')} refunded, with {credit} in credit.")
        by_hand = "" if outcome.mail() else " There is no e-mail address: give them the code below."
        messages.success(request, told + by_hand)
    else:
        messages.info(request, "Those tickets already have their remedy, so nothing more was given.")
    return redirect("admin:oversell", show_id)

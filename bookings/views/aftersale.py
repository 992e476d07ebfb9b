"""What a buyer can do with a confirmed booking, and the page of someone who was passed a ticket."""

from typing import Any

from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404
from django.utils import timezone
from django.views.decorators.http import require_http_methods, require_POST, require_safe

from bookings.checkout.refunding import cancel_booking
from bookings.errors import Invalid, Outdated, Refused
from bookings.models import Booking, Ticket
from bookings.tickets import passing
from bookings.tickets.wallets import holders_path, with_places
from bookings.views.booking import booking_or_404, booking_page
from bookings.views.forms import PersonForm
from bookings.views.pages import SeeOther, form_page, page


def bought_or_404(token: str) -> Booking:
    booking = booking_or_404(token)
    if not booking.confirmed_at:
        raise Http404
    return booking


def held_or_404(token: str) -> Ticket:
    tickets = with_places(Ticket.objects.exclude(holder_token=""))
    with_show = tickets.select_related("booking__show__production", "booking__show__venue")
    return get_object_or_404(with_show, holder_token=token)


@require_POST
def cancel(request: HttpRequest, token: str) -> HttpResponse:
    booking = booking_or_404(token)
    try:
        cancel_booking(booking=booking, by_buyer=True)
    except Refused as refusal:
        return booking_page(request, token, refusal=refusal)
    return SeeOther(booking.get_absolute_url())


@require_http_methods(["GET", "HEAD", "POST"])
def pass_on(request: HttpRequest, token: str, ticket_id: str) -> HttpResponse:
    booking = bought_or_404(token)
    ticket = get_object_or_404(with_places(booking.tickets.all()), id=ticket_id)
    if request.method != "POST":
        if ticket.status != Ticket.Status.VALID:
            return SeeOther(booking.get_absolute_url())
        return _pass_on_page(request, booking, ticket)
    form = PersonForm(request.POST)
    try:
        if not form.is_valid():
            raise Invalid(form.problems)
        passing.pass_on(booking=booking, ticket_id=ticket.id, **form.cleaned_data)
    except Refused as refusal:
        if isinstance(refusal, Outdated) or ticket.status != Ticket.Status.VALID:
            return booking_page(request, token, refusal=refusal)
        return _pass_on_page(request, booking, ticket, refusal, details=request.POST, errors=form.errors)
    return SeeOther(booking.get_absolute_url())


def _pass_on_page(
    request: HttpRequest, booking: Booking, ticket: Ticket, refusal: Refused | None = None, **typed: Any
) -> HttpResponse:
    context = {
        "show": booking.show,
        "path": booking.get_absolute_url(),
        "ticket": ticket,
        "closed": passing.why_not_now(booking.show, timezone.now()),
        "passes_left": passing.passes_left(ticket),
        "details": {"name": ticket.holder_name, "email": ticket.holder_email},
    }
    response = form_page(request, "booking/pass_on.html", context | typed, refusal=refusal)
    response["X-Robots-Tag"] = "noindex"
    return response


@require_POST
def take_back(request: HttpRequest, token: str, ticket_id: str) -> HttpResponse:
    booking = bought_or_404(token)
    try:
        passing.take_back(booking=booking, ticket_id=int(ticket_id))
    except Refused as refusal:
        return booking_page(request, token, refusal=refusal)
    return SeeOther(booking.get_absolute_url())


@require_safe
def held_ticket(request: HttpRequest, token: str) -> HttpResponse:
    ticket = held_or_404(token)
    context = {"ticket": ticket, "show": ticket.booking.show, "path": holders_path(ticket)}
    response = page("booking/holder.html", context)
    response["X-Robots-Tag"] = "noindex"
    return response

"""The till: one form that changes a hold, and ends it as a sale, a reservation or nothing."""

from collections import Counter
from datetime import datetime, timedelta
from typing import Any

from django import forms
from django.conf import settings
from django.contrib import messages
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from bookings import history
from bookings.admin.box_office import common
from bookings.admin.box_office.common import DAMAGED, booking_or_404, go, screen, staff_id
from bookings.admin.pages import url_of
from bookings.admin.show_form import WallClockField
from bookings.checkout import amending, counter
from bookings.errors import Invalid, Outdated, Refused
from bookings.inventory import freeing
from bookings.models import Booking
from bookings.roles import MAY_COMP
from bookings.views.amending import numbered_fields
from bookings.views.booking import lines_of, revision_in
from bookings.views.forms import NameField
from venues.emails import EmailField
from venues.money import format_money, to_major
from venues.times import from_wall_clock, to_wall_clock

# The deadline that is offered: three days, but in time to sell the seats to someone else.
RESERVED_FOR, COLLECT_BEFORE = timedelta(days=3), timedelta(minutes=30)
PRINT_AT_ONCE = "box_office_prints"


class PersonForm(forms.Form):
    name = NameField(max_length=200, required=False)
    email = EmailField(label="E-mail", required=False)


def till(request: HttpRequest, booking_id: int) -> HttpResponse:
    booking = booking_or_404(booking_id)
    if request.method == "POST":
        try:
            return _act(request, booking) or _page(request, booking_or_404(booking_id))
        except Refused as refusal:
            messages.error(request, str(refusal))
            return _page(request, booking_or_404(booking_id), refusal.http_status)
    return _page(request, booking)


def _act(request: HttpRequest, booking: Booking) -> HttpResponse | None:
    action, revision = request.POST.get("action", "update"), revision_in(request)
    if action == counter.COMP and not request.user.has_perm(MAY_COMP):
        raise PermissionDenied
    if action == "release":
        freeing.release(booking=booking, detail="At the box office", staff_id=staff_id(request))
        messages.success(request, f"Booking {booking} is released.")
        return go("hall", booking.show_id)
    # A change moves the revision on, so money is never taken for a total that staff have not seen.
    if common.is_live_hold(booking):
        _amend(request, booking, revision, action)
    if action in counter.METHODS:
        return _sell(request, booking, revision, action)
    if action == "reserve":
        until, person = _until(request, booking), _person(request)
        counter.reserve(booking=booking, revision=revision, until=until, staff_id=staff_id(request), **person)
        return go("done", booking.id)
    return None


def _amend(request: HttpRequest, booking: Booking, revision: int, action: str) -> None:
    if revision != booking.revision:
        raise Outdated("The booking has changed since this page was drawn. Check the total again.")
    try:
        types = numbered_fields(request.POST, "type_", DAMAGED)
        if not types.items() <= set(booking.lines.values_list("id", "ticket_type_id")):
            amending.change_ticket_types(booking=booking, revision=revision, types=types)
        extras = numbered_fields(request.POST, "extra_", "Give the number of each extra in digits.")
        had = Counter(booking.extra_lines.values_list("variant_id", flat=True))
        if any(had[variant_id] != count for variant_id, count in extras.items()):
            amending.set_extras(booking=booking, quantities=extras)
        if action == "remove_code":
            amending.use_code(booking=booking, typed="")
        elif action == "remove_gift":
            amending.drop_gift_cards(booking=booking)
        elif typed := request.POST.get("code", "").strip():
            amending.redeem(booking=booking, typed=typed)
    finally:
        # The rules name whoever made the hold, and that may be the buyer or a colleague.
        is_theirs = (booking.channel, booking.staff_id) == (Booking.Channel.COUNTER, staff_id(request))
        if not is_theirs and not Booking.objects.filter(id=booking.id, revision=revision).exists():
            history.record(booking.id, "changed_at_the_till", staff_id=staff_id(request))


def _sell(request: HttpRequest, booking: Booking, revision: int, method: str) -> HttpResponse:
    counter.sell(
        booking=booking, revision=revision, method=method, staff_id=staff_id(request), **_person(request)
    )
    prints = request.session[PRINT_AT_ONCE] = "print" in request.POST
    if prints and not booking.events.filter(kind="printed").exists():
        history.record(booking.id, "printed", staff_id=staff_id(request))
    return go("done", booking.id, print=int(prints))


def _person(request: HttpRequest) -> dict[str, str]:
    form = PersonForm(request.POST)
    if not form.is_valid():
        raise Invalid(" ".join(str(problem) for problems in form.errors.values() for problem in problems))
    return form.cleaned_data


def _until(request: HttpRequest, booking: Booking) -> datetime:
    try:
        typed = WallClockField(label="").to_python(request.POST.get("until"))
        if not typed:
            raise Invalid("Say until when the tickets are kept.")
        return from_wall_clock(typed, booking.show.venue.timezone)
    except forms.ValidationError as error:
        raise Invalid(error.messages[0]) from error


def _usual_deadline(booking: Any) -> datetime:
    if booking.channel == Booking.Channel.PHONE:
        return booking.expires_at
    usual = min(booking.now + RESERVED_FOR, booking.show.starts_at - COLLECT_BEFORE)
    return usual if usual > booking.now + COLLECT_BEFORE else booking.show.ends_at


def _page(request: HttpRequest, booking: Booking, status: int = 200) -> HttpResponse:
    if booking.status == Booking.Status.CONFIRMED:
        return go("done", booking.id)
    if not common.is_live_hold(booking):
        messages.warning(request, f"Booking {booking} is no longer held, so take no money for it.")
        if booking.confirmed_at:
            return redirect(url_of(booking))
        seats = booking.show.places.filter(seat__in=booking.lines.values("seat"))
        return go("hall", booking.show_id, seat=list(seats.values_list("id", flat=True)))
    extras = list(booking.extra_lines.select_related("variant__extra"))
    counts = Counter(extra.variant_id for extra in extras)
    until = to_wall_clock(_usual_deadline(booking), booking.show.venue.timezone)
    typed = {"name": booking.name, "email": booking.email, "until": until.strftime(WallClockField.FORMAT)}
    variants = [] if booking.replaces_id else amending.variants_for(booking)
    return screen(
        request,
        "till.html",
        status=status,
        booking=booking,
        show=booking.show,
        variants=[(variant, counts[variant.id]) for variant in variants],
        typed=typed | request.POST.dict(),
        due=format_money(booking.due_minor, booking.currency),
        due_major=str(to_major(booking.due_minor, booking.currency)),
        prints="print" in request.POST if request.POST else request.session.get(PRINT_AT_ONCE, True),
        has_provider=bool(settings.PAYMENT_PROVIDER),
        **lines_of(booking, list(booking.lines.all()), extras),
    )

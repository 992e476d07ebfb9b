"""Choosing again after a hold has run out. A cookie names the hold, so it outlasts a wait in the queue."""

from collections.abc import Set
from contextlib import suppress
from typing import NamedTuple

from django.core.signing import BadSignature, TimestampSigner
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseBase
from django.utils import timezone
from django.views.decorators.http import require_safe

from bookings.inventory.blocks import is_blocked
from bookings.inventory.catalog import Catalog
from bookings.models import Booking, Line, Payment, Place
from bookings.orders.choices import Had, Held, held_by
from bookings.views import buyers, presale
from bookings.views.booking import booking_or_404
from bookings.views.pages import SeeOther
from venues.models import Show

COOKIE = "again"
SALT = "bookings.again"
KEPT_SECONDS = 24 * 3600


class Earlier(NamedTuple):
    held: Held
    # Its seats that can be had again, and the names of those and of the others.
    free: list[int]
    free_names: str
    gone_names: str
    has_new_prices: bool
    # Extras and gift cards are not taken over: their stock and balance may have changed.
    had_more: bool
    money_may_come: bool


@require_safe
def choose_again(request: HttpRequest, token: str) -> HttpResponse:
    found = booking_or_404(token)
    is_live = found.is_live(timezone.now())
    if is_live or found.confirmed_at or found.replaces_id or found.subscription_id:
        return SeeOther(found.get_absolute_url())
    path = found.show.get_absolute_url()
    response = SeeOther(path)
    response["Cache-Control"] = "no-store"
    buyers.set_cookie(response, COOKIE, TimestampSigner(salt=SALT).sign(token), path=path)
    if found.code and not found.code.is_membership:
        buyers.set_cookie(response, presale.COOKIE, presale.signed(found.code), path=path)
    return response


def named_by_cookie(request: HttpRequest, show: Show) -> Booking | None:
    if cookie := request.COOKIES.get(COOKIE):
        with suppress(BadSignature, Http404):
            found = booking_or_404(TimestampSigner(salt=SALT).unsign(cookie, max_age=KEPT_SECONDS))
            return found if found.show_id == show.id else None
    return None


def forget(request: HttpRequest, response: HttpResponseBase, show: Show) -> None:
    if COOKIE in request.COOKIES:
        response.delete_cookie(COOKIE, path=show.get_absolute_url(), samesite="Lax")


def paid_after_all(booking: Booking | None) -> Booking | None:
    """A late payment may have bought the hold since. Choosing again would then buy a second time."""
    return booking if booking and booking.status == Booking.Status.CONFIRMED else None


def earlier_hold(booking: Booking | None, catalog: Catalog, free_seats: Set[int]) -> Earlier | None:
    if not booking or booking.confirmed_at:
        return None
    held, lines = held_by(booking), list(booking.lines.select_related("seat__section").order_by("id"))
    open_to_them = set(held.place_ids) & free_seats
    if catalog.is_staff:
        open_to_them |= {place.id for place in Place.objects.filter(is_blocked(), id__in=held.place_ids)}
    in_the_hall = [catalog.hall.seats[each] for each in sorted(open_to_them) if each in catalog.hall.seats]
    free = {each.seat.id: each.place_id for each in in_the_hall if each.zone_id in catalog.zones}
    seats = [line.seat for line in lines if line.seat]
    return Earlier(
        held,
        free=list(free.values()),
        free_names="; ".join(str(seat) for seat in seats if seat.id in free),
        gone_names="; ".join(str(seat) for seat in seats if seat.id not in free),
        has_new_prices=not all(_is_still_offered(line, catalog) for line in lines),
        had_more=booking.has_addons and (booking.extra_lines.exists() or booking.gift_uses.exists()),
        money_may_come=booking.payments.filter(status__in=Payment.UNDECIDED).exists(),
    )


def _is_still_offered(line: Line, catalog: Catalog) -> bool:
    zone = catalog.zones.get(line.zone_id)
    offer = zone.offers.get(line.ticket_type_id) if zone else None
    return offer is not None and offer.now_minor == line.tiered_minor


def tickets_of(booking: Booking | None) -> Had:
    return tuple(booking.lines.order_by("id").values_list("seat_id", "ticket_type_id")) if booking else ()

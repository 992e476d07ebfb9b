"""Choosing again after a hold has run out. A cookie names the hold, so it outlasts a wait in the queue."""

from collections.abc import Container
from contextlib import suppress
from typing import NamedTuple

from django.core.signing import BadSignature, TimestampSigner
from django.db.models.functions import Now
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.views.decorators.http import require_safe

from bookings.checkout.choices import Had
from bookings.inventory.catalog import Catalog
from bookings.inventory.held import Held, held_by
from bookings.models import Booking, Line
from bookings.views import buyers, presale
from bookings.views.booking import booking_or_404
from bookings.views.pages import SeeOther
from venues.models import Show

COOKIE = "again"
SALT = "bookings.again"
KEPT_SECONDS = 24 * 3600


class Earlier(NamedTuple):
    booking: Booking
    held: Held
    # Its seats that can be had again, and the names of those and of the others.
    free: list[int]
    free_names: str
    gone_names: str
    # Extras and gift cards are not taken over: their stock and balance may have changed.
    had_more: bool


@require_safe
def choose_again(request: HttpRequest, token: str) -> HttpResponse:
    found = booking_or_404(token)
    if found.confirmed_at or found.replaces_id:
        return SeeOther(found.get_absolute_url())
    path = found.show.get_absolute_url()
    response = SeeOther(path)
    response["Cache-Control"] = "no-store"
    buyers.set_cookie(response, COOKIE, TimestampSigner(salt=SALT).sign(str(found.id)), path=path)
    if found.code:
        buyers.set_cookie(response, presale.COOKIE, presale.signed(found.code), path=path)
    return response


def named_by_cookie(request: HttpRequest) -> int | None:
    if cookie := request.COOKIES.get(COOKIE):
        with suppress(BadSignature):
            return int(TimestampSigner(salt=SALT).unsign(cookie, max_age=KEPT_SECONDS))
    return None


def earlier_hold(booking_id: int | None, catalog: Catalog, free_seats: Container[int]) -> Earlier | None:
    """None if a late payment has bought it after all."""
    if not booking_id:
        return None
    unsold = Booking.objects.filter(show=catalog.show.id, confirmed_at=None, replaces=None)
    ended = unsold.exclude(status=Booking.Status.HELD, expires_at__gt=Now())
    if not (booking := ended.filter(id=booking_id).first()):
        return None
    held, seats = held_by(booking), catalog.hall.seats
    had = [seats[each] for each in held.place_ids if each in seats]
    free = [each.place_id for each in had if each.place_id in free_seats and each.zone_id in catalog.zones]
    free_names = "; ".join(each.seat.name for each in had if each.place_id in free)
    gone_names = "; ".join(each.seat.name for each in had if each.place_id not in free)
    had_more = booking.has_addons and (booking.extra_lines.exists() or booking.gift_uses.exists())
    return Earlier(booking, held, free, free_names, gone_names, had_more)


def tickets_of(show: Show, booking_id: int | None) -> Had:
    if not booking_id:
        return ()
    lines = Line.objects.filter(booking=booking_id, booking__show=show.id, booking__confirmed_at=None)
    return tuple(lines.order_by("id").values_list("seat_id", "ticket_type_id"))


def forget(request: HttpRequest, response: HttpResponseBase, show: Show) -> None:
    if COOKIE in request.COOKIES:
        response.delete_cookie(COOKIE, path=show.get_absolute_url(), samesite="Lax")

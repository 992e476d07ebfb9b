"""A cookie that lists what is in the basket, so that pages count it with no query and stay the same for all.

It is only a hint. The basket's own page reads the tables.
"""

import re
from contextlib import suppress

from django.conf import settings
from django.http import HttpRequest, HttpResponseBase
from django.utils import timezone

from bookings.errors import Busy
from bookings.models import Booking
from bookings.orders import baskets
from bookings.orders.baskets import Basket, key_of
from bookings.views.buyers import buyer_id

COOKIE = "basket"
# Each entry's key, and when it runs out in seconds of the epoch.
_ENTRY = re.compile(r"([bis][0-9]{1,18})-([0-9]{1,12})")
MAX_ENTRIES = 60
LASTS_SECONDS = 24 * 3600


def read(request: HttpRequest) -> dict[str, int]:
    now = timezone.now().timestamp()
    entries = _ENTRY.findall(request.COOKIES.get(COOKIE, ""))[:MAX_ENTRIES]
    return {key: int(until) for key, until in entries if int(until) > now}


def entries_of(basket: Basket) -> dict[str, int]:
    things = [*basket.things, *basket.in_other_currencies]
    return {key_of(each): int(each.expires_at.timestamp()) + 1 for each in things if each.expires_at}


def write(request: HttpRequest, response: HttpResponseBase, entries: dict[str, int]) -> None:
    value = ".".join(f"{key}-{until}" for key, until in list(entries.items())[:MAX_ENTRIES])
    if value and value != request.COOKIES.get(COOKIE):
        secure = settings.SITE_URL.startswith("https://")
        response.set_cookie(COOKIE, value, LASTS_SECONDS, secure=secure, samesite="Lax")
    elif not value and COOKIE in request.COOKIES:
        response.delete_cookie(COOKIE, samesite="Lax")


def with_booking(request: HttpRequest, booking: Booking, *, is_held: bool) -> dict[str, int]:
    """The entries, as the booking's page knows them. A new hold beside others moves the common deadline."""
    entries, key = read(request), key_of(booking)
    if not (is_held and is_in_basket(request, booking)):
        return {each: until for each, until in entries.items() if each != key or booking.subscription_id}
    if entries and key not in entries:
        with suppress(Busy):
            baskets.align_deadlines(baskets.of_buyer(booking.buyer))
        basket = baskets.of_buyer(booking.buyer)
        booking.expires_at = next(
            (each.expires_at for each in basket.bookings if each == booking), booking.expires_at
        )
        return entries_of(basket)
    return entries | entries_of(Basket([booking], []))


def is_in_basket(request: HttpRequest, booking: Booking) -> bool:
    return booking.channel == Booking.Channel.WEB and booking.buyer == buyer_id(request) != ""

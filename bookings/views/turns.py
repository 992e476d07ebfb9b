"""A buyer's turn in a show's queue, as the pages see it."""

from django.http import HttpRequest
from django.utils import timezone

from bookings.checkout import admission
from bookings.inventory.catalog import Catalog
from bookings.onsale import room, slots
from bookings.templatetags.shop import minutes_and_seconds
from bookings.views import buyers, passes
from bookings.views.addresses import address_of, comes_from_this_machine

_ASKED = "ticketing.seconds_left"


def seconds_left(request: HttpRequest, catalog: Catalog) -> int | None:
    """The time to choose, or None if it is not the buyer's turn. Runs one query a request at most."""
    if _ASKED not in request.META:
        held = room.has_queue(catalog, timezone.now()) and passes.read_pass(request, catalog.show)
        request.META[_ASKED] = (
            admission.seconds_left(catalog.show.id, buyers.buyer_id(request))
            if held and held.let_in
            else None
        )
    return request.META[_ASKED]


def blanks(request: HttpRequest, catalog: Catalog) -> dict[str, object]:
    """The values for `show/turn.html`, or none if it is not the buyer's turn."""
    if (seconds := seconds_left(request, catalog)) is None:
        return {}
    return {
        "turn_seconds": seconds,
        "turn_clock": minutes_and_seconds(seconds),
        "sign_of_life_seconds": slots.SIGN_OF_LIFE_SECONDS,
        "idle_seconds": slots.idle_seconds(catalog.show.hold_seconds),
    }


def limited_address(request: HttpRequest) -> str:
    """The address whose share of the slots applies.

    The machine's own has none: it is the demo, or a proxy that stands for every buyer.
    """
    return "" if comes_from_this_machine(request) else address_of(request)

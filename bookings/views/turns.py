"""A buyer's turn in a show's queue, kept in a signed cookie that is good for one show and one buyer."""

from typing import NamedTuple

from django.core.signing import BadSignature, Signer
from django.http import HttpRequest, HttpResponseBase
from django.utils import timezone

from bookings.inventory.catalog import Catalog
from bookings.onsale import room, slots
from bookings.orders import admissions
from bookings.templatetags.shop import minutes_and_seconds
from bookings.views import buyers
from bookings.views.buyers import comes_from_this_machine, ip_hash_of
from venues.models import Show

_ASKED = "ticketing.seconds_left"


class Pass(NamedTuple):
    number: int
    # Only spares the database those who were never let in. The admission row decides.
    let_in: bool = False
    # Where its holder first stood, for the progress bar.
    first_position: int = 0


def _name(show: Show) -> str:
    return f"queue{show.id}"


def _signer(show: Show, buyer: str) -> Signer:
    return Signer(salt=f"queue:{show.id}:{buyer}")


def read_pass(request: HttpRequest, show: Show) -> Pass | None:
    if not (cookie := request.COOKIES.get(_name(show))):
        return None
    try:
        number, let_in, first_position = map(
            int, _signer(show, buyers.buyer_id(request)).unsign(cookie).split(".")
        )
    except BadSignature:
        return None
    return Pass(number, bool(let_in), first_position)


def cookie_for(show: Show, buyer: str, given: Pass) -> tuple[str, str]:
    return _name(show), _signer(show, buyer).sign(".".join(str(int(part)) for part in given))


def give_pass(response: HttpResponseBase, show: Show, buyer: str, given: Pass) -> None:
    buyers.set_cookie(response, *cookie_for(show, buyer, given), path=show.get_absolute_url())


def take_pass(response: HttpResponseBase, show: Show) -> None:
    response.delete_cookie(_name(show), path=show.get_absolute_url(), samesite="Lax")


def seconds_left(request: HttpRequest, catalog: Catalog) -> int | None:
    """The time to choose, or None if it is not the buyer's turn. Runs one query a request at most."""
    if _ASKED not in request.META:
        held = room.has_queue(catalog, timezone.now()) and read_pass(request, catalog.show)
        request.META[_ASKED] = (
            admissions.seconds_left(catalog.show.id, buyers.buyer_id(request))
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


def limited_ip_hash(request: HttpRequest) -> str:
    """The address whose share of the slots applies.

    The machine's own has none: it is the demo, or a proxy that stands for every buyer.
    """
    return "" if comes_from_this_machine(request) else ip_hash_of(request)

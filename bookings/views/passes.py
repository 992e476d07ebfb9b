"""A place in a queue, kept in a signed cookie. It is good for one show and one buyer."""

from typing import NamedTuple

from django.core.signing import BadSignature, Signer
from django.http import HttpRequest, HttpResponseBase

from bookings.views import buyers
from venues.models import Show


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


def give_pass(response: HttpResponseBase, show: Show, buyer: str, given: Pass) -> None:
    value = _signer(show, buyer).sign(".".join(str(int(part)) for part in given))
    buyers.set_cookie(response, _name(show), value, path=show.get_absolute_url())


def take_pass(response: HttpResponseBase, show: Show) -> None:
    response.delete_cookie(_name(show), path=show.get_absolute_url(), samesite="Lax")

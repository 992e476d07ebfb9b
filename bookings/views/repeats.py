"""Answers that a crowd gets alike. A view offers one, and `ticketing.repeats` gives it again without Django.

A repeat is only for strangers who ask in the same words. It takes no place and moves no money.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from django.http import HttpRequest, HttpResponseBase

from bookings.views.shells import Shell


class Stranger(HttpRequest):
    """A request with no cookie that says more than who asks. It has only `META` and `COOKIES`."""

    def __init__(self, environ: dict[str, Any], cookies: dict[str, str]) -> None:
        self.META, self.COOKIES = environ, cookies


class Reply(NamedTuple):
    """The body, and the value of each cookie that the first answer set and this one sets too."""

    shell: Shell | None = None
    values: Mapping[str, object] = {}
    cookies: Mapping[str, str] = {}


class Repeat(NamedTuple):
    # Gives None for each whom Django must answer.
    reply_to: Callable[[Sequence[Stranger]], Sequence[Reply | None]]
    # Unless it says so, it runs on the event loop, and must not wait for anything.
    waits: bool = False


def offer(response: HttpResponseBase, reply_to: Callable[[Stranger], Reply | None]) -> None:
    response.repeat = Repeat(lambda strangers: [reply_to(each) for each in strangers])  # type: ignore[attr-defined]


def offer_in_batches(
    response: HttpResponseBase, reply_to: Callable[[Sequence[Stranger]], Sequence[Reply | None]]
) -> None:
    """For replies that need Redis or the database."""
    response.repeat = Repeat(reply_to, waits=True)  # type: ignore[attr-defined]


def offered_by(response: object) -> Repeat | None:
    return getattr(response, "repeat", None)

"""What the simulated people did and were told. The checker holds the site to it.

Several processes write it, and any may be killed, so each fact is at once a line in one file.
"""

import json
from collections import defaultdict
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

Fact = TypeVar("Fact", bound=tuple[Any, ...])


class Asked(NamedTuple):
    """For so many places of a show or series. `buyer` is the browser's cookie."""

    buyer: str
    slug: str
    size: int
    # What the map's boxes say, if the buyer named seats.
    seats: list[int]


class Told(NamedTuple):
    """`token` is a booking's or an order's, or the reference of an agent's hold."""

    token: str
    # "confirmed", "refunded" or "not charged".
    words: str


class Shown(NamedTuple):
    """A ticket or a season card. `title` is that of its show or series."""

    token: str
    code: str
    title: str
    seat: str


class DoubleClick(NamedTuple):
    """The bookings that its two halves led to."""

    first: str
    second: str


class LostTurn(NamedTuple):
    """Its holder was sent to the back while still waiting."""

    turn: int


class ClockJumped(NamedTuple):
    """Forward, which ends the time of all who are in the shop. `at` is by the machine's clock."""

    at: float


class Agreed(NamedTuple):
    """The sum on the Pay button that led to this page of the provider."""

    key: str
    amount_minor: int


class HalfSent(NamedTuple):
    """The address on a pay form that never arrived whole."""

    email: str


class MayEnd(NamedTuple):
    """Noted before asking, as the answer may never come."""

    ticket_id: int
    # "refund", "exchange" or "resale".
    by: str


class Ended(NamedTuple):
    ticket_id: int


class Cancelling(NamedTuple):
    title: str


class Scanned(NamedTuple):
    """`key` is the same for a scan that is sent again."""

    key: str
    title: str
    code: str
    ticket_id: int | None
    outcome: str
    # It was known to be void, or for another night.
    must_fail: bool = False


class AgentTook(NamedTuple):
    """Noted before asking, and again once the site has said yes."""

    reference: str
    amount_minor: int
    is_confirmed: bool


class Limit(NamedTuple):
    """How much there is of a "tier", "code", "extra" or "gift card"."""

    kind: str
    id: int
    total: int


class Priced(NamedTuple):
    """What such a thing may cost from now on. The checker's query has the kinds."""

    kind: str
    amount_minor: int


class ResaleFee(NamedTuple):
    percent: int


class Followed(NamedTuple):
    """Someone keeps every "mail", or reads the whole "ledger"."""

    what: str


class Mailed(NamedTuple):
    email: str


class Read(NamedTuple):
    entry_id: int


class Did(NamedTuple):
    """Only to be counted."""

    what: str


class Failed(NamedTuple):
    """A breach that someone saw for themselves."""

    message: str


class Facts:
    def __init__(self, lines: list[str]) -> None:
        self._values: dict[str, list[list[Any]]] = defaultdict(list)
        for line in lines:
            kind, *values = json.loads(line)
            self._values[kind].append(values)

    def of(self, kind: type[Fact]) -> list[Fact]:
        return [kind(*values) for values in self._values[kind.__name__]]

    def follow(self, what: str) -> bool:
        return Followed(what) in self.of(Followed)


class History:
    def __init__(self, path: Path) -> None:
        self.path = path
        path.touch()

    def note(self, *facts: tuple[Any, ...]) -> None:
        lines = "".join(json.dumps([type(fact).__name__, *fact]) + "\n" for fact in facts)
        with self.path.open("ab", buffering=0) as file:
            file.write(lines.encode())

    def read(self) -> Facts:
        return Facts(self.path.read_text().splitlines())

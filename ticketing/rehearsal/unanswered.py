"""The requests that got no answer, or a server error, each with the fault that explains it."""

import asyncio
import math
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from ticketing.rehearsal.browser import Exchange

# That one says "nothing happened, try again", and so is an answer.
UNAVAILABLE = 503
SERVER_ERROR = 500
# What nginx says of a node that dropped the connection.
BAD_GATEWAY = 502
# A connection that was open during a kill may be used a moment later.
AFTERWARDS_SECONDS = 1.0


@dataclass
class Outage:
    name: str
    drops_connections: bool
    began: float
    ended: float = math.inf

    def explains(self, exchange: Exchange) -> bool:
        """Any fault can make the site slow. Only a kill drops a connection, and nothing excuses a 500."""
        was_dropped = exchange.status in (0, BAD_GATEWAY) and self.drops_connections
        overlaps = self.began <= exchange.sent_at + exchange.seconds and exchange.sent_at <= self.ended
        return overlaps and (was_dropped or isinstance(exchange.error, TimeoutError))


class Unanswered:
    def __init__(self) -> None:
        self.requests: list[Exchange] = []
        self.outages: list[Outage] = []

    def note(self, exchange: Exchange) -> None:
        if not exchange.status or (exchange.status >= 500 and exchange.status != UNAVAILABLE):
            self.requests.append(exchange)

    @contextmanager
    def during(self, name: str, *, drops_connections: bool) -> Iterator[None]:
        clock = asyncio.get_running_loop().time
        self.outages.append(outage := Outage(name, drops_connections, clock()))
        try:
            yield
        finally:
            outage.ended = clock() + AFTERWARDS_SECONDS

    def _cause(self, exchange: Exchange) -> str:
        return next((each.name for each in self.outages if each.explains(exchange)), "")

    def by_cause(self) -> Counter[str]:
        return Counter(filter(None, map(self._cause, self.requests)))

    def server_errors(self) -> list[str]:
        """The paths."""
        return [each.path for each in self.requests if each.status == SERVER_ERROR]

    def unexplained(self) -> list[str]:
        return [
            f"{each.path}: {each.status or type(each.error).__name__} after {each.seconds:.1f} s"
            for each in self.requests
            if not self._cause(each)
        ]

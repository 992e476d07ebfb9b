"""What stands in front of Django in each web worker: the queue's status, and who goes first.

The server hands over more requests than can usefully run at once. They wait here, where those who are
paying go first, then those who are choosing, those in a queue, and those who have just arrived.
"""

import heapq
import itertools
import re
import threading
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from enum import IntEnum
from functools import lru_cache
from typing import Any

from django.conf import settings
from django.utils import translation

from ticketing.languages import language_of
from ticketing.middleware import CONTENT_SECURITY_POLICY, STAFF_PREFIX
from venues.organiser import Organiser, last_known_organiser

Environ = dict[str, Any]
StartResponse = Callable[..., Any]
Application = Callable[[Environ, StartResponse], Iterable[bytes]]

# A burst drains by itself. A line that has stayed full for this long is overload.
OVERLOAD_SECONDS = 2.0
RETRY_SECONDS = 10

_STATUS = re.compile(r"/shows/[^/]+/queue/status/")
_PAYING = (
    "/bookings/",
    "/payments/",
    "/sandbox/",
    "/webhooks/",
    "/tickets/",
    "/healthz",
    "/metrics",
    "/static/",
    STAFF_PREFIX,
)
# A place in a queue, or a booking.
_CAME_BEFORE = re.compile(r"\b(queue\d+|booked)=")


class Rank(IntEnum):
    PAYING = 0
    CHOOSING = 1
    WAITING = 2
    ARRIVING = 3


def rank_of(environ: Environ) -> Rank:
    path = environ["PATH_INFO"]
    if path.startswith(_PAYING) or _STATUS.fullmatch(path):
        return Rank.PAYING
    if environ["REQUEST_METHOD"] == "POST" or path.endswith(".css") or "/requests/" in path:
        return Rank.CHOOSING
    # The seat map's polls can be dropped: it just keeps its last picture.
    came_before = _CAME_BEFORE.search(environ.get("HTTP_COOKIE", "")) and not path.endswith("/availability/")
    if not came_before:
        return Rank.ARRIVING
    return Rank.WAITING if path.endswith("/queue/") else Rank.CHOOSING


class Turnstile:
    """Lets `slots` requests run. The line counts as full from when `line` wait until a quarter of that do."""

    def __init__(self, *, slots: int, line: int) -> None:
        self._free, self._line = slots, line
        self._waiting: list[tuple[Rank, int, threading.Lock]] = []
        self._order = itertools.count()
        self._full_since: float | None = None
        self._guard = threading.Lock()

    def enter(self, rank: Rank) -> bool:
        """Wait for a slot; or, for a new arrival under overload, say no at once."""
        with self._guard:
            if self._free:
                self._free -= 1
                return True
            if len(self._waiting) >= self._line and self._full_since is None:
                self._full_since = time.monotonic()
            overloaded = (
                self._full_since is not None and time.monotonic() - self._full_since >= OVERLOAD_SECONDS
            )
            if overloaded and rank == Rank.ARRIVING:
                return False
            turn = threading.Lock()
            turn.acquire()
            heapq.heappush(self._waiting, (rank, next(self._order), turn))
        return turn.acquire()

    def leave(self) -> None:
        with self._guard:
            if self._waiting:
                heapq.heappop(self._waiting)[2].release()
            else:
                self._free += 1
            if len(self._waiting) <= self._line // 4:
                self._full_since = None


@dataclass
class _Kept:
    headers: list[tuple[str, str]]
    body: bytes
    fresh_until: float


class Front:
    def __init__(self, django: Application, turnstile: Turnstile) -> None:
        self._django, self._turnstile = django, turnstile
        self._statuses: dict[str, _Kept] = {}

    def __call__(self, environ: Environ, start_response: StartResponse) -> Iterable[bytes]:
        path, is_get = environ["PATH_INFO"], environ["REQUEST_METHOD"] == "GET"
        if is_get and (kept := self._statuses.get(path)):
            if (now := time.monotonic()) < kept.fresh_until:
                start_response("200 OK", kept.headers)
                return [kept.body]
            # This request fetches a new one. The others have the old one meanwhile.
            kept.fresh_until = now + settings.SNAPSHOT_SECONDS / 2
        if not self._turnstile.enter(rank_of(environ)):
            return _shed(environ, start_response)
        try:
            if is_get and _STATUS.fullmatch(path):
                return self._fetch_status(environ, start_response)
            return self._django(environ, start_response)
        finally:
            self._turnstile.leave()

    def _fetch_status(self, environ: Environ, start_response: StartResponse) -> Iterable[bytes]:
        started: list[Any] = []
        response = self._django(environ, lambda status, headers: started.extend((status, headers)))
        body = b"".join(response)
        getattr(response, "close", tuple)()
        status, headers = started
        if status.startswith("200"):
            self._statuses[environ["PATH_INFO"]] = _Kept(
                headers, body, time.monotonic() + settings.SNAPSHOT_SECONDS / 2
            )
        else:
            self._statuses.pop(environ["PATH_INFO"], None)
        start_response(status, headers)
        return [body]


def _shed(environ: Environ, start_response: StartResponse) -> list[bytes]:
    headers = {
        "Content-Type": "text/html; charset=utf-8",
        "Content-Security-Policy": CONTENT_SECURITY_POLICY,
        "Cache-Control": "no-store",
        "Retry-After": str(RETRY_SECONDS),
        "Refresh": str(RETRY_SECONDS),
    }
    start_response("503 Service Unavailable", list(headers.items()))
    return [_busy_page(language_of(environ), last_known_organiser())]


@lru_cache(maxsize=16)
def _busy_page(language: str, _organiser: Organiser) -> bytes:
    from bookings.views.problems import overloaded

    with translation.override(language):
        return overloaded().content

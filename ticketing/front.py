"""What stands in front of Django in each web worker: the answers that it repeats, and who goes first.

The server hands over more requests than can usefully run at once. They wait here, where those who are
paying have a head start on those who are choosing, those in a queue, and those who have just arrived.
"""

import heapq
import itertools
import logging
import math
import re
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from enum import IntEnum
from functools import lru_cache
from http import HTTPStatus
from typing import Any

from django.conf import settings
from django.db import Error, close_old_connections
from django.http import Http404
from django.utils import translation

from bookings.api import problems as api_problems
from bookings.db import batches, outages
from bookings.errors import Refused
from ticketing import repeats
from ticketing.answers import Answer, Environ
from ticketing.languages import language_of
from ticketing.middleware import CONTENT_SECURITY_POLICY, STAFF_PREFIX
from ticketing.repeats import Asking, Kept, Repeats
from venues.organiser import Organiser, last_known_organiser

logger = logging.getLogger(__name__)

StartResponse = Callable[..., Any]
Application = Callable[[Environ, StartResponse], Iterable[bytes]]

# A burst drains by itself. A line that has stayed full for this long is overload.
OVERLOAD_SECONDS = 2.0
RETRY_SECONDS = 10
# A request goes before one of the next rank, unless that has waited this much longer. With no such end, those
# who pay could keep someone who has been called waiting until their call had lapsed.
HEAD_START_SECONDS = 2.0
# How much of a streamed answer is made in one turn. Most static files are smaller.
PIECE_BYTES = 256 * 1024

_STATUS = re.compile(r"/(?:shows|series)/[^/]+/queue/status/")
_PAYING = (
    "/bookings/",
    "/basket/",
    "/orders/",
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
        self._waiting: list[tuple[float, int, threading.Lock]] = []
        self._order = itertools.count()
        self._full_since: float | None = None
        self._guard = threading.Lock()

    def enter(self, rank: Rank, *, goes_on: bool = False) -> bool:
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
            due_at = -math.inf if goes_on else time.monotonic() + rank * HEAD_START_SECONDS
            heapq.heappush(self._waiting, (due_at, next(self._order), turn))
        return turn.acquire()

    def leave(self) -> None:
        with self._guard:
            if self._waiting:
                heapq.heappop(self._waiting)[2].release()
            else:
                self._free += 1
            if len(self._waiting) <= self._line // 4:
                self._full_since = None

    def leave_with_connection(self) -> None:
        with suppress(Error):
            close_old_connections()
        self.leave()

    @contextmanager
    def aside(self) -> Iterator[None]:
        """For a request that waits for another to do its work. It is first in line to go on."""
        self.leave_with_connection()
        try:
            yield
        finally:
            self.enter(Rank.PAYING, goes_on=True)


class Pieces:
    """A streamed body. It has a slot and a connection while a piece is made, and neither while one is sent.

    So no transaction or cursor may span two of its chunks.
    """

    def __init__(self, response: Iterable[bytes], turnstile: Turnstile) -> None:
        self._response, self._chunks, self._turnstile = response, iter(response), turnstile
        self.is_all_made = False
        # Within the request's own turn.
        self._ready = self._make()

    def __iter__(self) -> Iterator[bytes]:
        return self

    def __next__(self) -> bytes:
        piece, self._ready = self._ready, b""
        if not (piece or self.is_all_made):
            self._turnstile.enter(Rank.CHOOSING)
            try:
                piece = self._make()
            finally:
                self._turnstile.leave()
        if not piece:
            raise StopIteration
        return piece

    def _make(self) -> bytes:
        piece = bytearray()
        try:
            for chunk in self._chunks:
                piece += chunk
                if len(piece) >= PIECE_BYTES:
                    break
            else:
                self.is_all_made = True
        finally:
            close_old_connections()
        return bytes(piece)

    def close(self) -> None:
        _close(self._response)


def _close(response: Iterable[bytes]) -> None:
    """Django gives its connection back at this."""
    getattr(response, "close", tuple)()


@dataclass
class _Status:
    answer: Answer
    fresh_until: float


class Front:
    def __init__(self, django: Application, turnstile: Turnstile) -> None:
        self._django, self._turnstile = django, turnstile
        self._statuses: dict[str, _Status] = {}
        self._repeats = Repeats()

    def __call__(self, environ: Environ, start_response: StartResponse) -> Iterable[bytes]:
        status, headers, body = self.kept_answer(environ) or self.answer(environ, repeats.asking(environ))
        start_response(status, headers)
        return body

    def kept_answer(self, environ: Environ) -> Answer | None:
        """Never waits. Whoever gets None must ask for an `answer`."""
        if environ["REQUEST_METHOD"] == "GET" and (kept := self._statuses.get(environ["PATH_INFO"])):
            if (now := time.monotonic()) < kept.fresh_until:
                return kept.answer
            # This request fetches a new one. The others have the old one meanwhile.
            kept.fresh_until = now + settings.SNAPSHOT_SECONDS / 2
        return None

    def repeat_for(self, asked: Asking | None) -> Kept | None:
        return asked and self._repeats.find(asked)

    def answer_together(self, kept: Kept, crowd: Sequence[Asking]) -> Sequence[Answer | None]:
        """For a repeat that waits. All of them take one slot. Whoever gets None must ask for an `answer`."""
        environ = crowd[0].stranger.META
        if not self._turnstile.enter(rank_of(environ)):
            return [_shed(environ)] * len(crowd)
        try:
            with translation.override(language_of(environ), deactivate=True):
                return kept.answer([each.stranger for each in crowd])
        except Exception as error:
            if not (isinstance(error, Refused | Http404) or outages.is_outage(error)):
                logger.exception("Answering %s for a batch failed.", environ["PATH_INFO"])
            # Django meets it again, and has the right page for it.
            return [None] * len(crowd)
        finally:
            self._turnstile.leave_with_connection()

    def answer(self, environ: Environ, asked: Asking | None = None) -> Answer:
        """Waits for a slot. The request's body must have arrived whole."""
        path = environ["PATH_INFO"]
        if not self._turnstile.enter(rank_of(environ)):
            return _shed(environ)
        before = batches.stepping_aside.set(self._turnstile.aside)
        try:
            # One who was ahead in the line may have fetched it.
            answer = repeated(self.repeat_for(asked), asked) or self._ask_django(environ, asked)
        except Exception as error:
            # Django answers for its views, but not for the first piece of a stream.
            if not outages.is_outage(error):
                raise
            outages.log_outage(error)
            return refusal(environ, HTTPStatus.SERVICE_UNAVAILABLE)
        finally:
            batches.stepping_aside.reset(before)
            self._turnstile.leave()
        if environ["REQUEST_METHOD"] == "GET" and _STATUS.fullmatch(path):
            if answer.status.startswith("200"):
                self._statuses[path] = _Status(answer, time.monotonic() + settings.SNAPSHOT_SECONDS / 2)
            else:
                self._statuses.pop(path, None)
        return answer

    def _ask_django(self, environ: Environ, asked: Asking | None) -> Answer:
        started: list[Any] = []
        response = self._django(environ, lambda status, headers: started.extend((status, headers)))
        status, headers = started
        body = response
        if getattr(response, "streaming", False):
            body = Pieces(response, self._turnstile)
            if not body.is_all_made:
                return Answer(status, headers, body)
        whole = b"".join(body)
        _close(response)
        answer = Answer(status, headers, [whole])
        if asked:
            self._repeats.learn(asked, response, answer)
        return answer


def repeated(kept: Kept | None, asked: Asking | None) -> Answer | None:
    """Never waits."""
    return kept.answer([asked.stranger])[0] if kept and asked and not kept.waits else None


def _shed(environ: Environ) -> Answer:
    answer = refusal(environ, HTTPStatus.SERVICE_UNAVAILABLE)
    return answer._replace(headers=[*answer.headers, ("Refresh", str(RETRY_SECONDS))])


def refusal(environ: Environ, status: HTTPStatus, *, limit_bytes: int = 0) -> Answer:
    """The page for a request that Django does not get to see."""
    headers = {
        "Content-Type": "text/html; charset=utf-8",
        "Content-Security-Policy": CONTENT_SECURITY_POLICY,
        "Cache-Control": "no-store",
    }
    if status == HTTPStatus.SERVICE_UNAVAILABLE:
        headers["Retry-After"] = str(RETRY_SECONDS)
    if environ["PATH_INFO"].startswith(api_problems.ROOT):
        problem = api_problems.unread(status, limit_bytes=limit_bytes)
        headers["Content-Type"] = problem["Content-Type"]
        return Answer(f"{status.value} {status.phrase}", list(headers.items()), [problem.content])
    content = _page(
        status,
        limit_bytes,
        is_get=environ["REQUEST_METHOD"] in ("GET", "HEAD"),
        is_staff=environ["PATH_INFO"].startswith(STAFF_PREFIX),
        language=language_of(environ),
        _organiser=last_known_organiser(),
    )
    return Answer(f"{status.value} {status.phrase}", list(headers.items()), [content])


@lru_cache(maxsize=64)
def _page(
    status: HTTPStatus,
    limit_bytes: int,
    *,
    is_get: bool,
    is_staff: bool,
    language: str,
    _organiser: Organiser,
) -> bytes:
    from bookings.views import problems

    with translation.override(language):
        if is_get and status == HTTPStatus.SERVICE_UNAVAILABLE:
            return problems.overloaded().content
        return problems.unread(status, limit_bytes=limit_bytes, is_staff=is_staff).content

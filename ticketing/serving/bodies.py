"""Reads a request's body whole, within a deadline and a size limit. Waiting for it takes no thread."""

import asyncio
import io
from collections.abc import AsyncGenerator, AsyncIterator, Awaitable, Callable
from contextlib import aclosing, asynccontextmanager, suppress
from http import HTTPStatus
from tempfile import SpooledTemporaryFile
from typing import IO, Any

from django.urls import Resolver404, resolve

from bookings.db import outages
from ticketing.middleware import STAFF_PREFIX

Receive = Callable[[], Awaitable[dict[str, Any]]]

MB = 2**20
# A booking with a thousand named tickets is a tenth of this.
BUYER_FORM_BYTES = 1 * MB
# The longest is the form of a show, and its 10,000 fields are less than half of this.
STAFF_FORM_BYTES = 2 * MB
# Above the limits for pictures and plans, so that their forms can explain a near miss.
UPLOAD_BYTES = 32 * MB
UPLOAD_ROUTES = {
    "admin:imports",
    "admin:venues_venue_plan",
    "admin:venues_venue_plan_builder",
    "admin:venues_production_add",
    "admin:venues_production_change",
    "admin:venues_series_add",
    "admin:venues_series_change",
    "admin:venues_organisersettings_add",
    "admin:venues_organisersettings_change",
}
# A body may be silent for this long, and may fall this far behind the slowest pace.
PATIENCE_SECONDS = 20.0
SLOWEST_BYTES_PER_SECOND = 5_000
# A larger body goes to a temporary file. Smaller ones are never refused for lack of room.
IN_MEMORY_BYTES = 64 * 1024
# What one worker keeps in those files at once.
ON_DISK_BYTES = 8 * UPLOAD_BYTES
# A client that is still sending would get a reset in place of its refusal, so the rest is read for a while.
DISCARD_SECONDS = 10.0


class BodyRefused(Exception):
    def __init__(self, status: HTTPStatus, *, limit_bytes: int = 0) -> None:
        self.status, self.limit_bytes = status, limit_bytes


def limit_of(path: str) -> int:
    if not path.startswith(STAFF_PREFIX):
        return BUYER_FORM_BYTES
    with suppress(Resolver404):
        if resolve(path).view_name in UPLOAD_ROUTES:
            return UPLOAD_BYTES
    return STAFF_FORM_BYTES


class Bodies:
    """The bodies that one worker holds. Only its event loop may use this."""

    def __init__(self) -> None:
        self._on_disk = 0

    @asynccontextmanager
    async def read(self, receive: Receive, *, path: str, declared_bytes: int) -> AsyncIterator[IO[bytes]]:
        """Yields the body, positioned at its end. A chunked one declares nothing."""
        limit, counted = limit_of(path), 0
        if declared_bytes > limit:
            raise BodyRefused(HTTPStatus.REQUEST_ENTITY_TOO_LARGE, limit_bytes=limit)
        is_small = 0 < declared_bytes <= IN_MEMORY_BYTES
        body = io.BytesIO() if is_small else SpooledTemporaryFile(IN_MEMORY_BYTES)  # noqa: SIM115
        try:
            async with aclosing(_pieces(receive)) as pieces:
                async for piece in pieces:
                    if (size := body.tell() + len(piece)) > limit:
                        raise BodyRefused(HTTPStatus.REQUEST_ENTITY_TOO_LARGE, limit_bytes=limit)
                    if size > IN_MEMORY_BYTES:
                        self._on_disk += size - counted
                        counted = size
                        if self._on_disk > ON_DISK_BYTES:
                            raise BodyRefused(HTTPStatus.SERVICE_UNAVAILABLE)
                    _keep(piece, body)
            yield body
        finally:
            self._on_disk -= counted
            # On a full disk, closing tries the failed write again.
            with suppress(OSError):
                body.close()


def _keep(piece: bytes, body: IO[bytes]) -> None:
    try:
        body.write(piece)
        body.flush()
    except OSError as error:
        outages.log_outage(error)
        raise BodyRefused(HTTPStatus.SERVICE_UNAVAILABLE) from error


async def _pieces(receive: Receive) -> AsyncGenerator[bytes, None]:
    clock = asyncio.get_running_loop().time
    due = clock() + PATIENCE_SECONDS
    while True:
        try:
            async with asyncio.timeout_at(due):
                message = await receive()
        except TimeoutError:
            raise BodyRefused(HTTPStatus.REQUEST_TIMEOUT) from None
        # This is how the server tells of a body that ends early, or whose chunks are malformed.
        if message["type"] == "http.disconnect":
            raise BodyRefused(HTTPStatus.BAD_REQUEST)
        yield message["body"]
        if not message["more_body"]:
            return
        due = min(due + len(message["body"]) / SLOWEST_BYTES_PER_SECOND, clock() + PATIENCE_SECONDS)


async def discard_rest(receive: Receive) -> None:
    with suppress(TimeoutError):
        async with asyncio.timeout(DISCARD_SECONDS):
            while (await receive()).get("more_body"):
                pass

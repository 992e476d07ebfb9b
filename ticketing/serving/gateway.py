"""Talks to clients on the event loop, so that a slow one never has a thread, a slot or a connection.

granian's own WSGI mode reads and writes on the request's thread, with no deadline. asgiref's adapter has
no limits, and keeps a thread for as long as a download takes.
"""

import asyncio
import io
import sys
from collections.abc import Awaitable, Callable, Hashable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from http import HTTPStatus
from typing import Any
from urllib.parse import unquote

from bookings.db import outages
from ticketing import repeats
from ticketing.answers import Answer, Environ
from ticketing.front import Front, Pieces, refusal, repeated
from ticketing.repeats import Asking, Kept
from ticketing.serving.bodies import Bodies, BodyRefused, Receive, discard_rest

Send = Callable[[dict[str, Any]], Awaitable[None]]

# A download that has been paused for this long is given up.
PAUSE_SECONDS = 600.0
# However many downloads run, the other slots stay free for buyers.
PIECES_AT_ONCE = 2


class Gateway:
    """An ASGI application that runs the front, and Django behind it, in threads."""

    def __init__(self, front: Front, *, threads: int) -> None:
        self._front, self._bodies = front, Bodies()
        self._threads = ThreadPoolExecutor(threads, thread_name_prefix="web")
        self._making_pieces = asyncio.Semaphore(PIECES_AT_ONCE)
        self._crowds: dict[Hashable, tuple[list[Asking], asyncio.Task[Sequence[Answer | None]]]] = {}

    async def __call__(self, scope: dict[str, Any], receive: Receive, send: Send) -> None:
        environ = _environ(scope)
        declared_bytes = int(environ.get("CONTENT_LENGTH", 0))
        if declared_bytes or "HTTP_TRANSFER_ENCODING" in environ:
            try:
                async with self._bodies.read(
                    receive, path=scope["path"], declared_bytes=declared_bytes
                ) as body:
                    environ["CONTENT_LENGTH"], environ["wsgi.input"] = str(body.tell()), body
                    body.seek(0)
                    answer = await self._answer(environ)
            except BodyRefused as refused:
                await _refuse(refused, environ, receive, send)
                return
        else:
            answer = self._front.kept_answer(environ) or await self._answer(environ)
        if isinstance(answer.body, Pieces):
            await send(_start(answer.status, answer.headers))
            await self._stream(answer.body, receive, send)
        else:
            await _send_whole(answer, send)

    async def _answer(self, environ: Environ) -> Answer:
        asked = repeats.asking(environ)
        kept = self._front.repeat_for(asked)
        answer = await self._together(kept, asked) if asked and kept and kept.waits else repeated(kept, asked)
        return answer or await self._in_thread(self._front.answer, environ, asked)

    async def _together(self, kept: Kept, asked: Asking) -> Answer | None:
        """With all who came in this round of the event loop.

        Waiting for more would let those who came later, and go through Django, get their numbers first.
        """
        if asked.words not in self._crowds:
            crowd: list[Asking] = []
            self._crowds[asked.words] = crowd, asyncio.create_task(self._serve(kept, crowd))
        crowd, answers = self._crowds[asked.words]
        crowd.append(asked)
        position = len(crowd) - 1
        return (await asyncio.shield(answers))[position]

    async def _serve(self, kept: Kept, crowd: list[Asking]) -> Sequence[Answer | None]:
        del self._crowds[crowd[0].words]
        return await self._in_thread(self._front.answer_together, kept, crowd)

    def _in_thread(self, work: Callable[..., Any], *arguments: Any) -> Awaitable[Any]:
        return asyncio.get_running_loop().run_in_executor(self._threads, work, *arguments)

    async def _stream(self, pieces: Pieces, receive: Receive, send: Send) -> None:
        """Ending early leaves out the last chunk, by which the client knows that its file is not whole."""
        gone = asyncio.create_task(_until_gone(receive))
        try:
            with suppress(TimeoutError):
                while not gone.done():
                    async with self._making_pieces:
                        piece = await self._in_thread(next, pieces, b"")
                    async with asyncio.timeout(PAUSE_SECONDS):
                        await send({"type": "http.response.body", "body": piece, "more_body": bool(piece)})
                    if not piece:
                        break
        except Exception as error:
            if not outages.is_outage(error):
                raise
            outages.log_outage(error)
        finally:
            gone.cancel()
            await self._in_thread(pieces.close)


async def _until_gone(receive: Receive) -> None:
    while (await receive())["type"] != "http.disconnect":
        pass


async def _refuse(refused: BodyRefused, environ: Environ, receive: Receive, send: Send) -> None:
    answer = refusal(environ, refused.status, limit_bytes=refused.limit_bytes)
    await _send_whole(answer._replace(headers=[*answer.headers, ("Connection", "close")]), send)
    if refused.status not in (HTTPStatus.BAD_REQUEST, HTTPStatus.REQUEST_TIMEOUT):
        await discard_rest(receive)


async def _send_whole(answer: Answer, send: Send) -> None:
    await send(_start(answer.status, answer.headers))
    await send({"type": "http.response.body", "body": b"".join(answer.body)})


def _start(status: str, headers: Iterable[tuple[str, str]]) -> dict[str, Any]:
    # Django puts a space before each cookie.
    encoded = [(name.encode(), value.strip().encode()) for name, value in headers]
    return {"type": "http.response.start", "status": int(status[:3]), "headers": encoded}


def _environ(scope: dict[str, Any]) -> Environ:
    environ = {
        "REQUEST_METHOD": scope["method"],
        "SCRIPT_NAME": "",
        "PATH_INFO": unquote(scope["raw_path"].decode("latin-1"), "latin-1"),
        "QUERY_STRING": scope["query_string"].decode("latin-1"),
        "SERVER_NAME": scope["server"][0],
        "SERVER_PORT": str(scope["server"][1]),
        "SERVER_PROTOCOL": f"HTTP/{scope['http_version']}",
        "REMOTE_ADDR": scope["client"][0],
        "wsgi.url_scheme": scope["scheme"],
        "wsgi.input": io.BytesIO(),
        "wsgi.errors": sys.stderr,
    }
    for raw_name, raw_value in scope["headers"]:
        # X_Forwarded_For would pass a proxy untouched, and look like X-Forwarded-For here.
        if b"_" in raw_name:
            continue
        name, value = raw_name.decode("latin-1").upper().replace("-", "_"), raw_value.decode("latin-1")
        if name in ("CONTENT_LENGTH", "CONTENT_TYPE"):
            environ[name] = value
        elif (name := f"HTTP_{name}") in environ:
            environ[name] += ("; " if name == "HTTP_COOKIE" else ",") + value
        else:
            environ[name] = value
    return environ

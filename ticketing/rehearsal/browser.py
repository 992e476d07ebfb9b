"""A very small browser for simulated buyers. It speaks only to loopback.

The driver shares the machine with the site, so this is a bare keep-alive client: a general one costs
about as much processor time per request as the site does.
"""

import asyncio
import gzip
import random
import re
import time
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from html import unescape
from typing import Any, NamedTuple
from urllib.parse import urlencode, urlsplit

HOST = "127.0.0.1"
TIMEOUT_SECONDS = 15
# The site closes an idle connection after 30 s. A real browser that meets that sends again by itself.
IDLE_SECONDS = 20
MAX_REDIRECTS, MAX_TRIES = 8, 40

_HIDDEN = re.compile(r'<input type="hidden" name="([^"]+)" value="([^"]*)"')
_FREE_SEAT = re.compile(r'name="seat" value="(\d+)" id=[^>]*"(?<!disabled)>')


class NoAnswer(Exception):
    """The request may or may not have been acted on."""


class GaveUp(Exception):
    pass


class Exchange(NamedTuple):
    path: str
    # On the event loop's clock.
    sent_at: float
    seconds: float
    # Zero if there was no answer, and `error` then says how it ended.
    status: int
    error: BaseException | None = None


@dataclass
class Form:
    action: str
    fields: dict[str, Any]


@dataclass
class Page:
    path: str
    status: int
    headers: dict[str, str]
    body: bytes

    @cached_property
    def html(self) -> str:
        return (gzip.decompress(self.body) if "content-encoding" in self.headers else self.body).decode()

    def find(self, pattern: str) -> str:
        match = re.search(pattern, self.html)
        return match[1] if match else ""

    @property
    def state(self) -> str:
        return self.find(r'<main[^>]* data-status="(\w+)"')

    def form(self, form_id: str) -> Form | None:
        if (start := self.html.find(f'<form id="{form_id}"')) < 0:
            return None
        markup = self.html[start : self.html.index("</form>", start)]
        fields: dict[str, Any] = {}
        for name, value in _HIDDEN.findall(markup):
            fields.setdefault(name, []).append(unescape(value))
        return Form(markup.partition('action="')[2].partition('"')[0], fields)

    def free_seats(self) -> list[str]:
        return _FREE_SEAT.findall(self.html)


class Browser:
    """It connects from the loopback address `source`. `forwarded_for` is what a proxy would say."""

    def __init__(self, port: int, *, source: str = "", forwarded_for: str = "") -> None:
        self.port, self.source, self.forwarded_for = port, source, forwarded_for
        self.cookies: dict[str, str] = {}
        self.headers: dict[str, str] = {}
        self.on_answer: Callable[[Exchange], None] | None = None
        self._streams: tuple[asyncio.StreamReader, asyncio.StreamWriter] | None = None
        self._used_at = 0.0

    def second_tab(self) -> "Browser":
        tab = Browser(self.port, source=self.source, forwarded_for=self.forwarded_for)
        tab.cookies, tab.on_answer = self.cookies, self.on_answer
        return tab

    def close(self) -> None:
        if self._streams:
            self._streams[1].close()
        self._streams = None

    async def open(self, path: str, fields: Mapping[str, Any] | None = None) -> Page:
        """GET, or POST the fields, and follow redirects."""
        page = await self.request(path, fields)
        for _redirect in range(MAX_REDIRECTS):
            if "location" not in page.headers:
                break
            page = await self.request(page.headers["location"])
        return page

    async def request(self, address: str, fields: Mapping[str, Any] | None = None) -> Page:
        parts = urlsplit(address)
        path = f"{parts.path}?{parts.query}" if parts.query else parts.path
        clock = asyncio.get_running_loop().time
        started, tell = clock(), self.on_answer or (lambda _exchange: None)
        try:
            async with asyncio.timeout(TIMEOUT_SECONDS):
                page = await self._exchange(path, fields)
        except (OSError, EOFError, ValueError, asyncio.LimitOverrunError) as error:
            self.close()
            tell(Exchange(path, started, clock() - started, 0, error))
            raise NoAnswer(repr(error)) from error
        tell(Exchange(path, started, clock() - started, page.status))
        return page

    async def send_half(self, path: str, fields: Mapping[str, Any]) -> None:
        """All these fields arrive, but the form's end never does, and the connection is closed."""
        with suppress(OSError):
            _reader, writer = await asyncio.open_connection(HOST, self.port)
            writer.write(self._head_and_body(path, {**fields, "rest": "x" * 100})[:-50])
            await asyncio.sleep(0.2)
            writer.close()

    async def _exchange(self, path: str, fields: Mapping[str, Any] | None) -> Page:
        was_used_at, self._used_at = self._used_at, time.monotonic()
        if not self._streams or self._streams[0].at_eof() or self._used_at - was_used_at > IDLE_SECONDS:
            self.close()
            self._streams = await asyncio.open_connection(
                HOST, self.port, local_addr=(self.source, 0) if self.source else None
            )
        reader, writer = self._streams
        writer.write(self._head_and_body(path, fields))
        status_line, *lines = (await reader.readuntil(b"\r\n\r\n"))[:-4].decode("latin-1").split("\r\n")
        headers = {}
        for line in lines:
            name, _colon, value = line.partition(":")
            headers[name.lower()] = value = value.strip()
            if name.lower() == "set-cookie":
                cookie, _equals, content = value.partition(";")[0].partition("=")
                self.cookies[cookie] = content
        if headers.get("transfer-encoding") == "chunked":
            body = b""
            while size := int(await reader.readline(), 16):
                body += (await reader.readexactly(size + 2))[:-2]
            await reader.readline()
        else:
            body = await reader.readexactly(int(headers.get("content-length", 0)))
        if headers.get("connection") == "close":
            self.close()
        return Page(path, int(status_line[9:12]), headers, body)

    def _head_and_body(self, path: str, fields: Mapping[str, Any] | None) -> bytes:
        kind, body = self._encode(fields) if fields is not None else ("", "")
        lines = [
            f"{'GET' if fields is None else 'POST'} {path} HTTP/1.1",
            f"Host: {HOST}:{self.port}",
            "Accept-Encoding: gzip",
            *map(": ".join, self.headers.items()),
        ]
        if self.cookies:
            lines.append("Cookie: " + "; ".join(map("=".join, self.cookies.items())))
        if self.forwarded_for:
            lines.append(f"X-Forwarded-For: {self.forwarded_for}")
        if fields is not None:
            lines += [f"Content-Type: {kind}", f"Content-Length: {len(body)}"]
        return "\r\n".join([*lines, "", body]).encode()

    def _encode(self, fields: Mapping[str, Any]) -> tuple[str, str]:
        return "application/x-www-form-urlencoded", urlencode(fields, doseq=True)


async def insist(send: Callable[[], Awaitable[Page]], dice: random.Random) -> tuple[Page, bool]:
    """Like a patient person, sends the same again until there is an answer. True if that was needed."""
    for tries in range(MAX_TRIES):
        with suppress(NoAnswer):
            if (page := await send()).status < 500 and page.status != 429:
                return page, tries > 0
        await asyncio.sleep(dice.uniform(0.5, 2.5))
    raise GaveUp


def loopback_address(number: int) -> str:
    """A different one for each of about 16 million numbers."""
    high, low = divmod(number, 250)
    return f"127.{1 + high // 256 % 254}.{high % 256}.{1 + low}"

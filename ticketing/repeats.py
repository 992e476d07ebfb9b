"""Gives the answers that views have offered to repeat (`bookings.views.repeats`), without asking Django.

Each is learnt from a request that went through all of Django. It keeps that answer's headers, and only serves
requests with the same address, host, origin, language and form.
"""

import io
import os
import re
import time
from collections.abc import Hashable, Sequence
from functools import cached_property
from hmac import compare_digest
from http.cookies import Morsel
from typing import Any, NamedTuple

from django.conf import settings
from django.http import HttpResponse, parse_cookie
from django.middleware.csrf import CSRF_ALLOWED_CHARS, CSRF_SECRET_LENGTH

from bookings.views import basket_cookie, buyers, previews, repeats, widget
from bookings.views.repeats import Repeat, Reply, Stranger
from ticketing import request_ids
from ticketing.answers import Answer, Environ
from ticketing.languages import language_of

MOST_KEPT = 256
# The longest form that a crowd sends alike is a tenth of this.
LONGEST_FORM_BYTES = 4096
# A repeat that waits reads everything afresh. Only its headers get old.
WAITING_REPEAT_SECONDS = 5.0

_PATHS = ("/shows/", "/series/")
_SAME = (
    "REQUEST_METHOD",
    "PATH_INFO",
    "QUERY_STRING",
    "CONTENT_TYPE",
    "wsgi.url_scheme",
    "HTTP_HOST",
    "HTTP_X_FORWARDED_PROTO",
    "HTTP_ORIGIN",
    "HTTP_ACCEPT_ENCODING",
    "HTTP_UPGRADE_INSECURE_REQUESTS",
)
_CSRF_COOKIE = settings.CSRF_COOKIE_NAME
# On the pages that are repeated, only scripts read the last two.
_IMPERSONAL = {
    buyers.COOKIE,
    _CSRF_COOKIE,
    settings.LANGUAGE_COOKIE_NAME,
    basket_cookie.COOKIE,
    widget.BACK_COOKIE,
}
_SECRET = re.compile(f"[{CSRF_ALLOWED_CHARS}]{{{CSRF_SECRET_LENGTH}}}")
_TOKEN = re.compile(rf"(?<![^&])csrfmiddlewaretoken=({_SECRET.pattern})({_SECRET.pattern})(?![^&])")
_NONCE = re.compile(rf"(?<![^&])nonce={buyers.RANDOM.pattern}(?![^&])")
_OWN_HEADERS = ("Set-Cookie", "Content-Length", request_ids.HEADER)

# Django draws each of a CSRF token's letters with a system call, which would be half the cost of a repeat.
_LETTERS = CSRF_ALLOWED_CHARS.encode()
_LETTER_OF = bytes(_LETTERS[number % len(_LETTERS)] for number in range(256))
_NUMBER_OF = bytes.maketrans(_LETTERS, bytes(range(len(_LETTERS))))
# These would make the first letters more likely than the rest.
_UNEVEN = bytes(range(256 - 256 % len(_LETTERS), 256))


def _new_secret() -> str:
    while len(letters := os.urandom(48).translate(_LETTER_OF, _UNEVEN)) < CSRF_SECRET_LENGTH:
        pass
    return letters[:CSRF_SECRET_LENGTH].decode()


def _masked(secret: str, mask: str) -> str:
    """Letter by letter, their sum. No sum of two fills a byte, so they can be added as whole numbers."""
    total = sum(int.from_bytes(each.encode().translate(_NUMBER_OF)) for each in (secret, mask))
    return total.to_bytes(CSRF_SECRET_LENGTH).translate(_LETTER_OF).decode()


class Asking(NamedTuple):
    stranger: Stranger
    # Equal for all who get the same answer.
    words: Hashable


def asking(environ: Environ) -> Asking | None:
    """None for a request whose answer may be its own, or whose form fails the CSRF check."""
    if not environ["PATH_INFO"].startswith(_PATHS):
        return None
    cookies = parse_cookie(environ.get("HTTP_COOKIE", ""))
    # Cookies that begin so are those of a CDN, or of the statistics on the venue's own website.
    if any(name not in _IMPERSONAL and not name.startswith("_") for name in cookies):
        return None
    stranger, secret, form = Stranger(environ, cookies), cookies.get(_CSRF_COOKIE), None
    if (secret is not None and not _SECRET.fullmatch(secret)) or previews.is_crawler(stranger):
        return None
    if environ["REQUEST_METHOD"] != "GET":
        body = environ["wsgi.input"]
        if not (secret and buyers.buyer_id(stranger) and isinstance(body, io.BytesIO)):
            return None
        if not (form := _form_words(body.getvalue(), secret, environ.get("HTTP_REFERER", ""))):
            return None
    return Asking(stranger, (*map(environ.get, _SAME), language_of(environ), form))


def _form_words(body: bytes, secret: str, referrer: str) -> tuple[str, str] | None:
    text = body[: LONGEST_FORM_BYTES + 1].decode("latin-1")
    if len(text) > LONGEST_FORM_BYTES or not (token := _TOKEN.search(text)):
        return None
    if not compare_digest(_masked(secret, token[1]), token[2]):
        return None
    return _NONCE.sub("nonce=?", _TOKEN.sub("csrfmiddlewaretoken=?", text, 1), 1), referrer


class Kept:
    def __init__(self, repeat: Repeat, first: Answer, cookies: dict[str, Morsel[str]]) -> None:
        self.waits, self._reply_to = repeat.waits, repeat.reply_to
        self._status, self._cookies = first.status, cookies
        self._headers = [each for each in first.headers if each[0] not in _OWN_HEADERS]
        self._is_gzipped = ("Content-Encoding", "gzip") in self._headers
        lasts = WAITING_REPEAT_SECONDS if repeat.waits else settings.SNAPSHOT_SECONDS / 4
        self.until = time.monotonic() + lasts

    @cached_property
    def _attributes(self) -> dict[str, str]:
        """What follows each cookie's value, as Django writes it."""
        buyers.set_cookie(for_buyer := HttpResponse(), buyers.COOKIE, "")
        cookies = {**for_buyer.cookies, **self._cookies}
        return {name: each.OutputString().partition(";")[2] for name, each in cookies.items()}

    def answer(self, strangers: Sequence[Stranger]) -> list[Answer | None]:
        pairs = zip(strangers, self._reply_to(strangers), strict=True)
        return [reply and self._answer(stranger, reply) for stranger, reply in pairs]

    def _answer(self, stranger: Stranger, reply: Reply) -> Answer:
        cookies, body = dict(reply.cookies), b""
        if not buyers.buyer_id(stranger):
            cookies[buyers.COOKIE] = buyers.new_random()
        if reply.shell:
            cookies[_CSRF_COOKIE] = secret = stranger.COOKIES.get(_CSRF_COOKIE) or _new_secret()
            mask = _new_secret()
            values = {"csrf_token": mask + _masked(secret, mask), **reply.values}
            body = reply.shell.gzipped(values) if self._is_gzipped else reply.shell.filled(values)
        headers = [
            *self._headers,
            ("Content-Length", str(len(body))),
            (request_ids.HEADER, request_ids.id_for(stranger)),
            *(("Set-Cookie", f"{name}={value};{self._attributes[name]}") for name, value in cookies.items()),
        ]
        return Answer(self._status, headers, [body])


class Repeats:
    def __init__(self) -> None:
        self._kept: dict[Hashable, Kept] = {}

    def find(self, asked: Asking) -> Kept | None:
        kept = self._kept.get(asked.words)
        return kept if kept and time.monotonic() < kept.until else None

    def learn(self, asked: Asking, response: Any, answer: Answer) -> None:
        if repeat := repeats.offered_by(response):
            if len(self._kept) >= MOST_KEPT:
                self._kept = {}
            self._kept[asked.words] = Kept(repeat, answer, response.cookies)

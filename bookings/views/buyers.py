"""Tells buyers apart: by a random cookie, and by a keyed hash of their network. They have no session."""

import hashlib
import logging
import re
import secrets
from functools import cache, lru_cache
from ipaddress import IPv4Address, IPv6Address, ip_address

from django.conf import settings
from django.http import HttpRequest, HttpResponseBase
from django.utils.translation import get_language
from django.utils.translation import gettext as _

from bookings.errors import Invalid
from bookings.models import Code
from bookings.orders.new_bookings import Buyer

COOKIE = "buyer"
# Set for a show's path once the browser has held something there. Only then is that worth a query.
BOOKED_COOKIE = "booked"
COOKIE_SECONDS = 30 * 24 * 3600

RANDOM = re.compile(r"[A-Za-z0-9_-]{16,32}")
_WHOLE_NUMBER = re.compile(r"[0-9]{1,18}")

logger = logging.getLogger(__name__)


def new_random() -> str:
    return secrets.token_urlsafe(16)


def buyer_id(request: HttpRequest) -> str:
    value = request.COOKIES.get(COOKIE, "")
    return value if RANDOM.fullmatch(value) else ""


def set_cookie(response: HttpResponseBase, name: str, value: str, *, path: str = "/") -> None:
    secure = settings.SITE_URL.startswith("https://")
    response.set_cookie(name, value, COOKIE_SECONDS, path=path, secure=secure, httponly=True, samesite="Lax")


def has_booked(request: HttpRequest) -> bool:
    return BOOKED_COOKIE in request.COOKIES


def recognise(request: HttpRequest, response: HttpResponseBase) -> None:
    if not buyer_id(request):
        set_cookie(response, COOKIE, new_random())


def cookies_needed() -> str:
    return _("Nothing was held, because your browser did not send our cookie. Allow cookies and try again.")


def posting_buyer(request: HttpRequest, code: Code | None = None) -> Buyer:
    if not (known_as := buyer_id(request)):
        raise Invalid(cookies_needed())
    if not RANDOM.fullmatch(nonce := request.POST.get("nonce", "")):
        raise Invalid(_("The form was incomplete. Please try again from this page."))
    return Buyer(known_as, nonce, get_language(), ip_hash_of(request), code)


def whole_number(text: str, problem: str) -> int:
    """Stricter than int(), which also takes signs, underscores and other scripts' digits."""
    if not _WHOLE_NUMBER.fullmatch(text := text.strip()):
        raise Invalid(problem)
    return int(text)


def ip_hash_of(request: HttpRequest) -> str:
    if not (client := _client(request)):
        return ""
    # One IPv6 customer has a whole /64.
    key = hashlib.sha256(f"address:{settings.SECRET_KEY}".encode()).digest()
    return hashlib.blake2s(client.packed[:8], key=key, digest_size=12).hexdigest()


def comes_from_this_machine(request: HttpRequest) -> bool:
    return str(_client(request)) in ("127.0.0.1", "::1")


def _client(request: HttpRequest) -> IPv4Address | IPv6Address | None:
    client = _parse(request.META.get("REMOTE_ADDR", ""))
    forwarded = request.META.get("HTTP_X_FORWARDED_FOR", "")
    if forwarded and not settings.TRUSTED_PROXIES:
        _warn_of_proxy()
    # Each trusted proxy vouches for the entry that it added. Anything further left is the client's own word.
    hops = forwarded.split(",")
    while client and hops and any(client in network for network in settings.TRUSTED_PROXIES):
        if not (before := _parse(hops.pop())):
            break
        client = before
    return client


def comes_from_trusted_proxy(request: HttpRequest) -> bool:
    peer = _parse(request.META.get("REMOTE_ADDR", ""))
    return peer is not None and any(peer in network for network in settings.TRUSTED_PROXIES)


@lru_cache(maxsize=1024)
def _parse(text: str) -> IPv4Address | IPv6Address | None:
    text = text.strip()
    # Some proxies add the port.
    if text.startswith("["):
        text = text[1:].partition("]")[0]
    elif text.count(":") == 1:
        text = text.partition(":")[0]
    try:
        address = ip_address(text)
    except ValueError:
        return None
    return getattr(address, "ipv4_mapped", None) or address


@cache
def _warn_of_proxy() -> None:
    logger.warning(
        "Ignoring X-Forwarded-For. Behind a proxy, set TRUSTED_PROXIES, or all buyers share one limit."
    )

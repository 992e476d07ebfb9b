"""Where a request comes from, for the limits. Only a keyed hash of it is ever stored."""

import hashlib
import logging
from functools import cache, lru_cache
from ipaddress import IPv4Address, IPv6Address, ip_address

from django.conf import settings
from django.http import HttpRequest

logger = logging.getLogger(__name__)


def address_of(request: HttpRequest) -> str:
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

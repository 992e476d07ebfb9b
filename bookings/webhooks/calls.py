"""One call to a receiver: signed as Standard Webhooks says, to a public address, and never redirected."""

import json
from contextlib import suppress
from ipaddress import ip_address
from urllib.parse import urlsplit

from django.conf import settings
from django.core.exceptions import ValidationError
from django.core.validators import URLValidator
from django.utils import timezone

from bookings.errors import Invalid
from bookings.models import Delivery

PRIVATE = "This is a private or loopback address. The site's operator can set ALLOW_PRIVATE_WEBHOOKS."


def check_address(url: str) -> None:
    """What can be told without asking a name server. Each call checks the address that it connects to."""
    # The libraries are loaded only by a process that needs them.
    from requests_hardened.ip_filter import InvalidIPAddress, filter_host

    try:
        URLValidator(schemes=["https", "http"])(url)
        parts = urlsplit(url)
        host, port = parts.hostname or "", parts.port or 0
    except (ValidationError, ValueError):
        raise Invalid("Give a whole address, such as https://example.org/ticket-news.") from None
    if not settings.ALLOW_PRIVATE_WEBHOOKS:
        try:
            with suppress(ValueError):
                number = ip_address("127.0.0.1" if host == "localhost" else host)
                filter_host(str(number), port, allow_loopback=False)
        except InvalidIPAddress:
            raise Invalid(PRIVATE) from None


def body_of(delivery: Delivery) -> str:
    event = {"type": delivery.topic, "timestamp": delivery.created_at.isoformat(), "data": delivery.data}
    return json.dumps(event, separators=(",", ":"), sort_keys=True)


def no_answer() -> str:
    return f"No answer within {settings.WEBHOOK_SECONDS:g} seconds."


def post(delivery: Delivery) -> str:
    """Returns what went wrong, or nothing. It uses no database, so any thread may run it."""
    import requests
    from requests_hardened import Config, HTTPSession
    from requests_hardened.ip_filter import InvalidIPAddress
    from standardwebhooks import Webhook

    body, now, seconds = body_of(delivery), timezone.now(), settings.WEBHOOK_SECONDS
    headers = {
        "content-type": "application/json",
        "webhook-id": delivery.event,
        "webhook-timestamp": str(int(now.timestamp())),
        "webhook-signature": Webhook(delivery.receiver.secret).sign(delivery.event, now, body),
    }
    config = Config(
        ip_filter_enable=not settings.ALLOW_PRIVATE_WEBHOOKS,
        ip_filter_allow_loopback_ips=False,
        never_redirect=True,
        default_timeout=(seconds, seconds),
        user_agent_override="ticketing-webhooks",
    )
    try:
        with HTTPSession(config) as session:
            request = session.prepare_request(
                requests.Request("POST", delivery.receiver.url, headers, data=body)
            )
            # The adapter itself, as a session would read a redirect's body, and might go through a proxy.
            adapter = session.get_adapter(request.url or "")
            with adapter.send(request, stream=True, timeout=seconds) as response:
                status = response.status_code
    except InvalidIPAddress:
        return PRIVATE
    except requests.Timeout:
        return no_answer()
    except requests.exceptions.SSLError:
        return "Its certificate was not accepted, or it does not speak HTTPS."
    except (requests.RequestException, ValueError):
        return "It could not be reached, or hung up without an answer."
    if 300 <= status < 400:
        return f"It answered {status}. Redirects are not followed: give the final address."
    return "" if 200 <= status < 300 else f"It answered {status}."

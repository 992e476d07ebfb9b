"""Every request to Stripe goes through `call`, which bounds its time and translates its errors."""

import re
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import lru_cache
from http import HTTPStatus
from typing import Any

import stripe
from django.conf import settings

from bookings.payments.provider import ProviderFailed, ProviderLacks, ProviderRefused, ProviderUnavailable

stripe.enable_telemetry = False

Json = dict[str, Any]
Request = Callable[[stripe.StripeClient], stripe.StripeObject]

# Ours and not the SDK's, so that no update of the library changes what Stripe's answers mean.
API_VERSION = "2026-12-16.endive"
CONNECT_SECONDS = 2.0
# A buyer is waiting for most answers. No one is waiting for a page of the account's history.
ANSWER_SECONDS, HISTORY_SECONDS = 4.0, 20.0
# Of a web worker's eight threads. The others go on serving pages while Stripe hangs.
MAX_CALLS_AT_ONCE = 5
TURN_SECONDS = 1.0
# Stripe answers 409 while it works on the same key, as in a double click. Then it repeats its answer.
CONFLICT_SECONDS, CONFLICT_PAUSE_SECONDS = 3.0, 0.2
# A proxy in between may answer with a whole page.
MAX_REASON_LENGTH = 500
# Stripe's messages quote keys, buyers' addresses, and links that open a booking.
_PRIVATE = re.compile(r"\b(?:[srp]k|whsec)_\S+|\S+@\S+|https?://(?!(?:\w+\.)?stripe\.com/)\S+")


class Turns:
    """Limits the calls in flight. A burst may wait briefly for a turn, but not while Stripe is silent."""

    def __init__(self) -> None:
        self._free = threading.BoundedSemaphore(MAX_CALLS_AT_ONCE)
        self._silent = False

    @contextmanager
    def take(self) -> Iterator[None]:
        if not self._free.acquire(timeout=0 if self._silent else TURN_SECONDS):
            self._silent = True
            raise ProviderUnavailable("Too many requests are already waiting for Stripe.")
        unanswered = False
        try:
            yield
        except stripe.APIConnectionError:
            unanswered = True
            raise
        finally:
            self._silent = unanswered
            self._free.release()


_turns = Turns()


def call(request: Request, *, history: bool = False) -> Json:
    if not settings.STRIPE_SECRET_KEY:
        raise ProviderUnavailable("STRIPE_SECRET_KEY is not set.")
    seconds = HISTORY_SECONDS if history else ANSWER_SECONDS
    client = _client(settings.STRIPE_SECRET_KEY, settings.STRIPE_API_BASE, seconds)
    give_up_at = time.monotonic() + CONFLICT_SECONDS
    try:
        with _turns.take():
            while True:
                try:
                    return request(client).to_dict()
                except stripe.StripeError as error:
                    if error.http_status != HTTPStatus.CONFLICT or time.monotonic() > give_up_at:
                        raise
                time.sleep(CONFLICT_PAUSE_SECONDS)
    except stripe.StripeError as error:
        # Not chained: Stripe's messages quote keys and e-mail addresses, and tracebacks are logged.
        raise _translate(error) from None


@lru_cache(maxsize=4)
def _client(key: str, base: str, answer_seconds: float) -> stripe.StripeClient:
    return stripe.StripeClient(
        key,
        stripe_version=API_VERSION,
        base_addresses={"api": base} if base else None,
        max_network_retries=0,
        http_client=stripe.RequestsClient(timeout=(CONNECT_SECONDS, answer_seconds)),
    )


def _translate(error: stripe.StripeError) -> Exception:
    if error.http_status is None:
        return ProviderUnavailable("Stripe did not answer.")
    text = f"Stripe answered {error.http_status}{_codes(error)}."
    if isinstance(error, stripe.AuthenticationError | stripe.PermissionError):
        # Our set-up is at fault, not this payment or refund, which will work once that is put right.
        return ProviderUnavailable(f"{text} Check STRIPE_SECRET_KEY.{_reason(error)}")
    text += _reason(error)
    if error.http_status == HTTPStatus.CONFLICT:
        return ProviderUnavailable(text)
    if error.http_status >= HTTPStatus.INTERNAL_SERVER_ERROR or isinstance(error, stripe.IdempotencyError):
        return ProviderFailed(text)
    if error.code == "resource_missing":
        return ProviderLacks(text)
    if isinstance(error, stripe.InvalidRequestError | stripe.CardError):
        return ProviderRefused(text)
    return ProviderUnavailable(text)


def _reason(error: stripe.StripeError) -> str:
    words = " ".join((error.user_message or "").split())[:MAX_REASON_LENGTH]
    return words and f" It said: {_PRIVATE.sub('[hidden]', words)}"


def _codes(error: stripe.StripeError) -> str:
    """The request id finds the full message in the logs of Stripe's dashboard."""
    details = error.error.to_dict() if error.error else {}
    words = [details.get("code") or details.get("type"), details.get("param"), error.request_id]
    safe = [word for word in words if isinstance(word, str) and re.fullmatch(r"[\w\[\]]{1,80}", word)]
    return f" ({', '.join(safe)})" if safe else ""

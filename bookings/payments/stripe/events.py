"""Turns Stripe's events into news, whether they were sent to the webhook or fetched."""

import json
from datetime import datetime
from typing import Any

import stripe

from bookings.payments.news import News
from bookings.payments.stripe.calls import call
from bookings.payments.stripe.gateway import PAGE_SIZE
from bookings.payments.stripe.reports import PAYMENT_KEY, Malformed, charge_ref, mark, payment_report, word

ASYNC_FAILED = "checkout.session.async_payment_failed"
SESSION_EVENTS = (
    "checkout.session.completed",
    "checkout.session.async_payment_succeeded",
    ASYNC_FAILED,
    "checkout.session.expired",
)
CHARGE_EVENTS = (
    "refund.created",
    "refund.updated",
    "refund.failed",
    "charge.refunded",
    "charge.refund.updated",
    "charge.dispute.created",
    "charge.dispute.updated",
    "charge.dispute.closed",
)


def read_webhook(*, body: bytes, signature: str, secret: str) -> News:
    """Raises Malformed unless Stripe signed this event in the last five minutes."""
    try:
        stripe.WebhookSignature.verify_header(body, signature, secret, stripe.Webhook.DEFAULT_TOLERANCE)
    except (stripe.SignatureVerificationError, ValueError, TypeError):
        # The SDK's own message can quote the end of the secret.
        raise Malformed("The signature is missing, too old, or not from STRIPE_WEBHOOK_SECRET.") from None
    try:
        event = json.loads(body)
    except (ValueError, RecursionError):
        raise Malformed("The body is not JSON.") from None
    return _news(event)


def fetch_charge_news(*, since: datetime, after: str) -> tuple[list[News], bool]:
    """A page of the account's refund and dispute events, newest first, and whether there are more."""
    params: Any = {
        "types": list(CHARGE_EVENTS),
        "created": {"gte": int(since.timestamp())},
        "limit": PAGE_SIZE,
    }
    if after:
        params["starting_after"] = after
    page = call(lambda client: client.v1.events.list(params), history=True)
    return [_news(event) for event in page["data"]], page["has_more"]


def _news(event: Any) -> News:
    if not isinstance(event, dict):
        raise Malformed("The body is not an event.")
    event_id, kind = word(event.get("id")), word(event.get("type"), longest=100)
    if kind not in SESSION_EVENTS + CHARGE_EVENTS:
        return News(event_id, kind)
    data = event.get("data")
    if not isinstance(data, dict) or not isinstance(subject := data.get("object"), dict):
        raise Malformed("The event has no object.")
    if kind in CHARGE_EVENTS:
        return News(event_id, kind, charge_ref=charge_ref(subject))
    if key := mark(subject, PAYMENT_KEY):
        return News(event_id, kind, key, payment_report(subject, failed=kind == ASYNC_FAILED))
    return News(event_id, kind)

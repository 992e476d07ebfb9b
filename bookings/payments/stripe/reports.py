"""Reads Stripe's objects, from an answer or an event, into our own terms."""

import re
from typing import Any

from bookings.models import Payment, Refund
from bookings.orders.settlement import PaymentReport
from bookings.payments.provider import DisputeReport, RefundReport
from bookings.payments.stripe.amounts import from_stripe
from bookings.payments.stripe.calls import Json

# Metadata that marks what we made, on an account that other sites may share.
SITE, PAYMENT_KEY, REFUND_KEY = "ticketing_site", "ticketing_payment", "ticketing_refund"

# Stripe's amounts have at most twelve digits.
MAX_AMOUNT = 10**12
_REFUND_STATUS = {
    "succeeded": Refund.Status.SUCCEEDED,
    "failed": Refund.Status.FAILED,
    "canceled": Refund.Status.FAILED,
}


class Malformed(ValueError):
    pass


def word(value: Any, *, longest: int = 255) -> str:
    """An id or a code, fit to be stored."""
    if isinstance(value, str) and len(value) <= longest and re.fullmatch(r"[!-~]+", value):
        return value
    raise Malformed("An id or code is missing or is not one.")


def mark(thing: Json, name: str) -> str:
    value = _inside(thing, "metadata").get(name)
    return value if isinstance(value, str) and value.isprintable() else ""


def charge_ref(thing: Json) -> str:
    """We know a charge by its PaymentIntent, which sessions, refunds and disputes all name."""
    intent = _inside(thing, "payment_intent").get("id") or thing.get("payment_intent")
    return word(intent) if intent else ""


def payment_report(session: Json, *, failed: bool = False) -> PaymentReport:
    session_ref, intent = word(session.get("id")), _inside(session, "payment_intent")
    if session.get("payment_status") == "paid":
        card = _inside(intent, "latest_charge", "payment_method_details", "card")
        money = _money(session, "amount_total")
        # Money with no charge to its name could never be refunded.
        ref, fingerprint = word(charge_ref(session)), card.get("fingerprint") or ""
        return PaymentReport(Payment.Status.PAID, session_ref, ref, *money, fingerprint)
    if session.get("status") == "complete":
        # When a slow payment fails its session stays as it was. Only the event or the intent tells.
        failed = failed or intent.get("status") in ("requires_payment_method", "canceled")
        status = Payment.Status.FAILED if failed else Payment.Status.PROCESSING
        return PaymentReport(status, session_ref, charge_ref(session))
    expired = session.get("status") == "expired"
    return PaymentReport(Payment.Status.LAPSED if expired else Payment.Status.OPEN, session_ref)


def refund_report(refund: Json) -> RefundReport:
    status = _REFUND_STATUS.get(refund["status"], Refund.Status.SENT)
    why = refund.get("failure_reason") or refund["status"]
    return RefundReport(
        ref=refund["id"],
        charge_ref=charge_ref(refund),
        key=mark(refund, REFUND_KEY),
        status=status,
        amount_minor=_money(refund, "amount")[0],
        failure=f"Stripe could not pay it: {why.replace('_', ' ')}."
        if status == Refund.Status.FAILED
        else "",
        obstacle=_obstacle(refund),
    )


def _obstacle(refund: Json) -> str:
    code: str = (refund.get("pending_reason") or "") if refund["status"] == "pending" else refund["status"]
    return "" if code in ("processing", *_REFUND_STATUS) else code[:40]


def dispute_report(dispute: Json) -> DisputeReport:
    return DisputeReport(dispute["id"], charge_ref(dispute), dispute["status"], _money(dispute, "amount")[0])


def _money(thing: Json, name: str) -> tuple[int, str]:
    amount, currency = thing.get(name), word(thing.get("currency"), longest=3).upper()
    if type(amount) is not int or not 0 <= amount < MAX_AMOUNT:
        raise Malformed("An amount is missing or is not one.")
    return from_stripe(amount, currency), currency


def _inside(thing: Any, *path: str) -> Json:
    """A nested object; empty if it is absent, or was not expanded."""
    for name in path:
        thing = thing.get(name)
        if not isinstance(thing, dict):
            return {}
    return thing

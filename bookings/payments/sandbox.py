"""A provider that moves no money, for demos, rehearsals and tests.

It behaves like a remote service: it keeps its own books, commits them by itself, and sends its
news apart from the buyer's return.
"""

import hashlib
import logging
import random
from collections.abc import Iterator
from datetime import datetime
from typing import Any

from django.conf import settings
from django.db import transaction
from django.db.models import Sum
from django.urls import reverse

from bookings.db import rows
from bookings.models import Payment, Refund, SandboxRefund, SandboxSession
from bookings.orders.settlement import PaymentReport
from bookings.payments.provider import (
    DisputeReport,
    PayPage,
    ProviderRefused,
    ProviderUnavailable,
    RefundReport,
)
from bookings.sweeps import nudge

logger = logging.getLogger(__name__)

OUTCOMES = ("paid", "declined", "abandoned", "late")

_STATUS = {
    SandboxSession.Status.OPEN: Payment.Status.OPEN,
    SandboxSession.Status.PAID: Payment.Status.PAID,
    SandboxSession.Status.DECLINED: Payment.Status.FAILED,
    SandboxSession.Status.CLOSED: Payment.Status.LAPSED,
}


class Sandbox:
    def minimum_minor(self, currency: str) -> int:
        return 1

    def step_minor(self, currency: str) -> int:
        return 1

    def start(self, payment: Payment) -> PayPage:
        request = payment.request
        session = SandboxSession(
            key=payment.key,
            amount_minor=payment.asked_minor,
            currency=payment.currency,
            description=request["description"],
            return_url=request["return_url"],
            cancel_url=request["cancel_url"],
            hold_ends_at=datetime.fromisoformat(request["hold_ends_at"]),
        )
        if not rows.insert_unless_there(session):
            (session,) = sessions("key = %s", payment.key)
        _perhaps_lose_answer("a start")
        # The page leads on to the booking, so its address is the secret key. Staff see the id.
        return PayPage(session.id, reverse("sandbox", args=[session.key]))

    def look_up(self, payment: Payment) -> PaymentReport:
        (session,) = sessions("id = %s", payment.session_ref)
        return report(session)

    def close(self, payment: Payment) -> PaymentReport:
        still_open = SandboxSession.objects.filter(id=payment.session_ref, status=SandboxSession.Status.OPEN)
        still_open.update(status=SandboxSession.Status.CLOSED)
        _perhaps_lose_answer("a close")
        return self.look_up(payment)

    def refund(self, refund: Refund) -> RefundReport:
        with transaction.atomic():
            paid = SandboxSession.objects.filter(
                id=refund.payment.charge_ref, status=SandboxSession.Status.PAID
            )
            if not (session := paid.select_for_update(no_key=True).first()):
                raise ProviderRefused("The sandbox has no such payment.")
            if session.dispute_status in (*Payment.DISPUTE_OPEN, Payment.DISPUTE_LOST):
                raise ProviderRefused("The payment is disputed.")
            made, _new = session.refunds.get_or_create(
                key=refund.key, defaults={"amount_minor": refund.amount_minor}
            )
            if session.refunds.aggregate(total=Sum("amount_minor"))["total"] > session.amount_minor:
                raise ProviderRefused("That is more than is left of the payment.")
        _perhaps_lose_answer("a refund")
        return _refund_report(made)

    def refunds_of(self, payment: Payment) -> list[RefundReport]:
        return [_refund_report(made) for made in SandboxRefund.objects.filter(session_id=payment.charge_ref)]

    def disputes_of(self, payment: Payment) -> list[DisputeReport]:
        return list(_disputes(id=payment.charge_ref))

    def payments_since(self, since: datetime) -> Iterator[tuple[str, PaymentReport]]:
        return ((session.key, report(session)) for session in sessions("created_at >= %s", since))

    def refunds_since(self, since: datetime) -> Iterator[RefundReport]:
        return map(_refund_report, SandboxRefund.objects.filter(created_at__gte=since))

    def disputes_since(self, since: datetime) -> Iterator[DisputeReport]:
        return _disputes(created_at__gte=since)


def decide(session: SandboxSession, outcome: str, card: str = "") -> str:
    """Act on the button that the buyer pressed, and return where to send them. The first press counts."""
    if outcome == "abandoned":
        return session.cancel_url
    status = SandboxSession.Status.DECLINED if outcome == "declined" else SandboxSession.Status.PAID
    fingerprint = hashlib.sha256(card.encode()).hexdigest()[:24] if card else ""
    now = "statement_timestamp()"
    told_at = f"greatest(hold_ends_at, {now})" if outcome == "late" else now
    (decided,) = rows.run(
        f"""UPDATE bookings_sandboxsession
            SET status = %s, card = %s, silent_until = {told_at}, news_due_at = {told_at}
            WHERE id = %s AND status = 'open' RETURNING 1""",
        [status, fingerprint, session.id],
    )
    if decided:
        nudge("send_sandbox_news")
    return session.return_url


def sessions(where: str, *values: object) -> list[SandboxSession]:
    return rows.select(SandboxSession, where, *values, silent="silent_until > statement_timestamp()")


def report(session: Any) -> PaymentReport:
    """What the sandbox admits of a session read through `sessions`, which adds `silent`."""
    status = Payment.Status.OPEN if session.silent else _STATUS[SandboxSession.Status(session.status)]
    if status != Payment.Status.PAID:
        return PaymentReport(status, session.id)
    return PaymentReport(status, session.id, session.id, session.amount_minor, session.currency, session.card)


def _perhaps_lose_answer(call: str) -> None:
    if random.random() < settings.SANDBOX_FAILURE_RATE:
        logger.warning("The sandbox acted, and lost its answer to %s.", call)
        raise ProviderUnavailable("The sandbox did not answer.")


def _refund_report(made: SandboxRefund) -> RefundReport:
    return RefundReport(made.id, made.session_id, made.key, Refund.Status.SUCCEEDED, made.amount_minor)


def _disputes(**condition: object) -> Iterator[DisputeReport]:
    for each in SandboxSession.objects.filter(**condition).exclude(dispute_status=""):
        yield DisputeReport(f"dispute-{each.id}", each.id, each.dispute_status, each.amount_minor)

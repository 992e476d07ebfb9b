"""Takes in what providers send unasked. It may repeat, come in any order, or be about another site."""

from dataclasses import dataclass

from django.db import transaction
from django.db.models import Exists, OuterRef, QuerySet
from django.db.models.functions import Now

from bookings import modes
from bookings.db import rows
from bookings.db.leases import BATCH
from bookings.errors import Busy
from bookings.models import Payment, ProviderEvent, SandboxSession
from bookings.orders import limits
from bookings.orders.purchases import bookings_of
from bookings.orders.settlement import PaymentReport, settle
from bookings.payments import sandbox
from bookings.sweeps import nudge

_NEWS_DUE = f"""id IN (SELECT id FROM bookings_sandboxsession
    WHERE news_due_at <= statement_timestamp() ORDER BY news_due_at LIMIT {BATCH})"""


@dataclass(frozen=True)
class News:
    event_id: str
    kind: str
    # For news of a payment. Its states only move forward, so the report can be used as it is.
    payment_key: str = ""
    report: PaymentReport | None = None
    # For news of a refund or dispute. Those can move back, so the provider is asked how they stand.
    charge_ref: str = ""


def receive(provider: str, news: News) -> None:
    """Makes no outside call, so a webhook is answered at once."""
    event = ProviderEvent(
        provider=provider, event_id=news.event_id, kind=news.kind, charge_ref=news.charge_ref
    )
    rows.insert_unless_there(event)
    if news.charge_ref:
        nudge("reconcile_payments")
    if not news.report:
        return
    # Found by our key, which was committed before the provider heard of the payment.
    payment = next(iter(rows.select(Payment, "provider = %s AND key = %s", provider, news.payment_key)), None)
    if not payment or payment.session_ref not in ("", news.report.session_ref):
        return
    if modes.is_left_from_testing(payment):
        return
    unnamed_card = news.report.status == Payment.Status.PAID and not news.report.card_fingerprint
    is_news = unnamed_card and payment.status != Payment.Status.PAID
    if is_news and any(map(limits.counts_by_card, bookings_of(payment))):
        # The limit needs the card, and only a look-up names it.
        wake(Payment.objects.filter(id=payment.id))
        return
    try:
        settle(payment=payment, report=news.report)
    except Busy:
        wake(Payment.objects.filter(id=payment.id))


def wake(payments: QuerySet[Payment]) -> None:
    """Have the reconciler ask about these payments now."""
    if payments.update(due_at=Now()):
        nudge("reconcile_payments")


def wake_payments_with_news() -> None:
    """News of a charge that we do not know yet waits here until its payment is settled."""
    paid = Payment.objects.filter(status=Payment.Status.PAID).exclude(charge_ref="")
    known = Exists(paid.filter(provider=OuterRef("provider"), charge_ref=OuterRef("charge_ref")))
    for event in ProviderEvent.objects.exclude(charge_ref="").filter(known):
        with transaction.atomic():
            paid.filter(provider=event.provider, charge_ref=event.charge_ref).update(due_at=Now())
            ProviderEvent.objects.filter(id=event.id).update(charge_ref="")


def send_sandbox_news() -> int:
    """The sandbox's webhook. Like a real one, it is sent again until it has been taken."""
    sent = 0
    while batch := sandbox.sessions(_NEWS_DUE):
        for session in batch:
            receive(
                "sandbox",
                News(session.key, f"session.{session.status}", session.key, sandbox.report(session)),
            )
        sent += SandboxSession.objects.filter(id__in=[session.id for session in batch]).update(
            news_due_at=None
        )
    return sent

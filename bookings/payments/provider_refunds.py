"""Sends the refunds that are owed, and keeps their records true to the provider's."""

from collections.abc import Sequence
from datetime import timedelta
from typing import Any

from django.db.models import F
from django.utils import timezone

from bookings import history, modes
from bookings.db import leases, locks
from bookings.db.leases import Lease
from bookings.errors import Refused
from bookings.models import Mail, Payment, Refund
from bookings.orders.refunds import UNSENT, owe_refund, withdraw_refund
from bookings.outbox import queue_mail
from bookings.payments.provider import (
    DisputeReport,
    ProviderFailed,
    ProviderLacks,
    ProviderRefused,
    RefundReport,
    WrongKey,
)
from bookings.payments.providers import get_provider

Status = Refund.Status

SHORTEST_WAIT, LONGEST_WAIT = timedelta(minutes=1), timedelta(hours=6)

# The states that each report may follow. A failure is final at the provider, so it beats a stale success.
_FOLLOWS = {
    Status.SENT: (Status.OWED,),
    Status.SUCCEEDED: (Status.OWED, Status.SENT),
    Status.FAILED: (Status.OWED, Status.SENT, Status.SUCCEEDED),
}


def send_refunds() -> int:
    return leases.work_through(Refund.objects.select_related("payment__booking"), _advance)


def _advance(lease: Lease[Refund]) -> None:
    refund, payment = lease.subject, lease.subject.payment
    if modes.needs_live_key(payment):
        lease.fail(WrongKey())
    elif modes.is_left_from_testing(payment):
        # No real money came, so there is none to send, and none for staff to pay by hand.
        _end_unsent(lease, Status.SUCCEEDED, "Test money: nothing was sent.")
    else:
        try:
            _send(lease)
        except ProviderLacks as error:
            if refund.status == Status.OWED:
                _end_unsent(lease, Status.FAILED, str(error))
            else:
                # It was sent and may well arrive, so the buyer is not told that it failed.
                lease.fail(error)


def _end_unsent(lease: Lease[Refund], status: Refund.Status, why: str) -> None:
    refund, payment = lease.subject, lease.subject.payment
    report = RefundReport(refund.provider_ref, payment.charge_ref, refund.key, status, 0, why)
    record_refunds(payment, [report], lease=lease)
    lease.row.update(leased_until=None, due_at=None)


def _send(lease: Lease[Refund]) -> None:
    refund, payment = lease.subject, lease.subject.payment
    provider = get_provider(payment.provider)
    # An earlier try may have gone through, and providers forget idempotency keys. So look before repeating.
    if lease.token > 1 or refund.status != Status.OWED:
        record_refunds(payment, provider.refunds_of(payment), lease=lease)
    if lease.row.filter(status=Status.OWED).exists():
        try:
            reports = [provider.refund(refund)]
        except ProviderFailed as error:
            if not refund.failures:
                raise
            # Probably its first failure replayed, which is no reason to hold up the other refunds.
            lease.fail(error)
            return
        except ProviderRefused as refusal:
            # Perhaps someone has refunded it at the provider. If so, that takes over the debt.
            failure = RefundReport("", payment.charge_ref, refund.key, Status.FAILED, 0, str(refusal))
            reports = [*provider.refunds_of(payment), failure]
        record_refunds(payment, reports, lease=lease)
    if lease.row.filter(status__in=[Status.OWED, Status.SENT]).exists():
        now = timezone.now()
        lease.finish(due_at=now + min(max((now - refund.created_at) / 2, SHORTEST_WAIT), LONGEST_WAIT))
    else:
        # Not `finish`, which would wipe the reason for a failure.
        lease.row.update(leased_until=None, due_at=None)


@locks.whole_transaction
def record_refunds(
    payment: Payment,
    reports: Sequence[RefundReport],
    *,
    disputes: Sequence[DisputeReport] = (),
    lease: Lease[Any] | None = None,
) -> None:
    """Bring a payment's refunds into line with the provider's. Each is recorded once, whoever is first."""
    _show, booking = locks.lock_booking(payment.booking)
    if lease:
        lease.assert_held()
    payment = Payment.objects.get(id=payment.id)
    payment.booking = booking
    strangers = []
    for report in reports:
        if refund := _find(payment, report):
            _follow(refund, report)
            _note_obstacle(refund, report)
        elif report.ref and report.amount_minor and report.status != Status.FAILED:
            strangers.append(report)
    # After the failures are in, so that it is known which debts these could be paying.
    for report in strangers:
        _adopt(payment, report)
    for dispute in disputes[:1]:
        _note_dispute(payment, dispute)


def _find(payment: Payment, report: RefundReport) -> Refund | None:
    refunds = payment.refunds.all()
    known = refunds.filter(provider_ref=report.ref).first() if report.ref else None
    # Our key travels with the refund, so its news may beat our own record of having sent it.
    return known or refunds.filter(key=report.key, provider_ref="", status=Status.OWED).first()


def _follow(refund: Refund, report: RefundReport) -> None:
    if refund.status not in _FOLLOWS[report.status]:
        return
    values: dict[str, Any] = {"provider_ref": report.ref, "last_error": report.failure[:300], "failures": 0}
    if report.status != Status.SENT:
        values["due_at"] = None
    row = Refund.objects.filter(id=refund.id, status=refund.status)
    history.expect_rows(row.update(status=report.status, **values), 1)
    history.record(refund.payment.booking_id, f"refund_{report.status}", str(refund))
    if report.status == Status.FAILED:
        # The buyer has been told that it is on its way. Money that bought nothing is its payer's affair.
        payment = refund.payment
        payer = "" if payment.applied else payment.email
        queue_mail(Mail.Kind.REFUND_FAILED, payment.booking, occasion=refund.id, to=payer, refund=refund)


def _note_obstacle(refund: Refund, report: RefundReport) -> None:
    row = Refund.objects.filter(id=refund.id).exclude(obstacle=report.obstacle)
    if not report.obstacle:
        row.update(obstacle="")
    elif row.filter(status=Status.SENT).update(obstacle=report.obstacle):
        history.record(refund.payment.booking_id, "refund_held_up", f"{refund}: {report.obstacle}")


def _adopt(payment: Payment, report: RefundReport) -> None:
    """Record a refund made at the provider. Tickets stay valid; staff are asked to look."""
    # If it leaves no room for what we still owe, it has paid that debt.
    displaced = []
    for unsent in payment.refunds.filter(status__in=UNSENT).order_by("-id"):
        if report.amount_minor > payment.refundable_minor:
            withdraw_refund(unsent)
            displaced.append(unsent)
    was_owed = sum(refund.amount_minor for refund in displaced)

    Payment.objects.filter(id=payment.id).update(refunded_minor=F("refunded_minor") + report.amount_minor)
    payment.refunded_minor += report.amount_minor
    refund = Refund.objects.create(
        payment=payment,
        status=report.status,
        reason=displaced[0].reason if displaced else Refund.Reason.OUTSIDE,
        amount_minor=report.amount_minor,
        provider_ref=report.ref,
        due_at=timezone.now() + SHORTEST_WAIT if report.status == Status.SENT else None,
    )
    amount = history.amount(report.amount_minor, payment.currency)
    history.record(payment.booking_id, f"refund_{report.status}", f"{refund}: {amount}, made at the provider")
    _note_obstacle(refund, report)
    if rest := min(was_owed, payment.refundable_minor):
        owe_refund(payment, rest, displaced[0].reason)
    if (extra := report.amount_minor + rest - was_owed) > 0:
        Payment.objects.filter(id=payment.id, review="").update(review=Payment.Review.REFUNDED_OUTSIDE)
        queue_mail(Mail.Kind.REFUNDED, payment.booking, occasion=refund.key, amount_minor=extra)


def _note_dispute(payment: Payment, dispute: DisputeReport) -> None:
    changed = Payment.objects.filter(id=payment.id).exclude(dispute_status=dispute.status)
    if changed.update(dispute_status=dispute.status, review=Payment.Review.DISPUTED):
        history.record(payment.booking_id, "disputed", f"{payment}: {dispute.status}")


@locks.whole_transaction
def retry_refund(*, refund: Refund, staff_id: int) -> None:
    """Owe a failed refund afresh, under a new key."""
    refund = _lock_failed(refund)
    if not refund.payment.provider:
        raise Refused("It was paid at the counter, so the site cannot send it. Pay it back by hand.")
    withdraw_refund(refund)
    owe_refund(refund.payment, refund.amount_minor, refund.reason, staff_id=staff_id)


@locks.whole_transaction
def mark_paid_by_hand(*, refund: Refund, staff_id: int) -> None:
    """Staff have paid a failed refund some other way, such as by bank transfer."""
    refund = _lock_failed(refund)
    history.expect_rows(
        Refund.objects.filter(id=refund.id, status=Status.FAILED).update(
            status=Status.BY_HAND, staff_id=staff_id, handed_back_at=timezone.now()
        ),
        1,
    )
    history.record(refund.payment.booking_id, "refund_by_hand", str(refund), staff_id=staff_id)


def _lock_failed(refund: Refund) -> Refund:
    locks.lock_booking(refund.payment.booking)
    if failed := Refund.objects.filter(id=refund.id, status=Status.FAILED).select_related("payment").first():
        return failed
    raise Refused(f"{refund} has already been dealt with.")

"""Sends the refunds that are owed, and keeps their records true to the provider's."""

from collections.abc import Sequence
from datetime import timedelta
from typing import Any

from django.utils import timezone

from bookings import history, modes
from bookings.db import leases, locks, transactions
from bookings.db.leases import Lease
from bookings.errors import Refused
from bookings.models import Mail, Payment, Refund
from bookings.orders import ledger
from bookings.orders.purchases import tell_of_refund
from bookings.orders.refund_plans import waits_for_dispute
from bookings.orders.refunds import owe_refund, withdraw_refund
from bookings.payments import outside_refunds
from bookings.payments.provider import (
    DisputeReport,
    ProviderFailed,
    ProviderLacks,
    ProviderRefused,
    RefundReport,
    WrongKey,
)
from bookings.payments.providers import get_provider
from bookings.webhooks import topics

Status = Refund.Status

SHORTEST_WAIT, LONGEST_WAIT = timedelta(minutes=1), timedelta(hours=6)

# The states that each report may follow. A failure is final at the provider, so it beats a stale success.
_FOLLOWS = {
    Status.SENT: (Status.OWED,),
    Status.SUCCEEDED: (Status.OWED, Status.SENT),
    Status.FAILED: (Status.OWED, Status.SENT, Status.SUCCEEDED),
}


def send_refunds() -> int:
    return leases.work_through(Refund.objects.select_related("payment"), _advance)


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
    if lease.token > 1 or refund.status != Status.OWED or payment.is_disputed:
        disputes = provider.disputes_of(payment) if payment.is_disputed else []
        record_refunds(payment, provider.refunds_of(payment), disputes=disputes, lease=lease)
    if lease.row.filter(~waits_for_dispute(), status=Status.OWED).exists():
        disputes = []
        try:
            reports = [provider.refund(refund)]
        except ProviderFailed as error:
            if not refund.failures:
                raise
            # Probably its first failure replayed, which is no reason to hold up the other refunds.
            lease.fail(error)
            return
        except ProviderRefused as refusal:
            # Perhaps it has been refunded at the provider, or is disputed. Then it is not for staff to pay.
            disputes = provider.disputes_of(payment)
            failure = RefundReport("", payment.charge_ref, refund.key, Status.FAILED, 0, str(refusal))
            reports = [*provider.refunds_of(payment), failure]
        record_refunds(payment, reports, disputes=disputes, lease=lease)
    if lease.row.filter(status__in=[Status.OWED, Status.SENT]).exists():
        now = timezone.now()
        lease.finish(due_at=now + min(max((now - refund.created_at) / 2, SHORTEST_WAIT), LONGEST_WAIT))
    else:
        # Not `finish`, which would wipe the reason for a failure.
        lease.row.update(leased_until=None, due_at=None)


@transactions.whole_transaction
def record_refunds(
    payment: Payment,
    reports: Sequence[RefundReport],
    *,
    disputes: Sequence[DisputeReport] = (),
    lease: Lease[Any] | None = None,
) -> None:
    """Bring a payment's refunds into line with the provider's. Each is recorded once, whoever is first."""
    locks.lock_order(payment.order_id)
    if lease:
        lease.assert_held()
    payment = Payment.objects.get(id=payment.id)
    strangers, failed = [], []
    for report in reports:
        if refund := _find(payment, report):
            if _follow(refund, report) == Status.FAILED:
                failed.append(refund)
            _note_obstacle(refund, report)
        elif report.ref and report.amount_minor and report.status != Status.FAILED:
            strangers.append(report)
    # After the failures are in, so that it is known which debts these could be paying.
    for report in strangers:
        _note_obstacle(outside_refunds.record_refund(payment, report), report)
    was_disputed = payment.is_disputed
    outside_refunds.record_disputes(payment, disputes)
    if was_disputed and not payment.is_disputed:
        # Staff were told to leave these to the site.
        for refund in payment.refunds.filter(status=Status.FAILED):
            _owe_afresh(refund)
    for refund in payment.refunds.filter(id__in=[each.id for each in failed], status=Status.FAILED):
        _after_failure(refund)


def _find(payment: Payment, report: RefundReport) -> Refund | None:
    refunds = payment.refunds.all()
    known = refunds.filter(provider_ref=report.ref).first() if report.ref else None
    # Our key travels with the refund, so its news may beat our own record of having sent it.
    return known or refunds.filter(key=report.key, provider_ref="", status=Status.OWED).first()


def _follow(refund: Refund, report: RefundReport) -> str:
    """Returns the refund's new status, or nothing if the report is old."""
    if refund.status not in _FOLLOWS[report.status]:
        return ""
    values: dict[str, Any] = {"provider_ref": report.ref, "last_error": report.failure[:300], "failures": 0}
    if report.status != Status.SENT:
        values["due_at"] = None
    row = Refund.objects.filter(id=refund.id, status=refund.status)
    history.expect_rows(row.update(status=report.status, **values), 1)
    _record(refund, f"refund_{report.status}", str(refund))
    topics.refund_changed(refund)
    return report.status


def _after_failure(refund: Refund) -> None:
    payment = refund.payment
    if payment.overpaid_minor or payment.is_disputed:
        # The buyer has the money another way, or may yet get it from their bank. Staff must not pay it.
        _owe_afresh(refund)
        return
    # The buyer has been told that it is on its way. Money that bought nothing is its payer's affair.
    payer = "" if payment.applied else payment.email
    tell_of_refund(Mail.Kind.REFUND_FAILED, refund, occasion=refund.id, to=payer, refund=refund)


def _owe_afresh(refund: Refund, staff_id: int | None = None) -> None:
    """Under a new key, and only as far as the money has not reached the buyer some other way."""
    if shares := withdraw_refund(refund):
        owe_refund(refund.payment, shares, refund.reason, staff_id=staff_id)


def _record(refund: Refund, kind: str, detail: str, *, staff_id: int | None = None) -> None:
    history.record_each(ledger.booking_ids_of(refund), kind, detail, staff_id=staff_id)


def _note_obstacle(refund: Refund, report: RefundReport) -> None:
    row = Refund.objects.filter(id=refund.id).exclude(obstacle=report.obstacle)
    if not report.obstacle:
        row.update(obstacle="")
    elif row.filter(status=Status.SENT).update(obstacle=report.obstacle):
        _record(refund, "refund_held_up", f"{refund}: {report.obstacle}")


@transactions.whole_transaction
def retry_refund(*, refund: Refund, staff_id: int) -> None:
    refund = _lock_unpaid(refund)
    if not refund.payment.provider:
        raise Refused("It was paid at the counter, so the site cannot send it. Pay it back by hand.")
    _owe_afresh(refund, staff_id)


@transactions.whole_transaction
def mark_paid_by_hand(*, refund: Refund, staff_id: int) -> None:
    """The buyer has collected the money, or staff have paid a failed refund some other way."""
    refund = _lock_unpaid(refund)
    row = Refund.objects.filter(id=refund.id, status=refund.status)
    history.expect_rows(
        row.update(status=Status.BY_HAND, staff_id=staff_id, handed_back_at=timezone.now()), 1
    )
    _record(refund, "refund_by_hand", str(refund), staff_id=staff_id)
    topics.refund_changed(refund)


def _lock_unpaid(refund: Refund) -> Refund:
    locks.lock_order(refund.payment.order_id)
    unpaid = Refund.objects.filter(id=refund.id, status__in=[Status.FAILED, Status.TO_COLLECT])
    if not (locked := unpaid.select_related("payment").first()):
        raise Refused(f"{refund} has already been dealt with.")
    if locked.payment.is_disputed:
        raise Refused(f"{refund} waits until the buyer's bank decides a dispute. Do not pay it by hand.")
    return locked

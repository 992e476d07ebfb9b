"""Compares our books with a provider's, in both directions and to the minor unit. Changes nothing."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from typing import Any

from django.conf import settings
from django.utils import timezone

from bookings import modes
from bookings.models import Payment, Refund
from bookings.orders.settlement import PaymentReport
from bookings.payments.provider import RefundReport
from bookings.payments.providers import get_provider

# Work that is due is no difference, until the sweeps are this late with it.
GRACE = timedelta(minutes=10)
# How much earlier than ours the provider's clock may date a payment.
CLOCK_MARGIN = timedelta(hours=1)
BEGINNING = datetime(2000, 1, 1, tzinfo=UTC)
_GOING_BACK = (Refund.Status.SENT, Refund.Status.SUCCEEDED)

# The name of a check, and a sentence with no personal data.
Difference = tuple[str, str]
# A payment's row and its refunds' rows.
Entry = tuple[Any, list[Any]]


@dataclass
class Comparison:
    differences: list[Difference] = field(default_factory=list)
    compared: int = 0
    # Payments that differ only because they are being settled or refunded right now.
    under_way: int = 0


def providers_in_use() -> list[str]:
    used = Payment.objects.order_by().values_list("provider", flat=True).distinct()
    return sorted({settings.PAYMENT_PROVIDER, *used} - {""})


def compare_books(*, provider_name: str, since: datetime = BEGINNING) -> Comparison:
    provider, start = get_provider(provider_name), since - CLOCK_MARGIN
    # Ours are read before and after theirs, to tell a sale that is going on from a difference.
    before = _our_books(provider_name, since)
    charges: dict[str, list[PaymentReport]] = defaultdict(list)
    for key, report in provider.payments_since(start):
        if report.status == Payment.Status.PAID:
            charges[key].append(report)
    refunds: dict[str, list[RefundReport]] = defaultdict(list)
    for refund in provider.refunds_since(start):
        refunds[refund.charge_ref].append(refund)
    disputes: dict[str, str] = {}
    for dispute in provider.disputes_since(start):
        disputes.setdefault(dispute.charge_ref, dispute.status)
    books = _our_books(provider_name, since)

    result = Comparison(compared=len(books))
    for key, (payment, our_refunds) in books.items():
        found = list(_compare_charges(payment, charges.pop(key, [])))
        if payment.charge_ref and payment.status == Payment.Status.PAID:
            found += _compare_refunds(our_refunds, refunds[payment.charge_ref])
            if (status := disputes.get(payment.charge_ref, "")) != payment.dispute_status:
                ours = payment.dispute_status or "none"
                found.append(("dispute_differs", f"its dispute is {ours} here and {status or 'none'} there"))
        if found and (before.get(key) != books[key] or any(map(_in_hand, [payment, *our_refunds]))):
            result.under_way += 1
        else:
            name = f"Payment {payment.id} of booking {payment.booking__reference} at {provider_name}"
            result.differences += [(check, f"{name}: {text}.") for check, text in found]
    older = set(Payment.objects.filter(provider=provider_name, key__in=charges).values_list("key", flat=True))
    result.differences += [
        (
            "charge_unknown",
            f"{provider_name} took {_money(each)} as {each.charge_ref}; we have no such payment.",
        )
        for key, reports in charges.items()
        if key not in older
        for each in reports
    ]
    return result


def _our_books(provider_name: str, since: datetime) -> dict[str, Entry]:
    payments = Payment.objects.filter(provider=provider_name, created_at__gte=since)
    if modes.mode_of(provider_name) == Payment.Mode.LIVE:
        payments = payments.exclude(mode=Payment.Mode.TEST)
    shared = ("id", "key", "status", "amount_minor", "due_at", "failures")
    refunds = defaultdict(list)
    of_payments = Refund.objects.filter(payment__in=payments)
    for refund in of_payments.values_list(*shared, "payment_id", "provider_ref", named=True):
        refunds[refund.payment_id].append(refund)
    rows = payments.values_list(
        *shared, "currency", "charge_ref", "dispute_status", "booking__reference", named=True
    )
    return {payment.key: (payment, refunds[payment.id]) for payment in rows}


def _in_hand(row: Any) -> bool:
    """A sweep is about to ask the provider. A pending refund waits for days, so it excuses nothing."""
    if row.due_at is None or row.failures or row.status == Refund.Status.SENT:
        return False
    return timezone.now() - row.due_at < GRACE


def _compare_charges(payment: Any, charges: list[PaymentReport]) -> Iterator[Difference]:
    there = " and ".join(f"{_money(each)} as {each.charge_ref}" for each in charges)
    if payment.status != Payment.Status.PAID:
        if charges:
            yield "charge_unrecorded", f"it is {payment.status} here, but {there} was paid there"
    elif not charges:
        yield "charge_missing", f"{_money(payment)} was paid here, and nothing there"
    elif (here := f"{_money(payment)} as {payment.charge_ref}") != there:
        yield "charge_differs", f"{here} was paid here, but {there} there"


def _compare_refunds(ours: list[Any], reports: list[RefundReport]) -> Iterator[Difference]:
    theirs = {report.ref: report for report in reports}
    for refund in ours:
        report = theirs.pop(refund.provider_ref, None)
        here = refund.amount_minor if refund.status in _GOING_BACK else 0
        there = report.amount_minor if report and report.status in _GOING_BACK else 0
        if here != there:
            yield "refund_differs", f"refund {refund.id} returned {here} here and {there} there"
    for report in theirs.values():
        if report.status in _GOING_BACK:
            yield (
                "refund_unrecorded",
                f"{report.amount_minor} was refunded there as {report.ref}, but not here",
            )


def _money(row: Any) -> str:
    return f"{row.amount_minor} {row.currency}"

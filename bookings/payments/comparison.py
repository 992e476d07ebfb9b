"""Compares our books with a provider's, in both directions and to the minor unit. Changes nothing.

Charges, refunds and disputes are matched one by one. Then the ledger is reconciled to the money that the
provider holds, before its fees and payouts.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from typing import Any

from django.conf import settings
from django.db.models import Sum
from django.utils import timezone

from bookings import modes
from bookings.models import Payment, Refund
from bookings.orders.settlement import PaymentReport
from bookings.payments.provider import DisputeReport, RefundReport, dispute_status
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
class Balance:
    """In one currency, from what the ledger keeps to what the provider must hold."""

    ledger_minor: int = 0
    # Refunds that the ledger has taken off and the provider has not paid: owed, or paid by hand or as credit.
    owed_minor: int = 0
    by_hand_minor: int = 0
    # What the provider keeps from us while disputes are open.
    disputed_minor: int = 0
    # By its own lists: charges, less refunds, less open and lost disputes.
    held_minor: int = 0

    @property
    def expected_minor(self) -> int:
        return self.ledger_minor + self.owed_minor + self.by_hand_minor - self.disputed_minor

    def add(self, other: "Balance") -> None:
        for name, amount in vars(other).items():
            setattr(self, name, getattr(self, name) + amount)


@dataclass
class Comparison:
    differences: list[Difference] = field(default_factory=list)
    compared: int = 0
    # Payments that differ only because they are being settled or refunded right now.
    under_way: int = 0
    # By currency, of all the others.
    balances: dict[str, Balance] = field(default_factory=dict)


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
    disputes: dict[str, list[DisputeReport]] = defaultdict(list)
    for dispute in provider.disputes_since(start):
        disputes[dispute.charge_ref].append(dispute)
    books = _our_books(provider_name, since)

    result = Comparison(compared=len(books))
    for key, (payment, our_refunds) in books.items():
        paid = charges.pop(key, [])
        found = list(_compare_charges(payment, paid))
        if payment.charge_ref and payment.status == Payment.Status.PAID:
            found += _compare_refunds(our_refunds, refunds[payment.charge_ref])
            if (status := dispute_status(disputes[payment.charge_ref])) != payment.dispute_status:
                ours = payment.dispute_status or "none"
                found.append(("dispute_differs", f"its dispute is {ours} here and {status or 'none'} there"))
        balance = _balance(payment, our_refunds, paid, refunds, disputes)
        if not found and balance.held_minor != balance.expected_minor:
            held, expected = (
                f"{each} {payment.currency}" for each in (balance.held_minor, balance.expected_minor)
            )
            found.append(
                ("balance_differs", f"it holds {held} of it, and by the ledger it should hold {expected}")
            )
        if found and (before.get(key) != books[key] or any(map(_in_hand, [payment, *our_refunds]))):
            result.under_way += 1
        else:
            if payment.amount_minor or paid:
                result.balances.setdefault(payment.currency, Balance()).add(balance)
            name = f"Payment {payment.id} of order {payment.order__reference} at {provider_name}"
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
    for refund in of_payments.values_list(
        *shared, "payment_id", "provider_ref", "reason", "method", named=True
    ):
        refunds[refund.payment_id].append(refund)
    rows = payments.annotate(in_ledger=Sum("entries__amount_minor", default=0)).values_list(
        *shared, "currency", "charge_ref", "dispute_status", "order__reference", "in_ledger", named=True
    )
    return {payment.key: (payment, refunds[payment.id]) for payment in rows}


def _balance(
    payment: Any,
    ours: list[Any],
    charges: list[PaymentReport],
    refunds: Mapping[str, list[RefundReport]],
    disputes: Mapping[str, list[DisputeReport]],
) -> Balance:
    def total(rows: Iterable[Any], *statuses: str) -> int:
        return sum(row.amount_minor for row in rows if row.status in statuses)

    their_refunds = [each for charge in charges for each in refunds[charge.charge_ref]]
    their_disputes = [each for charge in charges for each in disputes[charge.charge_ref]]
    disputed_minor = total(their_disputes, *Payment.DISPUTE_OPEN)
    gone_minor = total(their_refunds, *_GOING_BACK) + total(their_disputes, Payment.DISPUTE_LOST)
    return Balance(
        ledger_minor=int(payment.in_ledger),
        owed_minor=total(ours, Refund.Status.OWED, Refund.Status.FAILED),
        by_hand_minor=total(ours, Refund.Status.BY_HAND)
        + sum(each.amount_minor for each in ours if _is_credit(each)),
        disputed_minor=disputed_minor,
        held_minor=total(charges, Payment.Status.PAID) - gone_minor - disputed_minor,
    )


def _is_credit(refund: Any) -> bool:
    return bool(refund.method == Payment.Method.GIFT)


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
    for refund in (each for each in ours if each.reason != Refund.Reason.DISPUTE and not _is_credit(each)):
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

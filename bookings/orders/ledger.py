"""Writes the ledger, and reads balances from it. Whoever writes has the lock of the payment's order.

Every entry belongs to one payment, and lies on one booking or item. A booking's balance is what we still
hold for it. A payment's entries add up to what we still hold of it.
"""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from typing import Any, NamedTuple, TypeVar

from django.db.models import F, Q, QuerySet, Sum
from django.db.models.functions import Now

from bookings.db import rows
from bookings.models import Booking, Item, LedgerEntry, Payment, PaymentPart, Refund, Resale
from bookings.sweeps import nudge
from bookings.webhooks import topics

Kind = LedgerEntry.Kind
K = TypeVar("K")


class Target(NamedTuple):
    """What an entry lies on."""

    booking_id: int | None = None
    item_id: int | None = None


def take(amounts: Mapping[K, int], total_minor: int) -> Counter[K]:
    """Up to that total from the amounts, using up each before the next."""
    taken: Counter[K] = Counter()
    for key, amount_minor in amounts.items():
        if (share := min(amount_minor, total_minor - taken.total())) > 0:
            taken[key] = share
    return taken


def balances(bookings: Q) -> QuerySet[LedgerEntry, dict[str, Any]]:
    """What each booking that the condition finds has of each payment: `booking`, `payment` and `held`."""
    entries = LedgerEntry.objects.filter(bookings, payment__applied=True).exclude(kind=Kind.OVERPAID)
    sums = entries.order_by().values("booking", "payment").annotate(held=Sum("amount_minor"))
    return sums.filter(held__gt=0)


def balance_of(booking: Booking) -> dict[Payment, int]:
    held = {row["payment"]: int(row["held"]) for row in balances(Q(booking=booking))}
    return {each: held[each.id] for each in Payment.objects.select_related("gift_card").filter(id__in=held)}


def resale_fees(bookings: Q) -> QuerySet[Resale]:
    """The sales whose fees lie on these bookings, beside the price of their tickets and extras."""
    return Resale.objects.filter(bookings, status=Resale.Status.SOLD, fee_minor__gt=0)


def resale_fees_minor(booking: Booking) -> int:
    fees = resale_fees(Q(ticket__booking=booking)) if booking.has_resales else []
    return sum(each.fee_minor for each in fees)


def refunded_before_exchange(booking: Booking) -> int:
    """The part of a confirmed booking's price that its old tickets did not bring, as it had gone back."""
    if not (booking.credit_minor and booking.confirmed_at):
        return 0
    moved_in = booking.entries.filter(kind=Kind.EXCHANGE, amount_minor__gt=0)
    return max(0, booking.credit_minor - sum(each.amount_minor for each in moved_in))


def on_account(order_id: Any) -> QuerySet[LedgerEntry]:
    """What an order has bought on invoice, and what has been credited of that. The id may be an OuterRef."""
    return LedgerEntry.objects.filter(payment__order=order_id, payment__method=Payment.Method.INVOICE)


def paid_on_account(order_id: Any) -> QuerySet[LedgerEntry]:
    """The money that has come for that, and what has gone back of it."""
    entries = LedgerEntry.objects.filter(payment__order=order_id, item__kind=Item.Kind.INVOICE)
    return entries.filter(payment__applied=True).exclude(kind=Kind.OVERPAID)


def total_of(entries: QuerySet[LedgerEntry]) -> int:
    return int(entries.aggregate(sum=Sum("amount_minor", default=0))["sum"])


def owed_minor(order_id: int) -> int:
    """What is still to be paid of an order's invoices."""
    return total_of(on_account(order_id)) - total_of(paid_on_account(order_id))


def note_for_invoices(order_id: int | None) -> None:
    """Money of a locked order has moved. If it has an invoice, a sweep writes what corrects that."""
    if rows.insert(alongside=[invoices_go_stale(order_id)])[0]:
        nudge("update_invoices")


def invoices_go_stale(order_id: int | None) -> rows.Statement:
    return rows.Statement("UPDATE bookings_billing SET is_stale = true WHERE order_id = %s", [order_id])


def held_of(payment: Payment) -> Counter[Target]:
    """Where the payment's money lies, the newest booking first and the items last."""
    return +_by_target(payment.entries.exclude(kind=Kind.OVERPAID))


def booking_ids_of(refund: Refund) -> list[int | None]:
    return list(refund.entries.values_list("booking", flat=True))


def debts_paid_by(refund: Refund) -> Counter[Target]:
    """The shares of the refunds that this one took the place of."""
    debts = Counter[Target]()
    for entry in refund.entries.filter(kind=Kind.REFUND, amount_minor__lt=0):
        if debts.total() < refund.replaces_minor:
            debts[Target(entry.booking_id, entry.item_id)] -= entry.amount_minor
    return debts


def _by_target(entries: QuerySet[LedgerEntry]) -> Counter[Target]:
    sums = (
        entries.order_by(F("booking_id").desc(nulls_last=True), "-item_id")
        .values_list("booking", "item")
        .annotate(Sum("amount_minor"))
    )
    return Counter({Target(booking_id, item_id): int(total) for booking_id, item_id, total in sums})


def _negated(amounts: Mapping[Target, int]) -> Counter[Target]:
    return Counter({target: -amount for target, amount in amounts.items()})


def _entries(
    kind: str, payment: Payment, amounts: Mapping[Target, int], **about: object
) -> list[LedgerEntry]:
    return [
        LedgerEntry(kind=kind, payment=payment, amount_minor=amount, **target._asdict(), **about)
        for target, amount in amounts.items()
        if amount
    ]


def shares_paid(payment: Payment, parts: Sequence[PaymentPart]) -> Counter[Target]:
    """What arrived, by what it was meant for. If it is too much, the rest lies on the first."""
    meant = {Target(part.booking_id, part.item_id): part.amount_minor for part in parts}
    shares = take(meant, payment.amount_minor)
    shares[next(iter(meant))] += payment.amount_minor - shares.total()
    return shares


def entries_for(payment: Payment, parts: Sequence[PaymentPart], at: datetime | Now) -> list[LedgerEntry]:
    """Those of a payment that has just arrived. The caller stores them."""
    return _entries(Kind.PAYMENT, payment, shares_paid(payment, parts), at=at)


def record_payment(order_id: int, part: PaymentPart, **about: object) -> Payment:
    """For money that is in hand and cannot be refused: from a gift card, or for one at the counter."""
    amounts = {"asked_minor": part.amount_minor, "amount_minor": part.amount_minor}
    part.payment = payment = Payment.objects.create(
        order_id=order_id, status=Payment.Status.PAID, applied=True, paid_at=Now(), **amounts, **about
    )
    part.save()
    LedgerEntry.objects.bulk_create(entries_for(payment, [part], Now()))
    return payment


def record_exchange(amounts: Mapping[Payment, int], *, old: Booking, new: Booking) -> None:
    LedgerEntry.objects.bulk_create(
        entry
        for payment, amount in amounts.items()
        for entry in _entries(Kind.EXCHANGE, payment, {Target(old.id): -amount, Target(new.id): amount})
    )


def record_refund(refund: Refund, *groups: Counter[Target]) -> None:
    """What the groups of shares do not cover has gone back twice. That lies where the last entry does."""
    payment = refund.payment
    entries = [
        each for shares in groups for each in _entries(Kind.REFUND, payment, _negated(shares), refund=refund)
    ]
    if excess := refund.amount_minor - sum(shares.total() for shares in groups):
        last = Target(*payment.entries.values_list("booking", "item").latest("id"))
        entries += _entries(Kind.OVERPAID, payment, {last: -excess}, refund=refund)
    LedgerEntry.objects.bulk_create(entries)
    note_for_invoices(payment.order_id)
    topics.refund_created(refund)


def reverse_refund(refund: Refund) -> Counter[Target]:
    """Undo its entries, and return the money that is on its bookings again.

    If another refund had overpaid, that one now counts against this money first.
    """
    payment = refund.payment
    freed = -_by_target(refund.entries.filter(kind=Kind.REFUND))
    entries = _entries(Kind.REFUND, payment, freed, refund=refund)
    for refund_id, target, excess in _overpaid(payment):
        if refund_id != refund.id:
            shares = take(freed, excess)
            freed, excess = freed - shares, shares.total()
            entries += _entries(Kind.REFUND, payment, _negated(shares), refund_id=refund_id)
        entries += _entries(Kind.OVERPAID, payment, {target: excess}, refund_id=refund_id)
    LedgerEntry.objects.bulk_create(entries)
    note_for_invoices(payment.order_id)
    return freed


def _overpaid(payment: Payment) -> Iterable[tuple[int, Target, int]]:
    entries = payment.entries.filter(kind=Kind.OVERPAID).order_by("refund_id")
    sums = entries.values_list("refund", "booking", "item").annotate(Sum("amount_minor"))
    return [
        (refund_id, Target(booking_id, item_id), -int(total))
        for refund_id, booking_id, item_id, total in sums
    ]

"""What is owed on invoices, and the money that comes for them. Each payment buys an item of its own."""

from datetime import date, timedelta
from typing import Any

from django.db.models import BigIntegerField, Exists, F, Func, OuterRef, Q, QuerySet, Subquery
from django.db.models.functions import Coalesce, Greatest, Least, Now
from django.utils.translation import gettext as _

from bookings.db import locks, transactions
from bookings.errors import Invalid, Outdated, Refused
from bookings.inventory.releases import close_open_payments
from bookings.models import Billing, Invoice, Item, Payment
from bookings.orders import ledger, settlement
from bookings.orders.choices import digest
from venues.money import format_money

METHODS = (Payment.Method.TRANSFER, Payment.Method.CASH, Payment.Method.TERMINAL)
# Longer than any pay page lives.
PAY_WITHIN = timedelta(days=2)


def _sum(rows: QuerySet[Any], column: str) -> Coalesce:
    total = rows.order_by().annotate(sum=Func(column, function="sum")).values("sum")
    return Coalesce(Subquery(total), 0, output_field=BigIntegerField())


def with_open_amounts(invoices: QuerySet[Invoice]) -> QuerySet[Any]:
    """Each with `open_minor`. What is paid or credited goes to an order's oldest invoice first.

    `is_cancelled` says that it, with all before it, has since been credited in full.
    """
    order = OuterRef("billing__order")
    owed = _sum(ledger.on_account(order), "amount_minor") - _sum(
        ledger.paid_on_account(order), "amount_minor"
    )
    later = Invoice.objects.filter(
        billing=OuterRef("billing"), serial__gt=OuterRef("serial"), due_on__isnull=False
    )
    rest = Least(F("on_account_minor"), owed - _sum(later, "on_account_minor"))
    since = Invoice.objects.filter(billing=OuterRef("billing"), serial__gt=OuterRef("serial"))
    so_far = Invoice.objects.filter(billing=OuterRef("billing"), serial__lte=OuterRef("serial"))
    in_full = since.alias(left=_sum(so_far, "total_minor")).filter(left__lte=0, total_minor__lt=0)
    open_minor = Greatest(rest, 0, output_field=BigIntegerField())
    return invoices.annotate(open_minor=open_minor, is_cancelled=Q(Exists(in_full), total_minor__gte=0))


def unpaid() -> Q:
    """Of invoices `with_open_amounts`."""
    return Q(due_on__isnull=False, open_minor__gt=0)


def overdue(today: date) -> Q:
    may_owe = Q(billing__is_stale=True) | Q(billing__is_paid_up=False)
    return may_owe & unpaid() & Q(due_on__lt=today)


def _new_item(billing: Billing, amount_minor: int, nonce: str) -> Item:
    order = billing.order
    return Item.objects.create(
        kind=Item.Kind.INVOICE,
        order=order,
        currency=order.currency,
        price_minor=amount_minor,
        nonce=nonce,
        expires_at=Now() + PAY_WITHIN,
    )


@transactions.whole_transaction
def item_to_pay(*, billing: Billing, amount_minor: int) -> Item:
    """For the pay link: all that is owed, if that is what the page showed. A second click gets the same."""
    locks.lock_order(billing.order_id)
    if (owed_minor := ledger.owed_minor(billing.order_id)) <= 0:
        raise Refused(_("There is nothing left to pay."))
    if owed_minor != amount_minor:
        total = format_money(owed_minor, billing.order.currency)
        raise Outdated(_("The total is %s. Please check it, then pay.") % total)
    waiting = _unpaid_items(billing).filter(price_minor=owed_minor, expires_at__gt=Now() + PAY_WITHIN / 2)
    return waiting.first() or Item.objects.get(id=_new_item(billing, owed_minor, "").id)


def _unpaid_items(billing: Billing) -> QuerySet[Item]:
    return Item.objects.filter(order=billing.order_id, kind=Item.Kind.INVOICE, paid_at=None)


@transactions.whole_transaction
def record_payment(
    *, billing: Billing, amount_minor: int, method: str, nonce: str, staff_id: int, may_overpay: bool = False
) -> None:
    """All or part of what is owed. The same `nonce` records it once. What is too much is owed back."""
    if amount_minor <= 0 or method not in METHODS:
        raise Invalid("Give an amount above zero, and say how it was paid.")
    locks.lock_order(billing.order_id)
    nonce = digest("invoice", billing.id, nonce)
    if earlier := Item.objects.filter(nonce=nonce).first():
        if earlier.price_minor != amount_minor:
            raise Refused("This form has already recorded another amount. Open it again.")
        return
    if amount_minor > (owed_minor := ledger.owed_minor(billing.order_id)) and not may_overpay:
        owed = format_money(max(owed_minor, 0), billing.order.currency)
        raise Refused(f"Only {owed} is owed. If they have paid more, tick the box that says so.")
    open_pages = locks.lock_items(list(_unpaid_items(billing).values_list("id", flat=True)))
    locked = locks.lock_together([], [_new_item(billing, amount_minor, nonce)])
    settlement.settle_at_counter(locked, method, staff_id=staff_id)
    close_open_payments(*open_pages)

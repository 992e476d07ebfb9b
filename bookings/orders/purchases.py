"""Puts held bookings and items into one order, and says which of them a payment is for."""

from collections.abc import Sequence
from typing import Any

from django.conf import settings
from django.db.models import Exists, OuterRef, Q
from django.db.models.functions import Now

from bookings import history
from bookings.db import rows
from bookings.models import Booking, Item, Order, Payment, PaymentPart, Refund
from bookings.models.money import naming
from bookings.orders.limits import email_key
from bookings.outbox import queue_for_order, queue_mail

Thing = Booking | Item


def pays_an_invoice(thing: Thing | None) -> bool:
    return isinstance(thing, Item) and thing.kind == Item.Kind.INVOICE


def order_for(things: Sequence[Thing], *, name: str, email: str, language: str) -> Order:
    """The oldest order that one of these locked things is in, with these details; else a new one.

    A new one is not stored yet, so that it can go in one statement with its first payment.
    """
    details = {"name": name, "email": email, "language": language}
    first = things[0]
    if not (order_ids := [each.order_id for each in things if each.order_id]):
        named = {"reference": first.reference} if isinstance(first, Booking) else {}
        return Order(currency=first.currency, **named, **details)
    existing = Order.objects.filter(id=min(order_ids))
    replaced = [each.replaces_id for each in things if isinstance(each, Booking) and each.replaces_id]
    # Its page and mails have all its tickets, so what is sold to one address never passes to another.
    may_change = Q(email__iexact=email) | ~_has_sold(but=replaced)
    is_correction = any(isinstance(each, Booking) and each.confirmed_at for each in things)
    is_debt = pays_an_invoice(first)
    if not is_debt and (existing if is_correction else existing.filter(may_change)).update(**details):
        return existing.get()
    if not (replaced or is_debt):
        return Order(currency=first.currency, **details)
    # An exchange, or money for an invoice, stays in its order. Only it and its payment get these details.
    order = existing.get()
    order.name, order.email, order.language = name, email, language
    return order


def _has_sold(*, but: list[int]) -> Q:
    sold = Booking.objects.filter(order=OuterRef("id"), confirmed_at__isnull=False)
    paid = Item.objects.filter(order=OuterRef("id"), paid_at__isnull=False)
    return Q(Exists(sold.exclude(id__in=but, subscription=None))) | Q(Exists(paid))


def revision_in(order: Order, thing: Thing) -> int:
    """What leaves another order gets a new revision, so no payment of that order can buy it."""
    return thing.revision + (thing.order_id not in (None, order.id))


def join(order: Order, thing: Thing, **values: Any) -> None:
    """Put a locked booking or item into the stored order, under the order's name and address."""
    left_id = thing.order_id if thing.order_id != order.id else None
    values |= {"name": order.name, "email": order.email}
    if isinstance(thing, Booking):
        values |= {"email_key": email_key(order.email), "language": order.language}
    history.change(thing, order_id=order.id, revision=revision_in(order, thing), **values)
    if left_id:
        # Erasure reaches an order only through what is in it.
        Order.objects.filter(id=left_id, bookings=None, items=None).update(name="", email="", customer=None)
        Order.objects.filter(id=left_id).update(changed_at=Now())


def take_over(*things: Thing, name: str, email: str) -> Order:
    """For staff: the locked things are in one order from now on, with these details."""
    language = things[0].language if isinstance(things[0], Booking) else settings.SITE_LANGUAGES[0]
    order = order_for(things, name=name, email=email, language=language)
    if not order.pk:
        order.save()
    for thing in things:
        join(order, thing)
    return order


def parts_of(payment: Payment) -> Sequence[PaymentPart]:
    """What a payment is for, each part with its booking or item as it was at the first call."""
    if not payment.known_parts:
        of_payment = f"FROM bookings_paymentpart WHERE payment_id = {payment.id:d}"
        found: list[Any] = []
        for model, column in ((Booking, "booking_id"), (Item, "item_id")):
            # Most payments have no items, which the bookings' count of all parts shows.
            if not found or len(found) < found[0].parts_in_all:
                found += rows.select(
                    model,
                    f"id = ANY(ARRAY(SELECT {column} {of_payment}))",
                    part=f"(SELECT ARRAY[revision, amount_minor] {of_payment} AND {column} = b.id)",
                    parts_in_all=f"(SELECT count(*) {of_payment})",
                )
        payment.known_parts = [
            PaymentPart.of(each, payment=payment, revision=each.part[0], amount_minor=each.part[1])
            for each in found
        ]
    return payment.known_parts


def items_of(payment: Payment) -> list[Item]:
    return [part.item for part in parts_of(payment) if part.item]


def is_one_booking(things: Sequence[Thing]) -> bool:
    """Then that booking's own page and mail say everything. Anything more has the order's."""
    return len(things) == 1 and isinstance(things[0], Booking) and not things[0].subscription_id


def address_of(things: Sequence[Thing]) -> str:
    """Of the page for things that are in one order."""
    first = things[0]
    if isinstance(first, Booking) and is_one_booking(things):
        return first.get_absolute_url()
    order = Order.objects.get(id=first.order_id or 0)
    # Whoever pays an invoice is often not the one who may have its tickets.
    return (order.billing if pays_an_invoice(first) else order).get_absolute_url()


def bookings_of(payment: Payment) -> list[Booking]:
    return [part.booking for part in parts_of(payment) if part.booking]


def payments_for(booking: Booking) -> rows.Query:
    """The payments that name the booking, each with the `booking_revision` that it names."""
    of_booking = f"FROM bookings_paymentpart WHERE booking_id = {booking.id:d}"
    revision = f"(SELECT revision {of_booking} AND payment_id = b.id)"
    return rows.Query(
        Payment, f"id = ANY(ARRAY(SELECT payment_id {of_booking}))", also={"booking_revision": revision}
    )


def undecided_payments(things: Sequence[Thing]) -> list[Payment]:
    # What is in no order has never been paid for.
    parts = PaymentPart.objects.filter(naming(each for each in things if each.order_id))
    return (
        list(Payment.objects.filter(id__in=parts.values("payment"), status__in=Payment.UNDECIDED))
        if any(each.order_id for each in things)
        else []
    )


def is_being_confirmed(payment: Payment, things: Sequence[Thing]) -> bool:
    """The buyer has paid for one of these as it stands, or seems to have, and the result is not known yet."""
    current = {(each, each.revision) for each in things}
    return payment.seems_paid and any((part.thing, part.revision) in current for part in parts_of(payment))


def address_of_payment(payment: Payment) -> str:
    """Of the page that tells what became of it. A donation that was only ticked is gone if it fails."""
    parts = parts_of(payment)
    if any(pays_an_invoice(part.item) for part in parts):
        return address_of([parts[0].thing])
    things = [part.thing for part in parts if part.booking or part.thing.buyer]
    if (
        len(things) < len(parts)
        and Payment.objects.filter(id=payment.id, status=Payment.Status.PAID).exists()
    ):
        things = []
    return address_of(things) if is_one_booking(things) else payment.order.get_absolute_url()


def record_for(payment: Payment, kind: str, detail: str, *, staff_id: int | None = None) -> None:
    """Into the history of each booking that the payment names."""
    history.record_each((each.id for each in bookings_of(payment)), kind, detail, staff_id=staff_id)


def tell_of_refund(kind: str, refund: Refund, /, *, occasion: object, to: str = "", **about: Any) -> None:
    """In the mail of its booking; or of its order, if it is for more than one booking."""
    targets = set(refund.entries.values_list("booking", "item"))
    bookings = Booking.objects.filter(id__in=[booking_id for booking_id, _item in targets])
    newest = bookings.order_by("id").last()
    if newest and len(targets) == 1:
        queue_mail(kind, newest, occasion=occasion, to=to, **about)
    else:
        queue_for_order(kind, refund.payment.order, occasion=occasion, to=to, booking=newest, **about)

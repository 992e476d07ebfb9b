"""Puts held bookings into one order, and says which of them a payment is for."""

from collections.abc import Sequence
from typing import Any

from bookings import history
from bookings.db import rows
from bookings.models import Booking, Order, Payment, PaymentPart
from bookings.orders.limits import email_key


def order_for(bookings: Sequence[Booking], *, name: str, email: str, language: str) -> Order:
    """The oldest order that one of these locked bookings is in, with these details; else a new one.

    A new one is not stored yet, so that it can go in one statement with its first payment.
    """
    details = {"name": name, "email": email, "language": language}
    if order_ids := [each.order_id for each in bookings if each.order_id]:
        existing = Order.objects.filter(id=min(order_ids))
        existing.update(**details)
        return existing.get()
    return Order(reference=bookings[0].reference, currency=bookings[0].currency, **details)


def revision_in(order: Order, booking: Booking) -> int:
    """A booking that leaves another order gets a new revision, so no payment of that order can buy it."""
    return booking.revision + (booking.order_id not in (None, order.id))


def join(order: Order, booking: Booking, **values: Any) -> None:
    """Put a locked booking into the stored order, under the order's name and address."""
    left_id = booking.order_id if booking.order_id != order.id else None
    values |= {"name": order.name, "email": order.email, "email_key": email_key(order.email)}
    history.change(booking, order_id=order.id, revision=revision_in(order, booking), **values)
    if left_id:
        # Erasure reaches an order only through its bookings.
        Order.objects.filter(id=left_id, bookings=None).update(name="", email="")


def take_over(booking: Booking, *, name: str, email: str) -> None:
    """For staff: the locked booking is in an order from now on, with these details."""
    order = order_for([booking], name=name, email=email, language=booking.language)
    if not order.pk:
        order.save()
    join(order, booking)


def parts_of(payment: Payment) -> Sequence[PaymentPart]:
    """What a payment for bookings is for, each part with its booking as it was at the first call."""
    if not payment.known_parts:
        of_payment = f"FROM bookings_paymentpart WHERE payment_id = {payment.id:d}"
        own = f"(SELECT ARRAY[revision, amount_minor] {of_payment} AND booking_id = b.id)"
        found: list[Any] = rows.select(Booking, f"id IN (SELECT booking_id {of_payment})", part=own)
        payment.known_parts = [
            PaymentPart(payment=payment, booking=each, revision=each.part[0], amount_minor=each.part[1])
            for each in found
        ]
    return payment.known_parts


def bookings_of(payment: Payment) -> list[Booking]:
    return [part.booking for part in parts_of(payment) if part.booking]


def payments_for(booking: Booking) -> rows.Query:
    """The payments that name the booking, each with the `booking_revision` that it names."""
    of_booking = f"FROM bookings_paymentpart WHERE booking_id = {booking.id:d}"
    revision = f"(SELECT revision {of_booking} AND payment_id = b.id)"
    return rows.Query(Payment, f"id IN (SELECT payment_id {of_booking})", also={"booking_revision": revision})


def record_for(payment: Payment, kind: str, detail: str, *, staff_id: int | None = None) -> None:
    """Into the history of each booking that the payment names."""
    history.record_each((each.id for each in bookings_of(payment)), kind, detail, staff_id=staff_id)

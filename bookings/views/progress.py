"""How a booking stands, as its buyer should hear it."""

from dataclasses import dataclass
from datetime import datetime

from bookings.models import Booking, Payment
from bookings.payments.starting import is_confirming
from venues.models import Show


@dataclass(frozen=True)
class Progress:
    # The booking's state, or "confirming", or "refunded" when money came but no tickets could.
    status: str
    # A pay page may still be open somewhere, so "you were not charged" would be a guess.
    money_may_come: bool
    declined: bool
    now: datetime


def progress_of(booking: Booking, payments: list[Payment], now: datetime) -> Progress:
    return Progress(
        _status(booking, payments, now),
        now=now,
        money_may_come=any(payment.status in Payment.UNDECIDED for payment in payments),
        declined=bool(payments)
        and payments[-1].status == Payment.Status.FAILED
        and bool(payments[-1].session_ref),
    )


def _status(booking: Booking, payments: list[Payment], now: datetime) -> str:
    if booking.confirmed_at:
        return booking.status
    if any(is_confirming(booking, payment) for payment in payments):
        return "confirming"
    called_off = booking.show.status == Show.Status.CANCELLED
    if booking.status == Booking.Status.HELD and booking.expires_at > now and not called_off:
        return booking.status
    if any(payment.amount_minor for payment in payments):
        return "refunded"
    if booking.status == Booking.Status.HELD:
        return Booking.Status.RELEASED if called_off else Booking.Status.EXPIRED
    return booking.status

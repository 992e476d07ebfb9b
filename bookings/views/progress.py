"""How a booking and its mail stand, as the buyer should hear it, read from the rows that prove it."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime

from bookings.models import Booking, Mail, Payment
from bookings.payments.pay_pages import is_confirming
from bookings.tickets.transfers import NEVER_ARRIVED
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
    # Payments are read after the booking, so one may have bought it in between.
    if any(payment.applied or is_confirming(booking, payment) for payment in payments):
        return "confirming"
    called_off = booking.show.status == Show.Status.CANCELLED
    if booking.is_live(now) and not called_off:
        return booking.status
    if any(payment.amount_minor for payment in payments):
        return "refunded"
    if booking.status == Booking.Status.HELD:
        return Booking.Status.RELEASED if called_off else Booking.Status.EXPIRED
    return booking.status


def delivery_of(mail: Mail | None) -> str:
    """One of "sent", "waiting" and "failed". Empty if nothing was, or will be, sent."""
    if mail and mail.status in NEVER_ARRIVED:
        return "failed"
    return mail.status if mail and mail.status in (Mail.Status.SENT, Mail.Status.WAITING) else ""


def last_mail_with_tickets(booking: Booking, mails: Iterable[Mail]) -> Mail | None:
    """To the address that the booking has today, which staff may have corrected."""
    kinds = (Mail.Kind.CONFIRMED, Mail.Kind.RESEATED)
    own = (mail for mail in mails if mail.kind in kinds and not mail.ticket_id)
    addressed = (mail for mail in own if mail.to.lower() == booking.email.lower())
    return max(addressed, key=lambda mail: mail.id, default=None)

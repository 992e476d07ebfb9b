"""The old booking's side of an exchange: its tickets are given up, and their money moves to the new one."""

from django.db.models import F

from bookings import history
from bookings.checkout import refunding
from bookings.checkout.reserving import record_payment
from bookings.models import Booking, Line, Mail, Payment, Refund, Ticket
from bookings.tickets.outbox import queue_mail


def tickets_given_up(lines: list[Line]) -> list[Ticket]:
    return list(Ticket.objects.filter(id__in=[line.replaces_id for line in lines]).select_related("line"))


def credit_for(old: Booking, tickets: list[Ticket]) -> int:
    """What was paid for them, less what earlier refunds by amount leave short."""
    kept = refunding.refundable_minor(refunding.applied_payments(old))
    return min(sum(ticket.line.price_minor for ticket in tickets), kept)


def is_still_possible(booking: Booking, lines: list[Line]) -> bool:
    """The old tickets stay usable until the difference is paid, so much can have happened to them."""
    assert booking.replaces
    tickets = tickets_given_up(lines)
    unused = all(ticket.status == Ticket.Status.VALID and not ticket.admitted_at for ticket in tickets)
    return unused and credit_for(booking.replaces, tickets) >= booking.credit_minor


def complete(booking: Booking, lines: list[Line], *, at_counter: int | None = None) -> None:
    """Both bookings, and the places of both, are locked. `at_counter` is who can hand cash back now."""
    old, tickets = Booking.objects.get(id=booking.replaces_id or 0), tickets_given_up(lines)
    change = credit_for(old, tickets) - booking.credit_minor
    refunding.void_tickets(old, tickets, Ticket.Status.EXCHANGED, staff_id=booking.staff_id)
    history.record(old.id, "exchanged", f"For booking {booking.reference}", staff_id=booking.staff_id)

    to_move = booking.credit_minor
    for payment in refunding.applied_payments(old):
        if part := min(to_move, payment.kept_minor):
            Payment.objects.filter(id=payment.id).update(moved_minor=F("moved_minor") + part)
            record_payment(booking, Payment.Method.EXCHANGE, part, source_id=payment.source_id or payment.id)
            to_move -= part
    if back := refunding.wind_down(old, change, Refund.Reason.EXCHANGE, staff_id=at_counter):
        queue_mail(Mail.Kind.REFUNDED, old, occasion=f"exchange-{booking.id}", amount_minor=back)

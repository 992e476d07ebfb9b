"""The old booking's side of an exchange: its tickets are given up, and their money moves to the new one."""

from django.db.models import F
from django.utils.translation import gettext_lazy as _

from bookings import history
from bookings.inventory import stock
from bookings.models import Booking, Line, Mail, Payment, Refund, Ticket
from bookings.orders import refunds
from bookings.orders.addons import record_payment
from bookings.outbox import queue_mail

EXTRAS_IN_THE_WAY = (
    "That would leave the booking with extras and no ticket. Refund the extras first, "
    "or move at the same price within the show."
)
LAPSED = _(
    "This exchange cannot go ahead: the earlier tickets have since been used, refunded or changed. "
    "There is nothing to pay. Please ask at the box office."
)


def tickets_given_up(lines: list[Line]) -> list[Ticket]:
    return list(Ticket.objects.filter(id__in=[line.replaces_id for line in lines]).select_related("line"))


def credit_for(old: Booking, tickets: list[Ticket]) -> int:
    """What was paid for them, less what earlier refunds by amount leave short."""
    kept = refunds.refundable_minor(refunds.applied_payments(old))
    return min(sum(ticket.line.price_minor for ticket in tickets), kept)


def strands_extras(old: Booking, tickets: list[Ticket]) -> bool:
    """Extras do not follow an exchange, and a booking with no ticket cannot keep them."""
    return old.has_addons and bool(refunds.reckon(old, tickets).extras)


def is_still_possible(booking: Booking, lines: list[Line]) -> bool:
    """The old tickets stay usable until the difference is paid, so much can have happened to them."""
    assert booking.replaces
    tickets = tickets_given_up(lines)
    unused = all(ticket.status == Ticket.Status.VALID and not ticket.admitted_at for ticket in tickets)
    covered = credit_for(booking.replaces, tickets) >= booking.credit_minor
    return unused and covered and not strands_extras(booking.replaces, tickets)


def has_lapsed(booking: Booking) -> bool:
    """Whether this is an exchange that waits for its difference, and for which no money may be taken."""
    return bool(booking.replaces_id) and not is_still_possible(booking, list(booking.lines.all()))


def complete(booking: Booking, lines: list[Line], *, at_counter: int | None = None) -> None:
    """Both bookings, and the places of both, are locked. `at_counter` is who can hand cash back now."""
    old, tickets = Booking.objects.get(id=booking.replaces_id or 0), tickets_given_up(lines)
    change = credit_for(old, tickets) - booking.credit_minor
    refunds.void_tickets(old, tickets, Ticket.Status.EXCHANGED, staff_id=booking.staff_id)
    history.record(old.id, "exchanged", f"For booking {booking.reference}", staff_id=booking.staff_id)
    _carry_code(old, booking, lines, tickets)

    to_move = booking.credit_minor
    for payment in refunds.applied_payments(old):
        if part := min(to_move, payment.kept_minor):
            Payment.objects.filter(id=payment.id).update(moved_minor=F("moved_minor") + part)
            record_payment(booking, Payment.Method.EXCHANGE, part, source_id=payment.source_id or payment.id)
            to_move -= part
    if back := refunds.wind_down(old, change, Refund.Reason.EXCHANGE, staff_id=at_counter):
        queue_mail(Mail.Kind.REFUNDED, old, occasion=f"exchange-{booking.id}", amount_minor=back)


def _carry_code(old: Booking, new: Booking, lines: list[Line], tickets: list[Ticket]) -> None:
    """A ticket's use of a code follows it, and comes back only if the new ticket is refunded."""
    coded = {ticket.id for ticket in tickets if ticket.line.code_id}
    if not coded or not old.code:
        return
    Line.objects.filter(id__in=[line.id for line in lines if line.replaces_id in coded]).update(code=old.code)
    history.change(new, code=old.code, has_addons=True)
    if old.code.counter_id:
        stock.hand_over(old, new, counter_id=old.code.counter_id, count=len(coded))

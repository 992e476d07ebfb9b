"""The old booking's side of an exchange: its tickets are given up, and their money moves to the new one."""

from django.utils.translation import gettext_lazy as _

from bookings import history
from bookings.customers import answers
from bookings.inventory import resale_places, stock
from bookings.models import Booking, Line, Mail, Refund, Ticket
from bookings.orders import ledger, prices, refunds
from bookings.orders.refund_plans import plan_refund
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
    ids = [line.replaces_id for line in lines]
    return list(Ticket.objects.filter(id__in=ids).select_related("line")) if ids else []


def credit_for(lines: list[Line]) -> int:
    """What the tickets given up pay of these new lines. An earlier refund by amount is not asked back."""
    worth_minor = sum(line.replaces.line.price_minor for line in lines if line.replaces)
    return min(worth_minor, prices.total_minor(lines))


def strands_extras(old: Booking, tickets: list[Ticket]) -> bool:
    """Extras do not follow an exchange, and a booking with no ticket cannot keep them."""
    return old.has_addons and bool(plan_refund(old, tickets=tickets, at_counter=False).extras)


def is_still_possible(booking: Booking, lines: list[Line]) -> bool:
    """The old tickets stay usable until the difference is paid, so much can have happened to them."""
    assert booking.replaces
    tickets = tickets_given_up(lines)
    unused = all(ticket.status == Ticket.Status.VALID and not ticket.admitted_at for ticket in tickets)
    return unused and not resale_places.any_listed(tickets) and not strands_extras(booking.replaces, tickets)


def has_lapsed(booking: Booking) -> bool:
    """Whether this is an exchange that waits for its difference, and for which no money may be taken."""
    return bool(booking.replaces_id) and not is_still_possible(booking, list(booking.lines.all()))


def complete(booking: Booking, lines: list[Line], *, at_counter: bool, staff_id: int | None) -> None:
    """The order, both bookings and the places of both are locked."""
    old, tickets = Booking.objects.get(id=booking.replaces_id or 0), tickets_given_up(lines)
    plan = plan_refund(old, tickets=tickets, credit_minor=booking.credit_minor, at_counter=at_counter)
    history.record(old.id, "exchanged", f"For booking {booking.reference}", staff_id=staff_id)
    _carry_code(old, booking, lines, tickets)
    line_of = {ticket.id: ticket.line_id for ticket in tickets}
    answers.carry_over(old, booking, {line_of[line.replaces_id or 0]: line.id for line in lines})
    ledger.record_exchange(plan.moved, old=old, new=booking)
    if made := refunds.carry_out(plan, Refund.Reason.EXCHANGE, staff_id=staff_id):
        queue_mail(Mail.Kind.REFUNDED, old, occasion=f"exchange-{booking.id}", refund_ids=made)


def _carry_code(old: Booking, new: Booking, lines: list[Line], tickets: list[Ticket]) -> None:
    """A ticket's use of a code follows it, and comes back only if the new ticket is refunded."""
    coded = {ticket.id for ticket in tickets if ticket.line.code_id}
    if not coded or not old.code:
        return
    Line.objects.filter(id__in=[line.id for line in lines if line.replaces_id in coded]).update(code=old.code)
    history.change(new, code=old.code, has_addons=True)
    if old.code.counter_id:
        stock.move_uses(old, new, counter_id=old.code.counter_id, count=len(coded))

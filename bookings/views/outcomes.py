"""What a buyer's pages say of mail and refunds. Each word rests on the row that proves it."""

from collections.abc import Iterable

from bookings.models import Booking, Mail, Refund
from bookings.tickets.passing import NEVER_ARRIVED
from bookings.tickets.refund_trail import carrier_of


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


def refunds_of(booking: Booking) -> list[tuple[Refund, Refund]]:
    """Each with the refund that carries its money."""
    refunds = Refund.objects.filter(payment__booking=booking).exclude(status=Refund.Status.REPLACED)
    return [(refund, carrier_of(refund)) for refund in refunds.select_related("payment")]


def state_of(refunds: list[tuple[Refund, Refund]]) -> str:
    """One of "failed", "under way" and "done". Empty if there are none."""
    states = {carrier.status for _refund, carrier in refunds}
    if Refund.Status.FAILED in states:
        return "failed"
    if states.intersection(Refund.UNFINISHED):
        return "under way"
    return "done" if states else ""

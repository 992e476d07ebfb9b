"""What a buyer's pages say of mail. Each word rests on the row that proves it."""

from collections.abc import Iterable

from bookings.models import Booking, Mail
from bookings.tickets.passing import NEVER_ARRIVED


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

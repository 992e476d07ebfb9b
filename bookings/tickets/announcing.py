"""One message to everyone who is concerned by a show."""

from bookings import locks
from bookings.errors import Invalid, Refused
from bookings.models import Announcement, Mail
from bookings.tickets.audience import audience_of
from bookings.tickets.outbox import queue_for_each


def count_recipients(show_id: int) -> int:
    return audience_of(show_id).once_per_address().count_mails()


@locks.whole_transaction
def announce(*, show_id: int, subject: str, text: str, nonce: str, staff_id: int) -> Announcement:
    """Queue the mails in one statement. The same `nonce` mails once."""
    if not subject.strip() or not text.strip():
        raise Invalid("Give a subject and a message.")
    locks.lock_form(nonce)
    if earlier := Announcement.objects.filter(nonce=nonce).first():
        if (earlier.show_id, earlier.subject, earlier.text) != (show_id, subject, text):
            raise Refused("This form has already sent another message. Open it again to send a new one.")
        return earlier
    sent = Announcement.objects.create(
        show_id=show_id, subject=subject, text=text, nonce=nonce, staff_id=staff_id
    )
    sent.recipients = queue_for_each(
        audience_of(show_id).once_per_address(),
        kind=Mail.Kind.ANNOUNCEMENT,
        occasion=sent.id,
        announcement_id=sent.id,
    )
    if not sent.recipients:
        raise Refused(
            "No one who is booked or waiting for this show has an e-mail address, so nothing was sent."
        )
    sent.save(update_fields=["recipients"])
    return sent

"""One message to everyone who has tickets for a show."""

from django.db import connection

from bookings import locks
from bookings.errors import Invalid, Refused
from bookings.models import Announcement, Mail
from bookings.tickets.outbox import AUDIENCE, queue_for_each

# One row per address, as a buyer where it is both. After a cancellation, those who had tickets at the time.
_PEOPLE = f"""
    SELECT DISTINCT ON (lower(address)) * FROM (
        {AUDIENCE}
        UNION ALL
        SELECT b.id, m.ticket_id, CASE WHEN m.ticket_id IS NULL THEN b.email ELSE m."to" END, b.language
        FROM bookings_booking b JOIN bookings_mail m ON m.booking_id = b.id
        WHERE b.show_id = %(show)s AND m.kind = 'show_cancelled'
    ) everyone WHERE address <> '' ORDER BY lower(address), ticket_id NULLS FIRST, booking_id DESC
"""


def count_recipients(show_id: int) -> int:
    with connection.cursor() as cursor:
        cursor.execute(f"SELECT count(*) FROM ({_PEOPLE}) people", {"show": show_id})
        return cursor.fetchone()[0]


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
        _PEOPLE, kind=Mail.Kind.ANNOUNCEMENT, show_id=show_id, occasion=sent.id, announcement_id=sent.id
    )
    if not sent.recipients:
        raise Refused("No one with a ticket for this show has an e-mail address, so nothing was sent.")
    sent.save(update_fields=["recipients"])
    return sent

"""One message to everyone who has tickets for a show."""

from django.db import connection

from bookings import locks
from bookings.errors import Invalid, Refused
from bookings.models import Announcement, Mail
from bookings.nudges import nudge

# One row per address, as a buyer where it is both. After a cancellation, those who had tickets at the time.
_PEOPLE = """
    SELECT DISTINCT ON (lower(address)) * FROM (
        SELECT id AS booking_id, NULL::bigint AS ticket_id, email AS address, language
        FROM bookings_booking WHERE show_id = %(show)s AND status = 'confirmed'
        UNION ALL
        SELECT b.id, t.id, t.holder_email, b.language
        FROM bookings_booking b JOIN bookings_ticket t ON t.booking_id = b.id
        WHERE b.show_id = %(show)s AND t.status = 'valid'
        UNION ALL
        SELECT b.id, m.ticket_id, CASE WHEN m.ticket_id IS NULL THEN b.email ELSE m."to" END, b.language
        FROM bookings_booking b JOIN bookings_mail m ON m.booking_id = b.id
        WHERE b.show_id = %(show)s AND m.kind = 'show_cancelled'
    ) everyone WHERE address <> '' ORDER BY lower(address), ticket_id NULLS FIRST, booking_id DESC
"""
_QUEUE = f"""
    INSERT INTO bookings_mail (key, kind, status, "to", language, booking_id, ticket_id, announcement_id,
                               amount_minor, due_at, lease_token, failures, last_error)
    SELECT concat_ws(':', %(kind)s::text, booking_id, concat_ws('-', %(id)s::bigint, ticket_id)),
           %(kind)s, 'waiting', address, language, booking_id, ticket_id, %(id)s, 0, now(), 0, 0, ''
    FROM ({_PEOPLE}) people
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
    with connection.cursor() as cursor:
        cursor.execute(_QUEUE, {"kind": Mail.Kind.ANNOUNCEMENT.value, "show": show_id, "id": sent.id})
        sent.recipients = cursor.rowcount
    if not sent.recipients:
        raise Refused("No one with a ticket for this show has an e-mail address, so nothing was sent.")
    sent.save(update_fields=["recipients"])
    nudge("send_mail")
    return sent

"""Queues mail in the transaction that gives rise to it."""

from typing import Any

from django.db import connection
from django.db.models.functions import Now

from bookings import rows
from bookings.models import Booking, Mail
from bookings.nudges import nudge

# Each buyer of a show, and each person who was passed one of its tickets.
AUDIENCE = """
    SELECT id AS booking_id, NULL::bigint AS ticket_id, email AS address, language
    FROM bookings_booking WHERE show_id = %(show)s AND status = 'confirmed'
    UNION ALL
    SELECT b.id, t.id, t.holder_email, b.language
    FROM bookings_booking b JOIN bookings_ticket t ON t.booking_id = b.id
    WHERE b.show_id = %(show)s AND t.status = 'valid'
"""


def queue_mail(
    kind: str, booking: Booking, *, occasion: object = "", to: str = "", **about: Any
) -> Mail | None:
    """Queue one mail per kind, booking and `occasion`. A booking with no address gets none.

    A page may say "mailed" only from the row returned, and to that row's address.
    """
    if not (address := to or booking.email):
        return None
    key = f"{kind}:{booking.id}:{occasion}"
    return queue(Mail(key=key, kind=kind, booking=booking, to=address, language=booking.language, **about))


def queue(mail: Mail) -> Mail:
    """Returns the row of the mail's occasion: this one, or the one that was queued for it before."""
    mail.due_at = Now()
    if not rows.insert_unless_there(mail):
        return Mail.objects.get(key=mail.key)
    nudge("send_mail")
    return mail


def queue_for_each(
    people: str, *, kind: str, show_id: int, occasion: int, announcement_id: int | None = None
) -> int:
    """`queue_mail` in one statement, for the rows of a query like AUDIENCE. Returns how many."""
    with connection.cursor() as cursor:
        cursor.execute(
            f"""INSERT INTO bookings_mail (key, kind, status, "to", language, booking_id, ticket_id,
                    announcement_id, amount_minor, due_at, lease_token, failures, last_error)
                SELECT concat_ws(':', %(kind)s::text, booking_id, concat_ws('-', %(occasion)s, ticket_id)),
                    %(kind)s, 'waiting', address, language, booking_id, ticket_id,
                    %(announcement)s::bigint, 0, now(), 0, 0, ''
                FROM ({people}) people WHERE address <> ''""",
            {"kind": str(kind), "show": show_id, "occasion": occasion, "announcement": announcement_id},
        )
        queued = cursor.rowcount
    nudge("send_mail")
    return queued

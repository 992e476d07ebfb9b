"""Tells everyone with a ticket that their show has moved."""

from django.db import connection
from django.db.models import F

from bookings.models import Mail
from bookings.nudges import nudge
from venues.models import Show

# One statement, because the show's lock keeps every buyer waiting meanwhile. Keys are as in `queue_mail`.
_QUEUE = """
    INSERT INTO bookings_mail (key, kind, status, "to", language, booking_id, ticket_id,
                               amount_minor, due_at, lease_token, failures, last_error)
    SELECT concat_ws(':', %(kind)s::text, booking_id, concat_ws('-', %(version)s::int, ticket_id)),
           %(kind)s, 'waiting', address, language, booking_id, ticket_id, 0, now(), 0, 0, ''
    FROM (
        SELECT id AS booking_id, NULL::bigint AS ticket_id, email AS address, language
        FROM bookings_booking WHERE show_id = %(show)s AND status = 'confirmed'
        UNION ALL
        SELECT b.id, t.id, t.holder_email, b.language
        FROM bookings_booking b JOIN bookings_ticket t ON t.booking_id = b.id
        WHERE b.show_id = %(show)s AND t.status = 'valid'
    ) people WHERE address <> ''
"""


def announce_move(*, show_id: int) -> int:
    """Queue the mails and return how many. The caller holds the show's lock exclusively."""
    show = Show.objects.filter(id=show_id)
    show.update(schedule_version=F("schedule_version") + 1)
    version = show.values_list("schedule_version", flat=True).get()
    with connection.cursor() as cursor:
        cursor.execute(_QUEUE, {"kind": Mail.Kind.SHOW_MOVED.value, "show": show_id, "version": version})
        nudge("send_mail")
        return cursor.rowcount

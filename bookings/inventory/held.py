"""A buyer's live hold, as the show page needs it to start from there."""

from datetime import datetime
from typing import NamedTuple

from django.db import connection


class Held(NamedTuple):
    token: str
    expires_at: datetime
    seconds_left: int
    # The digest of the request that made it.
    choice: str
    code_id: int | None
    place_ids: list[int]
    # The zone and ticket type of each ticket.
    tickets: list[list[int]]


def read_held(show_id: int, buyer: str) -> Held | None:
    with connection.cursor() as cursor:
        cursor.execute(
            """SELECT token, expires_at, ceil(extract(epoch FROM expires_at - statement_timestamp()))::int,
                      choice, code_id,
                      ARRAY(SELECT id FROM bookings_place WHERE booking_id = b.id ORDER BY id),
                      ARRAY(SELECT ARRAY[zone_id, ticket_type_id] FROM bookings_line WHERE booking_id = b.id)
               FROM bookings_booking b
               WHERE show_id = %s AND buyer = %s AND channel = 'web' AND status = 'held'
                 AND expires_at > statement_timestamp()""",
            [show_id, buyer],
        )
        row = cursor.fetchone()
    return Held(*row) if row else None

"""A hold, as the show page and the box office's map need it to start from there."""

from datetime import datetime
from typing import NamedTuple

from django.db import connection

from bookings.models import Booking, Place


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


def held_by(booking: Booking) -> Held:
    """From its lines, so it also serves for a hold that has lost its places."""
    tickets = [list(each) for each in booking.lines.values_list("zone_id", "ticket_type_id")]
    places = Place.objects.filter(show=booking.show_id, seat__in=booking.lines.values("seat"))
    place_ids = list(places.order_by("id").values_list("id", flat=True))
    return Held(booking.token, booking.expires_at, 0, booking.choice, booking.code_id, place_ids, tickets)

"""Promise 3: every place exists, and is for sale unless someone has it or staff have blocked it."""

from bookings.audit.check import Check

# Past and cancelled shows do not follow changes to their venue.
_TO_COME = "s.status = 'published' AND s.ends_at > statement_timestamp() AND NOT s.is_series"

CHECKS = [
    Check(
        3,
        "seat_has_no_place",
        "Seat {} is in the plan, but show {} has no place for it.",
        f"""SELECT seat.id, s.slug
            FROM venues_show s
            JOIN venues_section section ON section.venue_id = s.venue_id
            JOIN venues_seat seat ON seat.section_id = section.id
            WHERE {_TO_COME} AND NOT seat.retired AND NOT EXISTS (
                SELECT FROM bookings_place p
                WHERE p.show_id = s.id AND p.seat_id = seat.id AND p.block <> 'withdrawn')""",
    ),
    Check(
        3,
        "standing_places_missing",
        "Show {} has {} standing places in zone {}, whose capacity and allowance come to {}.",
        f"""SELECT s.slug, coalesce(p.places, 0) AS places, z.id,
                   coalesce(room.capacity + room.allowance, z.standing_capacity)
            FROM (SELECT show_id, zone_id FROM venues_price
                  UNION SELECT show_id, zone_id FROM venues_standingroom) offered
            JOIN venues_show s ON s.id = offered.show_id
            JOIN venues_zone z ON z.id = offered.zone_id
            LEFT JOIN venues_standingroom room ON (room.show_id, room.zone_id) = (s.id, z.id)
            LEFT JOIN (SELECT show_id, zone_id, count(*) AS places FROM bookings_place
                       WHERE seat_id IS NULL AND block <> 'withdrawn' GROUP BY show_id, zone_id) p
                   ON (p.show_id, p.zone_id) = (s.id, z.id)
            WHERE {_TO_COME}
              AND coalesce(p.places, 0) < coalesce(room.capacity + room.allowance, z.standing_capacity)""",
    ),
    Check(
        3,
        "place_sold_without_ticket",
        "Place {} is sold, but has no valid ticket.",
        """SELECT p.id FROM bookings_place p
           WHERE p.status = 'sold'
             AND NOT EXISTS (SELECT FROM bookings_ticket t WHERE t.place_id = p.id AND t.status = 'valid')""",
    ),
    Check(
        3,
        "place_blocked_without_reason",
        "Place {} is {} with the block '{}'.",
        # A held seat remembers the block that it returns to.
        """SELECT id, status, block FROM bookings_place
           WHERE CASE status WHEN 'held' THEN block = 'withdrawn'
                             ELSE (status = 'blocked') <> (block <> '') END""",
    ),
    Check(
        3,
        "hold_never_ends",
        "Booking {} is held until {}, longer than any show allows.",
        # The longest hold time is twelve hours, and paying adds a third at most.
        """SELECT reference, expires_at FROM bookings_booking
           WHERE status = 'held' AND channel = 'web'
             AND expires_at > statement_timestamp() + interval '1 day'""",
    ),
]

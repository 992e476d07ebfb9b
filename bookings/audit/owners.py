"""Promise 1: no seat is sold twice, and no zone holds more people than it may."""

from bookings.audit.check import Check

CHECKS = [
    Check(
        1,
        "seat_has_two_places",
        "Seat {} has {} places in show {}.",
        """SELECT seat_id, count(*), show_id FROM bookings_place WHERE seat_id IS NOT NULL
           GROUP BY show_id, seat_id HAVING count(*) > 1""",
    ),
    Check(
        1,
        "place_sold_twice",
        "Place {} has {} valid tickets.",
        """SELECT place_id, count(*) FROM bookings_ticket WHERE status = 'valid'
           GROUP BY place_id HAVING count(*) > 1""",
    ),
    Check(
        1,
        "place_has_wrong_owner",
        "Place {} is {}, which does not fit its booking ({}).",
        """SELECT p.id, p.status, coalesce(b.reference || ', ' || b.status, 'none')
           FROM bookings_place p LEFT JOIN bookings_booking b ON b.id = p.booking_id
           WHERE CASE p.status
               WHEN 'held' THEN b.status = 'held' AND b.show_id = p.show_id
               WHEN 'sold' THEN b.status = 'confirmed' AND b.show_id = p.show_id
               WHEN 'free' THEN p.booking_id IS NULL
               WHEN 'blocked' THEN p.booking_id IS NULL
           END IS NOT TRUE""",
    ),
    Check(
        1,
        "place_is_not_in_the_hall",
        "Place {} of show {} is {}, but the venue has no such seat or standing room.",
        """SELECT p.id, s.slug, p.status
           FROM bookings_place p
           JOIN venues_show s ON s.id = p.show_id
           JOIN venues_zone z ON z.id = p.zone_id
           LEFT JOIN venues_seat seat ON seat.id = p.seat_id
           LEFT JOIN venues_section section ON section.id = seat.section_id
           WHERE p.status <> 'blocked' AND (
               z.venue_id <> s.venue_id OR section.venue_id <> s.venue_id
               -- Past and cancelled shows keep the plan that they had.
               OR s.status = 'published' AND s.ends_at > statement_timestamp() AND (
                   seat.retired OR seat.zone_id <> p.zone_id
                   OR p.seat_id IS NULL AND z.standing_capacity IS NULL))""",
    ),
    Check(
        1,
        "standing_beyond_capacity",
        "Show {} has {} standing places in zone {}, whose capacity and allowance come to {}.",
        """SELECT s.slug, p.places, z.id, coalesce(room.capacity + room.allowance, z.standing_capacity, 0)
           FROM (SELECT show_id, zone_id, count(*) AS places FROM bookings_place
                 WHERE seat_id IS NULL AND block <> 'withdrawn' GROUP BY show_id, zone_id) p
           JOIN venues_show s ON s.id = p.show_id
           JOIN venues_zone z ON z.id = p.zone_id
           LEFT JOIN venues_standingroom room ON (room.show_id, room.zone_id) = (p.show_id, p.zone_id)
           WHERE p.places > coalesce(room.capacity + room.allowance, z.standing_capacity, 0)""",
    ),
    Check(
        1,
        "hold_differs_from_its_lines",
        "Booking {} does not hold exactly the places that it asked for.",
        # A seat is itself whatever its zone has become. Standing places are alike within their zone.
        """SELECT DISTINCT b.reference
           FROM (SELECT booking_id, seat_id, zone_id, 1 AS side FROM bookings_line
                 UNION ALL
                 SELECT booking_id, seat_id, zone_id, -1 FROM bookings_place WHERE status = 'held') item
           JOIN bookings_booking b ON b.id = item.booking_id
           WHERE b.status = 'held'
           GROUP BY b.id, item.seat_id, CASE WHEN item.seat_id IS NULL THEN item.zone_id END
           HAVING sum(item.side) <> 0""",
    ),
    Check(
        1,
        "ticket_without_its_place",
        "Ticket {} of booking {} is valid, but place {} is not sold to that booking or listed by it.",
        """SELECT t.id, b.reference, p.id AS place
           FROM bookings_ticket t
           JOIN bookings_booking b ON b.id = t.booking_id
           JOIN bookings_place p ON p.id = t.place_id
           LEFT JOIN bookings_resale r ON r.id = p.resale_id
           WHERE t.status = 'valid'
             AND ((p.status = 'sold' AND p.booking_id = b.id OR r.ticket_id = t.id)
                  AND b.status = 'confirmed') IS NOT TRUE""",
    ),
    Check(
        1,
        "ticket_differs_from_its_line",
        "Ticket {} is for place {}, which is not what line {} asked for.",
        """SELECT t.id, t.place_id, t.line_id
           FROM bookings_ticket t
           JOIN bookings_line l ON l.id = t.line_id
           JOIN bookings_place p ON p.id = t.place_id
           WHERE t.status = 'valid' AND (
               l.booking_id <> t.booking_id OR l.seat_id IS DISTINCT FROM p.seat_id
               OR l.seat_id IS NULL AND l.zone_id <> p.zone_id)""",
    ),
    Check(
        1,
        "exchange_is_not_one_for_one",
        "Ticket {} is {}, and {} tickets were issued in exchange for it.",
        """SELECT t.id, t.status, count(successor.id)
           FROM bookings_ticket t
           LEFT JOIN (SELECT l.id, l.replaces_id
                      FROM bookings_line l JOIN bookings_booking b ON b.id = l.booking_id
                      WHERE b.confirmed_at IS NOT NULL) successor ON successor.replaces_id = t.id
           GROUP BY t.id HAVING count(successor.id) <> (t.status = 'exchanged')::int""",
    ),
]

"""The door admits each ticket once and no more people than fit; a remedy is whole, and given once."""

from bookings.audit.check import Check

_STANDS = "outcome = 'admitted' AND undone_at IS NULL"
# Each entry on a good ticket and each exit, with the one before it and the one after it.
_PASSAGES = """SELECT id, line_id, outcome, at, lag(outcome) OVER line AS before, lead(id) OVER line AS next
               FROM bookings_scan WHERE outcome IN ('admitted', 'returned', 'out') AND undone_at IS NULL
               WINDOW line AS (PARTITION BY line_id ORDER BY at, id)"""

CHECKS = [
    Check(
        1,
        "admitted_beyond_capacity",
        "Show {} has admitted {} people to zone {}, whose capacity is {}.",
        f"""SELECT s.slug, count(*), room.zone_id, room.capacity
           FROM bookings_ticket t
           JOIN bookings_place p ON p.id = t.place_id
           JOIN venues_standingroom room ON (room.show_id, room.zone_id) = (p.show_id, p.zone_id)
           JOIN venues_show s ON s.id = p.show_id
           WHERE t.status = 'valid' AND t.admitted_at IS NOT NULL AND p.seat_id IS NULL
             -- A phone whose list is older than the overselling cannot know of it.
             AND NOT EXISTS (SELECT FROM bookings_scan
                             WHERE line_id = t.line_id AND offline = 'in' AND {_STANDS})
           GROUP BY s.id, room.id HAVING count(*) > room.capacity""",
    ),
    Check(
        1,
        "oversold_without_a_remedy",
        "Show {} oversells zone {}, which has seats or promises no compensation.",
        """SELECT s.slug, z.id FROM venues_standingroom room
           JOIN venues_show s ON s.id = room.show_id JOIN venues_zone z ON z.id = room.zone_id
           WHERE room.allowance > 0 AND (room.compensation_minor = 0 OR z.standing_capacity IS NULL)""",
    ),
    Check(
        4,
        "admitted_twice",
        "Line {} was let in {} times.",
        f"SELECT line_id, count(*) FROM bookings_scan WHERE {_STANDS} GROUP BY line_id HAVING count(*) > 1",
    ),
    Check(
        4,
        "admitted_ticket_is_unused",
        "Scan {} let someone in, but ticket {} could be used again.",
        f"""SELECT scan.id, t.id AS ticket
            FROM bookings_scan scan JOIN bookings_ticket t ON t.line_id = scan.line_id
            WHERE {_STANDS} AND t.status = 'valid' AND t.admitted_at IS NULL""",
    ),
    Check(
        4,
        "offline_scan_is_misrecorded",
        "Scan {} was decided by a phone as '{}', but stands as '{}' and is not reported.",
        """SELECT id, offline, outcome FROM bookings_scan
           WHERE undone_at IS NULL AND offline <> '' AND offline <> CASE
               WHEN is_conflict OR outcome IN ('admitted', 'returned') THEN 'in'
               WHEN outcome IN ('out', 'not_in') THEN 'out' ELSE 'refused' END""",
    ),
    Check(
        4,
        "double_entry_is_not_reported",
        "Scan {} let line {} in again, with no exit before it, and is not reported.",
        f"""SELECT id, line_id FROM ({_PASSAGES}) p
            WHERE outcome <> 'out' AND before IN ('admitted', 'returned')""",
    ),
    Check(
        4,
        "entry_has_no_admission",
        "Scan {} is a return or a double entry, but line {} has no admission before it.",
        f"""SELECT id, line_id FROM bookings_scan again
            WHERE undone_at IS NULL AND (outcome = 'returned' OR outcome = 'used' AND is_conflict)
              AND NOT EXISTS (SELECT FROM bookings_scan
                              WHERE {_STANDS} AND line_id = again.line_id AND at <= again.at)""",
    ),
    Check(
        4,
        "count_differs_from_scans",
        "Line {} is counted as in or out against its last scan.",
        f"""SELECT last.line_id FROM ({_PASSAGES}) last
            JOIN (SELECT line_id, left_at FROM bookings_scan WHERE {_STANDS}) admission USING (line_id)
            WHERE last.next IS NULL AND (last.outcome = 'out') <> (admission.left_at IS NOT NULL)""",
    ),
    Check(
        4,
        "remedy_given_twice",
        "Ticket {} was compensated {} times.",
        "SELECT ticket_id, count(*) FROM bookings_remedy GROUP BY ticket_id HAVING count(*) > 1",
    ),
    Check(
        2,
        "remedy_is_not_what_was_promised",
        "Ticket {} was compensated, but was used, was not refunded, or got less than was promised.",
        """SELECT t.id FROM bookings_remedy r
           JOIN bookings_ticket t ON t.id = r.ticket_id
           JOIN bookings_line l ON l.id = t.line_id
           LEFT JOIN bookings_volunteer v ON v.ticket_id = t.id
           WHERE t.status <> 'refunded' OR t.admitted_at IS NOT NULL
              OR r.compensation_minor < greatest(1, l.compensation_minor, v.compensation_minor)""",
    ),
    Check(
        2,
        "compensation_differs_from_remedies",
        "Gift card {} was given {} as compensation, but its remedies come to {}.",
        """SELECT card_id, sum(given) AS given, sum(due) AS due
           FROM (SELECT card_id, amount_minor AS given, 0 AS due FROM bookings_giftentry
                 WHERE kind = 'compensation' AND booking_id IS NOT NULL
                 UNION ALL SELECT card_id, 0, compensation_minor FROM bookings_remedy) item
           GROUP BY card_id HAVING sum(given) <> sum(due)""",
    ),
    Check(
        2,
        "not_told_of_remedy",
        "Booking {} was compensated, but no mail says so.",
        # A booking with no earlier mail may have been given its address afterwards.
        """SELECT DISTINCT b.reference FROM bookings_remedy r
           JOIN bookings_ticket t ON t.id = r.ticket_id JOIN bookings_booking b ON b.id = t.booking_id
           WHERE b.email <> '' AND EXISTS (SELECT FROM bookings_mail m
                                           WHERE m.booking_id = b.id AND m.created_at < r.at)
             AND NOT EXISTS (SELECT FROM bookings_mail m
                             WHERE m.booking_id = b.id AND m.kind = 'compensated')""",
    ),
]

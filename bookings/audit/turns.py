"""Promise 5: people are let in, and served, by turn.

Staff may lower a limit or add a waiting room during a sale, and the tables keep no earlier setting.
So more shoppers than the cap, a person over the limit and a hold with no admission prove nothing.
"""

from bookings.audit.check import Check

CHECKS = [
    Check(
        5,
        "let_in_before_their_turn",
        "Turn {} of show {} was admitted, but its queue has called only up to {}.",
        """SELECT a.turn, a.show_id, coalesce(q.called, 0)
           FROM bookings_admission a LEFT JOIN bookings_queue q USING (show_id)
           WHERE a.turn > coalesce(q.called, 0)""",
    ),
    Check(
        5,
        "queue_ahead_of_its_numbers",
        "The queue of show {} has reached {}, but only {} numbers were given out.",
        """SELECT q.show_id, greatest(q.called, q.early), coalesce(c.issued, 0)
           FROM bookings_queue q LEFT JOIN bookings_queuecounter c USING (show_id)
           WHERE greatest(q.called, q.early) > coalesce(c.issued, 0)""",
    ),
    Check(
        5,
        "turn_used_twice",
        "Turn {} of show {} has {} admissions.",
        """SELECT turn, show_id, count(*) FROM bookings_admission
           GROUP BY show_id, turn HAVING count(*) > 1""",
    ),
    Check(
        5,
        "buyer_has_two_admissions",
        "One buyer has turns {} of show {} open at once.",
        """SELECT string_agg(turn::text, ', ' ORDER BY turn), show_id FROM bookings_admission
           WHERE ended_at IS NULL GROUP BY show_id, buyer HAVING count(*) > 1""",
    ),
    Check(
        5,
        "request_passed_over",
        "Request {} is still waiting, but the later request {} has its answer.",
        """SELECT r.id, answered.last FROM bookings_placerequest r
           JOIN (SELECT show_id, max(id) AS last FROM bookings_placerequest
                 WHERE status <> 'waiting' GROUP BY show_id) answered USING (show_id)
           WHERE r.status = 'waiting' AND r.id < answered.last""",
    ),
    Check(
        5,
        "request_served_out_of_order",
        "Request {} was given its booking before an earlier request.",
        # A repeat or a change is answered with a booking that was there already, and does not count.
        """SELECT id FROM (
               SELECT id, booking_id, lag(booking_id) OVER (PARTITION BY show_id ORDER BY id) AS before
               FROM (SELECT r.show_id, r.booking_id, min(r.id) AS id
                     FROM bookings_placerequest r JOIN bookings_booking b ON b.id = r.booking_id
                     WHERE b.created_at >= r.created_at GROUP BY r.show_id, r.booking_id) made) pairs
           WHERE booking_id < before""",
    ),
    Check(
        5,
        "request_has_anothers_booking",
        "Request {} was answered with booking {}, which is another buyer's or for another show.",
        """SELECT r.id, b.reference FROM bookings_placerequest r
           JOIN bookings_booking b ON b.id = r.booking_id
           WHERE b.show_id <> r.show_id OR (b.buyer <> r.buyer AND b.buyer <> '' AND r.buyer <> '')""",
    ),
]

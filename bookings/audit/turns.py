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
    Check(
        5,
        "party_passed_over",
        "Waitlist entry {} was offered places before an earlier party that was no larger.",
        # Per size of party, the latest offer so far to one that small. One who still waits counts as last.
        """SELECT id FROM (
               SELECT e.id, e.size, e.booking_id, sizes.size AS up_to,
                      max(coalesce(e.booking_id, 9e18))
                          OVER (PARTITION BY e.show_id, sizes.size ORDER BY e.id) AS latest
               FROM bookings_waitlistentry e
               JOIN (SELECT DISTINCT show_id, size FROM bookings_waitlistentry) sizes
                 ON sizes.show_id = e.show_id AND e.size <= sizes.size
               WHERE e.status <> 'left') entries
           WHERE size = up_to AND booking_id < latest""",
    ),
    Check(
        5,
        "offer_without_its_hold",
        "Waitlist entry {} was made an offer, but has no booking of its show and size.",
        """SELECT e.id FROM bookings_waitlistentry e
           LEFT JOIN bookings_booking b ON (b.id, b.show_id) = (e.booking_id, e.show_id)
           LEFT JOIN bookings_line l ON l.booking_id = b.id
           WHERE e.status = 'offered' GROUP BY e.id HAVING count(l.id) <> e.size""",
    ),
    Check(
        5,
        "hold_for_no_party",
        "Booking {} is an offer from the waitlist, but to no party on it.",
        """SELECT b.reference FROM bookings_booking b
           WHERE b.channel = 'waitlist' AND b.status = 'held'
             AND NOT EXISTS (SELECT FROM bookings_waitlistentry e WHERE e.booking_id = b.id)""",
    ),
]

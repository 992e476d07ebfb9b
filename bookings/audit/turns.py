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
           WHERE a.turn > coalesce(q.called, 0) AND (a.entered_at IS NOT NULL OR a.ended_at IS NULL)""",
    ),
    Check(
        5,
        "turn_overtaken",
        "Turn {} of show {} was first in line and was turned away, because turn {} had taken its slot.",
        # A later turn may go in first only if it leaves a slot for each earlier one that waits. So whoever is
        # turned away as first in line cannot have been waiting when the last to go in was a later turn.
        """SELECT turn, show_id, -last_in[2] FROM (
               SELECT *, max(ARRAY[extract(epoch FROM at), -turn]) FILTER (WHERE went_in)
                             OVER (PARTITION BY show_id ORDER BY at) AS last_in
               FROM (SELECT show_id, turn, turned_away_at AS at, false AS went_in, waits_since
                     FROM bookings_admission WHERE turned_away_at > waits_since
                     UNION ALL
                     SELECT show_id, turn, unnest(ARRAY[entered_at, idle_entered_at]), true, NULL
                     FROM bookings_admission) events
               WHERE at IS NOT NULL) in_order
           WHERE NOT went_in AND -last_in[2] > turn
             AND last_in[1] > extract(epoch FROM waits_since) AND last_in[1] < extract(epoch FROM at)""",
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
        # Per size and zone, the latest offer so far to a party that the same places would have suited. One
        # who still waits counts as last. What a party wanted before it changed its wish is not known.
        """SELECT id FROM (
               SELECT e.id, e.size, e.zone_id, e.booking_id, wish.size AS up_to, wish.zone_id AS in_zone,
                      max(coalesce(e.booking_id, 9e18)) FILTER (WHERE e.revision = 0)
                          OVER (PARTITION BY e.show_id, wish.size, wish.zone_id ORDER BY e.id) AS latest
               FROM bookings_waitlistentry e
               JOIN (SELECT DISTINCT show_id, size, zone_id FROM bookings_waitlistentry) wish
                 ON wish.show_id = e.show_id AND e.size <= wish.size
                AND (e.zone_id IS NULL OR e.zone_id = wish.zone_id)
               WHERE e.status <> 'left') entries
           WHERE size = up_to AND zone_id IS NOT DISTINCT FROM in_zone AND booking_id < latest""",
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

"""Promise 4: a repeated click, request, webhook or job has one effect."""

from bookings.audit.check import Check

CHECKS = [
    Check(
        4,
        "buyer_has_two_holds",
        "One buyer has several holds for a show: {}.",
        """SELECT string_agg(reference, ', ' ORDER BY id) FROM bookings_booking
           WHERE status = 'held' AND channel = 'web' AND buyer <> ''
           GROUP BY show_id, buyer HAVING count(*) > 1""",
    ),
    Check(
        4,
        "request_booked_twice",
        "Booking {} repeats the request that had already bought {}.",
        # A form may be sent again once its hold has ended, and that hold may then be paid late.
        """SELECT again.reference, bought.reference AS bought
           FROM bookings_booking bought
           JOIN bookings_booking again USING (show_id, buyer, choice)
           WHERE bought.status = 'confirmed' AND buyer <> '' AND choice <> ''
             AND again.id > bought.id AND again.nonces && bought.nonces AND NOT EXISTS (
                 SELECT FROM bookings_bookingevent e
                 WHERE e.booking_id = bought.id AND e.kind IN ('expired', 'released'))""",
    ),
    Check(
        4,
        "state_entered_twice",
        "Booking {} became {} {} times.",
        """SELECT b.reference, e.kind, e.times
           FROM (SELECT booking_id, kind, count(*) AS times FROM bookings_bookingevent
                 WHERE kind IN ('held', 'confirmed', 'cancelled', 'expired', 'released')
                 GROUP BY booking_id, kind HAVING count(*) > 1) e
           JOIN bookings_booking b ON b.id = e.booking_id""",
    ),
    Check(
        4,
        "line_has_two_tickets",
        "Line {} has {} tickets that are valid, or were refunded or exchanged.",
        """SELECT line_id, count(*) FROM bookings_ticket WHERE status <> 'replaced'
           GROUP BY line_id HAVING count(*) > 1""",
    ),
    Check(
        4,
        "charge_recorded_twice",
        "Payments {} record the same charge.",
        """SELECT string_agg(id::text, ', ' ORDER BY id) FROM bookings_payment WHERE charge_ref <> ''
           GROUP BY provider, charge_ref HAVING count(*) > 1""",
    ),
    Check(
        4,
        "refund_made_twice",
        "Refunds {} come from one form, or record one refund at the provider.",
        """SELECT string_agg(id::text, ', ' ORDER BY id) FROM bookings_refund
           WHERE nonce <> '' AND status <> 'replaced' GROUP BY payment_id, nonce HAVING count(*) > 1
           UNION
           SELECT string_agg(id::text, ', ' ORDER BY id) FROM bookings_refund
           WHERE provider_ref <> '' GROUP BY payment_id, provider_ref HAVING count(*) > 1""",
    ),
    Check(
        4,
        "mail_queued_twice",
        "Mails {} are for the same occasion.",
        "SELECT string_agg(id::text, ', ' ORDER BY id) FROM bookings_mail GROUP BY key HAVING count(*) > 1",
    ),
]

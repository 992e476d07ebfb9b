"""A listed ticket is valid and its place is for sale; a resold one is void, and its seller is paid."""

from bookings.audit.check import Check

CHECKS = [
    Check(
        1,
        "listing_differs_from_place",
        "Resale {} is {}, which does not fit its ticket or its place.",
        """SELECT r.id, r.status FROM bookings_resale r
           JOIN bookings_ticket t ON t.id = r.ticket_id
           LEFT JOIN bookings_place p ON p.resale_id = r.id
           WHERE CASE r.status
               WHEN 'listed' THEN p.id = t.place_id AND p.status IN ('free', 'held')
                                  AND t.status = 'valid' AND t.admitted_at IS NULL AND t.holder_token = ''
               ELSE p.id IS NULL
           END IS NOT TRUE""",
    ),
    Check(
        1,
        "resold_to_no_one",
        "Resale {} is sold, but ticket {} is not void, or no later ticket has its place.",
        """SELECT r.id, t.id AS ticket FROM bookings_resale r JOIN bookings_ticket t ON t.id = r.ticket_id
           WHERE r.status = 'sold' AND (t.status <> 'refunded' OR NOT EXISTS (
               SELECT FROM bookings_ticket later WHERE later.place_id = t.place_id AND later.id > t.id))""",
    ),
    Check(
        2,
        "seller_not_paid",
        "Booking {} is due {} for resold tickets, but its refunds for them come to {}.",
        # A refund that was replaced still counts: whatever replaced it has taken over the debt.
        """SELECT b.reference, sum(item.due) AS due, sum(item.paid) AS paid
           FROM (SELECT t.booking_id, r.owed_minor AS due, 0 AS paid
                 FROM bookings_resale r JOIN bookings_ticket t ON t.id = r.ticket_id WHERE r.status = 'sold'
                 UNION ALL
                 SELECT e.booking_id, 0, -e.amount_minor
                 FROM bookings_ledgerentry e JOIN bookings_refund r ON r.id = e.refund_id
                 WHERE r.reason = 'resale' AND e.amount_minor < 0) item
           JOIN bookings_booking b ON b.id = item.booking_id
           GROUP BY b.id HAVING sum(item.due) > sum(item.paid)""",
    ),
    Check(
        2,
        "resale_fee_too_high",
        "Resale {} keeps a fee of {}, for a ticket that cost {}.",
        """SELECT r.id, r.fee_minor, l.price_minor FROM bookings_resale r
           JOIN bookings_ticket t ON t.id = r.ticket_id JOIN bookings_line l ON l.id = t.line_id
           WHERE r.status = 'sold' AND r.fee_minor > l.price_minor""",
    ),
    Check(
        2,
        "credit_differs_from_refunds",
        "Booking {} has {} as credit for resold tickets, but {} was refunded that way.",
        """SELECT b.reference, sum(item.given) AS given, sum(item.due) AS due
           FROM (SELECT booking_id, amount_minor AS given, 0 AS due
                 FROM bookings_giftentry WHERE kind = 'resale'
                 UNION ALL
                 SELECT e.booking_id, 0, -e.amount_minor
                 FROM bookings_ledgerentry e JOIN bookings_refund r ON r.id = e.refund_id
                 JOIN bookings_payment p ON p.id = e.payment_id
                 WHERE r.method = 'gift' AND p.method <> 'gift') item
           LEFT JOIN bookings_booking b ON b.id = item.booking_id
           GROUP BY b.id HAVING sum(item.given) <> sum(item.due)""",
    ),
]

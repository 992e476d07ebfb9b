"""An exchange gives one ticket for one, and moves money without making or losing any."""

from bookings.audit.check import Check

CHECKS = [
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
    Check(
        2,
        "moved_money_differs_from_exchanges",
        "Payment {} counts {} as moved to other bookings, but they hold {} of it.",
        # However long the chain, `source` is the payment that first brought the money.
        """SELECT p.id, p.moved_minor, coalesce(sum(x.amount_minor - x.refunded_minor - x.moved_minor), 0)
           FROM bookings_payment p LEFT JOIN bookings_payment x ON x.source_id = p.id
           WHERE p.method <> 'exchange'
           GROUP BY p.id
           HAVING coalesce(sum(x.amount_minor - x.refunded_minor - x.moved_minor), 0) <> p.moved_minor""",
    ),
    Check(
        2,
        "exchange_payment_is_unfounded",
        "Payment {} of booking {} came by exchange, but is overspent or has no source in its past.",
        """SELECT x.id, b.reference
           FROM bookings_payment x
           JOIN bookings_booking b ON b.id = x.booking_id
           LEFT JOIN bookings_payment p ON p.id = x.source_id
           WHERE x.method = 'exchange' AND (
               p.applied AND p.method <> 'exchange' AND p.booking_id = ANY(b.lineage)
               AND x.refunded_minor + x.moved_minor <= x.amount_minor) IS NOT TRUE""",
    ),
    Check(
        2,
        "credit_differs_from_exchange_payments",
        "Booking {} is {} with a credit of {} for exchanged tickets, but {} was moved to it.",
        """SELECT b.reference, b.status, b.credit_minor, coalesce(sum(x.amount_minor), 0)
           FROM bookings_booking b
           LEFT JOIN bookings_payment x ON x.booking_id = b.id AND x.method = 'exchange'
           GROUP BY b.id
           HAVING coalesce(sum(x.amount_minor), 0)
                  <> CASE WHEN b.confirmed_at IS NULL THEN 0 ELSE b.credit_minor END""",
    ),
]

"""The ledger agrees with the payments, refunds, exchanges and gift cards that it records."""

from bookings.audit.check import Check

CHECKS = [
    Check(
        2,
        "ledger_differs_from_payment",
        "Payment {} brought {} with {} paid back twice, but the ledger has {} and {}.",
        """SELECT p.id, p.amount_minor, p.overpaid_minor, coalesce(e.paid, 0), coalesce(e.twice, 0)
           FROM bookings_payment p
           LEFT JOIN (SELECT payment_id, sum(amount_minor) FILTER (WHERE kind = 'payment') AS paid,
                             -sum(amount_minor) FILTER (WHERE kind = 'overpaid') AS twice
                      FROM bookings_ledgerentry GROUP BY 1) e ON e.payment_id = p.id
           WHERE coalesce(e.paid, 0) <> p.amount_minor OR coalesce(e.twice, 0) <> p.overpaid_minor""",
    ),
    Check(
        2,
        "ledger_differs_from_refund",
        "Refund {} of {} is {}, but the ledger takes {} from its payment.",
        """SELECT r.id, r.amount_minor, r.status, -coalesce(sum(e.amount_minor), 0)
           FROM bookings_refund r
           LEFT JOIN bookings_ledgerentry e ON e.refund_id = r.id AND e.payment_id = r.payment_id
           GROUP BY r.id
           HAVING -coalesce(sum(e.amount_minor), 0)
                  <> CASE r.status WHEN 'replaced' THEN 0 ELSE r.amount_minor END""",
    ),
    Check(
        2,
        "exchange_made_or_lost_money",
        "The exchanges of payment {} add up to {}, where they should to nothing.",
        """SELECT payment_id, sum(amount_minor) FROM bookings_ledgerentry WHERE kind = 'exchange'
           GROUP BY 1 HAVING sum(amount_minor) <> 0""",
    ),
    Check(
        2,
        "balance_below_zero",
        "Booking {} holds {} of payment {}.",
        """SELECT b.reference, sum(e.amount_minor), e.payment_id
           FROM bookings_ledgerentry e JOIN bookings_booking b ON b.id = e.booking_id
           WHERE e.kind <> 'overpaid' GROUP BY b.id, e.payment_id HAVING sum(e.amount_minor) < 0""",
    ),
    Check(
        2,
        "money_outside_its_order",
        "Ledger entry {} puts money of payment {} on something in another order.",
        # A payment that bought nothing lies where it was meant to go, though that booking may have moved.
        """SELECT e.id, p.id AS payment
           FROM bookings_ledgerentry e JOIN bookings_payment p ON p.id = e.payment_id AND p.applied
           LEFT JOIN bookings_booking b ON b.id = e.booking_id LEFT JOIN bookings_item i ON i.id = e.item_id
           WHERE coalesce(b.order_id, i.order_id) IS DISTINCT FROM p.order_id""",
    ),
    Check(
        2,
        "exchange_credit_is_unfounded",
        "Booking {} counts {} for exchanged tickets, but those of its order that it replaces cost {}.",
        """SELECT b.reference, b.credit_minor, coalesce(sum(old.price_minor), 0)
           FROM bookings_booking b
           LEFT JOIN (SELECT l.booking_id, given_up.price_minor, earlier.order_id
                      FROM bookings_line l JOIN bookings_ticket t ON t.id = l.replaces_id
                      JOIN bookings_line given_up ON given_up.id = t.line_id
                      JOIN bookings_booking earlier ON earlier.id = t.booking_id) old
                  ON (old.booking_id, old.order_id) = (b.id, b.order_id)
           WHERE b.credit_minor > 0
           GROUP BY b.id HAVING b.credit_minor > coalesce(sum(old.price_minor), 0)""",
    ),
    Check(
        2,
        "gift_money_not_in_the_ledger",
        "Gift card {} had {} taken or handed back by {}, but the ledger has {}.",
        """SELECT g.card_id, g.amount_minor, g.method, coalesce(sum(e.amount_minor), 0)
           FROM bookings_giftentry g
           LEFT JOIN (SELECT i.gift_entry_id, e.amount_minor, coalesce(r.method, p.method) AS method
                      FROM bookings_ledgerentry e JOIN bookings_item i ON i.id = e.item_id
                      JOIN bookings_payment p ON p.id = e.payment_id
                      LEFT JOIN bookings_refund r ON r.id = e.refund_id) e
                  ON (e.gift_entry_id, e.method) = (g.id, g.method)
           WHERE g.method <> '' GROUP BY g.id
           HAVING coalesce(sum(e.amount_minor), 0) <> g.amount_minor""",
    ),
    Check(
        2,
        "lost_dispute_not_booked",
        "The dispute of payment {} was lost, but its money is still counted as ours.",
        """SELECT id FROM bookings_payment p
           WHERE dispute_status = 'lost' AND due_at IS NULL AND NOT EXISTS (
               SELECT FROM bookings_refund r
               WHERE r.payment_id = p.id AND r.reason = 'dispute' AND r.status = 'succeeded')""",
    ),
    Check(
        2,
        "ledger_can_be_changed",
        "The trigger {} is missing or turned off, so ledger entries can be changed or deleted.",
        """SELECT 'ledger_is_append_only' WHERE NOT EXISTS (
               SELECT FROM pg_trigger WHERE tgrelid = 'bookings_ledgerentry'::regclass
                 AND tgname = 'ledger_is_append_only' AND tgenabled <> 'D')""",
    ),
]

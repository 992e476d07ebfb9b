"""Promise 2: every payment ends as tickets or as a refund, and the buyer is told which."""

from bookings.audit.check import Check

# A counter sale may be given its address long after its news.
_HAD_ADDRESS = """b.email <> '' AND NOT EXISTS (
    SELECT FROM bookings_bookingevent e WHERE e.booking_id = b.id AND e.kind = 'address_corrected')"""

CHECKS = [
    Check(
        2,
        "total_differs_from_lines",
        "Booking {} has a total of {}, but its {} tickets and its extras come to {}.",
        """SELECT b.reference, b.total_minor, count(l.id), coalesce(sum(l.price_minor), 0)
           FROM bookings_booking b
           LEFT JOIN (SELECT id, booking_id, price_minor FROM bookings_line
                      UNION ALL SELECT NULL, booking_id, price_minor FROM bookings_extraline) l
                  ON l.booking_id = b.id
           GROUP BY b.id HAVING count(l.id) = 0 OR sum(l.price_minor) <> b.total_minor""",
    ),
    Check(
        2,
        "paid_differs_from_total",
        "Booking {} is {} with {} to pay, but {} was taken for its tickets.",
        """SELECT b.reference, b.status, b.total_minor - b.credit_minor, coalesce(sum(e.amount_minor), 0)
           FROM bookings_booking b
           LEFT JOIN (bookings_ledgerentry e JOIN bookings_payment p ON p.id = e.payment_id AND p.applied)
                  ON e.booking_id = b.id AND e.kind = 'payment'
           GROUP BY b.id
           HAVING coalesce(sum(e.amount_minor), 0) <> CASE WHEN b.status IN ('confirmed', 'cancelled')
                                                           THEN b.total_minor - b.credit_minor ELSE 0 END""",
    ),
    Check(
        2,
        "parts_differ_from_payment",
        "Payment {} asks for {}, but the {} things that it names come to {}.",
        """SELECT p.id, p.asked_minor, count(part.id), coalesce(sum(part.amount_minor), 0)
           FROM bookings_payment p LEFT JOIN bookings_paymentpart part ON part.payment_id = p.id
           GROUP BY p.id HAVING sum(part.amount_minor) IS DISTINCT FROM p.asked_minor""",
    ),
    Check(
        2,
        "wrong_payment_bought_tickets",
        "Payment {} bought the tickets of booking {}, but is unpaid or for another choice or currency.",
        """SELECT p.id, b.reference FROM bookings_payment p
           JOIN bookings_paymentpart part ON part.payment_id = p.id
           JOIN bookings_booking b ON b.id = part.booking_id
           WHERE p.applied AND (p.status <> 'paid' OR part.revision <> b.revision
                                OR p.currency <> b.currency OR b.confirmed_at IS NULL)""",
    ),
    Check(
        2,
        "line_never_got_a_ticket",
        "Booking {} was confirmed, but line {} has no ticket that is valid, refunded or exchanged.",
        """SELECT b.reference, l.id FROM bookings_line l JOIN bookings_booking b ON b.id = l.booking_id
           WHERE b.status IN ('confirmed', 'cancelled') AND NOT EXISTS (
               SELECT FROM bookings_ticket t WHERE t.line_id = l.id AND t.status <> 'replaced')""",
    ),
    Check(
        2,
        "confirmed_without_tickets",
        "Booking {} is confirmed, but has no valid ticket.",
        """SELECT b.reference FROM bookings_booking b
           WHERE b.status = 'confirmed'
             AND NOT EXISTS (SELECT FROM bookings_ticket t
                             WHERE t.booking_id = b.id AND t.status = 'valid')""",
    ),
    Check(
        2,
        "money_kept_without_tickets",
        "Booking {} keeps {}, but its valid tickets, extras and resale fees are worth {}.",
        # Keeping less is allowed: staff may refund an amount and leave the tickets valid.
        """SELECT b.reference, sum(item.kept) AS kept, sum(item.worth) AS worth
           FROM (SELECT booking_id, amount_minor AS kept, 0 AS worth
                 FROM bookings_ledgerentry WHERE kind <> 'overpaid'
                 UNION ALL
                 SELECT t.booking_id, 0, l.price_minor
                 FROM bookings_ticket t JOIN bookings_line l ON l.id = t.line_id
                 WHERE t.status = 'valid'
                 UNION ALL
                 SELECT booking_id, 0, price_minor FROM bookings_extraline WHERE NOT refunded
                 UNION ALL
                 SELECT t.booking_id, 0, r.fee_minor
                 FROM bookings_resale r JOIN bookings_ticket t ON t.id = r.ticket_id
                 WHERE r.status = 'sold') item
           JOIN bookings_booking b ON b.id = item.booking_id
           GROUP BY b.id HAVING sum(item.kept) > sum(item.worth)""",
    ),
    Check(
        2,
        "unused_payment_not_refunded",
        "Payment {} of {} bought no tickets, but only {} is refunded or owed.",
        """SELECT id, amount_minor, refunded_minor FROM bookings_payment
           WHERE NOT applied AND refunded_minor < amount_minor""",
    ),
    Check(
        2,
        "refunds_do_not_add_up",
        "Payment {} of {} counts {} as refunded, and its refunds come to {}.",
        # A failed refund is still owed, so it counts until another replaces it.
        """SELECT p.id, p.amount_minor, p.refunded_minor, coalesce(sum(r.amount_minor), 0)
           FROM bookings_payment p
           LEFT JOIN bookings_refund r ON r.payment_id = p.id AND r.status <> 'replaced'
           GROUP BY p.id
           HAVING coalesce(sum(r.amount_minor), 0) <> p.refunded_minor
               OR p.overpaid_minor <> greatest(0, p.refunded_minor - p.amount_minor)""",
    ),
    Check(
        2,
        "not_told_of_tickets",
        "Booking {} was confirmed, but no mail says so.",
        f"""SELECT b.reference FROM bookings_booking b
           WHERE b.status IN ('confirmed', 'cancelled') AND {_HAD_ADDRESS}
             AND b.channel <> 'import' AND NOT b.is_withheld
             AND NOT EXISTS (SELECT FROM bookings_mail m
                             WHERE m.booking_id = b.id AND m.kind IN ('confirmed', 'fixture'))
             AND NOT EXISTS (SELECT FROM bookings_mail m
                             WHERE m.order_id = b.order_id AND m.kind = 'confirmed')""",
    ),
    Check(
        2,
        "not_told_of_returned_payment",
        "Payment {} of booking {} bought no tickets, but no mail says so.",
        """SELECT p.id, b.reference FROM bookings_payment p
           JOIN bookings_paymentpart part ON part.payment_id = p.id
           JOIN bookings_booking b ON b.id = part.booking_id
           WHERE NOT p.applied AND p.amount_minor > 0 AND (p.email <> '' OR b.email <> '') AND NOT EXISTS (
               SELECT FROM bookings_mail m JOIN bookings_refund r ON r.id = m.refund_id
               WHERE r.payment_id = p.id AND m.kind = 'payment_returned')""",
    ),
    Check(
        2,
        "not_told_of_refund",
        "Booking {} had tickets or money refunded, but no mail of its order says so.",
        # Someone who wins a dispute hears of it from their bank.
        f"""SELECT b.reference FROM bookings_booking b
           WHERE {_HAD_ADDRESS}
             AND b.id IN (SELECT booking_id FROM bookings_ticket WHERE status = 'refunded'
                          UNION
                          SELECT e.booking_id FROM bookings_ledgerentry e
                          JOIN bookings_payment p ON p.id = e.payment_id AND p.applied
                          JOIN bookings_refund r ON r.id = e.refund_id AND r.reason <> 'dispute')
             AND NOT EXISTS (
                 SELECT FROM bookings_mail m JOIN bookings_booking told ON told.id = m.booking_id
                 WHERE told.order_id = b.order_id
                   AND m.kind IN ('refunded', 'show_cancelled', 'compensated', 'resold'))""",
    ),
    Check(
        2,
        "money_made_or_lost",
        "In {}, {} came in and stayed, but bookings, donations and gift cards hold {}.",
        # Credit that was given away counts as money that came in.
        """SELECT currency, sum(came) AS came, sum(held) AS held
           FROM (SELECT currency, amount_minor AS came, 0 AS held FROM bookings_payment WHERE method <> 'gift'
                 UNION ALL
                 SELECT p.currency, -r.amount_minor, 0
                 FROM bookings_refund r JOIN bookings_payment p ON p.id = r.payment_id
                 WHERE r.status <> 'replaced' AND r.method <> 'gift'
                 UNION ALL
                 SELECT c.currency, e.amount_minor, 0
                 FROM bookings_giftentry e JOIN bookings_giftcard c ON c.id = e.card_id
                 WHERE e.kind IN ('issued', 'adjusted', 'compensation', 'imported') AND e.method = ''
                 UNION ALL
                 SELECT p.currency, 0, e.amount_minor
                 FROM bookings_ledgerentry e JOIN bookings_payment p ON p.id = e.payment_id
                 LEFT JOIN bookings_item i ON i.id = e.item_id
                 LEFT JOIN bookings_giftentry g ON g.id = i.gift_entry_id
                 WHERE coalesce(g.method, '') = ''
                 UNION ALL
                 -- The ledger has the price of a bought card, so its balance must not count again.
                 SELECT c.currency, 0, -e.amount_minor
                 FROM bookings_giftentry e JOIN bookings_giftcard c ON c.id = e.card_id
                 WHERE e.kind IN ('bought', 'purchase_back')
                 UNION ALL
                 SELECT currency, 0, gift_minor FROM bookings_booking WHERE status = 'held'
                 UNION ALL
                 SELECT currency, 0, balance_minor FROM bookings_giftcard) item
           GROUP BY currency HAVING sum(came) <> sum(held)""",
    ),
    Check(
        2,
        "payment_forgotten",
        "Payment {} is {}, and no sweep will ask about it.",
        "SELECT id, status FROM bookings_payment WHERE status IN ('open', 'processing') AND due_at IS NULL",
    ),
    Check(
        2,
        "refund_forgotten",
        "Refund {} is {}, and no sweep will see it through.",
        "SELECT id, status FROM bookings_refund WHERE status IN ('owed', 'sent') AND due_at IS NULL",
    ),
    Check(
        2,
        "mail_forgotten",
        "Mail {} is waiting, and no sweep will send it.",
        "SELECT id FROM bookings_mail WHERE status = 'waiting' AND due_at IS NULL",
    ),
    Check(
        2,
        "sandbox_money_unrecorded",
        "The sandbox took {1} for payment {0}, which is {2}, and no news of it is on its way.",
        """SELECT p.id, s.amount_minor, p.status
           FROM bookings_sandboxsession s JOIN bookings_payment p ON p.key = s.key
           WHERE s.status = 'paid' AND p.status <> 'paid' AND s.news_due_at IS NULL AND p.due_at IS NULL""",
    ),
]

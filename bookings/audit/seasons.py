"""A season ticket or a package is sold whole, and a gift card or a donation is had only for its money."""

from bookings.audit.check import Check

_KEPT = """(SELECT e.item_id, sum(e.amount_minor) AS kept,
                   sum(e.amount_minor) FILTER (WHERE e.kind = 'payment' AND p.applied) AS paid
            FROM bookings_ledgerentry e JOIN bookings_payment p ON p.id = e.payment_id
            WHERE e.item_id IS NOT NULL AND e.kind <> 'overpaid' GROUP BY 1)"""

CHECKS = [
    Check(
        1,
        "season_sold_in_part",
        "Subscription {} was sold, but without {} of its nights, or in more than one order.",
        """SELECT b.subscription_id, count(*) FILTER (WHERE b.confirmed_at IS NULL)
           FROM bookings_booking b JOIN venues_show s ON s.id = b.show_id
           WHERE b.subscription_id IS NOT NULL AND (b.confirmed_at IS NOT NULL OR s.status <> 'cancelled')
           GROUP BY 1 HAVING count(b.confirmed_at) > 0
                         AND (count(b.confirmed_at) < count(*) OR count(DISTINCT b.order_id) > 1)""",
    ),
    Check(
        1,
        "season_ticket_admits_twice",
        "Season ticket {} has {} lines in show {}.",
        """SELECT l.season_ticket_id, count(*), b.show_id
           FROM bookings_line l JOIN bookings_booking b ON b.id = l.booking_id
           WHERE l.season_ticket_id IS NOT NULL GROUP BY 1, 3 HAVING count(*) > 1""",
    ),
    Check(
        1,
        "night_of_another_subscription",
        "Line {} of booking {} is not on a season ticket of that booking's subscription and series.",
        """SELECT l.id, b.reference
           FROM bookings_line l JOIN bookings_booking b ON b.id = l.booking_id
           LEFT JOIN bookings_seasonticket t ON t.id = l.season_ticket_id
           LEFT JOIN bookings_subscription s ON s.id = t.subscription_id
           WHERE t.subscription_id IS DISTINCT FROM b.subscription_id OR s.series_id <> b.series_id""",
    ),
    Check(
        2,
        "package_sold_in_part",
        "Order {} has {} tickets at the price of package {}, which is for {} at a time.",
        """SELECT o.reference, count(*), s.show_ptr_id, s.package_size
           FROM bookings_line l JOIN venues_series s ON s.show_ptr_id = l.series_id AND s.kind = 'package'
           JOIN bookings_booking b ON b.id = l.booking_id JOIN bookings_order o ON o.id = b.order_id
           WHERE b.confirmed_at IS NOT NULL AND l.replaces_id IS NULL
           GROUP BY o.id, s.show_ptr_id HAVING count(*) % s.package_size <> 0""",
    ),
    Check(
        4,
        "renewed_twice",
        "Renewal {} was bought {} times.",
        """SELECT s.renewal_id, count(DISTINCT s.id)
           FROM bookings_subscription s JOIN bookings_booking b ON b.subscription_id = s.id
           WHERE s.renewal_id IS NOT NULL AND b.confirmed_at IS NOT NULL
           GROUP BY 1 HAVING count(DISTINCT s.id) > 1""",
    ),
    Check(
        2,
        "item_differs_from_its_money",
        "Item {} costs {}, but {} was taken for it and {} is kept.",
        f"""SELECT i.id, i.price_minor, coalesce(e.paid, 0), coalesce(e.kept, 0)
            FROM bookings_item i LEFT JOIN {_KEPT} e ON e.item_id = i.id
            WHERE coalesce(e.paid, 0) <> CASE WHEN i.paid_at IS NULL THEN 0 ELSE i.price_minor END
               OR e.kept < 0 OR e.kept > coalesce(e.paid, 0)""",
    ),
    Check(
        2,
        "bought_card_differs_from_its_money",
        "The gift card of item {} has been given {}, while {} of its price is kept.",
        # A card that was spent before its payment was taken back has had more than is kept.
        f"""SELECT i.id, coalesce(given.amount, 0), coalesce(e.kept, 0)
            FROM bookings_item i LEFT JOIN {_KEPT} e ON e.item_id = i.id
            LEFT JOIN bookings_giftentry g ON g.id = i.gift_entry_id
            LEFT JOIN (SELECT card_id, sum(amount_minor) AS amount FROM bookings_giftentry
                       WHERE kind IN ('bought', 'purchase_back') GROUP BY 1) given
                   ON given.card_id = g.card_id
            WHERE i.kind = 'gift_card' AND coalesce(g.method, '') = ''
              AND coalesce(given.amount, 0) NOT BETWEEN coalesce(e.kept, 0) AND coalesce(e.paid, 0)""",
    ),
    Check(
        2,
        "not_told_of_item",
        "Item {} was paid for online, but no mail of its order says so.",
        """SELECT DISTINCT i.id FROM bookings_item i JOIN bookings_paymentpart part ON part.item_id = i.id
           JOIN bookings_payment p ON p.id = part.payment_id AND p.applied AND p.provider <> ''
           WHERE NOT EXISTS (SELECT FROM bookings_mail m
                             WHERE m.order_id = i.order_id AND m.kind = 'confirmed')
             AND i.kind <> 'invoice'""",
    ),
]

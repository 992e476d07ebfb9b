"""Code uses, tiers, extras and gift money are with exactly the bookings that should have them."""

from bookings.audit.check import Check

_RESERVED = "kind IN ('reserved', 'returned')"

CHECKS = [
    Check(
        1,
        "count_does_not_add_up",
        "Counter {} has a total of {}, but {} are left and {} are taken.",
        """SELECT c.id, c.total, coalesce(sum(b.remaining), 0) AS remaining, coalesce(sum(t.taken), 0)
           FROM bookings_counter c
           LEFT JOIN bookings_bucket b ON b.counter_id = c.id
           LEFT JOIN (SELECT bucket_id, sum(amount) AS taken FROM bookings_stockuse GROUP BY bucket_id) t
                  ON t.bucket_id = b.id
           GROUP BY c.id
           HAVING coalesce(sum(b.remaining), 0) + coalesce(sum(t.taken), 0) <> c.total
               OR min(b.remaining) < 0""",
    ),
    Check(
        1,
        "stock_differs_from_lines",
        "Booking {} is {} and has {} of counter {}, but its tickets and extras need {}.",
        """SELECT b.reference, b.status, sum(item.has) AS has, item.counter_id, sum(item.needs) AS needs
           FROM (SELECT t.booking_id, bucket.counter_id, t.amount AS has, 0 AS needs
                 FROM bookings_stockuse t JOIN bookings_bucket bucket ON bucket.id = t.bucket_id
                 UNION ALL
                 SELECT b.id, code.counter_id, 0, 1
                 FROM bookings_line l
                 JOIN bookings_code code ON code.id = l.code_id
                 JOIN bookings_booking b ON b.id = l.booking_id
                 LEFT JOIN bookings_ticket t ON t.line_id = l.id AND t.status = 'valid'
                 WHERE b.status = 'held' OR t.id IS NOT NULL
                 UNION ALL
                 SELECT b.id, tier.counter_id, 0, 1
                 FROM bookings_line l
                 JOIN bookings_tier tier ON tier.id = l.tier_id
                 JOIN bookings_booking b ON b.id = l.booking_id
                 WHERE b.status NOT IN ('expired', 'released')
                 UNION ALL
                 SELECT b.id, v.counter_id, 0, 1
                 FROM bookings_extraline x
                 JOIN bookings_variant v ON v.id = x.variant_id
                 JOIN bookings_booking b ON b.id = x.booking_id
                 WHERE b.status IN ('held', 'confirmed') AND NOT x.refunded) item
           JOIN bookings_booking b ON b.id = item.booking_id
           WHERE item.counter_id IS NOT NULL
           GROUP BY b.id, item.counter_id HAVING sum(item.has) <> sum(item.needs)""",
    ),
    Check(
        1,
        "line_has_another_code",
        "Line {} counts as a use of a code that booking {} does not have.",
        """SELECT l.id, b.reference FROM bookings_line l JOIN bookings_booking b ON b.id = l.booking_id
           WHERE l.code_id IS NOT NULL AND l.code_id IS DISTINCT FROM b.code_id""",
    ),
    Check(
        1,
        "tier_oversold",
        "Tier {} is for {} tickets, but {} are held or sold in it.",
        """SELECT tier.id, tier.quantity, count(*)
           FROM bookings_tier tier
           JOIN bookings_line l ON l.tier_id = tier.id
           JOIN bookings_booking b ON b.id = l.booking_id AND b.status NOT IN ('expired', 'released')
           GROUP BY tier.id HAVING count(*) > tier.quantity""",
    ),
    Check(
        1,
        "tier_differs_from_counter",
        "Tier {} is for {} tickets, but its counter has a total of {}.",
        """SELECT tier.id, tier.quantity, c.total
           FROM bookings_tier tier JOIN bookings_counter c ON c.id = tier.counter_id
           WHERE tier.quantity <> c.total""",
    ),
    Check(
        1,
        "tier_price_not_counted",
        "Line {} of booking {} has a tier's price, but counts against no tier of its show.",
        """SELECT l.id, b.reference
           FROM bookings_line l
           JOIN bookings_booking b ON b.id = l.booking_id
           LEFT JOIN bookings_tier tier ON tier.id = l.tier_id AND tier.show_id = b.show_id
           WHERE l.tier_minor > 0 AND tier.id IS NULL
             AND (b.status = 'held'
                  OR EXISTS (SELECT FROM bookings_ticket t WHERE t.line_id = l.id AND t.status = 'valid'))""",
    ),
    Check(
        2,
        "extra_outlives_its_booking",
        "Booking {} is cancelled, but extra {} was not refunded.",
        """SELECT b.reference, x.id FROM bookings_extraline x JOIN bookings_booking b ON b.id = x.booking_id
           WHERE b.status = 'cancelled' AND NOT x.refunded""",
    ),
    Check(
        2,
        "balance_differs_from_entries",
        "Gift card {} has a balance of {}, but its entries come to {}.",
        """SELECT c.id, c.balance_minor, coalesce(sum(e.amount_minor), 0)
           FROM bookings_giftcard c LEFT JOIN bookings_giftentry e ON e.card_id = c.id
           GROUP BY c.id HAVING coalesce(sum(e.amount_minor), 0) <> c.balance_minor OR c.balance_minor < 0""",
    ),
    Check(
        2,
        "gift_part_differs_from_cards",
        "Booking {} counts on {} from gift cards, but its cards are to give {}.",
        """SELECT b.reference, b.gift_minor, coalesce(sum(u.amount_minor), 0)
           FROM bookings_booking b LEFT JOIN bookings_giftuse u ON u.booking_id = b.id
           GROUP BY b.id HAVING coalesce(sum(u.amount_minor), 0) <> b.gift_minor""",
    ),
    Check(
        2,
        "gift_money_wrongly_reserved",
        "Booking {} is {} and has {} from gift card {}, where it should have {}.",
        f"""SELECT b.reference, b.status, sum(item.has) AS has, item.card_id, sum(item.needs) AS needs
            FROM (SELECT booking_id, card_id, -amount_minor AS has, 0 AS needs
                  FROM bookings_giftentry WHERE {_RESERVED}
                  UNION ALL
                  SELECT b.id, u.card_id, 0, u.amount_minor
                  FROM bookings_giftuse u JOIN bookings_booking b ON b.id = u.booking_id
                  WHERE b.status NOT IN ('expired', 'released')) item
            LEFT JOIN bookings_booking b ON b.id = item.booking_id
            GROUP BY b.id, item.card_id HAVING sum(item.has) <> sum(item.needs)""",
    ),
    Check(
        2,
        "gift_payment_differs_from_ledger",
        "What gift card {} paid for order {}, or got back, is not what its entries say.",
        f"""SELECT item.card_id, o.reference
            FROM (SELECT order_id, gift_card_id AS card_id, amount_minor AS paid, refunded_minor AS back
                  FROM bookings_payment WHERE method = 'gift'
                  UNION ALL
                  SELECT b.order_id, e.card_id, e.amount_minor, 0
                  FROM bookings_giftentry e JOIN bookings_booking b ON b.id = e.booking_id
                  WHERE {_RESERVED} AND b.confirmed_at IS NOT NULL
                  UNION ALL
                  SELECT b.order_id, e.card_id, 0, -e.amount_minor
                  FROM bookings_giftentry e LEFT JOIN bookings_booking b ON b.id = e.booking_id
                  WHERE e.kind = 'refunded'
                  UNION ALL
                  SELECT i.order_id, e.card_id, e.amount_minor, e.amount_minor
                  FROM bookings_item i JOIN bookings_giftentry e ON e.id = i.gift_entry_id
                  WHERE i.kind = 'cash_out') item
            LEFT JOIN bookings_order o ON o.id = item.order_id
            GROUP BY o.id, item.card_id HAVING sum(item.paid) <> 0 OR sum(item.back) <> 0""",
    ),
]

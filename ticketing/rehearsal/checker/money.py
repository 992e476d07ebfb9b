"""Each buyer has paid what they agreed to, and no one keeps money for which nothing stands."""

from collections.abc import Iterator

from ticketing.rehearsal.checker.tables import Query, who
from ticketing.rehearsal.history import AgentTook, Agreed, Facts, Priced, Told

_CHARGES = """
    SELECT s.key, s.amount_minor, coalesce(p.applied AND p.status = 'paid', false),
           ARRAY(SELECT amount_minor FROM bookings_sandboxrefund WHERE session_id = s.id),
           o.token::text || ARRAY(SELECT b.token::text FROM bookings_paymentpart part
                                  JOIN bookings_booking b ON b.id = part.booking_id
                                  WHERE part.payment_id = p.id)
    FROM bookings_sandboxsession s
    LEFT JOIN bookings_payment p USING (key) LEFT JOIN bookings_order o ON o.id = p.order_id
    WHERE s.status = 'paid'
"""
# What each order has cost its buyer, by the books of whoever has the money, against what they have for it.
_ORDERS = """
    WITH booking AS (SELECT *, coalesce(order_id, -id) AS account FROM bookings_booking),
         charge AS (SELECT s.id, s.amount_minor, p.order_id
                    FROM bookings_sandboxsession s JOIN bookings_payment p USING (key)
                    WHERE s.status = 'paid'),
         ticket AS (SELECT t.*, account FROM bookings_ticket t JOIN booking b ON b.id = t.booking_id)
    SELECT account, sum(kept), sum(worth) FROM (
        SELECT order_id AS account, amount_minor AS kept, 0 AS worth FROM charge
        UNION ALL SELECT c.order_id, -r.amount_minor, 0
                  FROM bookings_sandboxrefund r JOIN charge c ON c.id = r.session_id
        UNION ALL SELECT order_id, amount_minor, 0 FROM bookings_payment WHERE method IN ('cash', 'agent')
        UNION ALL SELECT p.order_id, -r.amount_minor, 0
                  FROM bookings_refund r JOIN bookings_payment p ON p.id = r.payment_id
                  WHERE r.method IN ('cash', 'agent') AND r.status IN ('by_hand', 'to_collect')
        UNION ALL SELECT account, -e.amount_minor, 0
                  FROM bookings_giftentry e JOIN booking b ON b.id = e.booking_id
        UNION ALL SELECT account, 0, gift_minor FROM booking WHERE status = 'held'
        UNION ALL SELECT account, 0, l.price_minor FROM ticket t JOIN bookings_line l ON l.id = t.line_id
                  WHERE t.status = 'valid'
        UNION ALL SELECT account, 0, r.fee_minor FROM ticket t JOIN bookings_resale r ON r.ticket_id = t.id
                  WHERE r.status = 'sold'
        UNION ALL SELECT account, 0, e.price_minor
                  FROM bookings_extraline e JOIN booking b ON b.id = e.booking_id
                  WHERE b.status = 'confirmed' AND NOT e.refunded
        UNION ALL SELECT order_id, 0, price_minor FROM bookings_item WHERE paid_at IS NOT NULL) sums
    GROUP BY account HAVING sum(kept) <> sum(worth) ORDER BY account
"""
_CARDS = """
    SELECT c.id, c.balance_minor, coalesce(sum(e.amount_minor), 0)
    FROM bookings_giftcard c LEFT JOIN bookings_giftentry e ON e.card_id = c.id
    GROUP BY c.id HAVING c.balance_minor <> coalesce(sum(e.amount_minor), 0)
"""
_BOUGHT_CARDS = """
    SELECT (SELECT coalesce(sum(price_minor), 0) FROM bookings_item
            WHERE kind = 'gift_card' AND paid_at IS NOT NULL),
           (SELECT coalesce(sum(amount_minor), 0) FROM bookings_giftentry WHERE kind = 'bought')
"""
_AGENTS = "SELECT coalesce(sum(amount_minor), 0) FROM bookings_payment WHERE method = 'agent'"
_PRICES = "SELECT DISTINCT price_minor FROM bookings_line WHERE series_id IS NULL AND replaces_id IS NULL"


def check(facts: Facts, query: Query) -> Iterator[str]:
    yield from _charges(facts, query)
    for account, kept, worth in query(_ORDERS):
        name = f"Order {account}" if account > 0 else f"Booking {-account}"
        yield f"{name} has cost its buyer {kept}, but what they have for it is worth {worth}."
    for card_id, balance, entries in query(_CARDS):
        yield f"Gift card {card_id} has {balance}, but {entries} should be left on it."
    ((paid, loaded),) = query(_BOUGHT_CARDS)
    if paid != loaded:
        yield f"Buyers paid {paid} for gift cards, and got {loaded}."
    if (took := sum(dict(facts.of(AgentTook)).values())) != (owed := query(_AGENTS)[0][0]):
        yield f"Agents took {took}, but the site says that they took {owed}."
    offered = {each.amount_minor for each in facts.of(Priced)}
    yield from (
        f"A ticket cost {price}, which was never its price."
        for (price,) in query(_PRICES)
        if price not in offered
    )


def _charges(facts: Facts, query: Query) -> Iterator[str]:
    agreed, charged, refunded = dict(facts.of(Agreed)), set[str](), set[str]()
    for key, amount, applied, refunds, tokens in query(_CHARGES):
        charged.update(tokens)
        refunded.update(tokens if refunds else ())
        if agreed.get(key) != amount:
            yield f"Charge {key[:6]}… took {amount}, but its buyer agreed to {agreed.get(key, 0)}."
        if not applied and refunds != [amount]:
            yield f"Charge {key[:6]}… of {amount} ended with neither its tickets nor exactly one refund."
    for token, words in sorted(set(facts.of(Told))):
        if words == "refunded" and token not in refunded:
            yield f"{who(token)} was told “refunded”, but the provider made no refund."
        if words == "not charged" and token in charged:
            yield f"{who(token)} was told “not charged”, but the provider took money."

"""Each buyer has paid what they agreed to, and no one keeps money for which nothing stands."""

from collections import Counter
from collections.abc import Iterator

from ticketing.rehearsal.checker.tables import Query, who
from ticketing.rehearsal.history import AgentTook, Agreed, Facts, Priced, ResaleFee, Told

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
_AGENTS = """
    SELECT b.reference, p.amount_minor FROM bookings_payment p
    JOIN bookings_paymentpart part ON part.payment_id = p.id JOIN bookings_booking b ON b.id = part.booking_id
    WHERE p.method = 'agent'
"""
_PRICES = """
    SELECT concat('ticket', CASE WHEN tier_minor > 0 THEN ' in a tier' END,
                  CASE WHEN code_id > 0 THEN ' with a code' END), price_minor
    FROM bookings_line WHERE series_id IS NULL AND replaces_id IS NULL
    UNION SELECT 'whole season', sum(price_minor)::bigint FROM bookings_line l
          WHERE season_ticket_id IS NOT NULL AND replaces_id IS NULL GROUP BY season_ticket_id, series_id
          HAVING count(*) = (SELECT count(*) FROM venues_night WHERE series_id = l.series_id)
    UNION SELECT 'extra', price_minor FROM bookings_extraline
    UNION SELECT 'gift card', price_minor FROM bookings_item
"""
_FEES = """
    SELECT DISTINCT r.fee_minor, l.price_minor FROM bookings_resale r
    JOIN bookings_ticket t ON t.id = r.ticket_id JOIN bookings_line l ON l.id = t.line_id
"""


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
    yield from _agents(facts, query)
    offered, percents = set(facts.of(Priced)), facts.of(ResaleFee)
    for kind, price in query(_PRICES):
        if (kind, price) not in offered:
            yield f"One {kind} cost {price}, which was never its price."
    for fee, price in query(_FEES):
        if not any(abs(fee - price * percent / 100) < 1 for (percent,) in percents):
            yield f"A ticket of {price} was listed for resale with a fee of {fee}."


def _agents(facts: Facts, query: Query) -> Iterator[str]:
    booked = Counter(query(_AGENTS))
    asked = Counter({(reference, amount) for reference, amount, _sure in facts.of(AgentTook)})
    took = Counter({(reference, amount) for reference, amount, sure in facts.of(AgentTook) if sure})
    for reference, amount in took - booked:
        yield f"An agent took {amount} for {reference}, and the site has no such payment."
    for reference, amount in booked - asked:
        yield f"The site has a payment of {amount} for {reference} that no agent took."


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

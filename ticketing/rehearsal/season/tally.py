"""How much of each thing happened in a rehearsed season. A proof is worth only as much as it tried."""

from collections import Counter

from ticketing.rehearsal.checker.tables import Query
from ticketing.rehearsal.history import Did, Facts, Read, Scanned

_SOLD = "FROM bookings_line l JOIN bookings_booking b ON b.id = l.booking_id WHERE b.confirmed_at IS NOT NULL"
_COUNTS = {
    "orders paid": "count(DISTINCT order_id) FROM bookings_booking WHERE confirmed_at IS NOT NULL",
    "baskets of several shows": """count(*) FROM (
        SELECT FROM bookings_booking
        WHERE confirmed_at IS NOT NULL AND series_id IS NULL AND replaces_id IS NULL
        GROUP BY order_id HAVING count(*) > 1) baskets""",
    "tickets sold, before refunds": f"count(*) {_SOLD} AND l.replaces_id IS NULL",
    "season tickets": f"count(DISTINCT season_ticket_id) {_SOLD}",
    "tickets in a tier": f"count(tier_id) {_SOLD}",
    "tickets with a code": f"count(l.code_id) {_SOLD}",
    "extras": """count(*) FROM bookings_extraline e JOIN bookings_booking b ON b.id = e.booking_id
                 WHERE b.confirmed_at IS NOT NULL""",
    "payments by gift card": "count(*) FROM bookings_payment WHERE method = 'gift'",
    "gift cards sold": "count(paid_at) FROM bookings_item",
    "tickets resold": "count(*) FROM bookings_resale WHERE status = 'sold'",
    "sales by agents": "count(*) FROM bookings_payment WHERE method = 'agent'",
    "payments that bought nothing": "count(*) FROM bookings_payment WHERE status = 'paid' AND NOT applied",
    "refunds by the provider": "count(*) FROM bookings_sandboxrefund",
    "shows cancelled": "count(*) FROM venues_show WHERE status = 'cancelled'",
}
_NOTED = ("refunds of tickets", "exchanges", "changes of price", "plans saved")


def tally(facts: Facts, query: Query) -> dict[str, int]:
    (counts,) = query("SELECT " + ", ".join(f"(SELECT {each})" for each in _COUNTS.values()))
    scans = Counter(each.outcome == "admitted" for each in facts.of(Scanned))
    in_tables = dict(zip(_COUNTS, counts, strict=True))
    return {
        **in_tables,
        "guests let in": scans[True],
        "scans refused": scans[False],
        "ledger entries read": len(facts.of(Read)),
        **dict.fromkeys(_NOTED, 0),
        # The tables know better: a process may die between doing a thing and noting it.
        **Counter(each.what for each in facts.of(Did) if each.what not in in_tables),
    }

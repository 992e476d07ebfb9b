"""Compares what buyers were told with the tables and the provider's books, once the site has settled.

It shares no code with the site or its audit.
"""

from collections import Counter
from collections.abc import Callable, Iterator
from typing import Any

from ticketing.rehearsal.history import History

Query = Callable[[str], list[Any]]

_UNFINISHED = """
    SELECT (SELECT count(*) FROM bookings_payment WHERE status IN ('open', 'processing'))
         + (SELECT count(*) FROM bookings_refund WHERE status IN ('owed', 'sent'))
         + (SELECT count(*) FROM bookings_mail WHERE status = 'waiting')
         + (SELECT count(*) FROM bookings_booking WHERE status = 'held' AND expires_at > clock_timestamp())
"""
_CHARGES = """
    SELECT s.id, s.amount_minor, b.token, coalesce(p.applied AND p.status = 'paid', false),
           ARRAY(SELECT amount_minor FROM bookings_sandboxrefund WHERE session_id = s.id),
           (SELECT coalesce(sum(l.price_minor), 0)
            FROM bookings_ticket t JOIN bookings_line l ON l.id = t.line_id
            WHERE t.booking_id = b.id AND t.status = 'valid')
    FROM bookings_sandboxsession s
    LEFT JOIN bookings_payment p ON p.key = s.key
    LEFT JOIN bookings_paymentpart part ON part.payment_id = p.id
    LEFT JOIN bookings_booking b ON b.id = part.booking_id
    WHERE s.status = 'paid'
"""
_TICKETS = """
    SELECT t.code, b.token, p.id, p.seat_id FROM bookings_ticket t
    JOIN bookings_booking b ON b.id = t.booking_id JOIN bookings_place p ON p.id = t.place_id
    WHERE t.status = 'valid'
"""
# How many were inside as each shopper entered, that one included: in all, and from their address.
_MOST_SHOPPERS = """
    SELECT coalesce(max(inside), 0), coalesce(max(from_there) FILTER (WHERE ip_hash <> ''), 0) FROM (
        SELECT ip_hash, sum(change) OVER (ORDER BY at, change) AS inside,
               sum(change) OVER (PARTITION BY ip_hash ORDER BY at, change) AS from_there FROM (
            SELECT ip_hash, entered_at AS at, 1 AS change FROM bookings_admission WHERE entered_at IS NOT NULL
            UNION ALL
            SELECT ip_hash, ended_at, -1 FROM bookings_admission
            WHERE entered_at IS NOT NULL AND ended_at IS NOT NULL) moves) counts
"""


def unfinished_work(query: Query) -> int:
    return query(_UNFINISHED)[0][0]


def check(history: History, query: Query) -> list[str]:
    """The breaches, as sentences."""
    tickets, charges = query(_TICKETS), query(_CHARGES)
    breaches = [*_owners(history, tickets), *_words(history, tickets, charges), *_money(tickets, charges)]
    breaches += [f"Turn {turn} was sent to the back while it waited." for turn in history.lost_turns]
    if count := unfinished_work(query):
        breaches.append(f"{count} payments, refunds, mails or holds were never finished.")
    return breaches


def most_shoppers(query: Query) -> int:
    return query(_MOST_SHOPPERS)[0][0]


def most_at_one_address(query: Query) -> int:
    return query(_MOST_SHOPPERS)[0][1]


def _owners(history: History, tickets: list[Any]) -> Iterator[str]:
    in_tables = Counter(
        f"seat {seat}" if seat else f"place {place}" for _code, _token, place, seat in tickets
    )
    yield from (
        f"The tables have {count} valid tickets for {name}." for name, count in in_tables.items() if count > 1
    )
    on_pages = Counter(seat for story in history.stories.values() for seat in story.seats)
    yield from (f"{count} buyers were given {seat}." for seat, count in on_pages.items() if count > 1)


def _words(history: History, tickets: list[Any], charges: list[Any]) -> Iterator[str]:
    owner = {code: token for code, token, _place, _seat in tickets}
    charged = {token for _id, _amount, token, *_rest in charges}
    refunded = {token for _id, _amount, token, _applied, refunds, _worth in charges if refunds}
    for token, story in history.stories.items():
        who = f"The buyer of booking {token[:6]}…"
        if "confirmed" in story.told and (
            not story.codes or any(owner.get(code) != token for code in story.codes)
        ):
            yield f"{who} was told “confirmed”, but does not have those tickets."
        if "refunded" in story.told and token not in refunded:
            yield f"{who} was told “refunded”, but the provider made no refund."
        if story.told_not_charged and token in charged:
            yield f"{who} was told “not charged”, but the provider took money."
        if story.double_click and len(set(story.double_click)) > 1:
            yield f"{who} got two bookings from one double click."


def _money(tickets: list[Any], charges: list[Any]) -> Iterator[str]:
    paid_for: Counter[str] = Counter()
    for session, amount, token, applied, refunds, worth in charges:
        paid_for[token] += applied
        if (refunds, worth) != ([], amount) if applied else refunds != [amount]:
            yield f"Charge {session[:6]}… of {amount} ended with neither its tickets nor exactly one refund."
    for token in {token for _code, token, _place, _seat in tickets}:
        if paid_for[token] != 1:
            yield f"Booking {token[:6]}… has tickets, and {paid_for[token]} charges paid for them."

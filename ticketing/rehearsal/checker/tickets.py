"""Each place has one owner, each ticket stands until someone ends it, and no limit is passed."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from ticketing.rehearsal.checker.tables import Query, who
from ticketing.rehearsal.history import Asked, Cancelling, Ended, Facts, Limit, MayEnd, Scanned, Shown, Told


class Ticket(NamedTuple):
    id: int
    status: str
    # The season card's, if it has one.
    code: str
    # All that its buyer may know it by.
    tokens: list[str]
    titles: list[str]
    place: str
    is_resold: bool
    # As it was bought, and not issued by a move or an exchange.
    is_first: bool
    was_used: bool
    # Standing places share their printed name, and so may seats with labels.
    has_own_name: bool

    @property
    def title(self) -> str:
        return self.titles[0]


_TICKETS = """
    SELECT t.id, t.status, coalesce(card.code, t.code), ARRAY[b.token, o.token, b.reference]::text[],
           ARRAY[production.title, whole.title]::text[],
           coalesce('seat ' || p.seat_id, 'place ' || p.id) || ' of ' || production.title,
           t.id IN (SELECT ticket_id FROM bookings_resale WHERE status = 'sold'),
           l.replaces_id IS NULL AND t.id = min(t.id) OVER (PARTITION BY l.id),
           count(t.admitted_at) OVER (PARTITION BY l.id) > 0,
           coalesce(seat.row_label = '' AND seat.seat_label = '', false)
    FROM bookings_ticket t
    JOIN bookings_line l ON l.id = t.line_id
    JOIN bookings_booking b ON b.id = t.booking_id
    JOIN bookings_order o ON o.id = b.order_id
    JOIN bookings_place p ON p.id = t.place_id
    JOIN venues_show s ON s.id = p.show_id
    JOIN venues_production production ON production.id = s.production_id
    LEFT JOIN venues_seat seat ON seat.id = p.seat_id
    LEFT JOIN bookings_seasonticket card ON card.id = l.season_ticket_id
    LEFT JOIN venues_show series ON series.id = l.series_id
    LEFT JOIN venues_production whole ON whole.id = series.production_id
"""
# A series' map names seats, and a show's names places.
_BOUGHT = """
    SELECT b.token, b.buyer, s.slug, array_agg(CASE WHEN s.is_series THEN p.seat_id ELSE p.id END)
    FROM bookings_booking b JOIN venues_show s ON s.id = coalesce(b.series_id, b.show_id)
    JOIN bookings_ticket t ON t.booking_id = b.id JOIN bookings_place p ON p.id = t.place_id
    WHERE b.channel = 'web' AND t.id IN (SELECT min(id) FROM bookings_ticket GROUP BY line_id)
    GROUP BY b.id, s.id
"""
_NIGHTS = """
    SELECT whole.title, production.title FROM venues_night n
    JOIN venues_show series ON series.id = n.series_id
    JOIN venues_production whole ON whole.id = series.production_id
    JOIN venues_show s ON s.id = n.show_id
    JOIN venues_production production ON production.id = s.production_id
"""
_USED = """
    WITH sold AS (SELECT l.* FROM bookings_ticket t JOIN bookings_line l ON l.id = t.line_id
                  WHERE t.status = 'valid')
    SELECT 'tier', tier_id, count(*) FROM sold GROUP BY 2
    UNION ALL SELECT 'code', code_id, count(*) FROM sold GROUP BY 2
    UNION ALL SELECT 'extra', variant_id, count(*) FROM bookings_extraline e
              JOIN bookings_booking b ON b.id = e.booking_id
              WHERE b.confirmed_at IS NOT NULL AND NOT e.refunded GROUP BY 2
    UNION ALL SELECT 'gift card', card_id, -sum(amount_minor) FROM bookings_giftentry
              WHERE booking_id IS NOT NULL GROUP BY 2
"""
# What must have been asked for, for a ticket to have that status.
_CAUSES = {"refunded": "refund", "exchanged": "exchange", "replaced": "exchange"}


def check(facts: Facts, query: Query) -> Iterator[str]:
    tickets = [Ticket(*row) for row in query(_TICKETS)]
    for place, count in Counter(each.place for each in tickets if each.status == "valid").items():
        if count > 1:
            yield f"The tables have {count} valid tickets for {place}."
    yield from _wishes(facts, query)
    yield from _ends(facts, tickets)
    yield from _pages(facts, tickets, query)
    yield from _doors(facts, tickets)
    used = {(kind, row_id): count for kind, row_id, count in query(_USED)}
    for kind, row_id, total in facts.of(Limit):
        if used.get((kind, row_id), 0) > total:
            yield f"The {kind} {row_id} has {total}, but {used[kind, row_id]} were used."


def _wishes(facts: Facts, query: Query) -> Iterator[str]:
    asked = defaultdict(list)
    for each in facts.of(Asked):
        asked[each.buyer, each.slug].append(each)
    for token, buyer, slug, seats in query(_BOUGHT):
        of_that_size = (each for each in asked[buyer, slug] if each.size == len(seats))
        if not any(not each.seats or set(each.seats) == set(seats) for each in of_that_size):
            yield f"{who(token)} got places that they had not asked for."


def _ends(facts: Facts, tickets: list[Ticket]) -> Iterator[str]:
    asked, ended = set(facts.of(MayEnd)), {each.ticket_id for each in facts.of(Ended)}
    cancelled = {each.title for each in facts.of(Cancelling)}
    for each in tickets:
        if each.status == "valid":
            if each.id in ended or each.title in cancelled:
                yield f"Ticket {each.id} is valid, though staff were told that they had ended it."
            continue
        cause = "resale" if each.is_resold else _CAUSES[each.status]
        if (each.id, cause) not in asked and not (cause == "refund" and each.title in cancelled):
            yield f"Ticket {each.id} is {each.status}, but no one asked for its {cause}."


def _pages(facts: Facts, tickets: list[Ticket], query: Query) -> Iterator[str]:
    by_code, by_token, nights = defaultdict(list), defaultdict(list), defaultdict[str, set[str]](set)
    for ticket in tickets:
        by_code[ticket.code].append(ticket)
        for token in ticket.tokens:
            by_token[token].append(ticket)
    cancelled = {each.title for each in facts.of(Cancelling)}
    for series, night in query(_NIGHTS):
        nights[series] |= {night} - cancelled

    # A card is first shown with its own seat. Staff may move single nights later.
    first_shown = {each.code: each for each in reversed(facts.of(Shown))}
    owners: Counter[tuple[str, str]] = Counter()
    for token, code, title, seat in first_shown.values():
        own = [each for each in by_code[code] if token in each.tokens and title in each.titles]
        if not own or nights[title] - {each.title for each in own}:
            yield f"{who(token)} was shown {seat} for {title}, but does not have that ticket."
        owners.update((seat, t.title) for t in own if t.status == "valid" and t.is_first and t.has_own_name)
    for (seat, title), count in owners.items():
        if count > 1:
            yield f"{count} buyers were given {seat} for {title}."

    for token in sorted({each.token for each in facts.of(Told) if each.words == "confirmed"}):
        due = {each.code for each in by_token[token] if each.status == "valid" and each.is_first}
        if not by_token[token] or due - first_shown.keys():
            yield f"{who(token)} was told “confirmed”, but did not get all their tickets."


def _doors(facts: Facts, tickets: list[Ticket]) -> Iterator[str]:
    by_id, cancelled = {each.id: each for each in tickets}, {each.title for each in facts.of(Cancelling)}
    let_in: Counter[str] = Counter()
    for scan in {each.key: each for each in facts.of(Scanned)}.values():
        if not (ticket := by_id.get(scan.ticket_id or 0)):
            yield f"The door of {scan.title} did not know the code {scan.code[:4]}…"
        elif scan.outcome == "admitted":
            let_in[f"the code {scan.code} at {scan.title}"] += 1
            # A guest who is moved leaves their place to another.
            let_in[ticket.place] += ticket.status != "replaced"
            if scan.must_fail or scan.title != ticket.title:
                yield f"Ticket {ticket.id} let someone in, though it was void or for another night."
            if ticket.is_resold or ticket.status == "exchanged":
                yield f"Ticket {ticket.id} let someone in, and was also resold or exchanged."
        elif scan.outcome == "used" and ticket.was_used:
            continue
        elif ticket.status == "valid" and not (scan.must_fail or scan.title in cancelled):
            yield f"The door of {scan.title} said “{scan.outcome}” to the valid ticket {ticket.id}."
    yield from (f"{count} guests were let in for {what}." for what, count in let_in.items() if count > 1)

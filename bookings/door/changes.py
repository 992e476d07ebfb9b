"""Which of a show's bookings have changed since a phone last asked.

Ids and timestamps are no safe cursor, as transactions commit in another order than they began. PostgreSQL
stamps every row with the transaction that wrote it (`xmin`), and knows the oldest one still running. All that
a reader has not seen is written by that one or a later one, so its number is the cursor. A booking may be
sent twice and is never missed, and selling writes nothing for it.
"""

import hashlib
from array import array
from collections.abc import Iterator
from datetime import datetime
from functools import partial
from typing import Any, NamedTuple

from django.db.models import F

from bookings import modes
from bookings.db import rows
from bookings.inventory.cache import Recent
from bookings.models import Ticket, Variant
from venues.models import Seat, Section, Show, TicketType, Zone

# Raise it when the list's layout changes, so that phones fetch all of it again.
LAYOUT = 1
# One answer is then small enough for bad wi-fi, and made too quickly to hold up a scan for long.
TICKETS_PER_PAGE = 1500

# Plain SQL, as the ORM has no `xmin`. `age` counts back from the newest transaction, and survives wraparound.
# Only a scan rewrites a ticket that is still valid and was never passed on, so its stamp says no more than
# that someone went in or out. If it is new, its booking, its line or the ticket before it was written too.
_SURVEY = """
    WITH written AS (
        SELECT b.id, age(t.xmin) AS passage_ago, 1 AS tickets,
               least(age(b.xmin), age(l.xmin), age(season.xmin),
                     CASE WHEN t.status <> 'valid' OR t.holder_token <> '' THEN age(t.xmin) END) AS ago
        FROM bookings_booking b
        JOIN bookings_ticket t ON t.booking_id = b.id
        JOIN bookings_line l ON l.id = t.line_id
        LEFT JOIN bookings_seasonticket season ON season.id = l.season_ticket_id
        WHERE b.show_id = %(show)s
        UNION ALL
        SELECT b.id, age(extra.xmin), 0, age(extra.xmin)
        FROM bookings_booking b JOIN bookings_extraline extra ON extra.booking_id = b.id
        WHERE b.show_id = %(show)s AND b.has_addons AND b.confirmed_at IS NOT NULL
    ), booking AS (
        SELECT id, min(ago) AS ago, min(passage_ago) AS passage_ago, sum(tickets) AS tickets
        FROM written GROUP BY id ORDER BY id
    )
    SELECT pg_snapshot_xmin(pg_current_snapshot())::text::bigint,
           age(pg_snapshot_xmin(pg_current_snapshot())::xid),
           statement_timestamp(),
           (pg_postmaster_start_time(), 'bookings_ticket'::regclass::oid)::text,
           string_agg(concat_ws(' ', id, ago, passage_ago, tickets), ' ' ORDER BY id)
    FROM booking"""


class Survey(NamedTuple):
    """A show at one moment. All phones share it, so the tables are read once however many ask."""

    at: datetime
    oldest_running: int
    newest: int
    # Four numbers for each booking, by id: its id, how many transactions ago it changed, how many ago someone
    # may have gone in or out on it, and its tickets.
    numbers: "array[int]"
    # Stands for all that the stamps do not cover. When it changes, phones fetch the whole list again.
    edition: str
    test_booking_ids: frozenset[int]
    # Each pair of a section and a zone that has places. Standing room has no section.
    areas: list[tuple[int | None, int]]
    # By id: bookings that `phone_list` has read since this survey, which the next phone will want too.
    parties: dict[int, Any]

    def changed(self, since: int, after_id: int) -> Iterator[tuple[int, int, bool]]:
        """Each booking's id, its tickets, and whether more than its passages changed."""
        each, longest_ago = iter(self.numbers), self.newest - since
        for booking_id, ago, passage_ago, tickets in zip(each, each, each, each, strict=True):
            is_whole = not since or ago <= longest_ago
            if (is_whole or passage_ago <= longest_ago) and booking_id > after_id:
                yield booking_id, tickets, is_whole


class Cursor(NamedTuple):
    edition: str
    # The phone has all that earlier transactions wrote. Zero if it has nothing.
    since: int = 0
    # Between two pages: the last booking sent, and what `since` may become once the last page has been.
    after_id: int = 0
    then: int = 0

    def __str__(self) -> str:
        return ".".join(map(str, self))


class Page(NamedTuple):
    booking_ids: list[int]
    # Of these bookings the phone has all but the passages. While the gates are open, they are nearly all.
    scanned_ids: list[int]
    cursor: Cursor
    # It starts a whole list, which replaces what the phone has.
    is_start: bool
    is_last: bool
    # The survey's, unless the phone has been answered from a newer one: they could then put its rows back.
    parties: dict[int, Any]


_surveys: Recent[Survey] = Recent(size=4, lifetimes=5)
_areas: Recent[list[tuple[int | None, int]]] = Recent(size=8, versioned=True)


def stamp(ticket_id: int) -> None:
    """Have its passages sent again: a phone believes in one that the server has not counted."""
    Ticket.objects.filter(id=ticket_id).update(admitted_at=F("admitted_at"))


def survey_of(show: Show) -> Survey:
    """A few seconds old at most."""
    return _surveys.get(show.id, partial(_survey, show))


def _survey(show: Show) -> Survey:
    ((oldest, oldest_ago, at, database, numbers),) = rows.run(_SURVEY, {"show": show.id})[0]
    test_ids = sorted(modes.unpaid_bookings().filter(show=show).values_list("id", flat=True))
    venue = show.venue
    zones = list(Zone.objects.filter(venue=venue).order_by("id").values_list("id", "name"))
    names = [
        zones,
        list(Section.objects.filter(venue=venue).values_list("id", "name")),
        list(TicketType.objects.order_by("id").values_list("id", "name")),
        list(Variant.objects.values_list("id", "name", "extra__name")),
    ]
    # Transactions are numbered anew in a database that was restored, and may be after a failover.
    described = repr([LAYOUT, database, venue.plan_version, names, test_ids])
    edition = hashlib.sha256(described.encode()).hexdigest()[:16]
    seated = Seat.objects.filter(section__venue=venue).values_list("section_id", "zone_id").distinct()
    areas = _areas.get((show.id, edition), lambda: [*seated, *((None, zone_id) for zone_id, _name in zones)])
    stamps = array("q", map(int, (numbers or "").split()))
    return Survey(at, oldest, oldest + oldest_ago, stamps, edition, frozenset(test_ids), areas, {})


def next_page(survey: Survey, sent: str) -> Page:
    """`sent` is the cursor of the phone's last page. With any other text, the whole list starts."""
    known = _read(sent, survey.edition)
    cursor = known or Cursor(survey.edition)
    # Each page may come from another process, with an older survey. The oldest of them counts.
    then = min(cursor.then or survey.oldest_running, survey.oldest_running)
    parties = survey.parties if cursor.since <= survey.oldest_running else {}
    whole: list[int] = []
    scanned: list[int] = []
    size = last_id = 0
    for booking_id, tickets, is_whole in survey.changed(cursor.since, cursor.after_id):
        if size >= TICKETS_PER_PAGE:
            cursor = cursor._replace(after_id=last_id, then=then)
            return Page(whole, scanned, cursor, not known, is_last=False, parties=parties)
        (whole if is_whole else scanned).append(booking_id)
        size, last_id = size + tickets, booking_id
    cursor = Cursor(survey.edition, max(cursor.since, then))
    return Page(whole, scanned, cursor, not known, is_last=True, parties=parties)


def _read(sent: str, edition: str) -> Cursor | None:
    first, *numbers = sent.split(".")
    are_numbers = len(numbers) == 3 and all(each.isdecimal() and len(each) < 20 for each in numbers)
    return Cursor(edition, *map(int, numbers)) if first == edition and are_numbers else None

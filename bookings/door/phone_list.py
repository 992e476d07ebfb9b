"""The list that a phone decides from when it is offline. `static/door/list.js` reads it.

It has names and places, and digests in place of codes. It has no address, and no answer to a question: those
may be about someone's health, and the phone may be a volunteer's own.
"""

import base64
import hashlib
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable
from functools import cache, partial
from typing import Any, NamedTuple, TypeVar

from django.db.models import BooleanField, Exists, OuterRef, Q
from django.db.models.expressions import RawSQL

from bookings.db import rows
from bookings.door.changes import Page
from bookings.door.scans import VOID
from bookings.inventory.resale_places import resold_among
from bookings.models import ExtraLine, ImportedTicket, LostCode, Scan, Ticket
from bookings.tickets.phrases import seat_notes
from venues.models import Seat
from venues.models.halls import seat_name

T = TypeVar("T")
Outcome = Scan.Outcome

# Shorter than a code, so that thousands of codes fit each digest and a search cannot tell which is real.
# Still long enough that a stranger's code matches one of 60,000 once in billions of scans.
DIGEST_BYTES = 6
# A few megabytes.
PARTIES_KEPT = 2500
# Refusals that have words of their own. Their outcomes are "replaced" and "refunded".
PASSED_ON, RESOLD = "passed_on", "resold"
# Plain SQL: every phone is sent every entry, so with 20 gates this reads thousands of rows a second.
_PASSAGES = """
    SELECT l.booking_id, l.id, s.id, s.outcome, date_part('epoch', s.at), s.door,
           coalesce(nullif(u.first_name, ''), u.username)
    FROM bookings_line l JOIN bookings_scan s ON s.line_id = l.id JOIN auth_user u ON u.id = s.staff_id
    WHERE l.booking_id = ANY(%s::bigint[]) AND s.outcome IN ('admitted', 'returned', 'out')
      AND s.undone_at IS NULL
    ORDER BY s.at, s.id"""


class Row(NamedTuple):
    """What is read of a ticket. Building models instead would take ten times as long."""

    id: int
    booking_id: int
    line_id: int
    code: str
    status: str
    holder_name: str
    holder_token: str
    buyer: str
    reference: str
    guest_name: str
    zone_id: int
    zone: str
    ticket_type: str
    season_ticket_id: int | None
    season_code: str | None
    section_id: int | None
    section: str
    row: str
    number: str
    row_label: str
    seat_label: str
    access: str
    restricted_view: bool

    @property
    def is_on_season_ticket(self) -> bool:
        return bool(self.season_ticket_id) and not self.holder_token

    @property
    def is_wheelchair_space(self) -> bool:
        return self.status == Ticket.Status.VALID and self.access == Seat.Access.WHEELCHAIR


_COLUMNS = [
    *("id", "booking_id", "line_id", "code", "status", "holder_name", "holder_token"),
    *("booking__name", "booking__reference", "line__guest_name", "line__zone_id", "line__zone__name"),
    *("line__ticket_type__name", "line__season_ticket_id", "line__season_ticket__code"),
    *(
        f"line__seat__{name}"
        for name in ("section_id", "section__name", "row", "number", "row_label", "seat_label", "access")
    ),
    "line__seat__restricted_view",
]


class Codes(NamedTuple):
    """Those that lead to one ticket, as `scans.ticket_with_code` would find."""

    good: list[str]
    lost: list[str]


class Facts(NamedTuple):
    """How a ticket's row in the list begins. Its digests and its holder's last passage follow."""

    id: int
    line_id: int
    name: str
    place: str
    area: str
    kind: str
    refusal: str


class Party(NamedTuple):
    """A booking, as far as it is the same for every phone."""

    buyer: str
    reference: str
    has_wheelchair: bool
    extras: str
    tickets: list[tuple[Facts, Codes]]


def digest(salt: str, code: str) -> str:
    """Each phone has a salt of its own, so a code that is made to fit one list fits no other."""
    return base64.b64encode(hashlib.sha256(f"{salt}:{code}".encode()).digest()[:DIGEST_BYTES]).decode()


def area(section_id: int | None, zone_id: int) -> str:
    return f"{section_id or ''}:{zone_id}"


def passage(scan_id: int, outcome: str, at_seconds: float, door: str, staff: str) -> list[Any]:
    """How the holder last came in or went out."""
    return [int(outcome != Outcome.OUT), int(at_seconds), f"{door}, by {staff}", scan_id]


def _among(column: str, ids: Collection[int]) -> Q:
    """As one parameter. With `__in`, preparing a page's ids took a quarter of its time."""
    return Q(RawSQL(f"{column} = ANY(%s::bigint[])", [_array(ids)], BooleanField()))


def _array(ids: Collection[int]) -> str:
    return "{" + ",".join(map(str, ids)) + "}"


def read_rows(condition: Q) -> list[Row]:
    return [Row(*each) for each in Ticket.objects.filter(condition).order_by("id").values_list(*_COLUMNS)]


def codes_of(show_id: int, tickets: list[Row]) -> dict[int, Codes]:
    """By ticket id. A subscriber's night has the season ticket's codes, and never its own."""
    seasons = {each.season_ticket_id for each in tickets if each.is_on_season_ticket}
    old = ImportedTicket.objects.exclude(barcode="")
    on_tickets = old.filter(_among("ticket_id", [each.id for each in tickets]))
    own = _grouped(on_tickets.values_list("ticket", "barcode"))
    lost = _grouped(LostCode.objects.filter(season_ticket__in=seasons).values_list("season_ticket", "code"))
    a_single_ticket_has_it = Exists(old.filter(show=show_id, barcode=OuterRef("barcode")))
    on_seasons = old.filter(~a_single_ticket_has_it, season_ticket__in=seasons)
    old_cards = _grouped(on_seasons.values_list("season_ticket", "barcode"))
    found = {}
    for ticket in tickets:
        if not ticket.is_on_season_ticket:
            found[ticket.id] = Codes([ticket.code, *own[ticket.id]], [])
            continue
        good, cards = [ticket.season_code or "", *own[ticket.id]], old_cards[ticket.season_ticket_id]
        gone = lost[ticket.season_ticket_id]
        found[ticket.id] = Codes(good, gone + cards) if gone else Codes(good + cards, [])
    return found


def _grouped(pairs: Iterable[tuple[Any, T]]) -> dict[Any, list[T]]:
    groups = defaultdict(list)
    for key, value in pairs:
        groups[key].append(value)
    return groups


def bookings(*, show_id: int, page: Page, test_ids: Collection[int], salt: str) -> list[list[Any]]:
    """Each booking whole, so that it replaces what the phone has of it."""
    if not (ids := page.booking_ids):
        return []
    read = _read_parties(show_id, [each for each in ids if each not in page.parties], test_ids)
    if len(page.parties) < PARTIES_KEPT:
        page.parties.update(read)
    latest = passages(ids)
    found = []
    for booking_id in ids:
        party = read.get(booking_id) or page.parties[booking_id]
        by_line = latest[booking_id]
        tickets = [
            [*facts, _digests(salt, codes.good), _digests(salt, codes.lost), by_line.get(facts.line_id)]
            for facts, codes in party.tickets
        ]
        reference = digest(salt, party.reference)
        found.append([booking_id, party.buyer, reference, int(party.has_wheelchair), party.extras, tickets])
    return found


def _digests(salt: str, codes: list[str]) -> list[str]:
    return [digest(salt, code) for code in codes]


def _read_parties(show_id: int, ids: list[int], test_ids: Collection[int]) -> dict[int, Party]:
    if not ids:
        return {}
    tickets = read_rows(_among("bookings_ticket.booking_id", ids))
    codes, extras = codes_of(show_id, tickets), _extras(ids)
    resold = resold_among([each.id for each in tickets if each.status == Ticket.Status.REFUNDED])
    # Translating "Row" and "Seat" for each ticket would be a third of the work.
    in_its_section = cache(partial(seat_name, ""))

    def facts(ticket: Row) -> Facts:
        seat = ticket.section_id and in_its_section(
            ticket.row, ticket.number, ticket.row_label, ticket.seat_label
        )
        refusal = VOID.get(ticket.status) or (Outcome.TEST if ticket.booking_id in test_ids else "")
        refusal = RESOLD if ticket.id in resold else refusal
        return Facts(
            ticket.id,
            ticket.line_id,
            ticket.holder_name or ticket.guest_name,
            ", ".join(filter(None, [ticket.section, seat])) if seat else ticket.zone,
            area(ticket.section_id, ticket.zone_id),
            ", ".join([ticket.ticket_type, *seat_notes(ticket.access, ticket.restricted_view)]),
            PASSED_ON if ticket.is_on_season_ticket and refusal == Outcome.REPLACED else refusal,
        )

    return {
        booking_id: Party(
            own[0].buyer,
            own[0].reference,
            any(each.is_wheelchair_space for each in own),
            extras.get(booking_id, ""),
            [(facts(each), codes[each.id]) for each in own],
        )
        for booking_id, own in _grouped((each.booking_id, each) for each in tickets).items()
    }


def passages(booking_ids: list[int]) -> dict[int, dict[int, list[Any]]]:
    """By booking and then line id, as `passages.latest` would find.

    They are read anew for each phone, or its list could take back a scan that it has just made.
    """
    found: dict[int, dict[int, list[Any]]] = {booking_id: {} for booking_id in booking_ids}
    scans = rows.run(_PASSAGES, [_array(booking_ids)])[0] if booking_ids else []
    for booking_id, line_id, scan_id, outcome, at_seconds, door, staff in scans:
        if outcome != Outcome.OUT or line_id in found[booking_id]:
            found[booking_id][line_id] = passage(scan_id, outcome, at_seconds, door, staff)
    return found


def _extras(booking_ids: list[int]) -> dict[int, str]:
    lines = ExtraLine.objects.filter(_among("bookings_extraline.booking_id", booking_ids), refunded=False)
    names = _grouped((each.booking_id, str(each)) for each in lines.select_related("variant__extra"))
    return {
        booking_id: "; ".join(f"{count} × {name}" for name, count in Counter(own).items())
        for booking_id, own in names.items()
    }

"""Who is expected at a show, by name: the door's search, its printed list and its count."""

import unicodedata
from functools import partial
from typing import NamedTuple

from django.db.models import Case, Count, Q, QuerySet, When

from bookings.customers import answers
from bookings.db import rows
from bookings.inventory.cache import Recent
from bookings.inventory.standing_room import inside, oversold_rooms
from bookings.models import Booking, Scan, Ticket
from bookings.tickets import near_names
from bookings.tickets.search import check_length
from bookings.tickets.wallets import with_places

# More than this is no help on a phone: typing another letter is quicker than scrolling.
MAX_FOUND = 30
# Counting this many tickets takes a few milliseconds.
COUNTED_AT_ONCE = 2000
# Letters that Unicode does not take apart into a base and an accent.
PLAIN_LETTERS = {"ł": "l", "ø": "o", "đ": "d", "ð": "d", "ı": "i", "ħ": "h", "æ": "ae", "œ": "oe", "þ": "th"}
_PLAIN = str.maketrans(PLAIN_LETTERS)
_MAY_HAVE_MARKS = """
    SELECT EXISTS (SELECT FROM bookings_answer WHERE booking_id = %(booking)s)
        OR EXISTS (SELECT FROM venues_seat WHERE access <> ''
                   AND id = ANY(ARRAY(SELECT seat_id FROM bookings_line WHERE booking_id = %(booking)s)))"""


class RoomCount(NamedTuple):
    zone: str
    inside: int
    capacity: int


class Headcount(NamedTuple):
    # People, so without those who are scanned out, and with those who came in on a used or void ticket.
    inside: int
    expected: int
    out: int
    extra: int
    oversold: list[RoomCount]


_headcounts: Recent[Headcount] = Recent(size=16, lifetimes=4)
_are_large: Recent[bool] = Recent(size=16, lifetimes=60)


class Lookup(NamedTuple):
    # The first that match, of `total`. A booking stands for an unpaid reservation.
    found: list[Ticket | Booking]
    total: int
    near: list[Ticket | Booking]


def fold(text: str) -> str:
    """Without case, accents, spaces or punctuation."""
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKD", text).casefold().translate(_PLAIN)))


def name_on(ticket: Ticket) -> str:
    return ticket.holder_name or ticket.line.guest_name or ticket.booking.name


def marks_of(ticket: Ticket) -> list[str]:
    """Most bookings have none, and finding that out costs a scan far less than fetching them."""
    ((may_have_some,),) = rows.run(_MAY_HAVE_MARKS, {"booking": ticket.booking_id})[0]
    return answers.for_the_door([ticket])[ticket.id] if may_have_some else []


def expected(show_id: int) -> QuerySet[Ticket]:
    """Valid tickets, and those refunded after they were used."""
    refunded_inside = Q(status=Ticket.Status.REFUNDED, admitted_at__isnull=False)
    return Ticket.objects.filter(Q(status=Ticket.Status.VALID) | refunded_inside, booking__show_id=show_id)


def search(*, show_id: int, text: str) -> tuple[list[Ticket], int]:
    """Tickets whose buyer or holder has every word in their name: the first, and how many there are."""
    if not (words := _words(text)):
        return [], 0
    found = []
    columns = ("id", "holder_name", "line__guest_name", "booking__name", "booking__reference", "code", "card")
    on_card = Case(When(holder_token="", then="line__season_ticket__code"))
    tickets = expected(show_id).annotate(card=on_card).order_by()
    for ticket_id, holder, guest, buyer, *codes in tickets.values_list(*columns):
        names = f"{fold(holder or guest)} {fold(buyer)}"
        if _matches(words, names, *codes):
            found.append((names.lstrip(), ticket_id))
    first = [ticket_id for _names, ticket_id in sorted(found)[:MAX_FOUND]]
    return _by_name(Ticket.objects.filter(id__in=first)), len(found)


def look_up(*, show_id: int, text: str) -> Lookup:
    """All that the door can say of a name: tickets and unpaid reservations, then near matches of both."""
    check_length(text)
    tickets, total = search(show_id=show_id, text=text)
    words = _words(text)
    reserved = [each for each in reservations(show_id) if _matches(words, fold(each.name), each.reference)]
    total += len(reserved)
    near = [] if total >= MAX_FOUND else _near(show_id, text, [each.id for each in tickets], reserved)
    return Lookup([*tickets, *reserved[:MAX_FOUND]], total, near[: MAX_FOUND - total])


def reservations(show_id: int) -> QuerySet[Booking]:
    """Those not paid for. By the time that the doors open, most of them have run out."""
    unpaid = Q(status__in=[Booking.Status.HELD, Booking.Status.EXPIRED])
    # A caller who left no address has not heard of this.
    unpaid |= Q(status=Booking.Status.RELEASED, ended_by=Booking.EndedBy.SELLER_CAME)
    return Booking.objects.filter(unpaid, show_id=show_id, channel=Booking.Channel.PHONE)


def _words(text: str) -> list[str]:
    return list(filter(None, map(fold, text.split())))


def _matches(words: list[str], names: str, *codes: str) -> bool:
    # Only a whole reference or code: their random letters would otherwise match parts of names.
    return bool(words) and ("".join(words).upper() in codes or all(word in names for word in words))


def _near(show_id: int, text: str, ticket_ids: list[int], reserved: list[Booking]) -> list[Ticket | Booking]:
    """The nearest first, without what has been found already."""
    every_word = bool(ticket_ids or reserved)
    tickets = expected(show_id).exclude(id__in=ticket_ids)
    unpaid = reservations(show_id).exclude(id__in=[each.id for each in reserved])
    either = Q(id__in=tickets.values("booking_id")) | Q(id__in=unpaid.values("id"))
    buyers = dict(near_names.buyers(text, Booking.objects.filter(either, show_id=show_id), every_word))
    holders = dict(near_names.holders(text, tickets, every_word, key="id"))
    found: list[tuple[float, Ticket | Booking]] = [
        (max(buyers.get(ticket.booking_id, 0), holders.get(ticket.id, 0)), ticket)
        for ticket in _by_name(tickets.filter(Q(booking_id__in=buyers) | Q(id__in=holders)))
    ]
    found += [(buyers[booking.id], booking) for booking in unpaid.filter(id__in=buyers)]
    return [row for _nearness, row in sorted(found, key=lambda each: -each[0])]


def door_list(show_id: int) -> list[Ticket]:
    return _by_name(expected(show_id).filter(status=Ticket.Status.VALID))


def _by_name(tickets: QuerySet[Ticket]) -> list[Ticket]:
    loaded = with_places(tickets).select_related("booking")
    return sorted(loaded, key=lambda ticket: (not name_on(ticket), fold(name_on(ticket)), ticket.line_id))


def headcount(show_id: int) -> Headcount:
    by_zone = dict(inside(show_id).order_by().values_list("line__zone_id").annotate(Count("id")))
    rooms = [
        RoomCount(room.zone.name, by_zone.get(room.zone_id, 0), room.capacity)
        for room in oversold_rooms(show_id).select_related("zone")
    ]
    standing = Scan.objects.filter(show_id=show_id, undone_at=None)
    out = standing.filter(outcome=Scan.Outcome.ADMITTED, left_at__isnull=False).count()
    extra = standing.filter(is_conflict=True, left_at=None).count()
    people = sum(by_zone.values()) - out + extra
    return Headcount(people, expected(show_id).count() + extra, out, extra, rooms)


def is_large(show_id: int) -> bool:
    """Whether counting it would keep a guest waiting."""
    return _are_large.get(show_id, lambda: expected(show_id).order_by()[COUNTED_AT_ONCE:].exists())


def recent_headcount(show_id: int) -> Headcount:
    """Every phone asks for it all the time. A large show's may be a few seconds old."""
    return _headcounts.get(show_id, partial(headcount, show_id), fresh=not is_large(show_id))

"""Who is expected at a show, by name: the door's search, its printed list and its count."""

import unicodedata
from typing import NamedTuple

from django.db.models import Count, Q, QuerySet

from bookings.inventory.standing import inside, oversold_rooms
from bookings.models import Ticket
from bookings.tickets.wallets import with_places

# More than this is no help on a phone: typing another letter is quicker than scrolling.
MAX_FOUND = 30
# Letters that Unicode does not take apart into a base and an accent.
_PLAIN = str.maketrans(
    {"ł": "l", "ø": "o", "đ": "d", "ð": "d", "ı": "i", "ħ": "h", "æ": "ae", "œ": "oe", "þ": "th"}
)


class RoomCount(NamedTuple):
    zone: str
    inside: int
    capacity: int


class Headcount(NamedTuple):
    inside: int
    expected: int
    oversold: list[RoomCount]


def fold(text: str) -> str:
    """Without case, accents, spaces or punctuation."""
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKD", text).casefold().translate(_PLAIN)))


def name_on(ticket: Ticket) -> str:
    return ticket.holder_name or ticket.booking.name


def expected(show_id: int) -> QuerySet[Ticket]:
    """Valid tickets, and those refunded after they were used."""
    refunded_inside = Q(status=Ticket.Status.REFUNDED, admitted_at__isnull=False)
    return Ticket.objects.filter(Q(status=Ticket.Status.VALID) | refunded_inside, booking__show_id=show_id)


def search(*, show_id: int, text: str) -> tuple[list[Ticket], int]:
    """Tickets whose buyer or holder has every word in their name: the first, and how many there are."""
    if not (words := list(filter(None, map(fold, text.split())))):
        return [], 0
    rows = (
        expected(show_id)
        .order_by()
        .values_list("id", "holder_name", "booking__name", "booking__reference", "code")
    )
    found = []
    for ticket_id, holder, buyer, reference, code in rows:
        names = f"{fold(holder)} {fold(buyer)}"
        # Only a whole reference or code: their random letters would otherwise match parts of names.
        if "".join(words) in (reference.lower(), code.lower()) or all(word in names for word in words):
            found.append((names.lstrip(), ticket_id))
    first = [ticket_id for _names, ticket_id in sorted(found)[:MAX_FOUND]]
    return _by_name(Ticket.objects.filter(id__in=first)), len(found)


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
    return Headcount(sum(by_zone.values()), expected(show_id).count(), rooms)

"""What a buyer asks for, checked against what the show offers; and what they hold already."""

import hashlib
import json
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any, NamedTuple

from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from bookings.db import rows
from bookings.errors import Invalid
from bookings.inventory.catalog import Catalog, ZoneOnSale
from bookings.inventory.claims import Demand
from bookings.models import Booking, Place
from bookings.models.bookings import LIVE_HOLD
from venues.models import Show

# The seat, if any, and the ticket type of each ticket that a buyer had.
Had = Sequence[tuple[int | None, int]]


class Wanted(NamedTuple):
    """One ticket. Standing has no place or seat; no ticket type means the zone's first."""

    zone_id: int
    ticket_type_id: int | None = None
    place_id: int | None = None
    seat_id: int | None = None


@dataclass(frozen=True)
class Choice:
    wanted: tuple[Wanted, ...]
    # The same for the same request, so that a repeat can be told from a change.
    digest: str
    # Whether the buyer picked the seats, and so said nothing of ticket types.
    names_seats: bool = False
    # Of a hold that has run out. Named seats take over its ticket types, unless there is a live hold.
    had: Had = ()

    def demand(self, show_id: int, *, blocked_too: bool = False) -> Demand:
        seats = frozenset(item.place_id for item in self.wanted if item.place_id)
        return Demand(
            show_id, seats, Counter(item.zone_id for item in self.wanted if not item.place_id), blocked_too
        )


@dataclass(frozen=True)
class Asked:
    """So many places of a standing zone, or the best seats in some zones."""

    zone_ids: tuple[int, ...]
    # By ticket type, with None for the zone's first.
    quantities: Mapping[int | None, int]
    is_standing: bool = False
    wheelchairs: int = 0
    # More than one only once the buyer has agreed to be split.
    max_groups: int = 1

    @property
    def size(self) -> int:
        return sum(self.quantities.values())

    @property
    def digest(self) -> str:
        return _quantity_digest(self.zone_ids, self.quantities, self.wheelchairs)

    def to_json(self) -> str:
        return json.dumps(vars(self) | {"quantities": list(self.quantities.items())})

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "Asked":
        asked = cls(**stored)
        return replace(asked, zone_ids=tuple(asked.zone_ids), quantities=dict(asked.quantities))


def _quantity_digest(
    zone_ids: Sequence[int], quantities: Mapping[int | None, int], wheelchairs: int = 0
) -> str:
    counts = sorted((type_id or 0, count) for type_id, count in quantities.items() if count)
    return digest("quantity", sorted(zone_ids), counts, wheelchairs)


def seats_digest(place_ids: Iterable[int]) -> str:
    return digest("seats", sorted(place_ids))


def digest(*request: object) -> str:
    return hashlib.blake2s(repr(request).encode(), digest_size=16).hexdigest()


def choose_seats(catalog: Catalog, place_ids: Sequence[int], had: Had = ()) -> Choice:
    if not place_ids:
        raise Invalid(_("Choose at least one seat."))
    check_size(catalog, len(place_ids))
    if len(set(place_ids)) < len(place_ids):
        raise Invalid(_("The same seat was chosen twice."))
    wanted = []
    for place_id in sorted(place_ids):
        if not (entry := catalog.hall.seats.get(place_id)):
            raise Invalid(_("One of the chosen seats does not belong to this show."))
        if entry.zone_id not in catalog.zones:
            raise Invalid(_("%s is not on sale for this show.") % entry.seat.name)
        wanted.append(Wanted(entry.zone_id, None, place_id, entry.seat.id))
    return Choice(tuple(wanted), seats_digest(place_ids), names_seats=True, had=had)


def choose_standing(catalog: Catalog, zone_id: int, quantities: Mapping[int | None, int]) -> Choice:
    """`quantities` is by ticket type, with None for the zone's first."""
    zone = find_zone(catalog, zone_id)
    if not zone.is_standing:
        raise Invalid(_("%s has no standing room.") % zone.name)
    types = ticket_types(catalog, quantities)
    for ticket_type_id in set(types):
        check_type(zone, ticket_type_id)
    return Choice(tuple(Wanted(zone.id, each) for each in types), _quantity_digest([zone.id], quantities))


def ticket_types(catalog: Catalog, quantities: Mapping[int | None, int]) -> list[int | None]:
    """The ticket type of each ticket asked for."""
    if min(quantities.values(), default=0) < 0 or not any(quantities.values()):
        raise Invalid(_("Choose at least one ticket."))
    check_size(catalog, sum(quantities.values()))
    in_order = sorted(quantities, key=lambda ticket_type_id: ticket_type_id or 0)
    return [ticket_type_id for ticket_type_id in in_order for _each in range(quantities[ticket_type_id])]


def find_zone(catalog: Catalog, zone_id: int) -> ZoneOnSale:
    if zone_id not in catalog.zones:
        raise Invalid(_("That zone is not on sale for this show."))
    return catalog.zones[zone_id]


def check_type(zone: ZoneOnSale, ticket_type_id: int | None) -> None:
    if ticket_type_id is not None and ticket_type_id not in zone.offers:
        raise Invalid(_("That ticket type is not offered in %s.") % zone.name)


def check_size(catalog: Catalog, tickets: int) -> None:
    if tickets > catalog.show.max_tickets:
        problem = ngettext(
            "One booking can have at most %d ticket.",
            "One booking can have at most %d tickets.",
            catalog.show.max_tickets,
        )
        raise Invalid(problem % catalog.show.max_tickets)


class Held(NamedTuple):
    token: str
    expires_at: datetime
    seconds_left: int
    # The digest of the request that made it.
    choice: str
    code_id: int | None
    place_ids: list[int]
    # The zone and ticket type of each ticket.
    tickets: list[list[int]]


def own_bookings(show: Show) -> str:
    """For plain SQL on a booking `b`: those of the show, or the nights of the series."""
    return (
        f"b.series_id = {show.id:d}"
        if show.is_series
        else f"b.show_id = {show.id:d} AND b.subscription_id IS NULL"
    )


def read_held(show: Show, buyer: str, channel: str = Booking.Channel.WEB) -> Held | None:
    """The buyer's live hold. To that buyer, its places count as available."""
    (found,) = rows.run(
        f"""SELECT token, expires_at, ceil(extract(epoch FROM expires_at - statement_timestamp()))::int,
                  choice, code_id,
                  ARRAY(SELECT {"seat_id" if show.is_series else "id"} FROM bookings_place
                        WHERE booking_id = b.id {"AND seat_id IS NOT NULL" * show.is_series} ORDER BY 1),
                  ARRAY(SELECT ARRAY[zone_id, ticket_type_id] FROM bookings_line WHERE booking_id = b.id)
           FROM bookings_booking b
           WHERE {own_bookings(show)} AND buyer = %s AND channel = %s AND {LIVE_HOLD} LIMIT 1""",
        [buyer, channel],
    )
    return Held(*found[0]) if found else None


def held_by(booking: Booking) -> Held:
    """From its lines, so it also serves for a hold that has lost its places."""
    tickets = [list(each) for each in booking.lines.values_list("zone_id", "ticket_type_id")]
    places = Place.objects.filter(show=booking.show_id, seat__in=booking.lines.values("seat"))
    place_ids = list(
        places.order_by("id").values_list("seat" if booking.subscription_id else "id", flat=True)
    )
    return Held(booking.token, booking.expires_at, 0, booking.choice, booking.code_id, place_ids, tickets)

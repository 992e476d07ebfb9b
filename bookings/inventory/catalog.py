"""What a show offers: its zones, prices and seats. Kept in the process, so pages and holds read no rows."""

import math
from collections.abc import Container, Sequence
from copy import copy
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import product
from operator import itemgetter
from typing import Any

from bookings.db import rows
from bookings.db.locks import LockedShow
from bookings.inventory.cache import Recent
from bookings.inventory.standing_room import oversold_rooms
from bookings.models import Code, Line, Place
from venues.models import Price, Seat, Section, Show, TicketType, Venue, Zone
from venues.models.programme import MAX_TICKETS_PER_BOOKING
from venues.plans.arrange import seat_pitch
from venues.plans.plan import Plan, PlanSeat
from venues.plans.store import load_plan

# In seat widths. A companion seat further than this from every wheelchair space belongs to none.
COMPANION_REACH = 3.5

_SECTION_NAME = "(SELECT name FROM venues_section WHERE id = section_id)"


@dataclass(frozen=True)
class Offer:
    ticket_type_id: int
    name: str
    amount_minor: int
    fee_minor: int
    needs_code: bool = False


@dataclass(frozen=True)
class ZoneOnSale:
    id: int
    name: str
    colour: str
    is_standing: bool
    # By ticket type, the default first.
    offers: dict[int, Offer]
    # Above zero if the zone is oversold: the credit for a ticket that finds no room.
    compensation_minor: int = 0

    @property
    def default_offer(self) -> Offer:
        return next(iter(self.offers.values()))


@dataclass(frozen=True, slots=True)
class ShowSeat:
    place_id: int
    zone_id: int
    seat: PlanSeat


@dataclass(frozen=True, eq=False)
class Hall:
    """A venue's plan joined to one show's places. `seats` is by place id, in reading order."""

    plan: Plan
    seats: dict[int, ShowSeat]

    @cached_property
    def in_order(self) -> list[ShowSeat]:
        return list(self.seats.values())

    @cached_property
    def has_access_seats(self) -> bool:
        return any(seat.access for seat in self.plan.seats)

    @cached_property
    def access_by_zone(self) -> dict[int, set[int]]:
        """The place ids of wheelchair spaces and companion seats."""
        zones: dict[int, set[int]] = {}
        for entry in self.in_order:
            if entry.seat.access:
                zones.setdefault(entry.zone_id, set()).add(entry.place_id)
        return zones

    @cached_property
    def space_of(self) -> dict[int, int]:
        """The wheelchair space that each companion seat goes with, by place id: the nearest of its section.

        As far as the numbers allow, each space has a companion seat of its own.
        """
        pairs = []
        for seats in self.sections.values():
            spaces = [entry for entry in seats if entry.seat.access == Seat.Access.WHEELCHAIR]
            companions = [entry for entry in seats if entry.seat.access == Seat.Access.COMPANION]
            for companion, space in product(companions, spaces):
                one, other = companion.seat, space.seat
                if (widths := math.dist((one.x, one.y), (other.x, other.y)) / self.pitch) <= COMPANION_REACH:
                    pairs.append(((one.row != other.row, round(widths)), companion.place_id, space.place_id))
        pairs.sort(key=itemgetter(0))
        space_of: dict[int, int] = {}
        for _nearness, companion_id, space_id in pairs:
            if space_id not in space_of.values():
                space_of.setdefault(companion_id, space_id)
        return {companion_id: space_id for _nearness, companion_id, space_id in reversed(pairs)} | space_of

    @cached_property
    def _positions(self) -> dict[int, int]:
        return {place_id: position for position, place_id in enumerate(self.seats)}

    @cached_property
    def pitch(self) -> float:
        return seat_pitch(self.plan.seats)

    @cached_property
    def left_to_right(self) -> list[ShowSeat]:
        return sorted(self.in_order, key=lambda entry: entry.seat.x)

    def block_from(self, place_id: int, size: int) -> list[ShowSeat]:
        """That many seats in reading order, whatever lies between them."""
        position = self._positions[place_id]
        return self.in_order[position : position + size]

    def neighbours(self, place_id: int) -> list[ShowSeat]:
        """The seats to either side, unless an aisle or the row's end comes first."""
        position, run = self._positions[place_id], self.seats[place_id].seat.run
        around = self.in_order[max(position - 1, 0) : position + 2]
        return [entry for entry in around if entry.seat.run == run and entry.place_id != place_id]

    @cached_property
    def sections(self) -> dict[str, list[ShowSeat]]:
        sections: dict[str, list[ShowSeat]] = {}
        for entry in self.seats.values():
            sections.setdefault(entry.seat.section, []).append(entry)
        return sections


@dataclass(frozen=True, eq=False)
class Catalog:
    """As the public sees it. `unlocking`, `for_presale` and `for_staff` give wider views."""

    show: Show
    # With every ticket type, the dearest zone first.
    all_zones: list[ZoneOnSale]
    hall: Hall
    has_extras: bool = False
    # The rows behind the zones and offers, by id.
    zone_rows: dict[int, Zone] = field(default_factory=dict)
    type_rows: dict[int, TicketType] = field(default_factory=dict)
    unlocked: Container[int] = frozenset()
    is_presale: bool = False
    is_staff: bool = False

    @cached_property
    def zones(self) -> dict[int, ZoneOnSale]:
        zones = {}
        for zone in self.all_zones:
            offers = {
                key: offer
                for key, offer in zone.offers.items()
                if not offer.needs_code or key in self.unlocked
            }
            if offers:
                zones[zone.id] = replace(zone, offers=offers)
        return zones

    @cached_property
    def costs_money(self) -> bool:
        return any(offer.amount_minor for zone in self.zones.values() for offer in zone.offers.values())

    @cached_property
    def has_coded_types(self) -> bool:
        return any(offer.needs_code for zone in self.all_zones for offer in zone.offers.values())

    def unlocking(self, ticket_type_ids: Container[int]) -> "Catalog":
        return replace(self, unlocked=ticket_type_ids)

    @cached_property
    def _by_code(self) -> dict[tuple[bool, int | None], "Catalog"]:
        return {}

    def with_code(self, code: Code | None) -> "Catalog":
        """As the code's holder sees it. Codes that open the same share one view, and so its drawn pages."""
        if not code:
            return self
        early, type_id = key = code.promotion.opens_early, code.promotion.unlocks_id
        if key not in self._by_code:
            view = self.for_presale if early else self
            self._by_code[key] = view.unlocking(frozenset({type_id})) if type_id in self.type_rows else view
        return self._by_code[key]

    @cached_property
    def without_code(self) -> "Catalog":
        """The waitlist offers only what needs no code."""
        return self.unlocking(frozenset()) if self.unlocked else self

    @cached_property
    def for_presale(self) -> "Catalog":
        return replace(self, is_presale=True)

    @cached_property
    def for_staff(self) -> "Catalog":
        show = copy(self.show)
        show.max_tickets, show.avoid_single_seats, show.max_holds_per_address = (
            MAX_TICKETS_PER_BOOKING,
            False,
            None,
        )
        every_type = {key for zone in self.all_zones for key in zone.offers}
        return replace(self, show=show, unlocked=every_type, is_staff=True)

    def seen_like(self, other: "Catalog") -> "Catalog":
        """The same view of this catalog as `other` is of its own."""
        return (
            self.for_staff
            if other.is_staff
            else replace(self, unlocked=other.unlocked, is_presale=other.is_presale)
        )

    def is_current(self, show: LockedShow) -> bool:
        return (show.version, show.stock_version) == (self.show.version, self.show.stock_version)


_catalogs: Recent[Catalog] = Recent(size=256)
_halls: Recent[Hall] = Recent(size=64, versioned=True)
_plans: Recent[Plan] = Recent(size=16, versioned=True)


def get_catalog(slug: str, *, fresh: bool = False) -> Catalog:
    """Raises Show.DoesNotExist for a draft, too."""
    return _catalogs.get(slug, lambda: _load_catalog(slug=slug), fresh=fresh)


def catalog_by_id(show_id: int, *, fresh: bool = False) -> Catalog:
    return _catalogs.get(show_id, lambda: _load_catalog(id=show_id), fresh=fresh)


def current_catalog(show: LockedShow) -> Catalog:
    catalog = catalog_by_id(show.id)
    return catalog if catalog.is_current(show) else catalog_by_id(show.id, fresh=True)


def get_plan(venue: Venue) -> Plan:
    return _plans.get((venue.id, venue.plan_version), lambda: load_plan(venue))


def _load_catalog(**lookup: object) -> Catalog:
    # The show is read before its prices. An edit in between then leaves an old version number with
    # new prices, which a hold notices, and never the other way round.
    show = Show.objects.select_related("venue", "production").exclude(status=Show.Status.DRAFT).get(**lookup)
    zones: dict[int, ZoneOnSale] = {}
    promised = dict(oversold_rooms(show.id).values_list("zone_id", "compensation_minor"))
    priced = Price.objects.filter(show=show).select_related("zone", "ticket_type")
    prices = list(priced.order_by("ticket_type__needs_code", "ticket_type__position", "ticket_type_id"))
    for price in prices:
        zone = price.zone
        empty = ZoneOnSale(zone.id, zone.name, zone.colour, zone.is_standing, {}, promised.get(zone.id, 0))
        on_sale = zones.setdefault(zone.id, empty)
        on_sale.offers[price.ticket_type_id] = Offer(
            price.ticket_type_id,
            price.ticket_type.name,
            price.amount_minor,
            price.fee_minor,
            price.ticket_type.needs_code,
        )
    dearest_first = sorted(zones.values(), key=lambda zone: (-zone.default_offer.amount_minor, zone.id))
    hall = _halls.get((show.id, show.stock_version, show.venue.plan_version), lambda: _load_hall(show))
    zone_rows = {price.zone_id: price.zone for price in prices}
    type_rows = {price.ticket_type_id: price.ticket_type for price in prices}
    return Catalog(show, dearest_first, hall, show.extras.exists(), zone_rows, type_rows)


def _load_hall(show: Show) -> Hall:
    plan = get_plan(show.venue)
    rows = Place.objects.filter(show=show, seat__isnull=False).values_list("seat_id", "id", "zone_id")
    places = {seat_id: (place_id, zone_id) for seat_id, place_id, zone_id in rows}
    seats = (ShowSeat(*places[seat.id], seat) for seat in plan.seats if seat.id in places)
    return Hall(plan, {entry.place_id: entry for entry in seats})


def name_lines(lines: Sequence[Line], catalog: Catalog) -> None:
    """A zone or ticket type that is no longer on sale is left for Django to fetch when it is used."""
    seat_ids = [line.seat_id for line in lines if line.seat_id]
    found: list[Any] = (
        rows.select(Seat, "id = ANY(%s)", seat_ids, section_name=_SECTION_NAME) if seat_ids else []
    )
    for seat in found:
        seat.section = Section(id=seat.section_id, name=seat.section_name)
    seats = {seat.id: seat for seat in found}
    for line in lines:
        if line.seat_id:
            line.seat = seats[line.seat_id]
        if zone := catalog.zone_rows.get(line.zone_id):
            line.zone = zone
        if ticket_type := catalog.type_rows.get(line.ticket_type_id):
            line.ticket_type = ticket_type

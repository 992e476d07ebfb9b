"""What a show offers: its zones, prices and seats. Kept in the process, so pages and holds read no rows."""

from collections.abc import Container, Sequence
from copy import copy
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from django.contrib.postgres.expressions import ArraySubquery
from django.db.models import Exists, OuterRef, Q
from django.db.models.functions import JSONObject, Now
from django.utils import timezone

from bookings.db import rows
from bookings.db.locks import LockedShow
from bookings.inventory.cache import Recent
from bookings.inventory.halls import Hall, ShowSeat
from bookings.inventory.nights import NightOnSale, fit_to_nights, load_nights
from bookings.inventory.standing_room import oversold_rooms
from bookings.inventory.tiers import HAS_TIERS, Step, TierNow, read_tiers, steps_for
from bookings.models import Code, Line, Place, Question
from venues.models import Gate, Label, Night, Price, Seat, Section, Series, Show, TicketType, Venue, Zone
from venues.models.programme import MAX_TICKETS_PER_BOOKING
from venues.plans.plan import Plan
from venues.plans.store import load_plan

_SECTION_NAME = "(SELECT name FROM venues_section WHERE id = section_id)"


@dataclass(frozen=True)
class Offer:
    ticket_type_id: int
    name: str
    # The listed price, which tiers and discounts come off.
    amount_minor: int
    fee_minor: int
    needs_code: bool = False
    # Pay what you want: the price is the least.
    is_flexible: bool = False
    steps: tuple[Step, ...] = ()

    @property
    def now_minor(self) -> int:
        """What the next ticket costs."""
        return self.steps[0].amount_minor if self.steps else self.amount_minor

    @property
    def later(self) -> list[tuple[int, str]]:
        """The prices that come next, each with its tier's name. The listed one has none."""
        tiers = [(step.amount_minor, step.tier.row.name) for step in self.steps[1:]]
        return [*tiers, (self.amount_minor, "")] if self.steps else []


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


@dataclass(frozen=True, eq=False)
class Catalog:
    """As the public sees it. `unlocking`, `for_presale` and `for_staff` give wider views."""

    show: Show
    # With every ticket type, the dearest zone first.
    all_zones: list[ZoneOnSale]
    hall: Hall
    has_extras: bool = False
    question_ids: Sequence[int] = ()
    # The rows behind the zones and offers, by id.
    zone_rows: dict[int, Zone] = field(default_factory=dict)
    type_rows: dict[int, TicketType] = field(default_factory=dict)
    # Of a series: the nights that can still be had. Its prices are the sums of their shares.
    nights: Sequence[NightOnSale] = ()
    # Of a show: the slug, title and kind of each published series that it is in.
    part_of: Sequence[dict[str, str]] = ()

    tiers: Sequence[TierNow] = ()
    unlocked: Container[int] = frozenset()
    is_presale: bool = False
    is_staff: bool = False
    # The package through which the show is sold before its own sale opens.
    package: Series | None = None
    # How many places the subscriber who is renewing has.
    renewing: int = 0

    @property
    def series(self) -> Series:
        assert isinstance(self.show, Series)
        return self.show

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
    def lowest_offer(self) -> Offer | None:
        """Of each zone's first ticket type."""
        return min(
            (zone.default_offer for zone in self.zones.values()),
            key=lambda each: each.now_minor,
            default=None,
        )

    @cached_property
    def has_open_tiers(self) -> bool:
        return not all(tier.is_closed for tier in self.tiers)

    @cached_property
    def is_free(self) -> bool:
        offers = [offer for zone in self.zones.values() for offer in zone.offers.values()]
        return not any(offer.amount_minor or offer.is_flexible for offer in offers)

    def tier(self, tier_id: int | None) -> TierNow | None:
        return next((each for each in self.tiers if each.row.id == tier_id), None)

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

    def for_package(self, package: Series) -> "Catalog":
        key = (package.id, package.version)
        if key not in self._by_package:
            self._by_package[key] = replace(self, is_presale=True, package=package)
        return self._by_package[key]

    @cached_property
    def _by_package(self) -> dict[tuple[int, int], "Catalog"]:
        return {}

    def for_renewal(self, places: int, ticket_type_ids: Container[int]) -> "Catalog":
        """A subscriber chooses among what is free before the public does, and passes the series' queue."""
        series = copy(self.show)
        series.sale_opens_at = series.queue_capacity = series.max_per_person = None
        series.max_tickets = places
        if self.nights:
            series.sale_closes_at = self.nights[-1].closes_at
        return replace(self, show=series, unlocked=ticket_type_ids, renewing=places)

    def seen_like(self, other: "Catalog") -> "Catalog":
        """The same view of this catalog as `other` is of its own."""
        if other.is_staff:
            return self.for_staff
        if other.renewing:
            return self.for_renewal(other.renewing, other.unlocked)
        return replace(self, unlocked=other.unlocked, is_presale=other.is_presale, package=other.package)

    def as_sold(self, show: LockedShow) -> LockedShow:
        """A series' row does not have the times and limits that its nights, or a renewal, give it."""
        if not self.show.is_series:
            return show
        names = (
            "starts_at",
            "ends_at",
            "sale_opens_at",
            "sale_closes_at",
            "queue_capacity",
            "max_per_person",
        )
        return show._replace(**{name: getattr(self.show, name) for name in names})

    def is_current(self, show: LockedShow) -> bool:
        return (show.version, show.stock_version) == (self.show.version, self.show.stock_version)


_PART_OF = ArraySubquery(
    Night.objects.filter(show=OuterRef("id"), series__status=Show.Status.PUBLISHED)
    .order_by("series_id")
    .values(about=JSONObject(slug="series__slug", title="series__production__title", kind="series__kind"))
)

_LABELS = ArraySubquery(
    Label.objects.filter(shows=OuterRef("id")).values(
        about=JSONObject(name="name", description="description")
    )
)
_HAS_OTHER_DATES = Exists(
    Show.objects.filter(
        production=OuterRef("production"), status=Show.Status.PUBLISHED, ends_at__gt=Now()
    ).exclude(id=OuterRef("id"))
)
_QUESTIONS = ArraySubquery(
    Question.objects.filter(
        Q(productions=None) | Q(productions=OuterRef("production")), is_asked=True
    ).values("id")
)
# Built once: that costs more than running it.
_SHOWS: Any = (
    Show.with_series.select_related("venue", "production")
    .exclude(status=Show.Status.DRAFT)
    .annotate(part_of=_PART_OF, has_tiers=HAS_TIERS, label_list=_LABELS, has_other_dates=_HAS_OTHER_DATES)
    .annotate(question_ids=_QUESTIONS, has_gates=Exists(Gate.objects.filter(venue=OuterRef("venue"))))
)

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
    show = _SHOWS.get(**lookup)
    if show.is_series:
        return _load_series(show)
    promised = dict(oversold_rooms(show.id).values_list("zone_id", "compensation_minor"))
    prices = _prices_of(show)
    hall = _halls.get((show.id, show.stock_version, show.venue.plan_version), lambda: _load_hall(show))
    tiers = read_tiers([show], timezone.now())[show.id] if show.has_tiers else []
    more = {"has_extras": show.extras.exists(), "part_of": show.part_of, "question_ids": show.question_ids}
    return _catalog(show, prices, promised, hall, tiers, **more)


def _load_series(show: Show) -> Catalog:
    series = Series.objects.select_related("production").get(id=show.id)
    series.venue, prices = show.venue, _prices_of(show)
    nights = load_nights(series, [] if series.is_package else prices, timezone.now())
    fit_to_nights(series, nights)
    if series.is_package:
        return _catalog(series, prices, {}, Hall(get_plan(show.venue), {}), nights=nights)
    offered = []
    for price in prices:
        shares = [night.shares.get((price.zone_id, price.ticket_type_id)) for night in nights]
        if shares and all(shares):
            price.amount_minor = sum(share.amount_minor for share in filter(None, shares))
            price.fee_minor = sum(share.fee_minor for share in filter(None, shares))
            offered.append(price)
    promised = {zone_id: amount for night in nights for zone_id, amount in night.promised.items()}
    hall = _halls.get(("series", show.venue_id, show.venue.plan_version), lambda: _hall_of_seats(show.venue))
    return _catalog(series, offered, promised, hall, nights=nights)


def _prices_of(show: Show) -> list[Price]:
    priced = Price.objects.filter(show=show.id).select_related("zone", "ticket_type")
    return list(priced.order_by("ticket_type__needs_code", "ticket_type__position", "ticket_type_id"))


def _catalog(
    show: Show,
    prices: list[Price],
    promised: dict[int, int],
    hall: Hall,
    tiers: Sequence[TierNow] = (),
    **more: Any,
) -> Catalog:
    zones: dict[int, ZoneOnSale] = {}
    for price in prices:
        zone, kind = price.zone, price.ticket_type
        empty = ZoneOnSale(zone.id, zone.name, zone.colour, zone.is_standing, {}, promised.get(zone.id, 0))
        on_sale = zones.setdefault(zone.id, empty)
        is_flexible = kind.is_flexible and not show.is_series
        steps = () if is_flexible else steps_for(tiers, zone.id, kind.id, price.amount_minor)
        on_sale.offers[kind.id] = Offer(
            kind.id, kind.name, price.amount_minor, price.fee_minor, kind.needs_code, is_flexible, steps
        )
    dearest_first = sorted(zones.values(), key=lambda zone: (-zone.default_offer.amount_minor, zone.id))
    zone_rows = {price.zone_id: price.zone for price in prices}
    type_rows = {price.ticket_type_id: price.ticket_type for price in prices}
    return Catalog(show, dearest_first, hall, zone_rows=zone_rows, type_rows=type_rows, tiers=tiers, **more)


def _hall_of_seats(venue: Venue) -> Hall:
    plan, zone_ids = get_plan(venue), dict(venue.zones.values_list("name", "id"))
    return Hall(plan, {seat.id: ShowSeat(seat.id, zone_ids[seat.zone], seat) for seat in plan.seats})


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
        if line.tier_id and (tier := catalog.tier(line.tier_id)):
            line.tier = tier.row

"""Shows as anyone may be told of them: no drafts, and no ticket type that needs a code."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from django.db.models import Exists, OuterRef, QuerySet
from django.db.models.functions import Now
from django.utils import timezone

from bookings.inventory.availability import Availability, Left, add_up, left_by_zone
from bookings.inventory.catalog import Catalog, Offer
from bookings.inventory.sale import Sale, sale_state
from bookings.inventory.tiers import HAS_TIERS, read_tiers, steps_for
from venues.models import Night, Price, Series, Show


class PublicPrice(NamedTuple):
    zone_id: int
    zone: str
    ticket_type: str
    # What the next ticket costs.
    amount_minor: int
    # Its zone's first ticket type, which buyers get unless they choose a concession.
    is_ordinary: bool
    # It is a tier's price, or the least that buyers may pay.
    may_rise: bool
    listed_minor: int


@dataclass(frozen=True)
class Listing:
    show: Show
    # The dearest first.
    prices: list[PublicPrice]
    zones: dict[int, Left]

    @cached_property
    def left_by_zone(self) -> dict[int, int]:
        return {zone_id: left.places for zone_id, left in self.zones.items()}

    @cached_property
    def all_left(self) -> Left:
        return add_up(self.zones.get(zone_id, Left()) for zone_id in {price.zone_id for price in self.prices})

    @property
    def left(self) -> int:
        return self.all_left.places

    @property
    def needs_code(self) -> bool:
        """Whether there are places, but no price for the public."""
        return not self.prices and any(left.places for left in self.zones.values())

    @property
    def state(self) -> Sale:
        return sale_state(
            self.show, timezone.now(), costs_money=any(each.listed_minor for each in self.prices)
        )


def announced_shows() -> QuerySet[Show]:
    """Those still to end, cancelled ones too."""
    shows = (
        Show.objects.exclude(status=Show.Status.DRAFT).filter(ends_at__gt=Now()).annotate(has_tiers=HAS_TIERS)
    )
    return shows.select_related("production", "venue").defer("venue__shapes").order_by("starts_at", "id")


def announced_series() -> QuerySet[Series]:
    coming = Night.objects.filter(series=OuterRef("id"), show__starts_at__gt=Now())
    return Series.objects.filter(Exists(coming), status=Show.Status.PUBLISHED).order_by("starts_at", "id")


def read_listings(shows: Iterable[Show]) -> list[Listing]:
    """Three queries, however many shows, and one more if any has tiers."""
    found = list(shows)
    prices, left = read_prices(found), left_by_zone([show.id for show in found])
    return [Listing(show, prices[show.id], left[show.id]) for show in found]


def read_prices(shows: Sequence[Show]) -> dict[int, list[PublicPrice]]:
    """By show, the dearest first. The shows come from `announced_shows`."""
    prices: dict[int, list[PublicPrice]] = {show.id: [] for show in shows}
    tiered = [show for show in shows if getattr(show, "has_tiers", False)]
    tiers = read_tiers(tiered, timezone.now()) if tiered else {}
    public = Price.objects.filter(show__in=list(prices), ticket_type__needs_code=False)
    columns = ("show_id", "zone_id", "ticket_type_id", "amount_minor", "ticket_type__is_flexible")
    rows = public.order_by("ticket_type__position", "ticket_type_id", "id")
    seen = set()
    for show_id, zone_id, type_id, listed_minor, is_flexible, zone, name in rows.values_list(
        *columns, "zone__name", "ticket_type__name"
    ):
        steps = () if is_flexible else steps_for(tiers.get(show_id, ()), zone_id, type_id, listed_minor)
        offer = Offer(type_id, name, listed_minor, 0, is_flexible=is_flexible, steps=steps)
        prices[show_id].append(_public(zone_id, zone, offer, is_ordinary=(show_id, zone_id) not in seen))
        seen.add((show_id, zone_id))
    return {show_id: _dearest_first(own) for show_id, own in prices.items()}


def listing_of(catalog: Catalog, snapshot: Availability) -> Listing:
    """No query. It is the public's view, even of a catalog that a code has widened."""
    prices = [
        _public(zone.id, zone.name, offer, is_ordinary=offer is zone.default_offer)
        for zone in catalog.all_zones
        for offer in zone.offers.values()
        if not offer.needs_code
    ]
    left = {zone.id: snapshot.left(catalog, [zone.id]) for zone in catalog.all_zones}
    return Listing(catalog.show, _dearest_first(prices), left)


def _public(zone_id: int, zone: str, offer: Offer, *, is_ordinary: bool) -> PublicPrice:
    may_rise = offer.is_flexible or bool(offer.steps)
    return PublicPrice(zone_id, zone, offer.name, offer.now_minor, is_ordinary, may_rise, offer.amount_minor)


def _dearest_first(prices: list[PublicPrice]) -> list[PublicPrice]:
    return sorted(prices, key=lambda price: -price.amount_minor)

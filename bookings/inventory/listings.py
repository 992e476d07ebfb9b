"""Shows as anyone may be told of them: no drafts, and no ticket type that needs a code."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from django.db.models import Exists, OuterRef, QuerySet
from django.db.models.functions import Now
from django.utils import timezone

from bookings.inventory.availability import Availability, Left, add_up, left_by_zone
from bookings.inventory.catalog import Catalog
from bookings.inventory.sale import Sale, sale_state
from venues.models import Night, Price, Series, Show


class PublicPrice(NamedTuple):
    zone_id: int
    zone: str
    ticket_type: str
    amount_minor: int


@dataclass(frozen=True)
class Listing:
    show: Show
    # The dearest first.
    prices: list[PublicPrice]
    zones: dict[int, Left]

    @cached_property
    def lowest_minor(self) -> int:
        return min((price.amount_minor for price in self.prices), default=0)

    @cached_property
    def highest_minor(self) -> int:
        return max((price.amount_minor for price in self.prices), default=0)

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
        return sale_state(self.show, timezone.now(), costs_money=bool(self.highest_minor))


def announced_shows() -> QuerySet[Show]:
    """Those still to end, cancelled ones too."""
    shows = Show.objects.exclude(status=Show.Status.DRAFT).filter(ends_at__gt=Now())
    return shows.select_related("production", "venue").defer("venue__shapes").order_by("starts_at", "id")


def announced_series() -> QuerySet[Series]:
    coming = Night.objects.filter(series=OuterRef("id"), show__starts_at__gt=Now())
    return Series.objects.filter(Exists(coming), status=Show.Status.PUBLISHED).order_by("starts_at", "id")


def read_listings(shows: QuerySet[Show]) -> list[Listing]:
    """Three queries, however many shows."""
    prices: dict[int, list[PublicPrice]] = {show.id: [] for show in shows}
    public = Price.objects.filter(show__in=list(prices), ticket_type__needs_code=False)
    columns = ("show_id", "zone_id", "zone__name", "ticket_type__name", "amount_minor")
    for show_id, *price in public.order_by("-amount_minor", "id").values_list(*columns):
        prices[show_id].append(PublicPrice._make(price))
    left = left_by_zone(list(prices))
    return [Listing(show, prices[show.id], left[show.id]) for show in shows]


def listing_of(catalog: Catalog, snapshot: Availability) -> Listing:
    """No query. It is the public's view, even of a catalog that a code has widened."""
    prices = [
        PublicPrice(zone.id, zone.name, offer.name, offer.amount_minor)
        for zone in catalog.all_zones
        for offer in zone.offers.values()
        if not offer.needs_code
    ]
    left = {zone.id: snapshot.left(catalog, [zone.id]) for zone in catalog.all_zones}
    return Listing(catalog.show, sorted(prices, key=lambda price: -price.amount_minor), left)

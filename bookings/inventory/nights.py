"""The nights of a series that can still be had, each with its share of the series' prices."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, NamedTuple

from django.db.models import Exists, F, OuterRef, Q
from django.db.models.functions import Now

from bookings.models import Promotion
from venues.models import Price, Series, Show, StandingRoom
from venues.money import split_minor


class Share(NamedTuple):
    amount_minor: int
    fee_minor: int
    single_minor: int


@dataclass(frozen=True, eq=False)
class NightOnSale:
    show: Show
    is_fixture: bool
    # It is paid for, its own sale has not opened, and a code that names it opens it now.
    in_presale: bool
    # What it costs alone, and its share of the series' price, by zone and ticket type.
    singles: dict[tuple[int, int], int] = field(default_factory=dict)
    shares: dict[tuple[int, int], Share] = field(default_factory=dict)
    # The credit that each oversold zone promises.
    promised: dict[int, int] = field(default_factory=dict)

    @property
    def closes_at(self) -> datetime:
        return min(self.show.sale_closes_at or self.show.starts_at, self.show.starts_at)

    def single_minor(self, zone_id: int, ticket_type_id: int) -> int | None:
        """A ticket type that only the series has counts as the zone's first. None if the zone is shut."""
        first = next((amount for (zone, _type), amount in self.singles.items() if zone == zone_id), None)
        return self.singles.get((zone_id, ticket_type_id), first)


def load_nights(series: Series, prices: Sequence[Price], now: datetime) -> list[NightOnSale]:
    """By date. The prices are split over past and cancelled nights too, whose shares no one then pays."""
    running = Promotion.objects.filter(
        Q(starts_at=None) | Q(starts_at__lte=Now()),
        Q(ends_at=None) | Q(ends_at__gt=Now()),
        shows=OuterRef("id"),
        opens_early=True,
    )
    shows: Any = Show.objects.filter(in_series__series=series).select_related("production")
    shows = shows.annotate(is_fixture=F("in_series__is_fixture"), has_presale=Exists(running))
    nights = {}
    for show in shows:
        show.venue = series.venue
        is_early = not show.is_fixture and bool(show.sale_opens_at) and now < show.sale_opens_at
        in_presale = show.has_presale and is_early
        nights[show.id] = NightOnSale(show, show.is_fixture, in_presale)
    singles = Price.objects.filter(show__in=list(nights))
    singles = singles.order_by("ticket_type__needs_code", "ticket_type__position", "ticket_type_id")
    for show_id, zone_id, type_id, amount in singles.values_list(
        "show", "zone", "ticket_type", "amount_minor"
    ):
        nights[show_id].singles[zone_id, type_id] = amount
    oversold = StandingRoom.objects.filter(show__in=list(nights), allowance__gt=0)
    for show_id, zone_id, amount in oversold.values_list("show", "zone", "compensation_minor"):
        nights[show_id].promised[zone_id] = amount
    for price in prices:
        _split(price, list(nights.values()))
    coming = [
        night
        for night in nights.values()
        if night.show.status == Show.Status.PUBLISHED and now < night.closes_at
    ]
    # Fixtures alone would be given away, and too few productions make no package.
    productions = {night.show.production_id for night in coming if not night.is_fixture}
    return coming if len(productions) >= (series.package_size or 1) else []


def _split(price: Price, nights: list[NightOnSale]) -> None:
    """By the single prices. A fixture that was added for all costs no one anything."""
    key = (price.zone_id, price.ticket_type_id)
    singles = {night: night.single_minor(*key) for night in nights}
    paid = [night for night in nights if not night.is_fixture]
    amounts = split_minor(price.amount_minor, [singles[night] or 0 for night in paid])
    own = dict(zip(paid, zip(amounts, split_minor(price.fee_minor, amounts), strict=True), strict=True))
    for night, single_minor in singles.items():
        if single_minor is not None:
            night.shares[key] = Share(*own.get(night, (0, 0)), single_minor)


def fit_to_nights(series: Series, nights: Sequence[NightOnSale]) -> None:
    """Give this copy of the series the times and limits that follow from its nights."""
    if not nights:
        return
    series.starts_at, series.ends_at = nights[0].show.starts_at, nights[-1].show.ends_at
    series.sale_closes_at = min(filter(None, [series.sale_closes_at, nights[-1].closes_at]))
    if series.is_package:
        return
    # Only a time of its own puts it on sale before its nights, and never beside a night's presale.
    # A fixture is given before its own sale, so nothing waits for that.
    paid = [night for night in nights if not night.is_fixture]
    waited_for = [night.show for night in paid if night.in_presale or not series.sale_opens_at]
    openings = [each.sale_opens_at for each in [series, *waited_for]]
    series.sale_opens_at = max(filter(None, openings), default=None)
    series.max_tickets = min(each.max_tickets for each in [series, *(night.show for night in nights)])

"""A production's dates as a table, with their prices, state and sales."""

from typing import NamedTuple

from django.db.models import Count
from django.utils import timezone

from bookings.inventory.sale import Sale, sale_state
from bookings.inventory.tiers import read_tiers
from bookings.models import PlannedBlock
from bookings.reports.houses import House, with_houses
from venues.models import Production, Show
from venues.money import format_money
from venues.times import STAMP, format_local

# The latest. The list of shows has the rest.
MAX_ROWS = 400
_STATES = {Sale.OPEN: "On sale", Sale.CLOSED: "Sale closed", Sale.OFFLINE: "Box office only"}


class Row(NamedTuple):
    show: Show
    prices: str
    tiers: list[str]
    state: str
    opens: str
    house: House
    may_change: bool


def rows_of(production: Production) -> list[Row]:
    found = production.shows.select_related("venue", "price_list").defer("venue__shapes")
    shows = list(found.prefetch_related("labels", "prices").reverse()[:MAX_ROWS])[::-1]
    now = timezone.now()
    tiers = read_tiers(shows, now)
    planned = dict(PlannedBlock.objects.filter(show__in=shows).values_list("show").annotate(Count("id")))
    return [
        Row(
            show,
            _prices(show),
            [each.row.name for each in tiers[show.id] if each.is_open],
            _state(show),
            format_local(show.sale_opens_at, show.venue.timezone, STAMP)
            if show.sale_opens_at and show.sale_opens_at > now
            else "",
            house._replace(blocked=house.blocked + planned.get(show.id, 0)),
            show.ends_at > now and show.status != Show.Status.CANCELLED,
        )
        for show, house in with_houses(shows)
    ]


def _prices(show: Show) -> str:
    amounts = sorted(price.amount_minor for price in show.prices.all())
    return " – ".join(format_money(each, show.currency) for each in dict.fromkeys(amounts[:1] + amounts[-1:]))


def _state(show: Show) -> str:
    if show.status == Show.Status.PUBLISHED and show.ends_at <= timezone.now():
        return "Past"
    state = sale_state(show, timezone.now(), costs_money=any(each.amount_minor for each in show.prices.all()))
    return (
        _STATES[state]
        if show.status == Show.Status.PUBLISHED and state in _STATES
        else show.get_status_display()
    )

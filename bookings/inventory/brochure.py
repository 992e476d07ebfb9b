"""The season as buyers browse it: productions, their dates and labels. Kept in the process."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import date
from functools import cached_property
from typing import NamedTuple

from anyascii import anyascii
from django.db.models import Prefetch

from bookings.inventory.availability import left_by_zone
from bookings.inventory.cache import Recent
from bookings.inventory.listings import Listing, announced_shows, read_listings, read_prices
from venues.models import Label, Production, Show, Venue
from venues.times import to_wall_clock

# A run with no more dates than this has them all on the programme.
FEW_DATES = 3
_NEEDED = (
    *("production", "venue", "slug", "status", "is_series", "currency"),
    *("starts_at", "ends_at", "sale_opens_at", "sale_closes_at", "schedule_version", "offer_minutes"),
)


class Date(NamedTuple):
    show: Show
    day: date
    labels: Sequence[Label]


class Wish(NamedTuple):
    """What a visitor has narrowed the programme down to."""

    words: str = ""
    venue_id: int = 0
    label_id: int = 0


@dataclass(frozen=True, eq=False)
class Brochure:
    # Of the published shows that are still to end, the earliest first.
    dates: Sequence[Date]

    @cached_property
    def venues(self) -> list[Venue]:
        return sorted({each.show.venue for each in self.dates}, key=str)

    @cached_property
    def labels(self) -> list[Label]:
        return labels_of(self.dates)

    @cached_property
    def runs(self) -> dict[Production, list[Date]]:
        return by_production(self.dates)

    @cached_property
    def _texts(self) -> dict[int, str]:
        return {each.id: _plain(f"{each.title} {each.summary} {each.text}") for each in self.runs}

    def matching(self, wish: Wish) -> list[Date]:
        words = _plain(wish.words).split()
        return [
            each
            for each in self.dates
            if wish.venue_id in (0, each.show.venue_id)
            and (not wish.label_id or any(label.id == wish.label_id for label in each.labels))
            and (not words or self._has_all(each, words))
        ]

    def _has_all(self, date: Date, words: list[str]) -> bool:
        own = _plain(" ".join(map(str, [date.show.venue, *date.labels])))
        return all(word in own or word in self._texts[date.show.production_id] for word in words)


def _plain(text: str) -> str:
    return anyascii(text).casefold()


def by_production(dates: Iterable[Date]) -> dict[Production, list[Date]]:
    runs: dict[Production, list[Date]] = {}
    for each in dates:
        runs.setdefault(each.show.production, []).append(each)
    return runs


def labels_of(dates: Iterable[Date]) -> list[Label]:
    return sorted({label for each in dates for label in each.labels}, key=str)


_brochure: Recent[Brochure] = Recent(size=1)


def get_brochure() -> Brochure:
    return _brochure.get(0, _read)


def _read() -> Brochure:
    published = announced_shows().filter(status=Show.Status.PUBLISHED)
    halls = Prefetch("venue", Venue.objects.defer("shapes"))
    shows = published.select_related(None).defer(None).only(*_NEEDED).prefetch_related("production", halls)
    labels: dict[int, list[Label]] = {show.id: [] for show in shows}
    for link in Show.labels.through.objects.filter(show__in=list(labels)).select_related("label"):
        labels[link.show_id].append(link.label)
    return Brochure(
        [
            Date(
                show,
                to_wall_clock(show.starts_at, show.venue.timezone).date(),
                sorted(labels[show.id], key=str),
            )
            for show in shows
        ]
    )


def listings_of(dates: Sequence[Date]) -> dict[int, Listing]:
    return {each.show.id: each for each in read_listings(each.show for each in dates)}


def listings_of_runs(runs: Sequence[Sequence[Date]]) -> dict[int, Listing]:
    """Counting free places is the cost, so a run's later dates are counted only if its first are sold out."""
    shows = [each.show for run in runs for each in run]
    prices, left = (
        read_prices(shows),
        left_by_zone([each.show.id for run in runs for each in run[:FEW_DATES]]),
    )

    def listing(show: Show) -> Listing:
        return Listing(show, prices[show.id], left.get(show.id, {}))

    full = [run for run in runs if not any(listing(each.show).left for each in run[:FEW_DATES])]
    if later := [each.show.id for run in full for each in run[FEW_DATES:]]:
        left |= left_by_zone(later)
    return {show.id: listing(show) for show in shows}

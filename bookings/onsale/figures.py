"""How a sale is going, for staff. Three plain reads that lock nothing, shared by all who are watching."""

from collections import Counter
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import lru_cache
from typing import NamedTuple

from django.db import connection
from django.db.models import Count, Sum
from django.db.models.functions import TruncMinute
from django.utils import timezone

from bookings.inventory.cache import Recent
from bookings.inventory.catalog import Catalog
from bookings.inventory.halls import Hall, ShowSeat
from bookings.models import LedgerEntry, Line
from bookings.models.bookings import OVERDUE_HOLD
from venues.plans.arrange import seat_pitch

MINUTES = 30
# A larger hall is drawn from a sample, so that a stadium's picture costs what a theatre's does.
MOST_DOTS = 3000

# A row per zone and state. An overdue hold has ended, as it has for buyers.
_PLACES = f"""
    SELECT zone_id,
           CASE WHEN status = 'held' AND booking_id IN (
                    SELECT id FROM bookings_booking b WHERE show_id = %(show)s AND {OVERDUE_HOLD})
                THEN CASE block WHEN '' THEN 'free' ELSE 'blocked' END ELSE status END,
           count(*), array_agg(id) FILTER (WHERE id = ANY(%(sample)s::bigint[]))
    FROM bookings_place WHERE show_id = %(show)s GROUP BY 1, 2
"""


class Sample(NamedTuple):
    seats: list[ShowSeat]
    # How far apart they are.
    pitch: float


@dataclass(frozen=True)
class Figures:
    # By zone id, then by "free", "held", "sold" or "blocked". A zone with no price has nothing free.
    zones: dict[int, Counter[str]]
    # The same states, for the places of the hall's sample.
    states: dict[int, str]
    # Money received, less refunds made or owed.
    takings_minor: int
    # Tickets sold in each of the last minutes. The last one is still running.
    per_minute: list[tuple[datetime, int]]

    @property
    def total(self) -> Counter[str]:
        return sum(self.zones.values(), Counter())


_figures: Recent[Figures] = Recent(size=16)


def get_figures(catalog: Catalog) -> Figures:
    return _figures.get(catalog.show.id, lambda: _read(catalog))


@lru_cache(maxsize=16)
def sample_of(hall: Hall) -> Sample:
    """Every seat; or one from each square of a grid that is coarse enough."""
    seats, pitch = hall.in_order, seat_pitch(hall.plan.seats)
    while len(seats) > MOST_DOTS:
        pitch *= 1.1 * (len(seats) / MOST_DOTS) ** 0.5
        seats = list({(each.seat.x // pitch, each.seat.y // pitch): each for each in hall.in_order}.values())
    return Sample(seats, pitch)


def _read(catalog: Catalog) -> Figures:
    show_id = catalog.show.id
    sample = ",".join(str(entry.place_id) for entry in sample_of(catalog.hall).seats)
    zones: dict[int, Counter[str]] = {}
    states: dict[int, str] = {}
    with connection.cursor() as cursor:
        cursor.execute(_PLACES, {"show": show_id, "sample": f"{{{sample}}}"})
        for zone_id, status, count, place_ids in cursor.fetchall():
            state = "blocked" if status == "free" and zone_id not in catalog.zones else status
            zones.setdefault(zone_id, Counter())[state] += count
            states |= dict.fromkeys(place_ids or (), state)
    kept = Sum("amount_minor", default=0)
    takings = LedgerEntry.objects.filter(booking__show_id=show_id).aggregate(kept=kept)["kept"]
    return Figures(zones, states, int(takings), _per_minute(show_id))


def _per_minute(show_id: int) -> list[tuple[datetime, int]]:
    this_minute = timezone.now().replace(second=0, microsecond=0)
    minutes = [this_minute - timedelta(minutes=ago) for ago in reversed(range(MINUTES))]
    lines = Line.objects.filter(booking__show_id=show_id, booking__confirmed_at__gte=minutes[0])
    minute = TruncMinute("booking__confirmed_at", tzinfo=this_minute.tzinfo)
    sold = dict(lines.order_by().values_list(minute).annotate(Count("id")))
    return [(each, sold.get(each, 0)) for each in minutes]

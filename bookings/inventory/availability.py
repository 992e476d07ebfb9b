"""What is left of a show: a snapshot for display, in which overdue holds are free, and exact counts."""

import json
import time
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from django.db import connection, transaction
from django.db.models import Count, Q, QuerySet

from bookings import redis_store
from bookings.db import rows
from bookings.inventory.cache import Recent
from bookings.inventory.catalog import Catalog, catalog_by_id
from bookings.models import Place
from bookings.models.bookings import LIVE_HOLD, OVERDUE_HOLD, live_hold
from bookings.sweeps import nudge

_AVAILABLE = f"""
    SELECT id, show_id, zone_id, seat_id FROM bookings_place
    WHERE show_id = ANY(%(shows)s) AND status = 'free'
    UNION ALL
    SELECT p.id, p.show_id, p.zone_id, p.seat_id
    FROM bookings_booking b JOIN bookings_place p ON p.booking_id = b.id
    WHERE b.show_id = ANY(%(shows)s) AND {OVERDUE_HOLD}
      AND p.block = ''
"""
# A row per zone, and one for the live holds.
_SNAPSHOT = f"""
    SELECT zone_id, count(*), string_agg(id::text, ',') FILTER (WHERE seat_id IS NOT NULL), NULL, NULL,
           NULL::boolean
    FROM ({_AVAILABLE}) available GROUP BY zone_id
    UNION ALL
    SELECT NULL, count(*), string_agg(b.buyer, ','),
           extract(epoch FROM min(b.expires_at) - statement_timestamp())::float,
           (SELECT min(size) FROM bookings_waitlistentry
            WHERE show_id = ANY(%(shows)s) AND status = 'waiting'),
           (SELECT is_series FROM venues_show WHERE id = ANY(%(shows)s))
    FROM bookings_booking b JOIN bookings_place p ON p.booking_id = b.id
    WHERE b.show_id = ANY(%(shows)s) AND {LIVE_HOLD}
      AND p.block = ''
"""


# For a series: the seats that are free in every night, and the fewest standing places in any.
_IN_ALL = f"""
    WITH counted AS (
        SELECT zone_id, seat_id, count(*) AS places FROM ({_AVAILABLE}) available
        GROUP BY zone_id, seat_id, CASE WHEN seat_id IS NULL THEN show_id END)
    SELECT zone_id, count(*), string_agg(seat_id::text, ',') FROM counted
    WHERE seat_id IS NOT NULL AND places = %(nights)s GROUP BY zone_id
    UNION ALL
    SELECT zone_id, min(places), NULL FROM counted
    WHERE seat_id IS NULL GROUP BY zone_id HAVING count(*) = %(nights)s
"""
_IN_ANY = f"SELECT zone_id, count(*), NULL FROM ({_AVAILABLE}) available GROUP BY zone_id"
_NEXT_DEADLINE = f"""
    SELECT extract(epoch FROM min(b.expires_at) - statement_timestamp())::float FROM bookings_booking b
    WHERE b.show_id = ANY(%(shows)s) AND {LIVE_HOLD}
"""


class Left(NamedTuple):
    """The one meaning of "left": places that someone could book now. Not all of them are for everyone."""

    places: int = 0
    # How many of them are wheelchair spaces and companion seats.
    access: int = 0

    @property
    def ordinary(self) -> int:
        """What best available and the waitlist can give to any party."""
        return self.places - self.access

    @property
    def only_access(self) -> bool:
        return 0 < self.places == self.access


def add_up(parts: Iterable[Left]) -> Left:
    return Left(*map(sum, zip(*parts, strict=True)))


@dataclass(frozen=True, eq=False)
class Availability:
    by_zone: dict[int, int]
    # Place ids.
    free_seats: frozenset[int]
    # Places in live holds, which may yet come back, and the buyers who hold them.
    held: int
    holders: frozenset[str]
    # On the monotonic clock: the first deadline, after which more is available than this says.
    complete_until: float
    # Of the parties on the waitlist.
    smallest_party: int | None = None
    # For what is worked out from this snapshot, and should last exactly as long.
    derived: dict[Any, Any] = field(default_factory=dict)
    # When the database last agreed that something is gone. See `bookings.onsale.gate`.
    refused: dict[object, float] = field(default_factory=dict)
    # And who had each such seat then.
    owners: dict[int, str] = field(default_factory=dict)

    def left_in(self, zone_ids: Iterable[int]) -> int:
        return sum(self.by_zone.get(zone_id, 0) for zone_id in zone_ids)

    def left(self, catalog: Catalog, zone_ids: Iterable[int] | None = None) -> Left:
        """In those zones, or in all that the catalog has on sale."""
        access = catalog.hall.access_by_zone
        return add_up(
            Left(self.by_zone.get(zone_id, 0), len(self.free_seats.intersection(access.get(zone_id, ()))))
            for zone_id in (catalog.zones if zone_ids is None else zone_ids)
        )


_snapshots: Recent[Availability] = Recent(size=256)
# Reading a series costs as much as reading all its nights.
_series_snapshots: Recent[Availability] = Recent(size=64, lifetimes=3)


def get_availability(show_id: int, *, fresh: bool = False) -> Availability:
    return _snapshots.get(show_id, lambda: _read(show_id, fresh), fresh=fresh)


def looks_short(show_id: int, zone_id: int, quantity: int) -> bool:
    """Whether the last snapshot, if there is one, had too few places. Runs no query."""
    snapshot = _snapshots.peek(show_id)
    return snapshot is not None and snapshot.by_zone.get(zone_id, 0) < quantity


def places_behind(catalog: Catalog, ids: Collection[int]) -> QuerySet[Place]:
    """These seats of the catalog's hall. In a series, each has one in every night."""
    if catalog.show.is_series:
        return Place.objects.filter(show__in=[night.show.id for night in catalog.nights], seat__in=ids)
    return Place.objects.filter(show_id=catalog.show.id, id__in=ids)


def owned_among(catalog: Catalog, place_ids: Collection[int]) -> list[int]:
    if catalog.show.is_series:
        return list(places_behind(catalog, place_ids).exclude(booking=None).values_list("seat", flat=True))
    (found,) = rows.run("SELECT id, booking_id FROM bookings_place WHERE id = ANY(%s)", [list(place_ids)])
    return [place_id for place_id, booking_id in found if booking_id]


def left_by_zone(show_ids: Sequence[int]) -> dict[int, dict[int, Left]]:
    """What is left in each priced zone of each show."""
    left: dict[int, dict[int, Left]] = {show_id: {} for show_id in show_ids}
    with connection.cursor() as cursor:
        cursor.execute(
            f"""SELECT show_id, zone_id, count(*),
                       count(*) FILTER (WHERE seat_id IN (SELECT id FROM venues_seat WHERE access <> ''))
                FROM ({_AVAILABLE}) available
                WHERE (show_id, zone_id) IN (SELECT show_id, zone_id FROM venues_price)
                GROUP BY show_id, zone_id""",
            {"shows": list(show_ids)},
        )
        for show_id, zone_id, places, access in cursor.fetchall():
            left[show_id][zone_id] = Left(places, access)
    return left


def count_by_zone(show_ids: Sequence[int]) -> dict[int, dict[int, int]]:
    return {
        show_id: {zone_id: left.places for zone_id, left in zones.items()}
        for show_id, zones in left_by_zone(show_ids).items()
    }


def gate_key(show_id: int) -> str:
    return f"gate:{show_id}"


def note_more_places(show_id: int) -> None:
    """Once this transaction commits, the gate forgets that anything was gone, and the waitlist is served."""

    def forget() -> None:
        if snapshot := _snapshots.peek(show_id):
            snapshot.refused.clear()
        with suppress(redis_store.NoRedis):
            redis_store.run("redis.call('DEL', KEYS[1])", [gate_key(show_id)])

    transaction.on_commit(forget)
    nudge("make_offers")


def read_free(show_id: int) -> Availability:
    """Only the rows that can be claimed, for a batch. A hold that runs out meanwhile is left for the next."""
    (zones,) = rows.run(
        """SELECT zone_id, count(*), string_agg(id::text, ',') FILTER (WHERE seat_id IS NOT NULL)
           FROM bookings_place WHERE show_id = %s AND status = 'free' GROUP BY zone_id""",
        [show_id],
    )
    seats = _ids_in(seats for *_zone, seats in zones)
    return Availability({zone_id: count for zone_id, count, _seats in zones}, seats, 0, frozenset(), 0)


def _ids_in(lists: Iterable[str | None]) -> frozenset[int]:
    """Each is a zone's ids with commas between, or None for a standing zone."""
    return frozenset(json.loads(f"[{','.join(filter(None, lists))}]"))


def _read(show_id: int, fresh: bool) -> Availability:
    asked_at = time.monotonic()
    with connection.cursor() as cursor:
        cursor.execute(_SNAPSHOT, {"shows": [show_id]})
        zones = {zone_id: rest for zone_id, *rest in cursor.fetchall()}
    held, holders, first_deadline, smallest_party, is_series = zones.pop(None)
    if is_series:
        return _series_snapshots.get(show_id, lambda: _read_series(catalog_by_id(show_id)), fresh=fresh)
    return Availability(
        by_zone={zone_id: count for zone_id, (count, *_rest) in zones.items()},
        free_seats=_ids_in(places for _count, places, *_none in zones.values()),
        held=held,
        holders=frozenset((holders or "").split(",")),
        complete_until=asked_at + (first_deadline or float("inf")),
        smallest_party=smallest_party,
    )


def _read_series(catalog: Catalog) -> Availability:
    """`free_seats` has seat ids, as a series' hall does. `held` says only whether anything is."""
    asked_at, shows = time.monotonic(), [night.show.id for night in catalog.nights]
    left = _IN_ANY if catalog.series.is_package else _IN_ALL
    zones, [(deadline,)] = rows.run(f"{left}; {_NEXT_DEADLINE}", {"shows": shows, "nights": len(shows)})
    return Availability(
        by_zone={zone_id: count for zone_id, count, _seats in zones},
        free_seats=_ids_in(seats for *_zone, seats in zones),
        held=int(deadline is not None),
        holders=frozenset(),
        complete_until=asked_at + (deadline or float("inf")),
    )


class Counts(NamedTuple):
    free: int
    held: int
    sold: int


def count_places(show_ids: Sequence[int]) -> dict[int, Counts]:
    """Free is what buyers could have: places of priced zones, with those of overdue holds and resales."""
    owned = (
        Place.objects.filter(show_id__in=show_ids, booking__isnull=False)
        .values_list("show_id")
        .annotate(
            held=Count("id", filter=live_hold("booking__")),
            sold=Count("id", filter=Q(status=Place.Status.SOLD)),
        )
    )
    taken = {show_id: (held, sold) for show_id, held, sold in owned}
    free = {show_id: sum(zones.values()) for show_id, zones in count_by_zone(show_ids).items()}
    return {show_id: Counts(free[show_id], *taken.get(show_id, (0, 0))) for show_id in show_ids}

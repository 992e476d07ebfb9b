"""The one way to take places, for a hold or a late payment.

A claim takes only free rows, all or nothing. One that comes up short rolls its whole transaction
back. `keep_trying` then finds out why with no lock held, and either refuses or tries again.
"""

from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import reduce
from operator import or_
from typing import NamedTuple, TypeVar

from django.db.models import Q
from django.db.models.expressions import RawSQL

from bookings import history
from bookings.db import locks, rows
from bookings.db.locks import LockedPlace
from bookings.errors import Busy, SeatsTaken, SoldOut
from bookings.inventory.releases import expire, free_places
from bookings.inventory.stock import Lacking
from bookings.models import Booking, Place
from bookings.models.bookings import LIVE_HOLD, OVERDUE_HOLD
from bookings.models.places import SELLING_ORDER

T = TypeVar("T")

# Every further round means that a rival took places or that holds were expired, so rounds run out
# only under a load where "busy" is the honest answer.
MAX_ROUNDS = 40
# A claim that waits does so when few places are left. This bounds it if many come back just then.
MAX_WAITED_FOR = 500
MIN_EXPIRED_PER_ROUND = 8

_UNOWNED = Q(booking=None) & ~Q(block=Place.Block.WITHDRAWN)
_NO_BOOKING = Place.objects.filter(booking=None)


@dataclass(frozen=True)
class Demand:
    show_id: int
    # Place ids of named seats.
    seats: frozenset[int] = frozenset()
    # How many places of each standing zone.
    standing: Mapping[int, int] = field(default_factory=dict)
    # Staff may also name house, press and other blocked seats.
    blocked_too: bool = False
    # Other places to lock in the same statement: those given up in an exchange.
    alongside: frozenset[int] = frozenset()


class SeatPlace(NamedTuple):
    id: int
    is_free: bool


class Short(Exception):
    """Not all could be locked. It does not mean sold out: rivals may hold locks and then roll back."""

    def __init__(self, *demands: Demand) -> None:
        self.demands = demands


@dataclass(frozen=True)
class Claim:
    places: list[LockedPlace]
    # What the owner has now and no longer wants.
    surplus: list[LockedPlace]

    @property
    def has_new_places(self) -> bool:
        return any(place.booking_id is None for place in self.places)


def lock_demand(demand: Demand, *, owner: Booking | None, wait: bool) -> Claim:
    """Lock what is demanded, with the places that `owner` has now, or raise Short."""
    return lock_demands([(demand, owner)], wait=wait)[0]


def lock_demands(demands: Sequence[tuple[Demand, Booking | None]], *, wait: bool) -> list[Claim]:
    """One claim over several shows, with one demand and owner for each show."""
    # Everything that may be waited for is locked in one statement, so that id order rules out deadlock.
    if not any(owner or each.standing or each.alongside for each, owner in demands):
        seats = [place_id for each, _owner in demands for place_id in each.seats]
        locked = locks.lock_places_among(seats, _may_be_named(all(each.blocked_too for each, _ in demands)))
    else:
        waited_for = reduce(or_, (_waited_for(demand, owner, wait) for demand, owner in demands))
        locked = locks.lock_places(waited_for) if waited_for else []
    try:
        return [_claim_from(locked, demand, wait) for demand, _owner in demands]
    except Short:
        # What is overdue in one show's way is most likely so in the others', too.
        raise Short(*(demand for demand, _owner in demands)) from None


def _waited_for(demand: Demand, owner: Booking | None, wait: bool) -> Q:
    places = Q(booking=owner) if owner else Q()
    if demand.seats:
        places |= _may_be_named(demand.blocked_too) & Q(id__in=demand.seats)
    if demand.alongside:
        places |= Q(id__in=demand.alongside)
    for zone_id in demand.standing if wait else ():
        free = _free_in(demand.show_id, zone_id)
        first = Place.objects.filter(free).order_by(*SELLING_ORDER).values_list("id", flat=True)
        places |= free & Q(id__in=list(first[:MAX_WAITED_FOR]))
    return places


def _claim_from(locked: list[LockedPlace], demand: Demand, wait: bool) -> Claim:
    locked = [each for each in locked if each.show_id == demand.show_id and each.id not in demand.alongside]
    places = [place for place in locked if place.id in demand.seats]
    if len(places) < len(demand.seats):
        raise Short(demand)
    for zone_id, quantity in demand.standing.items():
        in_zone = [place for place in locked if place.zone_id == zone_id]
        found = sorted(in_zone, key=lambda place: (place.booking_id is None, place.resale_id or 0))[:quantity]
        if len(found) < quantity and not wait:
            found += locks.lock_places(
                _free_in(demand.show_id, zone_id), first_unlocked=quantity - len(found)
            )
        if len(found) < quantity:
            raise Short(demand)
        places += found
    return Claim(places, [place for place in locked if place.booking_id and place not in places])


def _may_be_named(blocked_too: bool) -> Q:
    """Said so that only the primary key can serve it. No owner and no block is "free", by a CHECK.

    A new show has no statistics yet, so the planner would read all its free places for each claim.
    """
    return _UNOWNED if blocked_too else Q(booking=None, block="")


def _free_in(show_id: int, zone_id: int) -> Q:
    """The zone is a range, so that only the index of free places can give the order of selling.

    With `=`, statistics from before the rush send the planner along the primary key, past every sold place.
    """
    return Q(show_id=show_id, status=Place.Status.FREE, zone__id__range=(zone_id, zone_id))


def lock_for_each(demands: Sequence[Demand]) -> list[list[LockedPlace]]:
    """For new holds in one show, in order: all that each demands, or nothing. It waits for no one."""
    named = [place_id for demand in demands for place_id in demand.seats]
    free = locks.lock_places_among(named, _may_be_named(False), wait=False) if named else []
    seats = {place.id: place for place in free}
    standing = {
        zone_id: locks.lock_places(_free_in(demands[0].show_id, zone_id), first_unlocked=count)
        for zone_id, count in sum((Counter(each.standing) for each in demands), Counter[int]()).items()
    }

    def share_of(demand: Demand) -> list[LockedPlace]:
        if demand.seats - seats.keys() or any(len(standing[zone]) < n for zone, n in demand.standing.items()):
            return []
        own = [seats.pop(place_id) for place_id in demand.seats]
        return own + [standing[zone].pop(0) for zone, n in demand.standing.items() for _place in range(n)]

    return [share_of(demand) for demand in demands]


def lock_what_is_free(
    place_ids: Collection[int], standing: Mapping[tuple[int, int], int], *, blocked_too: bool = False
) -> list[LockedPlace]:
    """For staff's jobs, which serve those whom they can. `standing` is how many, by show and zone.

    They take none that is listed for resale, as they bring no money for its seller.
    """
    locked = locks.lock_places_among(place_ids, _may_be_named(blocked_too) & Q(resale=None))
    for (show_id, zone_id), count in standing.items():
        locked += locks.lock_places(_free_in(show_id, zone_id) & Q(resale=None), first_unlocked=count)
    return locked


def take(claim: Claim, booking: Booking) -> None:
    """Hold the claimed places for the booking, and free what it no longer wants."""
    if new_ids := [place.id for place in claim.places if place.booking_id is None]:
        unowned = _NO_BOOKING.filter(id__in=new_ids)
        history.expect_rows(unowned.update(status=Place.Status.HELD, booking_id=booking.id), len(new_ids))
    free_places(booking, [place.id for place in claim.surplus])


def take_for_each(owners: Mapping[int, Booking]) -> None:
    """Hold each locked place, by id, for its new booking."""
    # A CASE with a branch for each booking would take longer to build than to run.
    ids, booking_ids = list(owners), [booking.id for booking in owners.values()]
    owner = RawSQL("(%s::bigint[])[array_position(%s::bigint[], id)]", [booking_ids, ids])
    unowned = _NO_BOOKING.filter(id__in=ids)
    history.expect_rows(unowned.update(status=Place.Status.HELD, booking=owner), len(owners))


def keep_trying(attempt: Callable[[bool], T], *, buyer: str = "") -> T:
    """Run a claiming transaction until it succeeds or `clear_the_way` refuses. It is passed `wait`."""
    wait = False
    for _round in range(MAX_ROUNDS):
        try:
            return attempt(wait)
        except Short as short:
            wait = not clear_the_way(*short.demands, buyer=buyer)
        except Lacking as lack:
            if not lack.overdue:
                raise lack.refusal from None
            for show_id, booking_id in lack.overdue:
                expire(show_id=show_id, booking_id=booking_id)
    raise Busy


# The buyer's own live hold is no obstacle: a new choice replaces it.
_OWN = f"""b.buyer = %(buyer)s AND b.buyer <> '' AND b.channel IN ('web', 'counter', 'renewal', 'api')
          AND {LIVE_HOLD}"""
_SEATS_IN_THE_WAY = f"""
    SELECT p.id, CASE WHEN {OVERDUE_HOLD} THEN ARRAY[b.id, b.show_id] END, coalesce(b.buyer, ''),
           (b.status = 'held' AND b.expires_at < statement_timestamp() + interval '1 second') IS NOT TRUE
    FROM bookings_place p LEFT JOIN bookings_booking b ON b.id = p.booking_id
    WHERE p.id = ANY(%(seats)s) AND p.status <> 'free' AND ({_OWN}) IS NOT TRUE
      AND NOT (%(blocked_too)s AND p.status = 'blocked' AND p.block <> 'withdrawn')
"""
# One statement, so a place that moves from overdue to free meanwhile is counted exactly once.
# The range and the order are there for the planner: see `_free_in`.
_STANDING_LEFT = f"""
    SELECT (SELECT count(*) FROM (
                SELECT FROM bookings_place
                WHERE show_id = %(show)s AND zone_id BETWEEN %(zone)s AND %(zone)s AND status = 'free'
                ORDER BY zone_id, resale_id NULLS FIRST, id LIMIT %(quantity)s) free)
           + (SELECT count(*) FROM bookings_booking b JOIN bookings_place p ON p.booking_id = b.id
              WHERE b.show_id = %(show)s AND p.zone_id = %(zone)s AND {_OWN}),
           ARRAY(SELECT b.id FROM bookings_booking b
                 WHERE b.show_id = %(show)s AND {OVERDUE_HOLD} AND EXISTS (
                     SELECT FROM bookings_place p WHERE p.booking_id = b.id AND p.zone_id = %(zone)s)
                 ORDER BY b.expires_at LIMIT %(most)s)
"""


def clear_the_way(*demands: Demand, buyer: str = "") -> bool:
    """Raise if others have what is demanded. Otherwise expire what is overdue in its way, and say if any was.

    Bookings are expired whole, one transaction each. Taking single rows from them would deadlock
    against their late payments.
    """
    # The show of each overdue booking.
    overdue: dict[int, int] = {}
    if seats := [place_id for demand in demands for place_id in demand.seats]:
        blocked_too = all(demand.blocked_too for demand in demands)
        (obstacles,) = rows.run(
            _SEATS_IN_THE_WAY, {"seats": seats, "buyer": buyer, "blocked_too": blocked_too}
        )
        if taken := [place_id for place_id, ended, *_owner in obstacles if ended is None]:
            owners = {place_id: owner for place_id, _ended, owner, lasts in obstacles if lasts}
            raise SeatsTaken(taken, owners)
        overdue.update(ended for _place, ended, *_owner in obstacles)
    for demand in demands:
        for zone_id, quantity in demand.standing.items():
            wanted = {"show": demand.show_id, "zone": zone_id, "quantity": quantity, "buyer": buyer}
            most = max(quantity, MIN_EXPIRED_PER_ROUND)
            [[(remaining, overdue_ids)]] = rows.run(_STANDING_LEFT, wanted | {"most": most})
            if remaining < quantity and not overdue_ids:
                raise SoldOut(zone_id=zone_id, remaining=remaining)
            overdue |= dict.fromkeys(overdue_ids, demand.show_id)
    for booking_id, show_id in sorted(overdue.items()):
        expire(show_id=show_id, booking_id=booking_id)
    return bool(overdue)


def places_of_seats(show_ids: Collection[int], seat_ids: Collection[int]) -> dict[tuple[int, int], SeatPlace]:
    """By show and seat, with no lock."""
    if not seat_ids:
        return {}
    (found,) = rows.run(
        """SELECT show_id, seat_id, id, status = 'free' FROM bookings_place
           WHERE show_id = ANY(%s) AND seat_id = ANY(%s)""",
        [list(show_ids), list(seat_ids)],
    )
    return {(show_id, seat_id): SeatPlace(*place) for show_id, seat_id, *place in found}

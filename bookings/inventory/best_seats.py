"""Which seats to suggest. Pure functions over a hall and the set of place ids that are free."""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Collection, Container, Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import accumulate, islice
from operator import attrgetter

from bookings.inventory.halls import Hall, ShowSeat
from venues.models import Seat

Block = list[ShowSeat]

# In seat widths: further than any hall is deep, so a restricted view is given out last.
RESTRICTED_VIEW_PENALTY = 10_000
# In seat widths. The search for other seats widens in these steps, so a stadium costs no more than a hall.
NEARBY = (3, 12, 50, math.inf)


@dataclass(frozen=True)
class Party:
    size: int
    zone_ids: frozenset[int]
    # Wheelchair spaces, and the companion seats beside them, go only to a party that asks.
    wheelchairs: int = 0


@lru_cache(maxsize=128)
def _ranked_starts(hall: Hall, party: Party) -> list[int]:
    """The first place of each block that suits the party, the best first."""
    seats, size = hall.in_order, party.size
    cost = [
        0.0,
        *accumulate(e.seat.distance + RESTRICTED_VIEW_PENALTY * e.seat.restricted_view for e in seats),
    ]
    barred = [0, *accumulate(not _suits(entry, party) for entry in seats)]
    spaces = [0, *accumulate(entry.seat.access == Seat.Access.WHEELCHAIR for entry in seats)]
    starts = [
        start
        for start in range(len(seats) - size + 1)
        if seats[start].seat.run == seats[start + size - 1].seat.run
        and barred[start + size] == barred[start]
        and spaces[start + size] - spaces[start] == party.wheelchairs
    ]
    starts.sort(key=lambda start: round(cost[start + size] - cost[start], 4))
    if party.wheelchairs:
        starts.sort(key=lambda start: -_accompanied(hall, place_ids(seats[start : start + size])))
    return [seats[start].place_id for start in starts]


def _accompanied(hall: Hall, chosen: Collection[int]) -> int:
    """How many of the chosen wheelchair spaces come with their companion seat."""
    return len({hall.space_of.get(place_id) for place_id in chosen}.intersection(chosen))


def lone_companions(hall: Hall, chosen: Collection[int], free: Container[int]) -> list[ShowSeat]:
    """The chosen companion seats whose wheelchair space would stay free, with no other chosen beside them."""

    def is_chosen_space(entry: ShowSeat) -> bool:
        return entry.place_id in chosen and entry.seat.access == Seat.Access.WHEELCHAIR

    return [
        hall.seats[place_id]
        for place_id in chosen
        if (space := hall.space_of.get(place_id))
        and space in free
        and space not in chosen
        and not any(map(is_chosen_space, hall.neighbours(place_id)))
    ]


def _suits(entry: ShowSeat, party: Party) -> bool:
    return entry.zone_id in party.zone_ids and bool(party.wheelchairs or not entry.seat.access)


def free_blocks(hall: Hall, party: Party, free: Container[int]) -> Iterator[Block]:
    """Every free block, side by side with no aisle between, the best first."""
    # Late in a stadium's sale most starts are taken, and `filter` passes them far faster than a loop.
    for start in filter(free.__contains__, _ranked_starts(hall, party)):
        block = hall.block_from(start, party.size)
        if block[-1].place_id not in free or not all(entry.place_id in free for entry in block):
            continue
        if not (party.wheelchairs and lone_companions(hall, place_ids(block), free)):
            yield block


def good_blocks(hall: Hall, party: Party, free: Container[int], *, count: int, tidy: bool) -> list[Block]:
    """Up to `count` of the best blocks that do not overlap. With `tidy`, ones that strand no seat, if any."""
    blocks: list[Block] = []
    used: set[int] = set()
    if party.wheelchairs:
        # Only the best: a second best may lack the companion seat, and a stranded seat matters less.
        return list(islice(free_blocks(hall, party, free), 1))
    for block in free_blocks(hall, party, free):
        ids = place_ids(block)
        if used.isdisjoint(ids) and not (tidy and stranded(hall, ids, free)):
            blocks.append(block)
            used.update(ids)
            if len(blocks) == count:
                break
    return blocks or (good_blocks(hall, party, free, count=count, tidy=False) if tidy else [])


def fewest_groups(hall: Hall, party: Party, free: Collection[int]) -> list[Block]:
    """Seats for a party that cannot sit together. Taking the longest stretch each time needs the fewest."""
    left = set(free)
    groups: list[Block] = []
    missing = size = party.size
    while missing and size:
        if block := next(free_blocks(hall, Party(size, party.zone_ids), left), None):
            groups.append(block)
            left.difference_update(place_ids(block))
            missing -= size
            size = min(size, missing)
        else:
            size -= 1
    return groups


def stranded(hall: Hall, chosen: Collection[int], free: Container[int]) -> list[ShowSeat]:
    """The ordinary seats that the choice would leave free with no free neighbour."""

    def stays_free(entry: ShowSeat) -> bool:
        return entry.place_id in free and entry.place_id not in chosen

    beside = {entry.place_id: entry for place_id in chosen for entry in hall.neighbours(place_id)}
    return [
        entry
        for entry in beside.values()
        if stays_free(entry)
        and not entry.seat.access
        and not any(map(stays_free, hall.neighbours(entry.place_id)))
    ]


def nearest_equal(hall: Hall, chosen: Block, free: Container[int], *, tidy: bool) -> Block | None:
    """Free seats together, as many as were chosen and in the same zone, as near to them as can be."""
    wheelchairs = sum(entry.seat.access == Seat.Access.WHEELCHAIR for entry in chosen)
    party = Party(len(chosen), frozenset(entry.zone_id for entry in chosen), wheelchairs)
    zones = sorted(entry.zone_id for entry in chosen)
    accompanied = _accompanied(hall, place_ids(chosen))
    restricted = any(entry.seat.restricted_view for entry in chosen)

    def is_equal(block: Block) -> bool:
        ids = place_ids(block)
        return (
            all(place_id in free for place_id in ids)
            and _fits(block, party)
            and _accompanied(hall, ids) >= accompanied
            and not lone_companions(hall, ids, free)
            and sorted(entry.zone_id for entry in block) == zones
            and (restricted or not any(entry.seat.restricted_view for entry in block))
            and not (tidy and stranded(hall, ids, free))
        )

    x, y = _middle(chosen)

    def distance(block: Block) -> float:
        one, other = block[0].seat, block[-1].seat
        return math.hypot((one.x + other.x) / 2 - x, (one.y + other.y) / 2 - y)

    for widths in NEARBY:
        # A block's first seat is further off than its middle.
        starts = filter(free.__contains__, _places_within(hall, x, y, (widths + party.size) * hall.pitch))
        blocks = sorted((hall.block_from(start, party.size) for start in starts), key=distance)
        if (nearest := next(filter(is_equal, blocks), None)) and distance(nearest) <= widths * hall.pitch:
            return nearest
    return None


def _fits(block: Block, party: Party) -> bool:
    return (
        len(block) == party.size
        and block[0].seat.run == block[-1].seat.run
        and all(_suits(entry, party) for entry in block)
        and sum(entry.seat.access == Seat.Access.WHEELCHAIR for entry in block) == party.wheelchairs
    )


# Everyone who lost the same seats asks the same question.
@lru_cache(maxsize=32)
def _places_within(hall: Hall, x: float, y: float, reach: float) -> list[int]:
    """Those in a square around the point, with the seats nearest the stage first."""
    seats, x_of = hall.left_to_right, attrgetter("seat.x")
    strip = seats[bisect_left(seats, x - reach, key=x_of) : bisect_right(seats, x + reach, key=x_of)]
    square = (entry for entry in strip if abs(entry.seat.y - y) <= reach)
    return place_ids(sorted(square, key=attrgetter("seat.distance", "place_id")))


def place_ids(block: Block) -> list[int]:
    return [entry.place_id for entry in block]


def _middle(block: Block) -> tuple[float, float]:
    return sum(entry.seat.x for entry in block) / len(block), sum(entry.seat.y for entry in block) / len(
        block
    )

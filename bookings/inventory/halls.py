"""A venue's seats as one show sells them."""

import math
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from operator import itemgetter

from venues.models import Seat
from venues.plans.arrange import seat_pitch
from venues.plans.plan import Plan, PlanSeat

# In seat widths. A companion seat further than this from every wheelchair space belongs to none.
COMPANION_REACH = 3.5


@dataclass(frozen=True, slots=True)
class ShowSeat:
    place_id: int
    zone_id: int
    seat: PlanSeat


@dataclass(frozen=True, eq=False)
class Hall:
    """A venue's plan joined to one show's places. `seats` is by place id, in reading order.

    A series has no places, so its hall has the seats' own ids in their stead.
    """

    plan: Plan
    seats: dict[int, ShowSeat]

    @cached_property
    def in_order(self) -> list[ShowSeat]:
        return list(self.seats.values())

    @cached_property
    def by_seat_id(self) -> dict[int, ShowSeat]:
        """In the order of those ids."""
        return dict(sorted(((each.seat.id, each) for each in self.in_order), key=itemgetter(0)))

    @cached_property
    def has_access_seats(self) -> bool:
        return any(seat.access for seat in self.plan.seats)

    @cached_property
    def access_by_zone(self) -> dict[int, set[int]]:
        """The place ids of wheelchair spaces and companion seats."""
        zones: dict[int, set[int]] = {}
        for entry in self.in_order:
            if entry.seat.access:
                zones.setdefault(entry.zone_id, set()).add(entry.place_id)
        return zones

    @cached_property
    def space_of(self) -> dict[int, int]:
        """The wheelchair space that each companion seat goes with, by place id: the nearest of its section.

        As far as the numbers allow, each space has a companion seat of its own.
        """
        pairs = []
        for seats in self.sections.values():
            spaces = [entry for entry in seats if entry.seat.access == Seat.Access.WHEELCHAIR]
            companions = [entry for entry in seats if entry.seat.access == Seat.Access.COMPANION]
            for companion, space in product(companions, spaces):
                one, other = companion.seat, space.seat
                if (widths := math.dist((one.x, one.y), (other.x, other.y)) / self.pitch) <= COMPANION_REACH:
                    pairs.append(((one.row != other.row, round(widths)), companion.place_id, space.place_id))
        pairs.sort(key=itemgetter(0))
        space_of: dict[int, int] = {}
        for _nearness, companion_id, space_id in pairs:
            if space_id not in space_of.values():
                space_of.setdefault(companion_id, space_id)
        return {companion_id: space_id for _nearness, companion_id, space_id in reversed(pairs)} | space_of

    @cached_property
    def _positions(self) -> dict[int, int]:
        return {place_id: position for position, place_id in enumerate(self.seats)}

    @cached_property
    def pitch(self) -> float:
        return seat_pitch(self.plan.seats)

    @cached_property
    def left_to_right(self) -> list[ShowSeat]:
        return sorted(self.in_order, key=lambda entry: entry.seat.x)

    def block_from(self, place_id: int, size: int) -> list[ShowSeat]:
        """That many seats in reading order, whatever lies between them."""
        position = self._positions[place_id]
        return self.in_order[position : position + size]

    def neighbours(self, place_id: int) -> list[ShowSeat]:
        """The seats to either side, unless an aisle or the row's end comes first."""
        position, run = self._positions[place_id], self.seats[place_id].seat.run
        around = self.in_order[max(position - 1, 0) : position + 2]
        return [entry for entry in around if entry.seat.run == run and entry.place_id != place_id]

    @cached_property
    def sections(self) -> dict[str, list[ShowSeat]]:
        sections: dict[str, list[ShowSeat]] = {}
        for entry in self.seats.values():
            sections.setdefault(entry.seat.section, []).append(entry)
        return sections

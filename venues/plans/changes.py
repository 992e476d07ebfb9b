"""What differs between two plans, for a preview before saving and a report afterwards."""

import math
from dataclasses import dataclass, field

from venues.plans.plan import Plan, PlanSeat

# Spreadsheets round positions. Less than this is not a move.
SAME_PLACE = 0.001
EXAMPLES = 3


@dataclass(slots=True)
class Changes:
    """`removed` holds seats of the old plan. The other lists hold seats of the new one."""

    added: list[PlanSeat] = field(default_factory=list)
    removed: list[PlanSeat] = field(default_factory=list)
    moved: list[PlanSeat] = field(default_factory=list)
    rezoned: list[PlanSeat] = field(default_factory=list)
    # Access, view or labels differ.
    remarked: list[PlanSeat] = field(default_factory=list)
    zones_added: list[str] = field(default_factory=list)
    zones_removed: list[str] = field(default_factory=list)
    # The colour differs, or whether it is for sale.
    zones_changed: list[str] = field(default_factory=list)
    shapes_changed: bool = False

    def __bool__(self) -> bool:
        return bool(self.lines)

    @property
    def lines(self) -> list[str]:
        """One sentence for each kind of change."""
        seats = (
            (self.added, "added"),
            (self.removed, "removed"),
            (self.moved, "moved"),
            (self.rezoned, "put in another zone"),
            (self.remarked, "marked or labelled differently"),
        )
        zones = (
            (self.zones_added, "added"),
            (self.zones_removed, "removed"),
            (self.zones_changed, "changed in colour or sale"),
        )
        lines = [
            f"{counted(len(some), 'seat')} {what}: {name_some_seats(some)}." for some, what in seats if some
        ]
        lines += [f"{counted(len(some), 'zone')} {what}: {name_some(some)}." for some, what in zones if some]
        if self.shapes_changed:
            lines.append("The stage, walls or labels changed.")
        return lines

    @property
    def summary(self) -> str:
        return "\n".join(self.lines) or "Nothing changed."


def compare(old: Plan, new: Plan) -> Changes:
    changes = Changes(shapes_changed=old.shapes != new.shapes)
    unmatched = {seat.key: seat for seat in old.seats}
    for seat in new.seats:
        before = unmatched.pop(seat.key, None)
        if before is None:
            changes.added.append(seat)
            continue
        if math.hypot(seat.x - before.x, seat.y - before.y) > SAME_PLACE:
            changes.moved.append(seat)
        if seat.zone != before.zone:
            changes.rezoned.append(seat)
        if _marks(seat) != _marks(before):
            changes.remarked.append(seat)
    changes.removed = list(unmatched.values())

    old_zones = {zone.name: zone for zone in old.zones}
    new_zones = {zone.name: zone for zone in new.zones}
    changes.zones_added = [name for name in new_zones if name not in old_zones]
    changes.zones_removed = [name for name in old_zones if name not in new_zones]
    changes.zones_changed = [name for name, zone in new_zones.items() if old_zones.get(name, zone) != zone]
    return changes


def _marks(seat: PlanSeat) -> tuple[str, bool, str, str]:
    return seat.access, seat.restricted_view, seat.row_label, seat.seat_label


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def name_some_seats(seats: list[PlanSeat]) -> str:
    return name_some([seat.name for seat in seats[:EXAMPLES]], len(seats))


def name_some(names: list[str], total: int = 0) -> str:
    rest = (total or len(names)) - EXAMPLES
    return "; ".join(names[:EXAMPLES]) + (f" and {rest:,} more" if rest > 0 else "")

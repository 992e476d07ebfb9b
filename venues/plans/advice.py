"""Things in a usable plan that staff should look at before they sell it."""

import re
from collections import Counter
from itertools import product

from venues.plans.arrange import seat_pitch
from venues.plans.changes import counted, name_some, name_some_seats
from venues.plans.plan import Plan, PlanSeat
from venues.plans.validate import quoted

# Seats nearer than this, in seat widths, are drawn on top of each other.
OVERLAP_PITCHES = 0.5

_UNSELLABLE = re.compile(
    r"\b(not (for |on )?(sale|sold|available|bookable)|no sale|do not sell|unavailable|unsellable|blocked"
    r"|house seats?|killed|gesperrt|kein verkauf|unverkäuflich"
    r"|nicht (im |zum )?(verkauf|verfügbar|buchbar)\w*"
    r"|hors vente|bloquée?s?|niet te koop|no disponible)\b"
)
_MACHINE_ID = re.compile(r"[0-9a-f]{8}-[0-9a-f-]{27}|(?=.*[0-9])[0-9a-f]{12,}|([a-z]+[-_])?[0-9]{4,}")


def looks_unsellable(zone_name: str) -> bool:
    return bool(_UNSELLABLE.search(re.sub("[-_]", " ", zone_name.casefold())))


def advice(plan: Plan) -> list[str]:
    notes = []
    if not any(shape.is_stage for shape in plan.shapes):
        notes.append("The plan has no stage, so the first row counts as the front.")
    if overlapping := _overlapping(plan.seats):
        notes.append(
            f"{counted(len(overlapping), 'seat')} on top of another: {name_some_seats(overlapping)}."
        )
    row_sizes = Counter((seat.section, seat.row) for seat in plan.seats)
    if len(row_sizes) == len(plan.seats) > 2:
        notes.append(
            "Every row has just one seat. Each seat needs its own entry: ranges and counts are not read."
        )

    colours = Counter(zone.colour for zone in plan.zones)
    for zones, note in (
        ([zone for zone in plan.zones if not zone.for_sale], "Not for sale"),
        (
            [zone for zone in plan.zones if _MACHINE_ID.fullmatch(zone.name.lower())],
            "Buyers will see these zone names, which look like machine ids",
        ),
        (
            [zone for zone in plan.zones if colours[zone.colour] > 1],
            "These zones share a colour with another",
        ),
    ):
        if zones:
            notes.append(f"{note}: {name_some([quoted(zone.name) for zone in zones])}.")
    return notes


def _overlapping(seats: list[PlanSeat]) -> list[PlanSeat]:
    reach = OVERLAP_PITCHES * seat_pitch(seats)
    grid: dict[tuple[int, int], list[PlanSeat]] = {}
    found = []
    for seat in seats:
        # Squares twice the reach wide: whatever is in reach lies in the four nearest.
        column, line = seat.x / (2 * reach), seat.y / (2 * reach)
        near = product((round(column) - 1, round(column)), (round(line) - 1, round(line)))
        others = [other for square in near for other in grid.get(square, ())]
        if any((seat.x - other.x) ** 2 + (seat.y - other.y) ** 2 < reach**2 for other in others):
            found.append(seat)
        else:
            grid.setdefault((int(column // 1), int(line // 1)), []).append(seat)
    return found

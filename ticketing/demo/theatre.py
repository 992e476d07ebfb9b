"""The sample theatre: curved stalls with two aisles, a circle behind them and boxes at the sides."""

import math
from collections.abc import Iterator

from venues.plans.plan import Plan, PlanSeat, PlanZone, Shape

PREMIUM, STANDARD, VALUE, BOXES = "Premium", "Standard", "Value", "Boxes"

_PITCH = 30
_ROW_DEPTH = 38
_AISLE = 2.2 * _PITCH
# Every row is an arc about this point, behind the stage.
_FOCUS_Y = -560
_STALLS_RADIUS = 740
_CIRCLE_RADIUS = 1290
# Half the angle that the centre block spans. It is the same in every row, so the aisles are straight.
_CENTRE_ANGLE = 0.185
# Seats in each side block, by row. Like most theatres, it has no row I.
_STALLS = dict(zip("ABCDEFGHJKLM", (5, 5, 5, 6, 6, 6, 7, 7, 7, 8, 8, 8), strict=True))
_CIRCLE = dict(zip("ABCDE", (9, 9, 9, 8, 7), strict=True))


def theatre_plan() -> Plan:
    boxes, box_walls = _boxes()
    return Plan(
        seats=[*_stalls(), *_circle(), *boxes],
        zones=[
            PlanZone(PREMIUM, "#c2415d"),
            PlanZone(STANDARD, "#3b7dd8"),
            PlanZone(VALUE, "#1f9077"),
            PlanZone(BOXES, "#a67c00"),
        ],
        shapes=[_stage(), _parapet(), *box_walls],
    )


def _on_arc(radius: float, along: float) -> list[float]:
    angle = along / radius
    return [round(radius * math.sin(angle), 1), round(_FOCUS_Y + radius * math.cos(angle), 1)]


def _row(section: str, name: str, radius: float, side: int) -> list[PlanSeat]:
    half = _CENTRE_ANGLE * radius
    gaps = int(2 * half / _PITCH)
    centre = [half * (2 * index / gaps - 1) for index in range(gaps + 1)]
    right = [half + _AISLE + _PITCH * index for index in range(side)]
    places = (_on_arc(radius, along) for along in [-along for along in reversed(right)] + centre + right)
    return [PlanSeat(section, name, str(number), STANDARD, x, y) for number, (x, y) in enumerate(places, 1)]


def _stalls() -> Iterator[PlanSeat]:
    for depth, (name, side) in enumerate(_STALLS.items()):
        row = _row("Stalls", name, _STALLS_RADIUS + depth * _ROW_DEPTH, side)
        if name <= "H":
            for seat in row[side:-side]:
                seat.zone = PREMIUM
        if name >= "L":
            for seat in row[:side] + row[-side:]:
                seat.zone = VALUE
        if name in ("A", "M"):
            row[side - 1].access = row[-side].access = "wheelchair"
            row[side - 2].access = row[1 - side].access = "companion"
        yield from row


def _circle() -> Iterator[PlanSeat]:
    for depth, (name, side) in enumerate(_CIRCLE.items()):
        row = _row("Circle", name, _CIRCLE_RADIUS + depth * _ROW_DEPTH, side)
        for index, seat in enumerate(row):
            in_centre = side <= index < len(row) - side
            seat.zone = PREMIUM if in_centre and name == "A" else STANDARD if name <= "B" else VALUE
        if name <= "C":
            for seat in (row[0], row[-1]):
                seat.zone, seat.restricted_view = VALUE, True
        yield from row


def _boxes() -> tuple[list[PlanSeat], list[Shape]]:
    """Three on each wall, following the fan of the stalls."""
    seats, walls = [], []
    lean = math.radians(19)
    for box in range(6):
        wall = -1 if box < 3 else 1
        dx, dy = wall * math.sin(lean), math.cos(lean)
        x, y = wall * 425 + dx * 165 * (box % 3), 70 + dy * 165 * (box % 3)
        name = str(box + 1)
        for index in range(3):
            place = round(x + dx * _PITCH * index, 1), round(y + dy * _PITCH * index, 1)
            section = "Left boxes" if wall < 0 else "Right boxes"
            seats.append(PlanSeat(section, name, str(index + 1), BOXES, *place, row_label=f"Box {name}"))
        corners = [
            [round(along * dx + across * dy, 1), round(along * dy - across * dx, 1)]
            for along, across in ((-44, -24), (-44, 24), (104, 24), (104, -24))
        ]
        walls.append(Shape("polygon", round(x, 1), round(y, 1), points=corners, filled=False))
    return seats, walls


def _stage() -> Shape:
    apron = [_on_arc(_STALLS_RADIUS - 70, along) for along in range(280, -281, -20)]
    outline = [[-235.0, -20.0], [235.0, -20.0], *apron]
    return Shape(
        "polygon", 0.0, 0.0, points=outline, text="Stage", text_y=42.0, text_size=26.0, is_stage=True
    )


def _parapet() -> Shape:
    front = [_on_arc(_CIRCLE_RADIUS - 36, along) for along in range(-560, 561, 40)]
    back = [_on_arc(_CIRCLE_RADIUS - 30, along) for along in range(560, -561, -40)]
    return Shape("polygon", 0.0, 0.0, points=front + back)

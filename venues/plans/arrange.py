"""Works out from positions alone which seats are neighbours, and how good each one is.

Seat numbers run backwards, skip, or go odd on one side and even on the other, so they only break ties.
"""

import math
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise
from statistics import fmean, median_low

from venues.plans.plan import Plan, PlanSeat, Shape

# The spacing of plans that we lay out, and of one too small to measure.
DEFAULT_PITCH = 30.0
# Wheelchair spaces and hand-placed seats stretch a gap a little. An aisle adds about half a seat or more.
AISLE_PITCHES = 1.4
# Two seats off the centre line are as bad as one seat further back.
OFF_CENTRE_PENALTY = 0.5

NaturalKey = tuple[tuple[tuple[int, int, str], ...], str]
Row = list[PlanSeat]


@lru_cache(maxsize=8192)
def natural_key(text: str) -> NaturalKey:
    """Sorts 10 after 9 and AA after Z. Words of four letters or more sort as in a dictionary."""
    parts = []
    for digits, letters in re.findall(r"([0-9]+)|([^\W0-9_]+)", text):
        if digits:
            digits = digits.lstrip("0")
            parts.append((0, len(digits), digits))
        else:
            parts.append((1, min(len(letters), 4), letters.casefold()))
    return tuple(parts), text


def arrange(plan: Plan) -> None:
    """Sort the seats into reading order, and set `run` and `distance` on each."""
    sections = rows_by_section(plan.seats)
    rows = [row for section in sections for row in section]
    if not rows:
        return
    plan.seats[:] = [seat for row in rows for seat in row]
    _number_runs(sections)
    pitch = _pitch(rows)
    shape = next((shape for shape in plan.shapes if shape.is_stage), None)
    stage = _stage_of(shape) if shape else _stage_before(rows[0], plan.seats, pitch)
    _measure_distances(plan.seats, stage, pitch)


def seat_pitch(seats: Iterable[PlanSeat]) -> float:
    """The typical distance between neighbours, always above zero. The seats may come in any order."""
    return _pitch([row for section in rows_by_section(seats) for row in section])


def rows_by_section(seats: Iterable[PlanSeat]) -> list[list[Row]]:
    """Sections as they first appear, their rows in natural order, and each row from end to end."""
    sections: dict[str, dict[str, Row]] = {}
    for seat in seats:
        sections.setdefault(seat.section, {}).setdefault(seat.row, []).append(seat)
    return [[_along(rows[name]) for name in sorted(rows, key=natural_key)] for rows in sections.values()]


def _along(seats: Row) -> Row:
    """From left to right, or from the top down where the row stands upright."""
    by_number = sorted(seats, key=lambda seat: natural_key(seat.number))
    if len(seats) == 1:
        return by_number
    mid_x, mid_y = _middle(seats)
    far = max(by_number, key=lambda seat: math.hypot(seat.x - mid_x, seat.y - mid_y))
    other = max(by_number, key=lambda seat: _gap(seat, far))
    dx, dy = other.x - far.x, other.y - far.y
    row = sorted(by_number, key=lambda seat: seat.x * dx + seat.y * dy)
    if sum(_gaps(row)) > 1.1 * _gap(far, other):
        # A horseshoe or a table doubles back on any axis. The shortest walk is the true order.
        ring = sorted(by_number, key=lambda seat: math.atan2(seat.y - mid_y, seat.x - mid_x))
        opening = max(range(len(ring)), key=lambda index: _gap(ring[index - 1], ring[index]))
        walks = (by_number, row, ring[opening:] + ring[:opening])
        row = min(walks, key=lambda walk: round(sum(_gaps(walk)), 3))
    dx, dy = row[-1].x - row[0].x, row[-1].y - row[0].y
    return row[::-1] if (dx if abs(dx) >= abs(dy) else dy) < 0 else row


def _middle(seats: Sequence[PlanSeat]) -> tuple[float, float]:
    return fmean([seat.x for seat in seats]), fmean([seat.y for seat in seats])


def _gap(one: PlanSeat, other: PlanSeat) -> float:
    return math.hypot(one.x - other.x, one.y - other.y)


def _gaps(row: Row) -> list[float]:
    return [math.hypot(one.x - other.x, one.y - other.y) for one, other in pairwise(row)]


def _usual(gaps: Iterable[float]) -> float:
    """Seats on top of each other say nothing about spacing. Zero if nothing else is left."""
    return median_low([gap for gap in gaps if gap > 1e-6] or [0.0])


def _pitch(rows: list[Row]) -> float:
    within_rows = _usual(gap for row in rows for gap in _gaps(row))
    return within_rows or _usual(_gaps([row[0] for row in rows])) or DEFAULT_PITCH


def _number_runs(sections: list[list[Row]]) -> None:
    run = 0
    for rows in sections:
        row_gaps = [_gaps(row) for row in rows]
        section_pitch = _usual(gap for gaps in row_gaps for gap in gaps)
        for row, gaps in zip(rows, row_gaps, strict=True):
            # A row of two or three may be mostly aisle, so its section knows the spacing better.
            pitch = _usual(gaps) if len(gaps) > 2 else section_pitch
            run += 1
            row[0].run = run
            for seat, gap in zip(row[1:], gaps, strict=True):
                run += gap > AISLE_PITCHES * pitch
                seat.run = run


@dataclass(frozen=True, slots=True)
class _Stage:
    x: float
    y: float
    half_width: float
    half_depth: float
    angle: float

    def locate(self, x: float, y: float) -> tuple[float, float]:
        """A point as seen from the middle of the stage, along its width and its depth."""
        return _turn(x - self.x, y - self.y, -self.angle)


def _turn(x: float, y: float, angle: float) -> tuple[float, float]:
    cos, sin = math.cos(angle), math.sin(angle)
    return x * cos - y * sin, x * sin + y * cos


def _stage_of(shape: Shape) -> _Stage:
    width, depth = shape.width, shape.height
    if shape.kind == "rectangle":
        middle = (width / 2, depth / 2)
    elif shape.kind == "polygon" and shape.points:
        xs, ys = zip(*shape.points, strict=True)
        width, depth = max(xs) - min(xs), max(ys) - min(ys)
        middle = (min(xs) + width / 2, min(ys) + depth / 2)
    elif shape.kind == "text":
        middle = (shape.text_x, shape.text_y)
    else:
        middle = (0.0, 0.0)
    angle = math.radians(shape.rotation)
    dx, dy = _turn(*middle, angle)
    return _Stage(shape.x + dx, shape.y + dy, abs(width) / 2, abs(depth) / 2, angle)


def _stage_before(first_row: Row, seats: Row, pitch: float) -> _Stage:
    """A line in front of the house, parallel to its first row."""
    start, end = first_row[0], first_row[-1]
    angle = math.atan2(end.y - start.y, end.x - start.x)
    across, house = _turn(*_middle(seats), -angle)
    depths = [_turn(seat.x, seat.y, -angle)[1] for seat in seats]
    house_is_beyond = _turn(*_middle(first_row), -angle)[1] <= house + 1e-6
    front = min(depths) - pitch if house_is_beyond else max(depths) + pitch
    return _Stage(*_turn(across, front, angle), _gap(start, end) / 2, 0.0, angle)


def _measure_distances(seats: Row, stage: _Stage, pitch: float) -> None:
    across, deep = stage.locate(*_middle(seats))
    beside, before = abs(across) - stage.half_width, abs(deep) - stage.half_depth
    # With the house all round the stage, the centre line is its halfway line.
    faces_front = before >= beside if max(beside, before) > 0 else stage.half_width >= stage.half_depth
    for seat in seats:
        across, deep = stage.locate(seat.x, seat.y)
        away = math.hypot(max(abs(across) - stage.half_width, 0), max(abs(deep) - stage.half_depth, 0))
        off_centre = abs(across if faces_front else deep)
        seat.distance = round((away + OFF_CENTRE_PENALTY * off_centre) / pitch, 3)

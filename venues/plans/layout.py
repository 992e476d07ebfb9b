"""Gives positions and a stage to a plan that came as a bare list of seats."""

import math
import re
from dataclasses import dataclass

from venues.plans.arrange import DEFAULT_PITCH, natural_key
from venues.plans.plan import Plan, PlanSeat, Shape

ROW_DEPTH = 1.2 * DEFAULT_PITCH
# Room for row labels beside a section, and for its name in front.
SECTION_GAP = 3 * DEFAULT_PITCH
STAGE_DEPTH = 2 * DEFAULT_PITCH
# A theatre's few levels stand one behind another. More than this are a stadium's blocks, and go in a grid.
MAX_STACKED = 5
# Seats with no row are folded into lines of this many.
LINE_LENGTH = 30

_SIDES = {
    **dict.fromkeys(("left", "links", "gauche"), -1),
    **dict.fromkeys(("centre", "center", "middle", "mitte"), 0),
    **dict.fromkeys(("right", "rechts", "droite"), 1),
}


@dataclass(slots=True)
class _Block:
    # -1 for a section on the left, 1 for one on the right.
    side: int
    lines: list[list[PlanSeat]]

    @property
    def width(self) -> float:
        return DEFAULT_PITCH * max(map(len, self.lines))


def lay_out(plan: Plan) -> None:
    top = STAGE_DEPTH + SECTION_GAP
    bands = _bands(plan.seats)
    for band in bands:
        left = -_width(band) / 2
        for block in band:
            _place(block, left, top)
            left += block.width + SECTION_GAP
        top += ROW_DEPTH * (max(len(block.lines) for block in band) - 1) + SECTION_GAP
    width = max(0.6 * _width(bands[0]), 4 * DEFAULT_PITCH)
    stage = Shape("rectangle", -width / 2, 0.0, width, STAGE_DEPTH, text="Stage", is_stage=True)
    stage.text_x, stage.text_y = width / 2, STAGE_DEPTH / 2
    plan.shapes = [stage]


def _width(band: list[_Block]) -> float:
    return sum(block.width + SECTION_GAP for block in band) - SECTION_GAP


def _place(block: _Block, left: float, top: float) -> None:
    width = block.width
    for depth, line in enumerate(block.lines):
        # Side sections line up along their inner aisle.
        indent = (width - DEFAULT_PITCH * len(line)) * (1 - block.side) / 2
        for index, seat in enumerate(line):
            seat.x, seat.y = left + indent + DEFAULT_PITCH * (index + 0.5), top + ROW_DEPTH * depth


def _bands(seats: list[PlanSeat]) -> list[list[_Block]]:
    """The sections that stand side by side, from the front back."""
    sections: dict[str, dict[str, list[PlanSeat]]] = {}
    for seat in seats:
        sections.setdefault(seat.section, {}).setdefault(seat.row, []).append(seat)
    levels: dict[tuple[str, ...], list[_Block]] = {}
    for name, rows in sections.items():
        words = re.findall(r"\w+", name.casefold())
        side = next((_SIDES[word] for word in words if word in _SIDES), 0)
        lines = [line for row in sorted(rows, key=natural_key) for line in _lines(rows[row])]
        levels.setdefault(tuple(word for word in words if word not in _SIDES), []).append(_Block(side, lines))
    bands = [sorted(level, key=lambda block: block.side) for level in levels.values()]
    if len(bands) <= MAX_STACKED:
        return bands
    across = math.ceil(math.sqrt(len(bands)))
    return [
        [block for band in bands[at : at + across] for block in band] for at in range(0, len(bands), across)
    ]


def _lines(row: list[PlanSeat]) -> list[list[PlanSeat]]:
    if not _is_odd_and_even(row):
        row = sorted(row, key=lambda seat: natural_key(seat.number))
    if row[0].row:
        return [row]
    lines = [row[at : at + LINE_LENGTH] for at in range(0, len(row), LINE_LENGTH)]
    return [line[::-1] if index % 2 else line for index, line in enumerate(lines)]


def _is_odd_and_even(row: list[PlanSeat]) -> bool:
    """Whether the file lists the row as it stands, numbered outwards from the middle: 5 3 1 2 4 6."""
    if not all(seat.number.isdecimal() for seat in row):
        return False
    numbers = [int(seat.number) for seat in row]
    odd, even = (sorted(number for number in numbers if number % 2 == rest) for rest in (1, 0))
    return min(len(odd), len(even)) > 1 and numbers in (odd[::-1] + even, even[::-1] + odd)

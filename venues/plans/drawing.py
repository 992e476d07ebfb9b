"""Draws a plan as SVG. Colours come from the stylesheet, apart from those of the zones."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from html import escape
from itertools import groupby
from typing import NamedTuple

from venues.plans.plan import PlanSeat, Shape

Point = tuple[float, float]

# In seat pitches: room for the row labels.
MARGIN = 1.8
# Of an average letter, as a part of its height.
LETTER_WIDTH = 0.6


@dataclass(frozen=True)
class Frame:
    """The part of the plan that is shown."""

    x: float
    y: float
    width: float
    height: float

    @classmethod
    def around(
        cls, seats: Iterable[PlanSeat], shapes: Iterable[Shape], pitch: float, titles: Iterable["Title"] = ()
    ) -> "Frame":
        points = [(seat.x, seat.y) for seat in seats] + [
            point for shape in shapes for point in corners(shape)
        ]
        points += [point for title in titles for point in title.points]
        xs, ys = zip(*(points or [(0.0, 0.0)]), strict=True)
        margin = MARGIN * pitch
        return cls(
            min(xs) - margin, min(ys) - margin, max(xs) - min(xs) + 2 * margin, max(ys) - min(ys) + 2 * margin
        )

    @property
    def view_box(self) -> str:
        return " ".join(map(number, (self.x, self.y, self.width, self.height)))


def number(value: float) -> str:
    return f"{value:.6g}"


def corners(shape: Shape) -> list[Point]:
    """Points that enclose the shape, in plan coordinates."""
    if shape.kind == "polygon":
        local = [(x, y) for x, y in shape.points]
    elif shape.kind == "text":
        reach = len(shape.text) * shape.text_size * 0.35
        local = [(shape.text_x - reach, shape.text_y), (shape.text_x + reach, shape.text_y)]
    else:
        left, top = (-shape.width / 2, -shape.height / 2) if shape.kind == "ellipse" else (0, 0)
        local = [(left + dx, top + dy) for dx in (0, shape.width) for dy in (0, shape.height)]
    cos, sin = math.cos(math.radians(shape.rotation)), math.sin(math.radians(shape.rotation))
    return [(shape.x + x * cos - y * sin, shape.y + x * sin + y * cos) for x, y in local]


def draw_shapes(shapes: Iterable[Shape]) -> str:
    return "".join(map(_draw_shape, shapes))


def _draw_shape(shape: Shape) -> str:
    outline = {
        "rectangle": f'<rect width="{number(shape.width)}" height="{number(shape.height)}"/>',
        "ellipse": f'<ellipse rx="{number(shape.width / 2)}" ry="{number(shape.height / 2)}"/>',
        "polygon": f'<polygon points="{_points((x, y) for x, y in shape.points)}"/>',
        "text": "",
    }[shape.kind]
    text = draw_text(shape.text, (shape.text_x, shape.text_y), shape.text_size) if shape.text else ""
    look = "stage" if shape.is_stage else "solid" if shape.filled else "outline"
    place = f"translate({number(shape.x)} {number(shape.y)}) rotate({number(shape.rotation)})"
    return f'<g class="shape {look}" transform="{place}">{outline}{text}</g>'


def draw_text(text: str, at: Point, size: float) -> str:
    return f'<text x="{number(at[0])}" y="{number(at[1])}" font-size="{number(size)}">{escape(text)}</text>'


def draw_zones(seats: Sequence[PlanSeat], colours: Mapping[str, str], pitch: float) -> str:
    """A tinted band behind each stretch of seats, in its zone's colour. The seats are in reading order."""
    paths: dict[str, list[str]] = {}
    for (zone, _run), stretch in groupby(seats, key=lambda seat: (seat.zone, seat.run)):
        paths.setdefault(zone, []).append(f"M{_points((seat.x, seat.y) for seat in stretch)}h0")
    bands = "".join(
        f'<path stroke="{escape(colours[zone])}" d="{"".join(parts)}"/>'
        for zone, parts in paths.items()
        if zone in colours
    )
    return f'<g class="zones" stroke-width="{number(pitch * 0.98)}">{bands}</g>'


def draw_row_labels(seats: Sequence[PlanSeat], pitch: float) -> str:
    """Each row's name at both its ends, wherever no seat or other label is in the way."""
    labels = (
        draw_text(name, spot, pitch * min(0.48, 1.3 / len(name))) for name, spot in _row_labels(seats, pitch)
    )
    return f'<g class="row-labels">{"".join(labels)}</g>'


def _row_labels(seats: Sequence[PlanSeat], pitch: float) -> Iterator[tuple[str, Point]]:
    occupied = _Occupied(pitch * 0.85, [(seat.x, seat.y) for seat in seats])
    for (_section, name), members in groupby(seats, key=lambda seat: (seat.section, seat.row)):
        for spot in _beyond_the_ends(list(members), pitch) if name else ():
            if occupied.claim(spot):
                yield name, spot


class Title(NamedTuple):
    text: str
    at: Point
    size: float

    @property
    def points(self) -> list[Point]:
        """Along its middle, a letter's height apart."""
        steps = math.ceil(len(self.text) * LETTER_WIDTH / 2)
        return [(self.at[0] + step * self.size, self.at[1]) for step in range(-steps, steps + 1)]


def section_titles(seats: Sequence[PlanSeat], shapes: Sequence[Shape], pitch: float) -> list[Title]:
    """Each section's name beside its seats, clear of all else. None if the plan has one section."""
    sections: dict[str, list[PlanSeat]] = {}
    for seat in seats:
        sections.setdefault(seat.section, []).append(seat)
    if len(sections) == 1:
        return []
    taken = [(seat.x, seat.y) for seat in seats] + [spot for _name, spot in _row_labels(seats, pitch)]
    occupied = _Occupied(pitch, taken)
    boxes = [_box(corners(shape)) for shape in shapes if shape.is_stage or shape.kind == "text"]
    written = {shape.text.casefold() for shape in shapes}

    def is_clear(point: Point) -> bool:
        (x, y), gap = point, pitch / 2
        on_a_shape = any(x0 - gap < x < x1 + gap and y0 - gap < y < y1 + gap for x0, y0, x1, y1 in boxes)
        return occupied.is_free(point) and not on_a_shape

    titles = []
    for name, members in sections.items():
        ways = _ways_to_title(name, members, pitch) if name and name.casefold() not in written else ()
        if title := next((way for way in ways if all(map(is_clear, way.points))), None):
            titles.append(title)
            occupied.add(title.points)
    return titles


def _ways_to_title(name: str, seats: list[PlanSeat], pitch: float) -> Iterator[Title]:
    """The best first: above the section's middle or its left end, then to its sides, then below it."""
    left, top, right, bottom = _box([(seat.x, seat.y) for seat in seats])
    middle, level = (left + right) / 2, (top + bottom) / 2
    for size in (pitch * 0.8, pitch * 0.5):
        reach = len(name) * size * LETTER_WIDTH / 2
        for x in (middle, left + reach):
            # A curved row's middle is not as high as its ends.
            highest = min((seat.y for seat in seats if abs(seat.x - x) <= reach + pitch), default=top)
            yield Title(name, (x, highest - 1.1 * pitch), size)
        beside = reach + 2.5 * pitch
        for spot in ((left - beside, level), (right + beside, level), (middle, bottom + 1.1 * pitch)):
            yield Title(name, spot, size)


def _box(points: Sequence[Point]) -> tuple[float, float, float, float]:
    xs, ys = zip(*points, strict=True)
    return min(xs), min(ys), max(xs), max(ys)


def draw_titles(titles: Iterable[Title]) -> str:
    return f'<g class="section-titles">{"".join(draw_text(*title) for title in titles)}</g>'


def _beyond_the_ends(row: list[PlanSeat], pitch: float) -> Iterator[Point]:
    if len(row) == 1:
        yield row[0].x - pitch * 1.1, row[0].y
        return
    for end, inner in ((row[0], row[1]), (row[-1], row[-2])):
        if gap := math.hypot(end.x - inner.x, end.y - inner.y):
            step = pitch * 1.1 / gap
            yield end.x + (end.x - inner.x) * step, end.y + (end.y - inner.y) * step


class _Occupied:
    def __init__(self, clearance: float, points: Iterable[Point]) -> None:
        self._clearance = clearance
        self._cells: dict[tuple[int, int], list[Point]] = {}
        self.add(points)

    def add(self, points: Iterable[Point]) -> None:
        for point in points:
            self._cells.setdefault(self._cell(point), []).append(point)

    def _cell(self, point: Point) -> tuple[int, int]:
        return math.floor(point[0] / self._clearance), math.floor(point[1] / self._clearance)

    def is_free(self, point: Point) -> bool:
        column, row = self._cell(point)
        near = (self._cells.get((column + dx, row + dy), ()) for dx in (-1, 0, 1) for dy in (-1, 0, 1))
        return not any(math.dist(point, other) < self._clearance * 0.8 for cell in near for other in cell)

    def claim(self, point: Point) -> bool:
        if is_free := self.is_free(point):
            self.add([point])
        return is_free


def outline(seats: Iterable[PlanSeat]) -> str:
    """The convex hull of the seats, as the `points` of a polygon."""
    points = sorted({(seat.x, seat.y) for seat in seats})
    hull: list[Point] = []
    for half in (points, points[::-1]):
        chain: list[Point] = []
        for x, y in half:
            while len(chain) > 1 and not _turns_left(chain[-2], chain[-1], (x, y)):
                chain.pop()
            chain.append((x, y))
        hull += chain[:-1]
    return _points(hull or points * 2)


def _turns_left(a: Point, b: Point, c: Point) -> bool:
    return (b[0] - a[0]) * (c[1] - a[1]) > (b[1] - a[1]) * (c[0] - a[0])


def _points(points: Iterable[Point]) -> str:
    return " ".join(f"{number(x)},{number(y)}" for x, y in points)

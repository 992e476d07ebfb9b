"""The geometry of a show's seat map, worked out once per plan and kept in the process.

A chart is an SVG of the hall with a real checkbox over each seat, so it is a form before any script
runs. Positions are in a stylesheet of their own, which browsers keep.
"""

import json
from dataclasses import dataclass
from functools import cached_property, lru_cache
from html import escape
from itertools import groupby
from operator import attrgetter

from django.utils.safestring import SafeString, mark_safe
from django.utils.translation import get_language
from django.utils.translation import gettext as _

from bookings.inventory.catalog import Catalog
from bookings.inventory.halls import Hall, ShowSeat
from bookings.tickets.phrases import seat_notes
from bookings.views.price_words import price_now
from venues.plans import drawing
from venues.plans.arrange import seat_pitch
from venues.plans.drawing import Frame, number

# More checkboxes than this make a phone slow, so a larger hall is shown a section at a time.
MAX_SEATS_AT_ONCE = 3000
# Browsers keep a chart's stylesheet for good. Raise this with any change to where its seats are drawn.
LAYOUT_VERSION = 2
# In CSS pixels per seat pitch: the least that a finger can use unzoomed, and the most that looks right.
SMALLEST_PITCH, LARGEST_PITCH = 24, 46


@dataclass(frozen=True, eq=False)
class Chart:
    """The whole hall, or one section of a large one."""

    index: int
    name: str
    seats: list[ShowSeat]
    hall: Hall

    @cached_property
    def pitch(self) -> float:
        return seat_pitch(entry.seat for entry in self.seats)

    @cached_property
    def frame(self) -> Frame:
        shapes = [] if self.name else self.hall.plan.shapes
        return Frame.around((entry.seat for entry in self.seats), shapes, self.pitch, self.titles)

    @cached_property
    def titles(self) -> list[drawing.Title]:
        return drawing.section_titles([entry.seat for entry in self.seats], self.hall.plan.shapes, self.pitch)

    @cached_property
    def positions(self) -> dict[int, int]:
        return {entry.place_id: position for position, entry in enumerate(self.seats)}

    @cached_property
    def by_zone(self) -> dict[int, set[int]]:
        zones: dict[int, set[int]] = {}
        for entry in self.seats:
            zones.setdefault(entry.zone_id, set()).add(entry.place_id)
        return zones

    @cached_property
    def backdrop(self) -> SafeString:
        plan, seats = self.hall.plan, [entry.seat for entry in self.seats]
        parts = [
            drawing.draw_shapes(plan.shapes),
            drawing.draw_zones(seats, {zone.name: zone.colour for zone in plan.zones}, self.pitch),
            drawing.draw_row_labels(seats, self.pitch),
            drawing.draw_titles(self.titles),
        ]
        # For the script, which names the rows and the section of a zoomed map.
        rows = [[*row, len(list(members))] for row, members in groupby(seats, attrgetter("section", "row"))]
        data = escape(json.dumps(rows, ensure_ascii=False, separators=(",", ":")))
        svg = f'<svg viewBox="{self.frame.view_box}" aria-hidden="true" data-rows="{data}">'
        return mark_safe(f"{svg}{''.join(parts)}</svg>")

    @cached_property
    def stylesheet(self) -> str:
        frame, across = self.frame, self.frame.width / self.pitch
        rules = [
            f".map{{--aspect:{frame.width / frame.height:.5f};--pitch:{100 / across:.4f}cqw;"
            f"--narrowest:{across * SMALLEST_PITCH:.0f}px;--widest:{across * LARGEST_PITCH:.0f}px}}"
        ]
        for entry in self.seats:
            left, top = (entry.seat.x - frame.x) / frame.width, (entry.seat.y - frame.y) / frame.height
            rules.append(f"#s{entry.place_id}{{left:{100 * left:.2f}%;top:{100 * top:.2f}%}}")
        colours = {zone.name: zone.colour for zone in self.hall.plan.zones}
        zones = {entry.zone_id: colours[entry.seat.zone] for entry in self.seats}
        return "".join(rules + [f".z{zone_id}{{--zone:{colour}}}" for zone_id, colour in zones.items()])

    @cached_property
    def outline(self) -> str:
        return drawing.outline(entry.seat for entry in self.seats)

    @cached_property
    def marks(self) -> set[str]:
        """The kinds of special seat in it, for the legend."""
        return {mark for entry in self.seats for mark in _marks(entry)}


@lru_cache(maxsize=64)
def charts_of(hall: Hall) -> list[Chart]:
    if len(hall.seats) <= MAX_SEATS_AT_ONCE:
        return [Chart(0, "", hall.in_order, hall)] if hall.seats else []
    parts = [part for name, seats in hall.sections.items() for part in _split(name, seats)]
    return [Chart(index, name, seats, hall) for index, (name, seats) in enumerate(parts)]


def _split(section: str, seats: list[ShowSeat]) -> list[tuple[str, list[ShowSeat]]]:
    """A section too large for one chart is cut between rows."""
    parts: list[list[ShowSeat]] = [[]]
    for _row, members in groupby(seats, key=lambda entry: entry.seat.row):
        row = list(members)
        for start in range(0, len(row), MAX_SEATS_AT_ONCE):
            piece = row[start : start + MAX_SEATS_AT_ONCE]
            if len(parts[-1]) + len(piece) > MAX_SEATS_AT_ONCE:
                parts.append([])
            parts[-1] += piece
    if len(parts) == 1:
        return [(section, seats)]
    return [(f"{section} {part[0].seat.row}–{part[-1].seat.row}", part) for part in parts]


def chart_with(hall: Hall, place_id: int) -> Chart:
    return next(chart for chart in charts_of(hall) if place_id in chart.positions)


def open_tags(chart: Chart, catalog: Catalog) -> list[str]:
    """Each seat's `<input`, complete but for its state and the closing bracket."""
    currency = catalog.show.currency
    prices = tuple((zone.id, price_now(zone.default_offer, currency)) for zone in catalog.zones.values())
    return _open_tags(chart, prices, get_language())


@lru_cache(maxsize=256)
def _open_tags(chart: Chart, prices: tuple[tuple[int, str], ...], _language: str) -> list[str]:
    price_of = dict(prices)
    return [_open_tag(entry, price_of.get(entry.zone_id, _("not on sale"))) for entry in chart.seats]


def _open_tag(entry: ShowSeat, price: str) -> str:
    label = ", ".join([entry.seat.name, price, *seat_notes(entry.seat.access, entry.seat.restricted_view)])
    short = entry.seat.number.rpartition("-")[2][-3:]
    classes = " ".join([f"z{entry.zone_id}", *_marks(entry)])
    return (
        f'<input type="checkbox" name="seat" value="{entry.place_id}" id="s{entry.place_id}" '
        f'class="{classes}" data-n="{escape(short)}" aria-label="{escape(label)}"'
    )


def _marks(entry: ShowSeat) -> list[str]:
    return [mark for mark in (entry.seat.access, "restricted" * entry.seat.restricted_view) if mark]


@dataclass(frozen=True)
class Overview:
    view_box: str
    shapes: SafeString
    stroke: str
    # By chart: where its name goes, and how large.
    labels: list[SafeString]


@lru_cache(maxsize=16)
def overview_of(hall: Hall) -> Overview:
    charts = charts_of(hall)
    pitch = max(chart.pitch for chart in charts)
    frame = Frame.around(hall.plan.seats, hall.plan.shapes, pitch * 2)
    shapes = mark_safe(drawing.draw_shapes(hall.plan.shapes))
    return Overview(frame.view_box, shapes, number(pitch), [_label(chart, frame) for chart in charts])


def _label(chart: Chart, hall_frame: Frame) -> SafeString:
    seats = [entry.seat for entry in chart.seats]
    middle = (sum(seat.x for seat in seats) / len(seats), sum(seat.y for seat in seats) / len(seats))
    # "Block 114" is 114 on the map. The list beside it has the full name.
    last_word = chart.name.split()[-1]
    text = last_word if any(character.isdigit() for character in last_word) else chart.name
    room = min(chart.frame.width * 1.1 / max(len(text), 3), chart.frame.height * 0.4, hall_frame.width / 28)
    return mark_safe(drawing.draw_text(text, middle, room))

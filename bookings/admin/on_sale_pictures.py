"""The live page's pictures: sales per minute, and the hall filling up."""

from collections import Counter
from functools import lru_cache
from typing import Any, NamedTuple

from django.utils.safestring import mark_safe

from bookings.inventory.catalog import Catalog, Hall
from bookings.onsale.figures import Figures, sample_of
from venues.plans.drawing import Frame, draw_shapes, number
from venues.times import to_wall_clock

# Each state's dot, as a share of the distance between dots. They differ in size as well as in colour.
DOT_SIZES = {"blocked": 0.15, "free": 0.4, "held": 0.65, "sold": 0.9}


class Bar(NamedTuple):
    clock: str
    tickets: int
    percent: int


class ZoneFill(NamedTuple):
    name: str
    counts: Counter[str]
    # What buyers can have, hold or own.
    size: int


def sales_chart(catalog: Catalog, figures: Figures) -> dict[str, Any]:
    peak = max(tickets for _minute, tickets in figures.per_minute)
    zone = catalog.show.venue.timezone
    bars = [
        Bar(f"{to_wall_clock(minute, zone):%H:%M}", tickets, tickets and max(1, 100 * tickets // peak))
        for minute, tickets in figures.per_minute
    ]
    return {"bars": bars, "peak": peak, "total": sum(bar.tickets for bar in bars), "last": bars[-2].tickets}


def zone_fills(catalog: Catalog, figures: Figures) -> list[ZoneFill]:
    names = dict(catalog.show.venue.zones.order_by("id").values_list("id", "name"))
    fills = (
        ZoneFill(name, counts, counts.total() - counts["blocked"])
        for zone_id, name in names.items()
        if (counts := figures.zones.get(zone_id))
    )
    return [fill for fill in fills if fill.size]


@lru_cache(maxsize=16)
def _geometry(hall: Hall) -> tuple[Frame, str, dict[int, str]]:
    seats, pitch = sample_of(hall)
    frame = Frame.around((entry.seat for entry in seats), hall.plan.shapes, pitch)
    dots = {entry.place_id: f"M{number(entry.seat.x)},{number(entry.seat.y)}h0" for entry in seats}
    return frame, mark_safe(draw_shapes(hall.plan.shapes)), dots


def hall_picture(hall: Hall, figures: Figures) -> dict[str, Any] | None:
    if not hall.seats:
        return None
    (frame, shapes, dots), pitch = _geometry(hall), sample_of(hall).pitch
    paths: dict[str, list[str]] = {state: [] for state in DOT_SIZES}
    for place_id, dot in dots.items():
        paths[figures.states.get(place_id, "blocked")].append(dot)
    return {
        "view_box": frame.view_box,
        "shapes": shapes,
        "layers": [(state, number(pitch * size), "".join(paths[state])) for state, size in DOT_SIZES.items()],
        "sampled": len(dots) < len(hall.seats),
        "dots": len(dots),
    }

"""Writes a plan as files that `read_plan` reads back unchanged."""

import csv
import io
import json
import math
from itertools import count, groupby
from typing import Any

from venues.plans.plan import Plan, PlanSeat, Shape
from venues.plans.pretix import Node
from venues.plans.tags import area_tag, seat_tag, tagged_colour
from venues.plans.text import to_cell

_HEADER = (
    *("section", "row", "seat", "zone", "x", "y", "access", "restricted view"),
    *("row label", "seat label", "zone colour", "zone for sale"),
)
_MARGIN = 50


def export_csv(plan: Plan) -> bytes:
    """UTF-8 with a byte order mark, without which Excel garbles accents. Shapes are left out."""
    zones = {zone.name: zone for zone in plan.zones}
    out = io.StringIO()
    writer = csv.writer(out)
    writer.writerow(_HEADER)
    for seat in plan.seats:
        zone = zones[seat.zone]
        writer.writerow(
            (
                *map(to_cell, (seat.section, seat.row, seat.number, seat.zone)),
                *(_short(seat.x), _short(seat.y), seat.access, "yes" if seat.restricted_view else ""),
                *(to_cell(seat.row_label), to_cell(seat.seat_label)),
                *(zone.colour, "yes" if zone.for_sale else "no"),
            )
        )
    return out.getvalue().encode("utf-8-sig")


def export_json(plan: Plan, name: str = "Seating plan") -> bytes:
    """Valid by pretix's schema. Zones and rows stand at the origin, so seats have their true positions."""
    origin = _point(0, 0)
    guids = count(1)
    sections: dict[str, Node] = {}
    for (section, row, row_label, seat_label), seats in groupby(plan.seats, _row_of):
        zone = sections.setdefault(section, {"name": section, "position": origin, "rows": [], "areas": []})
        labels = _given(row_label=row_label, seat_label=seat_label)
        nodes = [_seat(seat, next(guids)) for seat in seats]
        zone["rows"].append({"row_number": row, "position": origin, **labels, "seats": nodes})
    zones = list(sections.values()) or [{"name": "", "position": origin, "rows": []}]
    zones[0]["areas"] = [_area(shape, number) for number, shape in enumerate(plan.shapes, 1)]
    corners = [(seat.x, seat.y) for seat in plan.seats]
    corners += [(shape.x + shape.width, shape.y + shape.height) for shape in plan.shapes]
    width, height = (math.ceil(max(axis)) + _MARGIN for axis in zip((0, 0), *corners, strict=True))
    document = {
        "name": name,
        "size": {"width": width, "height": height},
        "categories": [{"name": zone.name, "color": tagged_colour(zone)} for zone in plan.zones],
        "zones": zones,
    }
    # No spaces, so that a stadium stays under the size limit.
    return json.dumps(document, ensure_ascii=False, separators=(",", ":")).encode()


def _row_of(seat: PlanSeat) -> tuple[str, str, str, str]:
    """Labels belong to a row, so a seat with wording of its own gets a row entry to itself."""
    before, number, after = seat.seat_label.partition(seat.number)
    template = f"{_literal(before)}%s{_literal(after)}" if number else _literal(seat.seat_label)
    return seat.section, seat.row, _literal(seat.row_label), template


def _literal(label: str) -> str:
    return label.replace("%s", "%\N{WORD JOINER}s")


def _seat(seat: PlanSeat, number: int) -> Node:
    return {
        "seat_guid": seat_tag(seat, number),
        "seat_number": seat.number,
        "position": _point(seat.x, seat.y),
        "category": seat.zone,
    }


def _area(shape: Shape, number: int) -> Node:
    outlines = {
        "rectangle": {"width": math.ceil(shape.width), "height": math.ceil(shape.height)},
        "ellipse": {"radius": _point(shape.width / 2, shape.height / 2)},
        "polygon": {"points": [_point(*point) for point in shape.points]},
    }
    label = {"text": shape.text, "position": _point(shape.text_x, shape.text_y)}
    return {
        "uuid": area_tag(shape, number),
        "shape": shape.kind,
        "position": _point(shape.x, shape.y),
        "rotation": shape.rotation,
        "color": "#dddddd" if shape.filled else "transparent",
        "border_color": "#888888",
        "text": label | {"size": math.ceil(shape.text_size)},
    } | _given(**{shape.kind: outlines.get(shape.kind)})


def _given(**values: Any) -> Node:
    return {key: value for key, value in values.items() if value}


def _point(x: float, y: float) -> Node:
    return {"x": _short(x), "y": _short(y)}


def _short(value: float) -> float:
    return int(value) if value == int(value) else value

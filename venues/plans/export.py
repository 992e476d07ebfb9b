"""Writes a plan as files that `read_plan` reads back unchanged."""

import csv
import io
import json
import math
from itertools import count, groupby
from typing import Any

from venues.plans.plan import Plan, PlanSeat, Shape
from venues.plans.pretix import Node, fill_label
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
    """pretix's format. Zones and rows stand at the origin, so each seat's position is its true one."""
    origin = _point(0, 0)
    guids = count(1)
    sections: dict[str, Node] = {}
    for (section, _, _), seats in groupby(plan.seats, lambda seat: (seat.section, seat.row, seat.row_label)):
        zone = sections.setdefault(section, {"name": section, "position": origin, "rows": [], "areas": []})
        row = _row(list(seats))
        for node in row["seats"]:
            node["seat_guid"] = f"s{next(guids)}"
        zone["rows"].append(row)
    zones = list(sections.values()) or [{"name": "", "position": origin, "rows": []}]
    zones[0]["areas"] = [_area(shape) for shape in plan.shapes]
    corners = [(seat.x, seat.y) for seat in plan.seats]
    corners += [(shape.x + shape.width, shape.y + shape.height) for shape in plan.shapes]
    width, height = (math.ceil(max(axis)) + _MARGIN for axis in zip((0, 0), *corners, strict=True))
    document = {
        "name": name,
        "size": {"width": width, "height": height},
        "categories": [
            {"name": zone.name, "color": zone.colour, "for_sale": zone.for_sale} for zone in plan.zones
        ],
        "zones": zones,
    }
    # No spaces, so that a stadium stays under the size limit.
    return json.dumps(document, ensure_ascii=False, separators=(",", ":")).encode()


def _row(seats: list[PlanSeat]) -> Node:
    first = seats[0]
    template = first.seat_label.replace(first.number, "%s", 1)
    row: Node = {"row_number": first.row, "position": _point(0, 0)}
    row |= _given(row_label=first.row_label, seat_label=template)
    row["seats"] = [_seat(seat, template) for seat in seats]
    return row


def _seat(seat: PlanSeat, label_template: str) -> Node:
    node: Node = {"seat_number": seat.number, "position": _point(seat.x, seat.y), "category": seat.zone}
    # A label that the row's template cannot make stands on the seat, word for word.
    if "%s" in seat.row_label:
        node["row_label"] = seat.row_label
    if seat.seat_label != fill_label(label_template, seat.number):
        node["seat_label"] = seat.seat_label
    return node | _given(access=seat.access, restricted_view=seat.restricted_view)


def _area(shape: Shape) -> Node:
    outlines = {
        "rectangle": {"width": shape.width, "height": shape.height},
        "ellipse": {"radius": _point(shape.width / 2, shape.height / 2)},
        "polygon": {"points": [_point(*point) for point in shape.points]},
    }
    return {
        "shape": shape.kind,
        "position": _point(shape.x, shape.y),
        "rotation": shape.rotation,
        "color": "#dddddd" if shape.filled else "transparent",
        "border_color": "#888888",
        "is_stage": shape.is_stage,
        "text": {"text": shape.text, "position": _point(shape.text_x, shape.text_y), "size": shape.text_size},
    } | _given(**{shape.kind: outlines.get(shape.kind)})


def _given(**values: Any) -> Node:
    return {key: value for key, value in values.items() if value}


def _point(x: float, y: float) -> Node:
    return {"x": _short(x), "y": _short(y)}


def _short(value: float) -> float:
    return int(value) if value == int(value) else value

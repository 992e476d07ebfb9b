"""Reads the JSON of pretix's plan editor, with our export's tags and the extra keys that the builder adds."""

import json
from collections.abc import Iterator
from typing import Any

from venues.plans.changes import counted, name_some
from venues.plans.columns import column_named
from venues.plans.draft import DEFAULT_SECTION, Draft, access_of_kind, mark_seat, read_flag
from venues.plans.formats import other_json
from venues.plans.numbers import read_number
from venues.plans.plan import PlanError, PlanSeat, Shape
from venues.plans.tags import for_sale_by, read_area_tag, read_seat_tag
from venues.plans.text import keyword, tidy
from venues.plans.validate import MAX_COORDINATE, MAX_SEATS, MAX_SECTIONS, MAX_SHAPES, quoted

Node = dict[str, Any]
Point = tuple[float, float]

# Counted before parsing, because each takes twenty times its bytes in memory. A seat is two objects and
# about seven values, and rows and shapes add some.
MAX_OBJECTS = 500_000
MAX_VALUES = 9 * MAX_SEATS
MAX_UNUSED_KEYS = 100
_SEAT_KEYS = frozenset(
    {
        "seat_guid",
        "seat_number",
        "position",
        "category",
        "uuid",
        "radius",
        "start_direction",
        "row_label",
        "seat_label",
    }
)
_STAGE_WORDS = frozenset(
    {
        *("stage", "thestage", "mainstage", "buhne", "buehne", "scene", "escenario", "palco", "palcoscenico"),
        *("podium", "scena", "scen", "сцена", "舞台", "screen", "leinwand", "ecran", "pitch", "spielfeld"),
    }
)


def read_pretix(text: str, draft: Draft) -> None:
    root = _parse(text)
    # pretix's API wraps the plan.
    if isinstance(root, dict) and "zones" not in root and isinstance(root.get("layout"), dict):
        root = root["layout"]
    if not isinstance(root, dict) or "zones" not in root or "subChart" in root:
        raise other_json(root)
    for key in ("categories", "zones"):
        if isinstance(root.get(key), list) and len(root[key]) > MAX_SECTIONS:
            raise PlanError(f"The plan has more than {MAX_SECTIONS:,} {key}.")
    for number, category in _children(root, "categories", "The plan"):
        place = f"Category {number}"
        colour, for_sale = _text(category, "color", place), _flag(category, "for_sale", place)
        for_sale = for_sale_by(colour) if for_sale is None else for_sale
        draft.describe_zone(_text(category, "name", place), colour, for_sale, place)
    draft.shapes = shapes = []
    zones = list(_children(root, "zones", "The plan"))
    for number, zone in zones:
        section = _text(zone, "name", f"Zone {number}")
        section = section or (DEFAULT_SECTION if len(zones) == 1 else f"Section {number}")
        place = f"Zone {quoted(section)}"
        origin = _position(zone, (0.0, 0.0), place)
        for index, row in _children(zone, "rows", place):
            _read_row(row, section, origin, f"{place}, row entry {index}", draft)
        for index, area in _children(zone, "areas", place):
            if shape := _read_area(area, origin, f"{place}, area {index}"):
                shapes.append(shape)
            elif len(draft.warnings) < 10:
                draft.warnings.append(f"{place}, area {index} is of an unknown shape, and was left out.")
            if len(shapes) > MAX_SHAPES:
                raise PlanError(f"The plan has more than {MAX_SHAPES:,} shapes.")
    if unused := [quoted(key) for key in draft.unused_keys]:
        draft.warnings.append(f"{counted(len(unused), 'key')} of seats not used: {name_some(unused)}.")


def _parse(text: str) -> Any:
    if text.count("{") + text.count("[") > MAX_OBJECTS or text.count(",") > MAX_VALUES:
        raise PlanError(
            f"The JSON has more than {MAX_OBJECTS:,} objects or {MAX_VALUES:,} values, "
            f"which is more than a plan of {MAX_SEATS:,} seats needs."
        )
    try:
        return json.loads(text, object_pairs_hook=_without_repeats)
    except json.JSONDecodeError as error:
        raise PlanError(
            f"Line {error.lineno}, column {error.colno}: this is not valid JSON ({error.msg})."
        ) from None
    except RecursionError:
        raise PlanError("The JSON is nested far more deeply than any seating plan.") from None
    except ValueError:
        raise PlanError("The JSON has a number with thousands of digits.") from None


def _without_repeats(pairs: list[tuple[str, Any]]) -> Node:
    """A repeated key would silently drop the first value, which may be a list of seats."""
    node = dict(pairs)
    if len(node) < len(pairs):
        for key, value in pairs:
            if node[key] != value:
                raise PlanError(f"An object in the JSON gives {quoted(key)} twice, with different values.")
    return node


def _read_row(row: Node, section: str, origin: Point, place: str, draft: Draft) -> None:
    origin = _position(row, origin, place)
    name = _text(row, "row_number", place)
    row_label = fill_label(_template(row, "row_label", place), name)
    seat_label = _template(row, "seat_label", place)
    for index, node in _children(row, "seats", place):
        here = f"{place}, seat entry {index}"
        if not node.get("position"):
            raise PlanError(f"{here}: the seat has no position.")
        number = _text(node, "seat_number", here)
        seat = PlanSeat(section, name, number, _text(node, "category", here), *_position(node, origin, here))
        seat.row_label = _text(node, "row_label", here, default=row_label)
        seat.seat_label = _text(node, "seat_label", here, default=fill_label(seat_label, number))
        read_seat_tag(seat, node.get("seat_guid"))
        if not _SEAT_KEYS.issuperset(node):
            mark_seat(seat, _marks(node, here, draft), here)
        draft.add_seat(seat, here)


def _marks(node: Node, place: str, draft: Draft) -> dict[str, str]:
    """What a seat's other keys say of access and view. They may be named as a table's columns may."""
    marks: dict[str, str] = {}
    for key, value in node.items():
        if key in _SEAT_KEYS or value in (None, False, ""):
            continue
        column = column_named(key)
        if key == "access" or column in ("wheelchair", "companion", "restricted_view"):
            marks[column or key] = "yes" if value is True else _text(node, key, place)
        elif column in ("access", "kind") and isinstance(value, str) and access_of_kind(value):
            marks["kind"] = value
        elif len(draft.unused_keys) < MAX_UNUSED_KEYS:
            draft.unused_keys[key] = None
    return marks


def _template(row: Node, key: str, place: str) -> str:
    """Not tidied, because the export puts an invisible character into a “%s” that stands for itself."""
    return row[key] if isinstance(row.get(key), str) else _text(row, key, place)


def fill_label(template: str, number: str) -> str:
    # Cut short, so that a huge template is refused for its length and is not copied for every seat.
    return tidy(template[:400].replace("%s", number[:200]))


def _read_area(area: Node, origin: Point, place: str) -> Shape | None:
    kind = keyword(_text(area, "shape", place))
    x, y = _position(area, origin, place)
    if kind == "rectangle":
        size = _child(area, "rectangle", place)
        shape = Shape("rectangle", x, y, _number(size, "width", place), _number(size, "height", place))
    elif kind == "circle":
        diameter = 2 * _number(_child(area, "circle", place), "radius", place)
        shape = Shape("ellipse", x, y, diameter, diameter)
    elif kind == "ellipse":
        across, down = _point(_child(_child(area, "ellipse", place), "radius", place), place)
        shape = Shape("ellipse", x, y, 2 * across, 2 * down)
    elif kind == "polygon":
        points = _children(_child(area, "polygon", place), "points", place)
        shape = Shape("polygon", x, y, points=[list(_point(point, place)) for _, point in points])
    elif kind == "text":
        shape = Shape("text", x, y)
    else:
        return None
    label = _child(area, "text", place)
    shape.rotation = _number(area, "rotation", place)
    shape.text = _text(label, "text", place)
    shape.text_x, shape.text_y = _position(label, (0.0, 0.0), place)
    shape.text_size = _number(label, "size", place) or shape.text_size
    shape.filled = _text(area, "color", place).lower() not in ("transparent", "none")
    is_stage = _flag(area, "is_stage", place)
    shape.is_stage = keyword(shape.text) in _STAGE_WORDS if is_stage is None else is_stage
    read_area_tag(shape, area.get("uuid"))
    return shape


def _children(node: Node, key: str, place: str) -> Iterator[tuple[int, Node]]:
    children = node.get(key)
    if children is None:
        children = []
    if not isinstance(children, list) or not all(isinstance(child, dict) for child in children):
        raise PlanError(f"{place}: “{key}” must be a list of objects.")
    return enumerate(children, 1)


def _child(node: Node, key: str, place: str) -> Node:
    child = node.get(key)
    if child is not None and not isinstance(child, dict):
        raise PlanError(f"{place}: “{key}” must be an object.")
    return child or {}


def _text(node: Node, key: str, place: str, default: str = "") -> str:
    value = node.get(key)
    if value is None:
        return default
    if isinstance(value, dict | list | bool):
        raise PlanError(f"{place}: “{key}” must be text.")
    return f"{value:.15g}" if isinstance(value, float) else tidy(str(value))


def _flag(node: Node, key: str, place: str) -> bool | None:
    value = node.get(key)
    if value is None or isinstance(value, bool):
        return value
    return read_flag(_text(node, key, place), f"“{key}”", place)


def _number(node: Node, key: str, place: str) -> float:
    value = node.get(key, 0)
    if isinstance(value, str):
        value = read_number(value.strip(), set() if "," in value else {"."}, f"{place}: “{key}”")
    if isinstance(value, bool) or not isinstance(value, int | float) or not abs(value) <= MAX_COORDINATE:
        raise PlanError(f"{place}: “{key}” must be a number within {MAX_COORDINATE:,} of zero.")
    return float(value)


def _point(node: Node, place: str) -> Point:
    if node and not ("x" in node and "y" in node):
        raise PlanError(f"{place}: a position needs both “x” and “y”.")
    return _number(node, "x", place), _number(node, "y", place)


def _position(node: Node, origin: Point, place: str) -> Point:
    x, y = _point(_child(node, "position", place), place)
    return origin[0] + x, origin[1] + y

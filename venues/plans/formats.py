"""Kinds of file that people bring as plans and that we do not read, so that a refusal can name them."""

import re
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

from venues.plans.plan import PlanError
from venues.plans.text import keyword

INSTEAD = (
    "Give a CSV or XLSX file with one line for each seat, or pretix JSON, or draw the hall in the builder."
)
_SIGNATURES = {
    rb"%PDF-": "a PDF document",
    rb"\x89PNG|\xff\xd8\xff|GIF8[79]a|RIFF....WEBP|....ftyp|II\*\x00|MM\x00\*": "a picture",
    rb"AC10[0-9]{2}\x00": "a CAD drawing (DWG)",
}
_OPENINGS = {
    r"\s*<(?:[?!].*<)?svg\b": "an SVG drawing",
    r"\s*<(?:!doctype html|html|table)\b": "a web page (HTML)",
    r"\s*<\?xml": "an XML file",
    r"(?:999\s[^\n]*)?\s*0\s+SECTION\s+2\s": "a CAD drawing (DXF)",
}
_MEMBERS = {
    "content.xml": "an OpenDocument file, such as ODS",
    "Index/Document.iwa": "an Apple Numbers or Pages file",
    "word/document.xml": "a Word document",
    "xl/workbook.bin": "a binary Excel workbook (XLSB)",
}
_SEATS_IO_KEYS = frozenset({"subChart", "subChartFloors", "venueType", "objectType", "categoryKey"})
_GRID = "a grid, with a line for each row and a cell for each seat"
_SEAT_CELL = re.compile(r"(?:seat )?[a-z]{0,2}[ -]?([0-9]{1,3})", re.IGNORECASE)
_COUNT_HEADINGS = frozenset(
    {"seats", "seatcount", "numberofseats", "seatsperrow", "firstseat", "seatfrom", "from"}
)


def _not_read(what: str, instead: str = INSTEAD) -> PlanError:
    return PlanError(f"This is {what}, which cannot be imported. {instead}")


def refuse_other_bytes(content: bytes, instead: str) -> None:
    for signature, what in _SIGNATURES.items():
        if re.match(signature, content, re.DOTALL):
            raise _not_read(what, instead)


def refuse_other_text(text: str, instead: str) -> None:
    for opening, what in _OPENINGS.items():
        if re.match(opening, text[:5000], re.DOTALL | re.IGNORECASE):
            raise _not_read(what, instead)


def refuse_other_archive(names: Sequence[str], instead: str) -> None:
    for name, what in _MEMBERS.items():
        if name in names:
            raise _not_read(what, instead)


def other_json(root: Any) -> PlanError:
    """For JSON that is not pretix's."""
    values = list(root.values()) if isinstance(root, dict) else []
    first_items = [each[0] for each in (root, *values[:100]) if isinstance(each, list) and each]
    if any(isinstance(node, dict) and _SEATS_IO_KEYS & node.keys() for node in (root, *values, *first_items)):
        return _not_read("a seats.io chart or report")
    if isinstance(root, dict) and root.get("type") == "FeatureCollection":
        return _not_read("a GeoJSON map")
    if any(isinstance(item, list) for item in first_items):
        return _not_read(_GRID)
    return PlanError(f"This JSON is not a seating plan in pretix's format: it has no “zones”. {INSTEAD}")


def other_table(top: Sequence[Sequence[object]]) -> PlanError:
    """For a table in whose first lines no header was found."""
    lines = [[str(cell) for cell in cells if cell != ""] for cells in top]
    if sum(map(_is_row_of_seats, lines)) > 1:
        return _not_read(_GRID)
    if any(len(cells) > 1 and _COUNT_HEADINGS.intersection(map(keyword, cells)) for cells in lines[:5]):
        return _not_read("a list of rows with counts or ranges of seats")
    return PlanError(
        "No header was found. A line near the top must name the columns: "
        "section, row and seat, and optionally zone, x and y."
    )


def _is_row_of_seats(cells: list[str]) -> bool:
    """Three seats that count up or down, as in A1 A2 A3; or three of one mark, as in x x x."""
    numbers = [int(found[1]) for cell in cells if (found := _SEAT_CELL.fullmatch(cell))]
    steps = [after - before for before, after in pairwise(numbers)]
    counts_on = any(one == other and abs(one) in (1, 2) for one, other in pairwise(steps))
    return counts_on or any(len(cell) == 1 and cells.count(cell) > 2 for cell in cells)

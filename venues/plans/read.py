"""The one way in for a plan file, and for any other table that staff bring."""

import re

from venues.plans.draft import Draft
from venues.plans.formats import refuse_other_bytes, refuse_other_text
from venues.plans.plan import Plan, PlanError
from venues.plans.pretix import read_pretix
from venues.plans.sheets import SEATS, Layout, Sheet, csv_sheet, xlsx_sheet
from venues.plans.table import read_table
from venues.plans.text import decode
from venues.plans.validate import MAX_FILE_BYTES

_LIKE_JSON = re.compile(r'\s*(?:\{|\[\s*[\[{"])')
_ZIP = b"PK\x03\x04"
_OLD_OFFICE = b"\xd0\xcf\x11\xe0"


def read_plan(
    content: bytes, filename: str, current: Plan | None = None, *, encoding: str = "", respell: bool = False
) -> Plan:
    """A checked and arranged plan from CSV, XLSX or JSON, or else PlanError.

    Pass the venue's plan so far as `current`. Its zones keep the settings that the file does not give,
    and a table with positions keeps its shapes. Names keep its spelling too, unless `respell` is set.
    """
    current, draft = current or Plan(), Draft()
    if isinstance(found := _open(content, SEATS, draft.warnings, encoding), Sheet):
        read_table(found, draft, current)
    elif _LIKE_JSON.match(found) or filename.lower().endswith(".json"):
        read_pretix(found, draft)
    else:
        read_table(csv_sheet(found), draft, current)
    return draft.finish(current, respell=respell)


def read_sheet(content: bytes, layout: Layout, warnings: list[str], encoding: str = "") -> Sheet:
    found = _open(content, layout, warnings, encoding)
    if isinstance(found, str) and _LIKE_JSON.match(found):
        raise PlanError(f"This is JSON, which cannot be imported. {layout.instead}")
    return found if isinstance(found, Sheet) else csv_sheet(found, layout)


def _open(content: bytes, layout: Layout, warnings: list[str], encoding: str) -> Sheet | str:
    """A workbook's table, or else the file's text. Files are often misnamed, so the content decides."""
    if len(content) > MAX_FILE_BYTES:
        raise PlanError(f"The file is larger than {MAX_FILE_BYTES >> 20} MB.")
    if content.startswith(_OLD_OFFICE):
        raise PlanError("This is an old Excel file, or one with a password. Save it as plain XLSX or as CSV.")
    refuse_other_bytes(content, layout.instead)
    if content.startswith(_ZIP):
        return xlsx_sheet(content, layout)
    text = decode(content, warnings, encoding)
    refuse_other_text(text, layout.instead)
    if not text or text.isspace():
        raise PlanError("The file is empty.")
    return text

"""The one way in for a plan file."""

import re

from venues.plans.draft import Draft
from venues.plans.formats import refuse_other_bytes, refuse_other_text
from venues.plans.plan import Plan, PlanError
from venues.plans.pretix import read_pretix
from venues.plans.sheets import csv_sheet, xlsx_sheet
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
    if len(content) > MAX_FILE_BYTES:
        raise PlanError(f"The file is larger than {MAX_FILE_BYTES >> 20} MB.")
    if content.startswith(_OLD_OFFICE):
        raise PlanError("This is an old Excel file, or one with a password. Save it as plain XLSX or as CSV.")
    refuse_other_bytes(content)
    current, draft = current or Plan(), Draft()
    # Files are often misnamed, so the content decides first.
    if content.startswith(_ZIP):
        read_table(xlsx_sheet(content), draft, current)
    else:
        text = decode(content, draft.warnings, encoding)
        refuse_other_text(text)
        if not text or text.isspace():
            raise PlanError("The file is empty.")
        if _LIKE_JSON.match(text) or filename.lower().endswith(".json"):
            read_pretix(text, draft)
        else:
            read_table(csv_sheet(text), draft, current)
    return draft.finish(current, respell=respell)

"""Finds the table of seats in a CSV or XLSX file, and gives its cells line by line."""

import csv
import io
import re
import warnings
import zipfile
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import date, time, timedelta
from itertools import islice
from typing import Any

from venues.plans.columns import column_named
from venues.plans.plan import PlanError
from venues.plans.text import tidy
from venues.plans.validate import MAX_FILE_BYTES, MAX_SEATS, TOO_MANY_SEATS, quoted

# A title and notes may stand above the header, but not pages of them.
MAX_LINES_ABOVE_HEADER = 50
# Excel's own limit on rows. It bounds the work on a file of empty lines.
MAX_LINES = 1_048_576
# A plan has about a dozen columns. Cells of a workbook beyond these are not looked at.
MAX_COLUMNS = 100
MAX_SHEETS = 50
# Each seat may come with a repeated header or a note.
_MAX_FILLED_LINES = 2 * MAX_SEATS

_NO_HEADER = (
    "No header was found. A line near the top must name the columns: "
    "section, row and seat, and optionally zone, x and y."
)

Cell = str | float | date | time | timedelta
Line = tuple[int, list[Cell]]


@dataclass(slots=True)
class Sheet:
    header_line: int
    header: list[str]
    lines: list[Line]
    # Empty for a workbook.
    delimiter: str = ""


def csv_sheet(text: str) -> Sheet:
    widths = {delimiter: _header_width(text, delimiter) for delimiter in ",;\t|"}
    delimiter = max(widths, key=lambda delimiter: widths[delimiter])
    try:
        sheet = _below_header(_csv_lines(text, delimiter, strict=True))
    except _QuoteError:
        # Spaces after a closing quote are the one slip that cannot swallow other lines.
        unpadded = re.sub(rf'" +(?=[{delimiter}\r\n]|\Z)', '"', text)
        sheet = _below_header(_csv_lines(unpadded, delimiter, strict=True))
    if sheet is None:
        raise PlanError(_NO_HEADER)
    sheet.delimiter = delimiter
    return sheet


class _QuoteError(PlanError):
    pass


def _header_width(text: str, delimiter: str) -> int:
    try:
        top = islice(_csv_lines(text[:100_000], delimiter, strict=False), MAX_LINES_ABOVE_HEADER + 1)
        return max((_known_columns(cells) for _, cells in top), default=0)
    except _QuoteError:
        return 0


def _csv_lines(text: str, delimiter: str, *, strict: bool) -> Iterator[Line]:
    reader = csv.reader(
        io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True, strict=strict
    )
    number = 1
    try:
        for cells in reader:
            _check_length(number)
            if any(cells):
                tidied: list[Cell] = [tidy(cell) for cell in cells]
                if any(tidied):
                    yield number, tidied
            number = reader.line_num + 1
    except csv.Error:
        raise _QuoteError(
            f"Line {number}: a quotation mark is not closed, or a cell is far too long."
        ) from None


def _check_length(line_number: int) -> None:
    if line_number > MAX_LINES:
        raise PlanError(f"The file has more than {MAX_LINES:,} lines.")


def _known_columns(cells: list[Cell]) -> int:
    """Zero unless this is a header."""
    columns = {column_named(cell) for cell in cells[:MAX_COLUMNS] if isinstance(cell, str)} - {None}
    return len(columns) if len(columns) > 1 and columns & {"number", "seat_label"} else 0


def _below_header(lines: Iterator[Line]) -> Sheet | None:
    for number, cells in islice(lines, MAX_LINES_ABOVE_HEADER + 1):
        if _known_columns(cells):
            body = list(islice(lines, _MAX_FILLED_LINES + 1))
            if len(body) > _MAX_FILLED_LINES:
                raise PlanError(TOO_MANY_SEATS)
            return Sheet(number, [str(cell) for cell in cells], body)
    return None


def xlsx_sheet(content: bytes) -> Sheet:
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive, warnings.catch_warnings():
            # openpyxl warns about styles and extensions, which do not matter here.
            warnings.simplefilter("ignore")
            sheets = _workbook_sheets(content, archive)
    except PlanError:
        raise
    except Exception as error:  # openpyxl lets through whatever its parsers raise
        raise PlanError(
            "The file is damaged, or is not an XLSX workbook. Save it again as XLSX or CSV."
        ) from error
    if not sheets:
        raise PlanError(_NO_HEADER)
    if len(sheets) > 1:
        one, other = map(quoted, list(sheets)[:2])
        raise PlanError(f"The sheets {one} and {other} both list seats. Put all the seats on one sheet.")
    return sheets.popitem()[1]


def _workbook_sheets(content: bytes, archive: zipfile.ZipFile) -> dict[str, Sheet]:
    # zipfile never unpacks more than a member declares.
    if sum(member.file_size for member in archive.infolist()) > MAX_FILE_BYTES:
        raise PlanError(f"Unpacked, the workbook is larger than {MAX_FILE_BYTES >> 20} MB. Save it as CSV.")
    if any(b"<!ENTITY" in archive.read(member).replace(b"\0", b"") for member in archive.infolist()):
        raise PlanError("The workbook defines XML entities, which no spreadsheet does. Save it as CSV.")
    # Imported on use: every process would otherwise carry it for the sake of a rare upload.
    from openpyxl import load_workbook

    book = load_workbook(io.BytesIO(content), read_only=True, data_only=True, keep_links=False)
    if len(book.worksheets) > MAX_SHEETS:
        raise PlanError(f"The workbook has more than {MAX_SHEETS} sheets. Keep only the one with the seats.")
    found = {}
    worksheet: Any
    for worksheet in book.worksheets:
        # Some programs declare a smaller sheet than they write.
        worksheet.reset_dimensions()
        rows = worksheet.iter_rows(max_col=MAX_COLUMNS, values_only=True)
        sheet = _below_header(_xlsx_lines(rows)) if worksheet.sheet_state == "visible" else None
        if sheet:
            _fill_merged_cells(sheet, archive.read(worksheet._worksheet_path))
            found[worksheet.title] = sheet
    return {title: sheet for title, sheet in found.items() if sheet.lines} or dict(list(found.items())[:1])


def _xlsx_lines(rows: Iterable[tuple[Any, ...]]) -> Iterator[Line]:
    width = 0
    for number, row in enumerate(rows, 1):
        _check_length(number)
        if row.count(None) == len(row):
            continue
        while row[width:].count(None) < len(row) - width:
            width += 1
        cells = [_xlsx_cell(value) for value in row[:width]]
        if cells.count("") < width:
            yield number, cells


def _xlsx_cell(value: Any) -> Cell:
    if isinstance(value, float):
        return str(int(value)) if value.is_integer() else value
    if isinstance(value, date | time | timedelta):
        return value
    return "" if value is None else tidy(str(value))


def _fill_merged_cells(sheet: Sheet, xml: bytes) -> None:
    """A cell merged down a column is stored once. openpyxl's quick reader does not say where."""
    from openpyxl.utils import range_boundaries

    lines = dict(sheet.lines)
    budget = MAX_LINES
    for area in re.findall(rb'mergeCell ref="([A-Z]{1,3}[0-9]{1,7}:[A-Z]{1,3}[0-9]{1,7})"', xml):
        column, top, _, bottom = (int(bound or 0) for bound in range_boundaries(area.decode()))
        budget -= max(bottom - top, 0)
        if budget < 0:
            raise PlanError("The workbook has too many merged cells. Unmerge them, or save it as CSV.")
        if column <= len(lines.get(top, ())):
            for number in range(top + 1, bottom + 1):
                if number in lines:
                    lines[number][column - 1] = lines[top][column - 1]

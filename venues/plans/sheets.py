"""Finds the table in a CSV or XLSX file, and gives its cells line by line."""

import csv
import io
import re
import warnings
import zipfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import date, time, timedelta
from functools import lru_cache
from itertools import chain, islice, pairwise
from typing import Any

from venues.plans.columns import column_named
from venues.plans.formats import INSTEAD, other_table, refuse_other_archive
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
# Sixteen for each seat of the largest plan. Empty cells at the end of a line do not count.
MAX_CELLS = 16 * MAX_SEATS
MAX_LINE_CHARACTERS = 100_000
# A workbook is counted before it is parsed, because each XML element becomes an object many times its size.
MAX_PARTS = 1000
MAX_ELEMENTS = 1_500_000
# In one row, or in a part that is read whole, such as the styles.
MAX_ELEMENTS_AT_ONCE = 100_000
_ROW_OR_TEXT = re.compile(rb"<(?:\w+:)?(?:row|si)[\s/>]")
_VALUE = re.compile(rb"<(?:\w+:)?(?:v>[^<]|is>)")
_DELIMITERS = ",;\t|"
_LINE = re.compile(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+")

Cell = str | float | date | time | timedelta
Line = tuple[int, list[Cell]]


@dataclass(slots=True)
class Sheet:
    header_line: int
    header: list[str]
    lines: list[Line]
    # Empty for a workbook.
    delimiter: str = ""
    # The titles of a workbook's other sheets that have such a table.
    passed_over: Sequence[str] = ()


@dataclass(frozen=True)
class Layout:
    """The kind of table that is looked for."""

    noun: str
    things: str
    # How much a line looks like the header. Zero if it is none.
    score: Callable[[list[Cell]], int]
    # Given the first lines of a file in which no header was found.
    other_table: Callable[[list[list[Cell]]], PlanError]
    # Ends the refusal of a file of another kind.
    instead: str
    too_many: str
    max_lines: int
    max_unpacked_bytes: int = MAX_FILE_BYTES
    max_elements: int = MAX_ELEMENTS
    # Of another program's export, the line and the sheet that score highest count. A number is read with
    # the leading zeros that the sheet shows.
    is_export: bool = False


def _known_columns(cells: list[Cell]) -> int:
    columns = {column_named(cell) for cell in cells[:MAX_COLUMNS] if isinstance(cell, str)} - {None}
    return len(columns) if len(columns) > 1 and columns & {"number", "seat_label"} else 0


SEATS = Layout("a plan", "seats", _known_columns, other_table, INSTEAD, TOO_MANY_SEATS, _MAX_FILLED_LINES)


def csv_sheet(text: str, layout: Layout = SEATS) -> Sheet:
    _check_length(max(text.count("\n"), text.count("\r")))
    widths = {delimiter: _header_width(text, delimiter, layout) for delimiter in _DELIMITERS}
    delimiter = max(widths, key=lambda delimiter: widths[delimiter])
    try:
        sheet = _below_header(_csv_lines(text, delimiter, strict=True), layout)
    except _QuoteError:
        # Spaces after a closing quote are the one slip that cannot swallow other lines.
        unpadded = re.sub(rf'" +(?=[{delimiter}\r\n]|\Z)', '"', text)
        sheet = _below_header(_csv_lines(unpadded, delimiter, strict=True), layout)
    if sheet is None:
        raise layout.other_table([cells for mark in _DELIMITERS for _, cells in _top_lines(text, mark)])
    sheet.delimiter = delimiter
    return sheet


class _QuoteError(PlanError):
    pass


def _header_width(text: str, delimiter: str, layout: Layout) -> int:
    return max((layout.score(cells) for _, cells in _top_lines(text, delimiter)), default=0)


def _top_lines(text: str, delimiter: str) -> list[Line]:
    try:
        top = islice(
            _csv_lines(text[:MAX_LINE_CHARACTERS], delimiter, strict=False), MAX_LINES_ABOVE_HEADER + 1
        )
        return [(number, cells[:MAX_COLUMNS]) for number, cells in top]
    except _QuoteError:
        return []


def _csv_lines(text: str, delimiter: str, *, strict: bool) -> Iterator[Line]:
    number, length = 1, 0

    def short_lines() -> Iterator[str]:
        """The reader makes all the cells of a line before we can count them."""
        nonlocal length
        for found in _LINE.finditer(text):
            length += found.end() - found.start()
            if length > MAX_LINE_CHARACTERS:
                raise _QuoteError(
                    f"Line {number} is longer than {MAX_LINE_CHARACTERS:,} characters, "
                    "or a quotation mark is not closed."
                )
            yield found[0]

    reader = csv.reader(short_lines(), delimiter=delimiter, skipinitialspace=True, strict=strict)
    # Most cells repeat others, and so can share their memory.
    shared_tidy = lru_cache(maxsize=4096)(tidy)
    try:
        for cells in reader:
            if any(cells):
                tidied: list[Cell] = list(map(shared_tidy, cells))
                if any(tidied):
                    yield number, tidied
            number, length = reader.line_num + 1, 0
    except csv.Error:
        raise _QuoteError(f"Line {number}: a quotation mark is not closed.") from None


def _check_length(line_number: int) -> None:
    if line_number > MAX_LINES:
        raise PlanError(f"The file has more than {MAX_LINES:,} lines.")


def _below_header(lines: Iterator[Line], layout: Layout) -> Sheet | None:
    top = list(islice(lines, MAX_LINES_ABOVE_HEADER + 1))
    scores = [layout.score(cells) for _number, cells in top]
    if not any(scores):
        return None
    index = scores.index(max(scores) if layout.is_export else next(filter(None, scores)))
    number, cells = top[index]
    return Sheet(number, [str(cell) for cell in cells], _body(chain(top[index + 1 :], lines), layout))


def _body(lines: Iterator[Line], layout: Layout) -> list[Line]:
    body, room = [], MAX_CELLS
    for number, cells in lines:
        while cells[-1] == "":
            cells.pop()
        body.append((number, cells))
        if len(body) > layout.max_lines:
            raise PlanError(layout.too_many)
        if (room := room - len(cells)) < 0:
            raise PlanError(
                f"The table has more than {MAX_CELLS:,} cells. Remove the columns that are not needed."
            )
    return body


def xlsx_sheet(content: bytes, layout: Layout = SEATS) -> Sheet:
    # Each part has this mark in the archive's list, which zipfile reads whole.
    if content.count(b"PK\x01\x02") > MAX_PARTS:
        raise PlanError(f"The workbook has more than {MAX_PARTS:,} parts. Save it as CSV.")
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive, warnings.catch_warnings():
            # openpyxl warns about styles and extensions, which do not matter here.
            warnings.simplefilter("ignore")
            sheets = _workbook_sheets(content, archive, layout)
    except PlanError:
        raise
    except Exception as error:  # openpyxl lets through whatever its parsers raise
        raise PlanError(
            "The file is damaged, or is not an XLSX workbook. Save it again as XLSX or CSV."
        ) from error
    scores = {title: layout.is_export and layout.score([*sheet.header]) for title, sheet in sheets.items()}
    best = [title for title in sheets if scores[title] == max(scores.values())]
    if len(best) > 1:
        (one, other), things = map(quoted, best[:2]), layout.things
        raise PlanError(
            f"The sheets {one} and {other} both list {things}. Put all the {things} on one sheet."
        )
    return replace(sheets.pop(best[0]), passed_over=list(sheets))


def _workbook_sheets(content: bytes, archive: zipfile.ZipFile, layout: Layout) -> dict[str, Sheet]:
    refuse_other_archive(archive.namelist(), layout.instead)
    _check_parts(archive, layout)
    # Imported on use: every process would otherwise carry it for the sake of a rare upload.
    from openpyxl import load_workbook

    book = load_workbook(io.BytesIO(content), read_only=True, data_only=True, keep_links=False)
    if len(book.worksheets) > MAX_SHEETS:
        raise PlanError(
            f"The workbook has more than {MAX_SHEETS} sheets. Keep only the one with the {layout.things}."
        )
    found = {}
    tops: list[list[Cell]] = []
    worksheet: Any
    for worksheet in book.worksheets:
        # Some programs declare a smaller sheet than they write.
        worksheet.reset_dimensions()
        if worksheet.sheet_state != "visible":
            continue
        rows = worksheet.iter_rows(max_col=MAX_COLUMNS, values_only=not layout.is_export)
        lines = _xlsx_lines(map(_as_shown, rows) if layout.is_export else rows)
        top = list(islice(lines, MAX_LINES_ABOVE_HEADER + 1))
        tops += [cells for _, cells in top]
        if sheet := _below_header(chain(top, lines), layout):
            _fill_merged_cells(sheet, archive.read(worksheet._worksheet_path))
            found[worksheet.title] = sheet
    if not found:
        raise layout.other_table(tops)
    return {title: sheet for title, sheet in found.items() if sheet.lines} or dict(list(found.items())[:1])


def _check_parts(archive: zipfile.ZipFile, layout: Layout) -> None:
    # zipfile never unpacks more than a member declares.
    if sum(member.file_size for member in archive.infolist()) > layout.max_unpacked_bytes:
        raise PlanError(
            f"Unpacked, the workbook is larger than {layout.max_unpacked_bytes >> 20} MB. Save it as CSV."
        )
    room, most = layout.max_elements, layout.max_elements // 5
    for member in archive.infolist():
        xml = archive.read(member).replace(b"\0", b"")
        if b"<!ENTITY" in xml:
            raise PlanError("The workbook defines XML entities, which no spreadsheet does. Save it as CSV.")
        starts = [found.start() for found in islice(_ROW_OR_TEXT.finditer(xml), most + 1)]
        if len(starts) > most:
            raise PlanError(f"The workbook has more than {most:,} rows or texts. Save it as CSV.")
        # Parsing a long sheet takes many seconds, so one that is plainly too long is refused unread.
        rows_left = layout.max_lines + MAX_LINES_ABOVE_HEADER + 1
        for start, end in pairwise([0, *starts, len(xml)]):
            if layout.is_export and (rows_left := rows_left - bool(_VALUE.search(xml, start, end))) < 0:
                raise PlanError(layout.too_many)
            elements = xml.count(b"<", start, end) - xml.count(b"</", start, end)
            if elements > MAX_ELEMENTS_AT_ONCE or (room := room - elements) < 0:
                raise PlanError(
                    f"The workbook has far more cells or styles than {layout.noun} needs. Save it as CSV."
                )


def _as_shown(row: Iterable[Any]) -> tuple[Any, ...]:
    return tuple(
        _number_as_shown(value, cell.number_format) if type(value := cell.value) in (int, float) else value
        for cell in row
    )


def _number_as_shown(value: float, shown_as: str) -> float | str:
    # What a spreadsheet makes of the text 1.23E+11, as against a long number that it only shows so.
    if "E+" in shown_as and float(rounded := f"{value:.5E}") == value:
        return rounded
    # It keeps 15 digits of a longer number, and makes the rest zeros.
    if value >= 1e15 and (type(value) is float or not str(value)[15:].strip("0")):
        return f"{value:.14E}"
    return str(value).zfill(len(shown_as)) if type(value) is int and not shown_as.strip("0") else value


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
                if cells := lines.get(number):
                    cells += [""] * (column - len(cells))
                    cells[column - 1] = lines[top][column - 1]

"""Reads a table with one line for each seat."""

from venues.plans.changes import counted, name_some
from venues.plans.columns import column_named, find_columns
from venues.plans.draft import DEFAULT_SECTION, Draft, read_access, read_flag
from venues.plans.numbers import decimal_marks, read_number
from venues.plans.plan import PlanError, PlanSeat
from venues.plans.sheets import Cell, Line, Sheet
from venues.plans.text import from_cell, is_date, is_formula_error, is_total, keyword
from venues.plans.validate import quoted

Record = dict[str, Cell]


def read_table(sheet: Sheet, draft: Draft) -> None:
    columns = find_columns(sheet.header, sheet.header_line)
    unused = [
        quoted(text) for index, text in enumerate(sheet.header) if text and index not in columns.values()
    ]
    if unused:
        draft.warnings.append(f"{counted(len(unused), 'column')} not used: {name_some(unused)}.")
    records = {
        number: {column: cells[index] if index < len(cells) else "" for column, index in columns.items()}
        for number, cells in _seat_lines(sheet, columns["number"], draft)
    }
    _fill_down(records, draft)

    positions = [record.get(axis, "") for record in records.values() for axis in "xy"]
    draft.has_positions = any(cell != "" for cell in positions)
    marks = decimal_marks(cell for cell in positions if isinstance(cell, str))
    if not marks and sheet.delimiter == "," and not any("," in str(cell) for cell in positions):
        marks = {"."}
    for number, record in records.items():
        _read_seat(record, f"Line {number}", marks, draft)


def _seat_lines(sheet: Sheet, seat_column: int, draft: Draft) -> list[Line]:
    """Without repeated headers, comments, totals, and notes below the table."""
    width = max(index for index, text in enumerate(sheet.header) if text) + 1
    seats_end = max((number for number, cells in sheet.lines if any(cells[seat_column:][:1])), default=0)
    header = [keyword(text) for text in sheet.header[:width]]
    kept, skipped = [], []
    for number, cells in sheet.lines:
        filled = [cell for cell in cells if cell != ""]
        first = str(filled[0])
        seat = str(cells[seat_column]) if seat_column < len(cells) else ""
        if not seat.isdigit() and column_named(seat) and [keyword(str(c)) for c in cells[:width]] == header:
            continue
        is_note = not seat and len(filled) == 1 and (number > seats_end or first.startswith("#"))
        if is_note or is_total(first):
            skipped.append(f"line {number} ({quoted(first)})")
        elif sheet.delimiter and any(cells[len(sheet.header) :]):
            raise PlanError(
                f"Line {number} has more cells than the header. "
                f"Put quotation marks round any value that has {quoted(sheet.delimiter)} in it."
            )
        else:
            kept.append((number, cells))
    if skipped:
        draft.warnings.append(f"Left out as notes or totals: {name_some(skipped)}.")
    return kept


def _fill_down(records: dict[int, Record], draft: Draft) -> None:
    """People write a section or a row once, and leave the cells below it empty."""
    above: Record = {}
    filled = []
    for number, record in records.items():
        for column in ("section", "row"):
            same_section = column == "section" or record.get("section") == above.get("section")
            if record.get(column) == "" and above.get(column) and same_section:
                record[column] = above[column]
                filled.append(number)
        above = record
    if filled:
        lines = name_some([f"line {number}" for number in dict.fromkeys(filled)])
        draft.warnings.append(f"An empty section or row was taken from the line above: {lines}.")


def _read_seat(record: Record, place: str, marks: set[str], draft: Draft) -> None:
    texts = {
        column: _text(cell, column, place)
        for column, cell in record.items()
        if cell != "" and column not in ("x", "y")
    }
    seat = PlanSeat(
        section=texts.get("section", DEFAULT_SECTION),
        row=texts.get("row", ""),
        number=texts.get("number", ""),
        zone=texts.get("zone", ""),
        x=0.0,
        y=0.0,
        row_label=texts.get("row_label", ""),
        seat_label=texts.get("seat_label", ""),
        access=read_access(texts.get("access", ""), place),
        restricted_view=read_flag(texts.get("restricted_view", ""), "restricted view", place),
    )
    for access in ("wheelchair", "companion"):
        if read_flag(texts.get(access, ""), access, place):
            if seat.access not in ("", access):
                raise PlanError(f"{place}: a seat cannot be both a wheelchair space and a companion seat.")
            seat.access = access
    if draft.has_positions and seat.number:
        seat.x, seat.y = (_position(record[axis], marks, f"{place}: {axis}") for axis in "xy")
    draft.add_seat(seat, place)
    if "colour" in texts or "for_sale" in texts:
        for_sale = read_flag(texts["for_sale"], "zone for sale", place) if "for_sale" in texts else None
        draft.describe_zone(seat.zone, texts.get("colour", ""), for_sale, place)


def _text(cell: Cell, column: str, place: str) -> str:
    if isinstance(cell, float):
        return f"{cell:.15g}"
    if not isinstance(cell, str) or is_date(cell):
        raise PlanError(
            f"{place}: the {column.replace('_', ' ')} {quoted(cell)} is a date or a time. Spreadsheets do "
            "that to numbers such as 1-2. Format the column as text, and type it again."
        )
    if is_formula_error(cell):
        raise PlanError(f"{place}: {quoted(cell)} is the error of a spreadsheet formula. Put a value there.")
    return from_cell(cell)


def _position(cell: Cell, marks: set[str], what: str) -> float:
    if cell == "":
        raise PlanError(f"{what} is empty. Give a position for every seat, or for none.")
    return cell if isinstance(cell, float) else read_number(str(cell), marks, what)

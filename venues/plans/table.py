"""Reads a table with one line for each seat."""

from venues.plans.changes import counted, name_some
from venues.plans.columns import column_named, find_columns
from venues.plans.draft import DEFAULT_SECTION, Draft, access_of_kind, mark_seat, read_flag
from venues.plans.numbers import decimal_marks, read_number
from venues.plans.plan import Plan, PlanError, PlanSeat
from venues.plans.sheets import Cell, Line, Sheet
from venues.plans.text import from_cell, is_date, is_formula_error, is_total, keyword, name_key
from venues.plans.validate import MAX_SEATS, TOO_MANY_SEATS, quoted

Record = dict[str, Cell]


def read_table(sheet: Sheet, draft: Draft, current: Plan | None = None) -> None:
    columns = find_columns(sheet.header, sheet.header_line)
    lines = _seat_lines(sheet, columns["number"], draft)
    if len(lines) > MAX_SEATS:
        raise PlanError(TOO_MANY_SEATS)
    records = {
        number: {column: cells[index] if index < len(cells) else "" for column, index in columns.items()}
        for number, cells in lines
    }
    _fill_down(records, draft)
    if "level" in columns and not _name_levels(records, sheet.header[columns["level"]], draft, current):
        del columns["level"]
    if "kind" in columns and not any(access_of_kind(str(record["kind"])) for record in records.values()):
        del columns["kind"]
    unused = [
        quoted(text) for index, text in enumerate(sheet.header) if text and index not in columns.values()
    ]
    if unused:
        draft.warnings.insert(0, f"{counted(len(unused), 'column')} not used: {name_some(unused)}.")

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


def _name_levels(records: dict[int, Record], heading: str, draft: Draft, current: Plan | None) -> bool:
    """Left becomes Stalls Left and Balcony Left, if only the level tells two seats apart or the venue has
    such names. Otherwise the column may as well be a price tier, and the sections keep their names."""
    names, seats, level = [], [], ""
    for record in records.values():
        level = from_cell(str(record["level"])) or level
        section = from_cell(str(record["section"]))
        named = f"{heading.capitalize()} {level}" if level.isdigit() else level
        is_named = f"{name_key(section)} ".startswith(f"{name_key(named)} ")
        names.append(section if is_named else f"{named} {section}".strip())
        seats.append((name_key(section), str(record.get("row", "")), str(record["number"])))
    differ = len(set(zip(map(name_key, names), seats, strict=True))) > len(set(seats))
    added = set(map(name_key, names)) - {section for section, _row, _number in seats}
    if not differ and not any(name_key(seat.section) in added for seat in (current.seats if current else ())):
        return False
    for record, name in zip(records.values(), names, strict=True):
        record["section"] = name
    sections = name_some([quoted(name) for name in dict.fromkeys(names)])
    draft.warnings.append(f"Each section is named with its level: {sections}.")
    return True


def _read_seat(record: Record, place: str, marks: set[str], draft: Draft) -> None:
    texts = {
        column: _text(cell, column, place)
        for column, cell in record.items()
        if cell != "" and column not in ("x", "y", "level", "kind")
    }
    texts["kind"] = str(record.get("kind", ""))
    seat = PlanSeat(
        section=texts.get("section", DEFAULT_SECTION),
        row=texts.get("row", ""),
        number=texts.get("number", ""),
        zone=texts.get("zone", ""),
        x=0.0,
        y=0.0,
        row_label=texts.get("row_label", ""),
        seat_label=texts.get("seat_label", ""),
    )
    mark_seat(seat, texts, place)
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

"""A file's lines as records, and their cells as text, amounts, dates and codes."""

import math
import re
import unicodedata
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from functools import cached_property, lru_cache

from dateutil import parser
from django.core.exceptions import ValidationError

from bookings.imports import columns
from bookings.imports.columns import Kind
from bookings.models.base import plain_code
from venues.money import to_minor
from venues.plans.changes import counted, name_some
from venues.plans.numbers import decimal_marks, read_number
from venues.plans.plan import PlanError
from venues.plans.read import read_sheet
from venues.plans.sheets import MAX_COLUMNS, Cell, Layout, Sheet
from venues.plans.text import from_cell, is_date, is_formula_error, is_total, keyword, yes_or_no
from venues.plans.validate import quoted

# Twice what the benchmark imports. A larger house comes in several files.
MAX_LINES = 100_000
TOO_MANY = f"The file has more than {MAX_LINES:,} lines. Import it in parts, such as one for each month."
_INSTEAD = "Give a CSV or XLSX file whose first line names the columns."
DAY_FIRST, MONTH_FIRST = "dmy", "mdy"
_ROUNDED = re.compile(r"[0-9](?:[.,][0-9]+E[+-]?|E[+-])[0-9]+", re.IGNORECASE)
_AMOUNT = re.compile(r"(?P<before>[^0-9.,+(−-]*)(?P<number>.*?)(?:[.,][-–]+)?(?P<after>[^0-9.,)-]*)")
_SIGNS = {"€": "EUR", "£": "GBP", "₹": "INR", "ZŁ": "PLN", "KČ": "CZK", "EURO": "EUR"}
# Each of these stands for several currencies.
_SHARED_SIGNS = {"$": "D MXN ARS BRL CLP COP UYU", "¥": "JPY CNY", "KR": "SEK NOK DKK ISK", "FR": "CHF"}
_OF_A_MAILING_LIST = dict.fromkeys(["subscribed", "optedin", "optin"], True) | dict.fromkeys(
    ["unsubscribed", "optedout", "optout", "cleaned", "pending"], False
)
_FREE = {"free", "comp", "complimentary", "gratis", "gratuit", "frei", "freikarte"}
# Spreadsheets count days from here.
_DAY_ZERO = datetime.combine(date(1899, 12, 30), time())
_SERIAL = re.compile(r"[3-9][0-9]{4}(?:\.[0-9]+)?")
_ISO = re.compile(r"[0-9]{4}[-/.]?[0-9]{1,2}[-/.]?[0-9]")
# Only as programs write one: in "19:30-22:00" it is the end of the show.
_WITH_OFFSET = re.compile(
    r"2[0-9-]{9}(?:T[0-9:]{5}| [0-9:]{8})[0-9:.]* ?(?:Z|UTC|[+-][01][0-9](?::?[0-5][0-9])?)"
)
# Databases write the first year for "not known", and the last for "never".
_FIRST_YEAR, _LAST_YEAR = 1901, 2999
_NUMERIC_DAY = re.compile(r"(?<![0-9])[0-9]{1,2}([/.-]) ?[0-9]{1,2}\1")
_CLOCK = re.compile(
    r"([0-9]{1,2})(?:[:.h]([0-9]{2})(?::[0-9]{2})?)? ?(?:([ap])\.?m\.?|h|uhr)?", re.IGNORECASE
)


class BadLine(Exception):
    """It is left out, and the rest of the file goes on."""


def _score(cells: list[Cell]) -> int:
    """Known headings count most. With none, the header is the first of the fullest lines."""
    known, filled = columns.known_count(cells[:MAX_COLUMNS]), sum(cell != "" for cell in cells[:MAX_COLUMNS])
    return known * (MAX_COLUMNS + 1) + filled if known or filled > 1 else 0


def _no_table(_top: object) -> PlanError:
    return PlanError(f"No header was found. {_INSTEAD}")


EXPORT = Layout(
    "an import",
    "records",
    _score,
    _no_table,
    _INSTEAD,
    TOO_MANY,
    MAX_LINES,
    max_unpacked_bytes=100 << 20,
    max_elements=4_000_000,
    is_export=True,
)


@dataclass
class Table:
    sheet: Sheet
    kind: Kind
    columns: dict[str, int]
    # What staff must say before anything can be read.
    unsettled: list[str]
    warnings: list[str]
    # DAY_FIRST or MONTH_FIRST, if staff have said.
    date_order: str = ""
    _marks: dict[str, set[str]] = field(default_factory=dict)

    @cached_property
    def records(self) -> list["Record"]:
        """Without repeated headers, comments, totals, and notes below the table."""
        header, kept, skipped = list(map(keyword, self.sheet.header)), [], []
        last = max((number for number, cells in self.sheet.lines if len(cells) > 1), default=math.inf)
        for number, cells in self.sheet.lines:
            filled = [str(cell) for cell in cells if cell != ""]
            if (
                keyword(str(cells[0])) == header[0]
                and [keyword(str(c)) for c in cells] == header[: len(cells)]
            ):
                continue
            is_note = len(cells) == 1 and len(header) > 1 and number > last and " " in filled[0]
            if is_note or is_total(filled[0]) or (filled[0].startswith("#") and " " in filled[0][:2]):
                skipped.append(f"line {number} ({quoted(filled[0])})")
            else:
                kept.append(Record(self, number, cells))
        if len(kept) > 1 and kept[-1].has_only_figures and not kept[0].has_only_figures:
            skipped.append(f"line {kept.pop().line}")
        if skipped:
            self.warnings.append(f"Left out as notes or totals: {name_some(skipped)}.")
        return kept

    def cells_of(self, column: str) -> Iterator[Cell]:
        return (record.cell(column) for record in self.records)

    def marks_of(self, column: str) -> set[str]:
        """The decimal marks that the column's own numbers show."""
        if column not in self._marks:
            texts = {str(cell) for cell in self.cells_of(column) if isinstance(cell, str)}
            self._marks[column] = decimal_marks(_parts(each)[0] for each in texts)
        return self._marks[column]

    def orders_for(self, column: str) -> list[str]:
        """The ways round that every date of the column can be read."""
        if self.date_order:
            return [self.date_order]
        dates = [each for cell in set(self.cells_of(column)) if (each := moments(cell))]
        both = (DAY_FIRST, MONTH_FIRST)
        return [order for order in both if all(order in each for each in dates)] or list(both)


def open_table(
    content: bytes, *, kind: str, encoding: str, chosen: Mapping[str, str], date_order: str
) -> Table:
    """Raises PlanError."""
    warnings: list[str] = []
    sheet = read_sheet(content, EXPORT, warnings, encoding)
    if sheet.passed_over:
        warnings.append(f"Sheets that were not read: {name_some(list(map(quoted, sheet.passed_over)))}.")
    meant = Kind(kind) if kind else columns.kind_of([*sheet.header, *chosen])
    found, unsettled = columns.match(sheet.header, meant, chosen)
    if unused := [
        quoted(text) for index, text in enumerate(sheet.header) if text and index not in found.values()
    ]:
        warnings.append(f"{counted(len(unused), 'column')} not used: {name_some(unused)}.")
    return Table(sheet, meant, found, unsettled, warnings, date_order)


@dataclass(slots=True)
class Record:
    """Each way to read a cell raises BadLine."""

    table: Table
    line: int
    cells: list[Cell]

    def cell(self, column: str) -> Cell:
        index = self.table.columns.get(column)
        return self.cells[index] if index is not None and index < len(self.cells) else ""

    @property
    def has_only_figures(self) -> bool:
        """As a total has that no one has labelled."""
        figures = {self.table.columns.get(each) for each in ("price", "line_total", "quantity")}
        return all(cell == "" or index in figures for index, cell in enumerate(self.cells))

    def require_whole(self) -> None:
        sheet = self.table.sheet
        if sheet.delimiter and len(self.cells) > len(sheet.header):
            mark = quoted(sheet.delimiter)
            raise BadLine(
                f"It has more cells than the header. Put quotation marks round any value with {mark}."
            )

    def text(self, column: str, longest: int = 200) -> str:
        cell, what = self.cell(column), column.replace("_", " ")
        if isinstance(cell, float):
            return f"{cell:.15g}"
        if cell == "":
            return ""
        if not isinstance(cell, str) or (column in ("row", "seat") and is_date(cell)):
            raise BadLine(
                f"The {what} {quoted(cell)} has been made a date or a time. Format the column as text."
            )
        if is_formula_error(cell):
            raise BadLine(f"The {what} {quoted(cell)} is the error of a spreadsheet formula.")
        if len(cell) > longest:
            raise BadLine(f"The {what} is longer than {longest} characters.")
        if not cell.isprintable() and any(unicodedata.category(each) in ("Cc", "Cs") for each in cell):
            raise BadLine(f"The {what} has a character that cannot be printed.")
        return from_cell(cell)

    def code(self, column: str, longest: int) -> str:
        """As the door or the checkout will look for it. Leading zeros are part of it."""
        text, is_number = self.text(column, 2 * longest), isinstance(self.cell(column), float)
        if _ROUNDED.fullmatch(text) or is_number:
            raise BadLine(
                f"The {column} {quoted(text)} was rounded by a spreadsheet, and its digits are lost. "
                "Export the file again, and import it without saving it in between."
            )
        if len(code := plain_code(narrow(text))) > longest:
            raise BadLine(f"The {column} is longer than {longest} characters.")
        return "" if keyword(text) in ("na", "none", "null") else code

    def amount_minor(self, column: str, currency: str) -> int:
        cell = self.cell(column)
        text = self.text(column)
        if not text:
            raise BadLine(f"The {column} is empty. Put 0 where nothing was paid.")
        if keyword(text) in _FREE:
            return 0
        number, sign = _parts(text)
        unit = columns.unit_of(self.table.sheet.header[self.table.columns[column]])
        in_cents = unit in columns.HUNDREDTHS
        for named in filter(None, [sign, self.text("currency").upper(), "" if in_cents else unit]):
            if not _may_be(named, currency):
                raise BadLine(
                    f"The {column} {quoted(text)} is in {quoted(named)}, where {currency} is needed."
                )
        try:
            marks = self.table.marks_of(column)
            value = round(cell, 9) if isinstance(cell, float) else read_number(number, marks, f"The {column}")
            return to_minor(Decimal(repr(value)).scaleb(-2 * in_cents), currency)
        except PlanError as error:
            raise BadLine(str(error)) from None
        except ValidationError as error:
            raise BadLine(f"The {column} {quoted(text)} cannot be used. {error.messages[0]}") from None

    def flag(self, column: str) -> bool:
        text = self.text(column)
        if (answer := _OF_A_MAILING_LIST.get(keyword(text), yes_or_no(text))) is None:
            raise BadLine(f"The {column.replace('_', ' ')} {quoted(text)} is neither yes nor no.")
        return answer

    def moment(self, column: str, orders: list[str]) -> datetime | None:
        """With no zone, unless the file gives an offset. `orders` is from `Table.orders_for`."""
        if (cell := self.cell(column)) == "":
            return None
        readings = {each for order, each in moments(cell).items() if order in orders}
        if len(readings) != 1:
            raise BadLine(why_no_date(cell, bool(readings)))
        if (found := readings.pop()).year > _LAST_YEAR:
            return found.replace(_LAST_YEAR, 12, 31)
        return found if found.year >= _FIRST_YEAR else None


def narrow(text: str) -> str:
    """East Asian keyboards type digits and letters in a wide form."""
    return unicodedata.normalize("NFKC", text)


def why_no_date(cell: Cell, is_either: bool) -> str:
    if is_either:
        return f"The date {quoted(cell)} can be read with the day or the month first. Say which comes first."
    return f"{quoted(cell)} is not a date such as 2027-04-03."


def _parts(text: str) -> tuple[str, str]:
    """An amount's number, and the sign of its currency."""
    found = _AMOUNT.fullmatch(narrow(text))
    return (
        (found["number"].strip(), (found["before"] + found["after"]).strip(" '").upper())
        if found and found["number"]
        else (text, "")
    )


def _may_be(sign: str, currency: str) -> bool:
    shared = _SHARED_SIGNS.get("$" if sign.endswith("$") else sign, "")
    return _SIGNS.get(sign, sign) == currency or any(map(currency.endswith, shared.split()))


@lru_cache(maxsize=4096)
def moments(cell: Cell) -> dict[str, datetime]:
    """A date as it is with the day first and with the month first. Midnight stands for no time of day."""
    both, text = (DAY_FIRST, MONTH_FIRST), narrow(str(cell))
    if isinstance(cell, date):
        return dict.fromkeys(both, cell if isinstance(cell, datetime) else datetime.combine(cell, time()))
    if _SERIAL.fullmatch(text):
        return dict.fromkeys(both, _DAY_ZERO + timedelta(minutes=round(float(text) * 24 * 60)))
    numeric, found = None if _ISO.match(text) else _NUMERIC_DAY.search(text), {}
    for order in both:
        # No one writes the month first with dots.
        day_first = bool(numeric) and (order == DAY_FIRST or "." in (numeric[0] if numeric else ""))
        with suppress(ValueError, OverflowError):
            # Read with two defaults, so that a missing day, month or year shows.
            one, other = (
                parser.parse(
                    text[:60],
                    default=datetime.combine(each, time()),
                    dayfirst=day_first,
                    ignoretz=not _WITH_OFFSET.fullmatch(text),
                )
                for each in (date(2004, 1, 1), date(2008, 3, 3))
            )
            # The library swaps day and month by itself when it has to.
            first = int(re.split(r"[/.-]", numeric[0])[0]) if numeric else None
            if one == other and first in (None, one.day if day_first else one.month):
                found[order] = one
    return found


def clock_of(cell: Cell) -> time | None:
    if isinstance(cell, datetime):
        return cell.time()
    if isinstance(cell, time | float | timedelta):
        length = timedelta(days=cell) if isinstance(cell, float) and 0 <= cell < 1 else cell
        if isinstance(length, timedelta):
            return (_DAY_ZERO + timedelta(minutes=round(length.total_seconds() / 60))).time()
        if isinstance(cell, time):
            return cell
    found = _CLOCK.fullmatch(f"{cell:.2f}" if isinstance(cell, float) else narrow(str(cell)))
    if not found or int(found[1]) > 23 or int(found[2] or 0) > 59:
        return None
    hour = int(found[1]) % 12 + 12 * (found[3].lower() == "p") if found[3] else int(found[1])
    return time(hour, int(found[2] or 0))

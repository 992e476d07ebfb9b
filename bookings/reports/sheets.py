"""Tables as CSV or XLSX, written piece by piece so that size costs no memory.

openpyxl cannot send anything before it has the last row, so the few XML parts are written here.
"""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Sequence
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from itertools import chain, islice
from typing import NamedTuple
from xml.sax.saxutils import escape, quoteattr
from zipfile import ZIP_DEFLATED, ZipFile

# Times have no zone: they are already on the clock that the sheet names.
Cell = str | int | Decimal | date | datetime | None

ROWS_PER_PIECE = 500
# Excel's limit, less the header. More rows go on to another sheet.
MAX_ROWS = 1_048_575
# CSV cannot say that a cell is text, so these get an apostrophe in front.
_LIKE_A_FORMULA = re.compile(r"\s*[=+\-@]")


class Sheet(NamedTuple):
    name: str
    header: Sequence[str]
    rows: Iterable[Sequence[Cell]]


def _pieces(rows: Iterable[Sequence[Cell]]) -> Iterator[list[Sequence[Cell]]]:
    rest = iter(rows)
    while piece := list(islice(rest, ROWS_PER_PIECE)):
        yield piece


def as_csv(sheet: Sheet) -> Iterator[bytes]:
    """With a byte order mark, without which Excel garbles accents."""
    yield "\ufeff".encode()
    for piece in _pieces(chain([sheet.header], sheet.rows)):
        out = io.StringIO()
        csv.writer(out).writerows([_csv_cell(cell) for cell in row] for row in piece)
        yield out.getvalue().encode()


def _csv_cell(cell: Cell) -> Cell:
    if isinstance(cell, datetime):
        return f"{cell:%Y-%m-%d %H:%M:%S}"
    return f"'{cell}" if isinstance(cell, str) and _LIKE_A_FORMULA.match(cell) else cell


_XML = '<?xml version="1.0" encoding="UTF-8" standalone="yes"?>\n'
_MAIN = "http://schemas.openxmlformats.org/spreadsheetml/2006/main"
_PACKAGE = "http://schemas.openxmlformats.org/package/2006"
_RELATION = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
_CONTENT = "application/vnd.openxmlformats-officedocument.spreadsheetml"
XLSX_TYPE = f"{_CONTENT}.sheet"

# A cell's style is its format's place in this list. The bold header comes after them.
_FORMATS = ["General", "@", "yyyy-mm-dd", "yyyy-mm-dd hh:mm", "0", "0.0", "0.00", "0.000", "0.0000"]
_TEXT, _DATE, _TIME, _WHOLE, _HEADER = 1, 2, 3, 4, len(_FORMATS)
_FIRST_OWN_FORMAT = 164
_DAY_ZERO = datetime.combine(date(1899, 12, 30), time())
# What XML cannot hold, and text that Excel would take for the escape of such a character.
_UNWRITABLE = re.compile(r"[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")


class _Pipe(io.RawIOBase):
    """Keeps what the archive has written since it was last drained."""

    def __init__(self) -> None:
        self._written = bytearray()

    def write(self, data: bytes) -> int:  # type: ignore[override]
        self._written += data
        return len(data)

    def drain(self) -> bytes:
        data, self._written = bytes(self._written), bytearray()
        return data


def as_xlsx(sheets: Iterable[Sheet]) -> Iterator[bytes]:
    pipe, names = _Pipe(), []
    with ZipFile(pipe, "w", ZIP_DEFLATED) as archive:
        for sheet in chain.from_iterable(map(_within_row_limit, sheets)):
            names.append(sheet.name)
            with archive.open(f"xl/worksheets/sheet{len(names)}.xml", "w") as part:
                for text in _worksheet(sheet):
                    part.write(text.encode())
                    if data := pipe.drain():
                        yield data
        for path, text in _other_parts(names).items():
            archive.writestr(path, _XML + text)
    yield pipe.drain()


def _within_row_limit(sheet: Sheet) -> Iterator[Sheet]:
    rows, number = iter(sheet.rows), 1
    yield sheet._replace(rows=islice(rows, MAX_ROWS))
    for first in rows:
        number += 1
        yield Sheet(f"{sheet.name} {number}", sheet.header, chain([first], islice(rows, MAX_ROWS - 1)))


def _worksheet(sheet: Sheet) -> Iterator[str]:
    pieces = _pieces(sheet.rows)
    first = next(pieces, [])
    widths = (
        max(len(str(cell or "")) for cell in column) for column in zip(sheet.header, *first, strict=True)
    )
    columns = "".join(
        f'<col min="{n}" max="{n}" width="{min(max(width + 3, 12), 50)}" customWidth="1"/>'
        for n, width in enumerate(widths, 1)
    )
    yield (
        f'{_XML}<worksheet xmlns="{_MAIN}"><sheetViews><sheetView workbookViewId="0">'
        '<pane ySplit="1" topLeftCell="A2" activePane="bottomLeft" state="frozen"/></sheetView></sheetViews>'
        f"<cols>{columns}</cols><sheetData>"
        f"<row>{''.join(_text(name, _HEADER) for name in sheet.header)}</row>"
    )
    for piece in chain([first], pieces):
        yield "".join(f"<row>{''.join(map(_xlsx_cell, row))}</row>" for row in piece)
    yield "</sheetData></worksheet>"


def _xlsx_cell(cell: Cell) -> str:
    if cell is None or cell == "":
        return "<c/>"
    if isinstance(cell, str):
        return _text(cell, _TEXT)
    if isinstance(cell, datetime):
        return f'<c s="{_TIME}"><v>{(cell - _DAY_ZERO) / timedelta(days=1)}</v></c>'
    if isinstance(cell, date):
        return f'<c s="{_DATE}"><v>{(cell - _DAY_ZERO.date()).days}</v></c>'
    places = -int(cell.as_tuple().exponent) if isinstance(cell, Decimal) else 0
    return f'<c s="{_WHOLE + places}"><v>{cell}</v></c>'


def _text(text: str, style: int) -> str:
    safe = escape(_UNWRITABLE.sub(lambda found: f"_x{ord(found[0]):04X}_", text))
    return f'<c t="inlineStr" s="{style}"><is><t xml:space="preserve">{safe}</t></is></c>'


def _other_parts(names: list[str]) -> dict[str, str]:
    numbers = range(1, len(names) + 1)
    parts = [*((f"worksheets/sheet{n}.xml", "worksheet") for n in numbers), ("styles.xml", "styles")]
    types = "".join(
        f'<Override PartName="/xl/{path}" ContentType="{_CONTENT}.{kind}+xml"/>'
        for path, kind in [*parts, ("workbook.xml", "sheet.main")]
    )
    tabs = "".join(f'<sheet name={quoteattr(names[n - 1])} sheetId="{n}" r:id="rId{n}"/>' for n in numbers)
    return {
        "[Content_Types].xml": f'<Types xmlns="{_PACKAGE}/content-types"><Default Extension="rels" '
        'ContentType="application/vnd.openxmlformats-package.relationships+xml"/>'
        f'<Default Extension="xml" ContentType="application/xml"/>{types}</Types>',
        "_rels/.rels": _relationships([("xl/workbook.xml", "officeDocument")]),
        "xl/_rels/workbook.xml.rels": _relationships(parts),
        "xl/workbook.xml": f'<workbook xmlns="{_MAIN}" xmlns:r="{_RELATION}">'
        f"<bookViews><workbookView/></bookViews><sheets>{tabs}</sheets></workbook>",
        "xl/styles.xml": _styles(),
    }


def _relationships(targets: list[tuple[str, str]]) -> str:
    each = "".join(
        f'<Relationship Id="rId{n}" Type="{_RELATION}/{kind}" Target="{path}"/>'
        for n, (path, kind) in enumerate(targets, 1)
    )
    return f'<Relationships xmlns="{_PACKAGE}/relationships">{each}</Relationships>'


def _styles() -> str:
    own = list(enumerate(_FORMATS[1:], _FIRST_OWN_FORMAT))
    formats = "".join(f'<numFmt numFmtId="{n}" formatCode="{code}"/>' for n, code in own)
    plain = 'fillId="0" borderId="0"'
    cells = "".join(
        f'<xf numFmtId="{n}" fontId="{font}" {plain} xfId="0" applyNumberFormat="1" applyFont="1"/>'
        for n, font in [(0, 0), *((n, 0) for n, _code in own), (0, 1)]
    )
    font = '<sz val="11"/><name val="Calibri"/>'
    return (
        f'<styleSheet xmlns="{_MAIN}"><numFmts>{formats}</numFmts>'
        f"<fonts><font>{font}</font><font><b/>{font}</font></fonts>"
        '<fills><fill><patternFill patternType="none"/></fill>'
        '<fill><patternFill patternType="gray125"/></fill>'
        "</fills><borders><border><left/><right/><top/><bottom/><diagonal/></border></borders>"
        f'<cellStyleXfs><xf numFmtId="0" fontId="0" {plain}/></cellStyleXfs><cellXfs>{cells}</cellXfs>'
        '<cellStyles><cellStyle name="Normal" xfId="0" builtinId="0"/></cellStyles></styleSheet>'
    )

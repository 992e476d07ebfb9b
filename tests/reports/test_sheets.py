import csv
import io
import secrets
import tracemalloc
from datetime import date, datetime, time
from decimal import Decimal

import pytest
from openpyxl import load_workbook
from openpyxl.utils.escape import unescape

from bookings.reports import sheets
from bookings.reports.sheets import Sheet, as_csv, as_xlsx

FORMULAS = ["=1+1", "+1", "-1", "@SUM(A1)", "\t=1+1", " =1", "=1+1\nx"]
TEXTS = [*FORMULAS, 'Müller, "Jo"', "007", "<b>&", "a\x07b", "_x0041_", "山田 🎭"]


def workbook(*tables):
    return load_workbook(io.BytesIO(b"".join(as_xlsx(tables))))


def test_text_stays_text_in_a_workbook():
    cells = workbook(Sheet("Names", ["Name"], [[text] for text in TEXTS]))["Names"]["A"][1:]
    assert [(unescape(cell.value), cell.data_type) for cell in cells] == [(text, "s") for text in TEXTS]


def test_numbers_and_times_are_real_ones_in_a_workbook():
    evening = datetime.combine(date(2027, 5, 1), time(19, 30))
    row = [Decimal("-12.50"), None, Decimal("1.005"), 3, evening]
    cells = workbook(Sheet("Sums", list("abcde"), [row]))["Sums"][2]
    assert [cell.value for cell in cells] == [-12.5, None, 1.005, 3, evening]
    assert [cell.number_format for cell in cells] == ["0.00", "General", "0.000", "0", "yyyy-mm-dd hh:mm"]


def test_a_csv_file_marks_what_would_run_and_leaves_negative_amounts_alone():
    content = b"".join(as_csv(Sheet("", ["Name", "Sum"], [[text, Decimal("-1.50")] for text in TEXTS])))
    assert content.startswith(b"\xef\xbb\xbf")
    _header, *rows = csv.reader(io.StringIO(content.decode("utf-8-sig"), newline=""))
    assert rows == [[f"'{text}" if text in FORMULAS else text, "-1.50"] for text in TEXTS]


@pytest.mark.parametrize(("rows", "sizes"), [(0, [0]), (3, [3]), (7, [3, 3, 1])])
def test_rows_beyond_excels_limit_go_on_to_more_sheets(monkeypatch, rows, sizes):
    monkeypatch.setattr(sheets, "MAX_ROWS", 3)
    tabs = [list(tab.values)[1:] for tab in workbook(Sheet("Rows", ["N"], ([n] for n in range(rows))))]
    assert [len(tab) for tab in tabs] == sizes
    assert [n for tab in tabs for (n,) in tab] == list(range(rows))


@pytest.mark.parametrize("write", [as_csv, lambda sheet: as_xlsx([sheet])])
def test_a_file_is_never_whole_in_memory(write):
    tracemalloc.start()
    size = sum(map(len, write(Sheet("Big", ["Text"], ([secrets.token_hex(200)] for _ in range(30_000))))))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert size > 6_000_000
    assert peak < 3_000_000

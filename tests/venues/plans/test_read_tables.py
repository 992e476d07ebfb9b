import contextlib
import io
import string
import zipfile
from datetime import date

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from openpyxl import Workbook

from tests.venues.plans.halls import hall
from venues.plans.plan import PlanError
from venues.plans.read import read_plan
from venues.plans.validate import MAX_FILE_BYTES, MAX_SEATS

CLEAN = "section,row,seat,zone,x,y\nSüd,A,1,Front,0.5,10\nSüd,A,12,Front,30,10\n"
SEATS = [("Süd", "A", "1", "Front", 0.5, 10), ("Süd", "A", "12", "Front", 30, 10)]
HEADER = ["section", "row", "seat", "zone", "x", "y"]


def read(content, current=None):
    return read_plan(content.encode() if isinstance(content, str) else content, "hall.csv", current)


def seats(content):
    return [(*seat.key, seat.zone, seat.x, seat.y) for seat in read(content).seats]


def workbook(*sheets, merge=None):
    book, out = Workbook(), io.BytesIO()
    for rows in sheets:
        sheet = book.create_sheet()
        for row in rows:
            sheet.append(row)
    if merge:
        sheet.merge_cells(merge)
    book.save(out)
    return out.getvalue()


@pytest.mark.parametrize(
    "content",
    [
        *(
            CLEAN.encode(name)
            for name in ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252")
        ),
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace(",", "\t"),
        CLEAN.replace("0.5", '"0,5"'),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n", "\r\n\r\n,,,\r\n"),
        CLEAN.replace(",", " ,\u00a0"),
        CLEAN.replace("Front", ' "Front" '),
        CLEAN.replace("12", "12.0"),
        CLEAN.replace("ü", "u\u0308"),
        CLEAN.replace("Süd,A,12,Front", "SÜD.,A,12,ｆront"),
        CLEAN.replace("Süd,A,12", ",,12"),
        CLEAN.replace("Süd,A,12", "section,row,seat,zone,x,y\nSüd,A,12"),
        CLEAN + "Total,,2\nPrinted on Monday\n",
        "Our hall; seats, 2027\n\n" + CLEAN,
        "Y (cm),Notes,SEAT_NUMBER,Category,Row Name,No.,Block,X\n"
        "10,hi,1,Front,A,7,Süd,.5\n10,,12,Front,A,8,Süd,30",
        CLEAN.replace("section,row,seat,zone", "zone,row,seat,category"),
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(content):
    assert seats(content) == SEATS


def test_a_workbook_reads_like_a_csv_with_its_title_merged_cells_and_other_sheets():
    rows = [["Our hall"], [], HEADER, ["Süd", "A", 1, "Front", 0.5, 10], ["Süd", "A", 12.0, None, "30", 10]]
    assert seats(workbook([["Notes"]], rows, merge="D4:D5")) == SEATS


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "empty"),
        ("a,b\n1,2", "No header"),
        ("row,seat\n", "no seats"),
        ("row,seat\nA,1\n\nA,1.0", "Line 4: .* twice. The first is at line 2"),
        ("row,seat\nA,\nA,2", "Line 2: the seat has no number"),
        ("row,seat\nA,1\x002", r"Line 2: .*U\+0000"),
        ("row,seat\nA," + "1" * 31, "Line 2: .* longer than 30"),
        ("row,seat\nA,02-Jan", "Line 2: .* is a date"),
        ("row,seat\nA,#REF!", "Line 2: .* formula"),
        ('row,seat,note\nA,1,"oops\nA,2,', "Line 2: a quotation mark"),
        ("row,seat,Seat No\nA,1,2", "mean the same"),
        ("row,seat,x\nA,1,2", "both an x and a y"),
        ("row,seat,access\nA,1,maybe", "Line 2: access is “maybe”"),
        ("row;seat;x;y\nA;1;1.234;0", "Line 2: x .* could be 1.234 or 1234"),
        (CLEAN.replace("0.5", "0,5"), "Line 2 has more cells"),
        (CLEAN.replace("0.5", ""), "Line 2: x is empty"),
        (CLEAN.replace("0.5", "nan"), "Line 2: x .* not a number"),
        (CLEAN.replace("0.5", "1e999"), "Line 2: .* out of range"),
        (b"PK\x03\x04 and no more", "damaged"),
    ],
)
def test_a_doubtful_table_is_refused_with_its_place_and_cause(content, message):
    with pytest.raises(PlanError, match=message):
        read(content)


def test_doubtful_workbooks_are_refused():
    with pytest.raises(PlanError, match=r"Line 2: .* is a date"):
        read(workbook([["row", "seat"], ["A", date(2027, 1, 2)]]))
    with pytest.raises(PlanError, match="both list seats"):
        read(workbook([["row", "seat"], ["A", 1]], [["row", "seat"], ["B", 1]]))


def test_files_above_the_limits_are_refused():
    with pytest.raises(PlanError, match="larger than 20 MB"):
        read(b" " * (MAX_FILE_BYTES + 1))
    with pytest.raises(PlanError, match="more than 150,000 seats"):
        read("row,seat\n" + "A,1\n" * (MAX_SEATS + 1))
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/workbook.xml", b" " * (MAX_FILE_BYTES + 1))
    with pytest.raises(PlanError, match="Unpacked"):
        read(packed.getvalue())


def test_other_numbers_in_the_file_settle_what_a_separator_means():
    assert read("row;seat;x;y\nA;1;1.234;0,5").seats[0].x == 1234
    assert read("row;seat;x;y\nA;1;1.234;0.5").seats[0].x == 1.234


def test_in_30_rows_of_12_seat_10_follows_9_and_row_aa_follows_z():
    rows = [*string.ascii_uppercase, "AA", "AB", "AC", "AD"]
    expected = [(row, str(number)) for row in rows for number in range(1, 13)]
    plan = read("row,seat\n" + "\n".join(sorted(map(",".join, expected))))
    assert [(seat.row, seat.number) for seat in plan.seats] == expected
    assert sorted(plan.seats, key=lambda seat: (seat.y, seat.x)) == plan.seats
    assert len({seat.run for seat in plan.seats}) == 30
    assert min(plan.seats, key=lambda seat: seat.distance).key == ("Main", "A", "6")


def test_a_laid_out_hall_keeps_left_and_right_and_odd_and_even():
    lines = [f"Stalls {side},A,{number}" for side in ("right", "left") for number in (3, 1, 2, 4)]
    plan = read("\n".join(["section,row,seat", *lines]))
    across = [seat.section[7] + seat.number for seat in sorted(plan.seats, key=lambda seat: seat.x)]
    assert across == ["l3", "l1", "l2", "l4", "r3", "r1", "r2", "r4"]
    assert plan.shapes[0].is_stage


def test_marks_are_read_and_zones_get_colours_of_their_own():
    plan = read("row,seat,zone,wheelchair,restricted view\nA,1,One,x,\nA,2,Two,,YES\nA,3,,no,0")
    assert [(seat.zone, seat.access, seat.restricted_view) for seat in plan.seats] == [
        ("One", "wheelchair", False),
        ("Two", "", True),
        ("No zone", "", False),
    ]
    assert len({zone.colour for zone in plan.zones}) == 3


def test_a_table_with_positions_keeps_the_shapes_and_zones_of_the_venue():
    current = hall()
    current.zones[0].for_sale = False
    plan = read(CLEAN, current)
    assert (plan.shapes, plan.zones) == (current.shapes, current.zones)


CELLS = st.sampled_from(["", "1", "2", "1,5", "1.234", "-1e9", '"', "'", "#", "²", "Total"]) | st.text(
    max_size=3
)


@settings(derandomize=True, max_examples=300, deadline=None)
@given(
    st.lists(st.sampled_from([*HEADER, "access", "zone colour", "seat label", ""]), unique=True),
    st.lists(st.lists(CELLS, max_size=6), max_size=4),
    st.binary(max_size=2),
)
def test_any_table_gives_seats_or_a_plan_error(header, lines, tail):
    with contextlib.suppress(PlanError):
        assert read("\n".join(map(";".join, [header, *lines])).encode() + tail).seats


WORKBOOK = workbook([HEADER, *SEATS])


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.integers(0, len(WORKBOOK) - 1), st.binary(min_size=1, max_size=4))
def test_a_damaged_workbook_gives_the_right_seats_or_a_plan_error(at, damage):
    with contextlib.suppress(PlanError):
        assert seats(WORKBOOK[:at] + damage + WORKBOOK[at + len(damage) :]) == SEATS

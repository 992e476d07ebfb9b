"""Dates, prices, barcodes and headings as people and spreadsheets write them. Nothing is saved here."""

import io
from datetime import UTC, date, datetime, time, timedelta

import pytest
from django.utils import timezone
from openpyxl import Workbook

from bookings.imports import tables
from bookings.models import Consent
from tests.helpers import make_show
from tests.imports.steps import import_csv, import_file, workbook
from venues.plans.plan import PlanError

YEAR = timezone.now().year + 1
APRIL_3, MARCH_4, APRIL_20 = (datetime(YEAR, *day, 19, 30, tzinfo=UTC) for day in ((4, 3), (3, 4), (4, 20)))
PRICE, BARCODE = 4, 5


def shows_at(*moments):
    first = make_show(per_row=5, starts_at=moments[0])
    return [str(first), *(str(make_show(venue=first.venue, starts_at=each)) for each in moments[1:])]


def read(column, *cells, **options):
    """A file with a seat for each cell, whose show is found by its title."""
    lines = [f"The Tempest;A;{number};{cell}" for number, cell in enumerate(cells, 1)]
    return import_csv("\n".join([f"show;row;seat;{column}", *lines]), save=False, **options)


def seen(report, index=0):
    return [row[index] for row in report.sample]


def test_a_date_that_could_be_either_is_settled_by_the_shows(db):
    (april,) = shows_at(APRIL_3)
    assert seen(read("date", f"03/04/{YEAR}")) == seen(read("date", f"04/03/{YEAR}")) == [april]


def test_or_by_another_line_or_by_staff_and_else_gets_a_message(db):
    april, march, late = shows_at(APRIL_3, MARCH_4, APRIL_20)
    either = f"03/04/{YEAR}"
    assert seen(read("date", either, f"20/04/{YEAR}")) == [april, late]
    assert seen(read("date", either, f"04/20/{YEAR}")) == [march, late]
    assert seen(read("date", either, dates="mdy")) == [march]
    report = read("date", either)
    assert report.new == 0
    assert "with the day or the month first" in report.problems[0]


def test_the_time_tells_a_matinee_from_the_evening(db):
    evening, matinee = shows_at(APRIL_3, APRIL_3 - timedelta(hours=5))
    spellings = [f"3 April {YEAR} 7:30 PM", f"{YEAR}-04-03T14:30:00", f"03.04.{YEAR} 19:30", f"{YEAR}-04-03"]
    report = read("date", *spellings)
    assert seen(report) == [evening, evening, matinee]
    assert "fits 2 shows" in report.problems[0]
    assert seen(read("date;time", f"{YEAR}-04-03;19.30", f"{YEAR}-04-03;2.30pm")) == [evening, matinee]


def test_a_time_with_an_offset_is_put_on_the_venues_clock(db):
    first = make_show(per_row=5, timezone="Europe/Berlin", starts_at=APRIL_3)
    make_show(venue=first.venue, starts_at=APRIL_3 - timedelta(hours=2))
    spellings = [f"{YEAR}-04-03T19:30:00Z", f"{YEAR}-04-03T21:30:00+02:00", f"{YEAR}-04-03 21:30"]
    assert seen(read("date", *spellings)) == [str(first)] * 3


def test_prices_are_read_where_the_file_settles_them(db):
    shows_at(APRIL_3)
    assert seen(read("price", "1.234,50", "1.234", "12,- €", "free"), PRICE) == [
        "€1,234.50",
        "€1,234.00",
        "€12.00",
        "€0.00",
    ]
    assert seen(read("price", "1,234.50", "EUR 1,234"), PRICE) == ["€1,234.50", "€1,234.00"]
    assert "which is not a number" in read("price", "n/a").problems[0]
    assert "could be 1.234 or 1234" in read("price", "1.234").problems[0]


def test_a_unit_in_the_heading_of_prices_counts(db):
    shows_at(APRIL_3)
    for heading, cell in (("Price (€)", "25"), ("Price (incl. VAT)", "25"), ("Price (cents)", "2500")):
        assert seen(read(heading, cell), PRICE) == ["€25.00"]
    for heading in ("Price (USD)", "Price [£]", "Price $"):
        assert "where EUR is needed" in read(heading, "25").problems[0]


def test_barcodes_keep_their_zeros_and_damaged_ones_are_refused(db):
    shows_at(APRIL_3)
    report = read("barcode", "004711", '="00815"', "1.23E+11", "1,23457E+12", "12E45678")
    assert seen(report, BARCODE) == ["004711", "00815", "12E45678"]
    assert [(line, "was rounded" in why) for line, why in report.left_out] == [(4, True), (5, True)]


def test_barcodes_that_may_have_lost_their_zeros_get_a_warning(db):
    shows_at(APRIL_3)
    assert "Line 3: The barcode is shorter" in read("barcode", "104711", "4712", "204713").warnings[-1]
    assert not any("shorter" in each for each in read("barcode", "004711", "4712").warnings)


def test_wide_digits_are_digits(db):
    shows_at(APRIL_3)
    wide = "1;25;0047".translate({ord(str(digit)): 0xFF10 + digit for digit in range(10)})
    (row,) = import_csv(f"show;row;seat;price;barcode\nThe Tempest;A;{wide}", save=False).sample
    assert (row[1], row[PRICE], row[BARCODE]) == ("Stalls, Row A, Seat 1", "€25.00", "0047")


@pytest.mark.parametrize("label", ["Total", ""])
def test_a_total_below_the_table_is_no_standing_ticket(db, label):
    shows = {"*": make_show(rows="", standing=9).slug}
    report = import_csv(f"name,quantity,price\nAnn,2,10\nBob,1,10\n{label},3,30", shows=shows, save=False)
    assert report.new == 3
    assert report.warnings[0].startswith("Left out as notes or totals: line 4")


def test_a_workbook_is_read_as_it_is_shown(db):
    (show,) = shows_at(APRIL_3)
    book, file = Workbook(), io.BytesIO()
    book.active.append(["Sales up to today"])
    book.active.append(["Event", "Date", "Time", "Row", "Seat", "Price", "Barcode"])
    barcodes = [
        (4711, "000000"),
        (4006381333931, "General"),
        (1.23e11, "0.00E+00"),
        (1234567890123450000, "0"),
    ]
    barcodes += [("1234567890123450", "@")]
    for seat, (barcode, shown_as) in enumerate(barcodes, 1):
        book.active.append(["The Tempest", date(YEAR, 4, 3), time(19, 30), "A", seat, 19.9 + 0.2, barcode])
        book.active.cell(seat + 2, 7).number_format = shown_as
    book.save(file)
    report = import_file(file.getvalue(), save=False)
    assert [(row[0], row[PRICE], row[BARCODE]) for row in report.sample] == [
        (show, "€20.10", "004711"),
        (show, "€20.10", "4006381333931"),
        (show, "€20.10", "1234567890123450"),
    ]
    assert [(line, "was rounded" in why) for line, why in report.left_out] == [(5, True), (6, True)]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (lambda: b"row,seat\n" + b"A,1\n" * 100_001, "more than 100,000 lines"),
        (lambda: b"row,seat\n".ljust((20 << 20) + 1), "larger than 20 MB"),
        (lambda: b"row,seat\n", "no lines below it"),
        (lambda: b"", "empty"),
        (lambda: b"%PDF-1.7", "a PDF document"),
        (lambda: b"row,seat,Price,Ticket price\nA,1,2,3", "could both be"),
    ],
)
def test_a_file_that_cannot_be_used_is_refused_whole(content, message):
    with pytest.raises(PlanError, match=message):
        import_file(content())


def test_too_long_a_workbook_is_refused_before_it_is_parsed(monkeypatch):
    content = workbook(Sales=[["row", "seat"], *[["A", 1]] * 100])
    monkeypatch.setattr(tables, "EXPORT", tables.Layout(**vars(tables.EXPORT) | {"max_lines": 10}))
    monkeypatch.delattr("openpyxl.load_workbook")
    with pytest.raises(PlanError, match="Import it in parts"):
        import_file(content)


def test_what_was_paid_beats_the_face_value_and_a_lines_total_is_shared(db):
    slug = make_show(standing=9).slug
    report = import_csv(f"show,row,seat,Face value,Paid\n{slug},A,1,42,31.50")
    assert (report.worth_minor, "“Paid” is read as" in " ".join(report.warnings)) == ({"EUR": 31_50}, True)
    report = import_csv(f"show,zone,qty,Line total\n{slug},Floor,3,10.00")
    assert [row[4] for row in report.sample] == ["€3.34", "€3.33", "€3.33"]


def test_a_mailing_lists_own_words_count_and_a_missing_date_is_not_made_up(db):
    assert import_csv("email,consent\na@example.com,Subscribed\nb@example.com,unsubscribed").new == 2
    assert "date is not known" in Consent.objects.get(customer__email="a@example.com").wording
    assert Consent.objects.count() == 1

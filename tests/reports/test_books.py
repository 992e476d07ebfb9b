import csv
import io
import random
from datetime import UTC, datetime, timedelta

import pytest
from django.utils import timezone

from bookings.audit import run_audit
from bookings.models import Booking, LedgerEntry, Line, Payment
from bookings.orders import refunds
from bookings.reports.scope import Scope
from bookings.reports.takings import takings
from tests.admin.forms import open_form, submit, text
from tests.helpers import buy, hold_seats, make_show, rewriting_the_ledger
from tests.machines import play, short_and_long
from tests.orders import test_money_machine as money
from tests.orders.resale_machine import SeasonWithResales
from tests.orders.steps import hold_at_counter, move, sell
from tests.orders.test_money_machine import new_season  # noqa: F401
from tests.reports.months import DEBTORS, OWED_TO_US, ROLLED, check_months, ends_of_transactions
from tests.reports.steps import mix_of_everything, mix_of_invoices_and_imports
from tests.seasons import test_state_machine as seasons
from tests.seasons.steps import make_nights, make_series, subscribe
from tests.seasons.test_state_machine import programme  # noqa: F401
from venues.models import Price, Show

pytestmark = pytest.mark.django_db


@short_and_long
def test_the_pack_of_any_history_agrees_with_the_ledger_in_every_month(new_season, effort):  # noqa: F811
    seen, chance, first = set(), random.Random(1), new_season(set())

    class WithBooks(SeasonWithResales):
        # The model is another test's business.
        the_tables_match_the_model = None

        def teardown(self):
            try:
                check_months(ends, chance)
            finally:
                super().teardown()

    with ends_of_transactions() as ends:
        money.explore_seasons(lambda: WithBooks(first.shows, first.code, seen), seen, effort)


def tables_over_calendars(ends):
    return set().union(*(check_months(ends, random.Random(seed)) for seed in range(3)))


def test_so_does_one_with_every_way_to_pay_refund_and_dispute(new_season):  # noqa: F811
    with ends_of_transactions() as ends:
        play(new_season(set()), money.TOUR)
    assert tables_over_calendars(ends) >= {*ROLLED, "Money by method", "Costs"} - {OWED_TO_US}


def test_so_does_one_with_every_way_to_pay_an_invoice(new_season):  # noqa: F811
    with ends_of_transactions() as ends:
        play(new_season(set()), money.INVOICE_TOUR)
    assert tables_over_calendars(ends) >= {*ROLLED, DEBTORS}


def test_so_does_one_with_invoices_imports_and_memberships_at_two_tax_rates():
    with ends_of_transactions() as ends:
        mix_of_invoices_and_imports(1)
    assert run_audit().breaches == []
    assert tables_over_calendars(ends) >= {*ROLLED, DEBTORS, "Memberships"}


def test_so_does_one_with_seasons_gift_cards_and_donations(programme):  # noqa: F811
    with ends_of_transactions() as ends:
        play(seasons.Seasons(programme, seasons.Counter()), seasons.TOUR)
    assert "Donations" in tables_over_calendars(ends)


def test_so_does_one_with_extras_tax_rates_and_two_currencies():
    with ends_of_transactions() as ends:
        mix_of_everything(7, sales=12)
    assert "Tax on the month's performances" in tables_over_calendars(ends)


@pytest.fixture
def sale():
    """Two tickets of 24.00 with a fee of 1.20 and 20% tax, paid in Auckland's first minute of May 2024."""
    show = make_show(price=2400, tax_rate=20, timezone="Pacific/Auckland", production__title="=Hamlet")
    Price.objects.update(fee_minor=120)
    booking = sell(hold_at_counter(show, "A1", "A2"))
    paid_at, start = datetime(2024, 4, 30, 12, 0, 30, tzinfo=UTC), datetime(2024, 6, 30, 11, tzinfo=UTC)
    with rewriting_the_ledger():
        LedgerEntry.objects.update(at=paid_at)
    Booking.objects.update(confirmed_at=paid_at)
    Show.objects.update(starts_at=start, ends_at=start + timedelta(hours=2))
    return booking


def test_money_is_an_advance_until_the_show_and_then_income_fees_and_tax(admin_client, sale):
    april, may, june, july = (
        text(admin_client.get(f"/admin/books/?month=2024-0{month}")) for month in (4, 5, 6, 7)
    )
    assert ["No money had moved" in page for page in (april, may, june, july)] == [True, False, False, True]
    assert "Cash€48.00€0.00€48.00" in may
    assert "At the start€0.00Sold€48.00Refunded€0.00Performed€0.00 At the end€48.00" in may
    assert "23:00€38.00€2.00€0.00€0.00€8.00€48.00" in june
    assert "At the start€48.00Sold€0.00Refunded€0.00Performed-€48.00 At the end€0.00" in june


def rows_of(response):
    return list(csv.reader(io.StringIO(b"".join(response.streaming_content).decode("utf-8-sig"))))


def test_the_journal_has_the_codes_that_staff_set(admin_client, sale):
    stale = open_form(admin_client, "/admin/books/codes/")
    submit(admin_client, "/admin/books/codes/", advance="2100", tickets="4000", fees="=4010")
    assert "were changed after you opened" in text(
        submit(admin_client, "/admin/books/codes/", stale, tax="1")
    )
    header, *rows = rows_of(admin_client.get("/admin/books/journal.csv?month=2024-06"))
    assert header == [
        "Date",
        "Entry",
        "Code",
        "Account",
        "Description",
        "Tax rate",
        "Currency",
        "Debit",
        "Credit",
    ]
    assert {(*row[:2], row[4]) for row in rows} == {
        ("2024-06-30", "2024-06-1", "Performance: =Hamlet, Sun 30 Jun 2024, 23:00")
    }
    assert [(*row[2:4], row[5], *row[7:]) for row in rows] == [
        ("2100", "Advance sales", "", "48.00", ""),
        ("'=4010", "Booking fees", "20%", "", "2.00"),
        ("", "Tax", "20%", "", "8.00"),
        ("4000", "Tickets", "20%", "", "38.00"),
    ]
    assert ["Advance sales", "At the start", "Amount", "EUR", "48.00"] in rows_of(
        admin_client.get("/admin/books/pack.csv?month=2024-06")
    )


def test_a_month_that_is_not_over_has_no_income_from_shows_to_come_and_says_what_the_provider_still_has(
    admin_client,
):
    show = make_show(starts_at=timezone.now() + timedelta(minutes=30))
    refunds.refund_amount(booking=buy(hold_seats(show, "A1")), amount_minor=300, nonce="n")
    Payment.objects.update(dispute_status="under_review")
    month = f"{LedgerEntry.objects.last().at:%Y-%m}"
    page = text(admin_client.get(f"/admin/books/?month={month}"))
    assert "Income by date" not in page
    for words in (
        "Refunds of €3.00 have not left the provider yet",
        "Payments of €25.00 are in dispute",
        "sandbox money",
        "At the end€22.00",
    ):
        assert words in page


@pytest.mark.parametrize("query", ["month=May", "month=0001-01", "month=2024-13", "zone=Mars", "month=%00"])
def test_a_bad_month_is_a_message(admin_client, query):
    assert [admin_client.get(f"/admin/books/{file}?{query}").status_code for file in ("", "journal.csv")] == [
        400,
        400,
    ]


def test_a_production_and_a_series_have_their_own_reports_with_fees_apart(admin_client):
    first, second = make_nights(2)
    again = make_show(venue=first.venue, production=first.production, price=3000)
    Price.objects.update(fee_minor=100)
    series = make_series([first, second], price="40")
    subscribe(series, "B1")
    move(buy(hold_seats(first, "A1", "A2")), again, "A1")
    (production,) = takings(Scope("UTC", production_id=first.production_id))
    assert (production.total.takings_minor, production.total.tickets) == (2000 + 2500 + 3000, 3)
    assert [row.takings_minor for row in production.by["show_id"]] == [4500, 3000]
    (everything,) = takings(Scope("UTC"))
    assert {row.label: row.takings_minor for row in everything.by["production_id"]} == {
        "Play 1": 7500,
        "Play 2": 2000,
    }

    fees = sum(Line.objects.filter(booking__show=second).values_list("fee_minor", flat=True))
    assert everything.total.fee_minor == 200 + 2 * fees
    page = text(admin_client.get(f"/admin/reports/production/{first.production_id}/"))
    assert f"Booking fees, included€{(200 + fees) / 100:.2f}" in page
    assert "Takings€40.00" in text(admin_client.get(f"/admin/reports/series/{series.id}/"))
    for table, count in (("tickets", 2), ("payments", 2), ("places", 2)):
        assert len(rows_of(admin_client.get(f"/admin/reports/series/{series.id}/{table}.csv"))) == 1 + count

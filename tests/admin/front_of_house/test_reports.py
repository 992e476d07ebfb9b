import csv
import io

import pytest
from django.contrib.auth.models import User
from django.db.models.functions import Now
from openpyxl import load_workbook

from bookings.admin.front_of_house.reports import EXPORTS
from bookings.models import Booking, Payment, Ticket
from bookings.reports import exports
from tests.admin.forms import text
from tests.helpers import buy, hold_seats, make_show
from tests.reports.steps import counter_hold, sell, standing_show
from venues.models import Show

pytestmark = pytest.mark.django_db

NAMES = ['Müller, "Jo"', "=1+1"]


@pytest.fixture
def show():
    show = make_show(timezone="Europe/Berlin")
    for name, seats in zip(NAMES, (["A1"], ["A2", "A3"]), strict=True):
        buy(hold_seats(show, *seats), name=name)
    return show


def test_buyers_names_are_exported_as_text(admin_client, show, monkeypatch):
    monkeypatch.setattr(exports, "ROWS_PER_QUERY", 2)
    address = f"/admin/reports/show/{show.id}/tickets"
    header, *rows = load_workbook(io.BytesIO(admin_client.get(f"{address}.xlsx").getvalue())).active.rows
    buyer = [cell.value for cell in header].index("Buyer")
    assert [(row[buyer].value, row[buyer].data_type) for row in rows] == [
        (name, "s") for name in (*NAMES, "=1+1")
    ]

    rows = list(
        csv.DictReader(io.StringIO(admin_client.get(f"{address}.csv").getvalue().decode("utf-8-sig")))
    )
    assert [row["Buyer"] for row in rows] == [NAMES[0], "'=1+1", "'=1+1"]
    assert (rows[0]["Seat"], rows[0]["Price"]) == ("Stalls, Row A, Seat 1", "25.00")


def test_no_export_holds_a_secret(admin_client, show):
    Ticket.objects.filter(id=Ticket.objects.first().id).update(holder_token="holders-secret")
    secrets = [
        *Booking.objects.values_list("token", flat=True),
        *Payment.objects.values_list("key", flat=True),
    ]
    for table in EXPORTS:
        response = admin_client.get(f"/admin/reports/{table}.csv?last=2199-01-01")
        content = response.getvalue().decode()
        assert response.streaming
        assert "The Tempest" in content
        assert [secret for secret in (*secrets, "holders-secret") if secret in content] == []


def test_buyers_details_need_more_than_the_right_to_see_reports(staff_client, show):
    accountant = staff_client("view_reports")
    assert accountant.get("/admin/reports/takings.xlsx").status_code == 200
    assert accountant.get("/admin/reports/tickets.xlsx").status_code == 403
    assert accountant.get(f"/admin/reports/show/{show.id}/payments.csv").status_code == 403


def test_the_pages_name_their_clock_and_keep_currencies_apart(admin_client, show):
    sell(counter_hold(standing_show(currency="JPY", price=4000, timezone="Europe/Berlin"), 1))
    page = text(admin_client.get("/admin/reports/"))
    assert "midnight to midnight in Europe/Berlin" in page
    assert "Takings in EUR Takings€75.00" in page
    assert "Takings in JPY Takings¥4,000" in page
    assert "15% of 20 sold" in text(admin_client.get(f"/admin/reports/show/{show.id}/"))
    assert "Takings per month" in text(admin_client.get("/admin/reports/?first=2000-01-01&last=2199-12-31"))


@pytest.mark.parametrize(
    ("query", "problem"),
    [
        ("first=2027-02-01&last=2027-01-01", "must not be after"),
        ("first=0001-01-01", "Give years from"),
        ("last=soon", "valid date"),
        ("zone=Mars", "not one of the available"),
    ],
)
def test_a_range_that_makes_no_sense_is_explained(admin_client, query, problem):
    for page in ("", "cash-up/", "tickets.csv", "cash-up.csv"):
        response = admin_client.get(f"/admin/reports/{page}?{query}")
        assert (response.status_code, problem in text(response)) == (400, True)


def test_box_office_staff_see_only_their_own_cash_up(staff_client, admin_client):
    client, show = staff_client("add_booking"), standing_show()
    seller = User.objects.latest("id")
    sell(counter_hold(show, 1), staff=seller)
    sell(counter_hold(show, 3))
    for address in ("/admin/reports/cash-up/", "/admin/reports/cash-up.csv"):
        own, everyones = (each.get(address).getvalue().decode() for each in (client, admin_client))
        assert ("25.00" in own, "75.00" in own, "75.00" in everyones) == (True, False, True)


def test_the_home_page_has_what_each_person_may_use(admin_client, staff_client, show):
    Show.objects.update(starts_at=Now())
    home = text(admin_client.get("/admin/"))
    assert ("Today€75.00" in home, "Sold3 Held0 Free17 Came0" in home) == (True, True)
    door = text(staff_client("change_ticket").get("/admin/"))
    assert ("Scan tickets" in door, "€" in door, "Reports" in door, "permission" in door) == (
        True,
        False,
        False,
        False,
    )


@pytest.mark.parametrize("ids_per_query", [1, 2, 3, 4])
def test_an_export_has_each_row_once_however_its_queries_are_cut(show, monkeypatch, ids_per_query):
    monkeypatch.setattr(exports, "ROWS_PER_QUERY", 2)
    monkeypatch.setattr(exports, "IDS_PER_QUERY", ids_per_query)
    tickets = Ticket.objects.order_by("id")
    assert [row.code for row in exports.in_batches(tickets, "code")] == [each.code for each in tickets]

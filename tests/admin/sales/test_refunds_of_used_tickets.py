import pytest
from django.urls import reverse

from bookings.audit import run_audit
from tests.admin.forms import submit, text
from tests.door.door_steps import scan
from tests.helpers import buy, fresh, hold_standing, make_show

pytestmark = pytest.mark.django_db


@pytest.fixture
def tickets():
    """The first has been used at the door."""
    show = make_show(rows="", standing=2)
    tickets = list(buy(hold_standing(show, 2)).tickets.all())
    scan(show, tickets[0])
    yield tickets
    assert run_audit().breaches == []


def places_of(tickets):
    return [fresh(ticket.place).status for ticket in tickets]


@pytest.mark.parametrize(
    ("choice", "places"), [({}, ["blocked", "free"]), ({"places": "sell_used"}, ["free", "free"])]
)
def test_a_used_tickets_place_stays_off_sale_unless_staff_say_so(admin_client, tickets, choice, places):
    url = reverse("admin:refund_tickets", args=[tickets[0].booking_id])
    submit(admin_client, url, tickets=[each.id for each in tickets], confirmed="1", **choice)
    assert places_of(tickets) == places


def test_cancelling_a_booking_keeps_a_used_tickets_place_off_sale(admin_client, tickets):
    url = reverse("admin:cancel_booking", args=[tickets[0].booking_id])
    assert "stays off sale" in text(admin_client.get(url))
    submit(admin_client, url, confirmed="1")
    assert places_of(tickets) == ["blocked", "free"]

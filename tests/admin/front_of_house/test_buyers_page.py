"""Staff on the buyer's own page."""

import pytest
from django.contrib.auth.models import User

from bookings.admin.front_of_house.box_office.common import address
from bookings.models import Payment, Refund
from bookings.views.staff_links import page_for
from tests.helpers import fresh, hold_seats, make_show
from tests.tickets.reading import booked, valid
from tests.visitor import Page, Visitor


@pytest.fixture
def booking(db):
    return booked("A1", "A2", cancel_until_hours=24)


@pytest.fixture
def clerk(staff_client):
    return staff_client("view_booking", "add_booking")


def test_staff_who_may_not_refund_cannot_cancel_at_the_buyers_address(booking, clerk):
    for sent in ({}, {"ticket": valid(booking)[0].id}):
        page = Page(clerk.post(f"{booking.get_absolute_url()}cancel/", sent))
        assert (page.status, page.state, "may not refund" in page.text) == (403, "confirmed", True)
    assert not Refund.objects.exists()


def test_the_link_that_they_are_given_cannot_cancel_in_any_browser(booking, clerk):
    link, elsewhere = clerk.post(address("buyers_page", booking.id)).url, Visitor()
    page = elsewhere.get(link)
    refused = elsewhere.submit(page, "cancel")
    form = elsewhere.get(f"{link}pass-on/{valid(booking)[0].id}/")
    passed = elsewhere.submit(form, "pass-on", name="Bob", email="bob@example.com")
    assert (page.state, refused.status, "Passed on to Bob" in passed.text) == ("confirmed", 403, True)
    assert not any(booking.token in each.html for each in (page, refused, form, passed))
    assert not Refund.objects.exists()
    assert elsewhere.get(f"/bookings/{booking.reference}{'0' * 24}/").status == 404


def test_that_link_does_not_lead_to_the_buyers_by_way_of_a_pay_page(clerk):
    visitor = Visitor()
    page = visitor.get(page_for(User.objects.get(), hold_seats(make_show(), "A1")))
    assert visitor.submit(page, "pay", name="Ann", email="ann@example.com").status == 409
    assert not Payment.objects.exists()


def test_staff_who_may_refund_can_cancel_there_and_the_history_names_them(booking, role_client):
    client = role_client("Box office")
    client.post(f"{client.post(address('buyers_page', booking.id)).url}cancel/")
    assert fresh(booking).status == "cancelled"
    assert booking.events.get(kind="cancelled_on_the_buyers_page").staff == User.objects.get()

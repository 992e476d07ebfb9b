from datetime import timedelta

import pytest
from axe_playwright_python.base import AXE_SCRIPT
from django.utils import timezone
from playwright.sync_api import expect

from bookings.db import locks
from bookings.models import Booking, Extra, Ticket, Variant
from tests.browser.conftest import PHONE
from tests.factories import PriceFactory, TicketTypeFactory
from tests.helpers import grid_plan, hold_seats, hold_standing, make_show, pass_deadline, place

# Preloading would copy the admin's imported sheets into the page, which its policy forbids.
# Only the violations leave the page, as the whole report is slow to hand over.
VIOLATIONS = """axe.run({resultTypes: ["violations"], preload: false})
    .then(report => report.violations.map(each => [each.id, each.nodes[0].html]))"""


def seat(page, label):
    return page.get_by_label(f"Row {label[0]}, Seat {label[1:]},")


def fill_in(page):
    page.get_by_label("Name").fill("Ann Example")
    page.get_by_label("E-mail").fill("ann@example.com")


def expect_status(page, status):
    expect(page.locator("main")).to_have_attribute("data-status", status)


def assert_accessible(page):
    page.wait_for_load_state()
    if not page.evaluate("'axe' in window"):
        page.evaluate(f"{AXE_SCRIPT}; undefined")
    assert page.evaluate(VIOLATIONS) == []
    assert page.evaluate("document.documentElement.scrollWidth") <= page.viewport_size["width"]


def with_child_price(show):
    child = TicketTypeFactory(name="Child", position=1)
    PriceFactory(show=show, zone=show.venue.zones.first(), ticket_type=child, amount_minor=1000)
    return show


@pytest.mark.parametrize("javascript", [True, False])
def test_three_clicks_lead_from_chosen_seats_to_tickets(open_page, javascript):
    show = make_show()
    page = open_page(java_script_enabled=javascript)
    page.goto("/")
    page.get_by_role("link", name=show.venue.name).click()
    seat(page, "B7").check()
    page.get_by_role("button", name="Hold these seats").click()
    fill_in(page)
    page.get_by_role("button", name="Pay €25.00").click()
    page.get_by_role("button", name="Pay", exact=True).click()
    expect_status(page, "confirmed")
    assert Ticket.objects.get().place == place(show, "B7")


def test_changing_a_ticket_type_updates_the_total_and_keeps_what_was_typed(page):
    page.goto(hold_seats(with_child_price(make_show()), "A1", "A2").get_absolute_url())
    fill_in(page)
    for number, total in ((1, "€35.00"), (2, "€20.00")):
        page.get_by_label(f"Seat {number}").select_option(label="Child, €10.00")
        expect(page.get_by_role("button", name=f"Pay {total}")).to_be_enabled()
    page.get_by_role("button", name="Pay").click()
    expect(page.get_by_role("heading", name="€20.00")).to_be_visible()


def test_the_page_says_so_when_the_countdown_ends(page):
    booking = hold_seats(make_show(), "A1")
    page.clock.install()
    page.goto(booking.get_absolute_url())
    page.clock.fast_forward("05:00")
    expect(page.get_by_role("timer")).to_contain_text("4:")
    Booking.objects.update(expires_at=timezone.now() - timedelta(seconds=1))
    page.clock.fast_forward("05:05")
    expect_status(page, "expired")


@pytest.mark.parametrize("options", [{}, PHONE | {"color_scheme": "dark"}], ids=["desktop", "dark phone"])
def test_axe_finds_nothing_on_the_way_to_a_ticket(open_page, options, monkeypatch):
    # A refresh would pull the page from under axe.
    monkeypatch.setattr("bookings.views.booking.REFRESH_SECONDS", 3600)
    plan = grid_plan()
    plan.seats[0].access, plan.seats[1].access, plan.seats[9].restricted_view = (
        "wheelchair",
        "companion",
        True,
    )
    show = with_child_price(make_show(plan=plan, standing=5, production__text="A storm."))
    page = open_page(**options)
    page.route("**/availability/*", lambda route: route.abort())
    for path in ("/", "/nothing/", show.get_absolute_url()):
        page.goto(path)
        assert_accessible(page)

    seat(page, "A5").evaluate("box => box.checked = true")
    hold_seats(show, "A5")
    page.get_by_role("button", name="Hold these seats").click()
    assert_accessible(page)
    page.get_by_role("button", name="Take this seat").click()
    expect_status(page, "held")
    assert_accessible(page)
    fill_in(page)
    page.get_by_role("button", name="Pay").click()
    assert_accessible(page)
    page.get_by_role("button", name="late news").click()
    expect_status(page, "confirming")
    assert_accessible(page)
    pass_deadline(Booking.objects.get(email="ann@example.com"))
    page.reload()
    expect_status(page, "confirmed")
    assert_accessible(page)


def test_axe_finds_nothing_on_extras_the_presale_the_waitlist_and_a_stored_request(open_page, monkeypatch):
    page, show = open_page(**PHONE), make_show(rows="", standing=1)
    parking = Extra.objects.create(name="Parking", description="Behind the hall.")
    parking.shows.add(show)
    Variant.objects.create(extra=parking, price_minor=500)
    page.goto(hold_standing(show, 1).get_absolute_url())
    page.get_by_text("Code or gift card").first.click()
    assert_accessible(page)

    page.goto(show.get_absolute_url())
    page.get_by_role("link", name="Join the waitlist").click()
    assert_accessible(page)
    page.get_by_label("E-mail").fill("ann@example.com")
    page.get_by_role("button", name="Join the waitlist").click()
    expect(page.get_by_text("You are first in line.")).to_be_visible()
    assert_accessible(page)

    page.goto(make_show(sale_opens_at=timezone.now() + timedelta(days=1)).get_absolute_url())
    expect(page.get_by_text("Have a presale code?")).to_be_visible()
    assert_accessible(page)

    monkeypatch.setattr(locks, "become_writer", lambda show_id: False)
    page.goto(make_show(ordered_allocation=True).get_absolute_url())
    assert_accessible(page)
    # Its own refreshes would pull the page from under axe.
    page.route("**/requests/**", lambda route: route.fulfill(status=204))
    page.get_by_role("button", name="Hold the best seats").click()
    expect_status(page, "requested")
    assert_accessible(page)

"""A season from the price lists to the brochure, in Chromium."""

from collections import Counter
from datetime import date, timedelta

import pytest
from playwright.sync_api import expect

from bookings.audit import run_audit
from bookings.models import Place
from tests.browser.conftest import PHONE
from tests.browser.test_buying import assert_accessible, fill_in, seat
from tests.factories import TicketTypeFactory, VenueFactory
from tests.helpers import grid_plan, make_show
from tests.prices.steps import add_type, change, early, set_tiers
from venues.models import Label, Price, Show
from venues.plans.store import store_plan

TITLES = ["Hamlet", "Faust", "Medea", "The Seagull", "Tartuffe", "Ghosts"]
LISTS = {"Preview": 15, "Weekday": 24, "Weekend": 32}
A_MONDAY = date(2037, 9, 7)


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def sign_in(page):
    page.goto("/admin/")
    page.get_by_label("Username").fill("admin")
    page.get_by_label("Password").fill("password")
    press(page, "Log in")


def add_production(page, title, monday):
    """Two weeks, Tuesday to Sunday, of which the first two nights are previews."""
    page.goto("/admin/venues/production/add/")
    page.get_by_label("Title").fill(title)
    page.get_by_label("First day").fill(str(monday))
    page.get_by_label("Last day").fill(str(monday + timedelta(13)))
    for number, days, at, name in (
        (1, "Tue Wed Thu Fri", "19:30", "Weekday"),
        (2, "Sat Sun", "18:00", "Weekend"),
    ):
        kind = page.get_by_role("group", name=f"Kind of day {number}")
        for day in days.split():
            kind.get_by_label(day).check()
        kind.get_by_label("Starts at").fill(at)
        kind.get_by_label("Price list").select_option(label=name)
    previews = page.get_by_role("group", name="Previews")
    previews.get_by_label("How many").fill("2")
    previews.get_by_label("Price list").select_option(label="Preview")
    press(page, "Save")
    expect(page.get_by_role("heading", name="12 dates")).to_be_visible()


@pytest.mark.soak
def test_72_dates_go_on_sale_in_ten_forms_and_every_price_is_raised_in_one(page, admin_user):
    store_plan(venue=VenueFactory(timezone="Europe/Berlin"), plan=grid_plan())
    TicketTypeFactory()
    sign_in(page)
    sent = []
    page.on("request", lambda request: request.method == "POST" and sent.append(request.url))

    page.get_by_role("link", name="Price lists").click()
    for index, (name, price) in enumerate(LISTS.items()):
        page.get_by_label("Name").nth(index).fill(name)
        page.get_by_label("Price: Stalls, Adult").nth(index).fill(str(price))
    assert_accessible(page)
    press(page, "Save")
    for index, title in enumerate(TITLES):
        add_production(page, title, A_MONDAY + timedelta(weeks=3 * index))
    page.get_by_text("Add dates", exact=True).click()
    assert_accessible(page)

    page.goto("/admin/venues/show/")
    page.locator("#action-toggle").check()
    page.get_by_label("Action:").select_option(label="Change the selected shows together")
    press(page, "Go")
    page.get_by_role("group", name="Opens").get_by_label("At one moment").fill("2037-06-01T10:00")
    house = page.get_by_role("group", name="Seats, line 1")
    house.get_by_label("Row").select_option(label="Stalls, Row B")
    house.get_by_label("Seats").fill("5-8")
    page.get_by_label("Drafts").select_option(label="Publish them")
    press(page, "Preview")
    assert_accessible(page)
    press(page, "Change 72 shows")
    expect(page.get_by_text("Changed and published 72 shows.")).to_be_visible()

    # Each press of a button counts, previews too.
    assert len(sent) == 10
    assert Counter(Price.objects.values_list("amount_minor", flat=True)) == {1500: 12, 2400: 36, 3200: 24}
    assert [
        (status, f"{opens:%F %R}")
        for status, opens in set(Show.objects.values_list("status", "sale_opens_at"))
    ] == [("published", "2037-06-01 08:00")]
    assert Place.objects.filter(block="house").count() == 72 * 4

    page.goto("/admin/price-lists/")
    page.get_by_label("By a percentage").fill("10")
    page.get_by_label("Round to the nearest").fill("0.5")
    press(page, "Preview")
    assert_accessible(page)
    press(page, "Change the prices")
    assert Counter(Price.objects.values_list("amount_minor", flat=True)) == {1650: 12, 2650: 36, 3500: 24}
    assert run_audit().breaches == []

    page.goto("/")
    expect(page.locator("article")).to_have_count(6)
    expect(page.locator("article").first).to_contain_text("from €16.50")


def test_a_buyer_finds_a_relaxed_date_and_pays_what_they_want(open_page):
    shows = [make_show(standing=5, production__text="# Cast\n- One\n- Two")]
    shows += [make_show(venue=shows[0].venue, production=shows[0].production) for _ in range(4)]
    change(shows[3], labels=[(Label(name="Relaxed"), True)])
    set_tiers(shows[3], early(5))
    add_type(shows[3], "Supporter", 3000, is_flexible=True)
    shows[3].prices.filter(zone__name="Floor", ticket_type__name="Adult").update(amount_minor=800)
    page = open_page(**PHONE, color_scheme="dark")
    page.goto("/")
    assert_accessible(page)
    page.get_by_role("link", name="Calendar", exact=True).click()
    assert_accessible(page)
    page.get_by_role("link", name="List").click()
    page.get_by_role("link", name="The Tempest").click()
    page.get_by_role("link", name="Relaxed", exact=True).click()
    assert_accessible(page)
    page.locator(".dates a").click()
    adult = page.locator("#quantity label", has=page.locator("[name=quantity]"))
    expect(adult).to_contain_text("€8.00")
    page.get_by_label("Where").select_option(label="Best seats available")
    expect(adult).to_have_text("Adult€10.00")
    assert_accessible(page)

    seat(page, "A1").check()
    press(page, "Hold these seats")
    page.get_by_label("Ticket type").select_option(label="Supporter, €30.00 or more")
    page.get_by_label("Pay what you want").fill("42")
    expect(page.locator("[data-live=pay]")).to_have_text("Pay €42.00")
    fill_in(page)
    assert_accessible(page)
    press(page, "Pay €42.00")
    expect(page.get_by_role("heading", name="€42.00")).to_be_visible()

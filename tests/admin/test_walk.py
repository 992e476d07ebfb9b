"""The admin in Chromium, by its own prompts alone."""

from playwright.sync_api import expect

from bookings.models import Refund
from tests.browser.conftest import browser, open_page, page  # noqa: F401
from tests.helpers import buy, hold_seats
from venues.models import Show

PLAN = b"section,row,seat,zone\nStalls,A,1,Front\nStalls,A,2,Front\nStalls,B,1,Back\n"


def test_a_newcomer_puts_a_show_on_sale_then_refunds_a_ticket(page, admin_user):  # noqa: F811
    def press(name):
        page.get_by_role("button", name=name, exact=True).click()

    def follow(name):
        page.get_by_role("link", name=name, exact=True).first.click()

    page.goto("/admin/")
    page.get_by_label("Username").fill("admin")
    page.get_by_label("Password").fill("password")
    press("Log in")

    follow("Add your venue")
    page.locator("#id_name").fill("Apollo")
    page.get_by_label("Time zone").select_option("Europe/Berlin")
    press("Save")
    follow("Give it seats or standing room")
    page.get_by_label("Plan file").set_input_files(
        {"name": "plan.csv", "mimeType": "text/csv", "buffer": PLAN}
    )
    press("Preview")
    press("Save this plan")
    follow("Add a ticket type")
    press("Save")
    follow("Add a production")
    page.get_by_label("Title").fill("The Tempest")
    press("Save")
    follow("Add a show")
    page.get_by_label("Starts:").fill("2037-05-01T19:30")
    expect(page.get_by_label("Ends:")).to_have_value("2037-05-01T21:30")
    press("Save and set prices")
    page.get_by_label("Price: Front, Standard").fill("32.50")
    press("Save and publish")
    follow("See its page")
    expect(page.locator("main")).to_contain_text("7:30 PM")
    expect(page.locator("main")).to_contain_text("€32.50")
    expect(page.locator("#seats input[name=seat]:enabled")).to_have_count(2)

    booking = buy(hold_seats(Show.objects.get(), "A1", "A2"))
    page.goto("/admin/bookings/booking/")
    follow(booking.reference)
    follow("Refund tickets…")
    page.get_by_label("Row A, Seat 2").check()
    press("Review the refund")
    press("Refund €32.50")
    expect(page.get_by_text("1 ticket refunded: €32.50")).to_be_visible()
    assert Refund.objects.get().amount_minor == 3250

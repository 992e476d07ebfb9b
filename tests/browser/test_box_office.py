"""An evening at the counter in Chromium."""

import pytest
from playwright.sync_api import expect

from bookings.admin.front_of_house.box_office.common import address
from bookings.models import Booking
from tests.admin.front_of_house.counter import seats_of
from tests.factories import PriceFactory, TicketTypeFactory
from tests.helpers import hold_seats, make_show, place
from tests.orders.steps import make_code, make_extra


def test_staff_sell_block_and_move(page, admin_user):
    def press(name):
        page.get_by_role("button", name=name, exact=True).click()

    def seat(label):
        return page.locator(f"#s{place(show, label).id}")

    show = make_show()
    PriceFactory(
        show=show, zone=show.venue.zones.get(), ticket_type=TicketTypeFactory(name="Child"), amount_minor=1000
    )
    page.add_init_script("window.print = () => (document.title = 'printed')")
    page.goto("/admin/")
    page.get_by_label("Username").fill("admin")
    page.get_by_label("Password").fill("password")
    press("Log in")
    page.get_by_role("link", name="Box office", exact=True).first.click()
    page.get_by_role("link", name="The Tempest").click()

    seat("A1").click()
    page.keyboard.press("ArrowRight")
    page.keyboard.press("Space")
    page.keyboard.press("Enter")
    page.get_by_label("Name").fill("Zoë Müller")
    page.get_by_label("Ticket type for Stalls, Row A, Seat 2").select_option(label="Child, €10.00")
    expect(page.locator("#due")).to_have_text("Due €35.00")
    page.get_by_label("Cash given").fill("50")
    expect(page.locator("output")).to_have_text("Change €15.00")
    page.get_by_role("button", name="Cash").dblclick()
    expect(page).to_have_title("printed")
    expect(page.locator(".outcome")).to_contain_text("Change duefrom €50.00 €15.00")
    booking = Booking.objects.get()
    assert (booking.name, booking.payments.get().amount_minor) == ("Zoë Müller", 3500)
    page.keyboard.press("Enter")

    seat("B1").click()
    seat("B4").click(modifiers=["Shift"])
    press("Broken")
    expect(page.get_by_role("alert")).to_have_text("4 seats blocked (broken).")
    seat("A9").click()
    hold_seats(show, "A9")
    expect(page.get_by_role("alert")).to_contain_text("Just taken: Stalls, Row A, Seat 9")
    expect(seat("A9")).not_to_be_checked()

    seat("A1").click()
    expect(page.locator("#occupant")).to_contain_text("Zoë Müller")
    page.get_by_role("link", name="Move", exact=True).click()
    seat("B7").click()
    press("Review the move")
    press("Move the tickets")
    expect(page.get_by_role("alert")).to_contain_text("1 ticket moved")
    assert seats_of(booking) == ["A2", "B7"]

    page.wait_for_load_state()
    page.keyboard.press("/")
    page.keyboard.type("b7\n")
    expect(page.locator(".found")).to_contain_text("Zoë Müller")


@pytest.mark.parametrize("scripts", [True, False], ids=["with scripts", "without scripts"])
def test_the_till_loses_nothing_through_back_and_change_places(open_page, admin_client, scripts):
    def press(name):
        page.get_by_role("button", name=name, exact=True).click()

    def seat(label):
        return page.locator(f"#s{place(show, label).id}")

    show, child = make_show(), TicketTypeFactory(name="Child")
    PriceFactory(show=show, zone=show.venue.zones.get(), ticket_type=child, amount_minor=1000)
    make_extra(show)
    page = open_page(java_script_enabled=scripts)
    page.add_init_script("window.print = () => {}")
    session = {"name": "sessionid", "value": admin_client.cookies["sessionid"].value}
    page.goto("/admin/login/")
    page.context.add_cookies([session | {"url": page.url.replace("/admin/login/", "/")}])
    page.goto(address("hall", show.id))
    seat("A1").click()
    press("To the till")
    page.wait_for_url("**/till/")
    page.get_by_label("Name").press_sequentially("Zo")
    page.go_back()
    expect(seat("A1")).to_be_checked()
    seat("A2").click()
    press("To the till")
    expect(page.get_by_label("Name")).to_have_value("Zo" if scripts else "")
    page.get_by_label("Name").clear()

    page.get_by_label("Ticket type for Stalls, Row A, Seat 2").select_option(label="Child, €10.00")
    page.get_by_label("Shirt").fill("1")
    name = page.get_by_label("Name")
    name.press_sequentially("Zoë ")
    if scripts:
        expect(page.locator("#due")).to_have_text("Due €50.00")
    page.keyboard.type("Müller")
    expect(name).to_be_focused()
    press("Change places")
    seat("A2").click()
    seat("B2").click()
    press("To the till")
    expect(name).to_have_value("Zoë Müller")

    page.get_by_label("Code or gift card").fill(make_code(percent_off=20).text)
    press("Apply")
    expect(page.locator("#due")).to_have_text("Due €43.00")
    page.get_by_label("Cash given").fill("100")
    page.get_by_label("Shirt").fill("2")
    press("Cash")
    expect(page.locator(".outcome")).to_contain_text("€42.00")
    booking = Booking.objects.get()
    assert (booking.name, seats_of(booking), booking.extra_lines.count()) == ("Zoë Müller", ["A1", "B2"], 2)
    assert booking.payments.get().amount_minor == 5800

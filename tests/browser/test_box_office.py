"""An evening at the counter in Chromium."""

from playwright.sync_api import expect

from bookings.models import Booking
from tests.admin.counter import seats_of
from tests.factories import PriceFactory, TicketTypeFactory
from tests.helpers import hold_seats, make_show, place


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
    booking = Booking.objects.get()
    assert (booking.name, booking.payments.get().amount_minor) == ("Zoë Müller", 3500)
    page.keyboard.press("Enter")

    seat("B1").click()
    seat("B4").click(modifiers=["Shift"])
    press("Broken")
    expect(page.get_by_role("alert")).to_have_text("4 seats blocked (broken).")
    seat("A9").click()
    hold_seats(show, "A9")
    expect(page.get_by_role("alert")).to_contain_text("Just taken: Stalls, Row A, Seat 9", timeout=15_000)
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

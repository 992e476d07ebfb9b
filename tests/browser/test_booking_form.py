"""The held booking's one form, with and without its script."""

import pytest
from playwright.sync_api import expect

from bookings.models import Payment
from tests.browser.conftest import PHONE
from tests.browser.test_buying import assert_accessible, fill_in, seat, with_child_price
from tests.factories import PriceFactory, TicketTypeFactory
from tests.helpers import fresh, grid_plan, hold_seats, make_show
from tests.orders.steps import make_card, make_code, make_extra


@pytest.fixture
def booking(transactional_db):
    plan = grid_plan()
    plan.seats[0].access = "wheelchair"
    show = with_child_price(make_show(plan=plan))
    make_extra(show, stock=3)
    return hold_seats(show, "A1", "A2")


def asked(page):
    page.wait_for_url("**/sandbox/**")
    return Payment.objects.get().asked_minor


def test_typing_goes_on_undisturbed_while_an_extra_is_saved_or_refused(page, booking):
    page.goto(booking.get_absolute_url())
    page.evaluate("window.sameLoad = true")
    name = page.get_by_label("Name")
    for count, outcome in (("4", "only 3 left"), ("2", "Pay €80.00")):
        page.get_by_label("Shirt").fill(count)
        name.click()
        page.keyboard.type("An")
        expect(page.get_by_text(outcome)).to_be_visible()
        page.keyboard.type("n")
    expect(name).to_have_value("AnnAnn")
    expect(name).to_be_focused()
    expect(page.get_by_role("alert")).to_have_count(0)
    assert page.evaluate("window.sameLoad")
    page.get_by_label("E-mail").fill("ann@example.com")
    page.get_by_label("wheelchair space or").check()
    page.get_by_label("E-mail").press("Enter")
    assert asked(page) == 8000


def test_pay_waits_for_a_save_that_is_under_way_and_takes_what_was_typed_since(page, booking):
    page.goto(booking.get_absolute_url())
    fill_in(page)
    page.get_by_label("wheelchair space or").check()
    held_up = []
    page.route("**/extras/", lambda route: held_up.append(route))
    with page.expect_request("**/extras/"):
        page.get_by_label("Shirt").fill("1")
    page.get_by_label("Shirt").fill("3")
    page.get_by_role("button", name="Pay").click()
    held_up[0].continue_()
    assert (asked(page), fresh(booking).total_minor) == (9500, 9500)


@pytest.mark.parametrize("javascript", [True, False])
def test_a_phone_keeps_the_form_through_enter_a_refusal_a_reload_and_another_language(
    open_page, booking, javascript
):
    page = open_page(**PHONE, java_script_enabled=javascript)
    page.goto(booking.get_absolute_url())
    code = page.locator("[name=code]")
    fill_in(page)
    page.get_by_label("wheelchair space or").check()
    page.get_by_text("Code or gift card").first.click()
    code.fill("WRONG")
    code.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("We do not know that code")
    assert page.reload().request.method == "GET"
    for typed, due in ((make_code(percent_off=10).text, "€45.00"), (make_card(1000).code, "€35.00")):
        code.fill(typed)
        code.press("Enter")
        expect(page.get_by_role("button", name=f"Pay {due}")).to_be_visible()
    if javascript:
        assert_accessible(page)
    page.get_by_label("Name").fill("Ann Other")
    page.get_by_role("link" if javascript else "button", name="Deutsch").click()
    expect(page.locator("html")).to_have_attribute("lang", "de")
    page.get_by_label("Shirt").fill("2")
    page.locator("#pay button").click()
    assert (asked(page), fresh(booking).name) == (6500, "Ann Other")


@pytest.mark.parametrize("javascript", [True, False])
def test_change_keeps_what_is_on_the_screen(open_page, transactional_db, javascript):
    show = with_child_price(make_show())
    make_extra(show)
    page = open_page(java_script_enabled=javascript)
    page.goto(show.get_absolute_url())
    for label in ("A1", "A2"):
        seat(page, label).check()
        page.get_by_role("button", name="Hold these seats").click()
        if label == "A1":
            fill_in(page)
            page.get_by_label("Ticket type for").select_option(label="Child, €10.00")
            page.get_by_label("Shirt").fill("2")
            page.get_by_role("link", name="Change").click()
    expect(page.get_by_role("button", name="Pay €65.00")).to_be_visible()
    expect(page.get_by_label("Name")).to_have_value("Ann Example")


def test_a_code_on_the_show_page_keeps_the_chosen_seats_and_is_not_dropped_by_holding(page, transactional_db):
    show, code = make_show(), make_code(percent_off=10)
    member = TicketTypeFactory(name="Member", needs_code=True, position=2)
    PriceFactory(show=show, zone=show.venue.zones.get(), ticket_type=member)
    page.goto(show.get_absolute_url())
    seat(page, "A1").check()
    page.get_by_label("Code", exact=True).fill("NOPE")
    page.get_by_role("button", name="Use this code").click()
    expect(page.get_by_text("We do not know that code")).to_be_visible()
    expect(page.get_by_label("Code", exact=True)).to_have_value("NOPE")
    page.get_by_label("Code", exact=True).fill(code.text)
    page.get_by_role("button", name="Hold these seats").click()
    expect(page.get_by_text("will be applied")).to_be_visible()
    expect(seat(page, "A1")).to_be_checked()
    page.get_by_role("button", name="Hold these seats").click()
    expect(page.get_by_role("button", name="Pay €22.50")).to_be_visible()

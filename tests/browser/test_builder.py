import math
from datetime import datetime
from decimal import Decimal

import pytest
from playwright.sync_api import expect

from bookings.audit import run_audit
from bookings.inventory.new_shows import add_show
from tests.factories import VenueFactory
from tests.helpers import buy, grid_plan, hold_seats, make_show, place
from venues.plans.store import load_plan


@pytest.fixture
def staff(page, live_server, admin_client):
    session = admin_client.cookies["sessionid"].value
    page.context.add_cookies([{"name": "sessionid", "value": session, "url": live_server.url}])
    return page


def open_builder(page, venue):
    page.goto(f"/admin/venues/venue/{venue.id}/plan/builder/")
    expect(page.locator("#total")).to_contain_text("seat")


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def field(page, name):
    return page.locator(f".side [name={name}]:visible")


def describe(page, **values):
    for name, value in values.items():
        if name in ("rowStyle", "numbering", "zone"):
            field(page, name).select_option(value)
        else:
            field(page, name).fill(str(value))


def seat(page, label, section="Stalls"):
    return page.locator(f'[data-name="{section}, Row {label[0]}, Seat {label[1:]}"]')


def centre(locator, dx=0, dy=0):
    box = locator.bounding_box()
    return box["x"] + box["width"] / 2 + dx, box["y"] + box["height"] / 2 + dy


def drag(page, start, end):
    page.mouse.move(*start)
    page.mouse.down()
    page.mouse.move(*end, steps=4)
    page.mouse.up()


def save(page, venue):
    press(page, "Review and save")
    press(page, "Save this plan")
    expect(page.locator(".messagelist")).to_contain_text("The plan is saved")
    return load_plan(venue)


def test_a_newcomer_builds_a_hall_and_puts_it_on_sale(staff):
    page, venue = staff, VenueFactory()
    page.goto("/admin/")
    page.get_by_role("link", name="Give it seats").click()
    page.get_by_role("link", name="Open the builder").click()
    press(page, "Add the first block")
    describe(page, rows=3, perRow=8, aisles="4", numbering="outwards")
    expect(page.locator("#total")).to_have_text("24 seats")
    press(page, "+ Block of rows")
    describe(page, section="Side", rows=2, perRow=4, aisles="", rowStyle="numbers", numbering="right")

    start = centre(seat(page, "11", "Side"))
    drag(page, start, (start[0] + 280, start[1] - 120))
    assert centre(seat(page, "11", "Side")) == pytest.approx((start[0] + 280, start[1] - 120), abs=8)
    drag(page, centre(page.locator("[data-handle=rotate]")), centre(page.locator("rect.frame"), dx=-90))
    expect(field(page, "rotation")).to_have_value("-90")
    press(page, "Stage")
    corner = page.locator("[data-handle=resize]")
    drag(page, centre(corner), centre(corner, dx=40))

    press(page, "Select seats")
    drag(page, centre(seat(page, "A7"), -16, -16), centre(seat(page, "A8"), 16, 16))
    expect(page.locator("#seat-title")).to_have_text("8 seats selected")
    field(page, "zone").select_option(label="New zone…")
    page.get_by_label("Zone name").fill("Premium")
    page.get_by_label("Colour").fill("#aa3366")
    press(page, "Use this zone")
    seat(page, "C7").click()
    page.get_by_label("Wheelchair space").check()
    seat(page, "C5").click()
    page.get_by_label("Companion seat").check()
    seat(page, "B7").click()
    seat(page, "B8").click(modifiers=["Shift"])
    page.get_by_label("Restricted view").check()
    seat(page, "C8").click()
    page.keyboard.press("Delete")

    plan = save(page, venue)
    expect(page.locator("#seating-plan svg.plan")).to_have_attribute("aria-label", "A plan of 31 seats")
    stalls = {each.row + each.number: each for each in plan.seats if each.section == "Stalls"}
    assert list(stalls)[:8] == ["A7", "A5", "A3", "A1", "A2", "A4", "A6", "A8"]
    assert stalls["A7"].run == stalls["A1"].run != stalls["A2"].run
    assert [label for label, each in stalls.items() if each.zone == "Premium"] == list(stalls)[:8]
    assert {label: each.access for label, each in stalls.items() if each.access} == {
        "C7": "wheelchair",
        "C5": "companion",
    }
    assert [label for label, each in stalls.items() if each.restricted_view] == ["B7", "B8"]
    assert venue.zones.get(name="Premium").colour == "#aa3366"
    side = [each for each in plan.seats if each.section == "Side" and each.row == "1"]
    assert [each.number for each in side] == ["1", "2", "3", "4"]
    assert len({round(each.x) for each in side}) == 1
    assert side[0].x > stalls["A8"].x
    (stage,) = plan.shapes
    assert stage.is_stage
    assert stage.width > 350

    starts = datetime.fromisoformat("2099-05-01 19:30")
    show = add_show(venue_name=venue.name, title="Opening", starts=starts, price=Decimal(20))
    page.goto(f"/shows/{show.slug}/")
    expect(page.locator("#seats input[name=seat]:enabled")).to_have_count(31)
    assert buy(hold_seats(show, "A1")).status == "confirmed"
    assert not run_audit().breaches


def test_duplicate_names_show_at_once_and_undo_takes_them_back(staff):
    page = staff
    open_builder(page, make_show().venue)
    press(page, "+ Block of rows")
    expect(field(page, "firstRow")).to_have_value("C")
    describe(page, firstRow="b")
    expect(page.locator("#duplicates")).to_contain_text("Row B, Seat 1” and 9 other names are used twice")
    press(page, "Review and save")
    expect(page.locator("#complaint")).to_contain_text("a name of its own")
    press(page, "Undo")
    expect(page.locator("#duplicates")).to_be_empty()
    expect(field(page, "firstRow")).to_have_value("C")
    press(page, "Redo")
    expect(page.locator("#duplicates")).to_be_visible()
    describe(page, aisles="12")
    expect(page.locator("#item-fault")).to_contain_text("a seat on each side")
    describe(page, aisles="", rows=200, perRow=200)
    expect(page.locator("#item-fault")).to_contain_text("up to 10,000 seats")


@pytest.mark.parametrize("way_back", ["link", "browser"])
def test_a_refusal_keeps_the_work(staff, way_back):
    page, show = staff, make_show()
    booking = buy(hold_seats(show, "A2"))
    open_builder(page, show.venue)
    press(page, "+ Block of rows")
    describe(page, rows=1, perRow=10, curve=40)
    press(page, "Select seats")
    seat(page, "A2").click()
    press(page, "Remove")
    press(page, "Review and save")
    expect(page.locator(".refusal")).to_contain_text(booking.reference)
    if way_back == "link":
        page.get_by_role("link", name="Back to the builder").click()
    else:
        page.go_back()
    expect(page.locator("#total")).to_have_text("29 seats")

    press(page, "+ Block of rows")
    describe(page, rows=1, perRow=1, firstRow="A", firstSeat=2)
    row = [each for each in save(page, show.venue).seats if each.row == "C"]
    assert row[4].y > row[0].y + 10
    assert math.dist((row[0].x, row[0].y), (row[1].x, row[1].y)) == pytest.approx(30, abs=0.1)
    assert (place(show, "A2").status, place(show, "C10").status) == ("sold", "free")
    assert not run_audit().breaches


def test_it_works_by_keyboard_and_warns_before_leaving(staff):
    page, venue = staff, make_show().venue
    open_builder(page, venue)
    page.get_by_role("button", name="Stalls, rows A–B").press("Enter")
    for key in ("Shift+ArrowDown", "r", "r", "Control+z", "s", "ArrowRight", "Shift+ArrowRight", "Delete"):
        page.keyboard.press(key)
    with page.expect_event("dialog") as warning:
        page.close(run_before_unload=True)
    assert warning.value.type == "beforeunload"
    warning.value.dismiss()
    first = save(page, venue).seats[0]
    assert (first.number, first.x, first.y) == ("3", 90, 130)


def test_rows_and_sections_are_selected_after_panning_and_zooming(staff):
    page = staff
    open_builder(page, make_show().venue)
    before = seat(page, "A1").bounding_box()
    floor = centre(page.locator("#canvas"), dy=200)
    drag(page, floor, (floor[0] + 50, floor[1]))
    assert seat(page, "A1").bounding_box()["x"] == pytest.approx(before["x"] + 50, abs=1)
    press(page, "Zoom in")
    assert seat(page, "A1").bounding_box()["width"] == pytest.approx(before["width"] * 1.5, abs=1)
    press(page, "Select seats")
    seat(page, "B3").dblclick()
    expect(page.locator("#seat-title")).to_have_text("10 seats selected")
    press(page, "Whole section")
    expect(page.locator("#seat-title")).to_have_text("20 seats selected")
    expect(page.get_by_role("button", name="Undo")).to_be_disabled()


def test_a_plan_in_other_units_comes_back_unchanged(staff):
    page, plan = staff, grid_plan()
    for each in plan.seats:
        each.x, each.y, each.row_label = each.x / 70, each.y / 70, f"Table {each.row}"
    plan.shapes[0].width, plan.shapes[0].height, plan.shapes[0].rotation = 10 / 3, 1 / 7, 12.5
    open_builder(page, make_show(plan=plan).venue)
    press(page, "Review and save")
    expect(page.locator("#content")).to_contain_text("None: this is the plan that the venue has")


def test_work_survives_being_signed_out(staff):
    page = staff
    open_builder(page, VenueFactory())
    press(page, "Add the first block")
    page.context.clear_cookies(name="sessionid")
    press(page, "Review and save")
    expect(page.locator("#complaint")).to_contain_text("signed out")
    expect(page.locator("#total")).to_have_text("72 seats")

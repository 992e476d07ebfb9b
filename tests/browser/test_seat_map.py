import pytest
from playwright.sync_api import expect

from bookings.inventory.releases import release
from bookings.models import Booking
from bookings.views import charts
from tests.browser.conftest import PHONE
from tests.browser.test_buying import assert_accessible, expect_status, seat
from tests.helpers import grid_plan, hold_seats, make_show, pass_deadline, place

THREE_FRAMES = "async () => { for (const _ of [1, 2, 3]) await new Promise(requestAnimationFrame); }"


def open_map(page, show):
    page.goto(show.get_absolute_url())
    expect(page.get_by_label("Zoom in")).to_be_visible()
    return page


def middle(locator):
    box = locator.bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


def touch(page, *frames):
    """Each frame is where the fingers are."""
    session = page.context.new_cdp_session(page)
    for index, fingers in enumerate(frames):
        points = [{"x": x, "y": y, "id": number} for number, (x, y) in enumerate(fingers)]
        session.send(
            "Input.dispatchTouchEvent",
            {"type": "touchMove" if index else "touchStart", "touchPoints": points},
        )
        page.evaluate("new Promise(requestAnimationFrame)")
    session.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})
    page.evaluate("new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))")


def test_hovering_names_the_seat_and_ticking_keeps_a_total(page):
    open_map(page, make_show(max_tickets=2))
    seat(page, "A3").hover()
    expect(page.locator(".tip")).to_have_text("Stalls, Row A, Seat 3, €25.00")
    for label in ("A3", "A4", "A5"):
        seat(page, label).click()
    expect(page.get_by_role("status")).to_contain_text("Seats: 2 · €50.00")
    expect(page.get_by_role("status")).to_contain_text("at most 2 tickets")


def test_two_browsers_see_each_others_holds_and_keep_their_own_choice(open_page):
    show = make_show()
    ann, bob = open_map(open_page(), show), open_map(open_page(), show)
    for label in ("A1", "A2"):
        seat(bob, label).check()
    seat(ann, "A2").check()
    ann.get_by_role("button", name="Hold these seats").click()
    expect(seat(bob, "A2")).to_be_disabled()
    expect(bob.get_by_role("status")).to_contain_text("Someone just took Stalls, Row A, Seat 2")
    expect(seat(bob, "A1")).to_be_checked()

    bob.get_by_role("button", name="Hold these seats").click()
    expect_status(bob, "held")
    open_map(ann, show)
    expect(seat(ann, "A1")).to_be_disabled()
    release(booking=Booking.objects.latest("id"))
    expect(seat(ann, "A1")).to_be_enabled()
    expect(seat(ann, "A2")).to_be_checked()


def test_the_map_is_one_tab_stop_and_arrows_skip_taken_seats(page):
    show = make_show()
    hold_seats(show, "A2")
    open_map(page, show).get_by_label("Zoom in").focus()
    for key, label in (
        ("Tab", "A1"),
        ("ArrowRight", "A3"),
        ("ArrowDown", "B3"),
        ("End", "B10"),
        ("ArrowLeft", "B9"),
    ):
        page.keyboard.press(key)
        expect(seat(page, label)).to_be_focused()
    expect(page.locator(".tip")).to_contain_text("Row B, Seat 9")
    for key in ("Space", "Tab", "Enter"):
        page.keyboard.press(key)
    expect(page.locator("#types")).to_contain_text("Row B, Seat 9")


def test_on_a_phone_a_tap_zooms_in_where_it_landed_and_the_next_one_chooses(open_page):
    page = open_map(open_page(**PHONE), make_show(rows="ABCDEFGHJKLMNPQRSTUV", per_row=40))
    target = seat(page, "K12")
    target.scroll_into_view_if_needed()
    x, y = middle(target)
    page.touchscreen.tap(x, y)
    expect(page.locator("#seats.far")).to_have_count(0)
    expect(page.locator("[name=seat]:checked")).to_have_count(0)
    page.touchscreen.tap(x, y)
    expect(target).to_be_checked()


def test_fingers_pinch_and_pan_without_choosing_seats(open_page):
    page = open_map(open_page(**PHONE), make_show(rows="ABCDEFGHJKLMNPQRSTUV", per_row=40))
    target = seat(page, "K20")
    target.scroll_into_view_if_needed()
    (x, y), width = middle(target), target.bounding_box()["width"]
    touch(page, *([(x - gap, y), (x + gap, y)] for gap in range(20, 140, 20)))
    assert target.bounding_box()["width"] > 1.5 * width
    before = middle(target)[0]
    touch(page, *([(x + step, y)] for step in range(0, 80, 20)))
    assert middle(target)[0] > before + 30
    expect(page.locator("[name=seat]:checked")).to_have_count(0)


def test_a_large_hall_opens_on_its_sections(page, monkeypatch):
    monkeypatch.setattr(charts, "MAX_SEATS_AT_ONCE", 25)
    plan = grid_plan("ABCD")
    for each in plan.seats[20:]:
        each.section = "Circle"
    page.goto(make_show(plan=plan).get_absolute_url())
    assert_accessible(page)
    page.get_by_role("link", name="Circle 20 left, from €25.00").click()
    expect(page.locator("[name=seat]")).to_have_count(20)
    assert_accessible(page)
    seat(page, "C4").check()
    page.get_by_role("button", name="Hold these seats").click()
    expect_status(page, "held")


def is_uncovered(locator):
    return locator.evaluate(
        """(seat) => {
            const box = seat.getBoundingClientRect();
            return document.elementFromPoint(box.left + box.width / 2, box.bottom - 1) === seat;
        }"""
    )


def test_the_bar_neither_moves_nor_covers_a_seat_that_is_tapped(open_page):
    page = open_map(open_page(**PHONE), make_show(rows="ABCDEFGHJKLMNP", per_row=6, max_tickets=1))
    bar = page.locator(".basket")
    seat(page, "H1").evaluate("(seat) => seat.scrollIntoView({ block: 'end' })")
    before = bar.bounding_box(), seat(page, "H1").bounding_box()
    for label in ("H1", "H2"):
        page.touchscreen.tap(*middle(seat(page, label)))
        expect(bar).to_contain_text("Seats: 1")
        assert (bar.bounding_box(), seat(page, "H1").bounding_box()) == before
        assert is_uncovered(seat(page, label))
    expect(bar).to_contain_text("at most 1 ticket")


def test_the_bar_never_covers_the_seat_that_the_arrow_keys_reach(open_page):
    rows = "ABCDEFGHJKLM"
    page = open_map(open_page(viewport={"width": 1280, "height": 600}), make_show(rows=rows))
    page.get_by_label("Zoom in").focus()
    page.keyboard.press("Tab")
    page.keyboard.press("Space")
    for row in rows[1:]:
        page.keyboard.press("ArrowDown")
        page.evaluate(THREE_FRAMES)
        assert is_uncovered(seat(page, f"{row}1")), row


def test_a_zoomed_map_has_round_seats_and_names_its_rows_and_sections(open_page):
    plan = grid_plan("ABCDEF", 40)
    for each in plan.seats[120:]:
        each.section, each.row, each.y = "Circle", chr(ord(each.row) - 3), each.y + 50
    page = open_map(open_page(**PHONE), make_show(plan=plan))
    expect(page.locator(".section-titles text")).to_have_text(["Stalls", "Circle"])
    target = page.get_by_label("Stalls, Row C, Seat 20,")
    target.scroll_into_view_if_needed()
    page.touchscreen.tap(*middle(target))
    expect(page.locator(".signs b")).to_have_text("Stalls · Circle")
    assert sorted(page.locator(".signs span").all_inner_texts())[:3] == ["A", "A", "B"]
    # Laid out at least as large as it is shown, so that no rounding is magnified.
    assert target.evaluate("(seat) => seat.offsetWidth") >= target.bounding_box()["width"] > 25


def test_a_page_that_is_open_when_its_hold_ends_says_so_and_frees_the_seats(page):
    show = make_show()
    seat(open_map(page, show), "A1").check()
    seat(page, "A2").check()
    page.get_by_role("button", name="Hold these seats").click()
    page.get_by_role("link", name="Change", exact=True).click()
    expect(page.get_by_text("You are holding tickets")).to_be_visible()
    pass_deadline(Booking.objects.get())
    hold_seats(show, "A1")
    expect(page.get_by_text("Your hold has ended")).to_be_visible()
    expect(seat(page, "A1")).to_be_disabled()
    expect(page.get_by_text("You are holding tickets")).to_have_count(0)
    expect(seat(page, "A2")).to_be_checked()


@pytest.mark.parametrize("javascript", [True, False])
def test_another_language_keeps_the_choice_and_a_refusal_is_never_sent_again(open_page, javascript):
    show = make_show(standing=2)
    page = open_page(java_script_enabled=javascript)
    page.goto(show.get_absolute_url())
    seat(page, "B2").check()
    page.get_by_label("How many").fill("3")
    page.get_by_role("link" if javascript else "button", name="Deutsch").click()
    expect(page.locator("html")).to_have_attribute("lang", "de")
    expect(page.locator(f"#s{place(show, 'B2').id}")).to_be_checked()
    expect(page.locator("[name=quantity]")).to_have_value("3" if javascript else "1")

    page.locator("[name=quantity]").fill("3")
    page.locator("#quantity > button").click()
    expect(page.get_by_role("alert")).to_contain_text("Floor")
    page.wait_for_url(f"**{show.get_absolute_url()}")
    page.goto("/find/")
    for go in (page.go_back, page.reload):
        answer = go()
        assert (answer.request.method, answer.status) == ("GET", 200)

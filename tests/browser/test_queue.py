from datetime import timedelta
from urllib.parse import urlsplit

import pytest
from django.utils import timezone
from playwright.sync_api import expect

from bookings.models import Admission
from bookings.onsale import numbers, proof
from bookings.views import queue
from tests.browser.conftest import PHONE
from tests.browser.test_buying import assert_accessible
from tests.helpers import buy, hold_standing, make_show
from tests.onsale.test_waiting_room import arrive, finish, room_for
from venues.models import Show

LOOKS = pytest.mark.parametrize(
    "options", [{}, PHONE | {"color_scheme": "dark"}], ids=["desktop", "dark phone"]
)


@pytest.fixture(autouse=True)
def short_pauses(monkeypatch):
    for name in ("SOONEST", "NEAR", "USUAL", "LATEST"):
        monkeypatch.setattr(queue, name, 1)


def expect_main(page, name, value):
    expect(page.locator("main")).to_have_attribute(f"data-{name}", value)


def expect_inside(page):
    expect(page.locator("form#quantity")).to_be_visible()


def test_a_waiting_page_polls_only_the_shared_status_and_goes_in_by_itself(page):
    show = room_for(1)
    first, second = arrive(show, 2)
    page.goto(show.get_absolute_url(), wait_until="networkidle")
    expect_main(page, "position", "2")
    asked = []
    page.on("request", lambda request: asked.append(request))
    page.wait_for_event("response")
    finish(first, show)
    second.open(show)
    expect_main(page, "position", "1")
    assert {urlsplit(each.url).path for each in asked} == {f"{show.get_absolute_url()}queue/status/"}
    assert "cookie" not in asked[0].all_headers()
    finish(second, show)
    expect_inside(page)


def test_without_javascript_the_page_refreshes_its_way_in(open_page):
    show, page = room_for(1), open_page(java_script_enabled=False)
    (first,) = arrive(show, 1)
    page.goto(show.get_absolute_url())
    expect_main(page, "position", "1")
    finish(first, show)
    expect_inside(page)


@pytest.mark.parametrize(
    ("address", "fail"),
    [
        ("**/queue/**", lambda route: route.abort()),
        ("**/queue/", lambda route: route.fulfill(status=502, body="Bad Gateway")),
    ],
    ids=["no answer at all", "a proxy's error when the turn comes"],
)
def test_a_waiting_page_outlasts_a_restart(page, address, fail):
    show = room_for(1)
    (first,) = arrive(show, 1)
    page.goto(show.get_absolute_url())
    page.route(address, fail)
    finish(first, show)
    expect(page.locator("#offline")).to_be_visible()
    page.unroute(address)
    expect_inside(page)
    assert numbers.last_given(show.id) == 2


def test_the_time_to_choose_counts_down_and_the_open_page_gives_signs_of_life(page):
    show = room_for(1)
    page.clock.install()
    page.goto(show.get_absolute_url())
    entered = Admission.objects.get().seen_at
    with page.expect_response("**/queue/stay/") as sign:
        page.clock.fast_forward(60_000)
    assert (sign.value.status, Admission.objects.get().seen_at > entered) == (204, True)
    expect(page.get_by_role("timer")).not_to_have_text("5:00")
    page.clock.fast_forward(240_000)
    expect(page.get_by_text("Your time to choose is over.")).to_be_visible()
    assert_accessible(page)


def test_the_countdown_ends_in_the_shop(page):
    show = room_for(1, sale_opens_at=timezone.now() + timedelta(seconds=3))
    page.goto(show.get_absolute_url())
    expect_inside(page)


@LOOKS
def test_each_phase_appears_by_itself_and_is_accessible(open_page, options):
    show, page = make_show(rows="", standing=2), open_page(**options)
    buy(hold_standing(show, 1))

    def change(phase, **fields):
        Show.objects.update(**fields)
        expect_main(page, "phase", phase)
        assert_accessible(page)

    Show.objects.update(queue_capacity=1, sale_opens_at=timezone.now() + timedelta(minutes=5))
    page.goto(show.get_absolute_url())
    change("early")
    change("paused", sale_opens_at=None, queue_paused=True)
    page.route("**/queue/**", lambda route: route.abort())
    Show.objects.update(queue_capacity=None)
    last = hold_standing(show, 1)
    Show.objects.update(queue_capacity=1)
    page.unroute("**/queue/**")
    change("all_held")
    buy(last)
    change("sold_out")


def test_the_proof_of_work_solves_itself_once(open_page, monkeypatch):
    monkeypatch.setattr(proof, "MOST_TRIES", 200)
    show, page = room_for(1, queue_proof_of_work=True, queue_paused=True), open_page()
    solvers = []
    page.on("worker", lambda worker: solvers.append(worker))
    page.goto(show.get_absolute_url())
    expect_main(page, "position", "1")
    page.reload()
    Show.objects.update(queue_paused=False)
    expect_inside(page)
    assert (len(solvers), numbers.last_given(show.id)) == (1, 1)

    plain = open_page(java_script_enabled=False)
    plain.goto(show.get_absolute_url())
    expect(plain.locator("noscript .flag")).to_be_visible()


@LOOKS
def test_the_live_page_updates_and_leaves_typing_alone(open_page, admin_client, live_server, options):
    show, page = make_show(standing=10, queue_capacity=1), open_page(**options)
    session = {"name": "sessionid", "value": admin_client.cookies["sessionid"].value, "url": live_server.url}
    page.context.add_cookies([session])
    page.clock.install()
    page.goto(f"/admin/venues/show/{show.id}/on-sale/")
    field = page.get_by_label("Buyers shopping at once")
    field.fill("25")
    arrive(show, 3)
    page.clock.fast_forward(5000)
    expect(page.locator("#totals dd").first).to_have_text("2")
    expect(field).to_be_focused()
    expect(field).to_have_value("25")
    assert_accessible(page)
    page.get_by_role("button", name="Pause the queue").click()
    expect(page.get_by_role("button", name="Resume the queue")).to_be_visible()
    assert Show.objects.values_list("queue_paused", "queue_capacity").get() == (True, 1)

"""The door in Chromium while its server is stopped, stalled or failing."""

import json
import re
from datetime import timedelta

import pytest
from django.contrib.auth.models import Group, User
from django.contrib.sessions.models import Session
from django.test import Client
from django.utils import timezone
from playwright.sync_api import expect

from bookings.audit import run_audit
from bookings.door.guests import headcount
from bookings.door.scans import undo
from bookings.models import DoorPhone, Scan
from bookings.orders.refunds import cancel_booking
from tests.browser.conftest import PHONE, launch
from tests.browser.doors import Server, kept, says, sign_in, wait_until, wait_until_nothing_is_kept
from tests.door.door_steps import add_gate, oversell, scan, usher
from tests.helpers import buy, fresh, hold_seats, hold_standing, make_show
from tests.imports.steps import import_seats
from venues.models import Show

# Puts a scan that the server cannot read at the head of the queue.
SPOILS_THE_QUEUE = """async () => {
  const store = await import("/static/door/store.js");
  const [first] = await store.read("queue", (queue) => queue.getAll());
  await store.write(["queue"], (queue) => queue.add({ ...first, id: 0, key: "bad", action: "dance" }));
}"""
LOADS_THE_QR_READER = """async () => {
  await import("/static/vendor/barcode-detector/ponyfill.js");
  return (await fetch(document.querySelector("#door").dataset.wasm)).ok;
}"""


@pytest.fixture
def server(transactional_db, settings):
    settings.ALLOWED_HOSTS = [*settings.ALLOWED_HOSTS, "door.test"]
    server = Server()
    server.start()
    yield server
    server.stop()


@pytest.fixture
def show(transactional_db):
    return make_show(standing=5)


def member_of(group, name):
    user = User.objects.create_user(name, password="password", is_staff=True)
    user.groups.add(Group.objects.get(name=group))
    return user


def login_of(user, url):
    client = Client()
    client.force_login(user)
    return {"name": "sessionid", "value": client.cookies["sessionid"].value, "url": url}


@pytest.fixture
def signed_in(server, open_page):
    def sign_in_(name, group="Door"):
        page = open_page(**PHONE, base_url=server.url)
        page.context.add_cookies([login_of(member_of(group, name), server.url)])
        return page

    return sign_in_


@pytest.fixture
def open_door(signed_in, show):
    def open_(door, name="usher"):
        page = signed_in(name)
        page.goto(f"/admin/door/{show.id}/?door={door}")
        is_ready(page)
        return page

    return open_


def is_ready(page):
    expect(page.locator("#readiness")).to_have_text("Ready to work offline.")


def ticket_for(show, label, **details):
    return buy(hold_seats(show, label), **details).tickets.get()


def check(page, code, words, tone):
    """Each answer adds a row to the last scans, so an earlier one cannot be taken for it."""
    page.evaluate("document.querySelector('#recent ul').replaceChildren()")
    page.keyboard.type(f"{code}\n")
    expect(page.locator("#recent li")).to_have_count(1)
    says(page, words, tone)


def reconnect(page):
    wait_until(page, lambda: not kept(page)["queue"] and page.locator("#connection").is_hidden())


def test_two_offline_phones_admit_one_ticket_and_one_a_refunded_ticket(server, show, open_door, signed_in):
    shared, refunded, _absent = (ticket_for(show, label) for label in ("A1", "A2", "A3"))
    north, south = open_door("North", "nora"), open_door("South", "sam")
    server.stop()
    cancel_booking(booking=refunded.booking)
    late = ticket_for(show, "A4")

    check(north, shared.code, "Come in", "yes")
    says(north, "Decided offline, from a list", "yes")
    expect(north.locator("#connection")).to_contain_text("Offline. This phone decides by itself")
    check(north, shared.code, "North, by nora", "no")
    check(north, late.code, "It may have been sold since", "wait")
    check(south, shared.printed_code.lower(), "Come in", "yes")
    check(south, refunded.code, "Come in", "yes")
    expect(south.locator("#connection")).to_contain_text("2 scans to send")
    stored = json.dumps([kept(north), kept(south)])
    assert "Ann Example" in stored
    for secret in (shared.code, refunded.code, late.code, "example.com", shared.booking.token):
        assert secret not in stored
    assert not Scan.objects.exists()

    server.start()
    reconnect(south)
    reconnect(north)
    expect(south.locator("#notices")).to_contain_text("Void ticket let inStalls, Row A, Seat 2")
    notices = north.locator("#notices").inner_text() + south.locator("#notices").inner_text()
    assert "Let in twice" in notices
    wait_until(north, lambda: north.locator("#total").inner_text() == "3 of 5 in")
    expect(north.locator("#rooms")).to_have_text("2 of them on a used or void ticket")
    assert fresh(shared).admitted_at == Scan.objects.get(outcome="admitted", door="North").at
    assert run_audit().breaches == []

    manager = signed_in("mia", "Manager")
    manager.goto("/admin/attention/")
    manager.get_by_role("link", name="2 scans").click()
    twice, void = manager.locator("#conflicts .trouble").all()
    for words in ("Let in twice: Stalls, Row A, Seat 1", "North, by nora. Again at", "South, by sam"):
        expect(twice).to_contain_text(words)
    expect(void).to_contain_text("South, by sam. The ticket has been refunded.")
    manager.get_by_role("button", name="Mark as seen").click()
    expect(manager.locator("#conflicts .badge", has_text="Seen")).to_have_count(2)


def test_no_scan_is_lost_or_counted_twice_over_a_reload_a_closed_tab_and_a_new_login(server, show, open_door):
    first, second, third = (ticket_for(show, label) for label in ("A1", "A2", "A3"))
    by_name = ticket_for(show, "A4", name="Łucja Strauß")
    imported = import_seats(show, "B1").tickets.get()
    phone = open_door("North")
    check(phone, first.code, "Come in", "yes")
    server.stop()
    check(phone, first.code, "Already used", "no")
    check(phone, second.code, "Come in", "yes")

    phone.reload()
    check(phone, second.code, "Already used", "no")
    check(phone, third.code, "Come in", "yes")
    phone.get_by_role("button", name="Undo").click()
    says(phone, "Undone", "wait")
    phone.get_by_role("button", name="Scan out").click()
    check(phone, first.code, "Scanned out", "out")
    check(phone, third.code, "Was not in", "wait")

    # The home screen's icon opens the list of shows, which leads to the last door while there is no network.
    phone, closed = phone.context.new_page(), phone
    closed.close()
    phone.goto("/admin/door/")
    check(phone, first.code, "Welcome back", "yes")
    check(phone, "old-b1", "Row B, Seat 1", "yes")
    phone.get_by_label("Name or booking reference").fill("STRAUSS lucja")
    phone.get_by_role("button", name="Find").click()
    phone.get_by_role("button", name="Let in").click()
    says(phone, "Row A, Seat 4", "yes")
    assert phone.evaluate(LOADS_THE_QR_READER)

    Session.objects.all().delete()
    scanned_by = timezone.now()
    server.start()
    wait_until(phone, lambda: "Signed out. 10 scans to send." in phone.locator("#connection").inner_text())
    assert Scan.objects.count() == 1
    assert kept(phone)["chunks"]
    phone.get_by_role("link", name="Sign in again").click()
    member_of("Door", "relief")
    sign_in(phone, "relief")
    phone.wait_for_url("**/?door=North")
    other_tab = phone.context.new_page()
    other_tab.goto(phone.url)
    expect(phone.locator("#readiness")).to_contain_text("open in another tab")
    reconnect(other_tab)

    assert [(each.outcome, bool(each.undone_at)) for each in Scan.objects.order_by("at")] == [
        *[("admitted", False), ("used", False), ("admitted", False), ("used", False), ("admitted", True)],
        *[("out", False), ("not_in", False), ("returned", False), ("admitted", False), ("admitted", False)],
    ]
    assert {each.staff.username for each in Scan.objects.all()} == {"usher"}
    assert fresh(second).admitted_at < scanned_by
    used = [bool(fresh(each).admitted_at) for each in (first, second, third, by_name, imported)]
    assert used == [True, True, False, True, True]
    assert headcount(show.id)[:4] == (4, 5, 0, 0)
    assert (DoorPhone.objects.get().unsent, run_audit().breaches) == (0, [])


def test_the_wrong_gate_names_the_right_one_and_an_oversold_zone_waits_for_the_server(
    server, show, signed_in
):
    add_gate(show, "Home gate", sections=["Stalls"])
    away_gate = add_gate(show, "Away gate", zones=["Floor"])
    home, away = ticket_for(show, "A1"), buy(hold_standing(show, 1)).tickets.get()
    phone = signed_in("usher")
    went_out = buy(hold_standing(show, 1)).tickets.get()
    for leaving in (False, True):
        scan(show, went_out, "Away gate", leaving=leaving)
    phone.goto("/admin/door/")
    expect(phone.get_by_label("Which door")).to_be_hidden()
    phone.get_by_label("Home gate").check()
    phone.get_by_role("button", name="Open the door").click()
    is_ready(phone)
    check(phone, away.code, "Wrong gate", "no")
    says(phone, "Go to Away gate.", "no")

    server.stop()
    check(phone, away.code, "Go to Away gate.", "no")
    says(phone, "Decided offline", "no")
    check(phone, home.code, "Come in", "yes")

    away_gate.delete()
    oversell(show, 5, by=2)
    server.start()
    wait_until(phone, lambda: kept(phone)["heads"][0]["oversold"])
    server.stop()
    check(phone, away.code, "This zone is oversold", "wait")
    assert not fresh(away).admitted_at
    check(phone, went_out.code, "Welcome back", "yes")

    # With no network, the list goes once the show is over, and the scan stays.
    phone.clock.set_fixed_time(show.ends_at + timedelta(hours=4))
    wait_until_nothing_is_kept(phone)
    phone.keyboard.type(f"{away.code}\n")
    says(phone, "No answer", "wait")
    assert [each["outcome"] for each in kept(phone)["queue"]] == ["not_counted", "returned"]

    # A switch that is left on Out goes back by itself.
    phone.get_by_role("button", name="Scan out").click()
    says(phone, "Scanning out", "idle")
    phone.clock.fast_forward(61_000)
    expect(phone.get_by_role("button", name="Scan in")).to_have_attribute("aria-pressed", "true")


def test_a_scan_that_was_answered_too_late_ends_as_the_phone_decided(server, show, open_door, settings):
    settings.DOOR_WAITS_MS = 1000
    good, used, after = (ticket_for(show, label) for label in ("A1", "A2", "A3"))
    phone = open_door("North", "nora")
    server.trouble = "stalled"
    asked = []
    phone.on("request", lambda request: request.url.endswith("/scan/") and asked.append(request))
    check(phone, good.code, "Decided offline", "yes")
    wait_until(phone, lambda: fresh(good).admitted_at)
    scan(show, used, "South")
    check(phone, used.code, "Decided offline", "yes")
    assert len(asked) == 1

    server.trouble = "failing"
    phone.reload()
    check(phone, after.code, "Decided offline", "yes")
    # Signing out, from a page that sends nothing, and after the login has expired.
    phone.goto("about:blank")
    server.recover()
    phone.goto("/admin/")
    Session.objects.all().delete()
    phone.get_by_role("button", name="Log out").click()
    expect(phone.get_by_role("alert")).to_contain_text("This phone has 3 scans from the door to send.")
    assert not any(map(kept(phone).get, ("heads", "chunks", "caches")))

    phone.evaluate(SPOILS_THE_QUEUE)
    phone.goto("/admin/door/")
    sign_in(phone, "nora")
    expect(phone.locator("#notices")).to_contain_text("Let in twice")
    unread = phone.locator("#notices li", has_text="Not recorded")
    expect(unread).to_contain_text("Row A, Seat 1")
    assert (kept(phone)["queue"], DoorPhone.objects.get().rejected) == ([], 1)
    unread.get_by_role("button", name="Dismiss").click()
    expect(unread).to_have_count(0)
    assert sorted(Scan.objects.values_list("ticket", "door", "outcome", "is_conflict")) == [
        (good.id, "North", "admitted", False),
        (used.id, "North", "used", True),
        (used.id, "South", "admitted", False),
        (after.id, "North", "admitted", False),
    ]


def test_a_phone_learns_what_other_doors_did_and_keeps_a_new_release(server, show, open_door):
    came, left, undone = buy(hold_seats(show, "A1", "A2", "A3")).tickets.all()
    scan(show, left, "South")
    mistake = scan(show, undone, "South")
    phone = open_door("North", "nora")
    scan(show, came, "West")
    scan(show, left, "East", leaving=True)
    undo(scan=mistake, staff_id=usher())
    wait_until(phone, lambda: re.findall(r"\w+(?=, by)", str(kept(phone)["chunks"])) == ["West", "East"])

    server.new_release = {b"Ready to work offline.": b"Ready again.", b"Decided offline": b"Decided anew"}
    phone.reload()
    expect(phone.locator("#readiness")).to_have_text("Ready again.")
    server.stop()
    phone.reload()
    check(phone, came.code, "West, by", "no")
    says(phone, "Decided anew", "no")
    check(phone, left.code, "Welcome back", "yes")
    check(phone, undone.code, "Come in", "yes")

    server.start()
    reconnect(phone)
    phone.goto("/admin/")
    phone.get_by_role("button", name="Log out").click()
    expect(phone.locator("#unsent")).to_contain_text("0 scans")
    expect(phone.locator("#unsent")).to_be_hidden()


def test_an_open_door_follows_its_show_its_gate_and_its_other_tabs(server, show, open_door):
    gate, _other = add_gate(show, "North"), add_gate(show, "South")
    ticket, phone = ticket_for(show, "A1"), open_door("North")
    check(phone, ticket.code, "Ann Example", "yes")
    other_tab = phone.context.new_page()
    other_tab.goto(f"/admin/door/{show.id}/?door=South")
    is_ready(other_tab)
    other_tab.close()
    wait_until(phone, lambda: phone.locator("#readiness").inner_text() == "Ready to work offline.")
    assert phone.evaluate("caches.match(location.href, {ignoreVary: true}).then(Boolean)")

    gate.name = "North stand"
    gate.save()
    Show.objects.update(starts_at=show.ends_at, ends_at=show.ends_at + timedelta(hours=2))
    wait_until(phone, lambda: phone.locator("#when").text_content() == fresh(show).when)
    expect(phone.locator("#caution")).to_contain_text("North is none of the venue's gates")
    is_ready(phone)
    server.stop()
    phone.reload()
    expect(phone.locator("#caution")).to_contain_text("North is none of the venue's gates")
    check(phone, ticket.code, "Ann Example", "no")

    server.start()
    other_tab = phone.context.new_page()
    other_tab.goto("/admin/")
    other_tab.get_by_role("button", name="Log out").click()
    wait_until(phone, phone.get_by_role("link", name="Sign in again").is_visible)
    expect(phone.locator("main")).not_to_contain_text(re.compile("Ann Example|Getting ready"))


def test_on_plain_http_the_door_works_online_and_says_that_it_cannot_offline(server, show, browser):
    ticket = ticket_for(show, "A1")
    # Any name but localhost is not secure.
    with launch(browser.browser_type, "--host-resolver-rules=MAP door.test 127.0.0.1") as own_browser:
        phone, url = own_browser.new_page(), f"http://door.test:{server.port}"
        phone.context.add_cookies([login_of(member_of("Door", "usher"), url)])
        phone.goto(f"{url}/admin/door/{show.id}/?door=North")
        expect(phone.locator("#readiness")).to_contain_text("not available: it needs HTTPS")
        check(phone, ticket.code, "Come in", "yes")
        expect(phone.locator("#total")).to_have_text("1 of 1 in")

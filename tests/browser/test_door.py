"""The door's page on a phone, whose camera is pointed at a ticket as our PDF prints it."""

import pypdfium2
import pytest
from django.contrib.auth.models import Permission, User
from django.contrib.sessions.models import Session
from PIL import ImageOps
from playwright.sync_api import expect

from bookings.models import Scan
from bookings.tickets.wallets import buyers_wallet, tickets_pdf
from tests.browser.conftest import PHONE, launch
from tests.browser.doors import says, sign_in, wait_until_nothing_is_kept
from tests.imports.steps import import_seats
from tests.tickets.reading import booked, valid
from venues.organiser import Organiser, remember

FRAME = (1280, 960)


@pytest.fixture(scope="module")
def film(tmp_path_factory):
    return tmp_path_factory.mktemp("camera") / "ticket.y4m"


@pytest.fixture(scope="module")
def browser(browser, film):
    camera = ["--use-fake-device-for-media-stream", f"--use-file-for-fake-video-capture={film}"]
    return launch(browser.browser_type, *camera)


def hold_up_to_the_camera(pdf, film):
    sheet = pypdfium2.PdfDocument(pdf)[0].render(2).to_pil().convert("L")
    picture = ImageOps.fit(sheet, FRAME, centering=(0.5, 1))
    no_colour = b"\x80" * (FRAME[0] * FRAME[1] // 2)
    header = b"YUV4MPEG2 W%d H%d F5:1 Ip A1:1 C420jpeg\nFRAME\n" % FRAME
    film.write_bytes(header + picture.tobytes() + no_colour)


@pytest.fixture
def booking(transactional_db):
    return booked("A1", "A2", name="Zoë Müller")


@pytest.fixture
def phone(open_page, booking):
    user = User.objects.create_user("usher", password="password", is_staff=True)
    user.user_permissions.add(Permission.objects.get(codename="change_ticket"))
    page = open_page(**PHONE, permissions=["camera"])
    page.goto("/admin/")
    sign_in(page)
    page.get_by_role("link", name="Scan tickets").click()
    page.get_by_label("Which door").fill("North")
    page.get_by_role("button", name="Open the door").click()
    page.wait_for_url("**/door/*/?door=North")
    return page


def hand_scan(page, ticket):
    page.keyboard.type(f"{ticket.code}\n")


def test_the_camera_admits_a_printed_ticket_once(phone, booking, film, live_server):
    hold_up_to_the_camera(tickets_pdf(buyers_wallet(booking)), film)
    requests = []
    phone.on("request", lambda request: requests.append(request.url))
    phone.get_by_role("button", name="Scan with the camera").click()
    says(phone, "Row A, Seat 1", "yes")
    expect(phone.locator("#total")).to_have_text("1 of 2 in")
    says(phone, "Ready", "idle")
    assert Scan.objects.count() == 1
    assert all(url.startswith(live_server.url) for url in requests)

    hand_scan(phone, valid(booking)[0])
    says(phone, "North, by usher", "no")
    phone.get_by_role("button", name="Undo").click()
    says(phone, "Undone", "wait")
    phone.get_by_label("Name or booking reference").fill("zoe muller")
    phone.get_by_role("button", name="Find").click()
    phone.get_by_role("button", name="Let in").last.click()
    says(phone, "Row A, Seat 2", "yes")
    assert [bool(ticket.admitted_at) for ticket in valid(booking)] == [False, True]


def test_with_no_list_no_failure_looks_like_a_yes_and_a_retry_gets_the_first_answer(phone, booking):
    first, second = valid(booking)
    expect(phone.locator("#readiness")).to_have_text("Ready to work offline.")
    remember(Organiser(offline_door=False))
    phone.reload()
    expect(phone.locator("#readiness")).to_have_text("Offline scanning is turned off.")
    wait_until_nothing_is_kept(phone)

    def lose_the_answer(route):
        route.fetch()
        route.abort()

    failures = [
        lose_the_answer,
        lambda route: route.fulfill(body="<h1>Welcome to the foyer's wi-fi</h1>"),
        lambda route: route.fulfill(json={"outcome": "admitted", "key": "another"}),
        lambda route: route.fulfill(status=503, json={"problem": "Busy"}),
        lambda route: None,
    ]
    for failure in failures:
        phone.reload()
        phone.route("**/scan/", failure, times=1)
        hand_scan(phone, first)
        says(phone, "No answer", "wait")
    phone.get_by_role("button", name="Try again").click()
    says(phone, "Come in", "yes")
    assert Scan.objects.count() == 1

    Session.objects.all().delete()
    hand_scan(phone, second)
    says(phone, "Signed out", "wait")
    phone.get_by_role("link", name="Sign in", exact=True).click()
    sign_in(phone)
    phone.wait_for_url("**/door/*/?door=North")
    hand_scan(phone, second)
    says(phone, "Row A, Seat 2", "yes")


def test_a_double_tap_lets_in_once_and_a_hand_scanner_works_after_a_search(phone, booking):
    name = phone.get_by_label("Name or booking reference")
    name.fill("mueller")
    name.press("Enter")
    phone.get_by_role("button", name="Let in").first.dblclick(delay=100)
    expect(phone.locator("#found").get_by_role("button", name="Undo")).to_be_enabled()
    assert list(Scan.objects.values_list("outcome", "undone_at")) == [("admitted", None)]

    name.focus()
    hand_scan(phone, valid(booking)[1])
    says(phone, "Row A, Seat 2", "yes")
    expect(name).to_have_value("mueller")

    import_seats(booking.show, "B1")
    name.focus()
    phone.keyboard.type("OLD-B1\n")
    says(phone, "Row B, Seat 1", "yes")
    expect(name).to_have_value("mueller")

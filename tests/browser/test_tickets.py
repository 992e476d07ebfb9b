from io import BytesIO

import pytest
from PIL import Image

from tests.browser.conftest import PHONE
from tests.browser.test_buying import assert_accessible
from tests.tickets.reading import booked, scan, scan_pdf, valid


def codes_on(page):
    return scan(Image.open(BytesIO(page.screenshot(full_page=True))))


@pytest.mark.parametrize("options", [{}, PHONE | {"color_scheme": "dark"}], ids=["desktop", "dark phone"])
def test_a_ticket_scans_from_the_page_before_and_after_it_is_passed_on(open_page, options):
    booking, page = booked(), open_page(**options)
    page.goto(booking.get_absolute_url())
    assert codes_on(page) == [valid(booking)[0].code]

    page.get_by_role("link", name="Pass on to someone").click()
    page.get_by_label("Their name").fill("محمد")
    page.get_by_label("Their e-mail address").fill("bob@example.com")
    assert_accessible(page)
    page.get_by_role("button", name="Pass it on").click()
    page.get_by_role("link", name="Correct or take back").wait_for()
    assert codes_on(page) == []
    assert_accessible(page)
    page.get_by_role("link", name="Correct or take back").click()
    page.get_by_role("button", name="Take it back").wait_for()
    assert_accessible(page)

    (ticket,) = valid(booking)
    page.goto(f"/tickets/{ticket.holder_token}/")
    assert codes_on(page) == [ticket.code]
    assert_accessible(page)
    with page.expect_download() as download:
        page.get_by_role("link", name="Download ticket").click()
    assert scan_pdf(download.value.path().read_bytes()) == [ticket.code]


def test_finding_tickets_works_on_a_phone(open_page):
    page = open_page(**PHONE)
    page.goto("/find/")
    assert_accessible(page)
    page.get_by_label("The e-mail address that you used").fill("ann@example.com")
    page.get_by_role("button", name="Send me the links").click()
    assert "Check your inbox" in page.get_by_role("status").inner_text()
    assert_accessible(page)

"""The API's reference, and the admin's pages for keys and webhooks."""

import pytest
from playwright.sync_api import expect

from bookings.api.keys import find_key
from tests.browser.conftest import PHONE
from tests.browser.test_buying import assert_accessible

# A word that is broken over two lines has two boxes.
BROKEN = "all => all.filter(each => each.getClientRects().length > 1).map(each => each.textContent)"


@pytest.mark.parametrize("options", [{}, PHONE | {"color_scheme": "dark"}], ids=["desktop", "phone"])
def test_the_reference_has_a_field_to_a_line(open_page, options):
    page = open_page(**options)
    page.goto("/api/v1/")
    names = page.locator("#hold dt code")
    assert names.evaluate_all(BROKEN) == []
    assert len({each.bounding_box()["x"] for each in names.all()}) == 1
    assert_accessible(page)


def test_staff_make_a_key_and_a_webhook_on_a_phone(open_page, admin_client, live_server):
    page, session = open_page(**PHONE), admin_client.cookies["sessionid"].value
    page.context.add_cookies([{"name": "sessionid", "value": session, "url": live_server.url}])
    page.goto("/admin/bookings/apikey/add/")
    assert page.locator("#id_scopes code").evaluate_all(BROKEN) == []
    page.get_by_role("textbox", name="Name").fill("Agency")
    page.get_by_label("Read the ledger").check()
    assert_accessible(page)
    page.get_by_role("button", name="Make a key").click()
    assert find_key(page.locator("code.secret").inner_text()).scopes == ["programme", "ledger"]
    page.goto("/admin/bookings/receiver/add/")
    page.get_by_role("textbox", name="Name").fill("Club")
    page.get_by_role("textbox", name="Address").fill("https://club.invalid/news")
    page.get_by_role("button", name="Save", exact=True).click()
    page.get_by_text("Show the secret").click()
    expect(page.locator("#secret")).to_contain_text("whsec_")
    assert_accessible(page)

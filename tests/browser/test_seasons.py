import pytest
from playwright.sync_api import expect

from bookings.audit import run_audit
from bookings.models import Item, Payment, Subscription, Ticket
from tests.browser.conftest import PHONE
from tests.browser.test_buying import assert_accessible, expect_status, fill_in, seat
from tests.seasons.steps import (
    answers,
    make_fund,
    make_nights,
    make_series,
    next_season,
    offer_renewals,
    offer_to,
    sell_gift_cards,
)


def press(page, name, **options):
    page.get_by_role("button", name=name, **options).click()


@pytest.mark.parametrize(
    "options", [{}, PHONE | {"java_script_enabled": False}], ids=["desktop", "plain phone"]
)
def test_a_couple_subscribes_to_six_plays_in_three_clicks_and_renews_in_two(open_page, options):
    last, page = make_series(6, price="120.00"), open_page(**options)
    look = (lambda: None) if options else (lambda: assert_accessible(page))
    page.goto("/")
    page.get_by_role("link", name="Fridays").click()
    for label in ("B7", "B8"):
        seat(page, label).check()
    look()
    press(page, "Hold these seats")
    fill_in(page)
    look()
    press(page, "Pay €240.00")
    press(page, "Pay", exact=True)
    expect_status(page, "confirmed")
    look()
    assert (Ticket.objects.count(), Payment.objects.count()) == (12, 1)

    season = Subscription.objects.get()
    offer_renewals(series := next_season(last), last)
    page.goto(offer_to(season).get_absolute_url())
    look()
    press(page, "Renew and pay €100.00")
    press(page, "Pay", exact=True)
    expect_status(page, "confirmed")
    assert (answers(series), run_audit().breaches) == (["renewed"], [])


def test_a_package_and_gifts_share_a_basket_that_the_header_counts(open_page):
    shows, fund = make_nights(2), make_fund()
    package = make_series(shows, price="40", package_size=2)
    sell_gift_cards()
    page = open_page(**PHONE, color_scheme="dark")
    for path in (package.get_absolute_url(), fund.get_absolute_url(), "/basket/", "/gift-cards/"):
        page.goto(path)
        assert_accessible(page)
    page.get_by_label("€50.00").check()
    page.locator("#gift-card button").click()
    for show in shows:
        page.goto(show.get_absolute_url())
        seat(page, "A1").check()
        press(page, "Hold these seats")
        expect_status(page, "held")
    basket = page.get_by_role("banner").get_by_role("link", name="Basket")
    expect(basket).to_contain_text("3")
    basket.click()
    fill_in(page)
    page.get_by_label("Add a donation").check()
    assert_accessible(page)
    press(page, "Pay €90.00 plus your donation")
    press(page, "Pay", exact=True)
    expect_status(page, "confirmed")
    assert_accessible(page)
    assert (Payment.objects.get().amount_minor, Item.objects.count()) == (9500, 2)

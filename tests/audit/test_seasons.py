import pytest

from bookings.audit import run_audit
from bookings.orders import baskets, items, packages
from tests.audit.corruptions import copy, rewrite, update
from tests.audit.steps import unreported
from tests.helpers import hold_seats, new_buyer
from tests.seasons.steps import (
    make_fund,
    make_series,
    next_season,
    nights_of,
    offer_renewals,
    offer_to,
    pay_for,
    subscribe,
)

LAST_NIGHT = "id = (SELECT max(id) FROM bookings_booking WHERE subscription_id = {season})"
CARD = "kind = 'gift_card'"

SEASON_CORRUPTIONS = {
    "season_sold_in_part": [
        update("booking", "status = 'expired', confirmed_at = NULL", LAST_NIGHT),
        update("booking", "order_id = (SELECT max(id) FROM bookings_order)", LAST_NIGHT),
    ],
    "season_ticket_admits_twice": [copy("line", "season_ticket_id IS NOT NULL")],
    "night_of_another_subscription": [
        update("booking", "subscription_id = NULL", LAST_NIGHT),
        update("booking", "series_id = {package}", LAST_NIGHT),
    ],
    "package_sold_in_part": [
        update(
            "line", "series_id = NULL", "id = (SELECT max(id) FROM bookings_line WHERE series_id = {package})"
        )
    ],
    "renewed_twice": [update("subscription", "renewal_id = (SELECT id FROM bookings_renewal)", "true")],
    "item_differs_from_its_money": [
        update("item", "paid_at = NULL", "kind = 'donation'"),
        update("item", "price_minor = 1", CARD),
        rewrite("amount_minor = 1", "item_id IS NOT NULL"),
    ],
    "bought_card_differs_from_its_money": [
        update("giftentry", "amount_minor = amount_minor + 1", "kind = 'bought'"),
        update("item", "gift_entry_id = NULL", CARD),
    ],
    "not_told_of_item": ["DELETE FROM bookings_mail WHERE order_id IS NOT NULL"],
}


@pytest.fixture
def sale(db):
    series = make_series()
    season, package, buyer = (
        subscribe(series, "A1"),
        make_series(nights_of(series), price="40", package_size=2),
        new_buyer(),
    )
    offer_renewals(next_season(series), series)
    pay_for(baskets.of_order(offer_to(season)))
    for show in nights_of(series):
        hold_seats(show, "B1", buyer=buyer)
    packages.settle_prices(baskets.of_buyer(buyer.id).bookings)
    items.add_gift_card(buyer=buyer.id, nonce="n", amount_minor=5000, currency="EUR")
    items.add_donation(buyer=buyer.id, nonce="n", fund=make_fund(), amount_minor=700)
    pay_for(baskets.of_buyer(buyer.id))
    return {"season": season.id, "package": package.id}


def test_every_corruption_of_a_season_is_reported_by_its_check(sale):
    assert run_audit().breaches == []
    assert unreported(SEASON_CORRUPTIONS, sale) == []

"""The counter sells what a buyer's basket holds, at one till."""

import pytest

from bookings.admin.front_of_house.box_office.common import address
from bookings.audit import run_audit
from bookings.models import Booking, GiftCard, Item, Order, Payment, Ticket
from tests.admin.forms import open_form, submit, text
from tests.admin.front_of_house.counter import hold, ids, seats_of, till
from tests.helpers import place
from tests.orders.steps import make_code
from tests.seasons.steps import (
    answers,
    make_fund,
    make_nights,
    make_series,
    next_season,
    nights,
    nights_of,
    offer_renewals,
    offer_to,
    pass_deadlines,
    subscribe,
)
from tests.visitor import Visitor


@pytest.fixture
def counter(role_client):
    yield role_client("Box office")
    assert run_audit().breaches == []


def path_of(response):
    return response.request["PATH_INFO"]


def hold_next(client, target, seats):
    """On the map's own form, which knows the open basket."""
    form = open_form(client, address("hall", target.id))
    return client.post(address("hold", target.id), {"nonce": form["nonce"], "seat": seats}, follow=True)


def two_shows(client, shows):
    till(client, hold(client, shows[0], "A1"), "more")
    hold_next(client, shows[1], ids(shows[1], "B1"))
    return address("basket", Booking.objects.first().buyer)


def seat_ids(series, *labels):
    return [place(nights_of(series)[0], label).seat_id for label in labels]


def test_two_shows_a_gift_card_and_a_donation_are_one_cash_payment(counter):
    basket, fund = two_shows(counter, make_nights(2)), make_fund()
    added = {"card_other": "30", "donation_other": "2.50", "fund": fund.id}
    assert "Check the total again" in text(submit(counter, basket, action="cash", **added))
    assert not Payment.objects.exists()

    form = open_form(counter, basket) | {"card_other": "", "donation_other": ""}
    done = submit(counter, basket, form, action="cash", given="100")
    assert "€17.50" in text(done)
    assert "Take no money" in text(submit(counter, basket, form, action="cash"))
    assert (Payment.objects.get().amount_minor, Ticket.objects.count()) == (8250, 2)
    assert GiftCard.objects.get().balance_minor == 3000
    printing = address("order_print", Order.objects.get().id)
    for what in ("pdf", "receipt", f"card-{Item.objects.get(kind='gift_card').id}"):
        assert counter.post(printing, {"what": what}).content.startswith(b"%PDF")


def test_a_package_has_its_price_at_the_till_too(counter):
    shows = make_nights(2)
    make_series(shows, price="40", package_size=2)
    submit(counter, two_shows(counter, shows), action="terminal")
    assert Payment.objects.get().amount_minor == 4000


@pytest.mark.parametrize("slip", [{"card_other": "ten"}, {"code": "NONE"}, {"given": "3"}, {"email": "ann@"}])
def test_a_slip_sells_nothing(counter, slip):
    page = submit(counter, two_shows(counter, make_nights(2)), action="cash", **slip)
    assert (page.status_code // 100, Payment.objects.count(), Item.objects.count()) == (4, 0, 0)


def test_no_money_is_taken_for_a_basket_that_has_run_out(counter):
    form = open_form(counter, basket := two_shows(counter, make_nights(2)))
    pass_deadlines()
    assert "Take no money" in text(submit(counter, basket, form, action="cash"))
    assert not Payment.objects.exists()


def test_a_season_ticket_is_reserved_and_then_paid_by_its_link(counter):
    series = make_series()
    basket = path_of(hold_next(counter, series, seat_ids(series, "A1", "A2")))
    done = submit(counter, basket, action="reserve", name="Ann Example", email="ann@example.com")
    ann = Visitor()
    assert ann.pay(ann.get(Order.objects.get().get_absolute_url())).state == "confirmed"
    assert Order.objects.get().token in done.text
    assert (Payment.objects.get().amount_minor, Ticket.objects.count()) == (12_000, 6)


def test_a_subscriber_renews_at_the_counter(counter):
    season = subscribe(last := make_series(), "A1")
    offer_renewals(series := next_season(last), last)
    submit(counter, address("order_till", offer_to(season).id), action="cash")
    assert (answers(series), Payment.objects.get(method="cash").amount_minor) == (["renewed"], 5000)


def test_a_subscriber_is_moved_once_however_often_the_form_is_sent(counter):
    season = subscribe(series := make_series(), "A1")
    moving = address("move_subscriber", season.id)
    form = open_form(counter, moving) | {"seat": seat_ids(series, "B3")}
    for _twice in range(2):
        counter.post(moving, form)
    assert [seats_of(each) for each in nights(season)] == [["B3"]] * 3


def test_a_code_goes_on_all_shows_of_a_basket_and_comes_off_them_at_one_press(counter):
    code, page = make_code(percent_off=50), two_shows(counter, make_nights(2))
    assert f"Remove code {code}" in text(submit(counter, page, code=code.text))
    assert [each.total_minor for each in Booking.objects.all()] == [1250, 1250]
    submit(counter, page, remove=f"c{code.id}")
    assert [each.total_minor for each in Booking.objects.all()] == [2500, 2500]

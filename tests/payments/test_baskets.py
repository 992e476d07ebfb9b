"""Stripe's SDK, against the stand-in, pays for a basket and refunds parts of it."""

import pytest

from bookings.inventory.releases import release
from bookings.models import GiftCard, Item, Mail, Refund
from bookings.orders import baskets, items
from bookings.orders.cancellations import cancel_show
from bookings.orders.refunds import cancel_booking
from tests.helpers import come_back, fresh, hold_seats, make_show, new_buyer
from tests.orders.steps import add, balance, clerk, nonce
from tests.payments.steps import assert_books_agree, let_time_pass, sweep
from tests.seasons.steps import basket_of, hold_season, make_fund, make_series, nights_of, start_paying_for

pytestmark = pytest.mark.django_db


def paid(stripe, buyer):
    payment = start_paying_for(baskets.of_buyer(buyer.id))
    stripe.pay(payment.session_ref)
    come_back(payment)
    return fresh(payment)


def hear_news(stripe):
    stripe.deliver()
    let_time_pass()
    sweep()


def test_one_charge_buys_a_season_a_show_and_gifts_and_parts_of_it_go_back(stripe):
    series, buyer = make_series(20, price="200.00"), new_buyer()
    hold_season(series, "A1", "A2", buyer=buyer)
    hold_seats(make_show(), "A1", buyer=buyer)
    card = items.add_gift_card(buyer=buyer.id, nonce="n", amount_minor=5000, currency="EUR")
    items.add_donation(buyer=buyer.id, nonce="n", fund=make_fund(), amount_minor=700)
    payment = paid(stripe, buyer)
    assert (payment.applied, stripe.charged()) == (True, [48_200])

    cancel_show(show_id=nights_of(series)[3].id)
    items.refund(item=card, amount_minor=1500, nonce=nonce(), staff_id=clerk())
    sweep()
    assert sorted(stripe.refunded()) == [1500, 2000]
    stripe.refund_in_dashboard(payment.charge_ref, 100)
    hear_news(stripe)
    assert [items.refundable_minor(each) for each in Item.objects.all()] == [3500, 700]
    assert_books_agree()


def test_a_lost_dispute_empties_the_card_that_it_bought_and_winning_after_all_fills_it(stripe):
    buyer = new_buyer()
    items.add_gift_card(buyer=buyer.id, nonce="n", amount_minor=5000, currency="EUR")
    payment, card = paid(stripe, buyer), GiftCard.objects.get()
    add(hold_seats(make_show(price=2000), "A1"), card=card)
    dispute = stripe.dispute(payment.charge_ref)
    for status, left in (("lost", 0), ("won", 3000)):
        stripe.close_dispute(dispute, status)
        hear_news(stripe)
        assert balance(card) == left
        assert_books_agree()


def test_a_failed_refund_of_a_donation_is_told(stripe):
    buyer = new_buyer()
    donation = items.add_donation(buyer=buyer.id, nonce="n", fund=make_fund(), amount_minor=700)
    paid(stripe, buyer)
    items.refund(item=donation, amount_minor=700, nonce=nonce(), staff_id=clerk())
    sweep()
    stripe.finish_refund(Refund.objects.get().provider_ref, "failed")
    hear_news(stripe)
    assert Mail.objects.get(kind="refund_failed").status == "sent"
    assert_books_agree()


@pytest.mark.parametrize("is_spent", [False, True])
def test_what_returns_to_a_card_whose_price_the_bank_took_comes_off_it(stripe, is_spent):
    buyer = new_buyer()
    items.add_gift_card(buyer=buyer.id, nonce="n", amount_minor=2500, currency="EUR")
    payment, card = paid(stripe, buyer), GiftCard.objects.get()
    booking = add(hold_seats(make_show(), "A1"), card=card)
    if is_spent:
        start_paying_for(basket_of(booking))
    stripe.close_dispute(stripe.dispute(payment.charge_ref), "lost")
    hear_news(stripe)
    (cancel_booking if is_spent else release)(booking=fresh(booking))
    assert (card.entries.latest("id").kind, balance(card)) == ("purchase_back", 0)
    assert_books_agree()

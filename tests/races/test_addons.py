"""Codes, extras and gift cards under a rush."""

from contextlib import ExitStack
from functools import partial

import pytest
from django.db import transaction
from django.db.models import Q

from bookings.db import locks
from bookings.inventory.blocks import set_block
from bookings.inventory.releases import expire_overdue, release
from bookings.models import Booking, Bucket, ExtraLine, Line, Refund
from bookings.orders.gift_sales import adjust_card
from bookings.orders.refunds import cancel_booking
from tests.helpers import buy, come_back, fresh, hold_standing, make_show, pass_deadline, press, start_paying
from tests.orders.steps import add, balance, clerk, left, make_card, make_code, make_extra, paid_back, sell
from tests.races.racing import _until_blocked, in_background, overtake, race, tally

pytestmark = pytest.mark.usefixtures("sound")


def holds(count):
    show = make_show(rows="", standing=count)
    return show, [hold_standing(show, 1) for _each in range(count)]


def all_add(bookings, **what):
    return race(*[partial(add, booking, **what) for booking in bookings])


def test_fifty_buyers_share_exactly_the_ten_uses_of_a_code():
    code = make_code(uses=10, percent_off=50)
    assert tally(all_add(holds(50)[1], code=code)) == {"Booking": 10, "Unavailable": 40}
    assert (Line.objects.filter(price_minor=1250).count(), left(code)) == (10, 0)


def test_two_hundred_buyers_get_all_sixty_shirts_out_of_ten_buckets():
    show, bookings = holds(200)
    shirt = make_extra(show, stock=60)
    assert shirt.counter.buckets.count() == 10
    assert tally(all_add(bookings, extras={shirt: 1})) == {"Booking": 60, "Unavailable": 140}
    assert (ExtraLine.objects.count(), left(shirt)) == (60, 0)


def test_buyers_who_need_more_than_a_bucket_of_two_counters_neither_deadlock_nor_leave_any():
    show, bookings = holds(16)
    shirt, cap = make_extra(show, stock=28), make_extra(show, stock=28)
    orders = [{shirt: 7, cap: 7}, {cap: 7, shirt: 7}]
    results = race(*[partial(add, booking, extras=orders[n % 2]) for n, booking in enumerate(bookings)])
    assert (tally(results), left(shirt), left(cap)) == ({"Booking": 4, "Unavailable": 12}, 0, 0)


def test_a_one_use_code_goes_to_one_buyer_and_to_one_more_when_that_hold_expires():
    code, (_show, bookings) = make_code(uses=1, percent_off=50), holds(8)
    for _round in range(2):
        (winner,) = [result for result in all_add(bookings, code=code) if isinstance(result, Booking)]
        bookings.remove(winner)
        pass_deadline(winner)
    assert Booking.objects.filter(status="expired").count() == 1


def test_one_gift_card_is_spent_once_from_many_browsers():
    card, (_show, bookings) = make_card(6000), holds(10)
    assert tally(all_add(bookings, card=card)) == {"Booking": 3, "Unavailable": 7}
    assert sorted(fresh(booking).gift_minor for booking in bookings)[-4:] == [0, 1000, 2500, 2500]
    assert balance(card) == 0


@pytest.mark.parametrize("percent", [50, 100])
def test_one_person_paying_from_many_browsers_keeps_to_the_codes_limit(percent):
    code = make_code(percent_off=percent, max_per_person=2)
    bookings = [add(booking, code=code) for _show in range(2) for booking in holds(4)[1]]
    if percent == 100:
        assert tally(race(*[partial(buy, booking) for booking in bookings])) == {"Booking": 2, "OverLimit": 6}
    else:
        payments = [start_paying(booking) for booking in bookings]
        for payment in payments:
            press(payment)
        race(*[partial(come_back, payment) for payment in payments], expected=())
        assert list(Refund.objects.values_list("reason", "amount_minor")) == [("over_limit", 1250)] * 6
    assert Booking.objects.filter(status="confirmed").count() == 2


@pytest.mark.parametrize("first", ["payment", "rival"])
def test_a_late_payment_and_a_rival_never_both_get_the_code_the_extra_and_the_gift_money(first):
    show, (late, rival) = holds(2)
    code, shirt, card = make_code(uses=1, percent_off=20), make_extra(show, stock=1), make_card(1000)
    everything = {"code": code, "extras": {shirt: 1}, "card": card}
    payment = start_paying(add(late, **everything))
    press(payment)
    pass_deadline(late)
    expire_overdue()
    pay, take = partial(come_back, payment), partial(add, rival, **everything)
    if first == "payment":
        assert tally(overtake(pay, take)) == {"Unavailable": 1}
        assert (fresh(late).status, paid_back()) == ("confirmed", {})
    else:
        overtake(take, pay)
        assert (fresh(late).status, paid_back()) == ("expired", {"online": 2500})
    assert (left(code), left(shirt), balance(card)) == (0, 0, 0)


def test_refunds_releases_and_new_holds_share_two_cards_and_a_counter():
    show, bookings = holds(12)
    shirt, cards = make_extra(show, stock=24), [make_card(6 * 5500), make_card(6 * 5500)]

    def load(booking):
        return add(booking, extras={shirt: 2}, card=cards[booking.id % 2])

    sold, held = [sell(load(each)) for each in bookings[:4]], [load(each) for each in bookings[4:8]]
    race(
        *[partial(cancel_booking, booking=booking) for booking in sold],
        *[partial(release, booking=booking) for booking in held],
        *[partial(load, booking) for booking in bookings[8:]],
        expected=(),
    )
    assert (left(shirt), [balance(card) for card in cards]) == (16, [4 * 5500] * 2)


def test_expiring_a_shows_holds_together_locks_shared_stock_in_order():
    show, bookings = holds(2)
    shirt, cap = make_extra(show, stock=1), make_extra(show, stock=1)
    for booking, variant in zip(bookings, (cap, shirt), strict=True):
        pass_deadline(add(booking, extras={variant: 1}))
    low, high = Bucket.objects.order_by("id")

    with ExitStack() as waiting, transaction.atomic():
        # As a buyer of another show does, halfway through one id-ordered statement.
        locks.lock_buckets(Q(id=low.id))
        expiry = waiting.enter_context(
            in_background(partial(set_block, show_id=show.id, place_ids=[], reason=""))
        )
        race(partial(_until_blocked, 1, expiry), expected=())
        assert Bucket.objects.select_for_update(no_key=True, nowait=True).get(id=high.id)
    expiry.result()
    assert (left(shirt), left(cap)) == (1, 1)


def test_a_gift_cards_money_is_spent_or_paid_out_but_never_both():
    card, (_show, bookings), staff_id = make_card(7500), holds(10), clerk()
    pay_out = partial(adjust_card, card=card, amount_minor=-2500, method="cash", staff_id=staff_id)
    pairs = [(partial(add, each, card=card), partial(pay_out, nonce=each.token)) for each in bookings]
    race(*(contender for pair in pairs for contender in pair))
    spent = sum(fresh(booking).gift_minor for booking in bookings)
    assert (spent + paid_back().get("gift", 0), balance(card)) == (7500, 0)

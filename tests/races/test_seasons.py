"""Season tickets, passes and baskets against each other and against a crowd for single nights."""

from functools import partial

import pytest

from bookings.errors import Refused
from bookings.inventory.releases import expire_overdue
from bookings.models import Booking, Item, Mail, Payment, Place, Refund, Subscription, Ticket
from bookings.orders import baskets, items
from bookings.orders.cancellations import cancel_show, refund_cancelled_shows
from bookings.orders.refunds import cancel_booking
from bookings.seasons import fixtures, renewals, subscribers
from tests.helpers import come_back, fresh, hold_seats, hold_standing, make_show, new_buyer, press
from tests.orders.steps import add, balance, clerk, nonce
from tests.races.racing import race, tally
from tests.seasons.steps import (
    answers,
    hold_season,
    make_nights,
    make_series,
    next_season,
    nights_of,
    offer_renewals,
    pass_deadlines,
    pay_for,
    scan_code,
    start_paying_for,
    subscribe,
)

pytestmark = pytest.mark.usefixtures("sound")


def mixed(*crowds):
    return [each for turn in zip(*crowds, strict=True) for each in turn]


@pytest.mark.parametrize("season_first", [True, False])
def test_the_season_has_a_seat_in_every_show_or_in_none(season_first):
    shows = make_nights(3)
    series = make_series(shows)
    crowds = [
        [partial(hold_season, series, "A1")] * 30,
        [partial(hold_seats, show, "A1") for show in shows] * 10,
    ]
    results = race(*mixed(*crowds[:: 1 if season_first else -1]))

    owners = [place.booking.subscription_id for place in Place.objects.filter(status="held")]
    assert len(owners) == 3
    assert len(set(owners)) == 1
    winners = 1 if owners[0] else 3
    assert tally(results) == {"Booking": winners, "SeatsTaken": 60 - winners}


def test_passes_and_day_tickets_fill_both_days_exactly():
    days = make_nights(2, rows="", standing=8)
    weekend = make_series(days)
    results = race(
        *mixed(
            *(
                [each] * 15
                for each in (
                    partial(hold_season, weekend, 1),
                    *(partial(hold_standing, day, 1) for day in days),
                )
            )
        )
    )
    passes = Subscription.objects.count()
    assert [day.places.filter(status="held").count() for day in days] == [8, 8]
    assert tally(results) == {"Booking": 16 - passes, "SoldOut": 45 - 16 + passes}


def test_a_double_click_holds_one_season():
    series, buyer = make_series(), new_buyer()
    assert len(set(race(*[partial(hold_season, series, "A1", buyer=buyer)] * 10))) == 1
    assert (Subscription.objects.count(), Booking.objects.count()) == (1, 3)


def test_baskets_in_both_orders_pay_expire_and_are_refunded_while_a_show_is_cancelled():
    shows = make_nights(prices=[1000, 2000], rows="", standing=30)
    work = []
    for number in range(18):
        buyer = new_buyer()
        held = [hold_standing(show, 1, buyer) for show in shows[:: 1 if number % 2 else -1]]
        items.add_gift_card(buyer=buyer.id, nonce="n", amount_minor=500, currency="EUR")
        press(payment := start_paying_for(baskets.of_buyer(buyer.id)))
        if number % 3 == 0:
            come_back(payment)
            work += [partial(cancel_booking, booking=fresh(each)) for each in held]
        else:
            work.append(partial(come_back, payment))
            if number % 3 == 1:
                pass_deadlines(buyer=buyer.id)
    work.insert(len(work) // 2, lambda: (cancel_show(show_id=shows[1].id), refund_cancelled_shows()))
    assert not any(isinstance(each, Refused) for each in race(expire_overdue, *work))
    refund_cancelled_shows()

    bought = Payment.objects.filter(applied=True).count()
    assert (Payment.objects.filter(status="paid").count(), Item.objects.exclude(paid_at=None).count()) == (
        18,
        bought,
    )
    assert Ticket.objects.filter(status="valid").count() == bought - 6
    kept = sum(each.amount_minor - each.refunded_minor for each in Payment.objects.all())
    assert kept == 500 * bought + 1000 * (bought - 6)


def test_renewals_are_made_once_by_several_workers_while_the_public_buys():
    last = make_series(2)
    seats = [f"A{number}" for number in range(1, 9)]
    for seat in seats:
        subscribe(last, seat)
    series = next_season(last, sale_opens_at=last.sale_opens_at)
    offer_renewals(series, last, sweep=False)
    results = race(
        *[renewals.offer_renewals] * 3, *[partial(hold_season, series, seat) for seat in seats] * 3
    )

    offered = answers(series).count("open")
    assert (sum(results[:3]), answers(series).count("failed")) == (8, 8 - offered)
    assert tally(results[3:]).get("Booking", 0) == 8 - offered
    assert (Place.objects.filter(status="held").count(), Mail.objects.filter(kind="renewal").count()) == (
        16,
        offered,
    )


def test_a_fixture_and_the_public_share_each_seat_once():
    series = make_series(2)
    seats = [f"A{number}" for number in range(1, 7)]
    for seat in seats:
        subscribe(series, seat)
    extra = make_show(venue=series.venue)
    night = fixtures.add_fixture(series=series, show=extra)
    results = race(*[fixtures.give_fixtures] * 3, *[partial(hold_seats, extra, seat) for seat in seats] * 4)
    missed = fixtures.missed(night).count()
    assert (tally(results[3:]).get("Booking", 0), extra.places.filter(status="sold").count()) == (
        missed,
        6 - missed,
    )


def test_many_doors_admit_one_code_once_per_show():
    series = make_series(2)
    code = subscribe(series, "A1").tickets.get().code
    scan_code(make_show(), code)
    outcomes = race(*[partial(scan_code, show, code) for show in nights_of(series)] * 10)
    assert (outcomes.count("admitted"), outcomes.count("used")) == (2, 18)


def test_a_season_is_ended_once_however_many_ask():
    season, staff_id = subscribe(make_series(), "A1"), clerk()
    race(*[partial(subscribers.end, subscription=season, amount_minor=6000, staff_id=staff_id)] * 8)
    assert (
        sum(each.amount_minor for each in Refund.objects.all()),
        Mail.objects.filter(kind="refunded").count(),
    ) == (6000, 1)


def test_a_gift_cards_money_is_either_spent_or_refunded():
    item = items.add_gift_card(buyer="b", nonce="n", amount_minor=5000, currency="EUR")
    pay_for(baskets.of_buyer("b"))
    card, show, staff_id = fresh(item).card, make_show(rows="", standing=10, price=1000), clerk()
    spending = [partial(add, hold_standing(show, 1), card=card) for _ in range(10)]
    refunding = [
        partial(items.refund, item=item, amount_minor=1000, nonce=nonce(), staff_id=staff_id)
        for _ in range(10)
    ]
    results = race(*mixed(spending, refunding))
    assert (sum(not isinstance(each, Refused) for each in results), balance(card)) == (5, 0)

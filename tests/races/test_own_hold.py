"""A late payment whose places, code or gift money are in the same buyer's newer hold."""

from functools import partial

import pytest

from bookings.audit import run_audit
from bookings.errors import HoldEnded, SeatsTaken
from bookings.inventory.releases import release
from bookings.models import Ticket
from bookings.orders.new_bookings import Buyer
from tests.helpers import fresh, hold_seats, hold_standing, make_show, pass_deadline, start_paying
from tests.orders.steps import add, balance, left, make_card, make_code, make_extra
from tests.races.racing import overtake, race, tally
from tests.races.requests import for_seats
from tests.races.test_paying import news_of_paying, refunds


@pytest.fixture
def audited(db):
    yield
    assert run_audit().breaches == []


def paid_late(booking):
    """Returns the call that brings the news, and the buyer, back on the show's page."""
    news = news_of_paying(booking)
    release(booking=booking)
    return news, Buyer(booking.buyer, "another form")


def states(*bookings):
    return [fresh(booking).status for booking in bookings]


def test_it_takes_seats_from_the_newer_hold_and_from_a_strangers_overdue_one(audited):
    show = make_show()
    news, buyer = paid_late(old := hold_seats(show, "A1", "A2"))
    newer, strangers = hold_seats(show, "A2", "A3", buyer=buyer), hold_seats(show, "A1")
    pass_deadline(strangers)
    news()
    assert states(old, newer, strangers) == ["confirmed", "released", "expired"]
    assert (show.places.exclude(status="free").count(), refunds(old)) == (2, [])


@pytest.mark.parametrize(("room", "state"), [(3, "released"), (4, "held")])
def test_the_newer_hold_is_released_only_if_it_is_in_the_way(audited, room, state):
    show = make_show(rows="", standing=room)
    news, buyer = paid_late(old := hold_standing(show, 2))
    newer = hold_standing(show, 2, buyer)
    news()
    assert states(old, newer) == ["confirmed", state]


def test_it_takes_back_its_code_extra_and_gift_money(audited):
    show = make_show()
    code, extra, card = make_code(uses=1, percent_off=10), make_extra(show, stock=1), make_card(500)
    addons = {"code": code, "extras": {extra: 1}, "card": card}
    news, buyer = paid_late(old := add(hold_seats(show, "A1"), **addons))
    newer = add(hold_seats(show, "B1", buyer=buyer), **addons)
    news()
    assert (states(old, newer), left(code), left(extra), balance(card)) == (
        ["confirmed", "released"],
        0,
        0,
        0,
    )


@pytest.mark.parametrize("lost", ["seat", "extra"])
def test_the_newer_hold_stands_if_the_payment_is_refunded_anyway(audited, lost):
    show = make_show()
    extras = {make_extra(show, stock=1): 1}
    news, buyer = paid_late(old := add(hold_seats(show, "A1", "A2"), extras=extras))
    newer = hold_seats(show, "A1", buyer=buyer)
    hold_seats(show, "A2") if lost == "seat" else add(hold_seats(show, "B1"), extras=extras)
    news()
    assert (states(old, newer), newer.places.count()) == (["released", "held"], 1)
    assert refunds(old) == [("too_late", 6500)]


def test_a_newer_hold_that_starts_to_pay_first_is_kept(sound):
    show = make_show()
    news, buyer = paid_late(old := hold_seats(show, "A1"))
    newer = hold_seats(show, "A1", buyer=buyer)
    assert overtake(partial(start_paying, newer), news) == [None]
    assert (states(old, newer), refunds(old)) == (["released", "held"], [("too_late", 2500)])


def test_against_the_buyers_own_clicks_and_rivals_the_seats_stay_that_buyers(sound):
    show, extras = make_show(), {}
    for row in "AB":
        extras[make_extra(show, stock=24)] = 1
        seats = f"{row}1", f"{row}2"
        news, buyer = paid_late(old := add(hold_seats(show, *seats), extras=extras))
        newer = add(hold_seats(show, *seats, buyer=buyer), extras=extras)
        rivals = [for_seats(show, seat) for seat in seats * 4]
        results = race(*rivals, news, news, partial(start_paying, newer), expected=(SeatsTaken, HoldEnded))
        assert tally(results[:8]) == {"SeatsTaken": 8}
        assert (states(old, newer), Ticket.objects.filter(booking=old).count(), len(refunds(old))) in [
            (["confirmed", "released"], 2, 0),
            (["released", "held"], 0, 1),
        ]

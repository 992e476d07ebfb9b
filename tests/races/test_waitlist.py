"""Returned places go to the waitlist first, whoever else wants them at that moment."""

from functools import partial

import pytest

from bookings.inventory.releases import release
from bookings.models import Booking
from bookings.orders import waitlist
from bookings.orders.refunds import cancel_booking
from tests.helpers import buy, fresh, hold_seats, hold_standing, make_show, pass_deadline
from tests.orders.steps import wait_for
from tests.races.racing import overtake, race, tally

pytestmark = pytest.mark.usefixtures("sound")


def offered(entries):
    return [fresh(entry).status == "offered" for entry in entries]


def test_an_overdue_seat_goes_to_the_first_party_and_to_none_of_a_crowd():
    show = make_show(rows="A", per_row=1)
    booking = hold_seats(show, "A1")
    entries = [wait_for(show, 1) for _party in range(3)]
    pass_deadline(booking)
    results = race(*[partial(hold_seats, show, "A1")] * 20, waitlist.make_offers, waitlist.make_offers)
    assert (tally(results), offered(entries)) == ({"SeatsTaken": 20, "int": 2}, [True, False, False])


def test_the_crowd_gets_exactly_what_the_waitlist_leaves():
    show = make_show(rows="", standing=6)
    booking = buy(hold_standing(show, 6))
    entries = [wait_for(show, size) for size in (2, 5, 1)]
    cancel_booking(booking=booking)
    assert tally(race(*[partial(hold_standing, show, 1)] * 20)) == {"Booking": 3, "SoldOut": 17}
    assert offered(entries) == [True, False, True]


def test_a_refund_in_the_middle_of_a_rush_reaches_the_waitlist():
    show = make_show(rows="", standing=2)
    booking = buy(hold_standing(show, 2))
    entry, crowd = wait_for(show, 2), [partial(hold_standing, show, 1)] * 30
    results = race(*crowd[:15], partial(cancel_booking, booking=booking), *crowd[15:])
    waitlist.make_offers()
    assert (tally(results), offered([entry])) == ({"SoldOut": 30, "NoneType": 1}, [True])


def test_a_party_that_is_leaving_gets_no_offer():
    show = make_show(rows="", standing=1)
    booking = hold_standing(show, 1)
    entries = [wait_for(show, 1) for _party in range(2)]
    release(booking=booking)
    assert overtake(partial(waitlist.leave, entry=entries[0]), waitlist.make_offers) == [1]
    assert (offered(entries), Booking.objects.filter(status="held").count()) == ([False, True], 1)


def test_a_party_that_is_still_joining_is_not_passed_over():
    show = make_show(rows="", standing=1)
    booking = hold_standing(show, 1)

    def join_later_and_offer():
        wait_for(show, 1)
        release(booking=booking)
        return waitlist.make_offers()

    assert overtake(partial(wait_for, show, 1), join_later_and_offer) == [1]
    assert offered(show.waitlist.all()) == [True, False]

import pytest

from bookings.errors import Refused, Unavailable
from bookings.inventory.catalog import get_catalog
from bookings.orders import waitlist
from bookings.orders.refunds import cancel_booking, refund_tickets
from tests.helpers import buy, fresh, hold_seats, hold_standing, make_show, new_buyer, pass_deadline
from tests.orders.steps import wait_for

pytestmark = pytest.mark.usefixtures("audited")


def statuses(entries):
    return [entry.booking.status if entry.booking else entry.status for entry in map(fresh, entries)]


@pytest.mark.parametrize("seated", [True, False])
def test_an_offer_that_is_not_taken_passes_on_with_no_task_running(seated):
    show = make_show(rows="A", per_row=1) if seated else make_show(rows="", standing=1)

    def ask():
        return hold_seats(show, "A1") if seated else hold_standing(show, 1)

    booking = ask()
    entries = [wait_for(show, 1) for _party in range(2)]
    for entry, expected in zip(entries, (["held", "waiting"], ["expired", "held"]), strict=True):
        pass_deadline(booking)
        with pytest.raises(Unavailable):
            ask()
        assert statuses(entries) == expected
        booking = fresh(entry).booking
        assert booking.mails.get().to == entry.email
    pass_deadline(booking)
    assert ask().status == "held"


def test_places_go_to_the_earliest_party_that_fits_and_has_not_left():
    show = make_show(rows="A", per_row=2, standing=2)
    seats, standing = buy(hold_seats(show, "A1", "A2")), buy(hold_standing(show, 2))
    entries = [wait_for(show, size) for size in (3, 1, 1, 1)]
    waitlist.leave(entry=entries[1])
    refund_tickets(booking=seats, ticket_ids=[seats.tickets.first().id])
    assert (waitlist.make_offers(), statuses(entries)) == (1, ["waiting", "left", "held", "waiting"])
    cancel_booking(booking=seats)
    cancel_booking(booking=standing)
    assert (waitlist.make_offers(), statuses(entries)) == (1, ["held", "left", "held", "waiting"])
    assert buy(fresh(entries[0]).booking).tickets.count() == 3


def test_the_public_may_have_what_no_waiting_party_fits():
    show = make_show(rows="", standing=1)
    with pytest.raises(Refused, match="book straight away"):
        wait_for(show, 1)
    entry = wait_for(show, 2)
    assert (hold_standing(show, 1).status, statuses([entry])) == ("held", ["waiting"])


def test_joining_twice_keeps_the_first_place_and_shows_it_to_no_one_else():
    show, ann = make_show(rows="", standing=1), new_buyer()
    first, again, stranger = (
        waitlist.join(catalog=get_catalog(show.slug), buyer=buyer, email=email, size=2)
        for buyer, email in [(ann, "a@example.com"), (ann, "A@example.com"), (new_buyer(), "a@example.com")]
    )
    assert (again, stranger, show.waitlist.get()) == (first, None, first)

import pytest

from bookings.errors import SeatsTaken, SoldOut
from bookings.models import Booking, BookingEvent, Place
from tests.helpers import buy, fresh, hold_seats, hold_standing, make_show, new_buyer, pass_deadline, place
from tests.races.racing import overtake, race, tally, uncommitted
from tests.races.requests import for_seats, for_standing

pytestmark = pytest.mark.usefixtures("sound")


def seats_of(booking):
    return {row + number for row, number in booking.places.values_list("seat__row", "seat__number")}


def held(show):
    return show.places.filter(status=Place.Status.HELD).count()


def test_of_50_buyers_for_one_seat_one_wins():
    show = make_show()
    assert tally(race(*[for_seats(show, "A1")] * 50)) == {"Booking": 1, "SeatsTaken": 49}
    assert (Booking.objects.count(), held(show)) == (1, 1)


def test_buyers_who_saw_the_seat_free_lose_at_its_lock():
    show = make_show()
    results = overtake(for_seats(show, "A2"), *[for_seats(show, "A1", "A2")] * 5)
    assert [error.place_ids for error in results] == [{place(show, "A2").id}] * 5
    assert (Booking.objects.count(), held(show)) == (1, 1)


def test_of_200_buyers_for_50_standing_places_50_win():
    show = make_show(rows="", standing=50)
    assert tally(race(*[for_standing(show, 1)] * 200)) == {"Booking": 50, "SoldOut": 150}
    assert (Booking.objects.count(), held(show)) == (50, 50)


@pytest.mark.parametrize(("left", "wanted"), [(2, 2), (7, 3)])
def test_the_last_places_are_sold_though_20_buyers_each_lock_a_part(left, wanted):
    show = make_show(rows="", standing=left)
    results = race(*[for_standing(show, wanted)] * 20)
    assert tally(results) == {"Booking": left // wanted, "SoldOut": 20 - left // wanted}
    assert {result.remaining for result in results if isinstance(result, SoldOut)} == {left % wanted}


def test_a_place_that_is_only_locked_is_not_sold_out():
    show = make_show(rows="", standing=2)
    results = overtake(lambda: show.places.select_for_update().first(), *[for_standing(show, 2)] * 5)
    assert tally(results) == {"Booking": 1, "SoldOut": 4}


def test_standing_buyers_do_not_queue_behind_each_other(settings):
    settings.LOCK_TIMEOUT_MS = 50
    show = make_show(rows="", standing=4)
    with uncommitted(for_standing(show, 2)):
        assert hold_standing(show, 2).places.count() == 2
    assert held(show) == 4


def test_overlapping_seats_in_opposite_orders_are_held_whole_or_not_at_all():
    show = make_show()
    sets = [[f"A{n}" for n in range(start, start + 3)] for start in range(1, 9)]
    wishes = [*sets, *(labels[::-1] for labels in sets)] * 2
    results = race(*[for_seats(show, *labels) for labels in wishes])
    won = [
        (result, labels)
        for result, labels in zip(results, wishes, strict=True)
        if isinstance(result, Booking)
    ]
    taken = {label for _booking, labels in won for label in labels}
    assert all(seats_of(booking) == set(labels) for booking, labels in won)
    assert tally(results) == {"Booking": len(won), "SeatsTaken": len(wishes) - len(won)}
    assert held(show) == len(taken) == 3 * Booking.objects.count()
    # No one lost to a rival who then lost too.
    assert all(taken.intersection(labels) for labels in wishes)


@pytest.mark.parametrize("kind", ["seats", "the last standing places"])
def test_20_copies_of_one_request_make_one_booking_and_get_one_answer(kind):
    show, buyer = make_show(standing=2), new_buyer()
    request = for_seats(show, "A1", "A2", buyer=buyer) if kind == "seats" else for_standing(show, 2, buyer)
    assert race(*[request] * 20) == [Booking.objects.get()] * 20
    assert (held(show), BookingEvent.objects.count()) == (2, 1)


def test_copies_of_a_request_get_its_booking_even_while_it_is_being_paid():
    show, buyer = make_show(), new_buyer()
    request = for_seats(show, "A1", buyer=buyer)
    booking = request()
    repeats = [lambda: {request() for _ in range(8)}] * 8
    assert race(lambda: {buy(booking)}, *repeats) == [{booking}] * 9
    assert Booking.objects.get().status == "confirmed"


def test_one_buyer_choosing_in_many_tabs_ends_with_one_whole_choice():
    show, buyer = make_show(standing=4), new_buyer()
    pairs = [{f"A{n}", f"A{n + 1}"} for n in range(1, 10)]
    tabs = [for_seats(show, *pair, buyer=new_buyer(buyer)) for pair in pairs]
    tabs += [for_standing(show, quantity, new_buyer(buyer)) for quantity in (1, 2, 3, 4)]
    assert race(*tabs) == [Booking.objects.get()] * len(tabs)
    booking = Booking.objects.get()
    assert booking.revision == len(tabs)
    assert held(show) == booking.lines.count()


def test_two_buyers_swapping_seats_are_both_refused_and_keep_their_own():
    show, ann, bob = make_show(), new_buyer(), new_buyer()
    anns, bobs = hold_seats(show, "A1", buyer=ann), hold_seats(show, "A2", buyer=bob)
    results = race(*[for_seats(show, "A2", buyer=ann), for_seats(show, "A1", buyer=bob)] * 5)
    assert tally(results) == {"SeatsTaken": 10}
    assert (seats_of(anns), seats_of(bobs)) == ({"A1"}, {"A2"})


def test_buyers_moving_onto_each_others_seats_never_deadlock_or_lose_their_hold():
    show = make_show(rows="A", per_row=9, standing=5)
    buyers = [new_buyer() for _ in range(8)]
    bookings = [hold_seats(show, f"A{n + 1}", buyer=buyer) for n, buyer in enumerate(buyers)]

    def wander(n, buyer):
        steps = [for_seats(show, f"A{(n + step * (-1) ** n) % 9 + 1}", buyer=buyer) for step in range(1, 7)]
        steps[1::3] = [for_standing(show, 2, buyer), for_standing(show, 3, buyer)]

        def walk():
            for step in steps:
                try:
                    assert step() == bookings[n]
                except (SeatsTaken, SoldOut):
                    assert bookings[n].places.exists()

        return walk

    assert race(*[wander(n, buyer) for n, buyer in enumerate(buyers)]) == [None] * 8
    assert Booking.objects.filter(status="held").count() == Booking.objects.count() == 8


def test_an_overdue_hold_is_expired_once_and_all_of_it_is_sold_with_no_sweep():
    show = make_show(standing=6)
    overdue = [hold_seats(show, "A1", "A2", "A3"), hold_standing(show, 3), hold_standing(show, 3)]
    for booking in overdue:
        pass_deadline(booking)
    seats = [for_seats(show, label) for label in ("A1", "A2", "A3")]
    results = race(*[*seats, *[for_standing(show, 2)] * 3] * 5)
    assert tally(results) == {"Booking": 6, "SeatsTaken": 12, "SoldOut": 12}
    assert [fresh(booking).status for booking in overdue] == ["expired"] * 3

"""Counter sales and exchanges against buyers, and against each other."""

from functools import partial

import pytest

from bookings.inventory.releases import expire_overdue
from bookings.models import Booking, Payment, Ticket
from bookings.orders.exchanges import exchange
from bookings.orders.refunds import cancel_booking, refund_tickets
from bookings.orders.settlement import settle
from bookings.payments.sandbox import Sandbox
from tests.helpers import buy, come_back, fresh, hold_seats, make_show, pass_deadline, press, start_paying
from tests.orders.steps import clerk, hold_at_counter, move, order_to_move, paid_back, sell
from tests.races.racing import overtake, race, tally

pytestmark = pytest.mark.usefixtures("sound")


@pytest.fixture
def show(transactional_db):
    clerk()
    return make_show(rows="A")


def valid_in(show):
    return Ticket.objects.filter(status="valid", booking__show=show).count()


def paying(booking):
    payment = start_paying(booking)
    press(payment)
    return partial(come_back, payment)


def test_one_seat_is_sold_once_between_the_counter_and_the_web(show):
    rivals = [lambda: sell(hold_at_counter(show, "A1")), lambda: buy(hold_seats(show, "A1"))] * 10
    assert tally(race(*rivals)) == {"Booking": 1, "SeatsTaken": 19}
    assert (valid_in(show), Payment.objects.get().amount_minor) == (1, 2500)


@pytest.mark.parametrize(("first", "method"), [("counter", "cash"), ("counter", "comp"), ("web", "cash")])
def test_a_counter_sale_and_the_buyers_own_payment_take_the_money_once(show, first, method):
    booking = hold_seats(show, "A1")
    online, at_counter = paying(booking), partial(sell, booking, method)
    if first == "counter":
        overtake(at_counter, online)
        assert paid_back() == {"online": 2500}
    else:
        (refusal,) = overtake(online, at_counter)
        assert "Do not take money" in str(refusal)
        assert (Payment.objects.get().method, paid_back()) == ("online", {})
    assert valid_in(show) == 1


def test_a_sale_sent_many_times_takes_the_money_once(show):
    race(*[partial(sell, hold_at_counter(show, "A1"))] * 6, expected=())
    assert Payment.objects.get().amount_minor == 2500


def test_two_swaps_in_opposite_directions_change_nothing(show):
    one, other = buy(hold_seats(show, "A1")), buy(hold_seats(show, "A2"))
    orders = [order_to_move(one, show, "A2"), order_to_move(other, show, "A1")]
    assert tally(race(*[partial(exchange, order) for order in orders * 4])) == {"SeatsTaken": 8}
    assert Ticket.objects.count() == valid_in(show) == 2


def test_exchanges_both_ways_between_two_shows_fill_each_free_seat_once(show):
    dearer = make_show(rows="A", price=4000)
    orders = [
        order_to_move(buy(hold_seats(source, f"A{number}")), target, f"A{9 + number % 2}")
        for number in range(1, 5)
        for source, target in ((show, dearer), (dearer, show))
    ]
    assert tally(race(*[partial(exchange, order) for order in orders])) == {"Booking": 4, "SeatsTaken": 4}
    assert (valid_in(show), valid_in(dearer), paid_back()) == (4, 4, {"online": 3000})
    assert [payment.amount_minor for payment in Payment.objects.filter(method="cash")] == [1500] * 2


def test_one_ticket_is_exchanged_once_by_many_clerks_and_their_double_clicks(show):
    booking, cheaper = buy(hold_seats(show, "A1")), make_show(rows="A", price=1000)
    orders = [order_to_move(booking, cheaper, f"A{number}") for number in range(1, 6)]
    assert tally(race(*[partial(exchange, order) for order in orders * 2])) == {"Booking": 2, "Refused": 8}
    assert (valid_in(show), valid_in(cheaper), paid_back()) == (0, 1, {"online": 1500})


def test_bookings_that_share_one_payment_are_refunded_at_once_for_exactly_that(show):
    root, other = buy(hold_seats(show, "A1", "A2", "A3", "A4")), make_show(rows="A")
    child, sibling = move(root, other, "A1", "A2"), move(root, other, "A3")
    family = [root, child, sibling, move(child, show, "A9")]
    race(*[partial(cancel_booking, booking=booking) for booking in family * 2], expected=())
    assert paid_back() == {"online": 10000}


@pytest.mark.parametrize("rival", ["buyer", "refund"])
@pytest.mark.parametrize("first", ["payment", "rival"])
def test_a_difference_paid_late_ends_as_the_exchange_or_as_a_refund(show, first, rival):
    old, dearer = buy(hold_seats(show, "A1")), make_show(rows="A", price=4000)
    new = move(old, dearer, "A1", difference="pay_link")
    pay = paying(new)
    pass_deadline(new)
    expire_overdue()
    other = partial(hold_seats, dearer, "A1") if rival == "buyer" else partial(cancel_booking, booking=old)
    if first == "payment":
        overtake(pay, other)
        assert (valid_in(show), valid_in(dearer), paid_back()) == (0, 1, {})
        assert not Booking.objects.filter(status="held").exists()
    else:
        overtake(other, pay)
        kept, back = (1, 1500) if rival == "buyer" else (0, 4000)
        assert (valid_in(show), fresh(new).status, paid_back()) == (kept, "expired", {"online": back})


@pytest.mark.parametrize("first", ["payment", "refund"])
def test_old_tickets_are_exchanged_or_refunded_but_never_both(transactional_db, first):
    old = buy(hold_seats(make_show(price=2500), "A1"))
    new = move(old, make_show(price=4000), "A1", difference="pay_link")
    press(payment := start_paying(new))
    report, ticket_ids = Sandbox().look_up(payment), [old.tickets.get().id]
    paying = [partial(settle, payment=fresh(payment), report=report) for _each in range(6)]
    refunding = [partial(refund_tickets, booking=fresh(old), ticket_ids=ticket_ids) for _each in range(6)]
    race(*(paying + refunding if first == "payment" else refunding + paying))
    outcome = (old.tickets.get().status, fresh(new).status, paid_back())
    assert outcome in [("exchanged", "confirmed", {}), ("refunded", "released", {"online": 4000})]

"""A listed place ends with one person, and each has the right money, whatever happens at the same moment."""

from functools import partial

import pytest

from bookings.inventory.releases import release
from bookings.models import GiftCard, Payment, Refund, Ticket
from bookings.orders.refunds import cancel_booking
from tests.door.door_steps import scan, usher
from tests.helpers import buy, come_back, fresh, hold_seats, hold_standing, place, press, start_paying
from tests.orders.steps import add, balance, left, make_card, make_code, paid_back
from tests.races.racing import overtake, race, tally
from tests.resale.steps import list_tickets, resale_show, states, valid, withdraw

pytestmark = pytest.mark.usefixtures("sound")

SEATS = [f"A{number}" for number in range(1, 9)]


def listed_seats(count=1):
    """Each has its own seller, who gets 22.50 of 25.00."""
    show = resale_show(fee=10, rows="A", per_row=count)
    usher()
    return show, [list_tickets(buy(hold_seats(show, seat)))[0] for seat in SEATS[:count]]


def paid_for(held, *, late=False):
    """The provider has the money, and the site has not heard of it."""
    press(payment := start_paying(held))
    if late:
        release(booking=held)
    return payment


def owner(resale):
    return Ticket.objects.get(place=resale.ticket.place_id, status="valid").booking


def test_a_crowd_and_a_withdrawal_leave_each_seat_with_one_of_them():
    show, listed = listed_seats(4)
    results = race(
        *[partial(hold_seats, show, seat) for seat in SEATS[:4] * 10],
        *[partial(withdraw, each) for each in listed],
    )
    holds = [buy(each) for each in results if type(each).__name__ == "Booking"]
    sold = states(listed).count("sold")
    assert (len(holds), states(listed).count("withdrawn")) == (sold, 4 - sold)
    expected = {"Booking": sold, "SeatsTaken": 40 - sold, "Refused": sold, "NoneType": 4 - sold}
    assert tally(results) == {name: count for name, count in expected.items() if count}
    assert sum(paid_back().values()) == 2250 * sold


def test_a_withdrawal_that_waits_for_a_payment_is_refused():
    show, (resale,) = listed_seats()
    held = hold_seats(show, "A1")
    results = overtake(partial(come_back, paid_for(held)), *[partial(withdraw, resale)] * 10)
    assert (tally(results), owner(resale), paid_back()) == ({"Refused": 10}, held, {"online": 2250})


def test_a_late_payment_that_waits_for_a_withdrawal_is_refunded():
    show, (resale,) = listed_seats()
    payment = paid_for(hold_seats(show, "A1"), late=True)
    overtake(partial(withdraw, resale), *[partial(come_back, payment)] * 3)
    assert (owner(resale), paid_back()) == (resale.ticket.booking, {"online": 2500})


def test_scans_that_wait_for_a_payment_find_the_ticket_void():
    show, (resale,) = listed_seats()
    held = hold_seats(show, "A1")
    scans = overtake(partial(come_back, paid_for(held)), *[partial(scan, show, resale.ticket)] * 10)
    assert ({each.outcome for each in scans}, owner(resale), paid_back()) == (
        {"refunded"},
        held,
        {"online": 2250},
    )


def test_a_payment_that_waits_for_a_scan_is_refunded():
    show, (resale,) = listed_seats()
    payment = paid_for(hold_seats(show, "A1"))
    overtake(partial(scan, show, resale.ticket), *[partial(come_back, payment)] * 3)
    assert (owner(resale), states([resale]), paid_back()) == (
        resale.ticket.booking,
        ["withdrawn"],
        {"online": 2500},
    )


def test_payments_and_scans_at_once_give_each_seat_to_one_and_money_to_the_other():
    show, listed = listed_seats(8)
    payments = [paid_for(hold_seats(show, seat)) for seat in SEATS]
    pairs = [
        (partial(come_back, paid), partial(scan, show, each.ticket))
        for paid, each in zip(payments, listed, strict=True)
    ]
    results = race(*[contender for pair in pairs for contender in pair] * 3, expected=())
    for resale, payment in zip(listed, payments, strict=True):
        came_in, bought = bool(fresh(resale.ticket).admitted_at), fresh(payment).applied
        assert (came_in, fresh(resale).status) == (not bought, "sold" if bought else "withdrawn")
        assert owner(resale) == (payment.bookings.get() if bought else resale.ticket.booking)
    sold = states(listed).count("sold")
    assert sum(each.outcome == "admitted" for each in results if each) == 8 - sold
    assert paid_back() == {"online": 2250 * sold + 2500 * (8 - sold)}


def test_a_hold_that_is_made_as_the_seller_is_scanned_ends():
    show, (resale,) = listed_seats()
    (answer,) = overtake(partial(hold_seats, show, "A1"), partial(scan, show, resale.ticket))
    assert (answer.outcome, place(show, "A1").booking) == ("admitted", resale.ticket.booking)
    assert show.bookings.get(confirmed_at=None).ended_by == "seller_came"


def test_of_many_late_payments_and_a_crowd_one_gets_the_seat_and_the_seller_is_paid_once():
    show, (resale,) = listed_seats()
    late = [paid_for(hold_seats(show, "A1"), late=True) for _payer in range(10)]
    results = race(*[partial(come_back, each) for each in late], *[lambda: buy(hold_seats(show, "A1"))] * 20)
    won_late = sum(fresh(each).applied for each in late)
    assert won_late + tally(results).get("Booking", 0) == 1
    assert (states([resale]), Payment.objects.filter(applied=True).count()) == (["sold"], 2)
    assert paid_back() == {"online": 2250 + 2500 * (10 - won_late)}


def test_many_buyers_pay_one_seller_at_once_while_all_use_one_code_and_one_card():
    show, card = resale_show(fee=10, rows="", standing=8), make_card(1000)
    code = make_code(uses=20, percent_off=20)
    seller = buy(add(hold_standing(show, 8), code=code, card=card))
    listed = list_tickets(seller, as_credit=True)
    late = [paid_for(add(hold_standing(show, 1), code=code), late=True) for _payer in range(16)]
    race(*[partial(come_back, each) for each in late], expected=())
    assert (states(listed), sum(fresh(each).applied for each in late), left(code)) == (["sold"] * 8, 8, 12)
    credit = GiftCard.objects.exclude(id=card.id).values_list("balance_minor", flat=True)
    assert (balance(card), list(credit)) == (1000, [8 * 1800 - 1000])


def test_sellers_who_are_cancelled_as_their_seats_are_paid_for_get_their_money_once():
    show, listed = listed_seats(8)
    payments = [paid_for(hold_seats(show, *SEATS[index::4])) for index in range(4)]
    cancelling = [partial(cancel_booking, booking=each.ticket.booking) for each in listed]
    race(*[partial(come_back, each) for each in payments * 3], *cancelling * 2, expected=())
    assert [len(valid(each.bookings.get())) for each in payments] == [2] * 4
    amounts = sorted(Refund.objects.values_list("amount_minor", flat=True))
    assert amounts == sorted(2250 if each == "sold" else 2500 for each in states(listed))

"""Orders over several shows, and the ledger under them."""

import pytest
from django.db import IntegrityError, transaction

from bookings.errors import HoldEnded, Invalid
from bookings.inventory.releases import expire_overdue, release
from bookings.models import Booking, LedgerEntry, Order, Payment, Refund
from bookings.orders import ledger
from bookings.orders.cancellations import cancel_show
from bookings.orders.refunds import cancel_booking
from bookings.orders.settlement import PaymentReport, settle
from bookings.payments.pay_pages import start_payment
from bookings.privacy.erasure import erase_person
from bookings.privacy.traces import find_traces
from tests.helpers import (
    buy,
    come_back,
    fresh,
    hold_seats,
    hold_standing,
    make_show,
    new_buyer,
    pass_deadline,
    place,
    press,
    run_sweeps,
    start_paying,
)
from tests.orders.steps import add, balance, hold_at_counter, make_card, move, paid_back, sell

pytestmark = pytest.mark.usefixtures("audited")


@pytest.fixture
def buyer():
    return new_buyer()


@pytest.fixture
def holds(buyer):
    """One buyer's holds: two seats at 25.00, and a standing place at 40.00 in another show."""
    seated, standing = make_show(rows="A"), make_show(rows="", standing=1, price=4000)
    return [hold_seats(seated, "A1", "A2", buyer=buyer), hold_standing(standing, 1, buyer=buyer)]


def start_together(holds):
    start_payment(bookings=holds, name="Ann Example", email="ann@example.com")
    return Payment.objects.last()


def finish(payment):
    press(payment)
    come_back(payment)


def statuses(bookings):
    return [fresh(each).status for each in bookings]


def held(bookings):
    return [sum(ledger.balance_of(each).values()) for each in bookings]


def end(*holds):
    for hold in holds:
        pass_deadline(hold)
    expire_overdue()


def test_a_hold_writes_no_order_and_paying_makes_one_with_its_reference(holds):
    assert not Order.objects.exists()
    order = start_paying(holds[0]).order
    assert (order.reference, order.email) == (holds[0].reference, "ann@example.com")
    assert [fresh(each).order for each in holds] == [order, None]


def test_one_payment_buys_bookings_of_two_shows_and_each_is_refunded_alone(holds):
    payment = start_together(holds)
    assert (payment.asked_minor, start_together(holds[::-1])) == (9000, payment)
    finish(payment)
    assert (statuses(holds), held(holds), Order.objects.count()) == (["confirmed"] * 2, [5000, 4000], 1)
    cancel_show(show_id=holds[1].show_id)
    run_sweeps()
    assert (statuses(holds), held(holds)) == (["confirmed", "cancelled"], [5000, 0])
    assert paid_back() == {"online": 4000}


@pytest.mark.parametrize("first", ["alone", "together"])
@pytest.mark.parametrize("which", [0, 1])
def test_paying_for_one_booking_and_for_both_gives_one_set_of_tickets_and_one_refund(holds, first, which):
    start_paying(holds[0])
    payments = {"alone": start_paying(holds[which]), "together": start_together(holds)}
    for name in sorted(payments, key=lambda name: name != first):
        finish(payments[name])
    assert Refund.objects.count() == 1
    assert sorted(fresh(each).applied for each in payments.values()) == [False, True]
    assert fresh(holds[which]).tickets.count() == holds[which].lines.count()


def test_a_booking_that_joins_another_order_cannot_be_bought_by_its_earlier_payment(holds):
    earlier = [start_paying(each) for each in holds][1]
    together = start_together(holds)
    assert (fresh(earlier).closing, fresh(together).closing) == (True, False)
    finish(earlier)
    assert earlier.refunds.get().reason == "changed"
    # Nothing leads to the order that it left, so erasure would miss it.
    assert fresh(earlier.order).email == ""
    finish(together)
    assert statuses(holds) == ["confirmed"] * 2


@pytest.mark.parametrize("ended", [[0], [1], [0, 1]])
def test_a_late_payment_takes_everything_again(holds, ended):
    card = make_card(1000)
    payment = start_together([add(holds[0], card=card), holds[1]])
    end(*(holds[index] for index in ended))
    finish(payment)
    assert (statuses(holds), held(holds), balance(card)) == (["confirmed"] * 2, [5000, 4000], 0)


def test_a_late_payment_that_has_lost_one_place_takes_none_and_is_refunded_whole(holds):
    payment = start_together(holds)
    end(*holds)
    hold_standing(holds[1].show, 1)
    finish(payment)
    assert (statuses(holds), place(holds[0].show, "A1").status) == (["expired"] * 2, "free")
    assert payment.refunds.values_list("reason", "amount_minor").get() == ("too_late", 9000)


def test_a_late_payment_releases_only_the_newer_hold_that_is_in_its_way(holds, buyer):
    payment = start_together(holds)
    end(*holds)
    again = new_buyer(buyer)
    newer = [hold_seats(holds[0].show, "A5", buyer=again), hold_standing(holds[1].show, 1, buyer=again)]
    finish(payment)
    assert statuses(holds + newer) == ["confirmed", "confirmed", "held", "released"]


@pytest.mark.parametrize("spoiler", ["show_cancelled", "changed"])
def test_what_spoils_one_booking_returns_the_whole_payment_and_leaves_the_other_held(holds, spoiler):
    payment = start_together(holds)
    if spoiler == "changed":
        add(holds[1], card=make_card(100))
    else:
        cancel_show(show_id=holds[1].show_id)
    finish(payment)
    assert payment.refunds.values_list("reason", "amount_minor").get() == (spoiler, 9000)
    assert buy(holds[0]).status == "confirmed"


def test_a_pay_page_that_runs_out_releases_all_its_holds(holds):
    settle(payment=start_together(holds), report=PaymentReport(Payment.Status.LAPSED))
    assert statuses(holds) == ["released"] * 2


def test_bookings_that_cannot_share_a_payment_are_refused_and_nothing_changes(holds):
    yen = hold_seats(make_show(currency="JPY"), "A1")
    exchange = move(buy(hold_seats(make_show(), "A1")), make_show(price=3000), "A1", difference="pay_link")
    for other in (yen, exchange, hold_seats(holds[0].show, "A9")):
        with pytest.raises(Invalid, match="one by one"):
            start_together([holds[0], other])
    release(booking=holds[1])
    with pytest.raises(HoldEnded):
        start_together(holds)
    assert fresh(holds[0]).order is None


def test_free_bookings_are_confirmed_together_with_no_payment():
    holds = [hold_seats(make_show(price=0), "A1") for _show in range(2)]
    assert (start_together(holds), statuses(holds)) == (None, ["confirmed"] * 2)
    assert Order.objects.get().bookings.count() == 2


def test_an_exchange_stays_in_its_order_and_makes_no_payment():
    old = sell(hold_at_counter(make_show(), "A1"))
    new = move(old, make_show(), "A1")
    assert (new.order, Payment.objects.count(), fresh(old).state) == (old.order, 1, "exchanged")
    entries = LedgerEntry.objects.values_list("kind", "booking", "amount_minor")
    assert list(entries) == [
        ("payment", old.id, 2500),
        ("exchange", old.id, -2500),
        ("exchange", new.id, 2500),
    ]


def test_the_database_refuses_to_change_the_ledger_or_to_keep_a_sale_without_an_order():
    buy(hold_seats(make_show(), "A1"))
    entries = LedgerEntry.objects.all()
    for change in (lambda: entries.update(amount_minor=1), entries.delete):
        with pytest.raises(IntegrityError, match="append-only"), transaction.atomic():
            change()
    with pytest.raises(IntegrityError, match="sale_has_an_order"), transaction.atomic():
        Booking.objects.update(order=None)


def test_an_order_keeps_its_details_until_its_last_booking_is_erased(holds):
    finish(start_together(holds))
    for hold, email in zip(holds, ["ann@example.com", ""], strict=True):
        cancel_booking(booking=hold)
        run_sweeps()
        erase_person(traces=find_traces(email="ann@example.com"))
        run_sweeps()
        assert (fresh(hold).email, Order.objects.get().email) == ("", email)

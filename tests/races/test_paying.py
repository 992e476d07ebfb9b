from functools import partial

import pytest
from django.db.models import Sum

from bookings import tasks
from bookings.errors import SeatsTaken
from bookings.inventory.releases import expire_overdue, release
from bookings.models import Booking, Mail, Payment, Refund, SandboxRefund, SandboxSession, Ticket
from bookings.orders.cancellations import cancel_show
from bookings.orders.refunds import cancel_booking, refund_amount, refund_tickets
from bookings.orders.settlement import settle
from bookings.payments.pay_pages import abandon_start, start_payment
from bookings.payments.sandbox import Sandbox
from tests.helpers import (
    buy,
    come_back,
    fresh,
    hold_seats,
    hold_standing,
    make_show,
    new_buyer,
    pass_deadline,
    press,
    run_sweeps,
    start_paying,
)
from tests.races.racing import overtake, race, tally
from tests.races.requests import for_seats, for_standing

pytestmark = pytest.mark.usefixtures("sound")


def news_of_paying(booking):
    """The buyer pays. Returns the call that brings the site the news."""
    payment = start_paying(booking)
    press(payment)
    return partial(settle, payment=payment, report=Sandbox().look_up(payment))


def refunds(booking):
    return list(Refund.objects.filter(payment__bookings=booking).values_list("reason", "amount_minor"))


@pytest.mark.parametrize(("price", "payments"), [(2500, 1), (0, 0)])
def test_20_presses_of_pay_lead_to_one_page(price, payments):
    booking = hold_seats(make_show(price=price), "A1")
    pages = race(*[lambda: start_payment(bookings=[booking], name="Ann", email="ann@example.com")] * 20)
    assert (tally(pages), len(set(pages))) == ({"str": 20}, 1)
    assert (Payment.objects.count(), SandboxSession.objects.count()) == (payments, payments)
    assert Ticket.objects.count() == 1 - payments


def test_webhook_return_page_and_reconciler_together_settle_once():
    booking = hold_seats(make_show(), "A1", "A2")
    payment = start_paying(booking)
    press(payment)
    Payment.objects.update(due_at=payment.created_at)
    sweeps = [partial(tasks.run, "send_sandbox_news"), partial(tasks.run, "reconcile_payments")]
    race(*[partial(come_back, payment), *sweeps] * 5, expected=())
    assert (Ticket.objects.count(), Mail.objects.count(), refunds(booking)) == (2, 1, [])
    assert booking.events.filter(kind="paid").count() == 1


def test_two_payments_for_one_booking_buy_once_and_refund_once():
    booking = hold_seats(make_show(), "A1")
    payments = [start_paying(booking, email=f"{name}@example.com") for name in ("ann", "bob")]
    for payment in payments:
        press(payment)
    race(*[partial(come_back, payment) for payment in payments] * 5, expected=())
    assert (Ticket.objects.count(), refunds(booking)) == (1, [("duplicate", 2500)])


def test_settle_against_expiry_against_a_rival_leaves_each_seat_one_owner():
    show = make_show()
    for label in ("A1", "A2", "A3", "A4", "A5", "A6"):
        booking = hold_seats(show, label)
        news = news_of_paying(booking)
        pass_deadline(booking)
        rival, *_ = race(for_seats(show, label), expire_overdue, news, news, expected=SeatsTaken)
        outcome = (fresh(booking).status, booking.tickets.count(), refunds(booking), type(rival))
        assert outcome in [("confirmed", 1, [], SeatsTaken), ("expired", 0, [("too_late", 2500)], Booking)]


def test_a_payment_that_locks_an_overdue_hold_first_keeps_it():
    show = make_show()
    booking = hold_seats(show, "A1")
    news = news_of_paying(booking)
    pass_deadline(booking)
    expired, rival = overtake(news, expire_overdue, for_seats(show, "A1"))
    assert (expired, type(rival), fresh(booking).status) == (0, SeatsTaken, "confirmed")


def test_a_payment_that_waited_for_the_expiry_takes_its_seats_again():
    booking = hold_seats(make_show(), "A1", "A2")
    news = news_of_paying(booking)
    pass_deadline(booking)
    assert overtake(expire_overdue, news) == [None]
    assert (fresh(booking).status, Ticket.objects.count(), refunds(booking)) == ("confirmed", 2, [])


def test_a_late_payment_that_loses_one_seat_keeps_none_and_is_refunded_whole():
    show = make_show()
    booking = hold_seats(show, "A1", "A2")
    news = news_of_paying(booking)
    release(booking=booking)
    assert overtake(for_seats(show, "A2"), news) == [None]
    assert (booking.places.count(), refunds(booking)) == (0, [("too_late", 5000)])


def test_a_payment_that_waited_for_a_change_of_seats_is_refunded():
    show, buyer = make_show(), new_buyer()
    booking = hold_seats(show, "A1", buyer=buyer)
    news = news_of_paying(booking)
    assert overtake(for_seats(show, "A2", buyer=buyer), news) == [None]
    assert (fresh(booking).status, refunds(booking)) == ("held", [("changed", 2500)])


def test_rivals_across_overdue_holds_do_not_deadlock_against_their_late_payments():
    show = make_show(rows="A", per_row=12)
    bookings = [hold_seats(show, f"A{n}", f"A{13 - n}") for n in range(1, 7)]
    news = [news_of_paying(booking) for booking in bookings]
    for booking in bookings:
        pass_deadline(booking)
    rivals = [for_seats(show, f"A{n}", f"A{n + 1}") for n in range(1, 12)]
    results = race(*news, *rivals, expire_overdue, expected=SeatsTaken)
    confirmed = Booking.objects.filter(status="confirmed").count()
    assert confirmed + Refund.objects.count() == Payment.objects.filter(status="paid").count() == 6
    assert show.places.exclude(status="free").count() == 2 * (confirmed + tally(results).get("Booking", 0))


def test_late_payments_and_rivals_share_exactly_the_standing_places():
    show = make_show(rows="", standing=12)
    bookings = [hold_standing(show, 2) for _ in range(6)]
    news = [news_of_paying(booking) for booking in bookings]
    for booking in bookings[:3]:
        release(booking=booking)
    for booking in bookings[3:]:
        pass_deadline(booking)
    results = race(*news, *[for_standing(show, 2)] * 14, expire_overdue)
    confirmed = Booking.objects.filter(status="confirmed").count()
    assert "Busy" not in tally(results)
    assert confirmed + tally(results).get("Booking", 0) == 6
    assert Refund.objects.filter(reason="too_late").count() == 6 - confirmed


def test_holds_and_payments_that_waited_for_a_cancellation_get_no_places():
    show = make_show()
    booking = hold_seats(show, "A1")
    results = overtake(partial(cancel_show, show_id=show.id), news_of_paying(booking), for_seats(show, "A2"))
    assert tally(results) == {"NoneType": 1, "NotOnSale": 1}
    assert (Ticket.objects.count(), refunds(booking)) == (0, [("show_cancelled", 2500)])


def test_a_cancellation_waits_for_a_payment_in_flight_and_then_refunds_it():
    show = make_show()
    booking = hold_seats(show, "A1")
    assert overtake(news_of_paying(booking), partial(cancel_show, show_id=show.id)) == [None]
    run_sweeps()
    assert (fresh(booking).status, refunds(booking)) == ("cancelled", [("show_cancelled", 2500)])


def test_a_show_cancelled_in_mid_sale_returns_all_the_money():
    show = make_show()
    news = [news_of_paying(hold_seats(show, f"A{n}")) for n in range(1, 9)]

    def cancel_and_wind_up():
        cancel_show(show_id=show.id)
        tasks.run("refund_cancelled_shows")

    results = race(*news, cancel_and_wind_up, *[for_seats(show, f"B{n}") for n in range(1, 9)])
    assert results[:9] == [None] * 9
    # One pass of the sweep was enough: nothing slipped in behind it.
    assert show.places.exclude(status="free").count() == 0
    run_sweeps()
    assert SandboxRefund.objects.aggregate(total=Sum("amount_minor"))["total"] == 8 * 2500


def test_20_refunds_racing_on_one_payment_stop_at_its_amount():
    booking = buy(hold_seats(make_show(), "A1", "A2"))
    forms = [partial(refund_amount, booking=booking, amount_minor=700, nonce=f"form{n}") for n in range(20)]
    assert tally(race(*forms)) == {"NoneType": 7, "Refused": 13}
    assert Payment.objects.get().refunded_minor == 4900


def test_20_copies_of_a_refund_form_refund_once():
    booking = buy(hold_seats(make_show(), "A1"))
    assert (
        race(*[partial(refund_amount, booking=booking, amount_minor=700, nonce="form")] * 20) == [None] * 20
    )
    assert refunds(booking) == [("staff", 700)]


def test_every_kind_of_refund_at_once_returns_exactly_what_was_paid():
    booking = buy(hold_seats(make_show(), "A1", "A2", "A3"))
    kinds = [
        partial(refund_tickets, booking=booking, ticket_ids=[ticket.id]) for ticket in booking.tickets.all()
    ]
    kinds += [partial(cancel_booking, booking=booking), partial(tasks.run, "send_refunds")]
    race(*[*kinds, partial(refund_amount, booking=booking, amount_minor=900, nonce="form")] * 3)
    run_sweeps()
    assert SandboxRefund.objects.aggregate(total=Sum("amount_minor"))["total"] == 7500
    assert fresh(booking).status == "cancelled"


def test_a_start_that_is_given_up_as_its_hold_expires_is_not_asked_about_for_ever(transactional_db):
    booking = hold_seats(make_show(), "A1")
    payment = start_paying(booking)
    Payment.objects.update(session_ref="", url="")
    pass_deadline(booking)
    assert overtake(partial(abandon_start.__wrapped__, fresh(payment), "Refused"), expire_overdue) == [1]
    assert (fresh(payment).status, fresh(payment).due_at) == ("failed", None)

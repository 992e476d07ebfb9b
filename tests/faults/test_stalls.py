"""A worker stalls with an answer in its hand, and another takes its lease."""

from contextlib import contextmanager

import pytest
from django.db.models import F

from bookings.mail.sender import send_mail
from bookings.models import BookingEvent, Mail, Payment, ProviderFeed, Refund, Ticket
from bookings.orders.refunds import refund_amount
from bookings.payments.event_feed import catch_up_with_stripe
from bookings.payments.provider_refunds import send_refunds
from bookings.payments.reconciler import reconcile_payments
from tests.faults.outside import around_outside_calls
from tests.helpers import booking_of, buy, fresh, hold_seats, make_show, start_paying
from tests.payments.steps import assert_books_agree, bought, let_time_pass, sweep, try_to_pay


def everything():
    models = (Payment, Refund, Mail, Ticket, BookingEvent, ProviderFeed)
    return [list(model.objects.order_by("id").values()) for model in models]


@contextmanager
def taken_over(model):
    """Another worker leases the row during the first outside call. Nothing may change after that."""
    seen = []

    def stall(name, proceed):
        try:
            return proceed()
        finally:
            if not seen:
                assert model.objects.exclude(leased_until=None).update(lease_token=F("lease_token") + 1) == 1
                seen.append(everything())

    with around_outside_calls(stall):
        yield
    assert [everything()] == seen


def test_a_stalled_reconciler_cannot_settle(remote):
    booking = hold_seats(make_show(), "A1")
    remote.pay(start_paying(booking))
    let_time_pass()
    with taken_over(Payment):
        reconcile_payments()
    let_time_pass()
    sweep()
    assert fresh(booking).status == "confirmed"


def test_a_stalled_reconciler_cannot_give_a_payment_up(stripe):
    stripe.fail("start", 429, 500)
    try_to_pay(hold_seats(make_show(), "A1"))
    let_time_pass()
    with taken_over(Payment):
        reconcile_payments()


def test_a_stalled_refunder_cannot_write_and_its_refund_is_not_made_again(remote):
    refund_amount(booking=booking_of(bought(remote)), amount_minor=1000, nonce="once")
    with taken_over(Refund):
        send_refunds()
    let_time_pass()
    sweep()
    assert (remote.refunded(), Refund.objects.get().status) == ([1000], "succeeded")
    assert_books_agree(remote.name)


@pytest.mark.parametrize("amount", [1000, 2500])
def test_a_refunder_that_stalled_before_its_call_refunds_nothing_more(remote, amount):
    refund_amount(booking=booking_of(bought(remote)), amount_minor=amount, nonce="once")
    stalled = []

    def overtake(name, proceed):
        if not stalled:
            stalled.append(name)
            let_time_pass()
            assert send_refunds() == 1
        return proceed()

    with around_outside_calls(overtake):
        assert send_refunds() == 0
    assert (remote.refunded(), Refund.objects.get().status) == ([amount], "succeeded")


def test_a_stalled_mailer_cannot_write(db, inbox):
    buy(hold_seats(make_show(price=0), "A1"))
    with taken_over(Mail):
        send_mail()


def test_a_stalled_reader_of_events_cannot_move_the_place(stripe):
    with taken_over(ProviderFeed):
        catch_up_with_stripe()

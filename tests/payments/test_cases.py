"""Things that have gone wrong for other ticket shops, played against Stripe's stand-in."""

from decimal import Decimal
from functools import partial

import pypdfium2
import pytest

from bookings.inventory.releases import expire_overdue
from bookings.models import Refund, Ticket
from bookings.orders.refunds import cancel_booking, refund_amount, refund_tickets
from bookings.payments.providers import get_provider
from bookings.payments.reconciler import reconcile_payments
from tests.helpers import (
    booking_of,
    come_back,
    fresh,
    hold_seats,
    make_show,
    new_buyer,
    pass_deadline,
    place,
    start_paying,
)
from tests.payments.steps import assert_books_agree, bought, let_time_pass, mails, sweep
from tests.races.racing import race
from tests.visitor import Visitor


@pytest.fixture
def show(stripe):
    yield make_show()
    assert_books_agree()


def page_of(booking):
    return Visitor().get(booking.get_absolute_url())


def pay_as_the_hold_expires(stripe, show):
    payment = start_paying(hold_seats(show, "A1"))
    pass_deadline(booking_of(payment))
    expire_overdue()
    stripe.pay(payment.session_ref)
    return booking_of(payment), stripe.take_events()


def test_a_late_payment_that_arrives_twice_for_a_resold_seat_gets_one_refund_and_one_mail(stripe, show):
    late, events = pay_as_the_hold_expires(stripe, show)
    rival = booking_of(bought(stripe, "A1", show=show))
    stripe.deliver(events * 2)
    sweep()
    assert (place(show, "A1").booking, stripe.refunded()) == (rival, [2500])
    assert list(late.mails.values_list("kind", "status")) == [("payment_returned", "sent")]
    assert page_of(late).state == "refunded"


def test_a_late_payment_for_a_seat_that_stayed_free_gets_it(stripe, show):
    late, events = pay_as_the_hold_expires(stripe, show)
    stripe.deliver(events * 2)
    assert (fresh(late).status, place(show, "A1").booking, mails()) == ("confirmed", late, ["confirmed"])


def test_a_payment_made_while_the_site_was_down_ends_as_tickets(stripe, show, mailoutbox):
    payment = start_paying(hold_seats(show, "A1"))
    stripe.pay(payment.session_ref)
    pass_deadline(booking_of(payment))
    sweep()
    assert (booking_of(payment).status, len(mailoutbox)) == ("confirmed", 1)


def test_a_buyer_who_is_back_before_any_answer_sees_confirming_and_then_tickets(stripe, show):
    payment = start_paying(hold_seats(show, "A1"))
    stripe.pay(payment.session_ref)
    stripe.fail("look_up", 500, 429)
    page = Visitor().get(payment.request["return_url"])
    assert (page.state, "pay" in page.forms) == ("confirming", False)
    let_time_pass()
    assert page_of(booking_of(payment)).state == "confirming"
    stripe.deliver()
    assert page_of(booking_of(payment)).state == "confirmed"


def test_not_charged_is_said_only_once_stripe_has_closed_the_page(stripe, show):
    payment = start_paying(hold_seats(show, "A1"))
    pass_deadline(booking_of(payment))
    stripe.fail("close", 503)
    page = page_of(booking_of(payment))
    assert page.state == "expired"
    assert "otherwise a full refund" in page.text
    assert "not charged" not in page.text
    let_time_pass()
    assert "You were not charged" in page_of(booking_of(payment)).text
    assert stripe.sessions[payment.session_ref]["status"] == "expired"


def test_a_declined_card_and_then_a_good_one_buy_the_same_seats_with_one_charge(stripe, show):
    payment = start_paying(hold_seats(show, "A1"))
    stripe.decline(payment.session_ref)
    stripe.deliver()
    let_time_pass()
    assert page_of(booking_of(payment)).state == "held"
    assert start_paying(booking_of(payment)) == payment
    stripe.pay(payment.session_ref)
    stripe.deliver()
    assert (place(show, "A1").status, stripe.charged()) == ("sold", [2500])


def test_the_return_page_and_three_webhooks_at_once_give_one_set_of_tickets(transactional_db, stripe, show):
    payment = start_paying(hold_seats(show, "A1", "A2"))
    stripe.pay(payment.session_ref)
    race(partial(come_back, payment), *[partial(stripe.deliver, stripe.take_events())] * 3, expected=())
    assert (Ticket.objects.count(), mails()) == (2, ["confirmed"])


def test_paying_for_one_seat_after_changing_to_two_is_refunded_and_the_two_can_be_bought(stripe, show):
    buyer = new_buyer()
    first = start_paying(hold_seats(show, "A1", buyer=buyer))
    booking = hold_seats(show, "A1", "A2", buyer=new_buyer(buyer))
    stripe.pay(first.session_ref)
    stripe.deliver()
    sweep()
    assert (Ticket.objects.count(), stripe.refunded(), page_of(booking).state) == (0, [2500], "held")
    stripe.pay(start_paying(booking).session_ref)
    stripe.deliver()
    assert (Ticket.objects.count(), stripe.charged()) == (2, [2500, 5000])


def test_changing_seats_closes_the_old_page_and_its_expiry_leaves_the_hold(stripe, show):
    buyer = new_buyer()
    first = start_paying(hold_seats(show, "A1", buyer=buyer))
    booking = hold_seats(show, "A2", buyer=new_buyer(buyer))
    sweep()
    stripe.deliver()
    assert (stripe.sessions[first.session_ref]["status"], fresh(booking).status) == ("expired", "held")


@pytest.mark.parametrize("which", ["the one that bought", "the spare one"])
def test_refunding_one_of_two_payments_in_the_dashboard_leaves_the_tickets_valid(stripe, show, which):
    booking = hold_seats(show, "A1")
    payments = [start_paying(booking, email=email) for email in ("ann@example.com", "ann@example.org")]
    for payment in payments:
        stripe.pay(payment.session_ref)
    stripe.deliver()
    applied, spare = map(fresh, payments)
    stripe.refund_in_dashboard((spare if which == "the spare one" else applied).charge_ref, 2500)
    stripe.deliver()
    sweep()
    assert (fresh(booking).status, Ticket.objects.get().status) == ("confirmed", "valid")
    assert stripe.refunded(spare.charge_ref) == [2500]
    assert bool(fresh(applied).review) == (which == "the one that bought")


def test_a_refund_whose_webhook_beats_our_commit_is_recorded_once(stripe, show, monkeypatch):
    payment = bought(stripe, "A1", "A2", show=show)
    provider = type(get_provider("stripe"))
    real = provider.refund

    def overtaken(self, refund):
        report = real(self, refund)
        stripe.deliver()
        reconcile_payments()
        assert fresh(refund).status == "succeeded"
        return report

    monkeypatch.setattr(provider, "refund", overtaken)
    refund_amount(booking=booking_of(payment), amount_minor=1000, nonce="once")
    sweep()
    assert list(Refund.objects.values_list("status", "failures", "due_at")) == [("succeeded", 0, None)]
    assert (fresh(payment).refundable_minor, mails()) == (4000, ["confirmed", "refunded"])


def test_a_refund_is_at_the_price_paid(stripe):
    booking = booking_of(bought(stripe, price=2000))
    booking.show.prices.update(amount_minor=3000)
    cancel_booking(booking=booking)
    sweep()
    assert stripe.refunded() == [2000]


def test_five_taxed_tickets_refunded_one_by_one_total_the_same_everywhere(stripe, client):
    booking = hold_seats(make_show(price=9900, tax_rate=Decimal(22)), "A1", "A2", "A3", "A4", "A5")
    assert "Includes €89.25 tax. €495.00" in page_of(booking).text
    stripe.pay(start_paying(booking).session_ref)
    stripe.deliver()
    receipt = pypdfium2.PdfDocument(client.get(f"{booking.get_absolute_url()}receipt.pdf").content)
    text = receipt[0].get_textpage().get_text_range()
    assert "€495.00" in text
    assert "€89.25" in text
    for ticket in booking.tickets.all():
        refund_tickets(booking=booking, ticket_ids=[ticket.id])
    sweep()
    assert (stripe.charged(), stripe.refunded()) == ([49500], [9900] * 5)
    assert_books_agree()

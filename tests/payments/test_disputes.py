"""Disputes and refunds made at Stripe, against what the site still owes."""

from io import StringIO

import pytest
from django.core.management import call_command
from django.db.models.functions import Now

from bookings import tasks
from bookings.audit import run_audit
from bookings.errors import Refused
from bookings.models import Payment, Refund
from bookings.orders import ledger
from bookings.orders.cancellations import cancel_show, outlook
from bookings.orders.refunds import cancel_booking, refund_tickets
from bookings.payments import attention
from bookings.payments.comparison import Balance, compare_books
from bookings.payments.provider_refunds import mark_paid_by_hand, retry_refund
from bookings.reports.cash_up import cash_up
from bookings.reports.scope import Scope
from bookings.reports.takings import takings
from tests.admin.forms import text
from tests.helpers import booking_of, fresh, make_show, rewriting_the_ledger
from tests.orders.steps import clerk, move
from tests.payments.steps import assert_books_agree, bought, let_time_pass, sweep
from tests.privacy.steps import columns_with, erase

ATTENTION = "/admin/attention/"


@pytest.fixture
def payment(stripe):
    """50.00 for two seats."""
    return bought(stripe, "A1", "A2")


def hear():
    """Without webhooks: the event feed finds the news."""
    for _round in range(2):
        let_time_pass()
        sweep(but=())


def standing_refunds():
    return list(Refund.objects.exclude(status="replaced").values_list("reason", "status", "amount_minor"))


def kept():
    return takings(Scope("UTC"))[0].total.takings_minor


def refund_one(booking):
    refund_tickets(booking=booking, ticket_ids=[booking.tickets.filter(status="valid").first().id])


def fail_refund(stripe, payment):
    cancel_booking(booking=booking_of(payment))
    hear()
    stripe.finish_refund(Refund.objects.get().provider_ref, "failed")
    hear()
    return Refund.objects.get(status="failed")


def test_a_lost_dispute_is_money_returned_and_cancelling_the_show_pays_no_one_again(
    stripe, payment, admin_client, mailoutbox
):
    stripe.close_dispute(stripe.dispute(payment.charge_ref), "lost")
    hear()
    booking = booking_of(payment)
    assert (booking.status, kept(), outlook(booking.show_id).refund_minor) == ("confirmed", 0, 0)
    cancel_show(show_id=booking.show_id)
    hear()
    assert (standing_refunds(), stripe.refunded()) == ([("dispute", "succeeded", 5000)], [])
    assert "Refunds that" not in text(admin_client.get(ATTENTION))
    assert "€50.00 was returned to you by your bank." in " ".join(mailoutbox[-1].body.split())
    assert_books_agree()


@pytest.mark.parametrize("is_known", [True, False])
@pytest.mark.parametrize(
    ("verdict", "refunds", "sent"),
    [
        ("won", [("show_cancelled", "succeeded", 5000)], [5000]),
        ("lost", [("dispute", "succeeded", 5000)], []),
    ],
)
def test_a_refund_waits_while_a_dispute_is_open(
    stripe, payment, admin_client, client, is_known, verdict, refunds, sent
):
    dispute, booking = stripe.dispute(payment.charge_ref), booking_of(payment)
    if is_known:
        hear()
    cancel_show(show_id=booking.show_id)
    sweep()
    sweep()
    page = text(admin_client.get(ATTENTION))
    assert ("Refunds that wait for a dispute" in page, "I have paid it by hand" in page) == (True, False)
    assert "waits until your bank has decided" in client.get(booking.get_absolute_url()).text
    assert compare_books(provider_name="stripe").balances == {"EUR": Balance(0, 5000, 0, 5000, 0)}
    stripe.close_dispute(dispute, verdict)
    hear()
    assert (standing_refunds(), stripe.refunded(), kept()) == (refunds, sent, 0)
    assert not booking.mails.filter(kind="refund_failed").exists()
    assert_books_agree()


def test_an_inquiry_holds_up_no_refund(stripe, payment):
    stripe.dispute(payment.charge_ref, status="warning_needs_response")
    hear()
    cancel_booking(booking=booking_of(payment))
    hear()
    assert stripe.refunded() == [5000]


def test_a_failed_refund_cannot_be_paid_by_hand_or_tried_again_once_its_payment_is_disputed(stripe, payment):
    failed = fail_refund(stripe, payment)
    stripe.dispute(payment.charge_ref)
    hear()
    for remedy in (mark_paid_by_hand, retry_refund):
        with pytest.raises(Refused, match="Do not pay it by hand"):
            remedy(refund=failed, staff_id=clerk())
    assert not attention.failed_refunds().exists()


def test_a_failed_refund_is_sent_again_when_the_dispute_is_won(stripe, payment):
    fail_refund(stripe, payment)
    dispute = stripe.dispute(payment.charge_ref)
    hear()
    stripe.close_dispute(dispute, "won")
    hear()
    assert (standing_refunds(), stripe.refunded()) == ([("staff", "succeeded", 5000)], [5000])
    assert_books_agree()


def test_a_mail_says_how_much_of_a_refund_the_bank_has_paid(stripe, payment, mailoutbox):
    hear()
    stripe.close_dispute(stripe.dispute(payment.charge_ref, 1000), "lost")
    cancel_show(show_id=booking_of(payment).show_id)
    for name in ("refund_cancelled_shows", "send_refunds", "send_mail"):
        tasks.run(name)
    assert "€10.00 was returned to you by your bank. €40.00 goes back" in " ".join(mailoutbox[1].body.split())


def test_a_lost_dispute_that_stripe_cannot_be_asked_about_counts_whole(stripe, payment, go_live):
    # As the upgrade from 0.1.0 leaves it.
    Payment.objects.update(dispute_status="lost", due_at=Now())
    go_live()
    hear()
    assert (standing_refunds(), run_audit().breaches) == ([("dispute", "succeeded", 5000)], [])


def test_staff_are_told_when_part_of_a_payment_goes_back_by_hand_and_at_stripe(stripe, payment, admin_client):
    refund_one(booking_of(payment))
    hear()
    stripe.finish_refund(Refund.objects.get().provider_ref, "failed")
    hear()
    mark_paid_by_hand(refund=Refund.objects.get(), staff_id=clerk())
    stripe.refund_in_dashboard(payment.charge_ref, 2500)
    hear()
    assert (kept(), "Money that went back twice" in text(admin_client.get(ATTENTION))) == (0, True)
    assert_books_agree()


def test_no_error_keeps_an_erased_buyers_address_after_an_exchange(stripe, payment):
    cancel_booking(booking=move(booking_of(payment), make_show(), "A1", "A2"))
    hear()
    stripe.finish_refund(Refund.objects.get().provider_ref, "failed")
    hear()
    Refund.objects.update(last_error="The account of ann@example.com is closed.")
    erase("ann@example.com")
    mark_paid_by_hand(refund=Refund.objects.get(), staff_id=clerk())
    hear()
    assert not columns_with("ann@example.com")


def test_a_lost_dispute_of_one_ticket_pays_the_refund_that_waited_for_it(stripe, payment):
    dispute = stripe.dispute(payment.charge_ref, 2500)
    hear()
    refund_one(booking_of(payment))
    stripe.close_dispute(dispute, "lost")
    hear()
    assert (standing_refunds(), kept()) == ([("dispute", "succeeded", 2500)], 2500)
    assert_books_agree()


def test_a_lost_dispute_takes_the_money_from_the_booking_that_it_was_exchanged_to(stripe, payment):
    new = move(booking_of(payment), make_show(price=3000), "A1", "A2")
    stripe.close_dispute(stripe.dispute(payment.charge_ref), "lost")
    hear()
    assert {each.method: amount for each, amount in ledger.balance_of(new).items()} == {"cash": 1000}
    assert_books_agree()


def test_a_dispute_that_is_won_after_all_refunds_the_tickets_that_went_meanwhile(stripe, payment):
    dispute = stripe.dispute(payment.charge_ref)
    stripe.close_dispute(dispute, "lost")
    hear()
    refund_one(booking_of(payment))
    stripe.close_dispute(dispute, "won")
    hear()
    assert (stripe.refunded(), kept()) == ([2500], 2500)
    assert_books_agree()


@pytest.mark.parametrize("again", ["dashboard", "dispute"])
def test_money_paid_by_hand_and_again_at_stripe_is_booked_twice_and_staff_are_told(
    stripe, payment, admin_client, again
):
    mark_paid_by_hand(refund=fail_refund(stripe, payment), staff_id=clerk())
    if again == "dashboard":
        stripe.refund_in_dashboard(payment.charge_ref, 5000)
    else:
        stripe.close_dispute(stripe.dispute(payment.charge_ref), "lost")
    hear()
    assert [status for _reason, status, _amount in standing_refunds()] == ["by_hand", "succeeded"]
    assert (kept(), [till.handed_back_minor for till in cash_up(Scope("UTC"))]) == (-5000, [5000])
    page = text(admin_client.get(ATTENTION))
    assert ("Money that went back twice" in page, "€50.00 too much" in page) == (True, True)
    assert_books_agree()


@pytest.mark.parametrize("seats", [1, 2])
def test_a_failed_refund_that_is_made_in_the_dashboard_is_paid_once(stripe, seats):
    payment = bought(stripe, "A1", "A2", "A3")
    booking = booking_of(payment)
    refund_tickets(booking=booking, ticket_ids=[each.id for each in booking.tickets.all()[:seats]])
    hear()
    stripe.finish_refund(Refund.objects.get().provider_ref, "failed")
    hear()
    stripe.refund_in_dashboard(payment.charge_ref, 2500 * seats)
    hear()
    assert (standing_refunds(), stripe.refunded()) == ([("staff", "succeeded", 2500 * seats)], [2500 * seats])
    assert_books_agree()


def test_the_second_of_two_refunds_is_not_owed_again_when_it_fails(stripe, payment):
    mark_paid_by_hand(refund=fail_refund(stripe, payment), staff_id=clerk())
    second = stripe.refund_in_dashboard(payment.charge_ref, 5000)
    hear()
    stripe.finish_refund(second["id"], "failed")
    hear()
    assert (standing_refunds(), kept(), fresh(payment).overpaid_minor) == ([("staff", "by_hand", 5000)], 0, 0)
    assert not attention.payments_to_review().exists()
    assert_books_agree()


def test_a_refund_that_fails_because_its_dispute_was_lost_is_not_owed_again(stripe, payment):
    stripe.new_refund_status = "pending"
    cancel_booking(booking=booking_of(payment))
    hear()
    stripe.close_dispute(stripe.dispute(payment.charge_ref), "lost")
    hear()
    stripe.finish_refund(Refund.objects.first().provider_ref, "failed")
    hear()
    assert (standing_refunds(), kept()) == ([("dispute", "succeeded", 5000)], 0)
    assert_books_agree()


@pytest.mark.parametrize("fault", ["lost dispute not booked", "dispute of another amount", "ledger altered"])
def test_the_audit_finds_money_that_stripe_does_not_hold(stripe, payment, fault):
    if fault == "ledger altered":
        with rewriting_the_ledger():
            payment.entries.update(amount_minor=5001)
    elif fault == "lost dispute not booked":
        stripe.dispute(payment.charge_ref, status="lost")
        Payment.objects.update(dispute_status="lost")
    else:
        dispute = stripe.dispute(payment.charge_ref, 1000, status="lost")
        hear()
        dispute["amount"] = 1001
    assert [check for check, _text in compare_books(provider_name="stripe").differences] == [
        "balance_differs"
    ]


def test_the_audit_says_how_the_ledger_comes_to_what_stripe_holds(stripe, payment):
    refund_one(booking_of(payment))
    call_command("audit", "--provider", stdout=(output := StringIO()))
    assert "In the ledger €25.00, plus refunds still owed €25.00 and paid by hand €0.00" in output.getvalue()
    assert "Held by stripe, before fees and payouts: €50.00" in output.getvalue()

"""What differs between Stripe accounts, and what staff are told when Stripe says no or says nothing."""

import re
from datetime import timedelta

import pytest
import stripe as sdk
from django.db.models.functions import Now
from django.utils import timezone
from stripe._api_version import _ApiVersion

from bookings.errors import Busy
from bookings.models import Payment, Refund
from bookings.orders.refunds import cancel_booking, refund_amount
from bookings.payments.providers import get_provider
from bookings.payments.stripe import calls, gateway
from tests.admin.forms import text
from tests.helpers import booking_of, fresh, hold_seats, make_show, pass_deadline, start_paying
from tests.payments.steps import assert_books_agree, bought, let_time_pass, mails, sweep, try_to_pay
from tests.stripe_standin.server import API_VERSION

NOTHING = "Nothing needs attention"


@pytest.fixture
def attention(admin_client):
    return lambda: text(admin_client.get("/admin/attention/"))


def test_an_account_with_managed_payments_on_by_default_sells(stripe):
    stripe.managed_payments = True
    assert bought(stripe).applied


def test_staff_read_stripes_own_reason_and_dismiss_all_who_met_it(
    stripe, admin_client, attention, monkeypatch, caplog
):
    stripe.managed_payments, params = True, gateway._session_params
    monkeypatch.setattr(
        gateway, "_session_params", lambda payment: params(payment) | {"managed_payments": {}}
    )
    show = make_show()
    for seat in ("A1", "A2"):
        try_to_pay(hold_seats(show, seat))
    assert attention().count("Managed Payments, which is enabled by default on your account") == 2
    assert "Managed Payments" in caplog.text
    assert re.search("(its|provider's) keys", attention()) is None
    admin_client.post(f"/admin/attention/dismiss-refusals/{Payment.objects.first().id}/")
    assert NOTHING in attention()


@pytest.mark.parametrize(
    ("said", "secret"),
    [
        ("Expired API Key provided: sk_live_*****9xQz", "9xQz"),
        ("The provided key 'rk_live_abc123' does not have access", "abc123"),
        ("Invalid email address: ann@private.example", "private"),
        ("Not a valid URL: https://shop.example/payments/s3cret/return/", "s3cret"),
    ],
)
def test_stripes_reason_is_kept_without_keys_and_addresses(said, secret):
    kept = str(calls._translate(sdk.InvalidRequestError(said, None, http_status=400)))
    assert (said[:15] in kept, secret in kept) == (True, False)


def test_the_api_version_does_not_follow_the_sdk(stripe, monkeypatch):
    assert API_VERSION.endswith(_ApiVersion.CURRENT_MAJOR)
    monkeypatch.setattr(_ApiVersion, "CURRENT", "2099-01-01.later")
    assert bought(stripe).applied
    assert {request.headers["Stripe-Version"] for request in stripe.requests} == {API_VERSION}


@pytest.mark.parametrize("fault", [500, 503, 429, "drop"])
@pytest.mark.parametrize("seat_is_resold", [False, True])
def test_a_page_that_cannot_be_closed_is_still_looked_up(stripe, fault, seat_is_resold):
    show = make_show()
    payment = start_paying(hold_seats(show, "A1"))
    stripe.pay(payment.session_ref)
    pass_deadline(booking_of(payment))
    if seat_is_resold:
        hold_seats(show, "A1")
    stripe.fail("close", *[fault] * 9)
    sweep()
    outcome = ("expired", [2500]) if seat_is_resold else ("confirmed", [])
    assert (booking_of(payment).status, stripe.refunded()) == outcome
    assert_books_agree()


def test_pages_that_cannot_be_closed_hold_up_no_other_and_are_closed_later(stripe):
    show = make_show()
    payments = [start_paying(hold_seats(show, seat)) for seat in ("A1", "A2", "A3")]
    stripe.pay(payments[2].session_ref)
    for payment in payments:
        pass_deadline(booking_of(payment))
    stripe.fail("close", 500, 500, 500)
    sweep()
    assert [fresh(payment).status for payment in payments] == ["open", "open", "paid"]
    let_time_pass()
    sweep()
    assert [fresh(payment).status for payment in payments] == ["lapsed", "lapsed", "paid"]


@pytest.mark.parametrize("hold_has_ended", [False, True])
def test_a_session_that_stripe_does_not_know_is_final(stripe, go_live, attention, hold_has_ended):
    go_live()
    payment = start_paying(hold_seats(make_show(), "A1"))
    stripe.forget_all()
    if hold_has_ended:
        pass_deadline(booking_of(payment))
    let_time_pass()
    sweep()
    assert Payment.objects.values_list("status", "due_at").get() == ("lapsed", None)
    assert booking_of(payment).status == ("expired" if hold_has_ended else "held")
    assert "Payments that the provider does not know" in attention()


def test_a_refund_of_a_charge_that_stripe_does_not_know_fails_and_is_shown(stripe, go_live, attention):
    go_live()
    cancel_booking(booking=booking_of(bought(stripe)))
    stripe.forget_all()
    Payment.objects.update(due_at=Now())
    sweep()
    assert Refund.objects.values_list("status", "due_at").get() == ("failed", None)
    assert Payment.objects.get().due_at is None
    assert "No such object" in attention()


@pytest.mark.parametrize(
    ("status", "reason", "said"),
    [
        ("pending", "insufficient_funds", "balance is too low"),
        ("pending", "charge_pending", "payment itself has not cleared"),
        ("pending", "a_new_reason", "a new reason"),
        ("requires_action", None, "bank details"),
    ],
)
def test_a_refund_that_stripe_cannot_pay_yet_is_shown_with_the_reason_until_it_is_paid(
    stripe, attention, caplog, django_capture_on_commit_callbacks, status, reason, said
):
    stripe.new_refund_status, stripe.new_refund_reason = status, reason
    cancel_booking(booking=booking_of(bought(stripe)))
    with django_capture_on_commit_callbacks(execute=True):
        for _ in range(2):
            let_time_pass()
            sweep()
    assert said in attention()
    assert caplog.text.count("refund_held_up") == 1
    stripe.finish_refund(Refund.objects.get().provider_ref, "succeeded")
    stripe.deliver()
    sweep()
    assert NOTHING in attention()
    assert "refund_failed" not in mails()


def test_a_refund_that_is_only_slow_is_shown_once_it_meets_an_obstacle_or_takes_too_long(stripe, attention):
    stripe.new_refund_status = "pending"
    refund_amount(booking=booking_of(bought(stripe)), amount_minor=100, nonce="once")
    sweep()
    assert NOTHING in attention()
    (at_stripe,) = stripe.refunds.values()
    for reason, is_shown in (("insufficient_funds", True), ("processing", False)):
        at_stripe["pending_reason"] = reason
        let_time_pass()
        sweep()
        assert (NOTHING not in attention()) is is_shown
    Refund.objects.update(created_at=Now() - timedelta(days=15))
    assert "Refunds that the provider has not paid yet" in attention()


def test_a_refund_from_the_dashboard_that_lacks_funds_is_shown_too(stripe, attention):
    stripe.new_refund_status, stripe.new_refund_reason = "pending", "insufficient_funds"
    stripe.refund_in_dashboard(bought(stripe).charge_ref, 500)
    stripe.deliver()
    sweep()
    assert "balance is too low" in attention()


def test_staff_hear_of_a_silent_provider_at_the_first_try_and_refunds_go_when_it_is_back(
    stripe, attention, monkeypatch, caplog, django_capture_on_commit_callbacks
):
    cancel_booking(booking=booking_of(bought(stripe)))
    Refund.objects.update(failures=20)
    stripe.fail("refund", "slow")
    with monkeypatch.context() as patch, django_capture_on_commit_callbacks(execute=True):
        patch.setattr(calls, "ANSWER_SECONDS", 0.1)
        sweep()
    assert "Stripe did not answer." in attention()
    assert "Stripe did not answer." in caplog.text
    assert Refund.objects.get().due_at < timezone.now() + timedelta(minutes=2)
    stripe.wake.set()
    let_time_pass()
    sweep()
    assert (stripe.refunded(), NOTHING in attention()) == ([2500], True)


def test_staff_hear_at_once_that_a_wrong_key_stops_buyers(stripe, settings, attention):
    booking, right = hold_seats(make_show(), "A1"), settings.STRIPE_SECRET_KEY
    settings.STRIPE_SECRET_KEY = "sk_test_mistyped"
    with pytest.raises(Busy):
        start_paying(booking)
    assert "Check STRIPE_SECRET_KEY." in attention()
    settings.STRIPE_SECRET_KEY = right
    get_provider("stripe").look_up(start_paying(booking))
    assert NOTHING in attention()

"""What is sent to Stripe, and what happens when it misbehaves."""

import logging
import os
import subprocess
import sys
from datetime import timedelta
from functools import partial

import pytest
import stripe as sdk
from django.core.exceptions import ImproperlyConfigured
from django.utils import timezone

from bookings.errors import Refused
from bookings.models import Payment, Refund
from bookings.orders.refunds import cancel_booking, refund_amount
from bookings.payments import pay_pages
from bookings.payments.provider import ProviderRefused
from bookings.payments.providers import get_provider
from bookings.payments.stripe import calls
from tests.helpers import booking_of, fresh, hold_seats, make_show, start_paying
from tests.payments.steps import assert_books_agree, bought, let_time_pass, sweep, try_to_pay
from tests.races.racing import in_background, race, tally
from tests.site.harness import wait_for
from tests.stripe_standin.params import decode
from tests.visitor import Visitor
from ticketing import environment


def pay_url(booking):
    return pay_pages.start_payment(bookings=[booking], name="Ann Example", email="ann@example.com")


def test_a_session_has_our_key_one_line_and_only_instant_methods(stripe):
    payment = start_paying(hold_seats(make_show(), "A1", "A2", "A3"))
    (request,) = stripe.asked("start")
    sent = decode(request.body)
    assert request.key == sent["client_reference_id"] == sent["metadata"]["ticketing_payment"] == payment.key
    assert [(line["quantity"], line["price_data"]["unit_amount"]) for line in sent["line_items"]] == [
        ("1", "7500")
    ]
    assert "card" in sent["allowed_payment_method_types"]
    assert not {"sepa_debit", "us_bank_account", "boleto"} & set(sent["allowed_payment_method_types"])
    assert booking_of(payment).token not in request.body


def test_stripes_page_is_in_the_buyers_language(stripe):
    booking, visitor = hold_seats(make_show(), "A1", "A2"), Visitor(HTTP_ACCEPT_LANGUAGE="fr")
    visitor.send(visitor.get(booking.get_absolute_url()), "pay", name="Ann", email="ann@example.com")
    sent = decode(stripe.asked("start")[0].body)
    assert sent["locale"] == "fr"
    assert sent["line_items"][0]["price_data"]["product_data"]["name"].endswith("(2 billets)")
    assert sent["payment_intent_data"]["description"] == f"Réservation {booking.reference}"


def test_a_repeat_is_the_same_bytes_even_if_the_settings_and_the_show_have_changed(stripe, settings):
    payment = start_paying(hold_seats(make_show(), "A1"))
    settings.SITE_URL, settings.STRIPE_PAYMENT_METHODS = "https://moved.example", []
    type(booking_of(payment).show.production).objects.update(title="Renamed")
    get_provider("stripe").start(fresh(payment))
    first, second = stripe.asked("start")
    assert (first.key, first.body) == (second.key, second.body)


def test_the_methods_can_be_left_to_the_dashboard(stripe, settings):
    settings.STRIPE_PAYMENT_METHODS = []
    start_paying(hold_seats(make_show(), "A1"))
    assert "allowed_payment_method_types" not in stripe.asked("start")[0].body


@pytest.mark.parametrize("hold", [timedelta(seconds=30), timedelta(hours=2), timedelta(days=3)])
def test_a_session_outlives_its_hold_as_far_as_stripe_allows(stripe, hold):
    booking = hold_seats(make_show(hold_seconds=30), "A1")
    type(booking).objects.update(expires_at=timezone.now() + hold)
    expires_at = stripe.sessions[start_paying(booking).session_ref]["expires_at"]
    assert expires_at > (timezone.now() + min(hold, timedelta(hours=23))).timestamp()


@pytest.mark.parametrize(
    ("currency", "price", "back", "sent"),
    [
        ("JPY", 3000, 1000, (3000, 1000)),
        ("EUR", 2550, 1, (2550, 1)),
        ("ISK", 4500, 1500, (450000, 150000)),
        ("UGX", 20000, 1, (2000000, 100)),
        ("HUF", 6800, 175, (680000, 17500)),
        ("COP", 90000, 5000, (9000000, 500000)),
        ("IDR", 150000, 1, (15000000, 100)),
        ("KWD", 5120, 1250, (5120, 1250)),
    ],
)
def test_amounts_cross_in_stripes_units_and_come_back_in_ours(stripe, currency, price, back, sent):
    payment = bought(stripe, currency=currency, price=price)
    refund_amount(booking=booking_of(payment), amount_minor=back, nonce="once")
    sweep()
    assert (*stripe.charged(), *stripe.refunded()) == sent
    assert (payment.amount_minor, payment.currency, payment.applied) == (price, currency, True)
    assert_books_agree()


@pytest.mark.parametrize(
    ("currency", "refused", "allowed", "reason"),
    [
        ("EUR", 49, 50, "at least €0.50"),
        ("GBP", 29, 30, "at least £0.30"),
        ("JPY", 49, 50, "at least ¥50"),
        ("HUF", 174, 175, "at least HUF175"),
        ("KWD", 5124, 5120, "multiple of KWD0.010"),
    ],
)
def test_a_total_that_stripe_cannot_charge_is_refused_without_asking(
    stripe, currency, refused, allowed, reason
):
    with pytest.raises(Refused, match=reason):
        start_paying(hold_seats(make_show(currency=currency, price=refused), "A1"))
    assert stripe.requests == []
    assert bought(stripe, currency=currency, price=allowed).applied


def test_a_refund_finer_than_stripe_can_pay_fails_and_is_not_rounded(stripe):
    refund_amount(
        booking=booking_of(bought(stripe, currency="KWD", price=5000)), amount_minor=1004, nonce="once"
    )
    sweep()
    refund = Refund.objects.get()
    assert (refund.status, stripe.refunded()) == ("failed", [])
    assert "multiples of KWD0.010" in refund.last_error


def test_a_look_up_names_the_card(stripe):
    payment = start_paying(hold_seats(make_show(), "A1"))
    stripe.pay(payment.session_ref, card="1881")
    assert get_provider("stripe").look_up(payment).card_fingerprint == "fp1881"


@pytest.mark.parametrize(
    ("fault", "keys"), [(429, 1), ("hang", 1), ("drop", 1), (503, 2), (500, 2), ("500 after", 2)]
)
def test_after_a_failed_start_the_buyer_keeps_the_hold_and_the_next_try_works(
    stripe, monkeypatch, fault, keys
):
    booking, visitor = hold_seats(make_show(), "A1"), Visitor()
    details = {"name": "Ann", "email": "ann@example.com"}
    stripe.fail("start", fault)
    with monkeypatch.context() as patch:
        if fault == "hang":
            patch.setattr(calls, "ANSWER_SECONDS", 0.2)
        page = visitor.submit(visitor.get(booking.get_absolute_url()), "pay", **details)
    assert (page.status, page.state) == (503, "held")
    assert "try again" in page.text
    url = visitor.send(page, "pay", **details)["Location"]
    assert len({request.key for request in stripe.asked("start")}) == keys
    stripe.pay(url.rpartition("/")[2])
    stripe.deliver()
    assert fresh(booking).status == "confirmed"
    assert_books_agree()


def test_a_page_is_not_shown_for_a_payment_that_another_request_gave_up(stripe, monkeypatch):
    provider = type(get_provider("stripe"))
    real = provider.start

    def overtaken(self, payment):
        assert pay_pages.abandon_start(payment, "The other click got a 503.")
        return real(self, payment)

    monkeypatch.setattr(provider, "start", overtaken)
    try_to_pay(hold_seats(make_show(), "A1"))
    assert Payment.objects.values_list("status", "url").get() == ("failed", "")


def test_a_payment_whose_page_was_shown_is_not_given_up(stripe):
    payment = start_paying(hold_seats(make_show(), "A1"))
    assert not pay_pages.abandon_start(payment, "The other click got a 503.")
    assert fresh(payment).status == "open"


def test_a_double_click_that_meets_its_own_key_in_use_ends_on_the_same_page(stripe, transactional_db):
    booking = hold_seats(make_show(), "A1")
    stripe.fail("start", "slow")
    with in_background(partial(pay_url, booking)) as first:
        wait_for(lambda: stripe.hanging, "the first click")
        with in_background(partial(pay_url, booking)) as second:
            wait_for(lambda: len(stripe.asked("start")) > 1, "the second click")
            stripe.wake.set()
    (session,) = stripe.sessions.values()
    assert first.result() == second.result() == session["url"]


def test_a_hanging_stripe_leaves_a_worker_threads_for_other_pages(stripe, transactional_db):
    show = make_show(per_row=20)
    clicks = [partial(pay_url, hold_seats(show, f"A{number}")) for number in range(1, 16)]
    limit = calls.MAX_CALLS_AT_ONCE
    assert limit < environment.WEB_THREADS
    stripe.fail("start", *["hang"] * len(clicks))
    with in_background(lambda: race(*clicks[:limit])) as stuck:
        try:
            wait_for(lambda: len(stripe.hanging) == limit, "the calls to hang")
            assert tally(race(*clicks[limit:])) == {"Busy": len(clicks) - limit}
            assert len(stripe.requests) == limit
        finally:
            stripe.wake.set()
    assert tally(stuck.result()) == {"str": limit}
    assert clicks[-1]().startswith(stripe.url)


@pytest.mark.parametrize("fault", [429, 503, 500, "500 after", "drop"])
def test_a_whole_refund_is_made_once_at_the_next_try(stripe, fault):
    cancel_booking(booking=booking_of(bought(stripe)))
    stripe.fail("refund", fault)
    sweep()
    assert Refund.objects.values_list("status", "failures").get() == ("owed", 1)
    let_time_pass()
    sweep()
    assert (Refund.objects.get().status, stripe.refunded()) == ("succeeded", [2500])


def test_a_part_refund_waits_out_a_replayed_500_and_holds_up_no_other(stripe):
    booking = booking_of(bought(stripe))
    refund_amount(booking=booking, amount_minor=100, nonce="first")
    stripe.fail("refund", 500)
    sweep()
    let_time_pass()
    refund_amount(booking=booking, amount_minor=200, nonce="second")
    sweep()
    assert stripe.refunded() == [200]
    stripe.remembered.clear()
    let_time_pass()
    sweep()
    assert stripe.refunded() == [200, 100]


def test_a_wrong_key_delays_a_refund_and_is_never_written_down(stripe, settings, caplog):
    show = make_show()
    cancel_booking(booking=booking_of(bought(stripe, show=show)))
    right, settings.STRIPE_SECRET_KEY = settings.STRIPE_SECRET_KEY, "sk_test_mistyped"
    sweep()
    try_to_pay(hold_seats(show, "A2"))
    assert Refund.objects.get().last_error.count("Check STRIPE_SECRET_KEY.") == 1
    assert "401" in caplog.text
    assert "mistyped" not in caplog.text + Refund.objects.get().last_error
    settings.STRIPE_SECRET_KEY = right
    let_time_pass()
    sweep()
    assert stripe.refunded() == [2500]


def test_a_refusal_is_recorded_with_its_reason_and_not_with_the_buyers_address(stripe, caplog):
    with pytest.raises(Refused, match="not charged") as refusal:
        start_paying(hold_seats(make_show(), "A1"), email="ann@private.invalid")
    logging.getLogger(__name__).error("With its traceback", exc_info=refusal.value)
    assert Payment.objects.get().last_error == (
        "Stripe answered 400 (email_invalid, customer_email, req_1). It said: Invalid email address: [hidden]"
    )
    assert "private.invalid" not in caplog.text.replace('email="ann@private.invalid"', "")


def test_no_telemetry_is_sent(stripe):
    bought(stripe)
    assert not sdk.enable_telemetry
    assert len(stripe.requests) == 2
    assert not any("telemetry" in str(request.headers).lower() for request in stripe.requests)


@pytest.mark.parametrize(
    "params",
    [
        {"payment_method_types": ["card"]},
        {"line_items": [{"price_data": {"product_data": {"title": "Hamlet"}}}]},
        {"allowed_payment_method_types": ["cheque"]},
    ],
)
def test_the_stand_in_refuses_what_the_sdks_types_lack(stripe, params):
    with pytest.raises(ProviderRefused, match=r"payment_method_types|title"):
        calls.call(lambda client: client.v1.checkout.sessions.create(params))


def test_a_site_without_stripe_does_not_load_the_sdk():
    code = "import django, sys; django.setup(); import ticketing.urls, bookings.tasks\n"
    code += "print('stripe' in sys.modules)"
    variables = os.environ | {"DJANGO_SETTINGS_MODULE": "tests.settings"}
    assert subprocess.check_output([sys.executable, "-c", code], env=variables, text=True) == "False\n"


@pytest.mark.parametrize(
    ("name", "value", "read"),
    [
        ("STRIPE_SECRET_KEY", "", environment.payment_provider),
        ("STRIPE_SECRET_KEY", "pk_test_publishable", environment.payment_provider),
        ("STRIPE_API_BASE", "127.0.0.1:1", environment.stripe_api_base),
        ("STRIPE_PAYMENT_METHODS", "card;ideal", environment.stripe_payment_methods),
    ],
)
def test_a_bad_stripe_variable_is_named(monkeypatch, name, value, read):
    monkeypatch.setenv("PAYMENT_PROVIDER", "stripe")
    monkeypatch.setenv(name, value)
    with pytest.raises(ImproperlyConfigured, match=f"^{name} must"):
        read()


@pytest.mark.parametrize(("value", "methods"), [("All", []), ("card, SEPA_debit", ["card", "sepa_debit"])])
def test_the_methods_are_read_as_people_write_them(monkeypatch, value, methods):
    monkeypatch.setenv("STRIPE_PAYMENT_METHODS", value)
    assert environment.stripe_payment_methods() == methods

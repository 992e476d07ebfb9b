"""`audit --provider`, with differences planted on either side."""

import json
from datetime import timedelta
from io import StringIO

import pytest
from django.core.management import CommandError, call_command
from django.db.models import F
from django.utils import timezone

from bookings.models import Payment, PaymentPart, Refund, SandboxRefund, SandboxSession
from bookings.orders.refunds import refund_amount
from bookings.payments.stripe import gateway
from tests.helpers import booking_of, come_back, hold_seats, make_show, start_paying
from tests.payments.steps import bought, sweep


def audit(*options):
    output, failed = StringIO(), False
    try:
        call_command("audit", "--provider", "--json", *options, stdout=output)
    except CommandError:
        failed = True
    report = json.loads(output.getvalue())
    assert failed == bool(report["breaches"])
    return report


def checks(*options):
    return [breach["check"] for breach in audit(*options)["breaches"]]


@pytest.fixture
def payment(remote):
    """2500 paid and 1000 refunded, on both sides."""
    payment = bought(remote)
    refund_amount(booking=booking_of(payment), amount_minor=1000, nonce="once")
    sweep(but=["catch_up_with_stripe", "send_mail"])
    euros = {
        "ledger_minor": 1500,
        "owed_minor": 0,
        "by_hand_minor": 0,
        "disputed_minor": 0,
        "held_minor": 1500,
    }
    assert audit()["providers"] == {remote.name: {"compared": 1, "under_way": 0, "balances": {"EUR": euros}}}
    assert checks() == []
    return payment


def at_stripe(table, **values):
    def plant(stand_in):
        (row,) = getattr(stand_in, table).values()
        row.update(values)

    return plant


# Per difference: the check that finds it, and how to plant it in the sandbox and at Stripe.
PLANTED = {
    "a cent more paid": (
        "charge_differs",
        lambda: SandboxSession.objects.update(amount_minor=F("amount_minor") + 1),
        at_stripe("sessions", amount_total=2501),
    ),
    "another currency": (
        "charge_differs",
        lambda: SandboxSession.objects.update(currency="USD"),
        at_stripe("sessions", currency="usd"),
    ),
    "never paid": (
        "charge_missing",
        lambda: SandboxSession.objects.update(status="closed"),
        at_stripe("sessions", payment_status="unpaid"),
    ),
    "a cent less refunded": (
        "refund_differs",
        lambda: SandboxRefund.objects.update(amount_minor=999),
        at_stripe("refunds", amount=999),
    ),
    "never refunded": (
        "refund_differs",
        lambda: SandboxRefund.objects.all().delete(),
        at_stripe("refunds", status="failed"),
    ),
}


@pytest.mark.parametrize("difference", PLANTED)
def test_a_difference_at_the_provider_is_found(remote, payment, difference):
    check, in_sandbox, on_stand_in = PLANTED[difference]
    on_stand_in(remote.stand_in) if remote.name == "stripe" else in_sandbox()
    (breach,) = audit()["breaches"]
    assert breach["check"] == check
    assert payment.order.reference in breach["message"]


def test_refunds_that_our_books_lack_or_call_failed_are_found(remote, payment):
    remote.refund(payment, 1)
    assert checks() == ["refund_unrecorded"]
    Refund.objects.update(status="failed")
    assert checks() == ["refund_differs", "refund_unrecorded"]


def test_money_that_we_have_not_recorded_is_a_breach_unless_a_sweep_is_about_to(remote):
    remote.pay(start_paying(hold_seats(make_show(), "A1")))
    assert (checks(), audit()["providers"][remote.name]["under_way"]) == ([], 1)
    Payment.objects.update(due_at=timezone.now() - timedelta(hours=1))
    assert checks() == ["charge_unrecorded"]
    # As after restoring an old backup.
    PaymentPart.objects.all().delete()
    Payment.objects.all().delete()
    assert checks() == ["charge_unknown"]


def test_a_sale_during_the_comparison_is_no_difference(remote, monkeypatch):
    payment = start_paying(hold_seats(make_show(), "A1"))

    def sell_meanwhile(self, since):
        remote.pay(payment)
        come_back(payment)
        return []

    monkeypatch.setattr(type(remote.provider), "disputes_since", sell_meanwhile)
    report = audit()
    assert (report["breaches"], report["providers"][remote.name]["under_way"]) == ([], 1)


def test_since_leaves_out_older_payments(remote, payment):
    remote.refund(payment, 1)
    Payment.objects.update(created_at=timezone.now() - timedelta(days=9))
    assert checks("--since", str(timezone.now().date() - timedelta(days=1))) == []
    assert checks() == ["refund_unrecorded"]


def test_every_page_is_read_through_a_429_and_other_sites_are_left_out(stripe, settings, monkeypatch):
    monkeypatch.setattr(gateway, "HISTORY_PAUSES_SECONDS", [0])
    show = make_show()
    first, *_others = (bought(stripe, f"A{number}", show=show) for number in range(1, 6))
    theirs = stripe.sessions[first.session_ref] | {"id": "cs_theirs", "payment_intent": "pi_theirs"}
    stripe.sessions["cs_theirs"] = theirs | {"metadata": {"ticketing_site": "https://other.example"}}
    settings.SITE_URL = "https://moved.example"
    stripe.page_size = 2
    stripe.fail("sessions", None, 429)
    stripe.dispute(first.charge_ref)
    assert checks() == ["dispute_differs"]


def test_a_provider_that_cannot_be_read_is_an_error_and_no_pass(stripe, monkeypatch):
    monkeypatch.setattr(gateway, "HISTORY_PAUSES_SECONDS", [])
    stripe.fail("sessions", 500)
    with pytest.raises(CommandError, match="could not be read"):
        call_command("audit", "--provider")

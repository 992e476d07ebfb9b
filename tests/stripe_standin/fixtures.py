"""Fixtures that point the site at the stand-in, or at each provider in turn."""

import pytest
from django.test import Client

from bookings.models import SandboxRefund, SandboxSession
from bookings.payments.providers import get_provider
from bookings.payments.stripe import calls
from tests.helpers import fresh, press
from tests.stripe_standin.server import (
    LIVE_KEY,
    PATIENCE_SECONDS,
    SECRET_KEY,
    WEBHOOK_SECRET,
    running_stand_in,
)


def post_webhook(body, signature):
    headers = {"Stripe-Signature": signature}
    client = Client(enforce_csrf_checks=True)
    return client.post("/webhooks/stripe/", body, "application/json", headers=headers).status_code


@pytest.fixture
def stripe(db, settings, monkeypatch):
    # A proxy in the developer's environment must not see these requests.
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(calls, "_turns", calls.Turns())
    # A busy machine is no timeout. Tests of timeouts set their own.
    monkeypatch.setattr(calls, "ANSWER_SECONDS", PATIENCE_SECONDS)
    with running_stand_in() as stand_in:
        stand_in.post_webhook = post_webhook
        settings.PAYMENT_PROVIDER, settings.STRIPE_API_BASE = "stripe", stand_in.url
        settings.STRIPE_SECRET_KEY, settings.STRIPE_WEBHOOK_SECRET = SECRET_KEY, WEBHOOK_SECRET
        yield stand_in


@pytest.fixture
def go_live(stripe, settings):
    """Call it to swap the test key for a live one."""

    def swap():
        stripe.forget_all()
        stripe.is_live, settings.STRIPE_SECRET_KEY = True, LIVE_KEY

    return swap


class AtSandbox:
    """What happens at the provider's end, where the site cannot see it."""

    name = "sandbox"

    def __init__(self):
        self.provider = get_provider(self.name)

    def pay(self, payment):
        press(payment)
        # No news is sent: the site has to ask.
        SandboxSession.objects.update(news_due_at=None)

    def refund(self, payment, amount):
        SandboxRefund.objects.create(session_id=fresh(payment).charge_ref, key="", amount_minor=amount)

    def charged(self):
        return list(SandboxSession.objects.filter(status="paid").values_list("amount_minor", flat=True))

    def refunded(self):
        return list(SandboxRefund.objects.order_by("created_at").values_list("amount_minor", flat=True))

    def open_pages(self):
        return SandboxSession.objects.filter(status="open").count()


class AtStripe:
    name = "stripe"

    def __init__(self, stand_in):
        self.provider, self.stand_in = get_provider(self.name), stand_in
        self.charged, self.refunded = stand_in.charged, stand_in.refunded

    def pay(self, payment):
        self.stand_in.pay(fresh(payment).session_ref)

    def refund(self, payment, amount):
        self.stand_in.refund_in_dashboard(fresh(payment).charge_ref, amount)

    def open_pages(self):
        return sum(session["status"] == "open" for session in self.stand_in.sessions.values())


@pytest.fixture(params=["sandbox", "stripe"])
def remote(request, db):
    return AtStripe(request.getfixturevalue("stripe")) if request.param == "stripe" else AtSandbox()

from datetime import timedelta

import pytest
from django.utils import timezone

from bookings import tasks
from bookings.audit import run_audit
from bookings.errors import Busy
from bookings.models import Mail, Payment, ProviderFeed, Refund
from bookings.payments.comparison import compare_books
from tests.helpers import come_back, fresh, hold_seats, make_show, start_paying
from tests.stripe_standin.fixtures import AtStripe
from tests.stripe_standin.server import StandIn


def bought(at, *seats, show=None, **show_fields):
    """The payment of a confirmed booking. `at` is the `remote` or the `stripe` fixture."""
    payment = start_paying(hold_seats(show or make_show(**show_fields), *seats or ["A1"]))
    (AtStripe(at) if isinstance(at, StandIn) else at).pay(payment)
    come_back(payment)
    return fresh(payment)


def try_to_pay(booking):
    with pytest.raises(Busy, match="still held"):
        start_paying(booking)


def let_time_pass():
    """Leases run out, and all waiting work falls due."""
    past = timezone.now() - timedelta(seconds=1)
    for model in (Payment, Refund, Mail, ProviderFeed):
        model.objects.exclude(leased_until=None).update(leased_until=past)
        model.objects.exclude(due_at=None).update(due_at=past)


def sweep(*, but=("catch_up_with_stripe",)):
    """The sweeps of every minute. The hourly one is left out, so that it hides no lost webhook."""
    for name in tasks.SWEEPS:
        if name not in but:
            tasks.run(name)


def mails():
    return list(Mail.objects.values_list("kind", flat=True))


def assert_books_agree(provider_name="stripe"):
    comparison = compare_books(provider_name=provider_name)
    assert (comparison.differences, comparison.under_way) == ([], 0)
    assert run_audit().breaches == []

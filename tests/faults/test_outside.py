import pytest
from django.db import transaction

from bookings.mail.sender import send_mail
from tests.faults.outside import forbidding_calls_in_transactions
from tests.helpers import buy, hold_seats, make_show, start_paying


@pytest.fixture
def no_calls_in_transactions():
    """These tests break the rule, to show that the guard notices."""


def test_the_guard_fails_a_provider_call_inside_a_transaction(remote):
    payment = start_paying(hold_seats(make_show(), "A1"))
    with forbidding_calls_in_transactions():
        remote.provider.look_up(payment)
    failure = pytest.raises(AssertionError, match=r"Sandbox\.look_up|RequestsClient\.request")
    with failure, forbidding_calls_in_transactions(), transaction.atomic():
        remote.provider.look_up(payment)


def test_the_guard_fails_mail_sent_inside_a_transaction(db, inbox):
    buy(hold_seats(make_show(price=0), "A1"))
    failure = pytest.raises(AssertionError, match=r"SMTP\.sendmail")
    with failure, forbidding_calls_in_transactions(), transaction.atomic():
        send_mail()
    assert len(inbox) == 1

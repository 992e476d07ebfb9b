"""What every provider must do. Each test runs on the sandbox and on Stripe."""

from datetime import timedelta

import pytest
from django.utils import timezone

from bookings.models import Refund
from bookings.payments.provider import ProviderRefused
from tests.helpers import hold_seats, make_show, start_paying
from tests.payments.steps import bought


@pytest.fixture
def payment(remote):
    return start_paying(hold_seats(make_show(), "A1", "A2"))


def test_the_same_payment_always_gets_the_same_page(remote, payment):
    page = remote.provider.start(payment)
    assert (page.session_ref, page.url) == (payment.session_ref, payment.url)
    assert remote.open_pages() == 1


def test_a_look_up_tells_of_money_only_once_it_is_paid(remote, payment):
    report = remote.provider.look_up(payment)
    assert (report.status, report.amount_minor, report.charge_ref) == ("open", 0, "")
    remote.pay(payment)
    report = remote.provider.look_up(payment)
    assert (report.status, report.amount_minor, report.currency) == ("paid", 5000, "EUR")
    assert report.session_ref == payment.session_ref
    assert report.charge_ref


def test_closing_twice_is_closing_once(remote, payment):
    assert [remote.provider.close(payment).status for _ in range(2)] == ["lapsed", "lapsed"]
    assert remote.open_pages() == 0


def test_closing_a_page_that_was_just_paid_reports_the_money(remote, payment):
    remote.pay(payment)
    report = remote.provider.close(payment)
    assert (report.status, report.amount_minor) == ("paid", 5000)


@pytest.mark.parametrize("amount", [1000, 2500])
def test_the_same_refund_is_made_once_and_is_listed_with_our_key(remote, amount):
    payment = bought(remote)
    refund = Refund(payment=payment, amount_minor=amount)
    report = remote.provider.refund(refund)
    assert (report.key, report.status, report.amount_minor) == (refund.key, "succeeded", amount)
    assert [remote.provider.refund(refund)] == remote.provider.refunds_of(payment) == [report]
    assert remote.refunded() == [amount]


def test_a_refund_of_more_than_is_left_is_refused(remote):
    payment = bought(remote)
    remote.refund(payment, 2000)
    with pytest.raises(ProviderRefused):
        remote.provider.refund(Refund(payment=payment, amount_minor=501))
    assert [(report.key, report.amount_minor) for report in remote.provider.refunds_of(payment)] == [
        ("", 2000)
    ]


def test_listings_keep_to_their_payment_and_their_time(remote):
    show = make_show()
    first, second = bought(remote, "A1", show=show), bought(remote, "A2", show=show)
    remote.refund(first, 100)
    assert remote.provider.refunds_of(second) == remote.provider.disputes_of(second) == []
    earlier, later = (timezone.now() + timedelta(minutes=minutes) for minutes in (-5, 5))
    listed = {key: report.charge_ref for key, report in remote.provider.payments_since(earlier)}
    assert listed == {first.key: first.charge_ref, second.key: second.charge_ref}
    assert [report.charge_ref for report in remote.provider.refunds_since(earlier)] == [first.charge_ref]
    assert [*remote.provider.payments_since(later), *remote.provider.refunds_since(later)] == []

"""Asks the provider about every payment that is not final, so that no webhook is ever needed."""

import logging
from contextlib import suppress
from datetime import datetime, timedelta

from django.db.models.functions import Now
from django.utils import timezone

from bookings import events, modes
from bookings.db import leases
from bookings.db.leases import Lease, LeaseLost
from bookings.errors import Busy
from bookings.inventory.releases import expire
from bookings.models import Payment, Refund
from bookings.orders.purchases import bookings_of
from bookings.orders.settlement import PaymentReport, settle
from bookings.payments.news import wake_payments_with_news
from bookings.payments.pay_pages import abandon_start, open_pay_page
from bookings.payments.provider import (
    DisputeReport,
    ProviderFailed,
    ProviderLacks,
    ProviderRefused,
    ProviderUnavailable,
    WrongKey,
)
from bookings.payments.provider_refunds import record_refunds
from bookings.payments.providers import get_provider

SHORTEST_WAIT, LONGEST_WAIT = timedelta(seconds=2), timedelta(hours=1)
# No pay page lives longer than this.
PAGE_LIFETIME = timedelta(hours=24)


def reconcile_payments() -> int:
    wake_payments_with_news()
    return leases.work_through(Payment.objects.all(), _reconcile)


def buyer_returned(payment: Payment) -> None:
    """The buyer is back from the provider. Ask at once; if there is no result yet, they see "confirming"."""
    if payment.status != Payment.Status.OPEN or payment.returned_at or not payment.session_ref:
        return
    with suppress(ProviderUnavailable, ProviderRefused, Busy):
        report = get_provider(payment.provider).look_up(payment)
        settle(payment=payment, report=report)
        if report.status != Payment.Status.OPEN:
            return
    unsettled = Payment.objects.filter(id=payment.id, status=Payment.Status.OPEN, returned_at=None)
    unsettled.update(returned_at=Now(), due_at=Now() + SHORTEST_WAIT)


def reconcile_if_due(payment: Payment) -> bool:
    """For a buyer who is watching the page: do the sweep's work on one payment. True if it was tried."""
    if not payment.due_at or payment.due_at > timezone.now() or not (lease := leases.take(payment)):
        return False
    try:
        _reconcile(lease)
    except (ProviderUnavailable, ProviderRefused, Busy, LeaseLost) as error:
        lease.fail(error)
    return True


def _reconcile(lease: Lease[Payment]) -> None:
    if modes.needs_live_key(lease.subject):
        lease.fail(WrongKey())
    elif modes.is_left_from_testing(lease.subject):
        _stop_asking(lease, "It was made with a test key, and the site has gone live.")
    else:
        try:
            _ask(lease)
        except ProviderLacks as error:
            _stop_asking(lease, str(error))


def _stop_asking(lease: Lease[Payment], why: str) -> None:
    """The provider will never know this payment. Should its money turn up, a webhook still settles it."""
    payment = lease.subject
    if payment.status in Payment.UNDECIDED:
        # Marked as closed by us, so that the buyer keeps the hold and can pay afresh.
        lease.row.update(closing=True)
        settle(payment=payment, report=PaymentReport(Payment.Status.LAPSED), lease=lease)
    elif payment.dispute_status == Payment.DISPUTE_LOST and not payment.refunds.filter(
        reason=Refund.Reason.DISPUTE
    ):
        # No one can say how much the bank took. If it counts as all, none of it is paid twice.
        loss = DisputeReport(payment.key, payment.charge_ref, payment.dispute_status, payment.amount_minor)
        record_refunds(payment, [], disputes=[loss], lease=lease)
    if payment.mode != Payment.Mode.TEST:
        lease.row.filter(review="").update(review=Payment.Review.MISSING)
        booking_id = next((each.id for each in bookings_of(payment)), None)
        message = f"The provider does not know {payment}. {why}"
        events.log("payment_missing", message, level=logging.WARNING, booking_id=booking_id)
    lease.finish(due_at=None, last_error=why[:300])


def _ask(lease: Lease[Payment]) -> None:
    payment = lease.subject
    provider = get_provider(payment.provider)
    if payment.status == Payment.Status.PAID:
        record_refunds(
            payment, provider.refunds_of(payment), disputes=provider.disputes_of(payment), lease=lease
        )
        lease.finish(due_at=None)
        return
    for booking in bookings_of(payment):
        if booking.is_overdue(timezone.now()):
            # Places first, the provider afterwards.
            expire(show_id=booking.show_id, booking_id=booking.id)
            payment.refresh_from_db(fields=["closing"])
    if not payment.session_ref and not _find_page(lease):
        # Not `finish`, which would wipe the reason for a failure.
        lease.row.update(leased_until=None)
        return
    closing = payment.closing and payment.status == Payment.Status.OPEN
    report = provider.close(payment) if closing else provider.look_up(payment)
    settle(payment=payment, report=report, lease=lease)
    lease.finish(due_at=_next_check(payment) if report.status in Payment.UNDECIDED else None)


def _find_page(lease: Lease[Payment]) -> bool:
    """The start got no answer. Repeating it is the only way to learn which page to watch."""
    payment, why = lease.subject, "The provider never answered."
    if timezone.now() - payment.created_at <= PAGE_LIFETIME:
        try:
            return bool(open_pay_page(payment))
        except (ProviderRefused, ProviderFailed) as error:
            why = str(error)
    if not abandon_start(payment, why, lease):
        raise ProviderUnavailable(why)
    return False


def _next_check(payment: Payment) -> datetime:
    """The longer nothing has happened, the longer the wait; but always look when a hold ends."""
    now = timezone.now()
    quiet = now - (payment.returned_at or payment.created_at)
    due_at = now + min(max(quiet / 2, SHORTEST_WAIT), LONGEST_WAIT)
    return min([due_at, *(each.expires_at for each in bookings_of(payment) if each.expires_at > now)])

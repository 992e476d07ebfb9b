"""Money and mail that the sweeps cannot finish alone, and what staff can do about each."""

import re
from datetime import timedelta

from django.db.models import Exists, F, OuterRef, Q, QuerySet
from django.db.models.functions import Now

from bookings import history, modes
from bookings.db import locks, transactions
from bookings.errors import Outdated, Refused
from bookings.mail.sender import SERVER_FAULT
from bookings.models import Booking, Mail, Payment, PaymentPart, Refund
from bookings.orders.purchases import record_for
from bookings.orders.refund_plans import waits_for_dispute
from bookings.orders.refunds import cancel_booking
from bookings.sweeps import nudge

# Sweeps run every minute, so anything that has waited this long is not just in line.
TOO_LONG = timedelta(hours=1)
# With the leases' back-off, this many failures in a row take a few minutes: more than a hiccup.
MANY_FAILURES = 5
# No buyer is waiting for a pay page that was refused longer ago.
REFUSALS_MATTER = timedelta(days=7)
# Banks take up to ten working days over a refund.
SLOWEST_REFUND = timedelta(days=14)


def failed_refunds() -> QuerySet[Refund]:
    return Refund.objects.filter(~waits_for_dispute(), status=Refund.Status.FAILED)


def refunds_to_collect() -> QuerySet[Refund]:
    return Refund.objects.filter(status=Refund.Status.TO_COLLECT)


def disputed_refunds() -> QuerySet[Refund]:
    return Refund.objects.filter(waits_for_dispute())


def overdue_refunds() -> QuerySet[Refund]:
    late = Q(created_at__lt=Now() - TOO_LONG) | Q(failures__gt=0)
    return Refund.objects.filter(late, ~waits_for_dispute(), status=Refund.Status.OWED)


def held_up_refunds() -> QuerySet[Refund]:
    stuck = ~Q(obstacle="") | Q(created_at__lt=Now() - SLOWEST_REFUND) | Q(failures__gte=MANY_FAILURES)
    return Refund.objects.filter(stuck, status=Refund.Status.SENT)


def payments_to_review() -> QuerySet[Payment]:
    return Payment.objects.exclude(review="")


def _is_stuck() -> Q:
    ended = Q(booking__expires_at__lt=Now() - TOO_LONG) | Q(item__expires_at__lt=Now() - TOO_LONG)
    long_over = PaymentPart.objects.filter(ended, payment=OuterRef("id"))
    undecided = Q(Exists(long_over), status__in=Payment.UNDECIDED)
    return undecided | Q(failures__gte=MANY_FAILURES)


def stuck_payments() -> QuerySet[Payment]:
    return Payment.objects.filter(_is_stuck(), due_at__isnull=False)


def unanswered_payments() -> QuerySet[Payment]:
    return Payment.objects.filter(~_is_stuck(), due_at__isnull=False).exclude(last_error="")


def unpaid_bookings() -> QuerySet[Booking]:
    return modes.unpaid_bookings().filter(show__ends_at__gt=Now())


def refused_payments() -> QuerySet[Payment]:
    never_started = Payment.objects.filter(status=Payment.Status.FAILED, session_ref="").exclude(
        last_error=""
    )
    return never_started.filter(created_at__gt=Now() - REFUSALS_MATTER)


def troubled_mail() -> QuerySet[Mail]:
    slow = Q(failures__gte=MANY_FAILURES) | Q(due_at__lt=Now() - TOO_LONG)
    slow &= Q(status=Mail.Status.WAITING, due_at__isnull=False) & ~Q(last_error__startswith=SERVER_FAULT)
    return Mail.objects.filter(Q(status=Mail.Status.UNDELIVERABLE) | slow)


def review_state(payment: Payment) -> str:
    """Changes when there is something new to review."""
    return f"{payment.review}:{payment.dispute_status}:{payment.refunded_minor}"


@transactions.whole_transaction
def mark_reviewed(*, payment: Payment, seen: str, staff_id: int) -> None:
    """`seen` is the `review_state` that staff looked at, so that later news is not dismissed unread."""
    locks.lock_order(payment.order_id)
    payment = Payment.objects.get(id=payment.id)
    if not payment.review:
        raise Refused(f"{payment} has already been dealt with.")
    if seen != review_state(payment):
        raise Outdated(f"There is news of {payment} since you opened the page. Look at it again.")
    Payment.objects.filter(id=payment.id).update(review="")
    record_for(payment, "reviewed", f"{payment}: {payment.get_review_display()}", staff_id=staff_id)


def ask_provider_now(*, payment: Payment) -> None:
    if not Payment.objects.filter(id=payment.id, due_at__isnull=False).update(due_at=Now()):
        raise Refused(f"{payment} already has its result, so there is nothing to ask.")
    nudge("reconcile_payments")


def send_refund_now(*, refund: Refund) -> None:
    if not Refund.objects.filter(id=refund.id, status=Refund.Status.OWED).update(due_at=Now()):
        raise Refused(f"{refund} is no longer waiting to be sent.")
    nudge("send_refunds")


def ask_about_refund_now(*, refund: Refund) -> None:
    if not Refund.objects.filter(id=refund.id, status=Refund.Status.SENT).update(due_at=Now()):
        raise Refused(f"{refund} is not with the provider, so there is nothing to ask.")
    nudge("send_refunds")


def dismiss_refusals(*, payment: Payment) -> int:
    """One cause refuses every buyer alike, so this covers all payments refused in the same words."""
    words = _without_request_id(payment.last_error)
    errors = refused_payments().values_list("id", "last_error")
    alike = [id_ for id_, error in errors if _without_request_id(error) == words]
    if not (count := refused_payments().filter(id__in=alike).update(last_error="")):
        raise Refused("Those refusals have already been dismissed.")
    return count


def _without_request_id(error: str) -> str:
    return re.sub(r"\breq_\w+", "", error)


@transactions.whole_transaction
def keep_test_tickets(*, booking: Booking, staff_id: int) -> None:
    locks.lock_booking(booking)
    _require_unpaid(booking)
    history.record(booking.id, modes.KEPT, "Bought with test money", staff_id=staff_id)


def cancel_test_booking(*, booking: Booking, staff_id: int) -> None:
    _require_unpaid(booking)
    cancel_booking(booking=booking, staff_id=staff_id)


def _require_unpaid(booking: Booking) -> None:
    if not modes.is_unpaid(booking.id):
        raise Refused(f"Booking {booking} has already been dealt with.")


def retry_mail(mails: QuerySet[Mail]) -> int:
    """Start afresh on those of `mails` that were neither sent nor given up. Returns how many."""
    unsent = mails.filter(status__in=[Mail.Status.WAITING, Mail.Status.UNDELIVERABLE])
    count = unsent.update(status=Mail.Status.WAITING, failures=0, due_at=Now())
    nudge("send_mail")
    return count


@transactions.whole_transaction
def give_up_mail(*, mail: Mail, staff_id: int) -> None:
    unsent = Mail.objects.filter(id=mail.id, status__in=[Mail.Status.WAITING, Mail.Status.UNDELIVERABLE])
    # The new token keeps a worker that is failing on it just now from making it due again.
    if not unsent.update(status=Mail.Status.DROPPED, due_at=None, lease_token=F("lease_token") + 1):
        raise Refused("That mail has already been sent or given up.")
    if mail.booking_id:
        history.record(mail.booking_id, "mail_given_up", str(mail), staff_id=staff_id)

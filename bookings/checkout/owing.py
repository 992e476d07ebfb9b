"""Records money that is owed back. Sending it is `bookings.payments.refunds`."""

from django.db.models import F
from django.db.models.functions import Now

from bookings import history
from bookings.models import Payment, Refund
from bookings.nudges import nudge
from venues.money import format_money

# Refunds that the provider has not carried out.
UNSENT = [Refund.Status.OWED, Refund.Status.FAILED, Refund.Status.BY_HAND]


def owe_refund(
    payment: Payment, amount_minor: int, reason: str, *, staff_id: int | None = None, nonce: str = ""
) -> Refund:
    """The caller holds the booking's lock. Money taken at the counter is handed back there and then."""
    within = Payment.objects.filter(id=payment.id, refunded_minor__lte=F("amount_minor") - amount_minor)
    history.expect_rows(within.update(refunded_minor=F("refunded_minor") + amount_minor), 1)
    payment.refunded_minor += amount_minor
    refund = Refund(payment=payment, amount_minor=amount_minor, reason=reason, staff_id=staff_id, nonce=nonce)
    if payment.provider:
        refund.due_at = Now()
        nudge("send_refunds")
    else:
        refund.status = Refund.Status.BY_HAND
    refund.save()
    detail = f"{format_money(amount_minor, payment.currency)} ({reason.replace('_', ' ')})"
    history.record(payment.booking_id, f"refund_{refund.status}", detail, staff_id=staff_id)
    return refund


def withdraw_refund(refund: Refund) -> None:
    """Set aside an unsent refund whose debt another refund takes over."""
    row = Refund.objects.filter(id=refund.id, status__in=UNSENT)
    history.expect_rows(row.update(status=Refund.Status.REPLACED, due_at=None), 1)
    payment = Payment.objects.filter(id=refund.payment_id)
    history.expect_rows(payment.update(refunded_minor=F("refunded_minor") - refund.amount_minor), 1)
    history.record(refund.payment.booking_id, "refund_replaced", str(refund))
    refund.payment.refunded_minor -= refund.amount_minor

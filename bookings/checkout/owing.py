"""Records money that is owed back. Sending it is `bookings.payments.refunds`."""

from django.db.models import F, Q
from django.db.models.functions import Now

from bookings import history
from bookings.inventory import gifts
from bookings.models import GiftEntry, Payment, Refund
from bookings.nudges import nudge

# Refunds that the provider has not carried out.
UNSENT = [Refund.Status.OWED, Refund.Status.FAILED, Refund.Status.BY_HAND]

_COUNTER = [Payment.Method.CASH, Payment.Method.TERMINAL]
# Payments whose money staff must hand back themselves, even if it has since moved by exchange.
PAID_AT_COUNTER = Q(method__in=_COUNTER) | Q(source__method__in=_COUNTER)


def owe_refund(
    payment: Payment, amount_minor: int, reason: str, *, staff_id: int | None = None, nonce: str = ""
) -> Refund:
    """Money goes back the way that it came. The caller holds the booking's lock."""
    within = Payment.objects.filter(id=payment.id, refunded_minor__lte=F("amount_minor") - amount_minor)
    history.expect_rows(within.update(refunded_minor=F("refunded_minor") + amount_minor), 1)
    payment.refunded_minor += amount_minor
    refund = Refund(payment=payment, amount_minor=amount_minor, reason=reason, staff_id=staff_id, nonce=nonce)
    if payment.provider:
        refund.due_at = Now()
        nudge("send_refunds")
    elif payment.gift_card:
        gifts.post(
            payment.gift_card,
            amount_minor,
            GiftEntry.Kind.REFUNDED,
            booking_id=payment.booking_id,
            staff_id=staff_id,
        )
        refund.status = Refund.Status.SUCCEEDED
    elif payment.source_id:
        _pass_to_source(payment.source_id, amount_minor, reason, staff_id)
        refund.status = Refund.Status.SUCCEEDED
    elif staff_id:
        refund.status, refund.handed_back_at = Refund.Status.BY_HAND, Now()
    else:
        # No one is at the counter to hand it over, so it waits in "Needs attention".
        refund.status, refund.last_error = (
            Refund.Status.FAILED,
            "It was paid at the counter: pay it back by hand.",
        )
    refund.save()
    detail = f"{history.amount(amount_minor, payment.currency)} ({reason.replace('_', ' ')})"
    kind = "refund_owed" if refund.status == Refund.Status.FAILED else f"refund_{refund.status}"
    history.record(payment.booking_id, kind, detail, staff_id=staff_id)
    return refund


def _pass_to_source(source_id: int, amount_minor: int, reason: str, staff_id: int | None) -> None:
    """Money that came by exchange returns to the payment that brought it, and is refunded from there."""
    moved = Payment.objects.filter(id=source_id, moved_minor__gte=amount_minor)
    history.expect_rows(moved.update(moved_minor=F("moved_minor") - amount_minor), 1)
    source = Payment.objects.get(id=source_id)
    # Someone may have refunded it at the provider already.
    if amount := min(amount_minor, source.refundable_minor):
        owe_refund(source, amount, reason, staff_id=staff_id)


def withdraw_refund(refund: Refund) -> None:
    """Set aside an unsent refund whose debt another refund takes over."""
    row = Refund.objects.filter(id=refund.id, status__in=UNSENT)
    history.expect_rows(row.update(status=Refund.Status.REPLACED, due_at=None), 1)
    payment = Payment.objects.filter(id=refund.payment_id)
    history.expect_rows(payment.update(refunded_minor=F("refunded_minor") - refund.amount_minor), 1)
    history.record(refund.payment.booking_id, "refund_replaced", str(refund))
    refund.payment.refunded_minor -= refund.amount_minor

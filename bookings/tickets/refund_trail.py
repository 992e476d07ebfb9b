"""Where a refund's money really is, for telling the buyer."""

from collections import Counter

from django.utils.translation import gettext as _

from bookings.models import Booking, GiftCard, Mail, Refund


def carrier_of(refund: Refund) -> Refund:
    """The refund whose state says where the money is. For money that came by exchange, it is the source's."""
    if not refund.payment.source_id:
        return refund
    at_source = Refund.objects.filter(payment_id=refund.payment.source_id).select_related("payment")
    # `owe_refund` makes it just before this one, under the same lock.
    carrier = at_source.filter(id__lt=refund.id).last()
    if carrier and carrier.status == Refund.Status.REPLACED:
        later = at_source.filter(id__gt=carrier.id).exclude(status=Refund.Status.REPLACED)
        carrier = later.filter(reason=carrier.reason).first() or later.first()
    return carrier or refund


def refunds_of(booking: Booking) -> list[tuple[Refund, Refund]]:
    """Each with the refund that carries its money."""
    refunds = Refund.objects.filter(payment__booking=booking).exclude(status=Refund.Status.REPLACED)
    return [(refund, carrier_of(refund)) for refund in refunds.select_related("payment")]


def state_of(refunds: list[tuple[Refund, Refund]]) -> str:
    """One of "failed", "under way" and "done". Empty if there are none."""
    states = {carrier.status for _refund, carrier in refunds}
    if Refund.Status.FAILED in states:
        return "failed"
    if states.intersection(Refund.UNFINISHED):
        return "under way"
    return "done" if states else ""


def reason_of(refund: Refund, booking: Booking) -> str:
    if refund.reason == Refund.Reason.BUYER and booking.status == Booking.Status.CONFIRMED:
        return _("You cancelled part of the booking.")
    return refund.get_reason_display()


def back_on_gift_cards(mail: Mail) -> Counter[GiftCard]:
    """Of the mail's amount, which is that of the last refunds before it was queued."""
    refunds = Refund.objects.filter(payment__booking=mail.booking_id, payment__applied=True)
    by_card: Counter[GiftCard] = Counter()
    left_minor = mail.amount_minor
    for refund in refunds.filter(created_at__lte=mail.created_at).select_related("payment").order_by("-id"):
        if (left_minor := left_minor - refund.amount_minor) < 0:
            break
        if card := carrier_of(refund).payment.gift_card:
            by_card[card] += refund.amount_minor
    return by_card

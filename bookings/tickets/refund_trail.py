"""Where a refund's money really is, for telling the buyer."""

from bookings.models import Refund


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

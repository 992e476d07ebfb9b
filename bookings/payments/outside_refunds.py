"""Money that went back without our asking: a refund in the provider's dashboard, or a lost dispute.

Each is booked as a refund, and voids no tickets. The caller has the lock of the payment's order.
"""

from collections import Counter
from collections.abc import Sequence
from datetime import timedelta

from django.db.models.functions import Now

from bookings import history
from bookings.models import Booking, Mail, Payment, Refund
from bookings.orders import items, ledger, purchases
from bookings.orders.ledger import Target
from bookings.orders.refund_plans import plan_refund
from bookings.orders.refunds import count_as_refunded, owe_refund, valid_tickets, withdraw_refund
from bookings.payments.provider import DisputeReport, RefundReport, dispute_status
from bookings.sweeps import nudge

Reason, Review, Status = Refund.Reason, Payment.Review, Refund.Status

FIRST_CHECK = timedelta(minutes=1)


def record_refund(payment: Payment, report: RefundReport) -> Refund:
    """One that was made at the provider. It comes on top of what we owe, unless it is meant to pay that.

    It is taken to be, if it is exactly a refund that failed, or if there is no room for both.
    """
    same = payment.refunds.filter(status=Status.FAILED, amount_minor=report.amount_minor).order_by("-id")[:1]
    displaced = list(same) or _enough_unsent(payment, report.amount_minor - payment.refundable_minor)
    refund = Refund(
        payment=payment,
        status=report.status,
        reason=displaced[0].reason if displaced else Reason.OUTSIDE,
        amount_minor=report.amount_minor,
        provider_ref=report.ref,
        due_at=Now() + FIRST_CHECK if report.status == Status.SENT else None,
    )
    # It is news only if it took money that we were keeping for tickets.
    if _book(refund, "made at the provider", displaced):
        if payment.refunds.filter(status=Status.BY_HAND, amount_minor=report.amount_minor).exists():
            Payment.objects.filter(id=payment.id).update(review=Review.OVERPAID)
        Payment.objects.filter(id=payment.id, review="").update(review=Review.REFUNDED_OUTSIDE)
        _tell_buyer(refund)
    return refund


def record_disputes(payment: Payment, disputes: Sequence[DisputeReport]) -> None:
    """The provider's list, newest first."""
    booked = {each.provider_ref: each for each in payment.refunds.filter(reason=Reason.DISPUTE)}
    # A list that was fetched before the dispute was lost may arrive after one that says so.
    disputes = [
        each for each in disputes if each.ref not in booked or each.status not in Payment.DISPUTE_OPEN
    ]
    if not disputes:
        return
    _note_status(payment, dispute_status(disputes))
    for dispute in disputes:
        earlier = booked.get(dispute.ref)
        if dispute.status == Payment.DISPUTE_LOST and dispute.amount_minor and not earlier:
            _book_loss(payment, dispute)
        elif dispute.status == Payment.DISPUTE_WON and earlier and earlier.status == Status.SUCCEEDED:
            _undo_loss(earlier)


def _note_status(payment: Payment, status: str) -> None:
    if status == payment.dispute_status:
        return
    review = payment.review if payment.review == Review.OVERPAID else Review.DISPUTED
    Payment.objects.filter(id=payment.id).update(dispute_status=status, review=review)
    payment.dispute_status = status
    purchases.record_for(payment, "disputed", f"{payment}: {status}")
    if not payment.is_disputed and payment.refunds.filter(status=Status.OWED).update(due_at=Now()):
        nudge("send_refunds")


def _book_loss(payment: Payment, dispute: DisputeReport) -> None:
    """The bank's money pays what we still owed first: most often that is what the buyer asked it for."""
    refund = Refund(
        payment=payment,
        status=Status.SUCCEEDED,
        reason=Reason.DISPUTE,
        amount_minor=dispute.amount_minor,
        provider_ref=dispute.ref,
    )
    _book(refund, "a lost dispute", _enough_unsent(payment, dispute.amount_minor))


def _undo_loss(refund: Refund) -> None:
    """A bank can change its mind. We then owe again what it had paid, and the money of tickets gone since."""
    payment, debts = refund.payment, ledger.debts_paid_by(refund)
    regained = withdraw_refund(refund)
    owed = regained & debts if payment.applied else regained
    for booking, amount_minor in _follow_exchanges(refund, regained - owed).items():
        worth_minor = plan_refund(booking, tickets=valid_tickets(booking), at_counter=False).worth_minor
        worth_minor += ledger.resale_fees_minor(booking)
        too_much = sum(ledger.balance_of(booking).values()) - owed[Target(booking.id)] - worth_minor
        owed[Target(booking.id)] += max(0, min(amount_minor, too_much))
    if +owed:
        _tell_buyer(owe_refund(payment, +owed, Reason.OUTSIDE))
    items.follow_ledger(target.item_id for target in regained)


def _follow_exchanges(loss: Refund, regained: Counter[Target]) -> Counter[Booking]:
    """Move the money on as the exchanges since the loss would have, had it been there. Says where it is."""
    bookings = Booking.objects.filter(order=loss.payment.order_id).in_bulk()
    amounts = Counter(
        {bookings[target.booking_id]: amount for target, amount in regained.items() if target.booking_id}
    )
    for new in sorted(bookings.values(), key=lambda each: each.id):
        if new.replaces_id and new.confirmed_at and new.confirmed_at > loss.created_at:
            old = bookings[new.replaces_id]
            share = min(amounts[old], ledger.refunded_before_exchange(new))
            ledger.record_exchange({loss.payment: share}, old=old, new=new)
            amounts.update({old: -share, new: share})
    return amounts


def _enough_unsent(payment: Payment, amount_minor: int) -> list[Refund]:
    """The newest refunds that have not been sent, as many as cover that amount."""
    found: list[Refund] = []
    for unsent in payment.refunds.filter(status__in=[Status.OWED, Status.FAILED]).order_by("-id"):
        if sum(each.amount_minor for each in found) < amount_minor:
            found.append(unsent)
    return found


def _book(refund: Refund, how: str, displaced: list[Refund]) -> int:
    """It pays the displaced refunds, and what is left of those is owed afresh.

    Beyond them it comes off the newest booking. Returns how much that is.
    """
    payment, was_overpaid = refund.payment, refund.payment.overpaid_minor
    debts = sum(map(withdraw_refund, displaced), Counter[Target]())
    still_owed = ledger.take(debts, debts.total() - refund.amount_minor)
    paid = debts - still_owed
    taken = ledger.take(ledger.held_of(payment) - debts, refund.amount_minor - paid.total())
    count_as_refunded(payment, refund.amount_minor)
    refund.method, refund.replaces_minor = payment.method, paid.total()
    refund.save()
    ledger.record_refund(refund, paid, taken)
    detail = f"{refund}: {history.amount(refund.amount_minor, payment.currency)}, {how}"
    history.record_each(ledger.booking_ids_of(refund), f"refund_{refund.status}", detail)
    if twice_minor := payment.overpaid_minor - was_overpaid:
        payment.review = Review.OVERPAID
        Payment.objects.filter(id=payment.id).update(review=payment.review)
        twice = history.amount(twice_minor, payment.currency)
        history.record_each(ledger.booking_ids_of(refund), "paid_back_twice", f"{payment}: {twice}")
    if still_owed:
        owe_refund(payment, still_owed, displaced[0].reason)
    items.follow_ledger(target.item_id for target in taken)
    return taken.total()


def _tell_buyer(refund: Refund) -> None:
    purchases.tell_of_refund(Mail.Kind.REFUNDED, refund, occasion=refund.key, refund_ids=[refund.id])

"""Refunds of confirmed bookings: by ticket, by extra, by amount, or whole.

A refund is owed in the transaction that voids the tickets. `bookings.payments.provider_refunds` sends it.
"""

from collections import Counter
from collections.abc import Collection, Iterable
from datetime import datetime

from django.db.models import F, Min, Q, Sum, Value
from django.db.models.functions import Greatest, Now
from django.utils.translation import gettext as _

from bookings import history
from bookings.db import locks, transactions
from bookings.errors import Invalid, Outdated, Refused
from bookings.inventory import gift_cards, resale_places
from bookings.inventory.releases import free_places
from bookings.models import Booking, ExtraLine, GiftCard, GiftEntry, Mail, Payment, Place, Refund, Ticket
from bookings.orders import addons, discounts, ledger
from bookings.orders.ledger import Target
from bookings.orders.refund_plans import RefundPlan, Way, plan_refund, way_back
from bookings.outbox import queue_mail
from bookings.sweeps import nudge
from bookings.tickets.wallets import buyer_may_cancel, with_places
from bookings.webhooks import topics
from venues.models import Seat, Show
from venues.money import format_money

Reason, Status = Refund.Reason, Refund.Status

_ENDED_BY: dict[str, str] = {
    Reason.EXCHANGE: Booking.EndedBy.EXCHANGE,
    Reason.RESALE: Booking.EndedBy.RESALE,
    Reason.SHOW_CANCELLED: Booking.EndedBy.SHOW_CANCELLED,
}


@transactions.whole_transaction
def refund_tickets(
    *,
    booking: Booking,
    ticket_ids: Collection[int],
    keep_off_sale: bool = False,
    sell_used: bool = False,
    staff_id: int | None = None,
    api_key_id: int | None = None,
    nonce: str = "",
    all_or_none: bool = False,
) -> int:
    """Void the tickets and return what goes back for them.

    Tickets already refunded are passed over or, with `all_or_none`, refused.
    """
    _show, booking = locks.lock_booking(booking)
    tickets = list(booking.tickets.filter(id__in=ticket_ids).select_related("line"))
    if not tickets or len(tickets) < len(set(ticket_ids)):
        raise Invalid("Choose tickets of this booking.")
    if any(ticket.status in (Ticket.Status.REPLACED, Ticket.Status.EXCHANGED) for ticket in tickets):
        raise Refused("One of those tickets has just been replaced. Check the booking and choose again.")
    valid = [ticket for ticket in tickets if ticket.status == Ticket.Status.VALID]
    if all_or_none and len(valid) < len(tickets):
        raise Refused("One of those tickets has been refunded already, so nothing was changed.")
    if not valid:
        return 0
    plan = plan_refund(booking, tickets=valid, at_counter=bool(staff_id))
    block = Place.Block.KEPT_OFF if keep_off_sale else ""
    made = carry_out(
        plan,
        Reason.STAFF,
        block=block,
        sell_used=sell_used,
        staff_id=staff_id,
        api_key_id=api_key_id,
        nonce=nonce,
    )
    queue_mail(Mail.Kind.REFUNDED, booking, occasion=f"ticket-{valid[0].id}", refund_ids=made)
    return plan.amount_minor


@transactions.whole_transaction
def refund_extras(*, booking: Booking, extra_ids: Collection[int], staff_id: int | None = None) -> int:
    """Put extras back in stock and return what goes back for them. Those already refunded are passed over."""
    _show, booking = locks.lock_booking(booking)
    extras = list(booking.extra_lines.filter(id__in=extra_ids, refunded=False))
    if not extras or booking.status != Booking.Status.CONFIRMED:
        return 0
    history.record(booking.id, "extras_refunded", "; ".join(map(str, extras)), staff_id=staff_id)
    plan = plan_refund(booking, extras=extras, at_counter=bool(staff_id))
    if made := carry_out(plan, Reason.STAFF, staff_id=staff_id):
        queue_mail(Mail.Kind.REFUNDED, booking, occasion=f"extra-{extras[0].id}", refund_ids=made)
    return plan.amount_minor


@transactions.whole_transaction
def refund_amount(
    *,
    booking: Booking,
    amount_minor: int,
    nonce: str,
    staff_id: int | None = None,
    api_key_id: int | None = None,
) -> None:
    """Give money back and leave the tickets valid. The same `nonce` refunds once."""
    _show, booking = locks.lock_booking(booking)
    if amount_minor <= 0 or not nonce:
        raise Invalid("Give an amount above zero.")
    if earlier := Refund.objects.filter(payment__order=booking.order_id or 0, nonce=nonce):
        if sum(refund.amount_minor for refund in earlier) != amount_minor:
            raise Refused("This form has already made a refund of another amount. Open it again.")
        return
    plan = plan_amount(booking, amount_minor, at_counter=bool(staff_id))
    made = carry_out(plan, Reason.STAFF, staff_id=staff_id, api_key_id=api_key_id, nonce=nonce)
    queue_mail(Mail.Kind.REFUNDED, booking, occasion=nonce, refund_ids=made)


def plan_amount(booking: Booking, amount_minor: int, *, at_counter: bool) -> RefundPlan:
    plan = plan_refund(booking, amount_minor=amount_minor, at_counter=at_counter)
    if plan.amount_minor < amount_minor:
        raise Refused(f"Only {format_money(plan.amount_minor, booking.currency)} is left to refund.")
    return plan


@transactions.whole_transaction
def cancel_booking(*, booking: Booking, staff_id: int | None = None) -> None:
    """Refund every ticket that is still valid. Cancelling twice is cancelling once."""
    _show, booking = locks.lock_booking(booking)
    if booking.status == Booking.Status.CANCELLED:
        return
    if booking.status != Booking.Status.CONFIRMED:
        raise Refused(_("Only a confirmed booking can be cancelled."))
    plan = plan_refund(booking, tickets=valid_tickets(booking), at_counter=bool(staff_id))
    made = carry_out(plan, Reason.STAFF, staff_id=staff_id)
    queue_mail(Mail.Kind.REFUNDED, booking, occasion="cancelled", refund_ids=made)


@transactions.whole_transaction
def cancel_as_buyer(
    *, booking: Booking, ticket_ids: Collection[int] | None = None, amount_minor: int | None = None
) -> bool:
    """Cancel these tickets, or all, for the sum that the buyer saw. False if that was done before."""
    show, booking = locks.lock_booking(booking)
    if not (tickets := tickets_to_cancel(booking, ticket_ids, show.now)):
        return False
    plan = plan_refund(booking, tickets=tickets, at_counter=False)
    if amount_minor not in (None, plan.amount_minor):
        raise Outdated(_("The sum to refund has changed, so nothing was cancelled. Please check it again."))
    occasion = "cancelled" if ticket_ids is None else f"ticket-{tickets[0].id}"
    queue_mail(Mail.Kind.REFUNDED, booking, occasion=occasion, refund_ids=carry_out(plan, Reason.BUYER))
    return True


def tickets_to_cancel(booking: Booking, ticket_ids: Collection[int] | None, now: datetime) -> list[Ticket]:
    """Those of the chosen tickets that are still valid. Refused unless the buyer may cancel them all."""
    if not booking.confirmed_at:
        raise Refused(_("Only a confirmed booking can be cancelled."))
    tickets = list(with_places(booking.tickets.all()))
    chosen = tickets if ticket_ids is None else [ticket for ticket in tickets if ticket.id in ticket_ids]
    if ticket_ids is not None:
        if not chosen or len(chosen) < len(set(ticket_ids)):
            raise Invalid(_("Choose the tickets to cancel."))
        if any(ticket.status in (Ticket.Status.REPLACED, Ticket.Status.EXCHANGED) for ticket in chosen):
            raise Outdated(_("This ticket changed hands after you opened the form, so nothing was changed."))
    going = [ticket for ticket in chosen if ticket.status == Ticket.Status.VALID]
    if going and (not buyer_may_cancel(booking.show, going, now) or _leaves_free_places(booking, going)):
        raise Refused(_("This booking cannot be cancelled online. Please ask at the box office."))
    kept = [each for each in tickets if each.status == Ticket.Status.VALID and each not in going]
    if going:
        discounts.require_still_a_group(booking, kept)
    if leaves_companion_alone(going, kept):
        raise Refused(_("A companion seat goes with its wheelchair space. Please cancel them together."))
    return going


def leaves_companion_alone(going: Iterable[Ticket], kept: Iterable[Ticket]) -> bool:
    staying = _access_of(kept)
    return Seat.Access.WHEELCHAIR in _access_of(going) - staying and Seat.Access.COMPANION in staying


def _leaves_free_places(booking: Booking, going: list[Ticket]) -> bool:
    """They were given for a party of that size, so only staff make it smaller."""
    party = Ticket.objects.filter(booking__order=booking.order_id, booking__show=booking.show_id)
    free = party.filter(status=Ticket.Status.VALID, line__is_free=True)
    return bool(booking.staff_id) and free.exclude(id__in=[each.id for each in going]).exists()


def _access_of(tickets: Iterable[Ticket]) -> set[str]:
    return {ticket.line.seat.access for ticket in tickets if ticket.line.seat}


def valid_tickets(booking: Booking) -> list[Ticket]:
    return list(booking.tickets.filter(status=Ticket.Status.VALID).select_related("line"))


def carry_out(
    plan: RefundPlan,
    reason: str,
    *,
    block: str = "",
    sell_used: bool = False,
    staff_id: int | None = None,
    api_key_id: int | None = None,
    nonce: str = "",
    sells_more: bool = False,
    card: GiftCard | None = None,
) -> list[int]:
    """Do what was planned under the booking's locks. Returns the ids of the refunds, for the mail.

    A refund walks no one out, so a used ticket's place stays off sale unless `sell_used`.
    A caller who `sells_more` on the same invoice returns any overpayment afterwards. A locked `card` gets
    what the plan gives as credit.
    """
    booking, by = plan.booking, staff_id or api_key_id
    if plan.tickets:
        status = Ticket.Status.EXCHANGED if reason == Reason.EXCHANGE else Ticket.Status.REFUNDED
        _void_tickets(booking, plan.tickets, status, block=block, sell_used=sell_used, staff_id=by)
        topics.tickets_changed(topics.among(plan.tickets), "resold" if reason == Reason.RESALE else status)
        # An exchanged ticket's price goes on to the new one, so it still counts.
        if status == Ticket.Status.REFUNDED:
            discounts.return_to_open_tiers(booking, plan.tickets)
    if plan.extras:
        unrefunded = ExtraLine.objects.filter(id__in=[extra.id for extra in plan.extras], refunded=False)
        history.expect_rows(unrefunded.update(refunded=True, refunded_at=Now()), len(plan.extras))
    addons.give_back_unused(booking)
    locks.lock_gift_cards([payment.gift_card_id for payment in plan.back if payment.gift_card_id])
    clerk_id = staff_id if plan.at_counter else None
    made = [
        owe_refund(
            payment,
            Counter({Target(booking.id): amount}),
            reason,
            staff_id=clerk_id,
            api_key_id=api_key_id,
            nonce=nonce,
            credit_on=card if plan.way_for(payment) == Way.CREDIT else None,
        ).id
        for payment, amount in plan.back.items()
    ]
    if not sells_more and any(payment.method == Payment.Method.INVOICE for payment in plan.back):
        return_overpayment(booking.order_id or 0)
    if plan.ends_booking:
        why, ended_by = reason.replace("_", " "), _ENDED_BY.get(reason, "")
        history.move(booking, Booking.Status.CANCELLED, why, staff_id=by, ended_by=ended_by)
    return made


def _void_tickets(
    booking: Booking, tickets: list[Ticket], status: str, *, block: str, sell_used: bool, staff_id: int | None
) -> None:
    places = locks.lock_places(Q(id__in=[ticket.place_id for ticket in tickets]))
    still_valid = Ticket.objects.filter(id__in=[ticket.id for ticket in tickets], status=Ticket.Status.VALID)
    history.expect_rows(still_valid.update(status=status, voided_at=Now()), len(tickets))
    occupied = {ticket.place_id for ticket in tickets if ticket.admitted_at and not sell_used}
    free_places(booking, occupied, block=Place.Block.KEPT_OFF)
    free_places(booking, {place.id for place in places if not place.resale_id} - occupied, block=block)
    resale_places.leave_to_the_house([place for place in places if place.resale_id], block=block)
    history.record(booking.id, f"tickets_{status}", history.names(tickets), staff_id=staff_id)
    for ticket in tickets:
        # A cancelled show has a letter of its own.
        if ticket.holder_email and booking.show.status != Show.Status.CANCELLED:
            queue_mail(
                Mail.Kind.TAKEN_BACK, booking, occasion=ticket.id, to=ticket.holder_email, ticket=ticket
            )


def owe_refund(
    payment: Payment,
    shares: Counter[Target],
    reason: str,
    *,
    staff_id: int | None = None,
    api_key_id: int | None = None,
    nonce: str = "",
    method: str = "",
    credit_on: GiftCard | None = None,
) -> Refund:
    """Take money off bookings, and start it on its way back. The caller has the order's lock.

    `staff_id` is who is at the counter to hand it over. Only a gift card is paid out by another `method`.
    With `credit_on`, the money stays with us, and that card gets as much.
    """
    amount_minor = shares.total()
    within = Payment.objects.filter(id=payment.id, refunded_minor__lte=F("amount_minor") - amount_minor)
    history.expect_rows(within.update(refunded_minor=F("refunded_minor") + amount_minor), 1)
    payment.refunded_minor += amount_minor
    by = staff_id or api_key_id
    refund = Refund(payment=payment, amount_minor=amount_minor, reason=reason, staff_id=by, nonce=nonce)
    if credit_on:
        refund.method, way = Payment.Method.GIFT, Way.CREDIT
    elif method:
        refund.method, way = method, Way.BY_HAND
    else:
        refund.method, way = (
            payment.method,
            way_back(payment, at_counter=bool(staff_id), api_key_id=api_key_id),
        )
    if way in (Way.GIFT_CARD, Way.CREDIT):
        card = credit_on or payment.gift_card
        assert card
        entry = GiftEntry.Kind.RESALE if credit_on else GiftEntry.Kind.REFUNDED
        for target, share in shares.items():
            gift_cards.post(card, share, entry, booking_id=target.booking_id, staff_id=by)
        refund.status = Status.SUCCEEDED
    elif way == Way.CREDIT_NOTE:
        refund.status = Status.SUCCEEDED
    elif way == Way.BY_HAND:
        refund.status, refund.handed_back_at = Status.BY_HAND, Now()
    elif way == Way.TO_COLLECT:
        refund.status = Status.TO_COLLECT
    else:
        refund.due_at = Now()
        nudge("send_refunds")
    refund.save()
    ledger.record_refund(refund, shares)
    kind = "refund_owed" if way == Way.TO_COLLECT else f"refund_{refund.status}"
    how = f"{Payment.Method(refund.method).value}, {reason.replace('_', ' ')}"
    for target, share in shares.items():
        detail = f"{history.amount(share, payment.currency)} ({how})"
        history.record_each([target.booking_id], kind, detail, staff_id=by)
    return refund


def return_overpayment(order_id: int) -> None:
    """What has come for a locked order's invoices beyond what they come to, the newest money first."""
    if (excess_minor := -ledger.owed_minor(order_id)) <= 0:
        return
    paid = ledger.paid_on_account(order_id).values_list("payment", "item")
    sums = paid.annotate(Sum("amount_minor"), booked=Min("id")).order_by("-booked")
    held = {(payment, item): int(total) for payment, item, total, _booked in sums}
    for (payment_id, item_id), share in ledger.take(held, excess_minor).items():
        shares = Counter({Target(item_id=item_id): share})
        owe_refund(Payment.objects.get(id=payment_id), shares, Reason.PAID_TOO_MUCH)


def withdraw_refund(refund: Refund) -> Counter[Target]:
    """Set aside a refund whose money has not left, or has come back. Returns what its bookings regain."""
    row = Refund.objects.filter(id=refund.id, status=refund.status)
    history.expect_rows(row.update(status=Status.REPLACED, due_at=None), 1)
    count_as_refunded(refund.payment, -refund.amount_minor)
    history.record_each(ledger.booking_ids_of(refund), "refund_replaced", str(refund))
    topics.refund_changed(refund)
    return ledger.reverse_refund(refund)


def count_as_refunded(payment: Payment, amount_minor: int) -> None:
    """For what has happened already, and so cannot be refused even if it is more than was paid."""
    refunded = F("refunded_minor") + amount_minor
    overpaid = Greatest(refunded - F("amount_minor"), Value(0))
    Payment.objects.filter(id=payment.id).update(refunded_minor=refunded, overpaid_minor=overpaid)
    was_overpaid = payment.overpaid_minor
    payment.refresh_from_db(fields=["refunded_minor", "overpaid_minor"])
    if was_overpaid and not payment.overpaid_minor:
        Payment.objects.filter(id=payment.id, review=Payment.Review.OVERPAID).update(review="")

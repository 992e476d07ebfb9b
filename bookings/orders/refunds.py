"""Refunds of confirmed bookings: by ticket, by amount, or whole."""

from collections.abc import Collection, Iterable
from datetime import datetime
from typing import NamedTuple

from django.db.models import F, Q
from django.db.models.functions import Now
from django.utils.translation import gettext as _

from bookings import history
from bookings.db import locks
from bookings.errors import Invalid, Outdated, Refused
from bookings.inventory import gift_cards
from bookings.inventory.releases import free_places
from bookings.models import Booking, ExtraLine, GiftEntry, Mail, Payment, Place, Refund, Ticket
from bookings.orders import addons
from bookings.outbox import queue_mail
from bookings.sweeps import nudge
from bookings.tickets.wallets import buyer_may_cancel, with_places
from venues.models import Seat, Show
from venues.money import format_money

# Refunds that the provider has not carried out.
UNSENT = [Refund.Status.OWED, Refund.Status.FAILED, Refund.Status.BY_HAND]

_COUNTER = [Payment.Method.CASH, Payment.Method.TERMINAL]
# Payments whose money staff must hand back themselves, even if it has since moved by exchange.
PAID_AT_COUNTER = Q(method__in=_COUNTER) | Q(source__method__in=_COUNTER)


@locks.whole_transaction
def refund_tickets(
    *,
    booking: Booking,
    ticket_ids: Collection[int],
    keep_off_sale: bool = False,
    sell_used: bool = False,
    staff_id: int | None = None,
) -> int:
    """Void the tickets and return what was paid for them. Tickets already refunded are passed over."""
    _show, booking = locks.lock_booking(booking)
    tickets = list(booking.tickets.filter(id__in=ticket_ids).select_related("line"))
    if not tickets or len(tickets) < len(set(ticket_ids)):
        raise Invalid("Choose tickets of this booking.")
    if any(ticket.status in (Ticket.Status.REPLACED, Ticket.Status.EXCHANGED) for ticket in tickets):
        raise Refused("One of those tickets has just been replaced. Check the booking and choose again.")
    valid = [ticket for ticket in tickets if ticket.status == Ticket.Status.VALID]
    if not valid:
        return 0
    block = Place.Block.KEPT_OFF if keep_off_sale else ""
    amount = take_back(
        booking, valid, Refund.Reason.STAFF, block=block, sell_used=sell_used, staff_id=staff_id
    )
    queue_mail(Mail.Kind.REFUNDED, booking, occasion=f"ticket-{valid[0].id}", amount_minor=amount)
    return amount


@locks.whole_transaction
def refund_extras(*, booking: Booking, extra_ids: Collection[int], staff_id: int | None = None) -> int:
    """Put extras back in stock and return what was paid for them. Those already refunded are passed over."""
    _show, booking = locks.lock_booking(booking)
    extras = list(booking.extra_lines.filter(id__in=extra_ids, refunded=False))
    if not extras or booking.status != Booking.Status.CONFIRMED:
        return 0
    history.record(booking.id, "extras_refunded", "; ".join(map(str, extras)), staff_id=staff_id)
    amount = wind_down(booking, _void_extras(extras), Refund.Reason.STAFF, staff_id=staff_id)
    if amount:
        queue_mail(Mail.Kind.REFUNDED, booking, occasion=f"extra-{extras[0].id}", amount_minor=amount)
    return amount


@locks.whole_transaction
def refund_amount(*, booking: Booking, amount_minor: int, nonce: str, staff_id: int | None = None) -> None:
    """Give money back and leave the tickets valid. The same `nonce` refunds once."""
    _show, booking = locks.lock_booking(booking)
    if amount_minor <= 0 or not nonce:
        raise Invalid("Give an amount above zero.")
    if earlier := Refund.objects.filter(payment__booking=booking, nonce=nonce).values_list("amount_minor"):
        if sum(amount for (amount,) in earlier) != amount_minor:
            raise Refused("This form has already made a refund of another amount. Open it again.")
        return
    payments = applied_payments(booking)
    if amount_minor > (left := refundable_minor(payments)):
        raise Refused(f"Only {format_money(left, booking.currency)} is left to refund.")
    _pay_back(payments, amount_minor, Refund.Reason.STAFF, staff_id, nonce)
    queue_mail(Mail.Kind.REFUNDED, booking, occasion=nonce, amount_minor=amount_minor)


def cancel_booking(*, booking: Booking, by_buyer: bool = False, staff_id: int | None = None) -> None:
    """Refund every ticket that is still valid. Cancelling twice is cancelling once."""
    if by_buyer:
        cancel_as_buyer(booking=booking)
    else:
        _cancel_as_staff(booking, staff_id)


@locks.whole_transaction
def _cancel_as_staff(booking: Booking, staff_id: int | None) -> None:
    _show, booking = locks.lock_booking(booking)
    if booking.status == Booking.Status.CANCELLED:
        return
    if booking.status != Booking.Status.CONFIRMED:
        raise Refused(_("Only a confirmed booking can be cancelled."))
    amount = take_back(booking, valid_tickets(booking), Refund.Reason.STAFF, staff_id=staff_id)
    queue_mail(Mail.Kind.REFUNDED, booking, occasion="cancelled", amount_minor=amount)


@locks.whole_transaction
def cancel_as_buyer(
    *, booking: Booking, ticket_ids: Collection[int] | None = None, amount_minor: int | None = None
) -> bool:
    """Cancel these tickets, or all, for the sum that the buyer saw. False if that was done before."""
    show, booking = locks.lock_booking(booking)
    if not (tickets := tickets_to_cancel(booking, ticket_ids, show.now)):
        return False
    if amount_minor not in (None, reckon(booking, tickets).amount_minor):
        raise Outdated(_("The sum to refund has changed, so nothing was cancelled. Please check it again."))
    amount = take_back(booking, tickets, Refund.Reason.BUYER)
    occasion = "cancelled" if ticket_ids is None else f"ticket-{tickets[0].id}"
    queue_mail(Mail.Kind.REFUNDED, booking, occasion=occasion, amount_minor=amount)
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
    if going and not buyer_may_cancel(booking.show, going, now):
        raise Refused(_("This booking cannot be cancelled online. Please ask at the box office."))
    staying = _access_of(each for each in tickets if each.status == Ticket.Status.VALID and each not in going)
    if Seat.Access.WHEELCHAIR in _access_of(going) - staying and Seat.Access.COMPANION in staying:
        raise Refused(_("A companion seat goes with its wheelchair space. Please cancel them together."))
    return going


def _access_of(tickets: Iterable[Ticket]) -> set[str]:
    return {ticket.line.seat.access for ticket in tickets if ticket.line.seat}


def valid_tickets(booking: Booking) -> list[Ticket]:
    return list(booking.tickets.filter(status=Ticket.Status.VALID).select_related("line"))


def refundable_minor(payments: Collection[Payment]) -> int:
    return sum(payment.kept_minor for payment in payments if payment.applied)


class Reckoning(NamedTuple):
    amount_minor: int
    # No ticket is left, so these extras go too.
    is_over: bool
    extras: list[ExtraLine]


def reckon(booking: Booking, going: Collection[Ticket], *, plus_minor: int = 0) -> Reckoning:
    """What goes back with these tickets. With the last ticket the extras go too.

    Earlier refunds by amount may leave less; never more than was paid goes back.
    """
    staying = booking.tickets.filter(status=Ticket.Status.VALID).exclude(id__in=[each.id for each in going])
    is_over = not staying.exists()
    extras = list(booking.extra_lines.filter(refunded=False)) if is_over and booking.has_addons else []
    worth = sum(ticket.line.price_minor for ticket in going) + sum(extra.price_minor for extra in extras)
    return Reckoning(min(worth + plus_minor, refundable_minor(applied_payments(booking))), is_over, extras)


def take_back(
    booking: Booking,
    tickets: list[Ticket],
    reason: str,
    *,
    block: str = "",
    sell_used: bool = False,
    staff_id: int | None = None,
) -> int:
    """Void valid tickets of a locked booking, free their places and owe their price. Returns the amount.

    A refund walks no one out, so a used ticket's place stays off sale unless `sell_used`.
    """
    locks.lock_places(Q(id__in=[ticket.place_id for ticket in tickets]))
    void_tickets(
        booking, tickets, Ticket.Status.REFUNDED, block=block, sell_used=sell_used, staff_id=staff_id
    )
    return wind_down(booking, sum(ticket.line.price_minor for ticket in tickets), reason, staff_id=staff_id)


def void_tickets(
    booking: Booking,
    tickets: list[Ticket],
    status: str,
    *,
    block: str = "",
    sell_used: bool = False,
    staff_id: int | None = None,
) -> None:
    """Their places are locked."""
    still_valid = Ticket.objects.filter(id__in=[ticket.id for ticket in tickets], status=Ticket.Status.VALID)
    history.expect_rows(still_valid.update(status=status, voided_at=Now()), len(tickets))
    occupied = {ticket.place_id for ticket in tickets if ticket.admitted_at and not sell_used}
    free_places(booking, occupied, block=Place.Block.KEPT_OFF)
    free_places(booking, {ticket.place_id for ticket in tickets} - occupied, block=block)
    history.record(booking.id, f"tickets_{status}", history.names(tickets), staff_id=staff_id)
    for ticket in tickets:
        # A cancelled show has a letter of its own.
        if ticket.holder_email and booking.show.status != Show.Status.CANCELLED:
            queue_mail(
                Mail.Kind.TAKEN_BACK, booking, occasion=ticket.id, to=ticket.holder_email, ticket=ticket
            )


def wind_down(booking: Booking, amount_minor: int, reason: str, *, staff_id: int | None = None) -> int:
    """After tickets or extras have gone, owe that amount as `reckon` has it. Returns what goes back."""
    amount_minor, is_over, extras = reckon(booking, [], plus_minor=amount_minor)
    if extras:
        _void_extras(extras)
    addons.give_back_unused(booking)
    _pay_back(applied_payments(booking), amount_minor, reason, staff_id)
    if is_over:
        history.move(booking, Booking.Status.CANCELLED, reason.replace("_", " "), staff_id=staff_id)
    return amount_minor


def _void_extras(extras: list[ExtraLine]) -> int:
    unrefunded = ExtraLine.objects.filter(id__in=[extra.id for extra in extras], refunded=False)
    history.expect_rows(unrefunded.update(refunded=True, refunded_at=Now()), len(extras))
    return sum(extra.price_minor for extra in extras)


def applied_payments(booking: Booking) -> list[Payment]:
    return list(Payment.objects.filter(booking=booking, applied=True).select_related("source"))


def _pay_back(
    payments: list[Payment], amount_minor: int, reason: str, staff_id: int | None, nonce: str = ""
) -> None:
    """Gift money goes back first, so that a refund never turns it into cash."""
    cards = {payment.id: (payment.source or payment).gift_card_id for payment in payments}
    locks.lock_gift_cards([card_id for card_id in cards.values() if card_id])
    for payment in sorted(payments, key=lambda payment: (not cards[payment.id], -payment.id)):
        if part := min(amount_minor, payment.kept_minor):
            owe_refund(payment, part, reason, staff_id=staff_id, nonce=nonce)
            amount_minor -= part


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
        gift_cards.post(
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

"""The one function that settles a payment, whoever brings the news.

Settling is all or nothing: a payment buys every booking and item that it names, or is refunded whole.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum, auto

from bookings import events, history
from bookings.db import locks, rows, transactions
from bookings.db.leases import Lease
from bookings.db.locks import Locked, LockedPlace, LockedShow, Person
from bookings.errors import Refused, Unavailable
from bookings.inventory import claims
from bookings.inventory.releases import close_open_payments, end_holds
from bookings.inventory.stock import Lacking
from bookings.models import (
    Booking,
    BookingEvent,
    Line,
    Mail,
    Payment,
    PaymentPart,
    Refund,
)
from bookings.orders import codes, late_payments, ledger, limits, purchases, trade_ins
from bookings.orders.confirmation import Purchase, Sale, confirm
from bookings.orders.purchases import Thing
from bookings.orders.refunds import owe_refund
from venues.models import Show

Status = Payment.Status

# The states that each piece of news may follow. News in any other order is old, and is ignored.
_FOLLOWS = {
    Status.OPEN: (),
    Status.PROCESSING: (Status.OPEN,),
    Status.FAILED: (Status.OPEN, Status.PROCESSING),
    Status.LAPSED: (Status.OPEN, Status.PROCESSING),
    Status.PAID: (Status.OPEN, Status.PROCESSING, Status.FAILED, Status.LAPSED),
}


class _Try(Enum):
    """How far a late payment goes for what it has lost."""

    FIRST = auto()
    OVER_NEWER_HOLD = auto()
    # Whatever is still lacking means a refund.
    LAST = auto()


@dataclass(frozen=True)
class PaymentReport:
    """What a provider says of a payment."""

    status: Payment.Status
    session_ref: str = ""
    charge_ref: str = ""
    amount_minor: int = 0
    currency: str = ""
    # The same for every payment with one card. Stripe tells it on a look-up, but not in a webhook.
    card_fingerprint: str = ""


def settle(*, payment: Payment, report: PaymentReport, lease: Lease[Payment] | None = None) -> None:
    """Record the news. Money ends, in the same transaction, as tickets or as a refund owed."""
    if payment.status not in _FOLLOWS[report.status]:
        return

    def settles(how: _Try, buyer: str = "") -> bool:
        try:
            claims.keep_trying(lambda wait: _settle(payment, report, lease, wait=wait, how=how), buyer=buyer)
        except Unavailable:
            return False
        return True

    # Read now, so that no lock is held meanwhile.
    bookings = purchases.bookings_of(payment)
    if settles(_Try.FIRST):
        return
    if (buyer := late_payments.web_buyer_of(bookings)) and settles(_Try.OVER_NEWER_HOLD, buyer):
        return
    _settle(payment, report, lease, wait=True, how=_Try.LAST)


@transactions.whole_transaction
def _settle(
    stale: Payment, report: PaymentReport, lease: Lease[Payment] | None, *, wait: bool, how: _Try
) -> None:
    named = purchases.bookings_of(stale)
    locked = locks.lock_together(
        named,
        purchases.items_of(stale),
        person=Person(named[0].buyer, named[0].email_key, report.card_fingerprint) if named else None,
        order_ids=[stale.order_id],
        also=late_payments.newer_holds(named) if how == _Try.OVER_NEWER_HOLD else None,
    )
    # The order's lock guards its payments, so the return page and the webhook take turns here.
    (payment,), lines = rows.select_each(
        rows.Query(Payment, "id = %s", [stale.id]),
        rows.Query(Line, "booking_id = ANY(%s)", [[each.id for each in locked.bookings]]),
    )
    payment.known_parts = stale.known_parts
    if payment.status not in _FOLLOWS[report.status]:
        return
    if report.status != Status.PAID:
        _record_unpaid(locked.bookings, payment, report, lease)
        return
    # Starting a payment closes the others, so one that is still open has no rival.
    may_have_rival = payment.closing or payment.status != Status.OPEN
    purchase = Purchase.of(locked, lines)
    refused = _take_money(purchase, payment, report, lease, newer=locked.others, wait=wait, how=how)
    if may_have_rival and not refused:
        close_open_payments(*purchase.things)


def settle_at_counter(locked: Locked, method: str, *, staff_id: int | None) -> None:
    """For live things in one order. The money is in the hand, so whatever would be refunded is refused."""
    purchase = Purchase.of(locked)
    first, due_minor = purchase.things[0], sum(each.due_minor for each in purchase.things)
    if not due_minor:
        confirm_nothing_due(locked, staff_id=staff_id)
        return
    money = {"currency": first.currency, "asked_minor": due_minor}
    payment = Payment.objects.create(order_id=first.order_id or 0, method=method, staff_id=staff_id, **money)
    parts = [PaymentPart.of(each, payment=payment) for each in purchase.things]
    payment.known_parts = PaymentPart.objects.bulk_create(parts)
    report = PaymentReport(Status.PAID, amount_minor=due_minor, currency=first.currency)
    if reason := _take_money(purchase, payment, report, None, newer=[], wait=True, how=_Try.LAST):
        raise Refused(f"Do not take the money. {Refund.Reason(reason).label}")


def confirm_nothing_due(locked: Locked, *, staff_id: int | None = None, is_fixture: bool = False) -> None:
    """For live holds in one order."""
    purchase = Purchase.of(locked)._replace(is_fixture=is_fixture)
    confirm(purchase, _secure_places(purchase.sales, newer=[], wait=True), [], [], staff_id)


def _take_money(
    purchase: Purchase,
    payment: Payment,
    report: PaymentReport,
    lease: Lease[Payment] | None,
    *,
    newer: list[Booking],
    wait: bool,
    how: _Try,
) -> str:
    """Returns why the money is refunded, or nothing if it bought the tickets."""
    sales, lost = purchase.sales, []
    reason = _reason_to_refuse(purchase, payment, report) or _reason_to_end(purchase, payment, report)
    places: list[list[LockedPlace]] = []
    if not reason:
        try:
            places = _secure_places(sales, newer=newer, wait=wait)
        except (claims.Short, Lacking):
            if how != _Try.LAST:
                raise
            reason = Refund.Reason.TOO_LATE
            lost = late_payments.lost_lines({each.booking: each.lines for each in sales})
    now = purchase.now
    money: dict[str, object] = {
        "amount_minor": report.amount_minor,
        "currency": report.currency,
        "applied": not reason,
    }
    money |= {"lost_line_ids": lost} if lost else {}
    _update(payment, report, lease, paid_at=now, due_at=None, card=report.card_fingerprint, **money)
    entries = ledger.entries_for(payment, payment.known_parts, now)
    detail = f"{payment}: {history.amount(report.amount_minor, report.currency)}"
    paid = [
        BookingEvent(booking_id=each.booking.id, kind="paid", detail=detail, staff_id=payment.staff_id)
        for each in sales
    ]
    is_late = any(each.booking.status != Booking.Status.HELD for each in sales)
    if reason == Refund.Reason.TOO_LATE or (not reason and is_late):
        outcome = "refund" if reason else "tickets"
        events.log(
            "late_payment", f"{detail}, late: {outcome}", booking_id=sales[0].booking.id, outcome=outcome
        )
    if not reason:
        confirm(purchase, places, entries, paid, payment.staff_id)
        return ""
    rows.insert(entries, paid)
    if report.amount_minor:
        refund = owe_refund(payment, +ledger.shares_paid(payment, payment.known_parts), reason)
        purchases.tell_of_refund(
            Mail.Kind.PAYMENT_RETURNED, refund, occasion=payment.id, to=payment.email, refund=refund
        )
    return reason


def require_within_limits(
    show: LockedShow,
    booking: Booking,
    person: Person,
    *,
    before_paying: bool,
    paid_with: Sequence[Booking] = (),
) -> None:
    """The limits per person, of the show and of the code. They do not bind the box office."""
    if booking.staff_id:
        return
    if show.max_per_person is not None:
        limits.require_within_limit(
            show, person, booking.lines.count(), paying_for=booking if before_paying else None
        )
    codes.require_within_limit(booking, person, paid_with)


def _reason_to_refuse(purchase: Purchase, payment: Payment, report: PaymentReport) -> str:
    sales = purchase.sales
    if any(each.show.status == Show.Status.CANCELLED for each in sales):
        return Refund.Reason.SHOW_CANCELLED
    if not all(_is_unchanged(each, payment) for each in purchase.things):
        return Refund.Reason.CHANGED
    if any(each.confirmed_at for each in purchase.bookings) or any(each.paid_at for each in purchase.items):
        return Refund.Reason.DUPLICATE
    if (report.amount_minor, report.currency) != (payment.asked_minor, payment.currency):
        return Refund.Reason.WRONG_AMOUNT
    if any(each.show.now >= each.show.ends_at for each in sales):
        return Refund.Reason.TOO_LATE
    return ""


def _is_unchanged(thing: Thing, payment: Payment) -> bool:
    return any(part.thing == thing and part.revision == thing.revision for part in payment.known_parts)


def _reason_to_end(purchase: Purchase, payment: Payment, report: PaymentReport) -> str:
    """What no other payment could put right either, so that the hold at fault is released as well."""
    for show, booking, lines in purchase.sales:
        reason = ""
        if booking.replaces_id and not trade_ins.is_still_possible(booking, lines):
            reason = Refund.Reason.NOT_EXCHANGED
        elif payment.provider:
            # Checked again: the card is known only now, and a late payment may follow other purchases.
            person = Person(booking.buyer, booking.email_key, report.card_fingerprint)
            try:
                require_within_limits(show, booking, person, before_paying=False, paid_with=purchase.bookings)
                if booking is purchase.bookings[0]:
                    limits.require_within_series_limits(purchase.bookings, person)
            except limits.OverLimit:
                reason = Refund.Reason.OVER_LIMIT
        if reason:
            nights = [each for each in purchase.bookings if each.subscription_id == booking.subscription_id]
            at_fault = nights if booking.subscription_id else [booking]
            held = [each for each in at_fault if each.status == Booking.Status.HELD]
            end_holds(held, Booking.Status.RELEASED, reason.replace("_", " "))
            return reason
    return ""


def _secure_places(sales: list[Sale], *, newer: list[Booking], wait: bool) -> list[list[LockedPlace]]:
    """A held booking owns its places, even past its deadline. One that has ended claims everything again."""
    exchanged = [line for each in sales for line in each.lines if line.replaces_id]
    given_up = frozenset(ticket.place_id for ticket in trade_ins.tickets_given_up(exchanged))
    if any(each.booking.status != Booking.Status.HELD for each in sales):
        wanted = {each.booking: each.lines for each in sales}
        return late_payments.claim_again(wanted, alongside=given_up, newer=newer, wait=wait)
    locked = locks.lock_places_of([each.booking.id for each in sales], alongside=given_up) if sales else []
    return [[place for place in locked if place.booking_id == each.booking.id] for each in sales]


def _record_unpaid(
    bookings: list[Booking], payment: Payment, report: PaymentReport, lease: Lease[Payment] | None
) -> None:
    # A pay page that ran out by itself means the buyer has gone. One that we closed means nothing.
    if report.status == Status.LAPSED and not payment.closing:
        abandoned = [
            each
            for each in bookings
            if each.status == Booking.Status.HELD
            and each.channel == Booking.Channel.WEB
            and _is_unchanged(each, payment)
        ]
        end_holds(abandoned, Booking.Status.RELEASED, "The pay page expired")
    undecided = report.status == Status.PROCESSING
    _update(payment, report, lease, **({} if undecided else {"due_at": None}))
    purchases.record_for(payment, f"payment_{report.status}", str(payment))


def _update(payment: Payment, report: PaymentReport, lease: Lease[Payment] | None, **values: object) -> None:
    if lease:
        lease.assert_held()
    values |= {
        "status": report.status,
        "session_ref": report.session_ref or payment.session_ref,
        "charge_ref": report.charge_ref or payment.charge_ref,
    }
    history.expect_rows(Payment.objects.filter(id=payment.id, status=payment.status).update(**values), 1)
    for name, value in values.items():
        setattr(payment, name, value)

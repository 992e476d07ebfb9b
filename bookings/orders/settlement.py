"""The one function that settles a payment, whoever brings the news."""

from collections import Counter
from dataclasses import dataclass
from enum import Enum, auto

from django.db import transaction
from django.db.models import Q
from django.db.models.functions import Now

from bookings import events, history
from bookings.db import locks, rows
from bookings.db.leases import Lease
from bookings.db.locks import LockedPlace, LockedShow, Person
from bookings.errors import Refused, Unavailable
from bookings.inventory import claims
from bookings.inventory.releases import close_open_payments, end_hold
from bookings.inventory.stock import Lacking
from bookings.models import Booking, Line, Mail, Payment, Place, Refund
from bookings.models.bookings import live_hold
from bookings.orders import addons, codes, limits, trade_ins
from bookings.orders.refunds import owe_refund
from bookings.outbox import queue_mail
from bookings.tickets.issue import issue_tickets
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

    if settles(_Try.FIRST):
        return
    if may_have_newer_hold(payment.booking) and settles(_Try.OVER_NEWER_HOLD, payment.booking.buyer):
        return
    _settle(payment, report, lease, wait=True, how=_Try.LAST)


@locks.whole_transaction
def _settle(
    stale: Payment, report: PaymentReport, lease: Lease[Payment] | None, *, wait: bool, how: _Try
) -> None:
    person = Person(stale.booking.buyer, stale.booking.email_key, report.card_fingerprint)
    show, booking = locks.lock_booking(stale.booking, person)
    if (booking.email_key, booking.code_id) != (person.email_key, stale.booking.code_id):
        stale.booking = booking
        raise locks.StartAgain
    # The booking's lock guards its payments, so the return page and the webhook take turns here.
    payments, lines = rows.select_each((Payment, Line), "booking_id = %s", booking.id)
    payment = next(each for each in payments if each.id == stale.id)
    if payment.status not in _FOLLOWS[report.status]:
        return
    if report.status != Status.PAID:
        _record_unpaid(booking, payment, report, lease)
        return
    _take_money(show, booking, lines, payment, report, lease, wait=wait, how=how)
    if payment.applied and any(other.status == Status.OPEN for other in payments):
        close_open_payments(booking)


def settle_at_counter(show: LockedShow, booking: Booking, method: str, *, staff_id: int) -> None:
    """For a locked, live hold. The money is in the hand, so whatever would be refunded is refused instead."""
    if not booking.due_minor:
        confirm_unpaid(show, booking, staff_id=staff_id)
        return
    money = {"currency": booking.currency, "asked_minor": booking.due_minor}
    payment = Payment.objects.create(
        booking=booking, revision=booking.revision, method=method, staff_id=staff_id, **money
    )
    report = PaymentReport(Status.PAID, amount_minor=booking.due_minor, currency=booking.currency)
    lines = list(booking.lines.all())
    if reason := _take_money(show, booking, lines, payment, report, None, wait=True, how=_Try.LAST):
        raise Refused(f"Do not take the money. {Refund.Reason(reason).label}")


def _take_money(
    show: LockedShow,
    booking: Booking,
    lines: list[Line],
    payment: Payment,
    report: PaymentReport,
    lease: Lease[Payment] | None,
    *,
    wait: bool,
    how: _Try,
) -> str:
    """Returns why the money is refunded, or nothing if it bought the tickets."""
    reason = _reason_to_refuse(show, booking, payment, report) or _reason_to_end(
        show, booking, payment, report, lines
    )
    places: list[LockedPlace] = []
    if not reason:
        try:
            places = _secure_places(booking, lines, wait=wait, how=how)
        except (claims.Short, Lacking):
            if how != _Try.LAST:
                raise
            reason = Refund.Reason.TOO_LATE

    money = {"amount_minor": report.amount_minor, "currency": report.currency, "applied": not reason}
    _update(payment, report, lease, paid_at=Now(), due_at=None, card=report.card_fingerprint, **money)
    detail = f"{payment}: {history.amount(report.amount_minor, report.currency)}"
    history.record(booking.id, "paid", detail, staff_id=payment.staff_id)
    if reason == Refund.Reason.TOO_LATE or (not reason and booking.status != Booking.Status.HELD):
        outcome = "refund" if reason else "tickets"
        events.log("late_payment", f"{detail}, late: {outcome}", booking_id=booking.id, outcome=outcome)
    if not reason:
        _confirm(booking, show, lines, places, payment.staff_id)
    elif report.amount_minor:
        refund = owe_refund(payment, report.amount_minor, reason)
        queue_mail(Mail.Kind.PAYMENT_RETURNED, booking, occasion=payment.id, to=payment.email, refund=refund)
    return reason


def confirm_unpaid(show: LockedShow, booking: Booking, *, staff_id: int | None = None) -> None:
    """For a locked, live hold with nothing due."""
    lines = list(booking.lines.all())
    _confirm(booking, show, lines, _secure_places(booking, lines, wait=True), staff_id)


def _confirm(
    booking: Booking, show: LockedShow, lines: list[Line], places: list[LockedPlace], staff_id: int | None
) -> None:
    late = "" if booking.status == Booking.Status.HELD else "Paid late; the places were still free"
    history.move(booking, Booking.Status.CONFIRMED, late, confirmed_at=show.now)
    issue_tickets(booking, lines, places)
    addons.record_gift_payments(booking)
    queue_mail(Mail.Kind.CONFIRMED, booking)
    if booking.replaces_id:
        trade_ins.complete(booking, lines, at_counter=staff_id)


def require_within_limits(show: LockedShow, booking: Booking, person: Person, *, before_paying: bool) -> None:
    """The limits per person, of the show and of the code. They do not bind the box office."""
    if booking.staff_id:
        return
    if show.max_per_person is not None:
        limits.require_within_limit(
            show, person, booking.lines.count(), paying_for=booking if before_paying else None
        )
    codes.require_within_limit(booking, person)


def _reason_to_refuse(show: LockedShow, booking: Booking, payment: Payment, report: PaymentReport) -> str:
    if show.status == Show.Status.CANCELLED:
        return Refund.Reason.SHOW_CANCELLED
    if payment.revision != booking.revision:
        return Refund.Reason.CHANGED
    if booking.confirmed_at:
        return Refund.Reason.DUPLICATE
    if (report.amount_minor, report.currency) != (payment.asked_minor, booking.currency):
        return Refund.Reason.WRONG_AMOUNT
    if show.now >= show.ends_at:
        return Refund.Reason.TOO_LATE
    return ""


def _reason_to_end(
    show: LockedShow, booking: Booking, payment: Payment, report: PaymentReport, lines: list[Line]
) -> str:
    """What no other payment could put right either, so that the hold is released as well."""
    reason = ""
    if booking.replaces_id and not trade_ins.is_still_possible(booking, lines):
        reason = Refund.Reason.NOT_EXCHANGED
    elif payment.provider:
        # Checked again: the card is known only now, and a late payment may follow other purchases.
        person = Person(booking.buyer, booking.email_key, report.card_fingerprint)
        try:
            require_within_limits(show, booking, person, before_paying=False)
        except limits.OverLimit:
            reason = Refund.Reason.OVER_LIMIT
    if reason and booking.status == Booking.Status.HELD:
        end_hold(booking, Booking.Status.RELEASED, reason.replace("_", " "))
    return reason


def _secure_places(
    booking: Booking, lines: list[Line], *, wait: bool, how: _Try = _Try.FIRST
) -> list[LockedPlace]:
    """A held booking owns its places, even past its deadline. One that has ended claims everything again."""
    given_up = (
        frozenset(ticket.place_id for ticket in trade_ins.tickets_given_up(lines))
        if booking.replaces_id
        else frozenset()
    )
    if booking.status == Booking.Status.HELD:
        own = Q(booking_id=booking.id)
        locked = locks.lock_places(own | Q(id__in=given_up) if given_up else own)
        return [place for place in locked if place.id not in given_up]
    newer = lock_newer_hold(booking) if how == _Try.OVER_NEWER_HOLD else None
    return claim_again(booking, lines, alongside=given_up, newer=newer, wait=wait)


def _record_unpaid(
    booking: Booking, payment: Payment, report: PaymentReport, lease: Lease[Payment] | None
) -> None:
    # A pay page that ran out by itself means the buyer has gone. One that we closed means nothing.
    abandoned = (
        report.status == Status.LAPSED and not payment.closing and payment.revision == booking.revision
    )
    if abandoned and booking.status == Booking.Status.HELD and booking.channel == Booking.Channel.WEB:
        end_hold(booking, Booking.Status.RELEASED, "The pay page expired")
    undecided = report.status == Status.PROCESSING
    _update(payment, report, lease, **({} if undecided else {"due_at": None}))
    history.record(booking.id, f"payment_{report.status}", str(payment))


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


def may_have_newer_hold(booking: Booking) -> bool:
    return booking.channel == Booking.Channel.WEB and bool(booking.buyer)


def lock_newer_hold(booking: Booking) -> Booking | None:
    """The live hold that the buyer made after this locked booking ended. Its id is higher, as the order asks.

    Raises Unavailable if it is being paid: then it is the one to get the tickets.
    """
    theirs = Q(show_id=booking.show_id, buyer=booking.buyer, channel=Booking.Channel.WEB, id__gt=booking.id)
    for newer in locks.lock_bookings(theirs & live_hold()):
        if newer.payments.filter(status__in=Payment.UNDECIDED, revision=newer.revision).exists():
            raise Unavailable(f"Booking {newer} is being paid.")
        return newer
    return None


def claim_again(
    booking: Booking, lines: list[Line], *, alongside: frozenset[int], newer: Booking | None, wait: bool
) -> list[LockedPlace]:
    """All or nothing: `newer` is released only if that is enough, and no rival gets in between."""
    seats = Place.objects.filter(
        show_id=booking.show_id, seat__in=[line.seat_id for line in lines if line.seat_id]
    )
    standing = Counter(line.zone_id for line in lines if not line.seat_id)
    demand = claims.Demand(
        booking.show_id, frozenset(seats.values_list("id", flat=True)), standing, alongside=alongside
    )
    # The savepoint undoes a partial claim, and lets go of its locks.
    with transaction.atomic():
        claim = claims.lock_demand(demand, owner=newer, wait=wait)
        if newer:
            addons.lock_for_both(ending=newer, taking=booking)
            end_hold(newer, Booking.Status.RELEASED, f"The buyer's payment for {booking.reference} arrived")
            claim = claims.Claim([place._replace(booking_id=None) for place in claim.places], [])
        claims.take(claim, booking)
        addons.take_again(booking)
    return claim.places

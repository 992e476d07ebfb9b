"""The one function that settles a payment, whoever brings the news."""

from collections import Counter
from dataclasses import dataclass

from django.db import transaction
from django.db.models import Q
from django.db.models.functions import Now

from bookings import history, locks
from bookings.checkout import limits
from bookings.checkout.owing import owe_refund
from bookings.errors import Unavailable
from bookings.inventory import claiming
from bookings.inventory.freeing import close_open_payments, end_hold
from bookings.leases import Lease
from bookings.locks import LockedPlace, LockedShow, Person
from bookings.models import Booking, Line, Mail, Payment, Place, Refund
from bookings.tickets.issuing import issue_tickets
from bookings.tickets.outbox import queue_mail
from venues.models import Show
from venues.money import format_money

Status = Payment.Status

# The states that each piece of news may follow. News in any other order is old, and is ignored.
_FOLLOWS = {
    Status.OPEN: (),
    Status.PROCESSING: (Status.OPEN,),
    Status.FAILED: (Status.OPEN, Status.PROCESSING),
    Status.LAPSED: (Status.OPEN, Status.PROCESSING),
    Status.PAID: (Status.OPEN, Status.PROCESSING, Status.FAILED, Status.LAPSED),
}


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
    try:
        claiming.keep_trying(lambda wait: _settle(payment, report, lease, wait=wait, last_try=False))
    except Unavailable:
        _settle(payment, report, lease, wait=True, last_try=True)


@locks.whole_transaction
def _settle(
    stale: Payment, report: PaymentReport, lease: Lease[Payment] | None, *, wait: bool, last_try: bool
) -> None:
    person = Person(stale.booking.buyer, stale.booking.email_key, report.card_fingerprint)
    show, booking = locks.lock_booking(stale.booking, person)
    if booking.email_key != person.email_key:
        stale.booking = booking
        raise locks.StartAgain
    # The booking's lock guards its payments, so the return page and the webhook take turns here.
    payments = list(Payment.objects.filter(booking=booking))
    payment = next(each for each in payments if each.id == stale.id)
    if payment.status not in _FOLLOWS[report.status]:
        return
    if report.status != Status.PAID:
        _record_unpaid(booking, payment, report, lease)
        return

    lines = list(booking.lines.all())
    reason = _reason_to_refuse(show, booking, payment, report) or _over_limit(
        show, booking, person, len(lines)
    )
    places: list[LockedPlace] = []
    if not reason:
        try:
            places = _secure_places(booking, lines, wait=wait)
        except claiming.Short:
            if not last_try:
                raise
            reason = Refund.Reason.TOO_LATE

    money = {"amount_minor": report.amount_minor, "currency": report.currency, "applied": not reason}
    _update(payment, report, lease, paid_at=Now(), due_at=None, card=person.card, **money)
    history.record(booking.id, "paid", f"{payment}: {format_money(report.amount_minor, report.currency)}")
    if not reason:
        confirm(booking, show, lines, places)
        if any(other.status == Status.OPEN and other != payment for other in payments):
            close_open_payments(booking)
    elif report.amount_minor:
        refund = owe_refund(payment, report.amount_minor, reason)
        queue_mail(Mail.Kind.PAYMENT_RETURNED, booking, occasion=payment.id, to=payment.email, refund=refund)


def confirm(booking: Booking, show: LockedShow, lines: list[Line], places: list[LockedPlace]) -> None:
    """Issue the tickets of a locked booking that holds its places and owes nothing."""
    late = "" if booking.status == Booking.Status.HELD else "Paid late; the places were still free"
    history.move(booking, Booking.Status.CONFIRMED, late, confirmed_at=show.now)
    issue_tickets(booking, lines, places)
    queue_mail(Mail.Kind.CONFIRMED, booking)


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


def _over_limit(show: LockedShow, booking: Booking, person: Person, tickets: int) -> str:
    """Checked again here: the card is known only now, and a late payment may follow other purchases."""
    try:
        limits.require_within_limit(show, person, tickets)
    except limits.OverLimit:
        if booking.status == Booking.Status.HELD:
            end_hold(booking, Booking.Status.RELEASED, "Over the limit per person")
        return Refund.Reason.OVER_LIMIT
    return ""


def _secure_places(booking: Booking, lines: list[Line], *, wait: bool) -> list[LockedPlace]:
    """A held booking owns its places, even past its deadline. One that has ended claims them again."""
    if booking.status == Booking.Status.HELD:
        return locks.lock_places(Q(booking=booking))
    seats = Place.objects.filter(
        show_id=booking.show_id, seat__in=[line.seat_id for line in lines if line.seat_id]
    )
    standing = Counter(line.zone_id for line in lines if not line.seat_id)
    demand = claiming.Demand(booking.show_id, frozenset(seats.values_list("id", flat=True)), standing)
    # The savepoint lets go of a partial claim's locks.
    with transaction.atomic():
        claim = claiming.lock_demand(demand, owner=None, wait=wait)
        claiming.take(claim, booking)
    return claim.places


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

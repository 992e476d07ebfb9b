"""Cancels a show: one quick flag, then a resumable sweep over its bookings. Its progress is in the tables."""

import logging
import time
from dataclasses import dataclass

from django.db.models import BigIntegerField, Count, F, OuterRef, Q, QuerySet, Subquery, Sum
from django.db.models.expressions import Combinable
from django.db.models.functions import Coalesce, Least

from bookings.audience import HOLD_RELEASED, SALE_REFUNDED, Role, audience_of
from bookings.db import locks
from bookings.db.leases import BATCH, SWEEP_SECONDS
from bookings.errors import Refused
from bookings.inventory.releases import end_hold
from bookings.models import Booking, BookingEvent, ExtraLine, Mail, Payment, Refund, Ticket, WaitlistEntry
from bookings.models.bookings import live_hold
from bookings.orders.refunds import PAID_AT_COUNTER, take_back, valid_tickets
from bookings.outbox import queue_for_each, queue_mail
from bookings.sweeps import nudge
from venues.models import Show

logger = logging.getLogger(__name__)

NEVER_ON_SALE = "This show was never on sale, so it can simply be deleted."
TOLD_AT_ONCE = (Role.HOLD, Role.PARTY)


@locks.whole_transaction
def cancel_show(*, show_id: int) -> None:
    """Once this commits, no hold or payment in flight can still turn into tickets."""
    if locks.lock_show(show_id, exclusive=True).status == Show.Status.DRAFT:
        # All but drafts are public, so cancelling would announce it.
        raise Refused(NEVER_ON_SALE)
    running = Show.objects.filter(id=show_id).exclude(status=Show.Status.CANCELLED)
    if running.update(status=Show.Status.CANCELLED, version=F("version") + 1):
        # Those with tickets are told as each booking is wound up, when its refund is known.
        queue_for_each(audience_of(show_id, roles=TOLD_AT_ONCE), kind=Mail.Kind.SHOW_CANCELLED)
    nudge("refund_cancelled_shows")


def bookings_left() -> QuerySet[Booking]:
    live = [Booking.Status.HELD, Booking.Status.CONFIRMED]
    return Booking.objects.filter(show__status=Show.Status.CANCELLED, status__in=live)


def refund_cancelled_shows() -> int:
    """Refund and tell everyone booked for a cancelled show, one transaction each."""
    done = last_id = 0
    stop_at = time.monotonic() + SWEEP_SECONDS
    while batch := list(bookings_left().filter(id__gt=last_id).order_by("id")[:BATCH]):
        for booking in batch:
            try:
                done += _cancel_with_show(booking)
            except Exception:
                logger.exception("Booking %s of a cancelled show is left for the next sweep", booking)
        last_id = batch[-1].id
        if time.monotonic() > stop_at:
            nudge("refund_cancelled_shows")
            break
    return done


@locks.whole_transaction
def _cancel_with_show(booking: Booking) -> bool:
    _show, booking = locks.lock_booking(booking)
    if booking.status == Booking.Status.HELD:
        end_hold(booking, Booking.Status.RELEASED, HOLD_RELEASED)
        return True
    if booking.status != Booking.Status.CONFIRMED:
        return False
    tickets = valid_tickets(booking)
    amount = take_back(booking, tickets, Refund.Reason.SHOW_CANCELLED, sell_used=True)
    queue_mail(Mail.Kind.SHOW_CANCELLED, booking, amount_minor=amount)
    for ticket in tickets:
        if ticket.holder_email:
            queue_mail(
                Mail.Kind.SHOW_CANCELLED, booking, occasion=ticket.id, to=ticket.holder_email, ticket=ticket
            )
    return True


@dataclass(frozen=True)
class Outlook:
    """What is left to wind up. Before cancelling, that is everything."""

    bookings: int
    tickets: int
    holds: int
    refunds: int
    refund_minor: int
    # Of the bookings to refund, those paid at the counter: no provider sends that money back.
    paid_at_counter: int
    # Those not queued yet.
    mails: int


@dataclass(frozen=True)
class Stage:
    name: str
    done: int
    total: int
    # Those that wait for staff.
    failed: int = 0

    @property
    def is_running(self) -> bool:
        return self.done + self.failed < self.total


def _sum_per_booking(rows: QuerySet, amount: Combinable) -> Coalesce:
    own = rows.filter(booking=OuterRef("id")).order_by().values("booking")
    return Coalesce(
        Subquery(own.annotate(total=Sum(amount)).values("total")), 0, output_field=BigIntegerField()
    )


def outlook(show_id: int) -> Outlook:
    bookings = Booking.objects.filter(show_id=show_id)
    valid = Ticket.objects.filter(status=Ticket.Status.VALID)
    unspent = Payment.objects.filter(applied=True, refunded_minor__lt=F("amount_minor") - F("moved_minor"))
    # As in `refunding.reckon`: the price of tickets and extras, but never more than is left of what was paid.
    due = Least(
        _sum_per_booking(valid, F("line__price_minor"))
        + _sum_per_booking(ExtraLine.objects.filter(refunded=False), F("price_minor")),
        _sum_per_booking(unspent, F("amount_minor") - F("refunded_minor") - F("moved_minor")),
        output_field=BigIntegerField(),
    )
    confirmed = bookings.filter(status=Booking.Status.CONFIRMED)
    rows = list(confirmed.annotate(due=due).values_list("due", flat=True))
    tickets = valid.filter(booking__show_id=show_id)
    is_cancelled = Show.objects.filter(id=show_id, status=Show.Status.CANCELLED).exists()
    return Outlook(
        bookings=len(rows),
        tickets=tickets.count(),
        holds=bookings.filter(live_hold()).count(),
        refunds=sum(1 for amount in rows if amount),
        refund_minor=int(sum(rows)),
        paid_at_counter=confirmed.filter(id__in=unspent.filter(PAID_AT_COUNTER).values("booking")).count(),
        mails=confirmed.exclude(email="").count() + tickets.exclude(holder_email="").count()
        if is_cancelled
        else audience_of(show_id).count_mails(),
    )


def _mails(show_id: int) -> QuerySet[Mail]:
    parties = WaitlistEntry.objects.filter(show_id=show_id)
    theirs = Q(booking__show_id=show_id) | Q(party__in=parties)
    return Mail.objects.filter(theirs, kind=Mail.Kind.SHOW_CANCELLED)


def progress(show_id: int) -> list[Stage]:
    # What is left is read first. A booking wound up meanwhile then counts twice for a moment, and the
    # page never says "finished" too early.
    left = outlook(show_id)
    wound_up = BookingEvent.objects.filter(
        booking__show_id=show_id,
        kind=Booking.Status.CANCELLED,
        detail=SALE_REFUNDED,
    ).count()
    refunds = Refund.objects.filter(payment__booking__show_id=show_id, reason=Refund.Reason.SHOW_CANCELLED)
    return [
        Stage("Bookings wound up", wound_up, wound_up + left.bookings),
        _stage(
            "Refunds sent",
            refunds.exclude(status=Refund.Status.REPLACED),
            waiting=Refund.Status.OWED,
            failed=Refund.Status.FAILED,
            to_come=left.refunds,
        ),
        _stage(
            "Mails sent",
            _mails(show_id).exclude(status=Mail.Status.DROPPED),
            waiting=Mail.Status.WAITING,
            failed=Mail.Status.UNDELIVERABLE,
            to_come=left.mails,
        ),
    ]


def _stage(name: str, rows: QuerySet, *, waiting: str, failed: str, to_come: int) -> Stage:
    found = rows.aggregate(
        total=Count("id"),
        failed=Count("id", filter=Q(status=failed)),
        done=Count("id", filter=~Q(status__in=[waiting, failed])),
    )
    return Stage(name, found["done"], found["total"] + to_come, found["failed"])

"""Cancels a show: one quick flag, then a resumable sweep over its bookings. Its progress is in the tables."""

import logging
import time
from collections import Counter
from dataclasses import dataclass

from django.db.models import Count, F, Q, QuerySet

from bookings.audience import Role, audience_of
from bookings.db import locks, transactions
from bookings.db.leases import BATCH, SWEEP_SECONDS
from bookings.errors import Refused
from bookings.inventory.releases import end_hold
from bookings.models import (
    Booking,
    LedgerEntry,
    Mail,
    Payment,
    Refund,
    Ticket,
    WaitlistEntry,
)
from bookings.models.bookings import live_hold
from bookings.orders import ledger
from bookings.orders.refund_plans import (
    METHOD_ORDER,
    Share,
    Way,
    plan_refund,
    planned_shares,
    waits_for_dispute,
    way_back,
)
from bookings.orders.refunds import carry_out, valid_tickets
from bookings.outbox import queue_for_each, queue_mail
from bookings.sweeps import nudge
from bookings.webhooks import topics
from venues.models import Show

logger = logging.getLogger(__name__)

NEVER_ON_SALE = "This show was never on sale, so it can simply be deleted."
TOLD_AT_ONCE = (Role.HOLD, Role.PARTY)


@transactions.whole_transaction
def cancel_show(*, show_id: int) -> None:
    """Once this commits, no hold or payment in flight can still turn into tickets."""
    if locks.lock_show(show_id, exclusive=True).status == Show.Status.DRAFT:
        # All but drafts are public, so cancelling would announce it.
        raise Refused(NEVER_ON_SALE)
    running = Show.objects.filter(id=show_id).exclude(status=Show.Status.CANCELLED)
    if running.update(status=Show.Status.CANCELLED, version=F("version") + 1):
        # Those with tickets are told as each booking is cancelled, when its refund is known.
        queue_for_each(audience_of(show_id, roles=TOLD_AT_ONCE), kind=Mail.Kind.SHOW_CANCELLED)
        topics.shows_changed(Q(id=show_id))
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


@transactions.whole_transaction
def _cancel_with_show(booking: Booking) -> bool:
    _show, booking = locks.lock_booking(booking)
    if booking.status == Booking.Status.HELD:
        end_hold(
            booking,
            Booking.Status.RELEASED,
            "The show was cancelled",
            ended_by=Booking.EndedBy.SHOW_CANCELLED,
        )
        return True
    if booking.status != Booking.Status.CONFIRMED:
        return False
    tickets = valid_tickets(booking)
    plan = plan_refund(booking, tickets=tickets, at_counter=False)
    made = carry_out(plan, Refund.Reason.SHOW_CANCELLED, sell_used=True)
    queue_mail(Mail.Kind.SHOW_CANCELLED, booking, refund_ids=made)
    for ticket in tickets:
        if ticket.holder_email:
            queue_mail(
                Mail.Kind.SHOW_CANCELLED, booking, occasion=ticket.id, to=ticket.holder_email, ticket=ticket
            )
    return True


@dataclass(frozen=True)
class Outlook:
    """What is left to do. Before cancelling, that is everything."""

    bookings: int
    tickets: int
    holds: int
    refunds: int
    refund_minor: int
    # The same sum by the way that it goes back, and how many of the refunds staff must hand over.
    shares: list[Share]
    to_collect: int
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


def outlook(show_id: int) -> Outlook:
    bookings = Booking.objects.filter(show_id=show_id)
    confirmed = bookings.filter(status=Booking.Status.CONFIRMED)
    # But for resale fees, a booking holds no more than its tickets and extras are worth, and all goes back.
    back = _by_sample_payment(confirmed)
    tickets = Ticket.objects.filter(status=Ticket.Status.VALID, booking__show_id=show_id)
    is_cancelled = Show.objects.filter(id=show_id, status=Show.Status.CANCELLED).exists()
    return Outlook(
        bookings=confirmed.count(),
        tickets=tickets.count(),
        holds=bookings.filter(live_hold()).count(),
        refunds=len(back),
        refund_minor=sum(amount for _payment, amount in back),
        shares=planned_shares(back, at_counter=False),
        to_collect=sum(way_back(payment, at_counter=False) == Way.TO_COLLECT for payment, _amount in back),
        mails=confirmed.exclude(email="").count() + tickets.exclude(holder_email="").count()
        if is_cancelled
        else audience_of(show_id).count_mails(),
    )


def _by_sample_payment(bookings: QuerySet[Booking]) -> list[tuple[Payment, int]]:
    """Each balance. A stadium has too many payments to load, so one stands for all that go back alike."""
    same_way = ("payment__method", "payment__gift_card", "payment__dispute_status")
    rows = ledger.balances(Q(booking__in=bookings)).values_list("booking", "payment", "held", *same_way)
    samples = {row[3:]: row[1] for row in rows}
    payments = Payment.objects.select_related("gift_card").in_bulk(samples.values())
    fees = Counter[int]()
    for booking_id, fee_minor in ledger.resale_fees(Q(ticket__booking__in=bookings)).values_list(
        "ticket__booking", "fee_minor"
    ):
        fees[booking_id] += fee_minor
    back = []
    # Fees are kept of the money that would go back last.
    for row in sorted(rows, key=lambda row: (-METHOD_ORDER.index(row[3]), row[1])):
        kept = min(int(row[2]), fees[row[0]])
        fees[row[0]] -= kept
        back.append((payments[samples[row[3:]]], int(row[2]) - kept))
    return [each for each in back if each[1]]


def _refunds_for(show_id: int) -> QuerySet[Refund]:
    """Those that its cancellation has caused."""
    of_show = LedgerEntry.objects.filter(booking__show_id=show_id).values("refund")
    caused = Refund.objects.filter(id__in=of_show, reason=Refund.Reason.SHOW_CANCELLED)
    return caused.exclude(status=Refund.Status.REPLACED)


def _mails(show_id: int) -> QuerySet[Mail]:
    parties = WaitlistEntry.objects.filter(show_id=show_id)
    theirs = Q(booking__show_id=show_id) | Q(party__in=parties)
    return Mail.objects.filter(theirs, kind=Mail.Kind.SHOW_CANCELLED)


def progress(show_id: int) -> list[Stage]:
    # What is left is read first. A booking cancelled meanwhile then counts twice for a moment, and the
    # page never says "finished" too early.
    left = outlook(show_id)
    ended = Booking.objects.filter(show_id=show_id, ended_by=Booking.EndedBy.SHOW_CANCELLED)
    cancelled = ended.filter(status=Booking.Status.CANCELLED).count()
    # The site cannot send those, so the page lists them apart.
    held_back = Q(method__in=Payment.BY_HAND) | waits_for_dispute()
    return [
        Stage("Bookings cancelled", cancelled, cancelled + left.bookings),
        _stage(
            "Refunds sent",
            _refunds_for(show_id).exclude(held_back),
            waiting=Refund.Status.OWED,
            failed=Refund.Status.FAILED,
            to_come=left.refunds - left.to_collect,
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

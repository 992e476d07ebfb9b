"""Cancels a show: one quick flag, then a resumable sweep over its bookings."""

import logging
import time

from django.db.models import F, QuerySet

from bookings import locks
from bookings.checkout.refunding import take_back, valid_tickets
from bookings.errors import Refused
from bookings.inventory.freeing import end_hold
from bookings.leases import BATCH, SWEEP_SECONDS
from bookings.models import Booking, Mail, Refund
from bookings.nudges import nudge
from bookings.tickets.audience import HOLD_RELEASED, Role, audience_of
from bookings.tickets.outbox import queue_for_each, queue_mail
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
    nudge("wind_up_shows")


def bookings_to_wind_up() -> QuerySet[Booking]:
    live = [Booking.Status.HELD, Booking.Status.CONFIRMED]
    return Booking.objects.filter(show__status=Show.Status.CANCELLED, status__in=live)


def wind_up_shows() -> int:
    """Refund and tell everyone booked for a cancelled show, one transaction each."""
    done = last_id = 0
    stop_at = time.monotonic() + SWEEP_SECONDS
    while batch := list(bookings_to_wind_up().filter(id__gt=last_id).order_by("id")[:BATCH]):
        for booking in batch:
            try:
                done += _wind_up(booking)
            except Exception:
                logger.exception("Booking %s of a cancelled show is left for the next sweep", booking)
        last_id = batch[-1].id
        if time.monotonic() > stop_at:
            nudge("wind_up_shows")
            break
    return done


@locks.whole_transaction
def _wind_up(booking: Booking) -> bool:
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

"""How places come back: the one function that frees them, and the ends of a hold."""

import logging
import time
from collections.abc import Collection, Sequence

from django.db.models import Case, F, Q, Value, When
from django.db.models.functions import Now

from bookings import history
from bookings.db import locks, transactions
from bookings.db.leases import SWEEP_SECONDS
from bookings.errors import HoldEnded
from bookings.inventory import gift_cards, stock
from bookings.inventory.availability import note_more_places
from bookings.models import Booking, GiftUse, Item, Payment, PaymentPart, Place, StockUse
from bookings.models.bookings import overdue_hold
from bookings.models.money import naming
from bookings.sweeps import nudge

logger = logging.getLogger(__name__)

MAX_READ = 1000


def free_places(booking: Booking, place_ids: Collection[int], *, block: str = "") -> None:
    """Take locked places from their booking: back on sale or, with `block`, off it.

    One that was blocked when staff held it, and was never sold, is blocked again.
    """
    _free([booking], place_ids, block)


def _free(bookings: Sequence[Booking], place_ids: Collection[int], block: str = "") -> None:
    if place_ids:
        as_before = Case(When(block="", then=Value(Place.Status.FREE)), default=Value(Place.Status.BLOCKED))
        status = Place.Status.BLOCKED if block else as_before
        owned = Place.objects.filter(id__in=place_ids, booking__in=bookings)
        changed = owned.update(status=status, booking=None, block=block or F("block"))
        history.expect_rows(changed, len(place_ids))
        for show_id in {each.show_id for each in bookings}:
            note_more_places(show_id)


def close_open_payments(*things: Booking | Item) -> None:
    """Mark their pay pages to be closed. The provider is called later, outside the transaction."""
    # What is in no order has never been paid for.
    if not (ordered := [each for each in things if each.order_id]):
        return
    if len(ordered) > 1:
        locks.lock_open_payments(ordered)
    # Not a join, which would move the status into a subquery that is not read again after a wait for the row.
    theirs = PaymentPart.objects.filter(naming(ordered)).values("payment")
    still_open = Payment.objects.filter(id__in=theirs, status=Payment.Status.OPEN, closing=False)
    if still_open.update(closing=True, due_at=Now()):
        nudge("reconcile_payments")


def end_hold(
    booking: Booking, status: str, detail: str = "", *, staff_id: int | None = None, ended_by: str = ""
) -> None:
    end_holds([booking], status, detail, staff_id=staff_id, ended_by=ended_by)


def expire(*, show_id: int, booking_id: int) -> bool:
    """Expire the booking if it is still held and overdue. Every claim uses this."""
    return bool(_expire_each(show_id, [booking_id]))


@transactions.whole_transaction
def _expire_each(show_id: int, booking_ids: list[int]) -> int:
    locks.lock_show(show_id)
    overdue = locks.lock_bookings(Q(overdue_hold(), id__in=booking_ids))
    end_holds(overdue, Booking.Status.EXPIRED)
    return len(overdue)


def end_holds(
    bookings: Sequence[Booking],
    status: str,
    detail: str = "",
    *,
    staff_id: int | None = None,
    ended_by: str = "",
) -> None:
    """End locked, held bookings as expired or released. They stay: a payment may still come."""
    if not bookings:
        return
    places = locks.lock_places_of([each.id for each in bookings])
    if len(bookings) > 1:
        lock_addons(bookings)
    history.end_holds(bookings, status, detail, staff_id=staff_id, ended_by=ended_by)
    _free(bookings, [place.id for place in places])
    for booking in bookings:
        if booking.has_addons:
            stock.set_uses(booking, {})
            gift_cards.set_reserved(booking, {})
    close_open_payments(*bookings)


def lock_addons(
    bookings: Sequence[Booking], *, counter_ids: Collection[int] = (), card_ids: Collection[int] = ()
) -> None:
    """Lock the stock and gift cards that these bookings use, and all of those counters and cards."""
    if (with_addons := [booking for booking in bookings if booking.has_addons]) or card_ids:
        used = StockUse.objects.filter(booking__in=with_addons).values("bucket")
        locks.lock_buckets(Q(id__in=used) | Q(counter__in=counter_ids))
        uses = GiftUse.objects.filter(booking__in=with_addons)
        locks.lock_gift_cards({*card_ids, *(use.card_id for use in uses)})


def expire_all_of(*show_ids: int) -> None:
    """For a change of stock, which holds the shows' locks exclusively: overdue holds are not in its way."""
    end_holds(locks.lock_bookings(Q(overdue_hold(), show_id__in=show_ids)), Booking.Status.EXPIRED)


@transactions.whole_transaction
def release(*, booking: Booking, detail: str = "", staff_id: int | None = None) -> None:
    """Give the places back early; those of a season ticket in all its nights. Twice is once."""
    nights = list(booking.subscription.bookings.all()) if booking.subscription else [booking]
    bookings = locks.lock_together(nights).bookings
    if any(each.confirmed_at for each in bookings):
        raise HoldEnded
    held = [each for each in bookings if each.status == Booking.Status.HELD]
    end_holds(held, Booking.Status.RELEASED, detail, staff_id=staff_id)


def expire_overdue(*show_ids: int) -> int:
    """Tidy up. The places were for sale from their deadline on, with or without this."""
    overdue = Booking.objects.filter(overdue_hold(), Q(show__in=show_ids) if show_ids else Q()).order_by(
        "expires_at"
    )
    expired = 0
    skipped: list[int] = []
    stop_at = time.monotonic() + SWEEP_SECONDS
    while time.monotonic() < stop_at:
        batch = overdue.exclude(id__in=skipped).values_list("show_id", "id", "subscription")[:MAX_READ]
        # A deadline for renewals ends many thousands of nights at once, so those go by the show.
        groups: dict[tuple[int, int], list[int]] = {}
        for show_id, booking_id, is_night in batch:
            groups.setdefault((show_id, 0 if is_night else booking_id), []).append(booking_id)
        if not groups:
            break
        for (show_id, _alone), ids in groups.items():
            if time.monotonic() > stop_at:
                break
            try:
                expired += _expire_each(show_id, ids)
            except Exception:
                logger.exception("Booking %s is left for the next sweep to expire", ", ".join(map(str, ids)))
                skipped += ids
    return expired

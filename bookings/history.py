"""State changes of a booking, each with its history row."""

import logging
from collections.abc import Iterable, Sequence
from typing import Any

from django.conf import settings
from django.utils import translation

from bookings import events
from bookings.models import Booking, BookingEvent, Item
from venues.money import format_money


def record(booking_id: int, kind: str, detail: str = "", *, staff_id: int | None = None) -> None:
    BookingEvent.objects.create(booking_id=booking_id, kind=kind, detail=detail, staff_id=staff_id)
    if kind.startswith(("refund_", "disputed")):
        level = logging.WARNING if kind in ("refund_failed", "refund_held_up", "disputed") else logging.INFO
        events.log(kind, f"Booking {booking_id}, {kind}: {detail}", level=level, booking_id=booking_id)


def record_each(
    booking_ids: Iterable[int | None], kind: str, detail: str = "", *, staff_id: int | None = None
) -> None:
    """For what happens to a payment or a refund. Its items have no history but the ledger."""
    for booking_id in sorted(set(filter(None, booking_ids))):
        record(booking_id, kind, detail, staff_id=staff_id)


def amount(amount_minor: int, currency: str) -> str:
    """For a `detail`. Staff read it, whatever the language of the buyer who caused it."""
    return format_money(amount_minor, currency, language=settings.LANGUAGE_CODE)


def names(tickets: Iterable[object]) -> str:
    """For a `detail`, likewise."""
    with translation.override(settings.LANGUAGE_CODE):
        return "; ".join(map(str, tickets))


def change(row: Booking | Item, **values: Any) -> None:
    """Update a locked booking or item, naming the state that it was read in."""
    state = {"status": row.status} if isinstance(row, Booking) else {"paid_at": row.paid_at}
    same = type(row).objects.filter(id=row.id, revision=row.revision, **state)
    expect_rows(same.update(**values), 1)
    for name, value in values.items():
        setattr(row, name, value)


def move(
    booking: Booking, status: str, detail: str = "", *, staff_id: int | None = None, **values: Any
) -> None:
    change(booking, status=status, **values)
    record(booking.id, status, detail, staff_id=staff_id)


def end_holds(
    bookings: Sequence[Booking], status: str, detail: str, *, staff_id: int | None, ended_by: str
) -> None:
    """Like `move`, for any number of locked holds in two statements."""
    held = Booking.objects.filter(id__in=[each.id for each in bookings], status=Booking.Status.HELD)
    expect_rows(held.update(status=status, ended_by=ended_by), len(bookings))
    for booking in bookings:
        booking.status, booking.ended_by = status, ended_by
    BookingEvent.objects.bulk_create(
        BookingEvent(booking_id=each.id, kind=status, detail=detail, staff_id=staff_id) for each in bookings
    )


def expect_rows(changed: int, expected: int) -> None:
    """Under the right locks a filtered update cannot miss. If it does, nothing may commit."""
    if changed != expected:
        raise RuntimeError(f"A guarded update changed {changed} rows instead of {expected}.")

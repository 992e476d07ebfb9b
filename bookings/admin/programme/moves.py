"""What follows when a show's form gives it new times, and who is told."""

from typing import Any

from django.http import HttpRequest
from django.utils import timezone

from bookings.admin.programme import changes
from bookings.orders.show_changes import move_deadlines, move_presales, reopen_used_tickets
from bookings.tickets.changes import time_differences, times_of
from bookings.tickets.wallets import cancellation_deadline
from venues.models import Show
from venues.times import format_local


def follow_move(request: HttpRequest, form: Any) -> None:
    """Called in the transaction that has stored them."""
    before, show, now = form.before, form.instance, timezone.now()
    zone = show.venue.timezone
    notes = [
        f"“{form[name].label}” moves with the start, to {format_local(getattr(show, name), zone)}."
        for name in form.followed
    ]
    if show.starts_at != before.starts_at:
        presales = move_presales(before=before, after=show, now=now)
        notes += [f"The presale “{presale}” moves with the sale's opening." for presale in presales]
    differences = []
    if show.status == Show.Status.PUBLISHED and show.ends_at > now:
        differences = time_differences(times_of(before), times_of(show))
        if count := move_deadlines(before=before, after=show, now=now, staff_id=request.user.pk):
            notes.append(f"Reservations and offers with a new deadline: {count}.")
        if count := reopen_used_tickets(before=before, after=show, now=now, staff_id=request.user.pk):
            notes.append(
                f"Tickets that were used at the door, and that admit again on the new date: {count}."
            )
        if until := cancellation_deadline(show):
            when = format_local(until, zone)
            notes.append(
                f"Buyers may cancel until {when}."
                if until > now
                else f"Buyers cannot cancel online: the deadline was {when}."
            )
    changes.preview_or_tell(request, {show: differences}, notes)

"""What has changed on a show's tickets, from what to what, and which of it concerns one person."""

import json
from collections.abc import Iterable
from datetime import UTC, datetime
from typing import NamedTuple

from django.utils.translation import gettext as _

from bookings.audience import PARTS
from bookings.models import Booking, Line, ShowChange, Ticket, WaitlistEntry
from bookings.tickets.phrases import seat_notes
from venues.models import Show
from venues.models.halls import seat_name
from venues.plans.plan import PlanSeat
from venues.times import WHEN_IN_FULL, format_iso, format_local

TIMES = ("starts", "ends")


class Difference(NamedTuple):
    # One of TIMES, "title", "venue" or "address"; or one of PARTS, with the id of its row.
    what: str
    # A time is as `format_iso` writes it, so it keeps the clock that the venue had then.
    # A seat is as `seat_as_printed` writes it, so each reader gets it in their own language.
    old: str
    new: str
    row_id: int = 0

    @property
    def is_move(self) -> bool:
        """A new time zone changes what the clock says, but moves nothing."""
        return self.what in TIMES and datetime.fromisoformat(self.old) != datetime.fromisoformat(self.new)

    def __str__(self) -> str:
        write = {"starts": _on_its_clock, "ends": _on_its_clock, "seat": _seat}.get(self.what, str)
        if self.what == "address" and not (self.old and self.new):
            sentence = _("The address is %(new)s.") if self.new else _("The venue is no longer at %(old)s.")
        else:
            sentence = {
                "starts": _("The start has changed from %(old)s to %(new)s."),
                "ends": _("The end has changed from %(old)s to %(new)s."),
                "seat": _("The same seat, which was “%(old)s”, is now “%(new)s”."),
                "title": _("The title has changed from “%(old)s” to “%(new)s”."),
                "venue": _("The venue’s name has changed from “%(old)s” to “%(new)s”."),
                "address": _("The address has changed from “%(old)s” to “%(new)s”."),
            }.get(self.what, _("“%(old)s” is now called “%(new)s”."))
        return sentence % {"old": write(self.old), "new": write(self.new)}


def _on_its_clock(time: str) -> str:
    return format_local(datetime.fromisoformat(time).replace(tzinfo=UTC), "UTC", WHEN_IN_FULL)


def seat_as_printed(seat: PlanSeat) -> str:
    return json.dumps([*seat.key, seat.row_label, seat.seat_label, seat.access, seat.restricted_view])


def _seat(printed: str) -> str:
    *name, access, restricted_view = json.loads(printed)
    return ", ".join([seat_name(*name), *seat_notes(access, restricted_view)])


def times_of(show: Show, timezone: str = "") -> list[str]:
    """To the minute, as a ticket has them."""
    instants = (each.replace(second=0, microsecond=0) for each in (show.starts_at, show.ends_at))
    return [format_iso(instant, timezone or show.venue.timezone) for instant in instants]


def time_differences(old: list[str], new: list[str]) -> list[Difference]:
    return [Difference(*each) for each in zip(TIMES, old, new, strict=True) if each[1] != each[2]]


def in_all(changes: Iterable[ShowChange]) -> list[Difference]:
    """Several changes as one, from the first value to the last. What was changed back is left out."""
    merged: dict[tuple[str, int], Difference] = {}
    for change in changes:
        for difference in map(Difference._make, change.differences):
            key = (difference.what, difference.row_id)
            merged[key] = merged.get(key, difference)._replace(new=difference.new)
    return [difference for difference in merged.values() if difference.old != difference.new]


def concerning(
    differences: list[Difference], booking: Booking | None, ticket: Ticket | None = None
) -> list[Difference]:
    """Without the names of what this buyer, or the holder of this ticket, does not have."""
    theirs: set[tuple[str, int | None]] = set()
    if booking and any(difference.what in PARTS for difference in differences):
        gone = [Ticket.Status.REFUNDED, Ticket.Status.EXCHANGED]
        lines = Line.objects.filter(id=ticket.line_id) if ticket else booking.lines.all()
        for line in lines.exclude(tickets__status__in=gone):
            place = ("seat", line.seat_id) if line.seat_id else ("zone", line.zone_id)
            theirs |= {place, ("type", line.ticket_type_id)}
        if not ticket:
            theirs |= {("extra", extra.variant_id) for extra in booking.extra_lines.filter(refunded=False)}
    return [each for each in differences if each.what not in PARTS or (each.what, each.row_id) in theirs]


def since_they_came(show: Show, person: Booking | Ticket | WaitlistEntry) -> list[Difference]:
    """For the page of a buyer, a holder or a party. A show that never changed costs no query."""
    if show.status == Show.Status.CANCELLED or not (show.schedule_version or show.details_version):
        return []
    ticket = person if isinstance(person, Ticket) else None
    owner = person.booking if isinstance(person, Ticket) else person
    changes = ShowChange.objects.filter(show=show, created_at__gt=owner.created_at)
    return concerning(in_all(changes), owner if isinstance(owner, Booking) else None, ticket)

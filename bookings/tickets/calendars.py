"""Calendar files: one person's entry, and the feed of the programme."""

import hashlib
from collections.abc import Iterable
from datetime import UTC
from typing import NamedTuple
from uuid import UUID

from django.conf import settings
from django.utils import timezone

from bookings.tickets.wording import one_line, where
from venues.models import Show


class Entry(NamedTuple):
    show: Show
    # What it is an entry for. Only a digest of it is written, so it may be a secret.
    identity: str
    lines: list[str]
    is_withdrawn: bool = False


def write_calendar(entries: Iterable[Entry], *, name: str = "") -> bytes:
    """Calendars get shared, so an entry links only to the show's public page. A feed has a `name`."""
    from icalendar import Calendar, Event

    calendar = Calendar()
    calendar.add("prodid", "-//ticketing//EN")
    calendar.add("version", "2.0")
    calendar.add("method", "PUBLISH")
    if name:
        # The standard's property, and the one that calendar programs read.
        calendar.add("name", one_line(name))
        calendar.add("x-wr-calname", one_line(name))
    for show, identity, lines, is_withdrawn in entries:
        cancelled = show.status == Show.Status.CANCELLED or is_withdrawn
        digest = hashlib.sha256(f"calendar:{identity}".encode()).digest()
        event = Event()
        event.add("uid", str(UUID(bytes=digest[:16], version=4)))
        # A calendar takes a cancellation only if it is newer than the entry that it has.
        event.add("sequence", show.schedule_version + show.details_version + cancelled)
        event.add("status", "CANCELLED" if cancelled else "CONFIRMED")
        event.add("dtstamp", timezone.now())
        event.add("dtstart", show.starts_at.astimezone(UTC))
        event.add("dtend", show.ends_at.astimezone(UTC))
        event.add("summary", one_line(show.production.title))
        event.add("location", one_line(where(show)))
        event.add("description", "\n".join(map(one_line, lines)))
        event.add("url", settings.SITE_URL + show.get_absolute_url())
        calendar.add_component(event)
    return calendar.to_ical()

"""Calendar files: one person's entry, and the feed of the programme."""

import hashlib
from collections.abc import Iterable
from datetime import UTC
from email.utils import parseaddr
from typing import NamedTuple
from urllib.parse import quote
from uuid import UUID

from django.conf import settings
from django.utils import timezone

from bookings.tickets.phrases import one_line, where
from venues.emails import ascii_email
from venues.models import Show
from venues.organiser import current_organiser

MEDIA_TYPE = "text/calendar; charset=utf-8"


class Entry(NamedTuple):
    show: Show
    # What it is an entry for. Only a digest of it is written, so it may be a secret.
    identity: str
    lines: list[str]
    is_withdrawn: bool = False


def write_calendar(entries: Iterable[Entry], *, name: str = "") -> bytes:
    """Calendars get shared, so an entry links only to the show's public page. A feed has a `name`."""
    from icalendar import Calendar, Event, Timezone, vCalAddress, vText

    calendar = Calendar()
    calendar.add("prodid", "-//ticketing//EN")
    calendar.add("version", "2.0")
    if name:
        # The standard's property, and the one that calendar programs read.
        calendar.add("name", vText(one_line(name)))
        calendar.add("x-wr-calname", vText(one_line(name)))
    organiser = current_organiser()
    address = ascii_email(organiser.email or parseaddr(settings.DEFAULT_FROM_EMAIL)[1])
    publisher = vCalAddress(f"mailto:{quote(address, safe='@+')}", params={"cn": one_line(organiser.name)})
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
        event.add("organizer", publisher)
        event.add("summary", one_line(show.production.title))
        event.add("location", one_line(where(show)))
        event.add("description", "\n".join(map(one_line, lines)))
        event.add("url", settings.SITE_URL + show.get_absolute_url())
        calendar.add_component(event)
    if calendar.subcomponents:
        calendar.add("method", "PUBLISH")
    else:
        # A calendar must hold something, and one that is published must hold an event.
        calendar.add_component(Timezone.from_tzid("UTC"))
    return calendar.to_ical()


def content_type(calendar: bytes) -> str:
    return f"{MEDIA_TYPE}; method=PUBLISH" if b"\r\nMETHOD:PUBLISH\r\n" in calendar else MEDIA_TYPE

"""Phrases that tickets, receipts, calendar entries and letters share."""

from collections import Counter
from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import NamedTuple

from django.utils.translation import gettext as _

from bookings.models import Booking, Item, Line, Order, SeasonTicket, Ticket
from bookings.models.base import in_fours
from venues.models import Seat, Show, Venue
from venues.organiser import current_organiser
from venues.times import DAY, WHEN_IN_FULL, format_local, format_span


def long_date(show: Show) -> str:
    return format_span(show.starts_at, show.ends_at, show.venue.timezone, WHEN_IN_FULL)


def short_date(instant: datetime, show: Show) -> str:
    return format_local(instant, show.venue.timezone, DAY)


def where(show: Show) -> str:
    return ", ".join(filter(None, [show.venue.name, show.venue.address]))


def seat_notes(access: str, restricted_view: bool) -> list[str]:
    notes = [_("restricted view")] if restricted_view else []
    if access:
        notes.insert(0, _("wheelchair space") if access == Seat.Access.WHEELCHAIR else _("companion seat"))
    return notes


def ticket_kind(line: Line | SeasonTicket) -> str:
    notes = seat_notes(line.seat.access, line.seat.restricted_view) if line.seat else []
    return ", ".join([line.ticket_type.name, *notes])


def extras_of(booking: Booking) -> list[str]:
    """What the buyer may collect, such as two shirts in size M."""
    if not booking.has_addons:
        return []
    lines = booking.extra_lines.filter(refunded=False).select_related("variant__extra")
    return [f"{count} × {name}" for name, count in Counter(map(str, lines)).items()]


def places_of(booking: Booking) -> str:
    counts = Counter(map(str, booking.lines.select_related("zone", "seat__section")))
    return "; ".join(f"{count} × {name}" if count > 1 else name for name, count in counts.items())


def contents_of(order: Order) -> str:
    """Its series, gift cards and donations."""
    subscribed = order.bookings.exclude(subscription=None).values_list("series__production__title", flat=True)
    items = order.items.filter(Item.BOUGHT)
    return "; ".join([*subscribed.order_by().distinct(), *map(str, items)])


def void_tickets(tickets: Iterable[Ticket]) -> str:
    """Only its code tells one standing ticket from another. A code that is void is no secret."""
    return "; ".join(
        str(each) if each.line.seat_id else f"{each}, {each.line.ticket_type}, {in_fours(each.code)}"
        for each in tickets
    )


def seller_lines(venue: Venue | None) -> list[str]:
    """The venue stands in for an organiser who has given no address."""
    organiser = current_organiser()
    place = [venue.name, venue.address] if venue and not organiser.address else []
    return list(filter(None, [organiser.name, *place, *organiser.contact]))


def one_line(text: str) -> str:
    return "".join(character for character in " ".join(text.split()) if " " <= character != "\x7f")


class ReceiptHead(NamedTuple):
    reference: str
    # Its number and date, in words.
    issued: str
    buyer: list[str]
    # None for an order, whose rows name their shows.
    show: Show | None
    venue: Venue | None
    # An invoice has its own, and names its seller as they were on its day.
    title: str = ""
    seller: Sequence[str] = ()
    footer: Sequence[str] = ()


class ReceiptRow(NamedTuple):
    text: str
    amount: str
    note: str = ""
    is_sum: bool = False

"""What one person may see of a booking: the buyer their own tickets, a holder the one passed on to them."""

import hashlib
from dataclasses import dataclass
from datetime import UTC
from uuid import UUID

from django.conf import settings
from django.db.models import QuerySet
from django.urls import reverse
from django.utils import timezone

from bookings.models import Booking, Ticket
from bookings.tickets.wording import where
from venues.models import Show


@dataclass(frozen=True)
class Wallet:
    booking: Booking
    # The valid tickets whose codes this person may have.
    tickets: list[Ticket]
    # This person's own page. It is their password.
    path: str
    # For a holder: the line that they were given.
    line_id: int | None = None

    @property
    def stands(self) -> bool:
        """A buyer who has passed every ticket on still has a booking, and may take them back."""
        return bool(self.tickets) if self.line_id else self.booking.status == Booking.Status.CONFIRMED


def with_places(tickets: QuerySet[Ticket]) -> QuerySet[Ticket]:
    return tickets.select_related("line__zone", "line__seat__section", "line__ticket_type")


def buyers_wallet(booking: Booking) -> Wallet:
    tickets = with_places(booking.tickets.filter(status=Ticket.Status.VALID, holder_token=""))
    return Wallet(booking, list(tickets), booking.get_absolute_url())


def holders_wallet(booking: Booking, ticket: Ticket) -> Wallet:
    tickets = [ticket] if ticket.status == Ticket.Status.VALID else []
    return Wallet(booking, tickets, holders_path(ticket), ticket.line_id)


def holders_path(ticket: Ticket) -> str:
    return reverse("held-ticket", args=[ticket.holder_token])


def tickets_pdf(wallet: Wallet) -> bytes:
    from bookings.tickets.pdf.tickets import draw_tickets

    return draw_tickets(wallet.booking, wallet.tickets)


def receipt_pdf(booking: Booking) -> bytes:
    from bookings.tickets.pdf.receipt import draw_receipt

    return draw_receipt(booking)


def calendar_file(wallet: Wallet) -> bytes:
    """Calendars get shared, so the entry has no code, and links only to the show's public page."""
    from icalendar import Calendar, Event

    show = wallet.booking.show
    cancelled = show.status == Show.Status.CANCELLED or not wallet.stands
    digest = hashlib.sha256(f"calendar:{wallet.booking.token}:{wallet.line_id}".encode()).digest()
    event = Event()
    event.add("uid", str(UUID(bytes=digest[:16], version=4)))
    # A calendar takes a cancellation only if it is newer than the entry that it has.
    event.add("sequence", show.schedule_version + cancelled)
    event.add("status", "CANCELLED" if cancelled else "CONFIRMED")
    event.add("dtstamp", timezone.now())
    event.add("dtstart", show.starts_at.astimezone(UTC))
    event.add("dtend", show.ends_at.astimezone(UTC))
    event.add("summary", _one_line(show.production.title))
    event.add("location", _one_line(where(show)))
    event.add("description", "\n".join(_one_line(str(ticket)) for ticket in wallet.tickets))
    event.add("url", settings.SITE_URL + show.get_absolute_url())
    calendar = Calendar()
    calendar.add("prodid", "-//ticketing//EN")
    calendar.add("version", "2.0")
    calendar.add("method", "PUBLISH")
    calendar.add_component(event)
    return calendar.to_ical()


def _one_line(text: str) -> str:
    return "".join(character for character in " ".join(text.split()) if character >= " ")

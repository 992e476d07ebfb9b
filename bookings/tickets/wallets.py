"""What one person may see of a booking: the buyer their own tickets, a holder the one passed on to them."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime, timedelta

from django.db.models import QuerySet
from django.urls import reverse
from django.utils import translation

from bookings.models import Booking, Ticket
from bookings.tickets.calendars import Entry, write_calendar
from bookings.tickets.phrases import extras_of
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
    def extras(self) -> list[str]:
        return extras_of(self.booking)

    @property
    def stands(self) -> bool:
        """A buyer who has passed every ticket on still has a booking, and may take them back."""
        return bool(self.tickets) if self.line_id else self.booking.status == Booking.Status.CONFIRMED


def with_places(tickets: QuerySet[Ticket]) -> QuerySet[Ticket]:
    return tickets.select_related(
        "line__zone", "line__seat__section", "line__ticket_type", "line__season_ticket"
    )


def buyers_wallet(booking: Booking) -> Wallet:
    tickets = with_places(booking.tickets.filter(status=Ticket.Status.VALID, holder_token=""))
    return Wallet(booking, [] if booking.is_withheld else list(tickets), booking.get_absolute_url())


def holders_wallet(booking: Booking, ticket: Ticket) -> Wallet:
    tickets = [ticket] if ticket.status == Ticket.Status.VALID else []
    return Wallet(booking, tickets, holders_path(ticket), ticket.line_id)


def holders_path(ticket: Ticket) -> str:
    return reverse("held-ticket", args=[ticket.holder_token])


def tickets_pdf(wallet: Wallet) -> bytes:
    """This and the other files are in the booking's language, whoever asks for them."""
    from bookings.tickets.pdf.tickets import draw_tickets

    with translation.override(wallet.booking.language):
        return draw_tickets(wallet.booking, wallet.tickets)


def calendar_file(wallet: Wallet) -> bytes:
    return write_calendar([calendar_entry(wallet)])


def calendar_entry(wallet: Wallet) -> Entry:
    """It names the places, but has no code."""
    booking = wallet.booking
    with translation.override(booking.language):
        places = [str(ticket) for ticket in wallet.tickets]
    return Entry(booking.show, f"{booking.token}:{wallet.line_id}", places, is_withdrawn=not wallet.stands)


def cancellation_deadline(show: Show) -> datetime | None:
    if show.cancel_until_hours is None or show.status != Show.Status.PUBLISHED:
        return None
    return show.starts_at - timedelta(hours=show.cancel_until_hours)


def buyer_may_cancel(show: Show, tickets: Collection[Ticket], now: datetime) -> bool:
    """A ticket that was passed on, or used, is no longer the buyer's to give back.

    Nor is one at a series' price: the nights that stayed would keep a price that was for all of them.
    """
    deadline = cancellation_deadline(show)
    return (
        deadline is not None
        and now < deadline
        and not any(ticket.holder_token or ticket.admitted_at or ticket.line.series_id for ticket in tickets)
    )

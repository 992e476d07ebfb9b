"""A letter before it is laid out: its words, and what goes with them."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

from django.utils import timezone
from django.utils.translation import gettext as _

from bookings.models import Booking, WaitlistEntry
from bookings.tickets.wallets import Wallet
from venues.models import Show


class Link(NamedTuple):
    label: str
    path: str
    note: str = ""


@dataclass
class Letter:
    subject: str
    heading: str
    paragraphs: list[str]
    wallet: Wallet | None = None
    button: str = ""
    list_tickets: bool = False
    attach_tickets: bool = False
    attach_calendar: bool = False
    links: list[Link] = field(default_factory=list)
    # Only where it is not the address in the row.
    to: str = ""


def draft(reader: Wallet | WaitlistEntry, heading: str, *paragraphs: str, **options: Any) -> Letter:
    """A letter about the reader's show, which links to their own page. Empty paragraphs are left out."""
    show = reader.booking.show if isinstance(reader, Wallet) else reader.show
    subject = _("%(heading)s: %(show)s") % {"heading": heading, "show": show}
    texts = list(filter(None, paragraphs))
    if isinstance(reader, Wallet):
        button = _("See your ticket") if reader.line_id else _("See your booking")
        return Letter(subject, heading, texts, reader, button, **options)
    link = Link(str(show), reader.get_absolute_url(), _("Your page on the waitlist"))
    return Letter(subject, heading, texts, links=[link])


def is_off(wallet: Wallet) -> bool:
    return wallet.booking.show.status == Show.Status.CANCELLED


def is_held(wallet: Wallet) -> bool:
    return wallet.booking.status == Booking.Status.HELD and wallet.booking.expires_at > timezone.now()

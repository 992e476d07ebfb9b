"""Writes out a mail from its outbox row, as text and as HTML, with its attachments."""

import hashlib
from email.mime.text import MIMEText
from email.utils import formataddr, formatdate, parseaddr
from typing import Any
from urllib.parse import urlsplit

from django.conf import settings
from django.core.mail import EmailMultiAlternatives
from django.template.loader import render_to_string
from django.utils import translation
from django.utils.translation import gettext as _

from bookings.mail.letters import Letter, letter_for
from bookings.models import Booking, Mail
from bookings.tickets import calendars
from bookings.tickets.phrases import extras_of, long_date, one_line, ticket_kind, where
from bookings.tickets.wallets import calendar_file, tickets_pdf
from venues.emails import ascii_email
from venues.models import Show
from venues.organiser import Organiser, current_organiser
from venues.regions import without_region


def write_letter(mail: Mail) -> EmailMultiAlternatives | None:
    """None if there is nothing to say."""
    with translation.override(mail.language):
        if not (letter := letter_for(mail)):
            return None
        organiser = current_organiser()
        context = _context(letter, organiser)
        name, address = parseaddr(settings.DEFAULT_FROM_EMAIL)
        message = EmailMultiAlternatives(
            subject=_header_text(letter.subject),
            body=render_to_string("mail/letter.txt", context),
            from_email=formataddr((_header_text(name or organiser.name), ascii_email(address))),
            to=[ascii_email(letter.to or mail.to)],
            reply_to=[ascii_email(organiser.email)] if organiser.email else [],
            headers={
                "Message-ID": message_id(mail),
                "Date": formatdate(usegmt=True),
                "Content-Language": without_region(mail.language),
                # Keeps out-of-office replies away.
                "Auto-Submitted": "auto-generated",
            },
        )
        message.attach_alternative(render_to_string("mail/letter.html", context), "text/html")
        if letter.wallet and letter.attach_tickets:
            message.attach(_("tickets.pdf"), tickets_pdf(letter.wallet), "application/pdf")
        if letter.wallet and letter.attach_calendar:
            message.attach(_calendar_part(calendar_file(letter.wallet)))
        return message


def message_id(mail: Mail) -> str:
    unique = hashlib.sha256(f"{mail.key}:{mail.created_at}".encode()).hexdigest()[:32]
    return f"<{unique}@{urlsplit(settings.SITE_URL).hostname}>"


def _context(letter: Letter, organiser: Organiser) -> dict[str, Any]:
    context: dict[str, Any] = {
        "letter": letter,
        "organiser": organiser,
        "site_name": organiser.name,
        "accent": organiser.accent.on_light,
        "site_url": settings.SITE_URL,
        "language": without_region(translation.get_language()),
    }
    if wallet := letter.wallet:
        show = wallet.booking.show
        context |= {"title": show.production.title, "when": long_date(show), "where": where(show)}
        context["reference"] = "" if wallet.line_id else wallet.booking.reference
        context["url"] = settings.SITE_URL + wallet.path if letter.button else ""
        if letter.list_tickets:
            context["tickets"] = [(ticket, ticket_kind(ticket.line)) for ticket in wallet.tickets]
        if not wallet.line_id and (letter.list_tickets or _is_waiting(wallet.booking)):
            context["extras"] = extras_of(wallet.booking)
    return context


def _is_waiting(booking: Booking) -> bool:
    return booking.status == Booking.Status.HELD and booking.show.status != Show.Status.CANCELLED


def _calendar_part(content: bytes) -> MIMEText:
    """Mail programs offer to add the entry only if the part's type names the method."""
    part = MIMEText(content.decode(), "calendar", "utf-8")
    part.replace_header("Content-Type", calendars.content_type(content))
    part.add_header("Content-Disposition", "attachment", filename=_("calendar.ics"))
    return part


def _header_text(text: str) -> str:
    """One line, in which nothing looks like an encoded word that a mail program would decode."""
    return one_line(text).replace("=?", "=\N{WORD JOINER}?")

"""Writes out a mail from its outbox row, as text and as HTML, with its attachments."""

import hashlib
from email.mime.text import MIMEText
from email.utils import formataddr, formatdate, parseaddr
from functools import partial
from typing import Any
from urllib.parse import urlsplit

from django.conf import settings
from django.core.mail import EmailMultiAlternatives
from django.template.loader import render_to_string
from django.utils import translation
from django.utils.translation import gettext as _

from bookings.invoices import papers
from bookings.mail.letters import Letter, letter_for
from bookings.models import Booking, Mail
from bookings.tickets import calendars, order_wallets
from bookings.tickets.gates import gate_in_words
from bookings.tickets.order_wallets import Season, gift_card_name
from bookings.tickets.phrases import extras_of, long_date, one_line, ticket_kind, where
from bookings.tickets.wallets import Wallet, calendar_file, tickets_pdf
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
        _attach(message, letter)
        return message


def _attach(message: EmailMultiAlternatives, letter: Letter) -> None:
    if wallet := letter.wallet:
        tickets, calendar = partial(tickets_pdf, wallet), partial(calendar_file, wallet)
    elif order := letter.order:
        tickets, calendar = (
            partial(order_wallets.tickets_pdf, order),
            partial(order_wallets.calendar_file, order),
        )
    if letter.attach_tickets:
        message.attach(_("tickets.pdf"), tickets(), "application/pdf")
    if letter.attach_calendar:
        message.attach(_calendar_part(calendar()))
    if letter.invoice:
        message.attach(
            papers.file_name(letter.invoice), papers.invoice_pdf(letter.invoice), "application/pdf"
        )
    for item in letter.order.gift_cards if letter.order and letter.attach_gift_cards else ():
        message.attach(gift_card_name(item), order_wallets.gift_card_pdf(item), "application/pdf")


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
        context["reference"] = "" if wallet.line_id else wallet.booking.reference
        context["url"] = settings.SITE_URL + wallet.path if letter.button else ""
        context["blocks"] = [_block(wallet, list_tickets=letter.list_tickets)]
    elif order := letter.order:
        context["order_reference"] = order.order.reference
        context["url"] = settings.SITE_URL + order.order.get_absolute_url() if letter.button else ""
        seasons = [_season_block(each) for each in order.seasons if each.tickets]
        singles = [_block(each, list_tickets=True) for each in order.singles if each.tickets]
        context["blocks"] = seasons + singles if letter.list_tickets else []
    return context


def _block(wallet: Wallet, *, list_tickets: bool) -> dict[str, Any]:
    show = wallet.booking.show
    block: dict[str, Any] = {"title": show.production.title, "when": long_date(show), "where": where(show)}
    if list_tickets:
        block["tickets"] = [
            (ticket, ticket_kind(ticket.line), gate_in_words(show, ticket.line)) for ticket in wallet.tickets
        ]
    if not wallet.line_id and (list_tickets or _is_waiting(wallet.booking)):
        block["extras"] = extras_of(wallet.booking)
    return block


def _season_block(season: Season) -> dict[str, Any]:
    return {
        "title": season.series.production.title,
        "when": season.series.when,
        "where": where(season.series),
        "tickets": [
            (ticket, ticket_kind(ticket), gate_in_words(season.series, ticket)) for ticket in season.tickets
        ],
        "dates": [booking.show for booking in season.standing_nights],
    }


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

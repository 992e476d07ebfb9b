"""Writes out a mail from its outbox row, as text and as HTML."""

import hashlib
from email.utils import formataddr, parseaddr
from typing import Any
from urllib.parse import urlsplit

from django.conf import settings
from django.core.mail import EmailMultiAlternatives
from django.template.loader import render_to_string
from django.utils import translation
from django.utils.translation import gettext as _

from bookings.models import Mail, Ticket
from venues.money import format_money


def write_letter(mail: Mail) -> EmailMultiAlternatives:
    with translation.override(mail.language):
        letter = _content(mail)
        name, address = parseaddr(settings.DEFAULT_FROM_EMAIL)
        unique = hashlib.sha256(f"{mail.key}:{mail.created_at}".encode()).hexdigest()[:32]
        message = EmailMultiAlternatives(
            subject=" ".join(letter["subject"].split()),
            body=render_to_string("mail/letter.txt", letter),
            from_email=formataddr((name or settings.SITE_NAME, address)),
            to=[mail.to],
            headers={"Message-ID": f"<{unique}@{urlsplit(settings.SITE_URL).hostname}>"},
        )
        return message


def _content(mail: Mail) -> dict[str, Any]:
    booking = mail.booking
    assert booking
    link = settings.SITE_URL + booking.get_absolute_url()
    if mail.kind == Mail.Kind.CONFIRMED:
        tickets = booking.tickets.filter(status=Ticket.Status.VALID)
        return {"subject": _("Your tickets: %s") % booking.show, "lines": [*map(str, tickets), link]}
    amount = format_money(mail.refund.amount_minor if mail.refund else mail.amount_minor, booking.currency)
    why = [mail.refund.get_reason_display()] if mail.refund else []
    lines = [*why, _("We are refunding %s.") % amount, link]
    return {"subject": _("Your refund: %s") % booking.show, "lines": lines}

"""A gift card: one A5 page, lying on its side."""

from urllib.parse import urlsplit

from django.conf import settings
from django.utils.translation import gettext as _

from bookings.models import Item
from bookings.tickets.pdf.document import MUTED, PAPER, Document, Style, fit
from bookings.tickets.pdf.fonts import BOLD, DISPLAY
from bookings.tickets.pdf.tickets import LABEL, MARGIN, band
from bookings.tickets.pdf.typesetter import without_missing_symbols
from venues.money import format_money
from venues.organiser import current_organiser

WIDTH, HEIGHT = 595, 420
INNER = WIDTH - 2 * MARGIN
WORDS_TOP, CODE_TOP = 76, 304


def draw_gift_card(item: Item, amount_minor: int) -> bytes:
    assert item.card
    document = Document(title=_("Gift card"), width=WIDTH, height=HEIGHT)
    document.add_page()
    band(document, "")
    amount = format_money(amount_minor, item.currency)
    recipient, message = map(without_missing_symbols, [item.recipient, item.message])
    words = [
        fit(
            _("A gift for %s") % recipient if recipient else _("Gift card"),
            Style(24, DISPLAY),
            INNER,
            32,
        ),
        fit(amount, Style(64, DISPLAY, current_organiser().accent.on_light), INNER, 82),
        *([fit(message, Style(14), INNER, 80)] if message else []),
    ]
    y = (WORDS_TOP + CODE_TOP - 12 - sum(each.height + 4 for each in words)) / 2
    for each in words:
        y = document.write(each, MARGIN, y, "centre") + 4

    document.boxes(PAPER, (MARGIN, CODE_TOP, INNER, 62))
    document.write(fit(_("Gift card number").upper(), LABEL, INNER, 10), MARGIN, CODE_TOP + 10, "centre")
    document.write(fit(item.card.printed_code, Style(24, BOLD), INNER, 32), MARGIN, CODE_TOP + 23, "centre")
    how = _(
        "Enter the number when you book at %s, or bring it to the box office. What is left stays on the card."
    )
    advice = fit(how % urlsplit(settings.SITE_URL).netloc, Style(9, colour=MUTED), INNER, 26)
    document.write(advice, MARGIN, CODE_TOP + 74, "centre")
    return document.finish()

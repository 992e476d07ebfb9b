"""Sets a receipt, an invoice or a credit note on A4 pages."""

from django.utils.translation import gettext as _

from bookings.tickets.pdf.document import INK, MUTED, Document, Style, fit, logo_size
from bookings.tickets.pdf.fonts import BOLD, DISPLAY
from bookings.tickets.phrases import ReceiptHead, ReceiptRow, long_date, seller_lines
from venues.organiser import current_organiser

WIDTH, HEIGHT, MARGIN = 595, 842, 56
INNER, AMOUNT_WIDTH = WIDTH - 2 * MARGIN, 120
LABEL, BODY, NOTE = Style(8, BOLD, MUTED), Style(10.5), Style(9, colour=MUTED)
# A heading starts a new page unless its first row fits under it.
HEADING_ROOM = 90


def draw_receipt(head: ReceiptHead, parts: list[tuple[str, list[ReceiptRow]]]) -> bytes:
    document = Document(title=_name_of(head), width=WIDTH, height=HEIGHT)
    document.add_page()
    y = _heading(document, head)
    for heading, rows in parts:
        y = _make_room(document, head, y + 22, HEADING_ROOM)
        y = document.write(fit(heading.upper(), LABEL, INNER, 10), MARGIN, y) + 5
        for row in rows:
            y = _row(document, head, row, y)
    y += 18
    for line in head.footer:
        text = fit(line, NOTE, INNER, 120)
        y = document.write(text, MARGIN, _make_room(document, head, y, text.height))
    return document.finish()


def _name_of(head: ReceiptHead) -> str:
    return f"{head.title} {head.reference}" if head.title else _("Receipt %s") % head.reference


def _heading(document: Document, head: ReceiptHead) -> float:
    half = INNER / 2 - 10
    organiser = current_organiser()
    document.boxes(organiser.accent.on_light, (0, 0, WIDTH, 10))
    if logo := organiser.logo:
        document.logo(logo, WIDTH - MARGIN - logo_size(logo)[0], MARGIN + 6)
    top = document.write(fit(head.title or _("Receipt"), Style(32, DISPLAY), INNER, 42), MARGIN, MARGIN)
    top = document.write(fit(head.issued, Style(10.5, colour=MUTED), INNER, 14), MARGIN, top) + 24
    seller = list(head.seller) or seller_lines(head.venue)
    y = max(
        _block(document, _("Seller"), seller, MARGIN, top, half),
        _block(document, _("Buyer"), head.buyer, WIDTH - MARGIN - half, top, half),
    )
    if not (show := head.show):
        return y
    about = [show.production.title, long_date(show), show.venue.name if organiser.address else ""]
    return _block(document, _("Show"), about, MARGIN, y + 16, INNER)


def _block(document: Document, label: str, texts: list[str], x: float, y: float, width: float) -> float:
    if any(texts):
        y = document.write(fit(label.upper(), LABEL, width, 10), x, y) + 2
    for index, text in enumerate(filter(None, texts)):
        y = document.write(fit(text, BODY if index else Style(11, BOLD), width, 56), x, y) + 1
    return y


def _row(document: Document, head: ReceiptHead, row: ReceiptRow, y: float) -> float:
    style, width = Style(12, BOLD) if row.is_sum else BODY, INNER - AMOUNT_WIDTH - 10
    texts = [fit(row.text, style, width, 30), *([fit(row.note, NOTE, width, 24)] if row.note else [])]
    y = _make_room(document, head, y, sum(text.height for text in texts) + 12)
    if row.is_sum:
        document.rule(MARGIN, y, INNER, INK)
    else:
        document.rule(MARGIN, y, INNER)
    y += 6
    document.write(fit(row.amount, style, AMOUNT_WIDTH, 15), WIDTH - MARGIN - AMOUNT_WIDTH, y, "right")
    for text in texts:
        y = document.write(text, MARGIN, y)
    return y + 6


def _make_room(document: Document, head: ReceiptHead, y: float, height: float) -> float:
    if y + height <= HEIGHT - MARGIN:
        return y
    document.add_page()
    continued = _("%s, continued") % _name_of(head)
    return document.write(fit(continued, NOTE, INNER, 12), MARGIN, MARGIN) + 12

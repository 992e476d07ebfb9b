"""Tickets: an A5 page each, which fills a phone's screen and prints on A4 or Letter."""

from collections.abc import Sequence

from django.utils.translation import gettext as _

from bookings.models import Booking, Line, Ticket
from bookings.tickets import qr
from bookings.tickets.pdf.document import BLACK, MUTED, PAPER, WHITE, Document, Style, fit, logo_size
from bookings.tickets.pdf.fonts import BOLD, DISPLAY
from bookings.tickets.phrases import extras_of, long_date, ticket_kind
from venues.models import Show
from venues.money import format_money
from venues.organiser import Organiser, current_organiser

WIDTH, HEIGHT, MARGIN = 420, 595, 32
INNER = WIDTH - 2 * MARGIN
PLACE_TOP, PLACE_HEIGHT, STUB_TOP = 246, 96, 364
# The title gives up this much room on a ticket that lists extras.
EXTRAS_HEIGHT = 40
MODULE = 7
LABEL = Style(8, BOLD, MUTED)


def draw_tickets(booking: Booking, tickets: Sequence[Ticket]) -> bytes:
    document = Document(title=_("Tickets: %s") % booking.show, width=WIDTH, height=HEIGHT)
    organiser = current_organiser()
    # Only once, so that they are not handed out twice, and never on a ticket that was passed on.
    with_extras = next((ticket for ticket in tickets if not ticket.holder_token), None)
    for number, ticket in enumerate(tickets, 1):
        extras = extras_of(booking) if ticket is with_extras else []
        place_top = PLACE_TOP - (EXTRAS_HEIGHT if extras else 0)
        document.add_page()
        count = _("Ticket %(number)d of %(count)d") % {"number": number, "count": len(tickets)}
        _heading(document, organiser, booking.show, count if len(tickets) > 1 else _("Admits one"), place_top)
        _place(document, ticket.line, place_top)
        if extras:
            _extras(document, extras, place_top + PLACE_HEIGHT + 10)
        _stub(document, booking, ticket)
    return document.finish()


def _brand(document: Document, organiser: Organiser) -> None:
    indent = 0.0
    if logo := organiser.logo:
        width, height = logo_size(logo)
        document.logo(logo, MARGIN, 31 - height / 2)
        if logo.is_wordmark:
            return
        indent = width + 14
    name = fit(organiser.name, Style(16, DISPLAY, WHITE), INNER - 100 - indent, 30)
    document.write(name, MARGIN + indent, 32 - name.height / 2)


def _heading(document: Document, organiser: Organiser, show: Show, count: str, bottom: float) -> None:
    accent = organiser.accent.on_light
    document.boxes(accent, (0, 0, WIDTH, 60))
    _brand(document, organiser)
    document.write(fit(count, Style(10, colour=WHITE), 96, 14), WIDTH - MARGIN - 96, 26, "right")

    when = fit(long_date(show), Style(14, BOLD, accent), INNER, 18)
    venue = fit(show.venue.name, Style(12, BOLD), INNER, 26)
    address = fit(show.venue.address, Style(10, colour=MUTED), INNER, 26)
    below = when.height + venue.height + (address.height if show.venue.address else 0) + 12
    room = bottom - 60
    title = fit(show.production.title, Style(36, DISPLAY), INNER, room - below - 32)
    y = document.write(title, MARGIN, 60 + (room - title.height - below) / 2)
    y = document.write(when, MARGIN, y + 6)
    document.write(address, MARGIN, document.write(venue, MARGIN, y + 6))


def _place(document: Document, line: Line, top: float) -> None:
    if seat := line.seat:
        cells = [(_("Section"), seat.section.name)]
        if seat.row_label or seat.row:
            cells.append(_numbered(_("Row"), seat.row, seat.row_label))
        cells.append(_numbered(_("Seat"), seat.number, seat.seat_label))
    else:
        cells = [(_("Standing"), line.zone.name)]
    narrow, gap, padding = 86, 4, 12
    x = MARGIN
    for index, (label, value) in enumerate(cells):
        width = narrow if index else INNER - (len(cells) - 1) * (narrow + gap)
        document.boxes(PAPER, (x, top, width, PLACE_HEIGHT))
        inner = width - 2 * padding
        document.write(fit(label.upper(), LABEL, inner, 20), x + padding, top + 12)
        text = fit(value, Style(40 if index else 26, BOLD), inner, 56, whole_words=True)
        document.write(text, x + padding, top + 58 - text.height / 2)
        x += width + gap


def _extras(document: Document, extras: list[str], top: float) -> None:
    y = document.write(fit(_("Extras").upper(), LABEL, INNER, 10), MARGIN, top)
    document.write(fit(" · ".join(extras), Style(12), INNER, STUB_TOP - 6 - y), MARGIN, y)


def _numbered(usual: str, number: str, own_wording: str) -> tuple[str, str]:
    """A heading and a value. A plan may have its own wording, such as "Table 4"."""
    if not own_wording:
        return usual, number
    heading, _space, last = own_wording.rpartition(" ")
    return (heading, number) if last == number else ("", own_wording)


def _stub(document: Document, booking: Booking, ticket: Ticket) -> None:
    document.rule(0, STUB_TOP, WIDTH, MUTED, dashed=True)
    side = qr.MODULES * MODULE
    clear = qr.QUIET_ZONE * MODULE
    left, top = WIDTH - MARGIN - side, STUB_TOP + clear + 1
    bars = [
        (left + x * MODULE, top + y * MODULE, n * MODULE, MODULE) for x, y, n in qr.dark_bars(ticket.code)
    ]
    document.boxes(BLACK, *bars)

    facts = [(_("Name"), ticket.holder_name or booking.name)]
    if ticket.holder_token:
        facts.append((_("Ticket"), ticket_kind(ticket.line)))
    else:
        price = format_money(ticket.line.price_minor, booking.currency)
        facts += [(_("Ticket"), f"{ticket_kind(ticket.line)} · {price}"), (_("Booking"), booking.reference)]
    width, y = left - clear - MARGIN, top - 2.0
    for (label, value), height in zip(facts, (40, 26, 15), strict=False):
        if value:
            y = document.write(fit(label.upper(), LABEL, width, 10), MARGIN, y)
            y = document.write(fit(value, Style(12), width, height), MARGIN, y) + 6
    code = fit(ticket.printed_code, Style(16, BOLD), width, 20)
    document.write(code, MARGIN, top + side - 15)
    advice = _("Show this code at the door, on your phone or on paper. It admits one person, once.")
    document.write(fit(advice, Style(8, colour=MUTED), INNER, 10), MARGIN, HEIGHT - 26)

"""Tickets: an A5 page each, which fills a phone's screen and prints on A4 or Letter."""

from collections.abc import Sequence

from django.utils.translation import gettext as _

from bookings.models import Booking, Line, Order, SeasonTicket, Ticket
from bookings.tickets import qr
from bookings.tickets.gates import gate_in_words
from bookings.tickets.pdf.document import BLACK, MUTED, PAPER, WHITE, Document, Style, fit, logo_size
from bookings.tickets.pdf.fonts import BOLD, DISPLAY
from bookings.tickets.phrases import extras_of, long_date, ticket_kind
from venues.models import Series, Show
from venues.money import format_price
from venues.organiser import Organiser, current_organiser

WIDTH, HEIGHT, MARGIN = 420, 595, 32
INNER = WIDTH - 2 * MARGIN
PLACE_TOP, PLACE_HEIGHT, STUB_TOP = 246, 96, 364
# The title gives up this much room on a ticket that lists extras.
EXTRAS_HEIGHT = 40
# The place gives up this much room on a ticket that names a gate.
GATE_HEIGHT = 28
MODULE = 7
DATES_PER_PAGE = 12
LABEL = Style(8, BOLD, MUTED)


def draw_tickets(booking: Booking, tickets: Sequence[Ticket]) -> bytes:
    document = Document(title=_("Tickets: %s") % booking.show, width=WIDTH, height=HEIGHT)
    _tickets(document, booking, tickets)
    return document.finish()


def draw_order(
    order: Order,
    singles: Sequence[tuple[Booking, Sequence[Ticket]]],
    seasons: Sequence[tuple[Series, Sequence[SeasonTicket], Sequence[Booking]]],
) -> bytes:
    """Each season's tickets and its list of dates, then the tickets for single shows."""
    document = Document(title=_("Tickets: %s") % order.reference, width=WIDTH, height=HEIGHT)
    for series, tickets, nights in seasons:
        for ticket in tickets:
            document.add_page()
            _heading(document, series, series.when, series.get_kind_display(), PLACE_TOP)
            _place(document, series, ticket, PLACE_TOP)
            facts = [
                (_("Name"), order.name),
                (_("Ticket"), ticket_kind(ticket)),
                (_("Order"), order.reference),
            ]
            _stub(document, ticket, facts, on_season_ticket=True)
        _dates(document, series, nights)
    for booking, own in singles:
        _tickets(document, booking, own)
    return document.finish()


def _tickets(document: Document, booking: Booking, tickets: Sequence[Ticket]) -> None:
    # Only once, so that they are not handed out twice, and never on a ticket that was passed on.
    with_extras = next((ticket for ticket in tickets if not ticket.holder_token), None)
    for number, ticket in enumerate(tickets, 1):
        extras = extras_of(booking) if ticket is with_extras else []
        place_top = PLACE_TOP - (EXTRAS_HEIGHT if extras else 0)
        document.add_page()
        count = _("Ticket %(number)d of %(count)d") % {"number": number, "count": len(tickets)}
        corner = count if len(tickets) > 1 else _("Admits one")
        _heading(document, booking.show, long_date(booking.show), corner, place_top)
        _place(document, booking.show, ticket.line, place_top)
        if extras:
            _extras(document, extras, place_top + PLACE_HEIGHT + 10)
        _stub(document, ticket, _facts(booking, ticket), on_season_ticket=ticket.is_on_season_ticket)


def _facts(booking: Booking, ticket: Ticket) -> list[tuple[str, str]]:
    name = (_("Name"), ticket.holder_name or ticket.line.guest_name or booking.name)
    if ticket.holder_token:
        return [name, (_("Ticket"), ticket_kind(ticket.line))]
    price = format_price(ticket.line.price_minor, booking.currency)
    return [name, (_("Ticket"), f"{ticket_kind(ticket.line)} · {price}"), (_("Booking"), booking.reference)]


def _dates(document: Document, series: Series, nights: Sequence[Booking]) -> None:
    for start in range(0, len(nights), DATES_PER_PAGE):
        document.add_page()
        band(document, _("Your dates"))
        y = document.write(fit(series.production.title, Style(20, DISPLAY), INNER, 28), MARGIN, 78) + 10
        for booking in nights[start : start + DATES_PER_PAGE]:
            document.rule(MARGIN, y, INNER)
            document.write(fit(booking.show.production.title, Style(11, BOLD), INNER, 15), MARGIN, y + 4)
            document.write(fit(long_date(booking.show), Style(10, colour=MUTED), INNER, 13), MARGIN, y + 19)
            y += 37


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


def band(document: Document, corner: str) -> None:
    """The top of a page, with the organiser's name."""
    organiser = current_organiser()
    document.boxes(organiser.accent.on_light, (0, 0, document.width, 60))
    _brand(document, organiser)
    document.write(fit(corner, Style(10, colour=WHITE), 96, 14), document.width - MARGIN - 96, 26, "right")


def _heading(document: Document, show: Show, date: str, corner: str, bottom: float) -> None:
    band(document, corner)

    when = fit(date, Style(14, BOLD, current_organiser().accent.on_light), INNER, 18)
    venue = fit(show.venue.name, Style(12, BOLD), INNER, 26)
    address = fit(show.venue.address, Style(10, colour=MUTED), INNER, 26)
    below = when.height + venue.height + (address.height if show.venue.address else 0) + 12
    room = bottom - 60
    title = fit(show.production.title, Style(36, DISPLAY), INNER, room - below - 32)
    y = document.write(title, MARGIN, 60 + (room - title.height - below) / 2)
    y = document.write(when, MARGIN, y + 6)
    document.write(address, MARGIN, document.write(venue, MARGIN, y + 6))


def _place(document: Document, show: Show, line: Line | SeasonTicket, top: float) -> None:
    if seat := line.seat:
        cells = [(_("Section"), seat.section.name)]
        if seat.row_label or seat.row:
            cells.append(_numbered(_("Row"), seat.row, seat.row_label))
        cells.append(_numbered(_("Seat"), seat.number, seat.seat_label))
    else:
        cells = [(_("Standing"), line.zone.name)]
    narrow, gap, padding = 86, 4, 12
    gate = gate_in_words(show, line)
    height, label_top = (PLACE_HEIGHT - GATE_HEIGHT, 7) if gate else (PLACE_HEIGHT, 12)
    value_height, value_middle = (40, 46) if gate else (56, 58)
    x = MARGIN
    for index, (label, value) in enumerate(cells):
        width = narrow if index else INNER - (len(cells) - 1) * (narrow + gap)
        document.boxes(PAPER, (x, top, width, height))
        inner = width - 2 * padding
        document.write(fit(label.upper(), LABEL, inner, 20), x + padding, top + label_top)
        text = fit(value, Style(40 if index else 26, BOLD), inner, value_height, whole_words=True)
        document.write(text, x + padding, top + value_middle - text.height / 2)
        x += width + gap
    if gate:
        document.boxes(PAPER, (MARGIN, top + height + gap, INNER, GATE_HEIGHT))
        text = fit(gate, Style(16, BOLD), INNER - 2 * padding, GATE_HEIGHT - 2)
        document.write(text, MARGIN + padding, top + height + gap + (GATE_HEIGHT - text.height) / 2)


def _extras(document: Document, extras: list[str], top: float) -> None:
    y = document.write(fit(_("Extras").upper(), LABEL, INNER, 10), MARGIN, top)
    document.write(fit(" · ".join(extras), Style(12), INNER, STUB_TOP - 6 - y), MARGIN, y)


def _numbered(usual: str, number: str, own_wording: str) -> tuple[str, str]:
    """A heading and a value. A plan may have its own wording, such as "Table 4"."""
    if not own_wording:
        return usual, number
    heading, _space, last = own_wording.rpartition(" ")
    return (heading, number) if last == number else ("", own_wording)


def _stub(
    document: Document, ticket: Ticket | SeasonTicket, facts: list[tuple[str, str]], *, on_season_ticket: bool
) -> None:
    document.rule(0, STUB_TOP, WIDTH, MUTED, dashed=True)
    side = qr.MODULES * MODULE
    clear = qr.QUIET_ZONE * MODULE
    left, top = WIDTH - MARGIN - side, STUB_TOP + clear + 1
    bars = [
        (left + x * MODULE, top + y * MODULE, n * MODULE, MODULE)
        for x, y, n in qr.dark_bars(ticket.door_code)
    ]
    document.boxes(BLACK, *bars)

    width, y = left - clear - MARGIN, top - 2.0
    for (label, value), height in zip(facts, (40, 26, 15), strict=False):
        if value:
            y = document.write(fit(label.upper(), LABEL, width, 10), MARGIN, y)
            y = document.write(fit(value, Style(12), width, height), MARGIN, y) + 6
    code = fit(ticket.printed_code, Style(16, BOLD), width, 20)
    document.write(code, MARGIN, top + side - 15)
    advice = _("Show this code at the door, on your phone or on paper. It admits one person, once.")
    if on_season_ticket:
        advice = _(
            "Show this code at the door, on your phone or on paper. It admits one person to each show."
        )
    document.write(fit(advice, Style(8, colour=MUTED), INNER, 10), MARGIN, HEIGHT - 26)

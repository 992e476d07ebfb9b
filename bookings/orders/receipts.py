"""What a receipt says. Every figure is a stored amount, or a sum of stored amounts."""

from django.utils import translation
from django.utils.translation import gettext as _

from bookings.models import Booking, ExtraLine, LedgerEntry, Line, Refund, Ticket
from bookings.orders.refund_plans import BookingRefund, earlier_refund_in_words, refunds_of, state_of
from bookings.tickets.phrases import ReceiptRow as Row
from bookings.tickets.phrases import short_date, ticket_kind
from venues.money import format_money, format_rate


def receipt_pdf(booking: Booking) -> bytes:
    """In the booking's language, whoever asks for it."""
    from bookings.tickets.pdf.receipt import draw_receipt

    with translation.override(booking.language):
        return draw_receipt(booking, receipt_parts(booking))


def receipt_parts(booking: Booking) -> list[tuple[str, list[Row]]]:
    lines = list(booking.lines.select_related("zone", "seat__section", "ticket_type"))
    extras = list(booking.extra_lines.select_related("variant__extra"))
    refunds = refunds_of(booking)
    void = _("Refunded") if state_of(refunds) == "done" else _("Cancelled")
    ticket_rows, extra_rows = _tickets(booking, lines, void), _extras(booking, extras, void)
    price = format_money(booking.total_minor, booking.currency)
    total = Row(_("Total"), price, earlier_refund_in_words(booking), is_sum=True)
    (extra_rows or ticket_rows).append(total)
    parts = [
        (_("Tickets"), ticket_rows),
        (_("Extras"), extra_rows),
        (_("Included in the total"), _included(booking, lines, extras)),
        (_("Payments and refunds"), _money(booking, refunds)),
    ]
    return [(heading, rows) for heading, rows in parts if rows]


def _tickets(booking: Booking, lines: list[Line], void: str) -> list[Row]:
    words: dict[str, str] = {Ticket.Status.REFUNDED: void, Ticket.Status.EXCHANGED: _("Exchanged")}
    gone = dict(booking.tickets.filter(status__in=words).values_list("line_id", "status"))
    rows = []
    for line in lines:
        note = ticket_kind(line) + (f" · {words[gone[line.id]]}" if line.id in gone else "")
        rows.append(Row(str(line), format_money(line.price_minor, booking.currency), note))
    return rows


def _extras(booking: Booking, extras: list[ExtraLine], void: str) -> list[Row]:
    return [
        Row(str(extra), format_money(extra.price_minor, booking.currency), void if extra.refunded else "")
        for extra in extras
    ]


def _included(booking: Booking, lines: list[Line], extras: list[ExtraLine]) -> list[Row]:
    rows = []
    if fees := sum(line.fee_minor for line in lines):
        rows.append(Row(_("Fees"), format_money(fees, booking.currency)))
    everything: list[Line | ExtraLine] = [*lines, *extras]
    for rate in sorted({line.tax_rate for line in everything}):
        taxed = [line for line in everything if line.tax_rate == rate]
        tax = sum(line.tax_minor for line in taxed)
        net = format_money(sum(line.price_minor for line in taxed) - tax, booking.currency)
        text = _("Tax at %s%%") % format_rate(rate)
        rows.append(Row(text, format_money(tax, booking.currency), _("On %s before tax") % net))
    return rows


def _money(booking: Booking, refunds: list[BookingRefund]) -> list[Row]:
    entries = list(booking.entries.select_related("payment"))
    rows = [_entry_row(each, booking) for each in entries if not each.refund_id]
    for refund, amount_minor, _way, reason in refunds:
        note = f"{short_date(refund.created_at, booking.show)} · {refund.get_method_display()} · {reason}"
        text = _("Refund, still to be paid") if refund.status in Refund.UNFINISHED else _("Refund")
        rows.append(Row(text, format_money(-amount_minor, refund.payment.currency), note))
    if any(each.amount_minor < 0 for each in entries):
        # A payment that bought nothing went back whole, and may have been in another currency.
        kept = sum(each.amount_minor for each in entries if each.payment.applied)
        rows.append(Row(_("Paid after refunds"), format_money(kept, booking.currency), is_sum=True))
    return rows


def _entry_row(entry: LedgerEntry, booking: Booking) -> Row:
    text = _("Payment")
    if entry.kind == LedgerEntry.Kind.EXCHANGE:
        text = _("Exchanged tickets") if entry.amount_minor > 0 else _("Used for an exchange")
    note = f"{short_date(entry.at, booking.show)} · {entry.payment.get_method_display()}"
    return Row(text, format_money(entry.amount_minor, entry.payment.currency), note)

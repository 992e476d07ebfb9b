"""What a receipt says. Every figure is a stored amount, or a sum of stored amounts."""

from collections import Counter
from collections.abc import Sequence

from django.utils import translation
from django.utils.translation import gettext as _

from bookings.models import Booking, ExtraLine, Item, LedgerEntry, Line, Refund, Ticket
from bookings.orders import ledger
from bookings.orders.refund_plans import BookingRefund, earlier_refund_in_words, refunds_of, state_of
from bookings.tickets.order_wallets import OrderWallet
from bookings.tickets.phrases import ReceiptHead, short_date, ticket_kind
from bookings.tickets.phrases import ReceiptRow as Row
from venues.models import Venue
from venues.money import format_money, format_rate
from venues.times import DAY, format_local

_NAMED = ("zone", "seat__section", "ticket_type", "series__production")


def receipt_pdf(booking: Booking) -> bytes:
    """In the booking's language, whoever asks for it."""
    from bookings.tickets.pdf.receipt import draw_receipt

    with translation.override(booking.language):
        assert booking.confirmed_at
        number = _("Receipt and booking number %s") % booking.reference
        issued = f"{number} · {short_date(booking.confirmed_at, booking.show)}"
        head = ReceiptHead(
            booking.reference, issued, [booking.name, booking.email], booking.show, booking.show.venue
        )
        return draw_receipt(head, receipt_parts(booking))


def order_receipt_pdf(wallet: OrderWallet) -> bytes:
    """In the order's language."""
    from bookings.tickets.pdf.receipt import draw_receipt

    order = wallet.order
    times = [
        *(each.booking.confirmed_at for each in wallet.wallets),
        *(each.paid_at for each in wallet.items),
    ]
    venue = next((each.booking.show.venue for each in wallet.wallets), None)
    with translation.override(order.language):
        number = _("Receipt and order number %s") % order.reference
        issued = f"{number} · {format_local(min(filter(None, times)), _zone_of(wallet), DAY)}"
        head = ReceiptHead(order.reference, issued, [order.name, order.email], None, venue)
        return draw_receipt(head, order_receipt_parts(wallet))


def _zone_of(wallet: OrderWallet) -> str:
    venue = (
        next((each.booking.show.venue for each in wallet.wallets), None)
        or Venue.objects.order_by("id").first()
    )
    return venue.timezone if venue else "UTC"


def order_receipt_parts(wallet: OrderWallet) -> list[tuple[str, list[Row]]]:
    currency, parts = wallet.order.currency, []
    lines: list[Line] = []
    extras: list[ExtraLine] = []
    for booking in (each.booking for each in wallet.wallets):
        own = list(booking.lines.select_related(*_NAMED))
        own_extras = list(booking.extra_lines.select_related("variant__extra")) if booking.has_addons else []
        rows = _tickets(booking, own, _("Cancelled")) + _extras(booking, own_extras, _("Cancelled"))
        if booking.credit_minor:
            rows.append(Row(_("Exchanged tickets"), format_money(-booking.credit_minor, currency)))
        parts.append((str(booking.show), rows))
        # An exchanged ticket's fee and tax went on to the one that took its place.
        gone = set(booking.tickets.filter(status=Ticket.Status.EXCHANGED).values_list("line", flat=True))
        lines += [line for line in own if line.id not in gone]
        extras += own_extras
    if wallet.items:
        rows = [Row(str(item), format_money(item.price_minor, currency)) for item in wallet.items]
        parts.append((wallet.items_heading, rows))
    parts[-1][1].append(Row(_("Total"), format_money(wallet.total_minor, currency), is_sum=True))
    parts.append((_("Included in the total"), _included(currency, lines, extras, wallet.items)))
    parts.append((_("Payments and refunds"), _order_money(wallet)))
    return [(heading, rows) for heading, rows in parts if rows]


def _order_money(wallet: OrderWallet) -> list[Row]:
    """Gift money is one payment for each booking, and is shown as one for each card and day."""
    zone, sums = _zone_of(wallet), Counter[tuple[str, str]]()
    entries = LedgerEntry.objects.filter(payment__order=wallet.order, payment__applied=True)
    entries = entries.exclude(item__kind=Item.Kind.INVOICE)
    for entry in entries.exclude(kind=LedgerEntry.Kind.EXCHANGE).select_related(
        "payment__gift_card", "refund"
    ):
        text, source = _("Payment"), entry.refund or entry.payment
        if entry.refund:
            text = _("Refund, still to be paid") if entry.refund.status in Refund.UNFINISHED else _("Refund")
        day = format_local(source.created_at, zone, DAY)
        note = f"{day} · {source.get_method_display()} {entry.payment.gift_card or ''}"
        sums[text, note.strip()] += entry.amount_minor
    rows = [
        Row(text, format_money(amount, wallet.order.currency), note)
        for (text, note), amount in sums.items()
        if amount
    ]
    if any(amount < 0 for amount in sums.values()):
        rows.append(
            Row(
                _("Paid after refunds"),
                format_money(sums.total(), wallet.order.currency),
                _resale_fees([each.booking for each in wallet.wallets]),
                is_sum=True,
            )
        )
    return rows


def receipt_parts(booking: Booking) -> list[tuple[str, list[Row]]]:
    lines = list(booking.lines.select_related(*_NAMED))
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
        (_("Included in the total"), _included(booking.currency, lines, extras)),
        (_("Payments and refunds"), _money(booking, refunds)),
    ]
    return [(heading, rows) for heading, rows in parts if rows]


def _tickets(booking: Booking, lines: list[Line], void: str) -> list[Row]:
    words: dict[str, str] = {Ticket.Status.REFUNDED: void, Ticket.Status.EXCHANGED: _("Exchanged")}
    gone = dict(booking.tickets.filter(status__in=words).values_list("line_id", "status"))
    rows = []
    for line in lines:
        notes = [ticket_kind(line), str(line.series or ""), words.get(gone.get(line.id, ""))]
        price = format_money(line.price_minor, booking.currency)
        rows.append(Row(str(line), price, " · ".join(filter(None, notes))))
    return rows


def _extras(booking: Booking, extras: list[ExtraLine], void: str) -> list[Row]:
    return [
        Row(str(extra), format_money(extra.price_minor, booking.currency), void if extra.refunded else "")
        for extra in extras
    ]


def _included(
    currency: str, lines: list[Line], extras: list[ExtraLine], items: Sequence[Item] = ()
) -> list[Row]:
    rows = []
    if fees := sum(line.fee_minor for line in lines):
        rows.append(Row(_("Fees"), format_money(fees, currency)))
    everything: list[Line | ExtraLine | Item] = [*lines, *extras]
    everything += [item for item in items if item.tax_rate]
    for rate in sorted({line.tax_rate for line in everything if line.price_minor}):
        taxed = [line for line in everything if line.tax_rate == rate]
        tax = sum(line.tax_minor for line in taxed)
        net = format_money(sum(line.price_minor for line in taxed) - tax, currency)
        text = _("Tax at %s%%") % format_rate(rate)
        rows.append(Row(text, format_money(tax, currency), _("On %s before tax") % net))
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
        rows.append(
            Row(
                _("Paid after refunds"),
                format_money(kept, booking.currency),
                _resale_fees([booking]),
                is_sum=True,
            )
        )
    return rows


def _resale_fees(bookings: Sequence[Booking]) -> str:
    if not (fees_minor := sum(map(ledger.resale_fees_minor, bookings))):
        return ""
    return _("Resale fees: %s") % format_money(fees_minor, bookings[0].currency)


def _entry_row(entry: LedgerEntry, booking: Booking) -> Row:
    text = _("Payment")
    if entry.kind == LedgerEntry.Kind.EXCHANGE:
        text = _("Exchanged tickets") if entry.amount_minor > 0 else _("Used for an exchange")
    note = f"{short_date(entry.at, booking.show)} · {entry.payment.get_method_display()}"
    return Row(text, format_money(entry.amount_minor, entry.payment.currency), note)

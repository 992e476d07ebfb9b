"""What a receipt says. Every figure is a stored amount, or a sum of stored amounts."""

from typing import NamedTuple

from django.utils.translation import gettext as _

from bookings.models import Booking, ExtraLine, Line, Payment, Refund, Ticket
from bookings.tickets.phrases import short_date, ticket_kind
from bookings.tickets.refund_trail import reason_of, refunds_of, state_of
from venues.money import format_money, format_rate


class Row(NamedTuple):
    text: str
    amount: str
    note: str = ""
    is_sum: bool = False


def receipt_parts(booking: Booking) -> list[tuple[str, list[Row]]]:
    lines = list(booking.lines.select_related("zone", "seat__section", "ticket_type"))
    extras = list(booking.extra_lines.select_related("variant__extra"))
    refunds = refunds_of(booking)
    void = _("Refunded") if state_of(refunds) == "done" else _("Cancelled")
    ticket_rows, extra_rows = _tickets(booking, lines, void), _extras(booking, extras, void)
    total = Row(_("Total"), format_money(booking.total_minor, booking.currency), is_sum=True)
    (extra_rows or ticket_rows).append(total)
    parts = [
        (_("Tickets"), ticket_rows),
        (_("Extras"), extra_rows),
        (_("Included in the total"), _included(booking, lines, extras)),
        (_("Payments and refunds"), _money(booking, refunds)),
    ]
    return [(heading, rows) for heading, rows in parts if rows]


def _tickets(booking: Booking, lines: list[Line], void: str) -> list[Row]:
    refunded = set(booking.tickets.filter(status=Ticket.Status.REFUNDED).values_list("line_id", flat=True))
    rows = []
    for line in lines:
        note = ticket_kind(line) + (f" · {void}" if line.id in refunded else "")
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


def _money(booking: Booking, refunds: list[tuple[Refund, Refund]]) -> list[Row]:
    payments = list(booking.payments.filter(status=Payment.Status.PAID))
    rows = []
    for payment in payments:
        assert payment.paid_at
        note = f"{short_date(payment.paid_at, booking.show)} · {payment.get_method_display()}"
        rows.append(Row(_("Payment"), format_money(payment.amount_minor, payment.currency), note))
    for refund, carrier in refunds:
        done = carrier.status in (Refund.Status.SUCCEEDED, Refund.Status.BY_HAND)
        when, method = short_date(refund.created_at, booking.show), carrier.payment.get_method_display()
        note = f"{when} · {method} · {reason_of(refund, booking)}"
        amount = format_money(-refund.amount_minor, refund.payment.currency)
        rows.append(Row(_("Refund") if done else _("Refund, still to be paid"), amount, note))
    if moved := sum(payment.moved_minor for payment in payments):
        rows.append(Row(_("Used for an exchange"), format_money(-moved, booking.currency)))
    if len(rows) > len(payments):
        # A payment in another currency bought nothing and went back whole, so it adds nothing here.
        kept = sum(payment.kept_minor for payment in payments)
        rows.append(Row(_("Paid after refunds"), format_money(kept, booking.currency), is_sum=True))
    return rows

"""An invoice or a credit note as a PDF. It says only what was stored with it."""

from decimal import Decimal

from django.utils import translation
from django.utils.translation import gettext as _

from bookings.invoices.charges import Charge, by_rate, charges_in, still_standing
from bookings.models import Invoice
from bookings.tickets.phrases import ReceiptHead
from bookings.tickets.phrases import ReceiptRow as Row
from venues.money import format_money, format_rate
from venues.times import format_date


def file_name(invoice: Invoice) -> str:
    name = _("credit-note-%s.pdf") if invoice.is_credit_note else _("invoice-%s.pdf")
    return name % invoice.number.replace("/", "-")


def invoice_pdf(invoice: Invoice) -> bytes:
    from bookings.tickets.pdf.receipt import draw_receipt

    with translation.override(invoice.language):
        buyer = [invoice.buyer_name, *invoice.buyer_address.splitlines()]
        if invoice.buyer_tax_number:
            buyer.append(_("Tax number: %s") % invoice.buyer_tax_number)
        head = ReceiptHead(
            invoice.number,
            f"{_('Number %s') % invoice.number} · {format_date(invoice.issued_on)}",
            buyer,
            None,
            None,
            title=_("Credit note") if invoice.is_credit_note else _("Invoice"),
            seller=invoice.seller.splitlines(),
            footer=list(filter(str.strip, invoice.footer.splitlines())),
        )
        return draw_receipt(head, invoice_parts(invoice))


def invoice_parts(invoice: Invoice) -> list[tuple[str, list[Row]]]:
    charges, currency = charges_in([invoice]), invoice.currency
    about = [Row(_("Order reference"), invoice.billing.order.reference)]
    if invoice.buyer_reference:
        about.append(Row(_("Your order number: %s") % invoice.buyer_reference, ""))
    earlier = invoice.billing.invoices.filter(serial__lt=invoice.serial)
    for corrected in still_standing(earlier) if invoice.is_credit_note else ():
        words = {"number": corrected.number, "day": format_date(corrected.issued_on)}
        about.append(Row(_("This corrects invoice %(number)s of %(day)s.") % words, ""))
    rows = [_row(each, currency) for each in charges]
    rows.append(Row(_("Total"), format_money(invoice.total_minor, currency), is_sum=True))
    taxes = [
        Row(
            _("Tax at %s%%") % format_rate(rate),
            format_money(tax_minor, currency),
            _("On %s before tax") % format_money(net_minor, currency),
        )
        for rate, net_minor, tax_minor in by_rate(charges)
    ]
    parts = [
        (_("Reference"), about),
        (_("What it is for"), rows),
        (_("Included in the total"), taxes),
        (_("Payment"), _terms(invoice)),
    ]
    return [(heading, own) for heading, own in parts if own]


def _row(charge: Charge, currency: str) -> Row:
    notes = [_("Tax at %s%%") % format_rate(Decimal(charge.rate))]
    if charge.number:
        notes.insert(0, f"{charge.number} × {format_money(charge.each_minor, currency)}")
    return Row(charge.text, format_money(charge.amount_minor, currency), " · ".join(notes))


def _terms(invoice: Invoice) -> list[Row]:
    rows, currency = [], invoice.currency
    due_minor = invoice.on_account_minor - invoice.covered_minor
    if not invoice.is_credit_note and (paid_minor := invoice.total_minor - due_minor) > 0:
        rows.append(Row(_("Already paid"), format_money(paid_minor, currency)))
    if invoice.due_on and due_minor:
        due = _("To pay by %s") % format_date(invoice.due_on)
        quote = _("Please quote %s with your payment.") % invoice.number
        rows.append(Row(due, format_money(due_minor, currency), quote, is_sum=True))
    return rows

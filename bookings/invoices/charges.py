"""What an order comes to as it stands, in the rows of an invoice.

Each document lists how that differs from all documents before it. So refunds, exchanges and changed numbers
need no rule of their own here, and an order's documents always add up to what is kept of its money.
"""

from collections import Counter
from collections.abc import Iterable, Iterator
from decimal import Decimal
from typing import NamedTuple

from django.db.models import Q, Sum
from django.utils.translation import gettext as _

from bookings.models import Booking, Invoice, Item, LedgerEntry, Order, Resale, Ticket
from bookings.orders import ledger
from venues.money import included_tax_minor, split_minor


class Charge(NamedTuple):
    # The same for the same thing at the same price, in any document of the order.
    key: str
    text: str
    # How many, and the price of one. Both are 0 for a plain amount.
    number: int
    each_minor: int
    rate: str
    amount_minor: int
    tax_minor: int

    def negated(self) -> "Charge":
        return self._replace(number=-self.number, amount_minor=-self.amount_minor, tax_minor=-self.tax_minor)


def charges_in(invoices: Iterable[Invoice]) -> list[Charge]:
    return [Charge(**stored) for invoice in invoices for stored in invoice.charges]


def still_standing(documents: Iterable[Invoice]) -> list[Invoice]:
    """Of an order's documents, in their order: the invoices since all was last credited."""
    invoices, total_minor = list[Invoice](), 0
    for each in documents:
        total_minor += each.total_minor
        invoices = [] if total_minor <= 0 else invoices if each.is_credit_note else [*invoices, each]
    return invoices


def added_up(charges: Iterable[Charge]) -> list[Charge]:
    """One for each key, with the words of the first. Those that cancel out are left out."""
    totals: dict[str, Charge] = {}
    for each in charges:
        if so_far := totals.get(each.key):
            sums = {name: getattr(so_far, name) + getattr(each, name) for name in _SUMMED}
            totals[each.key] = so_far._replace(**sums)
        else:
            totals[each.key] = each
    return [each for each in totals.values() if each.number or each.amount_minor or each.tax_minor]


_SUMMED = ("number", "amount_minor", "tax_minor")


def by_rate(charges: Iterable[Charge]) -> list[tuple[Decimal, int, int]]:
    """Each rate, with the amount before tax and the tax."""
    gross, tax = Counter[Decimal](), Counter[Decimal]()
    for each in charges:
        gross[Decimal(each.rate)] += each.amount_minor
        tax[Decimal(each.rate)] += each.tax_minor
    return [(rate, gross[rate] - tax[rate], tax[rate]) for rate in sorted(gross) if gross[rate] or tax[rate]]


def standing_charges(order: Order) -> list[Charge]:
    """In the active language."""
    entries = LedgerEntry.objects.filter(payment__order=order, payment__applied=True)
    sums = entries.exclude(kind=LedgerEntry.Kind.OVERPAID).order_by().values_list("booking", "item")
    kept = {(booking, item): int(total) for booking, item, total in sums.annotate(Sum("amount_minor"))}
    charges: list[Charge] = []
    fees = ledger.resale_fees(Q(ticket__booking__order=order)).select_related("ticket__line")
    sold = order.bookings.filter(
        Q(status=Booking.Status.CONFIRMED) | Q(id__in=[each.ticket.booking_id for each in fees])
    )
    for booking in sold.select_related("show__production", "show__venue").order_by("show__starts_at", "id"):
        goods = added_up(
            [*_goods_of(booking), *(_fee(each) for each in fees if each.ticket.booking_id == booking.id)]
        )
        charges += [*goods, *_reductions(goods, kept.get((booking.id, None), 0))]
    for item in order.items.filter(Item.BOUGHT):
        amount_minor = kept.get((None, item.id), 0)
        charges.append(_amount(f"item {item.id}", str(item), item.tax_rate, amount_minor))
    return added_up(charges)


def _goods_of(booking: Booking) -> Iterator[Charge]:
    valid = booking.tickets.filter(status=Ticket.Status.VALID).select_related("line__ticket_type")
    for line in (ticket.line for ticket in valid):
        kind = _("Free place") if line.is_free else line.ticket_type.name
        key = f"show {booking.show_id} {0 if line.is_free else line.ticket_type_id}"
        yield _unit(key, f"{booking.show} · {kind}", line.tax_rate, line.price_minor, line.tax_minor)
    for extra in booking.extra_lines.filter(refunded=False).select_related("variant__extra"):
        yield _unit(
            f"extra {extra.variant_id}", str(extra), extra.tax_rate, extra.price_minor, extra.tax_minor
        )


def _fee(resale: Resale) -> Charge:
    rate, fee_minor = resale.ticket.line.tax_rate, resale.fee_minor
    return _unit("resale", _("Resale fee"), rate, fee_minor, included_tax_minor(fee_minor, rate))


def _reductions(goods: list[Charge], kept_minor: int) -> Iterator[Charge]:
    """Money that went back while the tickets stayed is taken off each tax rate in proportion."""
    rates = by_rate(goods)
    if less_minor := sum(each.amount_minor for each in goods) - kept_minor:
        shares = split_minor(less_minor, [net + tax for _rate, net, tax in rates])
        for (rate, _net, _tax), share in zip(rates, shares, strict=True):
            yield _amount("less", _("Reduction"), rate, share).negated()


def _unit(key: str, text: str, rate: Decimal, price_minor: int, tax_minor: int) -> Charge:
    return Charge(
        f"{key} {price_minor} {_plain(rate)}", text, 1, price_minor, _plain(rate), price_minor, tax_minor
    )


def _amount(key: str, text: str, rate: Decimal, amount_minor: int) -> Charge:
    tax_minor = included_tax_minor(amount_minor, rate)
    return Charge(f"{key} {_plain(rate)}", text, 0, 0, _plain(rate), amount_minor, tax_minor)


def _plain(rate: Decimal) -> str:
    return f"{Decimal(rate).normalize():f}"

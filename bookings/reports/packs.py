"""A month's pack for the bookkeeper: tables that are all sums over the same movements."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from datetime import datetime
from typing import Any, NamedTuple

from django.db.models import Q, Sum

from bookings.models import Account, Item, LedgerEntry, Payment, Refund
from bookings.reports.movements import Event, Movement, read_movements
from bookings.reports.scope import Scope
from bookings.reports.sheets import Sheet
from bookings.reports.takings import percent, takings
from venues.models import Fund, Show
from venues.money import format_money, to_major

METHODS = (
    Account.ONLINE,
    Account.CASH,
    Account.TERMINAL,
    Account.TRANSFER,
    Account.AGENT,
    Account.BY_HAND,
    Account.PREVIOUS_BACK,
)
GOODS = (Account.TICKETS, Account.FEES, Account.EXTRAS)
INCOME = (*GOODS, Account.BY_AMOUNT, Account.TAX)
# What each event is called in the table of an account that rolls forward.
ROLLED = {
    Account.ADVANCE: {
        Event.BROUGHT_OVER: "Brought over",
        Event.PAYMENT: "Sold",
        Event.REFUND: "Refunded",
        Event.PERFORMANCE: "Performed",
    },
    Account.GIFT: {
        Event.BROUGHT_OVER: "Brought over",
        Event.PAYMENT: "Sold, less spent and paid out",
        Event.REFUND: "Refunded to cards, less cards refunded",
        Event.CREDIT: "Given away, less taken off",
    },
    Account.OWED: {
        Event.PAYMENT: "Payments to return",
        Event.REFUND: "Refunds",
        Event.HANDED_BACK: "Handed back",
    },
}


class Table(NamedTuple):
    title: str
    columns: Sequence[str]
    # Each with its amounts in minor units.
    rows: Sequence[tuple[str, Sequence[int]]]
    last_row: str = "Total"
    notes: Sequence[str] = ()

    @property
    def totals(self) -> list[int]:
        return [sum(amounts[index] for _name, amounts in self.rows) for index in range(len(self.columns))]


class Pack(NamedTuple):
    currency: str
    tables: list[Table]


def packs(scope: Scope, now: datetime) -> list[Pack]:
    """One for each currency: they are never added together."""
    everything = read_movements(scope, now)
    sales = {each.currency: each.by["rate"] for each in takings(scope, ("rate",), for_tax=True)}
    found = []
    for currency in sorted({each.currency for each in everything}):
        own = [each for each in everything if each.currency == currency]
        month = [each for each in own if each.day]
        on_sales = [
            (row.label, [row.takings_minor - row.tax_minor, row.tax_minor])
            for row in sales.get(currency, [])
            if not row.is_remainder
        ]
        tables = [
            _money(month)._replace(notes=list(_about_the_provider(scope, currency))),
            _income(month),
            _tax(month),
            Table("Tax on the month's sales", ["Before tax", "Tax"], on_sales),
            _donations(month),
            _memberships(month),
            _other(month),
            _owed_to_venue(own),
            _debtors(scope, currency, own),
            *(_rolled_forward(account, own) for account in ROLLED),
        ]
        if tables := [each for each in tables if any(any(amounts) for _name, amounts in each.rows)]:
            found.append(Pack(currency, tables))
    return found


def _credited(movements: Iterable[Movement], *accounts: Account) -> int:
    return sum(each.credited(account) for each in movements for account in accounts)


def _grouped(movements: Iterable[Movement], key: Callable[[Movement], Hashable]) -> dict[Any, list[Movement]]:
    groups: dict[Any, list[Movement]] = {}
    for each in movements:
        if (value := key(each)) is not None:
            groups.setdefault(value, []).append(each)
    return groups


def _money(month: Sequence[Movement]) -> Table:
    payments = [each for each in month if each.event in (Event.PAYMENT, Event.INVOICE_PAID)]
    rows = []
    for account in METHODS:
        taken, net = -_credited(payments, account), -_credited(month, account)
        if taken or net:
            rows.append((account.label, [taken, net - taken, net]))
    return Table("Money by method", ["Taken", "Paid back", "Net"], rows)


def _about_the_provider(scope: Scope, currency: str) -> Iterator[str]:
    """Why its own statement would differ."""
    online = LedgerEntry.objects.filter(
        scope.during("at"), payment__currency=currency, payment__method=Payment.Method.ONLINE
    )
    pretend = Q(payment__mode=Payment.Mode.TEST) | Q(payment__provider="sandbox")
    unsent = Q(refund__status__in=[Refund.Status.OWED, Refund.Status.FAILED])
    sums = online.aggregate(
        pretend=Sum("amount_minor", filter=pretend), unsent=Sum("amount_minor", filter=unsent)
    )
    if sums["unsent"]:
        amount = format_money(-int(sums["unsent"]), currency)
        yield f"Refunds of {amount} have not left the provider yet, so its own figure is that much higher."
    disputed = Payment.objects.filter(
        currency=currency, paid_at__lt=scope.until, dispute_status__in=Payment.DISPUTE_OPEN
    )
    if kept := disputed.aggregate(sum=Sum("amount_minor"))["sum"]:
        amount = format_money(int(kept), currency)
        yield f"Payments of {amount} are in dispute, and the provider keeps that money until a bank decides."
    if sums["pretend"]:
        amount = format_money(int(sums["pretend"]), currency)
        yield f"{amount} of the provider's figure is test or sandbox money."


def _income(month: Sequence[Movement]) -> Table:
    by_show = _grouped(month, lambda each: each.show_id)
    rows = []
    for show in Show.objects.filter(id__in=by_show).select_related("production", "venue"):
        amounts = [_credited(by_show[show.id], account) for account in INCOME]
        if any(amounts):
            rows.append((str(show), [*amounts, sum(amounts)]))
    note = "Before tax, which has its own column. A sale or refund after the start counts in its own month."
    return Table(
        "Income by date of performance", [*(each.label for each in INCOME), "Total"], rows, notes=[note]
    )


def _tax(month: Sequence[Movement]) -> Table:
    by_rate = _grouped(month, lambda each: each.show_id and each.rate)
    rows = [
        (percent(rate), [_credited(own, *GOODS), _credited(own, Account.TAX)])
        for rate, own in sorted(by_rate.items())
    ]
    return Table("Tax on the month's performances", ["Before tax", "Tax"], rows)


def _donations(month: Sequence[Movement]) -> Table:
    by_fund = _grouped(month, lambda each: each.fund_id)
    rows = [
        (str(fund), [_credited(by_fund[fund.id], Account.DONATIONS)])
        for fund in Fund.objects.filter(id__in=by_fund)
    ]
    return Table("Donations", ["Less refunds"], rows)


def _memberships(month: Sequence[Movement]) -> Table:
    by_rate = _grouped(month, lambda each: each.rate if each.credited(Account.MEMBERSHIPS) else None)
    rows = [
        (percent(rate), [_credited(own, Account.MEMBERSHIPS), _credited(own, Account.TAX)])
        for rate, own in sorted(by_rate.items())
    ]
    note = "Sold, less refunds. This tax is in neither of the tables of tax."
    return Table("Memberships", ["Before tax", "Tax"], rows, notes=[note])


def _other(month: Sequence[Movement]) -> Table:
    rows = [
        (str(each.label), [amount])
        for each in (Account.GIVEN, Account.LOST)
        if (amount := -_credited(month, each))
    ]
    return Table("Costs", ["Amount"], rows)


def _owed_to_venue(movements: Sequence[Movement]) -> Table:
    """A debt is the debit of a sale and of its credit note, and the credit of the money that comes for it."""
    names = ("At the start", "Invoiced", "Credit notes", "Paid", "Payments returned")
    amounts = dict.fromkeys(names, 0)
    for each in movements:
        if not each.day:
            name = "At the start"
        elif each.debit == Account.INVOICE:
            name = "Credit notes" if each.event == Event.REFUND else "Invoiced"
        else:
            name = "Payments returned" if each.event == Event.REFUND else "Paid"
        amounts[name] -= each.credited(Account.INVOICE)
    return Table(Account.INVOICE.label, ["Amount"], [(name, [amounts[name]]) for name in names], "At the end")


def _debtors(scope: Scope, currency: str, movements: Sequence[Movement]) -> Table:
    """Who owed that at the month's end. The list of invoices knows only what is open today."""
    rows: list[tuple[str, Sequence[int]]] = []
    if _credited(movements, Account.INVOICE):
        debt, paying = Q(payment__method=Payment.Method.INVOICE), Q(item__kind=Item.Kind.INVOICE)
        entries = LedgerEntry.objects.filter(
            debt | paying, payment__currency=currency, payment__applied=True, at__lt=scope.until
        ).exclude(kind=LedgerEntry.Kind.OVERPAID)
        owed = Sum("amount_minor", filter=debt, default=0) - Sum("amount_minor", filter=paying, default=0)
        by_order = entries.values_list("payment__order__reference").annotate(owed=owed).exclude(owed=0)
        rows = [(f"Order {name}", [int(amount)]) for name, amount in by_order.order_by("payment__order_id")]
    return Table("Owed to you at the end, by order", ["Amount"], rows)


def _rolled_forward(account: Account, movements: Sequence[Movement]) -> Table:
    by_event = _grouped(movements, lambda each: each.day and each.event)
    rows = [("At the start", [_credited((each for each in movements if not each.day), account)])]
    for event, name in ROLLED[account].items():
        amount_minor = _credited(by_event.get(event, []), account)
        if amount_minor or event != Event.BROUGHT_OVER:
            rows.append((name, [amount_minor]))
    return Table(account.label, ["Amount"], rows, "At the end")


def as_sheet(found: Sequence[Pack]) -> Sheet:
    rows = [
        (table.title, name, column, pack.currency, to_major(amount_minor, pack.currency))
        for pack in found
        for table in pack.tables
        for name, amounts in [*table.rows, (table.last_row, table.totals)]
        for column, amount_minor in zip(table.columns, amounts, strict=True)
    ]
    return Sheet("Month's pack", ["Table", "Row", "Column", "Currency", "Amount"], rows)

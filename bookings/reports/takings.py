"""Takings, broken down. Every breakdown of a currency has the same total: see `bookings.reports.sums`."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from datetime import date
from decimal import Decimal

from bookings.models import Booking, Payment
from bookings.reports.scope import Scope
from bookings.reports.sums import (
    DIMENSIONS,
    EXCHANGE,
    EXTRA,
    MONEY,
    PAYMENT,
    PREVIOUS,
    REFUND,
    TICKET,
    Sum,
    read_sums,
)
from venues.models import Production, Show

BOUGHT_NOTHING = "Payments that bought nothing, less their refunds"
BY_AMOUNT = "Refunds by amount, tied to no ticket"
PAID_BEFORE = "Less what was paid in the previous system"


@dataclass
class Row:
    label: str
    about: date | Show | Production | None = None
    tickets: int = 0
    comps: int = 0
    extras: int = 0
    paid_minor: int = 0
    refunded_minor: int = 0
    # What exchanges brought, less what they took away.
    exchanged_minor: int = 0
    takings_minor: int = 0
    tax_minor: int = 0
    fee_minor: int = 0
    is_remainder: bool = False

    def add(self, each: Sum, *, counting: Iterable[str]) -> None:
        """Only entries of the kinds in `counting` go into the takings."""
        self.tickets += each.units if each.kind == TICKET else 0
        self.extras += each.units if each.kind == EXTRA else 0
        self.comps += each.comps
        self.tax_minor += each.tax_minor
        self.fee_minor += each.fee_minor
        self.paid_minor += each.amount_minor if each.kind == PAYMENT else 0
        self.refunded_minor -= each.amount_minor if each.kind == REFUND else 0
        self.exchanged_minor += each.amount_minor if each.kind == EXCHANGE else 0
        self.takings_minor += each.amount_minor if each.kind in counting else 0


@dataclass
class Takings:
    currency: str
    total: Row
    # By the names in DIMENSIONS.
    by: dict[str, list[Row]] = field(default_factory=dict)


def takings(
    scope: Scope, dimensions: tuple[str, ...] = DIMENSIONS, *, for_tax: bool = False
) -> list[Takings]:
    """One for each currency: they are never added together."""
    sums: dict[str, dict[str, list[Sum]]] = defaultdict(lambda: defaultdict(list))
    for each in read_sums(scope, dimensions, for_tax=for_tax):
        sums[each.currency][each.dimension].append(each)
    show_ids = {each.value for by in sums.values() for each in by["show_id"]}
    shows = Show.objects.select_related("production", "venue").in_bulk(map(int, show_ids))
    builders: dict[str, Callable[[list[Sum]], list[Row]]] = {
        "day": _by_day,
        "production_id": _by_production,
        "show_id": lambda sums: _by_show(sums, shows),
        "channel": lambda sums: _largest_first(_by_money(sums, lambda key: Row(Booking.Channel(key).label))),
        "method": _by_method,
        "zone": lambda sums: _by_goods(sums, _name),
        "type": lambda sums: _by_goods(sums, _name),
        "rate": lambda sums: _by_goods(sums, lambda each: percent(Decimal(each.value))),
    }
    return [
        Takings(currency, _total(by[dimensions[0]]), {name: builders[name](by[name]) for name in dimensions})
        for currency, by in sorted(sums.items())
    ]


def percent(rate: Decimal) -> str:
    return f"{rate.normalize():f}%"


def _total(sums: list[Sum]) -> Row:
    total = Row("Total")
    for each in sums:
        total.add(each, counting=MONEY)
    return total


def _by_money(sums: Iterable[Sum], new_row: Callable[[str], Row]) -> list[Row]:
    rows: dict[str, Row] = {}
    for each in sums:
        if each.value not in rows:
            rows[each.value] = new_row(each.value)
        rows[each.value].add(each, counting=MONEY)
    return list(rows.values())


def _by_day(sums: list[Sum]) -> list[Row]:
    return sorted(_by_money(sums, lambda day: Row(day, date.fromisoformat(day))), key=lambda row: row.label)


def _by_show(sums: list[Sum], shows: dict[int, Show]) -> list[Row]:
    in_order = sorted(sums, key=lambda each: shows[int(each.value)].starts_at)
    return _by_money(in_order, lambda key: Row(str(shows[int(key)]), shows[int(key)]))


def _by_production(sums: list[Sum]) -> list[Row]:
    found = Production.objects.in_bulk({int(each.value) for each in sums})
    return _largest_first(_by_money(sums, lambda key: Row(str(found[int(key)]), found[int(key)])))


def _by_method(sums: list[Sum]) -> list[Row]:
    money = (each for each in sums if each.kind in MONEY)
    rows = _by_money(money, lambda method: Row(str(Payment.Method(method).label)))
    return _largest_first(row for row in rows if row.paid_minor or row.refunded_minor or row.exchanged_minor)


def _name(each: Sum) -> str:
    return f"Extra: {each.value}" if each.kind == EXTRA else each.value


def _by_goods(sums: list[Sum], label: Callable[[Sum], str]) -> list[Row]:
    rows: dict[str, Row] = {}
    unapplied, unexplained = Row(BOUGHT_NOTHING, is_remainder=True), Row(BY_AMOUNT, is_remainder=True)
    paid_before = Row(PAID_BEFORE, is_remainder=True)
    for each in sums:
        if each.kind == PREVIOUS:
            unexplained.takings_minor += each.amount_minor
            paid_before.takings_minor -= each.amount_minor
        elif each.kind in MONEY:
            (unexplained if each.applied else unapplied).takings_minor += each.amount_minor
        else:
            rows.setdefault(label(each), Row(label(each))).add(each, counting=[each.kind])
            unexplained.takings_minor -= each.amount_minor
    remainders = (unexplained, unapplied, paid_before)
    return _largest_first(rows.values()) + [row for row in remainders if row.takings_minor]


def _largest_first(rows: Iterable[Row]) -> list[Row]:
    return sorted(rows, key=lambda row: (-row.takings_minor, row.label))

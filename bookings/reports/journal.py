"""The journal: a balanced entry for each day and kind of event, for a bookkeeping program to import."""

from collections import Counter
from collections.abc import Sequence
from datetime import date, datetime
from decimal import Decimal
from typing import NamedTuple

from bookings.models import Account, AccountCode
from bookings.reports.movements import Event, read_movements
from bookings.reports.packs import GOODS
from bookings.reports.scope import Scope
from bookings.reports.sheets import Cell, Sheet
from bookings.reports.takings import percent
from venues.models import Fund, Show
from venues.money import to_major

HEADER = ["Date", "Entry", "Code", "Account", "Description", "Tax rate", "Currency", "Debit", "Credit"]


class Entry(NamedTuple):
    day: date
    currency: str
    event: Event
    show_id: int | None


class Posting(NamedTuple):
    account: Account
    rate: Decimal | None
    fund_id: int | None


def account_codes() -> dict[str, str]:
    return dict(AccountCode.objects.values_list("account", "code"))


def journal(scope: Scope, now: datetime) -> Sheet:
    entries: dict[Entry, Counter[Posting]] = {}
    for each in read_movements(scope, now):
        if each.day:
            debits = entries.setdefault(Entry(each.day, each.currency, each.event, each.show_id), Counter())
            for account, amount_minor in ((each.debit, each.amount_minor), (each.credit, -each.amount_minor)):
                rate = each.rate if account in (*GOODS, Account.MEMBERSHIPS, Account.TAX) else None
                debits[Posting(account, rate, each.fund_id if account == Account.DONATIONS else None)] += (
                    amount_minor
                )
    shows = Show.objects.select_related("production", "venue").in_bulk(
        {each.show_id for each in entries} - {None}
    )
    codes, funds = account_codes(), Fund.objects.in_bulk()
    in_order = sorted(
        (each for each in entries if any(entries[each].values())),
        key=lambda each: (each.day, each.currency, list(Event).index(each.event), each.show_id or 0),
    )
    rows: list[Sequence[Cell]] = []
    for number, entry in enumerate(in_order, 1):
        for (account, rate, fund_id), debit_minor in sorted(
            entries[entry].items(), key=lambda each: -each[1]
        ):
            if debit_minor:
                about = shows.get(entry.show_id) or funds.get(fund_id)
                amount = to_major(abs(debit_minor), entry.currency)
                rows.append(
                    (
                        *(entry.day, f"{entry.day:%Y-%m}-{number}", codes.get(account, ""), account.label),
                        *(
                            f"{entry.event}: {about}" if about else str(entry.event),
                            "" if rate is None else percent(rate),
                        ),
                        *(entry.currency, *((amount, None) if debit_minor > 0 else (None, amount))),
                    )
                )
    return Sheet("Journal", HEADER, rows)

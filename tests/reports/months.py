"""Spreads a history over the ends of months, and holds each month's pack to the ledger."""

from collections import Counter
from contextlib import contextmanager
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from typing import NamedTuple
from zoneinfo import ZoneInfo

import pytest
from django.db import connection, transaction
from django.utils import timezone

from bookings.models import (
    Booking,
    ExtraLine,
    GiftEntry,
    Item,
    LedgerEntry,
    Line,
    Payment,
    Refund,
    Resale,
    Ticket,
)
from bookings.payments.comparison import compare_books
from bookings.payments.provider_refunds import send_refunds
from bookings.reports.cash_up import cash_up, totals_of
from bookings.reports.journal import journal
from bookings.reports.packs import packs
from bookings.reports.scope import Scope
from bookings.reports.takings import takings
from tests.helpers import rewriting_the_ledger
from venues.models import Show
from venues.money import included_tax_minor, to_minor

ZONES = ["Pacific/Auckland", "America/Los_Angeles", "Europe/Berlin", "Asia/Kathmandu"]
# The clocks change in some of these, and 2024 is a leap year.
FIRSTS = [date(2024, month, 1) for month in (1, 2, 3, 4, 5, 6)]
AROUND_MIDNIGHT = [
    timedelta(microseconds=-1),
    timedelta(0),
    timedelta(hours=-5),
    timedelta(hours=5),
    timedelta(days=12),
]
TIMES = {
    "ledgerentry": "at",
    "giftentry": "at",
    "booking": "confirmed_at",
    "ticket": "voided_at",
    "extraline": "refunded_at",
    "refund": "handed_back_at",
    "resale": "ended_at",
}
TILLS = {"cash": "Cash", "terminal": "Card terminal", "online": "Online payments paid back by hand"}
NO_TILL = {
    "transfer": "Bank",
    "agent": "Taken by agents",
    "previous": "Previous system's sales paid back by hand",
}
OWED_TO_US, DEBTORS = "Owed to you on invoices", "Owed to you at the end, by order"
SHOW = "booking__show"
INCOME = "Income by date of performance"
ROLLED = ("Advance sales", "Gift cards and credit", "Refunds to hand back", OWED_TO_US)


@contextmanager
def ends_of_transactions():
    ends, leave = [], transaction.Atomic.__exit__

    def note(block, *error):
        leave(block, *error)
        if all(each._from_testcase for each in connection.atomic_blocks):
            ends.append(timezone.now())

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(transaction.Atomic, "__exit__", note)
        yield ends


def check_months(ends, chance):
    """`ends` part the history into steps. Returns the tables that the packs had."""
    zone = chance.choice(ZONES)
    midnights = [datetime(each.year, each.month, 1, tzinfo=ZoneInfo(zone)).astimezone(UTC) for each in FIRSTS]
    moments = [midnight + shift for midnight in midnights[1:-1] for shift in AROUND_MIDNIGHT]
    ends, tables, before = list(ends), set(), Counter()
    _check_provider()
    with transaction.atomic():
        _move_history(ends, sorted(chance.choices(moments, k=len(ends) + 1)))
        starts = chance.sample([*moments, midnights[-1]], Show.objects.count())
        for show, start in zip(Show.objects.all(), starts, strict=True):
            Show.objects.filter(id=show.id).update(starts_at=start, ends_at=start + timedelta(microseconds=1))
        goods = list(_goods())
        for first, following, since, until in zip(FIRSTS, FIRSTS[1:], midnights, midnights[1:], strict=False):
            scope = Scope(zone, first, following - timedelta(days=1))
            pack = figures(scope)
            expected = (
                _from_the_ledger(since, until) | _from_goods(goods, since, until) | _from_cash_ups(scope)
            )
            expected |= _from_debts(since, until) | _from_memberships(since, until)
            assert {key: pack[key] for key in expected} == expected
            for key in {(currency, table) for currency, table, *_cell in [*pack, *before] if table in ROLLED}:
                assert pack[*key, "At the start", "Amount"] == before[*key, "At the end", "Amount"]
            _check_journal(scope, pack)
            _check_takings(scope, goods, since, until)
            tables, before = tables | {key[1] for key in pack}, pack
        transaction.set_rollback(True)
    return tables


def _move_history(ends, moments):
    with rewriting_the_ledger(), connection.cursor() as cursor:
        for table, column in TIMES.items():
            moved = f"(%s::timestamptz[])[width_bucket({column}, %s::timestamptz[]) + 1]"
            cursor.execute(f"UPDATE bookings_{table} SET {column} = {moved}", [moments, ends])


def figures(scope):
    """By currency, table, row and column."""
    return Counter(
        {
            (pack.currency, str(table.title), str(row), str(column)): amount
            for pack in packs(scope, timezone.now())
            for table in pack.tables
            for row, amounts in [*table.rows, (table.last_row, table.totals)]
            for column, amount in zip(table.columns, amounts, strict=True)
        }
    )


def _from_the_ledger(since, until):
    sums = Counter()
    for entry in LedgerEntry.objects.select_related(
        "payment", "refund", "item__fund", "booking__show__production", "booking__show__venue"
    ):
        currency, amount, is_in = entry.payment.currency, entry.amount_minor, since <= entry.at < until
        counts = entry.payment.applied and entry.kind != "overpaid"
        # A seller's credit is money that stays with us.
        is_credit = entry.refund and entry.refund.method == "gift"
        if entry.payment.method == "online" and entry.kind != "exchange" and not is_credit:
            by_hand = (
                entry.refund and entry.refund.handed_back_at and since <= entry.refund.handed_back_at < until
            )
            sums[currency, "Money by method", "Payment provider", "Net"] += amount * (is_in - bool(by_hand))
        if counts and entry.booking:
            show = entry.booking.show
            sums[currency, "Advance sales", "At the end", "Amount"] += amount * (
                entry.at < until <= show.starts_at
            )
            for row in (str(show), "Total"):
                sums[currency, INCOME, row, "Total"] += amount * (
                    since <= max(entry.at, show.starts_at) < until
                )
        if counts and entry.item and entry.item.fund:
            sums[currency, "Donations", str(entry.item.fund), "Less refunds"] += amount * is_in
        if entry.refund and entry.refund.method in ("cash", "terminal", *NO_TILL):
            is_owed = entry.at < until <= (entry.refund.handed_back_at or until)
            sums[currency, "Refunds to hand back", "At the end", "Amount"] -= amount * is_owed
        if row := NO_TILL.get(entry.payment.method):
            # What the previous system took never came here.
            came = is_in and entry.kind == "payment" and entry.payment.method != "previous"
            went = entry.refund and since <= (entry.refund.handed_back_at or until) < until
            sums[currency, "Money by method", row, "Taken"] += amount * came
            sums[currency, "Money by method", row, "Net"] += amount * bool(came or went)
        if entry.payment.method == "previous" and entry.kind == "payment":
            sums[currency, "Advance sales", "Brought over", "Amount"] += amount * is_in
    for entry in GiftEntry.objects.select_related("card", "booking"):
        # What a hold has set aside is the card's until the hold is paid.
        is_hold = entry.kind in ("reserved", "returned")
        at = entry.booking.confirmed_at if is_hold else entry.at
        sums[entry.card.currency, "Gift cards and credit", "At the end", "Amount"] += (
            entry.amount_minor * bool(at and at < until)
        )
        sums[entry.card.currency, "Gift cards and credit", "Brought over", "Amount"] += entry.amount_minor * (
            entry.kind == "imported" and since <= at < until
        )
    return dict(sums)


def _from_debts(since, until):
    sums = Counter()
    entries = LedgerEntry.objects.filter(payment__applied=True, kind__in=["payment", "refund"])
    for entry in entries.select_related("payment__order", "item"):
        if entry.payment.method == "invoice":
            amount, row = entry.amount_minor, "Credit notes" if entry.refund_id else "Invoiced"
        elif entry.item and entry.item.kind == "invoice":
            amount, row = -entry.amount_minor, "Payments returned" if entry.refund_id else "Paid"
        else:
            continue
        currency, order = entry.payment.currency, f"Order {entry.payment.order.reference}"
        sums[currency, OWED_TO_US, row, "Amount"] += amount * (since <= entry.at < until)
        for table, name in ((OWED_TO_US, "At the end"), (DEBTORS, order), (DEBTORS, "Total")):
            sums[currency, table, name, "Amount"] += amount * (entry.at < until)
    return dict(sums)


def _from_memberships(since, until):
    sums = Counter()
    for item in Item.objects.filter(kind="membership"):
        entries = item.entries.filter(payment__applied=True).exclude(kind="overpaid")
        for sign, moment in ((1, until), (-1, since)):
            kept = sum(each.amount_minor for each in entries if each.at < moment)
            tax = included_tax_minor(kept, item.tax_rate)
            row = (item.currency, "Memberships", f"{item.tax_rate.normalize():f}%")
            sums.update({(*row, "Before tax"): sign * (kept - tax), (*row, "Tax"): sign * tax})
    return dict(sums)


class Good(NamedTuple):
    """Something that was sold, or with a sign of -1 given up. Its price includes its fee and its tax."""

    kind: str
    booking: Booking
    at: datetime
    sign: int
    rate: Decimal
    price: int
    tax: int
    fee: int


def _goods():
    changes = [("ticket", line, line.booking.confirmed_at, 1) for line in Line.objects.select_related(SHOW)]
    tickets = Ticket.objects.select_related(f"line__{SHOW}")
    changes += [("ticket", each.line, each.voided_at, -1) for each in tickets]
    for extra in ExtraLine.objects.select_related(SHOW):
        changes += [("extra", extra, extra.booking.confirmed_at, 1), ("extra", extra, extra.refunded_at, -1)]
    for kind, line, at, sign in (each for each in changes if each[2]):
        fee = line.fee_minor if kind == "ticket" else 0
        yield Good(kind, line.booking, at, sign, line.tax_rate, line.price_minor, line.tax_minor, fee)
    for resale in Resale.objects.filter(status="sold").select_related(f"ticket__line__{SHOW}"):
        # It is earned as its ticket is given up, at that ticket's rate.
        line, at, fee = resale.ticket.line, resale.ticket.voided_at, resale.fee_minor
        yield Good(
            "resale", line.booking, at, 1, line.tax_rate, fee, included_tax_minor(fee, line.tax_rate), fee
        )


def _from_goods(goods, since, until):
    sums = Counter()
    for good in goods:
        currency, rate = good.booking.currency, f"{good.rate.normalize():f}%"
        performed = good.sign * (since <= max(good.at, good.booking.show.starts_at) < until)
        # The previous system made the sale. Giving the ticket up happens here, and so does a resale.
        was_theirs = (good.booking.channel, good.kind, good.sign) == ("import", "ticket", 1)
        sold = good.sign * (since <= good.at < until and not was_theirs)
        for table, count in (("performances", performed), ("sales", sold)):
            title = f"Tax on the month's {table}"
            sums[currency, title, rate, "Tax"] += count * good.tax
            sums[currency, title, rate, "Before tax"] += count * (good.price - good.tax)
        fee = good.fee - included_tax_minor(good.fee, good.rate)
        rest = "Extras" if good.kind == "extra" else "Tickets"
        for column, amount in (("Booking fees", fee), (rest, good.price - good.tax - fee), ("Tax", good.tax)):
            sums[currency, INCOME, "Total", column] += performed * amount
    return dict(sums)


def _check_takings(scope, goods, since, until):
    """What was imported is no takings of ours."""
    expected, found = Counter(), Counter()
    entries = LedgerEntry.objects.filter(at__gte=since, at__lt=until, booking__isnull=False)
    for entry in entries.exclude(booking__channel="import").select_related("payment", "refund"):
        if (method := (entry.refund or entry.payment).method) != "previous":
            expected[entry.payment.currency, Payment.Method(method).label] += entry.amount_minor
    for good in (each for each in goods if since <= each.at < until and each.booking.channel != "import"):
        for name, amount in (("tickets", good.kind == "ticket"), ("tax", good.tax), ("fees", good.fee)):
            expected[good.booking.currency, name] += good.sign * amount
    for each in takings(scope, ("method",)):
        total = each.total
        sums = {"tickets": total.tickets, "tax": total.tax_minor, "fees": total.fee_minor}
        sums |= {row.label: row.takings_minor for row in each.by["method"]}
        found.update({(each.currency, name): amount for name, amount in sums.items()})
    assert found == expected


def _from_cash_ups(scope):
    currencies = set(LedgerEntry.objects.values_list("payment__currency", flat=True))
    sums = {
        (currency, "Money by method", name, "Net"): 0 for currency in currencies for name in TILLS.values()
    }
    for till in totals_of(cash_up(scope)):
        if till.method != "gift":
            row = (till.currency, "Money by method", TILLS[till.method])
            sums |= {(*row, "Taken"): till.taken_minor, (*row, "Net"): till.net_minor}
    return sums


def _check_journal(scope, pack):
    by_entry, by_account = Counter(), Counter()
    for day, entry, _code, account, _what, _rate, currency, debit, credit in journal(
        scope, timezone.now()
    ).rows:
        assert scope.first <= day <= scope.last
        net = to_minor(debit, currency) if credit is None else -to_minor(credit, currency)
        by_entry[entry] += net
        by_account[currency, str(account)] += net
    assert not any(by_entry.values())
    for currency in {key[0] for key in pack}:
        for name in ("Payment provider", *TILLS.values(), *NO_TILL.values()):
            assert by_account[currency, name] == pack[currency, "Money by method", name, "Net"]
        for name in ROLLED:
            start, end = (pack[currency, name, row, "Amount"] for row in ("At the start", "At the end"))
            assert by_account[currency, name] == (end - start if name == OWED_TO_US else start - end)
        brought = sum(pack[currency, name, "Brought over", "Amount"] for name in ROLLED)
        assert by_account[currency, "Brought over from the previous system"] == brought
        assert by_account[currency, "Memberships"] == -pack[currency, "Memberships", "Total", "Before tax"]
        for name in ("Tickets", "Booking fees", "Extras", "Refunds by amount", "Tax"):
            tables = (INCOME, "Memberships")
            assert by_account[currency, name] == -sum(pack[currency, each, "Total", name] for each in tables)


def _check_provider():
    """Against the sandbox's own records, once what is owed has been sent."""
    send_refunds()
    pack, comparison = figures(Scope("UTC")), compare_books(provider_name="sandbox")
    unsent = Refund.objects.filter(method="online", status__in=["owed", "failed"])
    for currency, balance in comparison.balances.items():
        waiting = sum(each.amount_minor for each in unsent.filter(payment__currency=currency))
        assert (
            pack[currency, "Money by method", "Payment provider", "Net"] + waiting
            == balance.held_minor + balance.disputed_minor
        )

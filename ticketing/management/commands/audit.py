import json
from argparse import ArgumentParser
from dataclasses import asdict
from datetime import UTC, date, datetime, time
from itertools import groupby
from typing import Any

from django.core.management.base import BaseCommand, CommandError

from bookings.audit import CHECKS, MAX_NAMED, PROMISES, Breach, Report, run_audit
from bookings.payments.comparison import BEGINNING, compare_books, providers_in_use
from bookings.payments.provider import ProviderRefused, ProviderUnavailable
from venues.money import format_money

MONEY_LANDS = 2


class Command(BaseCommand):
    help = (
        "Check that no seat is sold twice or lost, and that all money is accounted for. Safe during a sale."
    )

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--json", action="store_true", help="Print the result as JSON.")
        parser.add_argument(
            "--provider", action="store_true", help="Also compare our books with the payment provider's."
        )
        parser.add_argument(
            "--since",
            type=date.fromisoformat,
            metavar="YYYY-MM-DD",
            help="With --provider: only payments started on or after this day (UTC).",
        )

    def handle(self, *args: Any, **options: Any) -> None:
        if options["since"] and not options["provider"]:
            raise CommandError("--since needs --provider.")
        report = run_audit()
        failed = {breach.check for breach in report.breaches}
        differences, counts = _compare(options["since"]) if options["provider"] else ([], {})
        breaches = sorted([*report.breaches, *differences], key=lambda breach: breach.promise)
        report = Report(breaches, report.valid_tickets)
        if options["json"]:
            self.stdout.write(json.dumps(asdict(report) | ({"providers": counts} if counts else {})))
        else:
            self.stdout.write(_describe(report))
            for name, count in counts.items():
                line = "Payments compared with {name}: {compared:,} ({under_way:,} still under way)"
                self.stdout.write(line.format(name=name, **count))
                for currency, balance in count["balances"].items():
                    self.stdout.write(_describe_balance(name, currency, balance))
        if failed:
            raise CommandError(f"The audit found breaches: {len(failed)} of {len(CHECKS)} checks failed.")
        if differences:
            raise CommandError("Our books differ from the payment provider's.")


def _compare(day: date | None) -> tuple[list[Breach], dict[str, dict[str, Any]]]:
    since = max(datetime.combine(day, time(), UTC), BEGINNING) if day else BEGINNING
    if not (names := providers_in_use()):
        raise CommandError("There is no provider to compare with: PAYMENT_PROVIDER is not set.")
    breaches, counts = [], {}
    for name in names:
        try:
            result = compare_books(provider_name=name, since=since)
        except (ProviderUnavailable, ProviderRefused) as error:
            raise CommandError(f"The books at {name} could not be read. {error}") from error
        breaches += [Breach(MONEY_LANDS, *difference) for difference in result.differences[:MAX_NAMED]]
        if (more := len(result.differences) - MAX_NAMED) > 0:
            breaches.append(Breach(MONEY_LANDS, "books_differ", f"There are {more:,} more at {name}."))
        balances = {currency: asdict(each) for currency, each in result.balances.items()}
        counts[name] = {"compared": result.compared, "under_way": result.under_way, "balances": balances}
    return breaches, counts


def _describe(report: Report) -> str:
    lines = []
    for promise, breaches in groupby(report.breaches, lambda breach: breach.promise):
        lines.append(f"{PROMISES[promise]}:")
        lines += [f"  {breach.message} [{breach.check}]" for breach in breaches]
    if lines:
        lines.append("Amounts are in the currency's minor unit.")
    else:
        lines.append(f"All {len(CHECKS)} checks passed.")
    return "\n".join([*lines, f"Valid tickets: {report.valid_tickets:,}"])


def _describe_balance(provider: str, currency: str, balance: dict[str, int]) -> str:
    line = (
        "  In the ledger {ledger_minor}, plus refunds still owed {owed_minor} "
        "and paid by hand {by_hand_minor}, less open disputes {disputed_minor}.\n"
        "  Held by {provider}, before fees and payouts: {held_minor}"
    )
    return line.format(
        provider=provider, **{key: format_money(each, currency) for key, each in balance.items()}
    )

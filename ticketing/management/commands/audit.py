import json
from argparse import ArgumentParser
from dataclasses import asdict
from itertools import groupby
from typing import Any

from django.core.management.base import BaseCommand, CommandError

from bookings.audit import CHECKS, PROMISES, Report, run_audit


class Command(BaseCommand):
    help = (
        "Check that no seat is sold twice or lost, and that all money is accounted for. Safe during a sale."
    )

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--json", action="store_true", help="Print the result as JSON.")

    def handle(self, *args: Any, **options: Any) -> None:
        report = run_audit()
        self.stdout.write(json.dumps(asdict(report)) if options["json"] else _describe(report))
        if failed := {breach.check for breach in report.breaches}:
            raise CommandError(f"The audit found breaches: {len(failed)} of {len(CHECKS)} checks failed.")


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

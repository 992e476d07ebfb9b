import json
from argparse import ArgumentParser, ArgumentTypeError
from pathlib import Path
from typing import Any

from django.core.management.base import BaseCommand, CommandError

from bookings.imports import columns, uploads
from bookings.imports.columns import Kind
from bookings.imports.reports import Options, Report
from bookings.imports.shows import EVERY_LINE
from bookings.imports.tables import DAY_FIRST, MONTH_FIRST
from ticketing.management.arguments import read_file
from venues.plans.plan import PlanError

# What the JSON calls the count of each kind.
COUNTS = {kind: kind.value.replace("-", "_") for kind in Kind}


def _column(text: str) -> tuple[str, str]:
    column, is_pair, heading = text.partition("=")
    if not is_pair or column not in columns.COLUMNS:
        raise ArgumentTypeError(
            f"Write COLUMN=HEADING, where COLUMN is one of: {', '.join(columns.COLUMNS)}."
        )
    return column, heading


def _show(text: str) -> tuple[str, str]:
    named, _equals, slug = text.rpartition("=")
    return named or EVERY_LINE, slug


class Command(BaseCommand):
    help = "Take over sold tickets, customers, gift cards or subscribers from a CSV or XLSX file."

    def add_arguments(self, parser: ArgumentParser) -> None:
        add = parser.add_argument
        add("file", type=Path)
        add("--kind", choices=list(map(str, Kind)), default="", help="Needed only for subscribers.")
        add(
            "--column",
            type=_column,
            action="append",
            default=[],
            metavar="COLUMN=HEADING",
            help="Repeatable.",
        )
        add(
            "--show",
            type=_show,
            action="append",
            default=[],
            metavar="[NAME=]SLUG",
            help="The show or production that the file calls NAME. With no NAME, for every line. Repeatable.",
        )
        add("--dates", choices=[DAY_FIRST, MONTH_FIRST], default="", help="If 03/04/2027 could be either.")
        add("--venue", default="", metavar="NAME", help="Where subscribers sit, if there are several venues.")
        add("--currency", default="", help="Of gift cards. The default is that of the newest show.")
        add("--encoding", default="", help="Such as windows-1250, if the guess is wrong.")
        add("--mail", action="store_true", help="Mail each buyer their new tickets.")
        add("--dry-run", action="store_true", help="Say what would be imported, and save nothing.")
        add("--json", action="store_true", help="Print the result as JSON.")

    def handle(self, *args: Any, **given: Any) -> None:
        plain = {name: given[name] for name in ("kind", "encoding", "dates", "venue", "currency", "mail")}
        options = Options(columns=dict(given["column"]), shows=dict(given["show"]), **plain)
        try:
            table = uploads.table_of(read_file(given["file"]), options)
            report = uploads.run(table, options, save=not given["dry_run"])
        except PlanError as error:
            raise CommandError(f"{error} Nothing was imported.") from error
        if not report.is_finished:
            raise CommandError(
                f"The site is too busy. {report.new:,} are imported: run this again for the rest."
            )
        if given["json"]:
            counts = dict.fromkeys(COUNTS.values(), 0) | {COUNTS[table.kind]: report.new}
            counts |= {"already": report.already, "left_out": len(report.left_out)}
            about = {"warnings": [*report.problems, *report.warnings], "dry_run": given["dry_run"]}
            self.stdout.write(json.dumps(counts | about | {"sample": report.sample}))
        else:
            self._describe(report, given["dry_run"])

    def _describe(self, report: Report, is_dry: bool) -> None:
        self.stdout.write(f"{'To import' if is_dry else 'Imported'}: {report.summary}")
        for problem in report.problems:
            self.stdout.write(f"Left out. {problem}")
        for warning in report.warnings:
            self.stdout.write(f"Warning: {warning}")
        if is_dry:
            self.stdout.write("This was a dry run: nothing was saved.")

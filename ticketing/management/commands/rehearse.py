import json
import os
from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.core.management.base import BaseCommand, CommandError

from ticketing.management.arguments import between
from ticketing.rehearsal import report
from ticketing.rehearsal.run import rehearse
from ticketing.rehearsal.setting import Script
from ticketing.serving.children import raise_open_file_limit
from venues.models.programme import MAX_TICKETS_PER_BOOKING

MAX_BUYERS, MAX_SECONDS = 5_000_000, 4 * 3600


class Command(BaseCommand):
    help = "Run a simulated on-sale on a scratch site, and check the promises. Never touches real data."
    requires_system_checks: list[str] = []

    def add_arguments(self, parser: ArgumentParser) -> None:
        add = parser.add_argument
        add(
            "--plan",
            type=Path,
            metavar="FILE",
            help="A seating plan. The default is a hall of 1,000, or of 600 for a season.",
        )
        add("--buyers", type=between(1, MAX_BUYERS), default=2000, metavar="N", help="(2000)")
        add(
            "--seed",
            type=between(0, 10**18),
            default=1,
            metavar="N",
            help="Decides what each buyer does (1).",
        )
        add(
            "--season",
            action="store_true",
            help="Sell four nights, with all that can be bought, while staff, agents and doors are at work.",
        )
        add(
            "--faults", action="store_true", help="Kill and pause parts of the site, and garble the provider."
        )
        add(
            "--two-nodes", action="store_true", help="Run behind nginx and PgBouncer, and kill a node midway."
        )
        add("--largest-party", type=between(1, MAX_TICKETS_PER_BOOKING), default=4, metavar="N", help="(4)")
        add(
            "--seconds",
            type=between(1, MAX_SECONDS),
            default=600,
            metavar="N",
            help="Stop the crowd then (600).",
        )
        add("--quick", action="store_true", help="Run the sweeps every few seconds, not every minute.")
        add("--report", type=Path, default=Path("rehearsal.html"), metavar="FILE", help="(rehearsal.html)")
        add("--json", action="store_true", help="Print the result as JSON.")

    def handle(self, *args: Any, **options: Any) -> None:
        plan, page = options["plan"], options["report"].resolve()
        if plan and not plan.is_file():
            raise CommandError(f"There is no plan file {plan}.")
        if page.is_dir() or not os.access(page.parent, os.W_OK):
            raise CommandError(f"The report cannot be written to {page}. Choose another file with --report.")
        script = Script(
            plan=plan and plan.resolve(),
            with_faults=options["faults"],
            quick=options["quick"],
            season=options["season"],
            **{name: options[name] for name in ("buyers", "seed", "two_nodes", "largest_party", "seconds")},
        )
        raise_open_file_limit()
        outcome = rehearse(script, lambda line: self.stderr.write(line, style_func=str))
        page.write_text(report.as_html(outcome), encoding="utf-8")
        if options["json"]:
            result = {
                name: getattr(outcome, name)
                for name in ("places", "sold", "final_phase", "was_cut_short", "season", "faults", "breaches")
            }
            more = {
                "buyers": outcome.sale.outcomes,
                "unanswered": outcome.measures.unanswered.by_cause(),
                "unexplained": outcome.measures.unanswered.unexplained(),
                "figures": dict(report.facts(outcome)),
                "report": str(page),
            }
            self.stdout.write(json.dumps(result | more))
        else:
            self.stdout.write(f"{report.as_text(outcome)}\nThe report is {page}")
        if outcome.breaches:
            raise CommandError(f"Promises were broken. Breaches: {len(outcome.breaches)}")

import json
from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.core.exceptions import ValidationError
from django.core.management.base import BaseCommand, CommandError
from django.db import transaction

from bookings.orders.show_changes import save_plan
from ticketing.management.arguments import read_file
from venues.models import Venue
from venues.plans.changes import counted
from venues.plans.plan import PlanError
from venues.plans.read import read_plan
from venues.plans.store import load_plan
from venues.plans.validate import quoted
from venues.times import validate_timezone


class Command(BaseCommand):
    help = "Create or update a venue's seats from a CSV, XLSX or pretix JSON file."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", type=Path)
        parser.add_argument("--venue", required=True, metavar="NAME", help="A new name makes a venue.")
        parser.add_argument(
            "--timezone", metavar="TZ", help="The time zone of a new venue. The default is UTC."
        )
        parser.add_argument("--encoding", default="", help="Such as windows-1250, if the guess is wrong.")
        parser.add_argument("--dry-run", action="store_true", help="Say what would change, and save nothing.")
        parser.add_argument("--json", action="store_true", help="Print the result as JSON.")

    def handle(self, *args: Any, **options: Any) -> None:
        content = read_file(options["file"])
        venue = _find_venue(options["venue"], options["timezone"])
        is_new = venue.pk is None
        try:
            current = None if is_new else load_plan(venue)
            plan = read_plan(content, options["file"].name, current, encoding=options["encoding"])
            # A dry run does the real thing and takes it back, so that it meets the same refusals.
            with transaction.atomic():
                if is_new:
                    # Another import may be making the same venue.
                    Venue.objects.bulk_create([venue], ignore_conflicts=True)
                    venue = Venue.objects.get(name__iexact=venue.name)
                changes = save_plan(venue=venue, plan=plan)
                transaction.set_rollback(options["dry_run"])
        except PlanError as error:
            raise CommandError(f"{error} Nothing was imported.") from error

        if options["timezone"] not in (None, venue.timezone):
            plan.warnings.append(
                f"The venue keeps its time zone, {venue.timezone}. Change that in the admin."
            )
        if options["json"]:
            result = {"venue": venue.name, "seats": len(plan.seats), "dry_run": options["dry_run"]}
            self.stdout.write(json.dumps(result | {"changes": changes.lines, "warnings": plan.warnings}))
            return
        verb = "would have" if options["dry_run"] else "has"
        self.stdout.write(f"{venue.name} {verb} {counted(len(plan.seats), 'seat')}.\n{changes.summary}")
        for warning in plan.warnings:
            self.stdout.write(f"Warning: {warning}")
        if options["dry_run"]:
            self.stdout.write("This was a dry run: nothing was saved.")


def _find_venue(name: str, timezone: str | None) -> Venue:
    """The venue of that name in any case, or else a new one that is not saved yet."""
    venue = Venue(name=name.strip(), timezone=timezone or "UTC")
    if not " ".join(venue.name.split()).isprintable():
        raise CommandError(f"The venue's name {quoted(name)} has an unprintable character.")
    try:
        validate_timezone(venue.timezone)
    except ValidationError as error:
        raise CommandError(error.messages[0]) from error
    try:
        venue.clean_fields()
    except ValidationError as error:
        raise CommandError(f"The venue's name cannot be used. {error.messages[0]}") from error
    return Venue.objects.filter(name__iexact=venue.name).first() or venue

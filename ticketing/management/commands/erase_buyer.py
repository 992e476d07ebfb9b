from argparse import ArgumentParser
from typing import Any

from django.core.management.base import BaseCommand, CommandError

from bookings.errors import Refused
from bookings.privacy.erasure import erase_person, what_waits
from bookings.privacy.traces import find_traces, other_spellings


class Command(BaseCommand):
    help = "Erase what is kept about one e-mail address. It cannot be undone."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("email")
        parser.add_argument("--dry-run", action="store_true", help="Only say what would be erased.")

    def handle(self, *args: Any, **options: Any) -> None:
        try:
            self._erase(options["email"], dry_run=options["dry_run"])
        except Refused as refusal:
            raise CommandError(str(refusal)) from refusal

    def _erase(self, email: str, *, dry_run: bool) -> None:
        traces = find_traces(email=email)
        lines = [f"Found: {traces.summary or 'nothing'}."]
        lines += [f"Not included: {other}" for other in other_spellings(traces.email)]
        if dry_run:
            lines += [*what_waits(traces), "Nothing was erased."]
        else:
            erase_person(traces=traces)
            if find_traces(email=email):
                lines += [*what_waits(traces), "What is left is erased by itself as soon as it can be."]
            elif traces:
                lines.append("All of it is erased.")
        self.stdout.write("\n".join(lines))

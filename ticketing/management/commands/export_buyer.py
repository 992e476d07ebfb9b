from argparse import ArgumentParser
from typing import Any

from django.core.management.base import BaseCommand, CommandError

from bookings.errors import Refused
from bookings.privacy.export import export_person
from bookings.privacy.traces import find_traces


class Command(BaseCommand):
    help = "Print what is kept about one e-mail address, as JSON."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("email")

    def handle(self, *args: Any, **options: Any) -> None:
        try:
            traces = find_traces(email=options["email"])
        except Refused as refusal:
            raise CommandError(str(refusal)) from refusal
        if not traces:
            raise CommandError("Nothing is kept about that address.")
        self.stdout.write(export_person(traces=traces))

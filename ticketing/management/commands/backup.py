from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.core.management.base import BaseCommand

from ticketing.backups.backup import back_up


class Command(BaseCommand):
    help = "Write all that the site stores to one file. Safe during a sale."
    requires_system_checks = ()

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", type=Path, help="the file to make; an earlier backup there is replaced")

    def handle(self, *, file: Path, **options: Any) -> None:
        path = file.expanduser().resolve()
        manifest = back_up(path=path)
        self.stdout.write(f"Backed up to {path}. Valid tickets: {manifest.valid_tickets:,}")

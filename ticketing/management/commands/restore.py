from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.core.management.base import BaseCommand

from ticketing import database
from ticketing.backups.restore import restore


class Command(BaseCommand):
    help = "Put a backup into an empty home or database. It never overwrites."
    requires_system_checks = ()

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", type=Path, help="a file that `ticketing backup` made")

    def handle(self, *, file: Path, **options: Any) -> None:
        manifest = restore(path=file.expanduser())
        self.stdout.write(
            f"Restored the backup of {manifest.made_at}. Valid tickets: {manifest.valid_tickets:,}"
        )
        if database.has_pending_migrations():
            self.stdout.write("It is from an earlier version. Run `ticketing migrate` next.")

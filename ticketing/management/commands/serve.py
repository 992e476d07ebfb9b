from argparse import ArgumentParser
from contextlib import suppress
from typing import Any

from django.conf import settings
from django.contrib.auth.models import User
from django.core.management.base import BaseCommand, CommandError
from django.db import connections

from bookings import tallies
from ticketing import checks, database, environment
from ticketing.serving import children
from ticketing.serving.address import Address
from ticketing.serving.static import collect_static_if_changed
from ticketing.serving.supervisor import Supervisor


class Command(BaseCommand):
    help = "Run the site: the web server and the task cluster."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--host", default="127.0.0.1", help="address to listen on (127.0.0.1)")
        parser.add_argument("--port", type=int, default=8000, help="port to listen on (8000)")
        parser.add_argument("--workers", type=int, help="web processes (one per core, up to 8)")
        parser.add_argument("--no-tasks", action="store_true", help="leave out the task cluster")

    def handle(self, *, host: str, port: int, workers: int | None, no_tasks: bool, **options: Any) -> None:
        if workers is not None and workers < 1:
            raise CommandError(f"--workers must be at least 1, not {workers}.")
        address = Address.resolve(host=host, port=port)
        address.require_free()
        if not environment.text("SITE_URL"):
            settings.SITE_URL = address.url
        # Being stopped is how serving ends, also while it starts.
        with suppress(KeyboardInterrupt), database.running_database() as cluster:
            database.migrate()
            collect_static_if_changed()
            notes = self.prepare() + checks.warnings_at_start(runs_tasks=not no_tasks)
            if address.ip.is_unspecified and not environment.text("SITE_URL"):
                notes.append("Set SITE_URL to the address that buyers use: other host names are refused.")
            processes = [children.web_server(address=address, workers=children.choose_workers(asked=workers))]
            if not no_tasks:
                processes.append(children.task_cluster())
            children.load_shared_code()
            connections.close_all()
            address.require_free()  # again, as a first start takes a while
            tallies.start(folder=settings.HOME / "metrics" / f"{address.ip}-{address.port}")
            Supervisor(children=processes, cluster=cluster).run(
                is_ready=address.is_healthy, on_ready=lambda: self.announce(notes)
            )

    def prepare(self) -> list[str]:
        """Runs once the tables exist. Returns the lines to print when the site answers."""
        if User.objects.filter(is_staff=True, is_active=True).exists():
            return []
        return ["There is no staff login yet. Make one with `ticketing createsuperuser`."]

    def announce(self, notes: list[str]) -> None:
        lines = [
            "The site is up. Ctrl-C stops it.",
            f"  Buyers:   {settings.SITE_URL}/",
            f"  Staff:    {settings.SITE_URL}/admin/",
            *(f"  {note}" for note in notes),
            f"  Home:     {settings.HOME}",
        ]
        self.stdout.write("\n".join(lines))
        self.stdout.flush()

"""Gives a command its database: running, reachable and with the tables that the code expects."""

import sys
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager
from importlib.metadata import version

from django.conf import settings
from django.core.management import call_command
from django.db import DEFAULT_DB_ALIAS, OperationalError, connection, connections
from django.db.migrations.executor import MigrationExecutor
from django.db.migrations.loader import MigrationLoader
from django.db.migrations.recorder import MigrationRecorder

from ticketing import environment
from ticketing.errors import SiteError
from ticketing.postgres.cluster import Cluster

# An advisory lock's key: "migrate" in ASCII.
MIGRATION_LOCK = 0x6D696772617465


def exists() -> bool:
    """False before the first command has made the private cluster."""
    return bool(environment.text("DATABASE_URL")) or environment.private_cluster(settings.HOME).data.exists()


@contextmanager
def running_database() -> Iterator[Cluster | None]:
    """Yields the private cluster, or None where DATABASE_URL replaces it."""
    with ExitStack() as stack:
        cluster = None
        if not environment.text("DATABASE_URL"):
            cluster = stack.enter_context(environment.private_cluster(settings.HOME))
        stack.callback(connections.close_all)
        try:
            connection.ensure_connection()
        except OperationalError as error:
            reason = str(error).partition("\n")[0]
            where = "the private database" if cluster else "the database in DATABASE_URL"
            raise SiteError(f"Cannot reach {where}: {reason}") from error
        yield cluster


@contextmanager
def migration_lock() -> Iterator[None]:
    """Lets one process at a time migrate, on any machine.

    The lock belongs to a transaction on a second connection, because PgBouncer loses session locks.
    """
    with closing(connections.create_connection(DEFAULT_DB_ALIAS)) as holder:
        holder.set_autocommit(False)
        with holder.cursor() as cursor:
            cursor.execute("SELECT pg_advisory_xact_lock(%s)", [MIGRATION_LOCK])
        yield


def has_pending_migrations() -> bool:
    executor = MigrationExecutor(connection)
    return bool(executor.migration_plan(executor.loader.graph.leaf_nodes()))


def unknown_migrations(names: Iterable[str]) -> list[str]:
    """Of those named as "app.name", the ones that this release does not have."""
    return sorted(set(names) - {f"{app}.{name}" for app, name in MigrationLoader(None).disk_migrations})


def refuse_later_tables() -> None:
    """This code would not keep the rules that a later release has given its tables."""
    applied = MigrationRecorder(connection).applied_migrations()
    if unknown := unknown_migrations(f"{app}.{name}" for app, name in applied):
        raise SiteError(
            f"The database is from a later release of ticketing than this one ({version('ticketing')}): "
            f"it has the migration {unknown[0]}. Install the later release, or restore a backup "
            "from before the upgrade into an empty database."
        )


def migrate() -> None:
    with migration_lock():
        refuse_later_tables()
        _apply_migrations()


def require_current_tables() -> None:
    """Migrates a brand-new database. An existing one may be serving older code, so it is left alone."""
    with migration_lock():
        refuse_later_tables()
        if not MigrationRecorder(connection).applied_migrations():
            _apply_migrations()
        elif has_pending_migrations():
            raise SiteError("The database has migrations pending. Run `ticketing migrate`, then try again.")


def _apply_migrations() -> None:
    call_command("migrate", interactive=False, verbosity=0, stdout=sys.stderr)

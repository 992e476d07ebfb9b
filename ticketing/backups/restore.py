"""Puts a backup into an empty site, whole or not at all."""

import re
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from django.conf import settings
from django.db import connection

from ticketing import database, environment
from ticketing.backups import archive, clients
from ticketing.backups.archive import Backup, Manifest
from ticketing.errors import SiteError
from ticketing.home import SECRET_KEY_FILE, read_secret_key, write_secret_key

# Any command migrates a new database, and `serve` runs sweeps in it. Rows in these are nobody's work.
FILLED_BY_ITSELF = {
    "auth_group",
    "auth_group_permissions",
    "auth_permission",
    "bookings_auditrun",
    "bookings_formanswer",
    "bookings_heartbeat",
    "bookings_providerfeed",
    "bookings_ratebucket",
    "django_content_type",
    "django_migrations",
    "django_q_ormq",
    "django_q_schedule",
    "django_q_task",
    "django_session",
}
# What the migrations make besides tables and extensions.
FUNCTIONS = ["searchable", "refuse_ledger_change", "refuse_invoice_change", "stamp_change"]
# pg_dump 17 and later write this, and earlier servers do not know it.
NEWER_SETTING = b"SET transaction_timeout = 0;\n"
_NEW_EXTENSION = re.compile(rb"CREATE EXTENSION IF NOT EXISTS (\S+) ")
_NEW_SCHEMA = re.compile(rb"^CREATE SCHEMA ")
EXAMPLES = 3
ADVICE = "Restore never overwrites: point TICKETING_HOME at a new folder, or DATABASE_URL at a new database."


def restore(*, path: Path) -> Manifest:
    with archive.reading(path) as backup:
        if database.unknown_migrations(backup.manifest.migrations):
            raise archive.too_new(path, backup.manifest.version)
        clients.require_own_session(command="restore")
        with database.migration_lock():
            tables = _unused_tables()
            with _secret_key_of(backup, path):
                clients.load(_script(backup, replacing=tables))
        return backup.manifest


def _unused_tables() -> list[str]:
    """The tables of a site that has been migrated but never used. Anything more is refused."""
    tables = sorted(set(connection.introspection.table_names(include_views=True)) - _tables_of_extensions())
    ours = {*connection.introspection.django_table_names(), "django_migrations"}
    if others := sorted(set(tables) - ours):
        raise SiteError(f"The database has tables that are not this site's ({_some(others)}). {ADVICE}")
    with connection.cursor() as cursor:
        used = []
        for table in sorted(set(tables) - FILLED_BY_ITSELF):
            cursor.execute(f"SELECT FROM {table} LIMIT 1")
            used += [table] * cursor.rowcount
        if used:
            raise SiteError(f"This site already holds data (in {_some(used)}). {ADVICE}")
        # The two are this connection and the migration lock's.
        cursor.execute(
            """SELECT count(*) > 2 FROM pg_stat_activity
               WHERE datname = current_database() AND usename = current_user
                 AND backend_type = 'client backend'"""
        )
        if tables and cursor.fetchone()[0]:
            raise SiteError("Something else is using the database. Stop `ticketing serve`, then restore.")
    return tables


def _tables_of_extensions() -> set[str]:
    """Such as the view pg_stat_statements. They are the administrator's, and are left alone."""
    with connection.cursor() as cursor:
        cursor.execute(
            """SELECT relname FROM pg_class JOIN pg_depend ON objid = pg_class.oid
               WHERE classid = 'pg_class'::regclass AND deptype = 'e'"""
        )
        return {name for (name,) in cursor.fetchall()}


def _some(names: list[str]) -> str:
    return ", ".join(names[:EXAMPLES]) + (" and others" if len(names) > EXAMPLES else "")


def _script(backup: Backup, *, replacing: list[str]) -> Iterator[bytes]:
    if replacing:
        names = ", ".join(replacing)
        # Looked at again under the lock, for a row that has come since.
        any_row = " UNION ALL ".join(f"SELECT FROM {table}" for table in set(replacing) - FILLED_BY_ITSELF)
        yield f"""LOCK TABLE {names};
            DO $$ BEGIN IF EXISTS ({any_row or "SELECT WHERE false"}) THEN
                RAISE 'The site is in use'; END IF; END $$;
            DROP TABLE {names} CASCADE;
            DROP FUNCTION IF EXISTS {", ".join(FUNCTIONS)};\n""".encode()
    yield from _portable(backup.database)
    # A dump has no statistics, and without them the first sale would be planned badly.
    yield b"\nANALYZE;"


def _portable(dump: IO[bytes]) -> Iterator[bytes]:
    """Without what belongs to the server that made the dump, and not to the site."""
    ours = {name.encode() for name in clients.own_extensions()}
    for line in dump:
        extension = _NEW_EXTENSION.match(line)
        if line != NEWER_SETTING and not (extension and extension[1] not in ours):
            yield _NEW_SCHEMA.sub(b"CREATE SCHEMA IF NOT EXISTS ", line)
        # From here on there are rows, in which any text may stand.
        if line.startswith(b"COPY "):
            break
    yield from dump


@contextmanager
def _secret_key_of(backup: Backup, path: Path) -> Iterator[None]:
    """The key goes in first: a key without its data harms nothing, and the restore can be run again."""
    if given := environment.text("SECRET_KEY"):
        if given != backup.secret_key:
            raise SiteError(
                "SECRET_KEY is not the key of the site that was backed up, so buyers' cookies, places in "
                "queues and staff logins would stop working. Unset it, or set it to what "
                f"`unzip -p {path} {archive.SECRET_KEY}` prints."
            )
        yield
        return
    file, before = settings.HOME / SECRET_KEY_FILE, read_secret_key(settings.HOME)
    # The home's own key may belong to another database, so it is never thrown away.
    kept = file.with_name(f"{file.name}-before-restore-{time.time_ns()}")
    if before and before != backup.secret_key:
        file.rename(kept)
    try:
        write_secret_key(file, backup.secret_key)
        yield
    except (SiteError, OSError):
        # Not on an interrupt, which may come just after the commit.
        if kept.exists():
            kept.replace(file)
        elif not before:
            file.unlink(missing_ok=True)
        raise

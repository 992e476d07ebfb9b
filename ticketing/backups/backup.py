"""Backs up one snapshot of the database. It blocks no buyer."""

from importlib.metadata import version
from pathlib import Path

from django.conf import settings
from django.db import connection, transaction

from ticketing.backups import archive, clients
from ticketing.backups.archive import Manifest
from ticketing.errors import SiteError


def back_up(*, path: Path) -> Manifest:
    if "bookings_ticket" not in connection.introspection.table_names():
        raise SiteError("There is no site here to back up. Check TICKETING_HOME and DATABASE_URL.")
    clients.require_own_session(command="backup")
    # pg_dump joins this transaction's snapshot, so the manifest describes exactly what is in the file.
    with transaction.atomic(durable=True), connection.cursor() as cursor:
        cursor.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ")
        cursor.execute(
            """SELECT pg_export_snapshot(), now(),
                      (SELECT count(*) FROM bookings_ticket WHERE status = 'valid'),
                      array(SELECT app || '.' || name FROM django_migrations ORDER BY 1)"""
        )
        snapshot, now, valid_tickets, migrations = cursor.fetchone()
        manifest = Manifest(
            version("ticketing"), now.isoformat(timespec="seconds"), valid_tickets, migrations
        )
        try:
            with archive.writing(path, manifest=manifest, secret_key=settings.SECRET_KEY) as database:
                clients.dump(snapshot=snapshot, into=database)
        except OSError as error:
            raise SiteError(f"Cannot write {path}: {error.strerror}.") from error
    return manifest

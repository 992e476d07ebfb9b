"""Empties the database after a test that commits.

Django's own way truncates every table and installs the permissions again, which takes longer than most tests.
"""

import pytest
from django.db import connection, transaction
from django.test import TransactionTestCase

# Above this, deleting row by row is the slower way.
TRUNCATE_FROM_BYTES = 400_000
LEDGER = "bookings_ledgerentry"


@pytest.fixture(scope="session")
def django_db_setup(postgres_url, django_db_setup, django_db_blocker):
    with django_db_blocker.unblock(), connection.cursor() as cursor:
        tables = connection.introspection.django_table_names(only_existing=True)
        cursor.execute(
            " UNION ALL ".join(f"SELECT '{name}', json_agg(t)::text FROM {name} t" for name in tables)
        )
        installed = {name: rows for name, rows in cursor.fetchall() if rows}
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(TransactionTestCase, "_fixture_teardown", lambda _case: _empty(tables, installed))
        yield


def _empty(tables, installed):
    with transaction.atomic(), connection.cursor() as cursor:
        # Waits for whatever a live server is still writing.
        cursor.execute(f"LOCK {', '.join(tables)} IN EXCLUSIVE MODE")
        cursor.execute("SELECT name, pg_relation_size(name) FROM unnest(%s::text[]) name", [tables])
        used = {name: size for name, size in cursor.fetchall() if size}
        if large := [name for name, size in used.items() if size > TRUNCATE_FROM_BYTES]:
            cursor.execute(f"TRUNCATE {', '.join(large)} CASCADE")
        # The ledger refuses a DELETE.
        if used.pop(LEDGER, 0):
            cursor.execute(f"TRUNCATE {LEDGER}")
        cursor.execute("; ".join(f"DELETE FROM {name}" for name in used))
        for name, rows in installed.items():
            cursor.execute(
                f"INSERT INTO {name} SELECT * FROM json_populate_recordset(NULL::{name}, %s)", [rows]
            )

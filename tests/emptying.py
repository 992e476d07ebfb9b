"""Empties the database after a test that commits, and clears away the dead rows of those that roll back.

Django's own way truncates every table and installs the permissions again, which takes longer than most tests.
"""

import asyncio

import pytest
from django.db import connection, transaction
from django.test import TestCase, TransactionTestCase

# Above this, deleting row by row is the slower way, and dead rows slow every later test.
TRUNCATE_FROM_BYTES = 400_000
INVOICES = "bookings_invoice"
LEDGER = "bookings_ledgerentry"


@pytest.fixture(scope="session")
def django_db_setup(postgres_url, django_db_setup, django_db_blocker):
    with django_db_blocker.unblock(), connection.cursor() as cursor:
        tables = connection.introspection.django_table_names(only_existing=True)
        cursor.execute(
            " UNION ALL ".join(f"SELECT '{name}', json_agg(t)::text FROM {name} t" for name in tables)
        )
        installed = {name: rows for name, rows in cursor.fetchall() if rows}
    roll_back = TestCase._fixture_teardown

    def roll_back_and_tidy(case):
        roll_back(case)
        with connection.cursor() as cursor:
            if _worn(cursor, tables):
                _empty(tables, installed)

    def empty_and_reset(_case):
        _empty(tables, installed)
        # Django would hang up instead, and the next test's server process would read the catalog again.
        with connection.cursor() as cursor:
            cursor.execute("DISCARD ALL")
        connection.init_connection_state()

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(TestCase, "_fixture_teardown", roll_back_and_tidy)
        patch.setattr(TransactionTestCase, "_fixture_teardown", empty_and_reset)
        patch.setattr(TransactionTestCase, "_should_reload_connections", lambda _case: _in_event_loop())
        yield


@pytest.fixture
def unworn_bookings(db):
    """For a test that reads a query's plan. A few dead rows from earlier tests can tip the planner."""
    with connection.cursor() as cursor:
        cursor.execute("TRUNCATE bookings_booking CASCADE")


def _in_event_loop():
    """Under Playwright's loop this thread has another connection, which nothing else would close."""
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        return False
    return True


def _worn(cursor, tables):
    """A rollback undoes neither a table's growth nor the count of rows that ANALYZE took. TRUNCATE does."""
    cursor.execute(
        """SELECT relname FROM pg_class
           WHERE oid = ANY(%s::regclass[]) AND (pg_relation_size(oid) > %s OR reltuples > 0)""",
        [tables, TRUNCATE_FROM_BYTES],
    )
    return [name for (name,) in cursor.fetchall()]


def _empty(tables, installed):
    with transaction.atomic(), connection.cursor() as cursor:
        # Waits for whatever a live server is still writing.
        cursor.execute(f"LOCK {', '.join(tables)} IN EXCLUSIVE MODE")
        cursor.execute("SELECT name, pg_relation_size(name) FROM unnest(%s::text[]) name", [tables])
        used = {name: size for name, size in cursor.fetchall() if size}
        if worn := _worn(cursor, tables):
            cursor.execute(f"TRUNCATE {', '.join(worn)} CASCADE")
        # The ledger and the invoices refuse a DELETE.
        if used.pop(INVOICES, 0):
            cursor.execute(f"TRUNCATE {INVOICES} CASCADE")
        if used.pop(LEDGER, 0):
            cursor.execute(f"TRUNCATE {LEDGER}")
        cursor.execute("; ".join(f"DELETE FROM {name}" for name in used))
        for name, rows in installed.items():
            cursor.execute(
                f"INSERT INTO {name} SELECT * FROM json_populate_recordset(NULL::{name}, %s)", [rows]
            )

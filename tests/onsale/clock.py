"""A clock for Python and PostgreSQL that moves only when a test moves it."""

from datetime import timedelta
from types import SimpleNamespace

import pytest
from django.db import connection
from django.utils import timezone

from bookings.inventory import cache

# Found before PostgreSQL's own, for this transaction only.
_CLOCK = """
    CREATE SCHEMA virtual;
    CREATE FUNCTION virtual.statement_timestamp() RETURNS timestamptz STABLE
        RETURN current_setting('virtual.now')::timestamptz;
    CREATE FUNCTION virtual.clock_timestamp() RETURNS timestamptz STABLE
        RETURN current_setting('virtual.now')::timestamptz;
    SET LOCAL search_path = virtual, public, pg_catalog;
    ALTER TABLE bookings_booking ALTER created_at SET DEFAULT statement_timestamp();
    ALTER TABLE bookings_bookingevent ALTER at SET DEFAULT statement_timestamp();
"""


def monotonic(clock):
    clock.latest = max(clock.latest, clock.seconds)
    return clock.latest


@pytest.fixture
def clock(db, settings, monkeypatch):
    """Set `seconds` to move the time of Python and PostgreSQL alike."""
    settings.SNAPSHOT_SECONDS = 1
    clock, start = SimpleNamespace(seconds=0.0, told=None, latest=0.0), timezone.now().replace(microsecond=0)
    start -= timedelta(seconds=start.second)
    monkeypatch.setattr(timezone, "now", lambda: start + timedelta(seconds=clock.seconds))
    monkeypatch.setattr(cache, "time", SimpleNamespace(monotonic=lambda: monotonic(clock)))

    def tell_the_time_first(execute, sql, params, many, context):
        if clock.told != clock.seconds:
            clock.told = clock.seconds
            execute("SELECT set_config('virtual.now', %s, true)", [str(timezone.now())], False, context)
        return execute(sql, params, many, context)

    with connection.cursor() as cursor:
        cursor.execute(_CLOCK)
    with connection.execute_wrapper(tell_the_time_first):
        yield clock

"""A pytest plugin that gives the suite its PostgreSQL: DATABASE_URL's, else a scratch cluster."""

import os
import tempfile
from contextlib import contextmanager
from pathlib import Path

import psycopg
import pytest
from django.conf import settings

from ticketing import environment
from ticketing.postgres.cluster import NAME


@contextmanager
def scratch_folder():
    """Like `tmp_path`, but the `postgres` user can reach it when the tests run as root."""
    with tempfile.TemporaryDirectory(prefix="ticketing-test-", dir="/tmp") as name:
        Path(name).chmod(0o711)
        yield Path(name).resolve()


@pytest.fixture(scope="session")
def postgres_url(request):
    """The URL of a database on the suite's server, from which to make others."""
    if url := os.environ.get("DATABASE_URL"):
        yield url
        return
    with scratch_folder() as folder:
        # Migrating takes longer than most files of tests, so every process starts from one that has been.
        request.getfixturevalue("started_once").copy_to(folder / "home")
        with environment.private_cluster(folder / "home") as cluster:
            _tune(cluster)
            settings.DATABASES["default"]["HOST"] = str(cluster.socket_folder)
            settings.DATABASES["default"]["TEST"]["TEMPLATE"] = NAME
            yield cluster.url


def _tune(cluster):
    with psycopg.connect(cluster.url, autocommit=True) as connection:
        # Emptying the tables after each test is mostly disk flushes. Scratch sites keep theirs.
        connection.execute("ALTER SYSTEM SET fsync = off")
        # It would take its statistics between tests, and the next would be planned for empty tables.
        connection.execute("ALTER SYSTEM SET autovacuum = off")
        # With no statistics it takes small queries for large ones, and compiles them.
        connection.execute("ALTER SYSTEM SET jit = off")
        # Reports on 100,000 bookings would sort on disk, and in several processes.
        connection.execute("ALTER SYSTEM SET work_mem = '64MB'")
        connection.execute("ALTER SYSTEM SET max_parallel_workers_per_gather = 0")
        connection.execute("SELECT pg_reload_conf()")

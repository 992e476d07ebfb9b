"""A pytest plugin that gives the suite its PostgreSQL: DATABASE_URL's, else a scratch cluster."""

import os
import tempfile
from contextlib import contextmanager
from pathlib import Path

import psycopg
import pytest
from django.conf import settings

from ticketing import environment


@contextmanager
def scratch_folder():
    """Like `tmp_path`, but the `postgres` user can reach it when the tests run as root."""
    with tempfile.TemporaryDirectory(prefix="ticketing-test-", dir="/tmp") as name:
        Path(name).chmod(0o711)
        yield Path(name).resolve()


@pytest.fixture(scope="session", autouse=True)
def postgres_url():
    """The URL of a database on the suite's server, from which to make others."""
    if url := os.environ.get("DATABASE_URL"):
        yield url
        return
    with scratch_folder() as folder, environment.private_cluster(folder) as cluster:
        # Emptying the tables after each test is mostly disk flushes. Scratch sites keep theirs.
        with psycopg.connect(cluster.url, autocommit=True) as connection:
            connection.execute("ALTER SYSTEM SET fsync = off")
            # It would take its statistics between tests, and the next would be planned for empty tables.
            connection.execute("ALTER SYSTEM SET autovacuum = off")
            # With no statistics it takes small queries for large ones, and compiles them.
            connection.execute("ALTER SYSTEM SET jit = off")
            connection.execute("SELECT pg_reload_conf()")
        settings.DATABASES["default"]["HOST"] = str(cluster.socket_folder)
        yield cluster.url

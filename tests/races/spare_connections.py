"""Keeps the contenders' connections for the next race of the same file.

A new PostgreSQL process must first read the catalog, which costs more than most contenders' work.
"""

import os
from contextlib import contextmanager, suppress

import psycopg
import pytest
from django.db import DEFAULT_DB_ALIAS, connections
from psycopg.pq import TransactionStatus

_spare = None


@pytest.fixture(scope="module", autouse=True)
def spare_connections():
    """They end with the file, as some other files count the database's connections."""
    global _spare
    # A server that the suite's processes share has no room for idle connections.
    _spare = None if os.environ.get("DATABASE_URL") else []
    yield
    for each in _spare or []:
        each.close()
    _spare = None


@contextmanager
def own_connection():
    """Connects this thread. No other thread has that connection until the block ends."""
    wrapper = connections[DEFAULT_DB_ALIAS]
    with suppress(IndexError):
        kept = (_spare or []).pop()
        wrapper.get_new_connection = lambda _parameters: kept
    try:
        wrapper.ensure_connection()
    finally:
        vars(wrapper).pop("get_new_connection", None)
    yield
    if _spare is not None and _was_reset(wrapper.connection):
        _spare.append(wrapper.connection)
        wrapper.connection = None


def _was_reset(used):
    if not (used and used.autocommit and used.info.transaction_status == TransactionStatus.IDLE):
        return False
    try:
        used.execute("DISCARD ALL")
    except psycopg.OperationalError:
        return False
    return True

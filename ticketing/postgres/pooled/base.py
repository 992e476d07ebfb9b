"""The web workers' database backend: Django's own, but it skips pooled connections that have died.

Django's health check would cost each request a round trip, and sleeps between dead connections.
"""

import math
import select
import time
from typing import Any

import psycopg
from django.db.backends.postgresql import base
from django.db.backends.utils import CursorWrapper

from ticketing.postgres.pooled.breaker import Breaker

# How soon a database that takes writes again is noticed.
READ_ONLY_RETRY_SECONDS = 2.0

_breaker = Breaker()
_renewed_at = -math.inf


class DatabaseWrapper(base.DatabaseWrapper):
    def get_new_connection(self, conn_params: dict[str, Any]) -> Any:
        while True:
            if _breaker.in_doubt and not self.pool.get_stats()["pool_available"]:  # type: ignore[attr-defined]
                _breaker.require_database(conn_params)
            try:
                connection = super().get_new_connection(conn_params)
            except psycopg.OperationalError:
                _breaker.in_doubt = True
                raise
            if not _was_hung_up_on(connection):
                if _breaker.in_doubt:
                    _breaker.trust()
                return connection
            _breaker.in_doubt = True
            connection.close()
            self.pool.putconn(connection)  # type: ignore[attr-defined]

    def cursor(self) -> CursorWrapper:
        """Django's checks before each statement are done once, when a request takes its connection."""
        if self.connection is None or self.connection.closed:
            return super().cursor()
        return self.make_cursor(self.connection.cursor())

    def _close(self) -> None:
        global _renewed_at
        if self.connection is None:
            return
        if self.connection.closed:
            if self.errors_occurred:
                _breaker.in_doubt = True
        elif time.monotonic() - _renewed_at >= READ_ONLY_RETRY_SECONDS and _is_read_only(self.connection):
            # A connection can stay read-only after the cause has gone, or be left on a standby by a failover.
            _renewed_at = time.monotonic()
            self.pool.drain()  # type: ignore[attr-defined]
        super()._close()  # type: ignore[misc]


def _is_read_only(connection: Any) -> bool:
    """The server reports both unasked, so this costs no round trip."""
    reported = connection.pgconn.parameter_status
    return b"on" in (reported(b"default_transaction_read_only"), reported(b"in_hot_standby"))


def _was_hung_up_on(connection: Any) -> bool:
    """The server says nothing on an idle connection, except goodbye."""
    poller = select.poll()
    poller.register(connection.fileno(), select.POLLIN)
    return bool(poller.poll(0))

"""The web workers' database backend: Django's own, but it skips pooled connections that have died.

Django's health check would cost each request a round trip, and sleeps between dead connections.
"""

import select
from typing import Any

import psycopg
from django.db.backends.postgresql import base
from django.db.backends.utils import CursorWrapper

from ticketing.postgres.pooled.breaker import Breaker

_breaker = Breaker()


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
        if self.errors_occurred and self.connection is not None and self.connection.closed:
            _breaker.in_doubt = True
        super()._close()  # type: ignore[misc]


def _was_hung_up_on(connection: Any) -> bool:
    """The server says nothing on an idle connection, except goodbye."""
    poller = select.poll()
    poller.register(connection.fileno(), select.POLLIN)
    return bool(poller.poll(0))

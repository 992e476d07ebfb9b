"""The web workers' database backend: Django's own, but it skips pooled connections that have died.

Django's health check would cost each request a round trip, and sleeps between dead connections.
"""

import select
from typing import Any

from django.db.backends.postgresql import base


class DatabaseWrapper(base.DatabaseWrapper):
    def get_new_connection(self, conn_params: dict[str, Any]) -> Any:
        while True:
            connection = super().get_new_connection(conn_params)
            if not _was_hung_up_on(connection):
                return connection
            connection.close()
            self.pool.putconn(connection)  # type: ignore[attr-defined]


def _was_hung_up_on(connection: Any) -> bool:
    """The server says nothing on an idle connection, except goodbye."""
    poller = select.poll()
    poller.register(connection.fileno(), select.POLLIN)
    return bool(poller.poll(0))

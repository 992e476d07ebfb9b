"""While the database is down, a pool makes each request wait out its timeout. This says no at once."""

import threading
import time
from typing import Any

import psycopg

# How soon a database that is back is noticed.
RETRY_SECONDS = 0.5


class Breaker:
    def __init__(self) -> None:
        # Set when a connection is lost or cannot be had, and cleared by one that works.
        self.in_doubt = False
        self._refusal = ""
        self._retry_at = 0.0
        self._trying = threading.Lock()

    def require_database(self, conn_params: dict[str, Any]) -> None:
        """One thread tries to connect. The others wait for its result, unless the last try failed too."""
        if self._trying.acquire(blocking=not self._refusal):
            try:
                if self.in_doubt and time.monotonic() >= self._retry_at:
                    self._try(conn_params)
            finally:
                self._trying.release()
        if refusal := self._refusal:
            raise psycopg.OperationalError(refusal)

    def _try(self, conn_params: dict[str, Any]) -> None:
        try:
            psycopg.connect(**conn_params).close()
        except psycopg.OperationalError as error:
            self._refusal, self._retry_at = str(error), time.monotonic() + RETRY_SECONDS
        else:
            self.trust()

    def trust(self) -> None:
        self._refusal, self.in_doubt = "", False

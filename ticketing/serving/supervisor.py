"""Keeps the site's processes running, and leaves none behind however it ends."""

import logging
import signal
import time
from collections.abc import Callable

from ticketing.errors import SiteError
from ticketing.postgres.cluster import Cluster
from ticketing.serving.database_log import rotate_if_large
from ticketing.serving.processes import STOP_SIGNALS, Child

logger = logging.getLogger(__name__)

# Requests and tasks get this long to finish. It is under the 10 seconds that Docker allows.
STOP_SECONDS = 8
START_SECONDS = 120
# A child that keeps dying must not take the CPU from the others.
RESTART_SECONDS = 2
DATABASE_CHECK_SECONDS = 1
TICK_SECONDS = 0.1


class Supervisor:
    def __init__(self, *, children: list[Child], cluster: Cluster | None) -> None:
        self.children = children
        self.cluster = cluster
        self._stop_requests = 0
        self._database_checked_at = 0.0

    def run(self, *, is_ready: Callable[[], bool], on_ready: Callable[[], None]) -> None:
        """Returns after a stop signal, with every child gone. A second signal cuts the wait short."""
        for number in STOP_SIGNALS:
            if not (number == signal.SIGHUP and signal.getsignal(number) == signal.SIG_IGN):  # nohup
                signal.signal(number, self._request_stop)
        try:
            for child in self.children:
                child.start()
            if self._wait_until(is_ready):
                on_ready()
            while not self._stop_requests:
                self._revive_database()
                self._revive_children()
                time.sleep(TICK_SECONDS)
        finally:
            self._stop_children()

    def _request_stop(self, *signal_and_frame: object) -> None:
        self._stop_requests += 1

    def _wait_until(self, is_ready: Callable[[], bool]) -> bool:
        deadline = time.monotonic() + START_SECONDS
        while not self._stop_requests:
            if is_ready():
                return True
            for child in self.children:
                if not child.is_running():
                    raise SiteError(f"The {child.name} could not start. Its own messages are above.")
            if time.monotonic() > deadline:
                raise SiteError(f"The site did not answer within {START_SECONDS} seconds of starting.")
            self._revive_database()
            time.sleep(TICK_SECONDS)
        return False

    def _revive_database(self) -> None:
        if self.cluster is None or time.monotonic() - self._database_checked_at < DATABASE_CHECK_SECONDS:
            return
        rotate_if_large(self.cluster.log)
        if self.cluster.pid is None:
            logger.error("PostgreSQL stopped. Starting it again.")
            try:
                self.cluster.ensure_running()
            except (SiteError, OSError) as error:
                logger.error("%s", error)
        self._database_checked_at = time.monotonic()

    def _revive_children(self) -> None:
        for child in self.children:
            if not child.is_running() and time.monotonic() - child.started_at > RESTART_SECONDS:
                logger.error("The %s stopped. Starting it again.", child.name)
                child.kill()
                child.start()

    def _stop_children(self) -> None:
        for child in self.children:
            child.ask_to_stop()
        deadline = time.monotonic() + STOP_SECONDS
        while self._stop_requests < 2 and time.monotonic() < deadline:
            if not any(child.is_running() for child in self.children):
                break
            time.sleep(TICK_SECONDS)
        for child in self.children:
            child.kill()

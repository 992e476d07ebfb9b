"""django-q2's cluster, with a worker for each lane.

Its own way is a cluster per queue, at five processes each. Here the lanes share a guard and a monitor,
and each worker takes its tasks straight from the table, so that none waits behind another lane's.
"""

import logging
import os
import signal
import time
import uuid
from multiprocessing import Event, Value
from types import SimpleNamespace
from typing import Any

from django.db import Error as DatabaseError
from django.db import close_old_connections
from django_q.cluster import Sentinel
from django_q.conf import Conf
from django_q.signing import BadSignature, SignedPackage
from django_q.worker import worker
from setproctitle import setproctitle

from bookings import sweeps
from bookings.db import outages

logger = logging.getLogger(__name__)

# For the lanes that no buyer waits for.
SLOW_LANES, SLOW_POLL_SECONDS = (sweeps.WEBHOOKS, sweeps.UPKEEP), 1
OUTAGE_POLL_SECONDS = 2


class Inbox:
    """Stands where django-q2's worker expects its queue."""

    def __init__(self, lane: str, closing: Any) -> None:
        self.lane, self.closing = lane, closing

    def get(self) -> dict[str, Any] | str:
        while not self.closing.is_set():
            try:
                close_old_connections()
                if task := self._take():
                    return task
                time.sleep(SLOW_POLL_SECONDS if self.lane in SLOW_LANES else Conf.POLL)
            except DatabaseError as error:
                outages.log_outage(error)
                time.sleep(OUTAGE_POLL_SECONDS)
        return "STOP"

    def _take(self) -> dict[str, Any] | None:
        if not (row := sweeps.take_task(self.lane)):
            return None
        try:
            return SignedPackage.loads(row.payload) | {"ack_id": row.id, "cluster": self.lane}
        except BadSignature:
            logger.warning("Dropped a task that was queued under another SECRET_KEY.")
            row.delete()
            return None


class StopRequest:
    """An event that a signal handler can set, as it has no lock."""

    requested = False

    def set(self, *signal_and_frame: object) -> None:
        self.requested = True

    def is_set(self) -> bool:
        return self.requested

    def wait(self, seconds: float) -> bool:
        time.sleep(0 if self.requested else seconds)
        return self.requested


class Guard(Sentinel):
    def spawn_worker(self) -> None:
        staffed = {process.lane for process in self.pool}
        lane = next(lane for lane in sweeps.LANES if lane not in staffed)
        inbox = Inbox(lane, self.event_out)
        self.spawn_process(worker, inbox, self.result_queue, Value("f", -1), self.timeout).lane = lane

    def spawn_pusher(self) -> SimpleNamespace:
        """The inboxes do its work."""
        return SimpleNamespace(pid=None, is_alive=lambda: not self.event_out.is_set())


def run_cluster(*, once: bool = False) -> None:
    """Returns after SIGTERM or Ctrl-C, when the tasks in hand are done."""
    setproctitle("qcluster guard")
    stop = StopRequest()
    stop.requested = once
    guard = Guard(stop, Event(), uuid.uuid4(), start=False)
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, stop.set)
    os.register_at_fork(after_in_child=_leave_signals_to_the_guard)
    logging.getLogger("django-q").addFilter(_is_no_outage)
    guard.pool_size = len(sweeps.LANES)
    guard.start()


def _leave_signals_to_the_guard() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    # The guard ends a worker that overruns with this one.
    signal.signal(signal.SIGTERM, signal.SIG_DFL)


def _is_no_outage(record: logging.LogRecord) -> bool:
    """The scheduler would log a traceback every half minute."""
    error = record.exc_info[1] if record.exc_info else None
    if is_outage := outages.is_outage(error):
        outages.log_outage(error)
    return not is_outage

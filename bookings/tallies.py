"""Counts what leaves no trace in the tables, for the metrics. Without METRICS_TOKEN it does nothing.

Each process counts in a memory-mapped file, and a scrape adds the files up. A file belongs to a slot and
not to a process id, so a worker's replacement carries on with it and the files do not pile up.
"""

import fcntl
import logging
import os
import re
import shutil
import threading
from functools import cache
from itertools import count
from pathlib import Path
from typing import Any

from django.conf import settings

from bookings.errors import Refused

logger = logging.getLogger(__name__)

# prometheus_client's own name for it. Child processes find the folder here.
FOLDER_VARIABLE = "PROMETHEUS_MULTIPROC_DIR"

# Each counter's meaning, and its label if it has one.
_COUNTERS = {
    "holds_won": ("Buyers' requests for places that were answered with a hold.", ""),
    "holds_lost": ("Buyers' requests for places that were refused.", "reason"),
    "lock_retries": ("Transactions that were rolled back over a lock.", "cause"),
    "lock_give_ups": ("Transactions that ran out of tries, and were answered as busy.", ""),
}
# Prometheus misses the first rise of a series that did not begin at zero.
_FROM_ZERO = {
    "holds_won": [""],
    "holds_lost": ["seats_taken", "sold_out", "not_admitted", "too_many", "busy"],
    "lock_retries": ["timeout", "deadlock"],
    "lock_give_ups": [""],
}


def hold_won() -> None:
    _add("holds_won")


def hold_lost(refusal: Refused) -> None:
    _add("holds_lost", _reason(type(refusal).__name__))


def lock_retry(*, deadlock: bool) -> None:
    _add("lock_retries", "deadlock" if deadlock else "timeout")


def lock_give_up() -> None:
    _add("lock_give_ups")


def start(*, folder: Path) -> None:
    """Count from zero, in this process and in those that it goes on to start."""
    if settings.METRICS_TOKEN:
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        os.environ[FOLDER_VARIABLE] = str(folder)
        for name, labels in _FROM_ZERO.items():
            for label in labels:
                _add(name, label, amount=0)


def current_folder() -> str | None:
    return os.environ.get(FOLDER_VARIABLE)


@cache
def _reason(class_name: str) -> str:
    return re.sub(r"(?<=.)(?=[A-Z])", "_", class_name).lower()


_series: dict[tuple[str, str], Any] = {}
_making = threading.Lock()


def _add(name: str, label: str = "", *, amount: int = 1) -> None:
    if not settings.METRICS_TOKEN:
        return
    try:
        if (series := _series.get((name, label))) is None:
            if not current_folder():
                return
            with _making:
                counter = _counters()[name]
                series = _series[name, label] = counter.labels(label) if label else counter
        series.inc(amount)
    except OSError as error:
        # The hold has been made, and the buyer must hear of it.
        _warn_once(error.strerror)


@cache
def _warn_once(reason: str) -> None:
    logger.warning("Metrics cannot be counted in %s: %s.", current_folder(), reason)


@cache
def _counters() -> dict[str, Any]:
    from prometheus_client import Counter, values

    values.ValueClass = values.MultiProcessValue(_Slot(Path(os.environ[FOLDER_VARIABLE]) / "slots.lock"))
    return {
        name: Counter(f"ticketing_{name}", meaning, [label] if label else [], registry=None)
        for name, (meaning, label) in _COUNTERS.items()
    }


class _Slot:
    """A number that no other living process has: a locked byte, which a fork does not inherit."""

    def __init__(self, path: Path) -> None:
        self._file = os.open(path, os.O_RDWR | os.O_CREAT, 0o600)
        self._pid, self._number = 0, -1

    def __call__(self) -> int:
        if self._pid != os.getpid():
            # Never the parent's, even if it has died: prometheus_client knows a fork by the change.
            self._number = next(each for each in count() if each != self._number and self._take(each))
            self._pid = os.getpid()
        return self._number

    def _take(self, number: int) -> bool:
        try:
            fcntl.lockf(self._file, fcntl.LOCK_EX | fcntl.LOCK_NB, 1, number)
        except (BlockingIOError, PermissionError):
            return False
        return True

"""Tells when a part that the site depends on is away: the database, or the task cluster."""

import logging
import math
import time

from django.db import InterfaceError, OperationalError
from django.db.models import Min
from django.db.models.functions import Now
from django_q.models import Schedule

from bookings.heartbeat import seconds_since_last_sweep

logger = logging.getLogger(__name__)

# SQLSTATEs for a lost connection, a server that is stopping or starting, and one that is full.
AWAY_STATES = ("08", "57P", "53300")
# An outage fails every request, and a line for each would bury its cause.
LOG_EVERY_SECONDS = 30
# Sweeps run each minute. This leaves room for both workers to run into the task timeout, and a restart.
TASKS_STOPPED_SECONDS = 300

_logged_at = -math.inf


def database_is_away(error: BaseException | None) -> bool:
    """False for an error that a working database gave, which is a fault of ours."""
    if not isinstance(error, OperationalError | InterfaceError):
        return False
    state = getattr(error.__cause__, "sqlstate", None)
    return state is None or state.startswith(AWAY_STATES)


def log_database_away(error: BaseException | None) -> None:
    global _logged_at
    if time.monotonic() - _logged_at >= LOG_EVERY_SECONDS:
        _logged_at = time.monotonic()
        logger.error("The database is away, so pages answer 503: %s", str(error).partition("\n")[0])


def minutes_without_tasks() -> int:
    """Zero while the task cluster works. If it never has, this counts from when its first sweep was due."""
    seconds = seconds_since_last_sweep()
    if seconds is None:
        overdue = Schedule.objects.aggregate(overdue=Now() - Min("next_run"))["overdue"]
        seconds = overdue.total_seconds() if overdue else 0
    return int(seconds // 60) if seconds >= TASKS_STOPPED_SECONDS else 0

"""Tells a database that is away, or a disk that is full, from a fault of ours."""

import errno
import logging
import math
import time

from django.db import Error, InterfaceError, OperationalError

logger = logging.getLogger(__name__)

AWAY = "The database is away"
DATABASE_FULL = "The database's disk is full"
READ_ONLY = "The database is read-only"
DISK_FULL = "A disk of the web server is full or read-only"

# SQLSTATEs for a lost connection, a server that is stopping or starting, and one that has too many clients.
AWAY_STATES = ("08", "57P", "53300")
_BY_STATE = {"53100": DATABASE_FULL, "25006": READ_ONLY, "58030": "The database's disk is failing"}
_CANNOT_WRITE = (errno.ENOSPC, errno.EDQUOT, errno.EROFS)
# An outage fails every request, and a line for each would bury its cause.
LOG_EVERY_SECONDS = 30
# For this long after a write has failed, the health check believes it over its own small trial.
REMEMBERED_SECONDS = 10

_logged_at: dict[str, float] = {}
_failed_write = ("", -math.inf)


def database_is_away(error: BaseException | None) -> bool:
    """False for an error that a working database gave."""
    if not isinstance(error, OperationalError | InterfaceError):
        return False
    state = _state_of(error)
    return state is None or state.startswith(AWAY_STATES)


def cause_of(error: BaseException | None) -> str | None:
    """None for a fault of ours."""
    if isinstance(error, OSError):
        return DISK_FULL if error.errno in _CANNOT_WRITE else None
    if database_is_away(error):
        return AWAY
    return _BY_STATE.get(_state_of(error) or "") if isinstance(error, Error) else None


def is_outage(error: BaseException | None) -> bool:
    return cause_of(error) is not None


def _state_of(error: BaseException) -> str | None:
    return getattr(error.__cause__, "sqlstate", None)


def log_outage(error: BaseException | None) -> None:
    global _failed_write
    cause, now = cause_of(error) or "Something failed", time.monotonic()
    if cause in (DATABASE_FULL, DISK_FULL):
        _failed_write = (cause, now)
    if now - _logged_at.get(cause, -math.inf) >= LOG_EVERY_SECONDS:
        _logged_at[cause] = now
        logger.error("%s, so pages answer 503: %s", cause, str(error).partition("\n")[0])


def recent_failure_to_write() -> str | None:
    cause, failed_at = _failed_write
    return cause if time.monotonic() - failed_at < REMEMBERED_SECONDS else None

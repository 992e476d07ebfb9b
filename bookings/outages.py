"""Tells a database that is away from a fault of ours."""

import logging
import math
import time

from django.db import InterfaceError, OperationalError

logger = logging.getLogger(__name__)

# SQLSTATEs for a lost connection, a server that is stopping or starting, and one that is full.
AWAY_STATES = ("08", "57P", "53300")
# An outage fails every request, and a line for each would bury its cause.
LOG_EVERY_SECONDS = 30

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

"""Asks for the sweeps again and again, so that a quick rehearsal does not wait for their schedule."""

import time
from contextlib import suppress
from typing import get_args

from django.db import DatabaseError, connection

from bookings.sweeps import Sweep, nudge

EVERY_SECONDS = 2


def run() -> None:
    """Runs in a process of the scratch site, until that is stopped."""
    while True:
        # PostgreSQL may just have been killed.
        with suppress(DatabaseError):
            for sweep in get_args(Sweep):
                nudge(sweep)
        connection.close()
        time.sleep(EVERY_SECONDS)

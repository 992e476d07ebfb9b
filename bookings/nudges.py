"""Asks the task cluster to run a sweep now. The tables hold the work, so a lost nudge only delays it."""

import time
from datetime import timedelta
from typing import Literal

from django.db import transaction
from django.utils import timezone
from django_q.tasks import async_task

from bookings import lanes

Sweep = Literal[
    "make_offers",
    "serve_requests",
    "reconcile_payments",
    "send_refunds",
    "send_mail",
    "mail_breaches",
    "wind_up_shows",
    "send_sandbox_news",
]

# In a rush each process queues a sweep this often at most. The task runs again when the window has
# passed, which covers the nudges that were skipped.
WINDOW_SECONDS = 1.0

_TASK = "bookings.tasks.run_nudged"
_quiet_until: dict[str, float] = {}


def nudge(sweep: Sweep) -> None:
    transaction.on_commit(lambda: _queue(sweep), robust=True)


def nudge_in(wait: timedelta, sweep: str) -> None:
    async_task(_TASK, sweep, 0, broker=lanes.Later(lanes.lane_of(sweep), timezone.now() + wait))


def _queue(sweep: Sweep) -> None:
    now = time.time()
    if now >= _quiet_until.get(sweep, 0):
        _quiet_until[sweep] = now + WINDOW_SECONDS
        async_task(_TASK, sweep, now + WINDOW_SECONDS, cluster=lanes.nudges_of(sweep))

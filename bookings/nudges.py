"""Asks the task cluster to run a sweep now. The tables hold the work, so a lost nudge only delays it."""

import time
from typing import Literal

from django.db import transaction
from django_q.tasks import async_task

Sweep = Literal[
    "make_offers",
    "serve_requests",
    "reconcile_payments",
    "send_refunds",
    "send_mail",
    "wind_up_shows",
    "send_sandbox_news",
]

# In a rush each process queues a sweep this often at most. The task runs again when the window has
# passed, which covers the nudges that were skipped.
WINDOW_SECONDS = 1.0

_quiet_until: dict[str, float] = {}


def nudge(sweep: Sweep) -> None:
    transaction.on_commit(lambda: _queue(sweep), robust=True)


def _queue(sweep: Sweep) -> None:
    now = time.time()
    if now >= _quiet_until.get(sweep, 0):
        _quiet_until[sweep] = now + WINDOW_SECONDS
        async_task("bookings.tasks.run_nudged", sweep, now + WINDOW_SECONDS)

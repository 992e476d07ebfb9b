"""How sweeps are run: the lane of each, the nudge that runs one sooner, and when each last finished.

So a mail server, provider or receiver that hangs holds up only its own work. A lane is a queue of django-q2.
"""

import time
from datetime import datetime, timedelta
from typing import Any, Literal

from django.conf import settings
from django.db import transaction
from django.db.models import F, Min, Q
from django.db.models.functions import Now
from django.utils import timezone
from django_q.brokers.orm import ORM
from django_q.conf import Conf
from django_q.models import OrmQ, Schedule
from django_q.tasks import async_task

from bookings.models import Heartbeat

# The first is django-q2's default queue, so a task that names no lane is in it.
DATABASE, MAIL, PROVIDER, WEBHOOKS, UPKEEP = LANES = ("ticketing", "mail", "provider", "webhooks", "upkeep")

_LANE_OF = {
    "finish_imports": UPKEEP,
    "erase_idle_customers": UPKEEP,
    "send_mail": MAIL,
    "mail_breaches": MAIL,
    "catch_up_with_stripe": PROVIDER,
    "reconcile_payments": PROVIDER,
    "send_refunds": PROVIDER,
    "send_webhooks": WEBHOOKS,
    "audit_nightly": UPKEEP,
    "prune": UPKEEP,
}
# Longer than this, and the database's worker is at something big, such as a cancelled show.
DATABASE_PATIENCE = timedelta(seconds=2)


Sweep = Literal[
    "make_offers",
    "serve_requests",
    "offer_renewals",
    "give_fixtures",
    "reconcile_payments",
    "send_refunds",
    "send_mail",
    "mail_breaches",
    "refund_cancelled_shows",
    "send_sandbox_news",
    "update_invoices",
    "finish_imports",
    "send_webhooks",
    "watch_sell_outs",
]

# In a rush each process queues a sweep this often at most. The task runs again when the window has
# passed, which covers the nudges that were skipped.
WINDOW_SECONDS = 1.0

_TASK = "bookings.tasks.run_nudged"
_quiet_until: dict[str, float] = {}

# Sweeps run each minute. This leaves room for the workers to run into the task timeout, and a restart.
TASKS_STOPPED_SECONDS = 300


def lane_of(sweep: str) -> str:
    return _LANE_OF.get(sweep, DATABASE)


def nudges_of(sweep: str) -> str:
    """A queue within the sweep's lane, in which the newest task stands for all."""
    return f"{lane_of(sweep)}:{sweep}"


class Later(ORM):
    """A broker whose tasks are not taken before a time."""

    def __init__(self, lane: str, not_before: datetime) -> None:
        super().__init__(list_key=lane)
        self.not_before = not_before

    def enqueue(self, task: Any) -> int:
        return OrmQ.objects.create(key=self.list_key, payload=task, lock=self.not_before).pk


def take_task(lane: str) -> OrmQ | None:
    """The next task for that lane's worker. `lock` is when a task was queued, or may be taken again."""
    now = timezone.now()
    wanted = Q(key__startswith=lane, lock__lte=now)
    if lane == UPKEEP:
        # This worker is idle for most of the day, so it stands in for one that is swamped or frozen.
        wanted |= Q(key__startswith=DATABASE, lock__lte=now - DATABASE_PATIENCE)
        wanted |= Q(lock__lte=now - timedelta(seconds=2 * settings.LEASE_SECONDS))
    if not (task := OrmQ.objects.filter(wanted).order_by("lock").first()):
        return None
    if ":" in task.key:
        nudges = OrmQ.objects.filter(key=task.key, lock__lte=now)
        task = nudges.order_by("lock").last() or task
        nudges.filter(lock__lt=task.lock).delete()
    taken = OrmQ.objects.filter(id=task.id, lock=task.lock).update(lock=now + timedelta(seconds=Conf.RETRY))
    return task if taken else None


def nudge(sweep: Sweep) -> None:
    transaction.on_commit(lambda: _queue(sweep), robust=True)


def nudge_in(wait: timedelta, sweep: str) -> None:
    async_task(_TASK, sweep, 0, broker=Later(lane_of(sweep), timezone.now() + wait))


def _queue(sweep: Sweep) -> None:
    now = time.time()
    if now >= _quiet_until.get(sweep, 0):
        _quiet_until[sweep] = now + WINDOW_SECONDS
        async_task(_TASK, sweep, now + WINDOW_SECONDS, cluster=nudges_of(sweep))


def record_finished(sweep: str) -> None:
    Heartbeat.objects.bulk_create(
        [Heartbeat(sweep=sweep, finished_at=Now())],
        update_conflicts=True,
        unique_fields=["sweep"],
        update_fields=["finished_at"],
    )


def seconds_since_each_sweep() -> dict[str, float]:
    ages: dict[str, timedelta] = dict(Heartbeat.objects.values_list("sweep", Now() - F("finished_at")))
    return {sweep: age.total_seconds() for sweep, age in ages.items()}


def minutes_without_tasks() -> int:
    """Zero while the task cluster works. If it never has, this counts from when its first sweep was due."""
    seconds = min(seconds_since_each_sweep().values(), default=None)
    if seconds is None:
        overdue = Schedule.objects.aggregate(overdue=Now() - Min("next_run"))["overdue"]
        seconds = overdue.total_seconds() if overdue else 0
    return int(seconds // 60) if seconds >= TASKS_STOPPED_SECONDS else 0

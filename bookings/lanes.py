"""Background work is queued in lanes, by what it waits for. Each lane has a worker of its own.

So a mail server or provider that hangs holds up only its own work. A lane is a queue of django-q2.
"""

from datetime import datetime, timedelta
from typing import Any

from django.conf import settings
from django.db.models import Q
from django.utils import timezone
from django_q.brokers.orm import ORM
from django_q.conf import Conf
from django_q.models import OrmQ

# The first is django-q2's default queue, so a task that names no lane is in it.
DATABASE, MAIL, PROVIDER, UPKEEP = LANES = ("ticketing", "mail", "provider", "upkeep")

_LANE_OF = {
    "send_mail": MAIL,
    "mail_breaches": MAIL,
    "catch_up_with_stripe": PROVIDER,
    "reconcile_payments": PROVIDER,
    "send_refunds": PROVIDER,
    "audit_nightly": UPKEEP,
    "prune": UPKEEP,
}
# Longer than this, and the database's worker is at something big, such as a cancelled show.
DATABASE_PATIENCE = timedelta(seconds=2)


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

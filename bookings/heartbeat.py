"""When each scheduled sweep last finished, by the database's clock, which all machines share."""

from datetime import timedelta

from django.db.models import F, Min
from django.db.models.functions import Now
from django_q.models import Schedule

from bookings.models import Heartbeat

# Sweeps run each minute. This leaves room for the workers to run into the task timeout, and a restart.
TASKS_STOPPED_SECONDS = 300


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

"""When each scheduled sweep last finished, by the database's clock, which all machines share."""

from datetime import timedelta

from django.db.models import F
from django.db.models.functions import Now

from bookings.models import Heartbeat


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


def seconds_since_last_sweep() -> float | None:
    """None if none has ever run."""
    return min(seconds_since_each_sweep().values(), default=None)

"""What a report covers: one show, or a run of days on one clock."""

from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta
from typing import Any
from zoneinfo import ZoneInfo

from django.db.models import Count, Q, QuerySet
from django.utils import timezone

from venues.models import Show, Venue


@dataclass(frozen=True)
class Scope:
    timezone: str
    # Both are included. A show's report has neither, and covers all time.
    first: date | None = None
    last: date | None = None
    show_id: int | None = None

    @classmethod
    def of_show(cls, show: Show) -> "Scope":
        return cls(show.venue.timezone, show_id=show.id)

    @property
    def since(self) -> datetime:
        return self._midnight(self.first or date(2, 1, 1))

    @property
    def until(self) -> datetime:
        return self._midnight((self.last or date(9998, 1, 1)) + timedelta(days=1))

    def during(self, field: str) -> Q:
        return Q(**{f"{field}__gte": self.since, f"{field}__lt": self.until})

    def for_show(self, field: str) -> Q:
        return Q(**{field: self.show_id}) if self.show_id else Q()

    def _midnight(self, day: date) -> datetime:
        return datetime.combine(day, time(), ZoneInfo(self.timezone)).astimezone(UTC)


def timezones_by_use() -> QuerySet[Venue, Any]:
    """The zone with the most shows comes first. It is the organiser's clock where no one venue is meant."""
    zones = Venue.objects.values("timezone").annotate(count=Count("shows")).order_by("-count", "timezone")
    return zones.values_list("timezone", flat=True)


def venue_timezones() -> list[str]:
    return list(timezones_by_use()) or ["UTC"]


def today_in(zone: str) -> date:
    return timezone.localdate(timezone=ZoneInfo(zone))

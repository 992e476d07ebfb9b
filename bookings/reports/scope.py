"""What a report covers: a show, a production, a series, or a run of days on one clock."""

from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta
from typing import Any
from zoneinfo import ZoneInfo

from django.db.models import Count, Q, QuerySet
from django.utils import timezone

from bookings.models import Line
from venues.models import Show, Venue


@dataclass(frozen=True)
class Scope:
    timezone: str
    # Both are included. The other reports have neither, and cover all time.
    first: date | None = None
    last: date | None = None
    show_id: int | None = None
    production_id: int | None = None
    # The bookings that have a ticket at this series' price.
    series_id: int | None = None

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

    @property
    def is_of_days(self) -> bool:
        return not (self.show_id or self.production_id or self.series_id)

    def shows(self) -> Q:
        return _given(id=self.show_id, production=self.production_id, in_series__series=self.series_id)

    def bookings(self) -> Q:
        """For rows that have a `booking`."""
        in_series = Line.objects.filter(series=self.series_id).values("booking") if self.series_id else None
        return _given(
            booking__show=self.show_id, booking__show__production=self.production_id, booking__in=in_series
        )

    def _midnight(self, day: date) -> datetime:
        return datetime.combine(day, time(), ZoneInfo(self.timezone)).astimezone(UTC)


def _given(**lookups: Any) -> Q:
    return Q(**{name: value for name, value in lookups.items() if value is not None})


def timezones_by_use() -> QuerySet[Venue, Any]:
    """The zone with the most shows comes first. It is the organiser's clock where no one venue is meant."""
    zones = Venue.objects.values("timezone").annotate(count=Count("shows")).order_by("-count", "timezone")
    return zones.values_list("timezone", flat=True)


def venue_timezones() -> list[str]:
    return list(timezones_by_use()) or ["UTC"]


def today_in(zone: str) -> date:
    return timezone.localdate(timezone=ZoneInfo(zone))

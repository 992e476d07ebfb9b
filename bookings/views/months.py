"""The programme as a calendar, a month at a time."""

import calendar
from collections.abc import Sequence
from datetime import date
from typing import Any

from bookings.inventory.brochure import Date
from bookings.views.dates import Row
from venues.times import first_weekday, format_day


def _month(day: date) -> str:
    return f"{day:%Y-%m}"


def month_to_show(dates: Sequence[Date], asked: str) -> str:
    """The first month from that one on that has a show, or else the last."""
    months = sorted({_month(each.day) for each in dates})
    return next((each for each in months if each >= asked), months[-1] if months else "")


def in_month(dates: Sequence[Date], month: str) -> list[Date]:
    return [each for each in dates if _month(each.day) == month]


def month_context(dates: Sequence[Date], month: str, rows: Sequence[Row]) -> dict[str, Any]:
    first = date.fromisoformat(f"{month}-01")
    days = list(calendar.Calendar(first_weekday()).itermonthdates(first.year, first.month))
    months = sorted({each.day.replace(day=1) for each in dates})
    earlier, later = [each for each in months if each < first], [each for each in months if each > first]
    return {
        "month": first,
        "weekdays": [format_day(day, "E") for day in days[:7]],
        "days": [
            (day if _month(day) == month else None, [row for row in rows if row.day == day]) for day in days
        ],
        "other_months": [(_month(each), each, each > first) for each in earlier[-1:] + later[:1]],
    }

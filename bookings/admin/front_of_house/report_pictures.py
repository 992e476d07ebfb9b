"""Turns reports into what their templates draw. Lengths are percentages of the picture."""

from collections import Counter
from datetime import date, timedelta
from typing import Any, NamedTuple

from bookings.reports.takings import Row, Takings
from venues.money import format_money

# Beyond this many days, a day's column would be too thin to see on a phone, so a column is a month.
MAX_DAILY_COLUMNS = 100


class Column(NamedTuple):
    title: str
    x: str
    y: str
    width: str
    height: str
    is_negative: bool


def day_chart(takings: Takings, first: date | None = None, last: date | None = None) -> dict[str, Any]:
    """Days with nothing keep their room. Without `first` and `last` it runs as far as there are figures."""
    amounts = {date.fromisoformat(row.label): row.takings_minor for row in takings.by["day"]}
    last = last or max(amounts)
    first = first or min(*amounts, last - timedelta(days=13))
    days = [first + timedelta(n) for n in range((last - first).days + 1)]
    by_month = len(days) > MAX_DAILY_COLUMNS
    totals: Counter[str] = Counter()
    for day in days:
        totals[f"{day:%b %Y}" if by_month else f"{day.day} {day:%b}"] += amounts.get(day, 0)
    top, bottom = max(0, *totals.values()), min(0, *totals.values())
    scale, step = 100 / (top - bottom or 1), 100 / len(totals)
    columns = [
        Column(
            f"{name}: {format_money(amount, takings.currency)}",
            x=f"{(n + 0.15) * step:.3f}",
            y=f"{(top - max(amount, 0)) * scale:.2f}",
            width=f"{0.7 * step:.3f}",
            height=f"{max(abs(amount) * scale, 0.8):.2f}",
            is_negative=amount < 0,
        )
        for n, (name, amount) in enumerate(totals.items())
        if amount
    ]
    names = list(totals)
    return {
        "unit": "month" if by_month else "day",
        "columns": columns,
        "zero": f"{top * scale if top or bottom else 100:.2f}",
        "top": format_money(top, takings.currency),
        "ticks": [names[0], names[len(names) // 2], names[-1]] if len(names) % 2 else [names[0], names[-1]],
    }


def with_bars(rows: list[Row]) -> list[tuple[Row, str]]:
    longest = max((abs(row.takings_minor) for row in rows), default=0) or 1
    return [(row, f"{100 * abs(row.takings_minor) / longest:.1f}") for row in rows]

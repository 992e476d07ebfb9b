"""Finds the show that a line means, by its slug, or by its title and date."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from datetime import datetime, time
from typing import Any, NamedTuple

from django.utils import timezone

from bookings.imports import tables
from bookings.imports.tables import Record, Table
from venues.models import Series, Show
from venues.plans.sheets import Cell
from venues.plans.text import keyword
from venues.plans.validate import quoted
from venues.times import to_wall_clock

# What stands for the show where a file names none.
EVERY_LINE = "*"


class Named(NamedTuple):
    """A show as the file has it."""

    show: Cell
    title: Cell
    date: Cell
    time: Cell

    @classmethod
    def by(cls, record: Record) -> "Named":
        return cls(*map(record.cell, cls._fields))

    @property
    def names(self) -> list[str]:
        return [str(each) for each in (self.show, self.title) if each != ""]

    @property
    def label(self) -> str:
        when = [str(each).removesuffix(" 00:00:00") for each in (self.date, self.time) if each != ""]
        return " ".join([*self.names[:1], *when]) or EVERY_LINE


class Match(NamedTuple):
    show: Show | None
    # Why its lines are left out.
    problem: str = ""
    # For staff to confirm: the only show at that time, which has another title.
    guess: Show | None = None


class Programme:
    """All shows and series, by the names that a file may have for them."""

    def __init__(self) -> None:
        every = Show.with_series.select_related("production", "venue").defer("venue__shapes")
        self.by_slug = {show.slug.lower(): show for show in every}
        self.by_title: dict[str, list[Show]] = defaultdict(list)
        self.by_day: dict[object, list[Show]] = defaultdict(list)
        self.by_instant: dict[datetime, list[Show]] = defaultdict(list)
        for show in self.by_slug.values():
            for name in {keyword(show.production.title), keyword(show.production.slug)} - {""}:
                self.by_title[name].append(show)
            if not show.is_series:
                self.by_day[_start(show).date()].append(show)
                self.by_instant[show.starts_at.replace(second=0, microsecond=0)].append(show)

    def called(self, name: str) -> list[Show]:
        exact = self.by_slug.get(name.lower())
        return [exact] if exact else self.by_title.get(keyword(name), [])

    def at(self, moment: datetime) -> list[Show]:
        if moment.tzinfo:
            return self.by_instant.get(moment, [])
        day = self.by_day.get(moment.date(), [])
        return [each for each in day if moment.time() in (time(), _start(each).time())]


def _start(show: Show) -> datetime:
    return to_wall_clock(show.starts_at, show.venue.timezone).replace(second=0, microsecond=0)


def match_shows(table: Table, chosen: Mapping[str, str]) -> tuple[dict[Named, Match], list[dict[str, Any]]]:
    """`chosen` is `Options.shows`. Also returns the rows of `Report.shows`."""
    counts, programme = Counter(map(Named.by, table.records)), Programme()
    readings = {
        order: {named: _match(named, [order], programme, chosen) for named in counts}
        for order in table.orders_for("date")
    }
    # The shows settle which way round the dates are, if only one way finds them all.
    found = {order: {n for n, match in each.items() if match.show} for order, each in readings.items()}
    orders = [order for order in found if all(found[order] >= other for other in found.values())] or list(
        found
    )
    matches = {named: _usable(_match(named, orders, programme, chosen)) for named in counts}
    rows = {
        named.label: {
            "label": named.label,
            "lines": 0,
            "slug": match.show and match.show.slug,
            "name": str(match.show or ""),
            "guess": match.guess and match.guess.slug,
            "problem": match.problem,
        }
        for named, match in matches.items()
    }
    lines = Counter[str]()
    for named, count in counts.items():
        lines[named.label] += count
    return matches, [row | {"lines": lines[label]} for label, row in rows.items()]


def _match(named: Named, orders: list[str], programme: Programme, chosen: Mapping[str, str]) -> Match:
    label = "no show" if named.label == EVERY_LINE else quoted(named.label)
    said = next((chosen[key] for key in (named.label, *named.names, EVERY_LINE) if key in chosen), None)
    if said == "":
        return Match(None, f"You chose to leave out {label}.")
    if (
        said
        and (exact := programme.by_slug.get(said.lower()))
        and (named.label in chosen or named.date == "")
    ):
        return Match(exact)
    names = [said] if said else named.names
    titled = next(filter(None, map(programme.called, names)), [])
    if named.date == "":
        fitting, others = titled, []
    else:
        readings = {moment for order, moment in tables.moments(named.date).items() if order in orders}
        clock = tables.clock_of(named.time)
        if not readings or (named.time != "" and clock is None):
            unread = named.time if readings else named.date
            return Match(None, f"{quoted(unread)} is not a date or time such as 2027-04-03 19:30.")
        times = [
            datetime.combine(each, clock or each.timetz()).replace(second=0, microsecond=0)
            for each in readings
        ]
        others = [show for each in times for show in programme.at(each)]
        fitting = [each for each in others if each in titled] if names else others
        fitting = fitting or [each for each in titled if each.is_series]
        if len({_start(each).date() for each in fitting}) > 1:
            return Match(None, tables.why_no_date(named.date, is_either=True))
    # A show that was cancelled may have been set up again.
    fitting = [each for each in fitting if each.status != Show.Status.CANCELLED] or fitting
    if len(fitting) == 1:
        return Match(fitting[0])
    if fitting:
        return Match(None, f"{label} fits {len(fitting)} shows. Say which it is.")
    why = "The line names no show" if named.label == EVERY_LINE else f"No show here is {label}"
    return Match(None, f"{why}. Say which it is.", others[0] if len(others) == 1 else None)


def _usable(match: Match) -> Match:
    if not (show := match.show):
        return match
    if show.status == Show.Status.DRAFT:
        return Match(show, f"“{show}” is a draft. Publish it first: its sale can open later.")
    if show.status == Show.Status.CANCELLED or show.ends_at <= timezone.now():
        return Match(show, f"“{show}” is {'over' if show.status == Show.Status.PUBLISHED else 'cancelled'}.")
    if show.is_series and Series.objects.get(id=show.id).is_package:
        return Match(show, f"“{show}” is a package. List each of its tickets under its own show.")
    return match

"""Times are stored in UTC. They are typed and shown in the venue's zone."""

from datetime import UTC, date, datetime, time, timedelta
from functools import cache, lru_cache
from zoneinfo import ZoneInfo, available_timezones

from babel import Locale
from babel.dates import format_datetime, format_skeleton
from django.core.exceptions import ValidationError
from django.utils.translation import get_language, to_locale

from venues.regions import TWELVE_HOUR_CODES

# The ways that buyers see a time. These are the English patterns; other languages and regions have their own.
WHEN = "EEE d MMM y, HH:mm"
WHEN_IN_FULL = "EEEE d MMMM y, HH:mm"
DAY = "d MMM y"
CLOCK = "HH:mm"
# In staff's lists, which are in English.
STAMP = "d MMM y, HH:mm"
# A show that is over by this time of the morning belongs to the evening before.
NIGHT_ENDS = timedelta(hours=6)


@cache
def timezone_names() -> list[str]:
    return sorted(available_timezones() - {"localtime", "Factory"})


def validate_timezone(name: str) -> None:
    if name not in timezone_names():
        raise ValidationError("“%(name)s” is not a time zone such as Europe/Berlin.", params={"name": name})


def from_wall_clock(naive: datetime, timezone: str) -> datetime:
    """The instant that the venue's clocks show `naive`. Raises ValidationError unless there is just one."""
    zone = ZoneInfo(timezone)
    earlier, later = (naive.replace(tzinfo=zone, fold=fold).astimezone(UTC) for fold in (0, 1))
    if earlier == later:
        return earlier
    what = "happens twice" if earlier < later else "does not exist"
    raise ValidationError(
        f"{naive:%H:%M} on {naive.day} {naive:%B %Y} {what} in {timezone}, because the clocks change "
        "that night. Choose another time."
    )


def to_wall_clock(instant: datetime, timezone: str) -> datetime:
    return instant.astimezone(ZoneInfo(timezone)).replace(tzinfo=None)


def format_iso(instant: datetime, timezone: str) -> str:
    """For programs: the venue's time, with its offset."""
    return instant.astimezone(ZoneInfo(timezone)).isoformat(timespec="seconds")


def format_date(day: date) -> str:
    return format_local(datetime.combine(day, time(), UTC), "UTC", DAY)


def format_local(instant: datetime, timezone: str, pattern: str = WHEN) -> str:
    """Format with a CLDR pattern, in the active language."""
    return _format(instant, timezone, pattern, get_language() or "en")


@lru_cache(maxsize=1024)
def _format_day(day: date, skeleton: str, language: str) -> str:
    # Plain English has the day before the month, as in the patterns above.
    return format_skeleton(
        skeleton, datetime.combine(day, time()), locale=to_locale("en-150" if language == "en" else language)
    )


def format_day(day: date, skeleton: str) -> str:
    """With the fields of a CLDR skeleton, such as yMMMM, in the active language's order."""
    return _format_day(day, skeleton, get_language() or "en")


def first_weekday() -> int:
    """Monday is 0."""
    language = get_language() or "en"
    return 0 if language == "en" else Locale.parse(to_locale(language)).first_week_day


def format_span(starts_at: datetime, ends_at: datetime, timezone: str, pattern: str = WHEN) -> str:
    """When a show is: its start, and also its end if that is on a later day."""
    start = format_local(starts_at, timezone, pattern)
    midnight = datetime.combine(to_wall_clock(starts_at, timezone), time.min)
    if to_wall_clock(ends_at, timezone) - midnight <= timedelta(days=1) + NIGHT_ENDS:
        return start
    return f"{start} – {format_local(ends_at, timezone, pattern)}"


@lru_cache(maxsize=4096)
def _format(instant: datetime, timezone: str, pattern: str, language: str) -> str:
    locale = Locale.parse(to_locale(language))
    if language != "en":
        pattern = _patterns_of(locale, language in TWELVE_HOUR_CODES).get(pattern, pattern)
    return format_datetime(instant, pattern, tzinfo=ZoneInfo(timezone), locale=locale)


def _patterns_of(locale: Locale, twelve_hours: bool) -> dict[str, str]:
    usual = locale.datetime_skeletons
    clock = "h:mm a" if twelve_hours else usual["Hm"].pattern
    return {
        WHEN: f"{usual['yMMMEd'].pattern}, {clock}",
        WHEN_IN_FULL: f"{locale.date_formats['full'].pattern}, {clock}",
        DAY: usual["yMMMd"].pattern,
        CLOCK: clock,
    }

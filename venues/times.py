"""Times are stored in UTC. They are typed and shown in the venue's zone."""

from datetime import UTC, datetime
from functools import cache, lru_cache
from zoneinfo import ZoneInfo, available_timezones

from babel import Locale
from babel.dates import format_datetime
from django.core.exceptions import ValidationError
from django.utils.translation import get_language, to_locale

# The ways that buyers see a time. These are the English patterns; other languages have their own.
WHEN = "EEE d MMM y, HH:mm"
WHEN_IN_FULL = "EEEE d MMMM y, HH:mm"
DAY = "d MMM y"
CLOCK = "HH:mm"
# In staff's lists, which are in English.
STAMP = "d MMM y, HH:mm"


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


def format_local(instant: datetime, timezone: str, pattern: str = WHEN) -> str:
    """Format with a CLDR pattern, in the active language."""
    return _format(instant, timezone, pattern, get_language() or "en")


@lru_cache(maxsize=4096)
def _format(instant: datetime, timezone: str, pattern: str, language: str) -> str:
    locale = Locale.parse(to_locale(language))
    if language != "en":
        pattern = _patterns_of(locale).get(pattern, pattern)
    return format_datetime(instant, pattern, tzinfo=ZoneInfo(timezone), locale=locale)


def _patterns_of(locale: Locale) -> dict[str, str]:
    usual = locale.datetime_skeletons
    clock = usual["Hm"].pattern
    return {
        WHEN: f"{usual['yMMMEd'].pattern}, {clock}",
        WHEN_IN_FULL: f"{locale.date_formats['full'].pattern}, {clock}",
        DAY: usual["yMMMd"].pattern,
        CLOCK: clock,
    }

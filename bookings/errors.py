"""The expected ways for a request to fail. Each message is written for the person who asked."""

from collections.abc import Callable, Iterable, Mapping

from django.utils.translation import gettext as _
from django.utils.translation import ngettext


class Refused(Exception):
    """Nothing was changed."""

    http_status = 409
    retry_after_seconds = 0

    @property
    def problems(self) -> list[str]:
        return [str(self)]


class Clashes(Refused):
    """Of something that was asked for many shows at once. Each problem names its show."""

    def __init__(self, problems: list[str]) -> None:
        self._problems = problems
        super().__init__(" ".join(problems))

    @property
    def problems(self) -> list[str]:
        return self._problems


class Invalid(Refused):
    """The request makes no sense, whatever is in stock."""

    http_status = 400


class NotOnSale(Refused):
    pass


class Unavailable(Refused):
    """Others have what was asked for."""

    # Set by the gate: whether it would say just this to a buyer now, with no need to ask anyone.
    stands_for: Callable[[str], bool] | None = None


class SeatsTaken(Unavailable):
    def __init__(self, place_ids: Iterable[int], owners: Mapping[int, str] | None = None) -> None:
        self.place_ids = frozenset(place_ids)
        # The buyer who has each seat, for those that are not about to come back.
        self.owners = owners or {}
        super().__init__(_("Someone else has just taken a seat that you chose."))


class SoldOut(Unavailable):
    def __init__(self, *, zone_id: int | None, remaining: int) -> None:
        self.zone_id = zone_id
        self.remaining = remaining
        few = ngettext("Only %d place remains.", "Only %d places remain.", remaining)
        super().__init__(few % remaining if remaining else _("Sold out: no places remain."))


class HoldEnded(Refused):
    def __init__(self) -> None:
        super().__init__(_("This booking is no longer held, so nothing was changed."))


class Outdated(Refused):
    """The form was filled in before someone, or another tab, made a change."""


class TooMany(Refused):
    http_status = 429

    def __init__(self, retry_after_seconds: int, message: str = "") -> None:
        self.retry_after_seconds = retry_after_seconds
        super().__init__(message or _("That was too many tries in a short time. Please wait a moment."))


class Busy(Refused):
    http_status = 503
    retry_after_seconds = 2

    def __init__(self, message: str = "") -> None:
        super().__init__(message or _("We are very busy, and nothing was changed. Please try again."))

"""What staff may change about a waiting room while its sale runs."""

from typing import NamedTuple

from django.db.models import F, Q

from bookings.db import locks
from bookings.errors import Outdated, Refused
from bookings.webhooks import topics
from venues.models import Show

# These mean nothing without a number of buyers shopping at once.
NEED_A_ROOM = ("queue_per_minute", "queue_paused", "queue_proof_of_work")


class Limits(NamedTuple):
    queue_capacity: int | None
    queue_per_minute: int | None

    @classmethod
    def of(cls, show: Show) -> "Limits":
        return cls(show.queue_capacity, show.queue_per_minute)


def set_limits(*, show_id: int, seen: Limits, wanted: Limits) -> bool:
    """Returns whether anything changed. Someone else's pause is no conflict, but their limits are."""
    present = Limits.of(_lock(show_id))
    if present == wanted:
        return False
    if present != seen:
        raise Outdated("Someone else has just changed the limits. Check them and save again.")
    Show.with_series.filter(id=show_id).update(**wanted._asdict(), version=F("version") + 1)
    topics.shows_changed(Q(id=show_id))
    return True


def set_paused(*, show_id: int, paused: bool) -> bool:
    """Returns whether anything changed."""
    show = _lock(show_id)
    if not show.queue_capacity:
        raise Refused("This show has no waiting room.")
    if show.queue_paused == paused:
        return False
    Show.with_series.filter(id=show_id).update(queue_paused=paused, version=F("version") + 1)
    return True


def _lock(show_id: int) -> Show:
    if locks.lock_show(show_id, exclusive=True).status != Show.Status.PUBLISHED:
        raise Refused("This show is not on sale.")
    return Show.with_series.get(id=show_id)

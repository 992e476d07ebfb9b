"""The waiting room's one status, the same for everyone. Whoever refreshes it moves the queue on."""

import math
import secrets
from dataclasses import asdict, dataclass
from datetime import datetime, timedelta
from enum import StrEnum
from typing import NamedTuple

from django.conf import settings
from django.db import connection
from django.utils import timezone

from bookings import locks
from bookings.checkout.admission import HOLDING, INSIDE, STILL_SHOPPING
from bookings.inventory.availability import Availability, get_availability
from bookings.inventory.catalog import Catalog
from bookings.inventory.recent import Recent
from bookings.inventory.sale import Sale, is_presale, sale_state
from bookings.locks import LockedShow
from bookings.models import Queue
from bookings.onsale import numbers, pacing

# The room opens this long before the sale. Earlier visitors would only be no-shows in the draw.
EARLY = timedelta(hours=1)


class Phase(StrEnum):
    EARLY = "early"
    OPEN = "open"
    PAUSED = "paused"
    ALL_HELD = "all_held"
    SOLD_OUT = "sold_out"
    CLOSED = "closed"


@dataclass(frozen=True)
class QueueStatus:
    phase: str
    # Turns up to `called` may come to the door, and `spare` more could be called at once.
    called: int = 0
    spare: int = 0
    # Calls up to `lapsed` keep no slot, and those up to `expired` are too old to answer.
    lapsed: int = 0
    expired: int = 0
    at_door: int = 0
    shopping: int = 0
    waiting: int = 0
    # How many may enter now.
    room: int = 0
    places_left: int = 0
    per_second: float = 0.0
    void: int = 0
    early: int = 0
    draw_key: str = ""

    def turn_of(self, number: int) -> int:
        if not self.void < number <= self.early:
            return number
        return self.void + 1 + numbers.shuffled(number - self.void - 1, self.early - self.void, self.draw_key)

    def position_of(self, turn: int) -> int:
        return max(1, turn - self.called + self.at_door)


_statuses: Recent[QueueStatus] = Recent(size=256)


def has_queue(catalog: Catalog, now: datetime) -> bool:
    """Whether visitors to the show meet its waiting room now."""
    show = catalog.show
    if not show.queue_capacity or is_presale(catalog, show, now):
        return False
    state = sale_state(show, now, costs_money=catalog.costs_money)
    soon = state == Sale.NOT_YET and show.sale_opens_at is not None and show.sale_opens_at - now <= EARLY
    return state == Sale.OPEN or soon


def get_status(catalog: Catalog) -> QueueStatus:
    show = catalog.show
    status = _statuses.get(show.id, lambda: _refresh(catalog))
    if status.phase == Phase.EARLY and (not show.sale_opens_at or show.sale_opens_at <= timezone.now()):
        # The draw must be closed before anyone who comes after the opening gets a number.
        return _statuses.get(show.id, lambda: _refresh(catalog, wait=True), fresh=True)
    return status


def remember(show_id: int, status: QueueStatus) -> None:
    _statuses.put(show_id, status)


def _refresh(catalog: Catalog, *, wait: bool = False) -> QueueStatus:
    show_id = catalog.show.id
    queue, _new = Queue.objects.get_or_create(show_id=show_id)
    age = (timezone.now() - queue.moved_at).total_seconds() if queue.moved_at else math.inf
    if not wait and 0 <= age < settings.SNAPSHOT_SECONDS / 2:
        return QueueStatus(**queue.status)
    moved = _move_on(
        catalog, numbers.last_given(show_id), get_availability(show_id), wait or not queue.status
    )
    return moved or QueueStatus(**queue.status)


@locks.whole_transaction
def _move_on(catalog: Catalog, last_number: int, stock: Availability, wait: bool) -> QueueStatus | None:
    show = locks.lock_show(catalog.show.id)
    if not (queue := locks.lock_queue(show.id, wait=wait)):
        return None
    return store(queue, advance(catalog, show, queue, last_number, stock))


def store(queue: Queue, status: QueueStatus) -> QueueStatus:
    queue.status = asdict(status)
    queue.save(force_update=True)
    return status


def advance(
    catalog: Catalog, show: LockedShow, queue: Queue, last_number: int, stock: Availability
) -> QueueStatus:
    """Free the slots of those who are done, and call the next. The queue is locked; the caller stores it."""
    seconds = (
        max(0, (show.now - queue.moved_at).total_seconds()) if queue.moved_at else pacing.BURST_SECONDS * 60
    )
    queue.moved_at = max(show.now, queue.moved_at or show.now)
    now, left = queue.moved_at.timestamp(), stock.left_in(catalog.zones)
    state = sale_state(show, queue.moved_at, costs_money=catalog.costs_money)
    allowed = pacing.refill(queue, catalog.show, seconds=seconds)
    if state == Sale.NOT_YET:
        _prepare_draw(queue, last_number)
        waiting = max(0, last_number - queue.void)
        return QueueStatus(Phase.EARLY, void=queue.void, waiting=waiting, places_left=left)
    if not queue.draw_key:
        queue.early, queue.draw_key = last_number, secrets.token_hex(16)
    if not left:
        queue.ran_out_at = show.now

    lapsed = max(queue.judged, pacing.called_by(queue, now - pacing.GRACE_SECONDS))
    counts = _close_and_count(queue, lapsed)
    pacing.judge_turnout(queue, lapsed=lapsed, answered=counts.answered_lapsed)
    phase = _phase(catalog, state, left, stock.held)
    room = max(0, (show.queue_capacity or 0) - counts.shopping) if phase == Phase.OPEN else 0
    soon = pacing.soon_free(queue, now, shopping=counts.shopping) if phase == Phase.OPEN else 0
    if queue.ran_out_at:
        # Places that come back let in as many as can get one.
        room = max(0, min(room, left - counts.choosing))
        soon = max(0, min(soon, left - counts.choosing - room))
    unanswered = queue.called - lapsed - counts.answered_open
    wanted = pacing.to_call(
        queue, catalog.show, room=room + soon, at_door=counts.at_door, unanswered=unanswered
    )
    if calling := max(0, min(wanted, last_number - queue.called)):
        queue.called += calling
        pacing.remember_call(queue, now)
    return QueueStatus(
        phase,
        called=queue.called,
        spare=wanted - calling,
        lapsed=lapsed,
        expired=pacing.called_by(queue, now - pacing.LATE_SECONDS),
        at_door=counts.at_door,
        shopping=counts.shopping,
        waiting=max(0, last_number - queue.called) + counts.at_door,
        room=math.floor(min(room, allowed)),
        places_left=left,
        per_second=round(pacing.turns_per_second(queue, now), 3),
        void=queue.void,
        early=queue.early,
        draw_key=queue.draw_key,
    )


def _prepare_draw(queue: Queue, last_number: int) -> None:
    """If staff have put the opening back, the old queue is void and there is a new draw."""
    if queue.draw_key:
        queue.void = queue.called = queue.judged = max(last_number, queue.called)
        queue.draw_key, queue.calls, queue.turnout, queue.ran_out_at = "", [], 1, None


def _phase(catalog: Catalog, state: Sale, left: int, held: int) -> Phase:
    if state != Sale.OPEN:
        return Phase.CLOSED
    if not left:
        return Phase.ALL_HELD if held else Phase.SOLD_OUT
    return Phase.PAUSED if catalog.show.queue_paused else Phase.OPEN


class _Counts(NamedTuple):
    shopping: int
    # Let in since the places last ran out, and not holding any yet.
    choosing: int
    at_door: int
    answered_lapsed: int
    answered_open: int


# Ending comes first, and waits for any hold that is extending the admission. Only then is it safe to count.
_CLOSE_AND_COUNT = f"""
    UPDATE bookings_admission a SET ended_at = statement_timestamp() WHERE {INSIDE} AND NOT {STILL_SHOPPING};
    SELECT (SELECT count(*) FROM bookings_admission a WHERE {INSIDE}),
           (SELECT count(*) FROM bookings_admission a WHERE {INSIDE}
               AND entered_at > %(ran_out)s AND NOT {HOLDING}),
           (SELECT count(*) FROM bookings_admission WHERE show_id = %(show)s AND ended_at IS NULL
               AND entered_at IS NULL AND expires_at > statement_timestamp()),
           count(*) FILTER (WHERE turn <= %(lapsed)s), count(*) FILTER (WHERE turn > %(lapsed)s)
    FROM bookings_admission WHERE show_id = %(show)s AND turn > %(judged)s
"""


def _close_and_count(queue: Queue, lapsed: int) -> _Counts:
    values = {"show": queue.show_id, "ran_out": queue.ran_out_at, "judged": queue.judged, "lapsed": lapsed}
    with connection.cursor() as cursor:
        cursor.execute(_CLOSE_AND_COUNT, values)
        cursor.nextset()
        return _Counts(*cursor.fetchone())

"""The waiting room's one status, the same for everyone. Whoever refreshes it moves the queue on."""

import math
import secrets
from dataclasses import asdict, dataclass
from datetime import datetime, timedelta
from enum import StrEnum

from django.conf import settings
from django.utils import timezone

from bookings.db import locks, rows, transactions
from bookings.db.locks import LockedShow
from bookings.inventory.availability import Availability, Left, get_availability
from bookings.inventory.cache import Recent
from bookings.inventory.catalog import Catalog
from bookings.inventory.sale import Sale, is_presale, sale_state
from bookings.models import Queue
from bookings.onsale import numbers, pace, slots
from bookings.onsale.pace import Rules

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
    # Of those at the door, how many are from an address that has its `share` of the slots.
    set_aside: int = 0
    share: int = slots.NO_LIMIT
    shopping: int = 0
    waiting: int = 0
    # How many may enter now.
    room: int = 0
    places_left: int = 0
    access_places_left: int = 0
    per_second: float = 0.0
    void: int = 0
    early: int = 0
    draw_key: str = ""
    # The `Rules` that this follows from, to tell when they change.
    rules: str = ""

    @property
    def left(self) -> Left:
        return Left(self.places_left, self.access_places_left)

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
    show, catalog = catalog.show, catalog.without_code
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


@transactions.whole_transaction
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
    show, before = catalog.as_sold(show), QueueStatus(**queue.status or {"phase": ""})
    rules, moment = _read_rules(show.id)
    seconds = _set_clock(queue, moment)
    now, left = moment.timestamp(), stock.left(catalog.without_code)
    if queue.draw_key:
        queue.drawn_at = queue.drawn_at or moment
    # A clock that steps back to before the opening must not undo the draw.
    state = sale_state(show, max(moment, queue.drawn_at or moment), costs_money=catalog.costs_money)
    if rules_changed := str(rules) != before.rules:
        queue.allowance = min(queue.allowance, pace.burst(rules))
    if state == Sale.NOT_YET:
        pace.refill(queue, rules, seconds=seconds)
        _prepare_draw(queue, last_number)
        waiting = max(0, last_number - queue.void)
        return QueueStatus(
            Phase.EARLY,
            void=queue.void,
            waiting=waiting,
            places_left=left.places,
            access_places_left=left.access,
        )
    if not queue.draw_key:
        queue.early, queue.draw_key, queue.drawn_at = last_number, secrets.token_hex(16), moment
    if not left.ordinary:
        queue.ran_out_at = moment

    phase = _phase(rules, state, left.places, stock.held)
    is_full = before.shopping >= (rules.queue_capacity or 0) or before.set_aside or queue.ran_out_at
    idle = slots.idle_seconds(show.hold_seconds) if phase == Phase.OPEN and is_full else None
    counts, unanswered, missing = _count(
        queue, rules, moment, idle=idle, last_number=last_number, places_left=left.places
    )
    allowed = pace.refill(queue, rules, seconds=seconds, away=counts.away + missing)

    by_code = phase == Phase.SOLD_OUT and not rules.queue_paused and has_places_by_code(catalog, stock)
    is_open = phase == Phase.OPEN or by_code
    room = free = max(0, (rules.queue_capacity or 0) - counts.shopping) if is_open else 0
    soon = pace.soon_free(queue, now, shopping=counts.shopping) if is_open else 0
    if queue.ran_out_at and left.ordinary:
        # Places that come back let in as many as can get one. Wheelchair spaces are no such measure,
        # because most of those who come in will leave them.
        room = max(0, min(room, left.ordinary - counts.choosing))
        soon = max(0, min(soon, left.ordinary - counts.choosing - room))
    shares_the_pace = rules.queue_per_minute and (counts.set_aside or before.set_aside)
    if rules_changed or phase != Phase.OPEN or room < free or shares_the_pace:
        queue.narrowed_at = max(moment, queue.narrowed_at or moment)

    wanted = pace.to_call(
        queue,
        rules,
        room=room + soon,
        at_door=counts.at_door - counts.set_aside,
        unanswered=unanswered,
        set_aside=counts.set_aside,
    )
    if by_code:
        # All without a code have been told to stop waiting, so there is no point in calling them one by one.
        wanted = max(0, last_number - queue.called)
    calling = pace.call(queue, now, wanted=wanted, last_number=last_number, gone=counts.gone)
    return QueueStatus(
        phase,
        called=queue.called,
        spare=wanted - calling,
        lapsed=queue.judged,
        expired=pace.called_by(queue, now - pace.LATE_SECONDS),
        at_door=counts.at_door,
        set_aside=counts.set_aside,
        share=slots.share_of(rules),
        shopping=counts.shopping,
        waiting=max(0, last_number - queue.called) + counts.at_door,
        room=math.floor(min(room, allowed)),
        places_left=left.places,
        access_places_left=left.access,
        per_second=round(pace.turns_per_second(queue, now), 3),
        void=queue.void,
        early=queue.early,
        draw_key=queue.draw_key,
        rules=str(rules),
    )


def has_places_by_code(catalog: Catalog, stock: Availability) -> bool:
    """Whether the catalog is that of a code's holder, and the code opens places that the public has not."""
    return stock.left_in(catalog.zones) > stock.left_in(catalog.without_code.zones)


def _read_rules(show_id: int) -> tuple[Rules, datetime]:
    """The rules and the time, both from after the wait for the queue's lock.

    A catalog may be a second old. Its limit per minute beside a newer size of shop would let in too many.
    """
    columns = ", ".join(Rules._fields)
    [[(*rules, now)]] = rows.run(
        f"SELECT {columns}, clock_timestamp() FROM venues_show WHERE id = %s", [show_id]
    )
    return Rules(*rules), now


def _set_clock(queue: Queue, now: datetime) -> float:
    """Returns the seconds since the queue last moved."""
    last, queue.moved_at = queue.moved_at, now
    if not last:
        return pace.BURST_SECONDS * 60
    if now < last:
        # The database's clock has stepped back. Whatever waits for a time would stand still for that long.
        pace.move_calls_back(queue, now.timestamp())
        slots.move_times_back(queue.show_id)
        queue.ran_out_at = queue.ran_out_at and min(queue.ran_out_at, now)
        # Until the clock has caught up, the times of entries say nothing about their order.
        queue.narrowed_at = max(last + timedelta(seconds=1), queue.narrowed_at or last)
    return max(0, (now - last).total_seconds())


def _count(
    queue: Queue, rules: Rules, now: datetime, *, idle: int | None, last_number: int, places_left: int
) -> tuple[slots.Counts, int, int]:
    """Let calls lapse. Returns the counts, the calls that still stand, and how many of those are overdue."""
    grace_began = now - timedelta(seconds=pace.GRACE_SECONDS)
    past_grace = max(queue.judged, pace.called_by(queue, grace_began.timestamp()))
    old = min(past_grace, max(queue.judged, pace.called_by(queue, now.timestamp() - pace.SLOW_SECONDS)))
    counts = slots.free_and_count(
        queue,
        share=slots.share_of(rules),
        grace_began=grace_began,
        old=old,
        past_grace=past_grace,
        idle=idle,
        last_number=last_number,
    )
    missing = past_grace - old - counts.answered_late
    if pace.waits_for_slow_tabs(rules, missing=missing, places_left=places_left):
        pace.judge_turnout(queue, lapsed=old, answered=counts.answered_old)
    else:
        pace.judge_turnout(queue, lapsed=past_grace, answered=counts.answered_old + counts.answered_late)
        missing = 0
    return counts, queue.called - past_grace - counts.answered_new + missing, missing


def _prepare_draw(queue: Queue, last_number: int) -> None:
    """If staff have put the opening back, the old queue is void and there is a new draw."""
    if queue.draw_key:
        queue.void = queue.called = queue.judged = max(last_number, queue.called)
        queue.draw_key, queue.calls, queue.turnout = "", [], 1
        queue.drawn_at = queue.ran_out_at = None


def _phase(rules: Rules, state: Sale, left: int, held: int) -> Phase:
    if state != Sale.OPEN:
        return Phase.CLOSED
    if not left:
        return Phase.ALL_HELD if held else Phase.SOLD_OUT
    return Phase.PAUSED if rules.queue_paused else Phase.OPEN

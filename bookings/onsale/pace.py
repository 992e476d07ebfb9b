"""How many to call, and when a call lapses. Pure functions over a `Queue` row.

Someone who has closed the page looks just like a tab that is slow to answer. So a few unanswered calls keep
their slots for long enough, many keep them only briefly, and more are called when few have been coming.
"""

import math
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from bookings.models import Queue
from venues.models import Show

# A call keeps its place at the door for this long: several refreshes of someone near the front.
GRACE_SECONDS = 12
# Browsers let a background tab look once a minute. Whoever has been seen is waited for this long.
SLOW_SECONDS = 80
# Unanswered calls are waited for that long too, while they take no more than one slot in this many.
SLOTS_PER_SLOW_CALL = 5
# Someone who answers after their call has lapsed, but within this, goes in next.
LATE_SECONDS = 600
# The limit per minute lets in this many seconds' worth at once.
BURST_SECONDS = 10
LOWEST_TURNOUT = 0.05
# The turnout is about the average of this many recent calls.
TURNOUT_MEMORY = 10
# Calls older than the grace are remembered this coarsely.
COARSE_SECONDS = 20
PACE_SECONDS = 180
# To get past people whose address has its share, up to this many more are called at a time.
MOST_EXTRA_CALLS = 50
# Each of those people costs a query at every look, so the calling stops when there are this many.
MOST_SET_ASIDE = 1000


class Rules(NamedTuple):
    """A show's settings for its queue, read together."""

    version: int
    queue_capacity: int | None
    queue_per_minute: int | None
    queue_paused: bool
    max_holds_per_address: int | None


def called_by(queue: Queue, moment: float) -> int:
    """The last turn that had been called at that moment."""
    return next((turn for at, turn in reversed(queue.calls) if at <= moment), queue.void)


def remember_call(queue: Queue, now: float) -> None:
    calls = [*queue.calls, [math.ceil(now), queue.called]]
    kept = []
    for (at, turn), (next_at, _turn) in pairwise(calls):
        step = 1 if next_at > now - GRACE_SECONDS else COARSE_SECONDS
        if at // step != next_at // step and next_at > now - LATE_SECONDS:
            kept.append([at, turn])
    queue.calls = [*kept, calls[-1]]


def judge_turnout(queue: Queue, *, lapsed: int, answered: int) -> None:
    """Count in the calls up to `lapsed`, of which `answered` came."""
    if (count := lapsed - queue.judged) > 0:
        weight = count / (count + TURNOUT_MEMORY)
        queue.turnout = max(LOWEST_TURNOUT, queue.turnout + weight * (answered / count - queue.turnout))
        queue.judged = lapsed


def waits_for_slow_tabs(show: Show | Rules, *, missing: int, places_left: int) -> bool:
    """Whether the calls that are unanswered after their grace are few enough to keep their slots."""
    slots = min(show.queue_capacity or 0, places_left, show.queue_per_minute or math.inf)
    return 0 < missing <= slots / SLOTS_PER_SLOW_CALL


def burst(show: Show | Rules) -> float:
    return max(1, (show.queue_per_minute or 0) / 60 * BURST_SECONDS)


def refill(queue: Queue, show: Show | Rules, *, seconds: float, away: int = 0) -> float:
    """Top up the limit per minute, and return how many it allows now.

    It saves up for those who are `away` but keep their turn, so that they do not stop everyone behind them.
    """
    if not show.queue_per_minute:
        return math.inf
    topped_up = min(queue.allowance + seconds * show.queue_per_minute / 60, burst(show) + away)
    queue.allowance = max(queue.allowance, topped_up)
    return queue.allowance


def soon_free(queue: Queue, now: float, *, shopping: int) -> int:
    """How many slots should come free within one grace, at the recent pace.

    Calling for them now lets the calls of those who have gone lapse while the slots are still in use.
    Those at the door cost a transaction at every look, so they are kept to half the shoppers.
    """
    return min(math.floor(turns_per_second(queue, now) * queue.turnout * GRACE_SECONDS), shopping // 2)


def to_call(
    queue: Queue, show: Show | Rules, *, room: int, at_door: int, unanswered: int, set_aside: int = 0
) -> int:
    """How many more turns to call, for `room` slots that are free or soon will be.

    Those `at_door` will take some of them. Those `set_aside` cannot, because their address has its share.
    """
    wanted: float = room
    if show.queue_per_minute:
        # Also for what the limit will allow while these calls are being answered.
        wanted = min(room, queue.allowance + GRACE_SECONDS * show.queue_per_minute / 60)
    needed = math.floor((math.floor(wanted) - at_door) / queue.turnout)
    if needed <= 0 or set_aside >= MOST_SET_ASIDE:
        return 0
    return max(0, needed + min(set_aside, MOST_EXTRA_CALLS) - unanswered)


def call(queue: Queue, now: float, *, wanted: int, last_number: int, gone: Sequence[int]) -> int:
    """Call up to `wanted` turns, and return how many. The turns `gone`, in order, have left the queue."""
    reach = queue.called + wanted
    skipped = 0
    for turn in gone:
        if turn <= min(reach + skipped, last_number):
            skipped += 1
    calling = max(0, min(reach + skipped, last_number) - queue.called)
    if calling:
        queue.called += calling
        remember_call(queue, now)
    return calling - skipped


def move_calls_back(queue: Queue, now: float) -> None:
    """After the clock has stepped back, the last call counts as made just now."""
    if queue.calls and (step := queue.calls[-1][0] - math.ceil(now)) > 0:
        queue.calls = [[at - step, turn] for at, turn in queue.calls]


def turns_per_second(queue: Queue, now: float) -> float:
    """How fast the line has been moving. Zero until it has been seen to move."""
    recent = [(at, turn) for at, turn in queue.calls if at >= now - PACE_SECONDS] or queue.calls[-1:]
    if not recent or now - recent[0][0] < 2 * GRACE_SECONDS:
        return 0.0
    # The first call is left out: at the opening it fills the whole shop at once.
    return (queue.called - recent[0][1]) / (now - recent[0][0])

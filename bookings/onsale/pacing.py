"""How many to call, and when a call lapses. Pure functions over a `Queue` row.

No one can see who has left the line, so a call keeps its slot only briefly, and more are called when
few have been coming.
"""

import math
from itertools import pairwise

from bookings.models import Queue
from venues.models import Show

# A call keeps its place at the door for this long: several refreshes of someone near the front.
GRACE_SECONDS = 12
# Someone who answers later than that, but within this, goes in next.
LATE_SECONDS = 600
# The limit per minute lets in this many seconds' worth at once.
BURST_SECONDS = 10
LOWEST_TURNOUT = 0.05
# The turnout is about the average of this many recent calls.
TURNOUT_MEMORY = 10
# Calls older than the grace are remembered this coarsely.
COARSE_SECONDS = 20
PACE_SECONDS = 180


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


def refill(queue: Queue, show: Show, *, seconds: float) -> float:
    """Top up the limit per minute, and return how many it allows now."""
    if not show.queue_per_minute:
        return math.inf
    per_second = show.queue_per_minute / 60
    queue.allowance = min(queue.allowance + seconds * per_second, max(1, per_second * BURST_SECONDS))
    return queue.allowance


def soon_free(queue: Queue, now: float, *, shopping: int) -> int:
    """How many slots should come free within one grace, at the recent pace.

    Calling for them now lets the calls of those who have gone lapse while the slots are still in use.
    Those at the door cost a transaction at every look, so they are kept to half the shoppers.
    """
    return min(math.floor(turns_per_second(queue, now) * queue.turnout * GRACE_SECONDS), shopping // 2)


def to_call(queue: Queue, show: Show, *, room: int, at_door: int, unanswered: int) -> int:
    """How many more turns to call, for `room` slots that are free or soon will be."""
    wanted: float = room
    if show.queue_per_minute:
        # Also for what the limit will allow while these calls are being answered.
        wanted = min(room, queue.allowance + GRACE_SECONDS * show.queue_per_minute / 60)
    return max(0, math.floor((math.floor(wanted) - at_door) / queue.turnout) - unanswered)


def turns_per_second(queue: Queue, now: float) -> float:
    """How fast the line has been moving. Zero until it has been seen to move."""
    recent = [(at, turn) for at, turn in queue.calls if at >= now - PACE_SECONDS] or queue.calls[-1:]
    if not recent or now - recent[0][0] < 2 * GRACE_SECONDS:
        return 0.0
    # The first call is left out: at the opening it fills the whole shop at once.
    return (queue.called - recent[0][1]) / (now - recent[0][0])

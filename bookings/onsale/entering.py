"""From a queue number to the shop. Only those whose turn has come reach the database."""

from dataclasses import dataclass, replace
from datetime import timedelta

from django.db.models.functions import Now

from bookings import locks, rows
from bookings.inventory.availability import Availability, get_availability
from bookings.inventory.catalog import Catalog
from bookings.locks import LockedShow
from bookings.models import Admission, Queue
from bookings.onsale import numbers, room
from bookings.onsale.pacing import GRACE_SECONDS, LATE_SECONDS
from bookings.onsale.room import Phase, QueueStatus

# Time to choose is the show's hold time, within these bounds. A hold then has its own deadline.
SHORTEST_CHOOSING_SECONDS, LONGEST_CHOOSING_SECONDS = 20, 300

# The earlier turns that are at the door, or whose call has not lapsed yet. No one overtakes those.
# Adding 0 keeps the planner off the index of turns, where it would pass everyone who was ever let in.
_AHEAD = """
    (SELECT count(*) FROM bookings_admission WHERE show_id = %(show)s AND turn + 0 < %(turn)s
        AND ended_at IS NULL AND entered_at IS NULL AND expires_at > statement_timestamp())
    + greatest(0, %(turn)s - 1 - %(lapsed)s)
    - (SELECT count(*) FROM bookings_admission
       WHERE show_id = %(show)s AND turn > %(lapsed)s AND turn < %(turn)s)
"""


class NumberSpent(Exception):
    """The number has been used, or was called too long ago. Its holder needs a new one."""


@dataclass(frozen=True)
class Standing:
    """Where someone stands. Before the draw, and once inside, there is no turn or position."""

    status: QueueStatus
    inside: bool = False
    turn: int = 0
    position: int = 0


def choosing_seconds(hold_seconds: int) -> int:
    return min(max(hold_seconds, SHORTEST_CHOOSING_SECONDS), LONGEST_CHOOSING_SECONDS)


def look(catalog: Catalog, number: int) -> Standing:
    """Where the number stands, with no attempt to enter and no query."""
    status = room.get_status(catalog)
    if number <= status.void:
        raise NumberSpent
    if status.phase == Phase.EARLY:
        return Standing(status)
    turn = status.turn_of(number)
    return Standing(status, turn=turn, position=status.position_of(turn))


def is_due(standing: Standing) -> bool:
    status = standing.status
    return 0 < standing.turn <= status.called + status.spare and status.phase != Phase.SOLD_OUT


def visit(catalog: Catalog, *, buyer: str, number: int) -> Standing:
    """Let the buyer in if it is their turn and there is room."""
    standing = look(catalog, number)
    if not is_due(standing):
        return standing
    show_id = catalog.show.id
    if waiting := _wait_at_the_door(show_id, standing, buyer):
        return waiting
    last_number = max(number, numbers.last_given(show_id))
    standing = _knock(catalog, buyer, number, last_number, get_availability(show_id))
    room.remember(show_id, standing.status)
    return standing


def _wait_at_the_door(show_id: int, standing: Standing, buyer: str) -> Standing | None:
    """Take or keep a place at the door. None for those who may get in, and only they need the queue's lock.

    If all who were called lined up for that lock, they would crowd out the shoppers who have to make room.
    """
    status = standing.status
    if not status.expired < standing.turn <= status.called or status.phase == Phase.CLOSED:
        return None
    values = {"show": show_id, "buyer": buyer, "turn": standing.turn, "lapsed": status.lapsed}
    (found,) = rows.run(
        f"""INSERT INTO bookings_admission (show_id, turn, buyer, expires_at)
            VALUES (%(show)s, %(turn)s, %(buyer)s, statement_timestamp() + %(grace)s) ON CONFLICT DO NOTHING;
            UPDATE bookings_admission SET expires_at = statement_timestamp() + %(grace)s
            WHERE (show_id, turn, buyer) = (%(show)s, %(turn)s, %(buyer)s)
              AND ended_at IS NULL AND entered_at IS NULL
            RETURNING {_AHEAD}""",
        values | {"grace": timedelta(seconds=GRACE_SECONDS)},
    )
    for (ahead,) in found:
        if ahead >= status.room:
            return Standing(status, turn=standing.turn, position=ahead + 1)
    return None


@locks.whole_transaction
def _knock(catalog: Catalog, buyer: str, number: int, last_number: int, stock: Availability) -> Standing:
    show = locks.lock_show(catalog.show.id)
    queue = locks.lock_queue(show.id, wait=True)
    assert queue
    status = room.advance(catalog, show, queue, last_number, stock)
    standing = _at_the_door(show, queue, status, buyer, status.turn_of(number))
    room.store(queue, standing.status)
    return standing


def _at_the_door(show: LockedShow, queue: Queue, status: QueueStatus, buyer: str, turn: int) -> Standing:
    if status.phase == Phase.EARLY:
        return Standing(status)
    if turn > status.called:
        return Standing(status, turn=turn, position=status.position_of(turn))
    admission = _admission(show, status, buyer, turn)
    if admission.entered_at:
        return Standing(status, inside=True)
    values = {"show": show.id, "turn": admission.turn, "lapsed": status.lapsed}
    [[(ahead,)]] = rows.run(f"SELECT {_AHEAD}", values)
    inside = ahead < status.room
    seconds = choosing_seconds(show.hold_seconds) if inside else GRACE_SECONDS
    # Not `show.now`, which was read before the wait for the queue's lock, when the slot may have been in use.
    admission.entered_at = Now() if inside else None
    admission.expires_at = show.now + timedelta(seconds=seconds)
    if admission.id:
        admission.save(update_fields=["entered_at", "expires_at"])
    elif not rows.insert_unless_there(admission):
        # Another tab has just come to the door.
        raise locks.StartAgain
    if not inside:
        return Standing(status, turn=admission.turn, position=ahead + 1)
    queue.allowance = max(0, queue.allowance - 1)
    return Standing(replace(status, shopping=status.shopping + 1, room=status.room - 1), inside=True)


def _admission(show: LockedShow, status: QueueStatus, buyer: str, turn: int) -> Admission:
    """The buyer's open admission, or else a new one for this turn."""
    either = "(show_id, turn) = (%s, %s) OR (show_id, buyer) = (%s, %s) AND ended_at IS NULL"
    known = rows.select(Admission, either, show.id, turn, show.id, buyer)
    for admission in known:
        if admission.buyer != buyer or admission.ended_at:
            continue
        too_late = (
            admission.expires_at < show.now - timedelta(seconds=LATE_SECONDS) or admission.turn <= status.void
        )
        if admission.entered_at or not too_late:
            return admission
        Admission.objects.filter(id=admission.id).update(ended_at=show.now)
    if turn <= status.expired or any(admission.turn == turn for admission in known):
        raise NumberSpent
    return Admission(show_id=show.id, turn=turn, buyer=buyer)


def leave(*, show_id: int, buyer: str) -> None:
    """Give up the slot. Someone in the middle of a hold keeps it until the hold ends."""
    admissions = Admission.objects.filter(show_id=show_id, buyer=buyer, ended_at=None)
    admissions.filter(entered_at=None).update(ended_at=Now())
    admissions.update(expires_at=Now())

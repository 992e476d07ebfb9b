"""From a queue number to the shop. Only those whose turn has come reach the database."""

from dataclasses import dataclass, replace
from datetime import datetime, timedelta

from django.db.models.functions import Now

from bookings.db import locks, rows, transactions
from bookings.db.locks import LockedShow
from bookings.inventory.availability import Availability, get_availability
from bookings.inventory.catalog import Catalog
from bookings.models import Admission, Queue
from bookings.onsale import numbers, pace, room
from bookings.onsale.pace import GRACE_SECONDS, LATE_SECONDS, SLOW_SECONDS
from bookings.onsale.room import Phase, QueueStatus
from bookings.onsale.slots import AHEAD, Ahead, choosing_seconds

# Someone at the door who looks more rarely than a background tab is waited for half as long again as their
# last pause, up to this.
LONGEST_ABSENCE_SECONDS = 300

_COME_TO_THE_DOOR = """
    INSERT INTO bookings_admission (show_id, turn, buyer, ip_hash, seen_at, expires_at)
    VALUES (%(show)s, %(turn)s, %(buyer)s, %(ip_hash)s,
            statement_timestamp(), statement_timestamp() + %(slow)s)
    ON CONFLICT DO NOTHING;
"""
# Without the queue's lock, a place that is about to run out may have been passed over already.
_LOOK_AGAIN = f"""
    WITH own AS (
        UPDATE bookings_admission
        SET expires_at = statement_timestamp()
                + least(greatest((statement_timestamp() - seen_at) * 1.5, %(slow)s), %(longest)s),
            seen_at = statement_timestamp(),
            waits_since = CASE WHEN expires_at > statement_timestamp() + %(grace)s THEN waits_since END
        WHERE (show_id, turn, buyer) = (%(show)s, %(turn)s, %(buyer)s) AND ended_at IS NULL
          AND entered_at IS NULL AND expires_at > statement_timestamp() - %(late)s
        RETURNING ip_hash, idle_entered_at)
    SELECT ahead.*, own.idle_entered_at IS NOT NULL,
           (SELECT max(turn) FROM bookings_admission
            WHERE ahead.due = 0 AND show_id = %(show)s AND turn > %(turn)s AND entered_at IS NOT NULL)
    FROM own, LATERAL ({AHEAD}) ahead (everyone, due, set_aside)
"""


class NumberSpent(Exception):
    """The number has been used, or was called too long ago. Its holder needs a new one."""


@dataclass(frozen=True)
class Spot:
    """Someone's spot in the queue. Before the draw, and once inside, there is no turn or position."""

    status: QueueStatus
    inside: bool = False
    turn: int = 0
    position: int = 0
    # At the door: because their address has its share of the slots; because they sat idle inside.
    set_aside: bool = False
    was_idle: bool = False


def look(catalog: Catalog, number: int) -> Spot:
    """Where the number stands, with no attempt to enter and no query."""
    status = room.get_status(catalog)
    if number <= status.void:
        raise NumberSpent
    if status.phase == Phase.EARLY:
        return Spot(status)
    turn = status.turn_of(number)
    return Spot(status, turn=turn, position=status.position_of(turn))


def is_due(spot: Spot) -> bool:
    status = spot.status
    return 0 < spot.turn <= status.called + status.spare and status.phase != Phase.SOLD_OUT


def visit(catalog: Catalog, *, buyer: str, number: int, ip_hash: str = "") -> Spot:
    """Let the buyer in if it is their turn and there is room. An empty `ip_hash` has no limit."""
    spot, show_id = look(catalog, number), catalog.show.id
    if not gets_past_sold_out(catalog, spot.status):
        if not is_due(spot):
            return spot
        if waiting := _wait_at_the_door(show_id, spot, buyer, ip_hash):
            return waiting
    last_number = max(number, numbers.last_given(show_id))
    spot = _try_to_enter(catalog, buyer, number, last_number, get_availability(show_id), ip_hash)
    room.remember(show_id, spot.status)
    return spot


def gets_past_sold_out(catalog: Catalog, status: QueueStatus) -> bool:
    """True for the holder of a code that opens places, when the public's are sold out."""
    if status.phase != Phase.SOLD_OUT or not catalog.unlocked:
        return False
    return room.has_places_by_code(catalog, get_availability(catalog.show.id))


def _wait_at_the_door(show_id: int, spot: Spot, buyer: str, ip_hash: str) -> Spot | None:
    """Take or keep a place at the door. None for those who may get in, and only they need the queue's lock.

    If all who were called lined up for that lock, they would crowd out the shoppers who have to make room.
    """
    status = spot.status
    if spot.turn > status.called or status.phase == Phase.CLOSED:
        return None
    values = _about(show_id, status, spot.turn) | {
        "buyer": buyer,
        "ip_hash": ip_hash,
        "grace": timedelta(seconds=GRACE_SECONDS),
        "slow": timedelta(seconds=SLOW_SECONDS),
        "longest": timedelta(seconds=LONGEST_ABSENCE_SECONDS),
        "late": timedelta(seconds=LATE_SECONDS),
    }
    (found,) = rows.run((_COME_TO_THE_DOOR if spot.turn > status.expired else "") + _LOOK_AGAIN, values)
    for everyone, due, set_aside, was_idle, passed_by in found:
        # The first in line who has been passed is never turned away on a status that is a second old.
        may_fit = due < status.room or (passed_by and status.phase == Phase.OPEN)
        if set_aside or not may_fit:
            return _waiting(status, spot.turn, Ahead(everyone, due, set_aside), was_idle)
    return None


def _about(show_id: int, status: QueueStatus, turn: int) -> dict[str, object]:
    return {"show": show_id, "turn": turn, "lapsed": status.lapsed, "share": status.share}


def _waiting(status: QueueStatus, turn: int, ahead: Ahead, was_idle: bool) -> Spot:
    position = (ahead.everyone if ahead.set_aside else ahead.due) + 1
    return Spot(status, turn=turn, position=position, set_aside=ahead.set_aside, was_idle=was_idle)


@transactions.whole_transaction
def _try_to_enter(
    catalog: Catalog, buyer: str, number: int, last_number: int, stock: Availability, ip_hash: str = ""
) -> Spot:
    show = locks.lock_show(catalog.show.id)
    queue = locks.lock_queue(show.id, wait=True)
    assert queue
    status = room.advance(catalog, show, queue, last_number, stock)
    assert queue.moved_at
    # `show.now` was read before the wait for the queue's lock.
    show = show._replace(now=queue.moved_at)
    spot = _at_the_door(show, queue, status, buyer, status.turn_of(number), ip_hash)
    room.store(queue, spot.status)
    return spot


def _at_the_door(
    show: LockedShow, queue: Queue, status: QueueStatus, buyer: str, turn: int, ip_hash: str
) -> Spot:
    if status.phase == Phase.EARLY:
        return Spot(status)
    if turn > status.called:
        return Spot(status, turn=turn, position=status.position_of(turn))
    admission = _admission(show, status, buyer, turn)
    if admission.entered_at:
        return Spot(status, inside=True)
    is_new = not admission.id
    if is_new:
        admission.ip_hash, admission.expires_at = ip_hash, show.now
    values = _about(show.id, status, admission.turn) | {"ip_hash": admission.ip_hash}
    [[found]] = rows.run(
        f"SELECT ahead.* FROM (SELECT %(ip_hash)s AS ip_hash) own, LATERAL ({AHEAD}) ahead", values
    )
    ahead = Ahead(*found)
    inside = ahead.due < status.room and not ahead.set_aside
    if inside:
        # Later than the end of the turn that had this slot.
        admission.entered_at = Now()
        admission.expires_at = show.now + timedelta(seconds=choosing_seconds(show.hold_seconds))
    else:
        _note_waiting(admission, queue, show.now, is_first=not ahead.due and not ahead.set_aside)
        admission.expires_at = max(admission.expires_at, show.now + timedelta(seconds=SLOW_SECONDS))
    admission.seen_at = show.now
    if not is_new:
        admission.save(update_fields=["entered_at", "seen_at", "expires_at", "waits_since", "turned_away_at"])
    elif not rows.insert_unless_there(admission):
        # Another tab has just come to the door.
        raise transactions.StartAgain
    if not inside:
        if is_new:
            status = replace(status, at_door=status.at_door + 1, set_aside=status.set_aside + ahead.set_aside)
        return _waiting(status, admission.turn, ahead, bool(admission.idle_entered_at))
    queue.allowance = max(0, queue.allowance - 1)
    return Spot(replace(status, shopping=status.shopping + 1, room=status.room - 1), inside=True)


def _note_waiting(admission: Admission, queue: Queue, now: datetime, *, is_first: bool) -> None:
    """Record what the audit needs to tell whether a later turn took this one's slot."""
    assert queue.narrowed_at
    if admission.turn > max(queue.judged, pace.called_by(queue, now.timestamp() - GRACE_SECONDS)):
        # The call has stood all along.
        since = queue.narrowed_at
    else:
        since = admission.waits_since if admission.waits_since and admission.expires_at > now else now
    admission.waits_since = max(since, queue.narrowed_at)
    if is_first:
        admission.turned_away_at = now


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


def leave(*, show_id: int, buyer: str, turn: int = 0) -> None:
    """Give up the slot, or the `turn` still to come. Someone with a hold keeps the slot until that ends."""
    admissions = Admission.objects.filter(show_id=show_id, buyer=buyer, ended_at=None)
    admissions.filter(entered_at=None).update(ended_at=Now())
    admissions.update(expires_at=Now())
    if turn:
        gone = Admission(show_id=show_id, turn=turn, buyer=buyer, expires_at=Now(), ended_at=Now())
        rows.insert_unless_there(gone)

"""From a queue number to the shop. Only those whose turn has come reach the database."""

from datetime import timedelta

from django.db.models.functions import Now

from bookings.db import rows
from bookings.inventory.availability import get_availability
from bookings.inventory.catalog import Catalog
from bookings.models import Admission
from bookings.onsale import entries, room
from bookings.onsale.pace import GRACE_SECONDS, LATE_SECONDS, SLOW_SECONDS
from bookings.onsale.room import Phase, QueueStatus
from bookings.onsale.slots import AHEAD, Ahead
from bookings.onsale.spots import NumberSpent, Spot, at_the_door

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
        RETURNING turn, ip_hash, idle_entered_at)
    SELECT ahead.*, own.idle_entered_at IS NOT NULL,
           (SELECT max(turn) FROM bookings_admission
            WHERE ahead.due = 0 AND show_id = %(show)s AND turn > %(turn)s AND entered_at IS NOT NULL)
    FROM own, LATERAL ({AHEAD}) ahead (everyone, due, set_aside)
"""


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
    return entries.try_to_enter(entries.Entrant(catalog, buyer, number, ip_hash))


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
    if spot.turn > status.called or status.phase == Phase.CLOSED or status.at_door < status.room:
        return None
    values = {
        "show": show_id,
        "turn": spot.turn,
        "lapsed": status.lapsed,
        "share": status.share,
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
            return at_the_door(status, spot.turn, Ahead(everyone, due, set_aside), was_idle=was_idle)
    return None


def leave(*, show_id: int, buyer: str, turn: int = 0) -> None:
    """Give up the slot, or the `turn` still to come. Someone with a hold keeps the slot until that ends."""
    admissions = Admission.objects.filter(show_id=show_id, buyer=buyer, ended_at=None)
    admissions.filter(entered_at=None).update(ended_at=Now())
    admissions.update(expires_at=Now())
    if turn:
        gone = Admission(show_id=show_id, turn=turn, buyer=buyer, expires_at=Now(), ended_at=Now())
        rows.insert_unless_there(gone)

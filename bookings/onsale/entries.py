"""Lets people in under the queue's lock. All who wait for it in one process go in one transaction."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime, timedelta
from typing import NamedTuple

from bookings.db import locks, rows, transactions
from bookings.db.batches import Batcher
from bookings.db.locks import LockedShow
from bookings.inventory.availability import Availability, get_availability
from bookings.inventory.catalog import Catalog
from bookings.models import Admission, Queue
from bookings.onsale import numbers, pace, room
from bookings.onsale.pace import GRACE_SECONDS, LATE_SECONDS, SLOW_SECONDS
from bookings.onsale.room import Phase, QueueStatus
from bookings.onsale.slots import AHEAD_OF_EACH, Ahead, choosing_seconds
from bookings.onsale.spots import NumberSpent, Spot, at_the_door

# A look for each. With `= ANY`, statistics from before the rush have it read all the show's admissions.
_OF_TURNS_OR_BUYERS = """id = ANY(ARRAY(
    SELECT unnest(ARRAY[
        (SELECT id FROM bookings_admission WHERE show_id = %s AND turn = asker.turn),
        (SELECT id FROM bookings_admission WHERE show_id = %s AND buyer = asker.buyer AND ended_at IS NULL)])
    FROM unnest(%s::bigint[], %s::text[]) asker (turn, buyer)))"""
_LINE_UP = """
    UPDATE bookings_admission SET expires_at = greatest(expires_at, %(until)s) WHERE id = ANY(%(known)s);
    INSERT INTO bookings_admission (show_id, turn, buyer, ip_hash, seen_at, expires_at)
    SELECT %(show)s, turn, buyer, ip_hash, %(now)s, %(until)s
    FROM unnest(%(turns)s::bigint[], %(buyers)s::text[], %(ip_hashes)s::text[], %(ids)s::bigint[])
         AS each (turn, buyer, ip_hash, id)
    WHERE id IS NULL ON CONFLICT DO NOTHING RETURNING turn, id;
"""


class Entrant(NamedTuple):
    catalog: Catalog
    buyer: str
    number: int
    # Empty if the address has no limit.
    ip_hash: str = ""


def try_to_enter(entrant: Entrant) -> Spot:
    answer = _waiting.ask(entrant.catalog, entrant) or _let_in([entrant])[0]
    if not isinstance(answer, Spot):
        raise NumberSpent
    return answer


def _let_in(entrants: Sequence[Entrant]) -> Sequence[Spot | NumberSpent | None]:
    show_id = entrants[0].catalog.show.id
    last_number = max(numbers.last_given(show_id), *(each.number for each in entrants))
    status, answers = let_in(entrants, last_number, get_availability(show_id))
    room.remember(show_id, status)
    return answers


_waiting = Batcher(_let_in)


@transactions.whole_transaction
def let_in(
    entrants: Sequence[Entrant], last_number: int, stock: Availability
) -> tuple[QueueStatus, list[Spot | NumberSpent | None]]:
    """An answer for each, or None for a second request of one person, which must follow on its own."""
    catalog = entrants[0].catalog
    show = locks.lock_show(catalog.show.id)
    queue = locks.lock_queue(show.id, wait=True)
    assert queue
    status = room.advance(catalog, show, queue, last_number, stock)
    assert queue.moved_at
    # `show.now` was read before the wait for the queue's lock.
    show = show._replace(now=queue.moved_at)
    answers: dict[int, Spot | NumberSpent] = {}
    lined_up: dict[int, Admission] = {}
    turns = [status.turn_of(each.number) for each in entrants]
    asked = (show.id, show.id, turns, [each.buyer for each in entrants])
    known = rows.select(Admission, _OF_TURNS_OR_BUYERS, *asked)
    for index, (entrant, turn) in enumerate(zip(entrants, turns, strict=True)):
        if status.phase == Phase.EARLY:
            answers[index] = Spot(status)
        elif turn > status.called:
            answers[index] = Spot(status, turn=turn, position=status.position_of(turn))
        elif not any(each.buyer == entrant.buyer or each.turn == turn for each in lined_up.values()):
            if not (admission := _admission(show, status, entrant, turn, known)):
                answers[index] = NumberSpent()
            elif admission.entered_at:
                answers[index] = Spot(status, inside=True)
            else:
                lined_up[index] = admission
    if lined_up:
        status, spots = _serve_the_door(show, queue, status, list(lined_up.values()))
        answers |= {index: spots[admission.turn] for index, admission in lined_up.items()}
    return room.store(queue, status), [answers.get(index) for index in range(len(entrants))]


def _admission(
    show: LockedShow, status: QueueStatus, entrant: Entrant, turn: int, known: Sequence[Admission]
) -> Admission | None:
    """The buyer's open admission, or else a new one for this turn. None if the turn is spent."""
    for admission in known:
        if admission.buyer != entrant.buyer or admission.ended_at:
            continue
        too_late = (
            admission.expires_at < show.now - timedelta(seconds=LATE_SECONDS) or admission.turn <= status.void
        )
        if admission.entered_at or not too_late:
            return admission
        Admission.objects.filter(id=admission.id).update(ended_at=show.now)
    if turn <= status.expired or any(admission.turn == turn for admission in known):
        return None
    return Admission(
        show_id=show.id, turn=turn, buyer=entrant.buyer, ip_hash=entrant.ip_hash, expires_at=show.now
    )


def _serve_the_door(
    show: LockedShow, queue: Queue, status: QueueStatus, admissions: list[Admission]
) -> tuple[QueueStatus, dict[int, Spot]]:
    """In the order of their turns. Each who goes in takes a slot, and is no longer ahead of the rest."""
    until, new = show.now + timedelta(seconds=SLOW_SECONDS), {each.turn for each in admissions if not each.id}
    aheads, decided_at = _line_up(show, status, admissions, until)
    spots, entered = {}, 0
    for admission in sorted(admissions, key=lambda each: each.turn):
        everyone, due, set_aside = aheads[admission.turn]
        ahead = Ahead(everyone - entered, due - entered, set_aside)
        admission.seen_at = show.now
        if ahead.due < status.room and not set_aside:
            admission.entered_at = decided_at
            admission.expires_at = show.now + timedelta(seconds=choosing_seconds(show.hold_seconds))
            entered, queue.allowance = entered + 1, max(0, queue.allowance - 1)
            status = replace(status, shopping=status.shopping + 1, room=status.room - 1)
            spots[admission.turn] = Spot(status, inside=True)
            continue
        _note_waiting(admission, queue, show.now)
        if not ahead.due and not set_aside:
            admission.turned_away_at = decided_at
        admission.expires_at = max(admission.expires_at, until)
        if admission.turn in new:
            status = replace(status, at_door=status.at_door + 1, set_aside=status.set_aside + set_aside)
        spots[admission.turn] = at_the_door(
            status, admission.turn, ahead, was_idle=bool(admission.idle_entered_at)
        )
    rows.update(admissions, "entered_at", "seen_at", "expires_at", "waits_since", "turned_away_at")
    return status, spots


def _line_up(
    show: LockedShow, status: QueueStatus, admissions: list[Admission], until: datetime
) -> tuple[dict[int, Ahead], datetime]:
    """Put all at the door, so that each counts for those behind. Returns who is ahead of each turn.

    The time that comes with it is later than the end of the turns that had the free slots.
    """
    values = {
        "show": show.id,
        "now": show.now,
        "until": until,
        "lapsed": status.lapsed,
        "share": status.share,
        "known": [each.id for each in admissions if each.id],
        "ids": [each.id for each in admissions],
        "turns": [each.turn for each in admissions],
        "buyers": [each.buyer for each in admissions],
        "ip_hashes": [each.ip_hash for each in admissions],
    }
    made, found = rows.run(_LINE_UP + AHEAD_OF_EACH, values)
    ids = dict(made)
    for admission in admissions:
        if not (known_id := admission.id or ids.get(admission.turn)):
            # Another tab has just come to the door.
            raise transactions.StartAgain
        admission.id = known_id
    return {turn: Ahead(*ahead) for turn, *ahead, _time in found}, found[0][-1]


def _note_waiting(admission: Admission, queue: Queue, now: datetime) -> None:
    """Record what the audit needs to tell whether a later turn took this one's slot."""
    assert queue.narrowed_at
    if admission.turn > max(queue.judged, pace.called_by(queue, now.timestamp() - GRACE_SECONDS)):
        # The call has stood all along.
        since = queue.narrowed_at
    else:
        since = admission.waits_since if admission.waits_since and admission.expires_at > now else now
    admission.waits_since = max(since, queue.narrowed_at)

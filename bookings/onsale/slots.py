"""The slots of a show's shop: who has one, who is at the door for one, and when one comes free.

One network address gets only a share of the slots. Its other people are set aside: they keep their order,
and those from elsewhere do not wait for them.
"""

import math
from datetime import datetime, timedelta
from typing import NamedTuple

from django.conf import settings

from bookings.db import rows
from bookings.models import Queue
from bookings.onsale.pace import LATE_SECONDS, SLOW_SECONDS, Rules
from bookings.orders.admissions import HOLDING, INSIDE, STILL_SHOPPING

# Time to choose is the show's hold time, within these bounds.
SHORTEST_CHOOSING_SECONDS, LONGEST_CHOOSING_SECONDS = 20, 300
# The show page's script gives a sign of life this often. Missing two in a row is the least that is idle.
SIGN_OF_LIFE_SECONDS = 15
# Two people in one household never wait for each other.
SMALLEST_SHARE = 2
NO_LIMIT = 2**31
# Enough for any one round of calls.
MOST_SKIPPED = 1000

_OPEN = "a.show_id = %(show)s AND a.ended_at IS NULL"
_AT_DOOR = "a.entered_at IS NULL AND a.expires_at > statement_timestamp()"
# Of an address's people who are `waiting`, those who fit into its share beside the ones `inside`.
_WITHIN_SHARE = "CASE ip_hash WHEN '' THEN waiting ELSE least(waiting, greatest(0, %(share)s - inside)) END"


def choosing_seconds(hold_seconds: int) -> int:
    return min(max(hold_seconds, SHORTEST_CHOOSING_SECONDS), LONGEST_CHOOSING_SECONDS)


def idle_seconds(hold_seconds: int) -> int:
    return min(max(choosing_seconds(hold_seconds) // 2, 2 * SIGN_OF_LIFE_SECONDS), SLOW_SECONDS)


def share_of(rules: Rules) -> int:
    """How many slots one address may have: half the shop, and no more than it may have holds."""
    if not rules.max_holds_per_address:
        return NO_LIMIT
    capacity = rules.queue_capacity or 0
    share = min(capacity / 2, rules.max_holds_per_address) * settings.ADDRESS_LIMIT_FACTOR
    share = max(SMALLEST_SHARE, math.ceil(share))
    return share if share < capacity else NO_LIMIT


class Ahead(NamedTuple):
    """The earlier turns that are at the door, or whose call has not lapsed yet."""

    everyone: int
    # Without those who are set aside. No one takes a slot that these need.
    due: int
    # Whether the asker is set aside.
    set_aside: bool


# Gives an `Ahead` for `own`, which has a turn and an IP hash. It reads the open admissions from `{people}`.
_AHEAD = f"""
    WITH calls AS (
        SELECT greatest(0, own.turn - 1 - %(lapsed)s) - count(*) AS unanswered FROM bookings_admission
        WHERE show_id = %(show)s AND turn > %(lapsed)s AND turn < own.turn)
    SELECT (coalesce(sum(waiting), 0) + (SELECT unanswered FROM calls))::integer,
           (coalesce(sum({_WITHIN_SHARE}), 0) + (SELECT unanswered FROM calls))::integer,
           coalesce(bool_or(ip_hash = own.ip_hash AND ip_hash <> '' AND inside + waiting >= %(share)s), false)
    FROM (SELECT a.ip_hash, count(a.entered_at) AS inside,
                 count(*) FILTER (WHERE {_AT_DOOR} AND a.turn < own.turn) AS waiting
          FROM {{people}} a WHERE {_OPEN} GROUP BY a.ip_hash) addresses
"""
AHEAD = _AHEAD.format(people="bookings_admission")
# The same for several who are at the door. Shoppers from other addresses do not count, and are read once.
AHEAD_OF_EACH = f"""
    WITH people AS MATERIALIZED (
        SELECT * FROM bookings_admission a
        WHERE {_OPEN} AND (a.entered_at IS NULL OR a.ip_hash <> '' AND a.ip_hash IN (
            SELECT ip_hash FROM bookings_admission a WHERE {_OPEN} AND {_AT_DOOR})))
    SELECT own.turn, ahead.*, statement_timestamp()
    FROM unnest(%(turns)s::bigint[], %(ip_hashes)s::text[]) own (turn, ip_hash),
         LATERAL ({_AHEAD.format(people="people")}) ahead
"""


class Counts(NamedTuple):
    shopping: int
    # Let in since the places last ran out, and not holding any yet.
    choosing: int
    at_door: int
    # Of those at the door.
    set_aside: int
    away: int
    # The calls that were answered: of those too old for a slow tab, of those past their grace, of the rest.
    answered_old: int
    answered_late: int
    answered_new: int
    # The next turns whose holders have left the queue.
    gone: list[int]


# A hold that is being made has changed `seen_at`. These updates wait for it, and then pass its row over.
_UNCHANGED = f"{_OPEN} AND (a.id, a.seen_at) = (chosen.id, chosen.seen_at)"
_END = f"""
    WITH chosen AS MATERIALIZED (
        SELECT id, seen_at FROM bookings_admission a
        WHERE {_OPEN} AND CASE WHEN entered_at IS NULL THEN expires_at < statement_timestamp() - %(late)s
                               ELSE NOT {STILL_SHOPPING} END)
    UPDATE bookings_admission a SET ended_at = statement_timestamp() FROM chosen WHERE {_UNCHANGED};
"""
# The end of a hold is a sign of life too: its buyer may be on the way back to the show page.
_JUST_HELD = """EXISTS (
    SELECT FROM bookings_booking b JOIN bookings_bookingevent e ON e.booking_id = b.id
    WHERE b.show_id = a.show_id AND b.buyer = a.buyer AND e.at > statement_timestamp() - %(idle)s)"""
_IDLE = f"""
    WITH chosen AS MATERIALIZED (
        SELECT id, seen_at FROM bookings_admission a
        WHERE {INSIDE} AND CASE WHEN seen_at < statement_timestamp() - %(idle)s
                                THEN NOT {HOLDING} AND NOT {_JUST_HELD} END
          AND (%(uncalled)s OR EXISTS (SELECT FROM bookings_admission a WHERE {_OPEN} AND {_AT_DOOR})))
    UPDATE bookings_admission a
    SET ended_at = CASE WHEN idle_entered_at IS NOT NULL THEN statement_timestamp() END,
        entered_at = CASE WHEN idle_entered_at IS NOT NULL THEN entered_at END,
        idle_entered_at = coalesce(idle_entered_at, entered_at),
        expires_at = statement_timestamp(), waits_since = NULL, turned_away_at = NULL
    FROM chosen WHERE {_UNCHANGED};
"""
_COUNT = f"""
    SELECT coalesce(sum(inside), 0)::integer,
           (SELECT count(*) FROM bookings_admission a WHERE {INSIDE}
               AND entered_at > %(ran_out)s AND NOT {HOLDING}),
           coalesce(sum(waiting), 0)::integer, coalesce(sum(waiting - {_WITHIN_SHARE}), 0)::integer,
           coalesce(sum(least(away, {_WITHIN_SHARE})), 0)::integer
    FROM (SELECT a.ip_hash, count(a.entered_at) AS inside, count(*) FILTER (WHERE {_AT_DOOR}) AS waiting,
                 count(*) FILTER (WHERE {_AT_DOOR} AND a.seen_at < %(grace_began)s) AS away
          FROM bookings_admission a WHERE {_OPEN} GROUP BY a.ip_hash) addresses;
    SELECT count(*) FILTER (WHERE turn <= %(old)s),
           count(*) FILTER (WHERE turn > %(old)s AND turn <= %(past_grace)s),
           count(*) FILTER (WHERE turn > %(past_grace)s),
           ARRAY(SELECT turn FROM bookings_admission WHERE show_id = %(show)s AND turn > %(called)s
                 ORDER BY turn LIMIT {MOST_SKIPPED})
    FROM bookings_admission WHERE show_id = %(show)s AND turn > %(judged)s AND turn <= %(called)s
"""


def free_and_count(
    queue: Queue,
    *,
    share: int,
    grace_began: datetime,
    old: int,
    past_grace: int,
    idle: int | None,
    last_number: int,
) -> Counts:
    """End the turns that are over, and only then count. The queue is locked.

    If anyone waits, whoever has been `idle` for so many seconds goes back to the door, or the second time
    out of the queue.
    """
    values = {
        "show": queue.show_id,
        "ran_out": queue.ran_out_at,
        "judged": queue.judged,
        "called": queue.called,
        "uncalled": last_number > queue.called,
        "share": share,
        "grace_began": grace_began,
        "old": old,
        "past_grace": past_grace,
        "late": timedelta(seconds=LATE_SECONDS),
        "idle": timedelta(seconds=idle or 0),
    }
    (people,), (calls,) = rows.run(_END + (_IDLE if idle else "") + _COUNT, values)
    return Counts(*people, *calls)


def move_times_back(show_id: int) -> None:
    """After the clock has stepped back, whoever was seen in what is now the future was seen just now."""
    rows.run(
        f"""UPDATE bookings_admission a
            SET expires_at = expires_at - (seen_at - statement_timestamp()), seen_at = statement_timestamp()
            WHERE {_OPEN} AND seen_at > statement_timestamp();
            UPDATE bookings_admission SET waits_since = NULL, turned_away_at = NULL
            WHERE show_id = %(show)s AND greatest(waits_since, turned_away_at) > statement_timestamp()""",
        {"show": show_id},
    )

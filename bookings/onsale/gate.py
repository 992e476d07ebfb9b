"""Turns away requests for what is gone, before they reach PostgreSQL.

The gate only ever says no; a yes still has to win its claim. With Redis it counts what is left. Without,
it repeats a no that the database has just given. Buyers who may hold something already are never
turned away, since their own places count for them.
"""

import random
import time
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from functools import partial

from bookings import redis_store
from bookings.errors import SeatsTaken, SoldOut
from bookings.inventory.availability import Availability, gate_key, get_availability
from bookings.redis_store import NoRedis

# The counts are thrown away this often and read again from PostgreSQL, which corrects any drift.
COUNT_SECONDS = 2.0
SHARDS, SHARD_FROM = 8, 1000
# A buyer who was let through is let through again for this long: a double click must not lose to itself.
IN_FLIGHT_SECONDS = 15
# How long a process repeats the database's no before it asks again.
REPEAT_SECONDS = 0.25
# A seat's no is repeated before any snapshot agrees with it, so for less long.
SEAT_REPEAT_SECONDS = 0.05

TAKEN, UNCOUNTED, UNKNOWN = -1, -2, -3

# KEYS: the show's list of valid pools, the buyer's mark, then the pool's shards.
# Answers with one of the three codes above, or with how many are left.
_SCRIPT = f"""
local action, pool, amount, extra = ARGV[1], ARGV[2], tonumber(ARGV[3]), tonumber(ARGV[4])
local shards = tonumber(redis.call('HGET', KEYS[1], pool))
if action == 'count' then
    if shards then return {UNCOUNTED} end
    shards = amount >= {SHARD_FROM} and {SHARDS} or 1
    for i = 1, shards do redis.call('SET', KEYS[2 + i], math.floor((amount + i - 1) / shards), 'EX', 60) end
    redis.call('HSET', KEYS[1], pool, shards)
    local ttl = redis.call('PTTL', KEYS[1])
    if ttl < 0 or ttl > extra then redis.call('PEXPIRE', KEYS[1], extra) end
    return {UNCOUNTED}
end
if action == 'return' then
    if shards then redis.call('INCRBY', KEYS[3], amount) end
    return {UNCOUNTED}
end
if redis.call('EXISTS', KEYS[2]) == 1 then return {UNCOUNTED} end
if not shards then return {UNKNOWN} end
local found, parts = 0, {{}}
for i = 1, shards do
    local key = KEYS[3 + (extra + i) % shards]
    local there = tonumber(redis.call('GET', key))
    if not there then
        redis.call('HDEL', KEYS[1], pool)
        return {UNKNOWN}
    end
    parts[key] = math.min(there, amount - found)
    found = found + parts[key]
    if found == amount then
        for shard, part in pairs(parts) do redis.call('DECRBY', shard, part) end
        redis.call('SET', KEYS[2], 1, 'EX', {IN_FLIGHT_SECONDS})
        return {TAKEN}
    end
end
return found
"""


class _Pool:
    """The places of some zones of one show, as Redis counts them."""

    def __init__(self, show_id: int, zone_ids: Collection[int], buyer: str) -> None:
        self.show_id, self.zone_ids = show_id, zone_ids
        self.name = "+".join(map(str, sorted(zone_ids)))
        base = gate_key(show_id)
        self.keys = [base, f"{base}:buyer:{buyer}", *(f"{base}:{self.name}:{n}" for n in range(SHARDS))]

    def run(self, action: str, amount: int, extra: int = 0) -> int:
        return redis_store.run(_SCRIPT, self.keys, action, self.name, amount, extra)

    def take(self, quantity: int) -> int:
        if (answer := self.run("take", quantity, random.randrange(SHARDS))) != UNKNOWN:
            return answer
        snapshot = get_availability(self.show_id, fresh=True)
        # The count must not outlive the next deadline: an expired hold is for sale at once.
        lasts = min(COUNT_SECONDS, snapshot.complete_until - time.monotonic())
        self.run("count", snapshot.left_in(self.zone_ids), max(1, int(lasts * 1000)))
        return self.run("take", quantity, random.randrange(SHARDS))


@contextmanager
def for_quantity(show_id: int, buyer: str, zone_ids: Collection[int], quantity: int) -> Iterator[None]:
    """Around a claim for so many places of those zones. Raises SoldOut, naming no zone."""
    pool, key = _Pool(show_id, zone_ids, buyer), frozenset(zone_ids)

    def is_known_short(snapshot: Availability, buyer: str) -> bool:
        is_short = snapshot.left_in(zone_ids) < quantity and buyer not in snapshot.holders
        return is_short and _just_refused(snapshot, key, REPEAT_SECONDS)

    try:
        answer = pool.take(quantity)
        snapshot = get_availability(show_id)
    except NoRedis:
        answer, snapshot = UNCOUNTED, get_availability(show_id)
        if is_known_short(snapshot, buyer):
            known = SoldOut(zone_id=None, remaining=snapshot.left_in(zone_ids))
            known.stands_for = partial(is_known_short, snapshot)
            raise known from None
    if answer >= 0 and buyer not in snapshot.holders:
        raise SoldOut(zone_id=None, remaining=answer)
    try:
        yield
    except SoldOut as refusal:
        # If Redis had let it through, its count was too high. Giving nothing back corrects that.
        if refusal.remaining == snapshot.left_in(zone_ids):
            snapshot.refused[key] = time.monotonic()
        raise
    except Exception:
        if answer == TAKEN:
            with suppress(NoRedis):
                pool.run("return", quantity)
        raise


@contextmanager
def for_seats(show_id: int, buyer: str, place_ids: Collection[int]) -> Iterator[None]:
    """Around a claim for named seats. Raises SeatsTaken."""
    snapshot = get_availability(show_id)

    def known_gone(buyer: str) -> frozenset[int]:
        gone = [each for each in place_ids if each in snapshot.owners or each not in snapshot.free_seats]
        known = all(_just_refused(snapshot, each, SEAT_REPEAT_SECONDS) for each in gone)
        return frozenset(gone if known and all(snapshot.owners[each] != buyer for each in gone) else ())

    if gone := known_gone(buyer):
        known = SeatsTaken(gone)
        known.stands_for = lambda other: known_gone(other) == gone
        raise known
    try:
        yield
    except SeatsTaken as loss:
        snapshot.owners.update(loss.owners)
        snapshot.refused.update(dict.fromkeys(loss.owners, time.monotonic()))
        raise


def _just_refused(snapshot: Availability, key: object, seconds: float) -> bool:
    now = time.monotonic()
    return now < snapshot.complete_until and now - snapshot.refused.get(key, float("-inf")) < seconds

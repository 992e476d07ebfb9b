"""Queue numbers. PostgreSQL owns the numbering; Redis may hand out blocks of it.

Losing Redis leaves a gap, which the queue takes for people who left. A number is never repeated.
While only some processes reach Redis, the rest of one block can overtake the others for two seconds.
"""

import hashlib
import time
from contextlib import suppress
from functools import lru_cache

from django.db import connection

from bookings import redis_store
from bookings.redis_store import NoRedis

# Blocks grow while they run out within a second, up to this. It bounds the gap.
LARGEST_BLOCK = 128
SHUFFLE_ROUNDS = 96
# One caller fetches each block, since two at once would leave a gap. If it dies, another does after this.
FETCH_MS = 500
FETCH_WAIT_SECONDS = 0.003

# A block belongs to one run of one server. A copy restored from disk, or a replica, would repeat numbers.
_BLOCK = """
local server = string.match(redis.call('INFO', 'server'), 'run_id:(%x+)')
local now = tonumber(redis.call('TIME')[1])
local block = redis.call('HMGET', KEYS[1], 'server', 'given', 'last', 'size', 'at', 'checked')
local given, last = tonumber(block[2]), tonumber(block[3])
local open = block[1] == server and given < last
"""
# Answers with the first and last of up to so many numbers; with 0 if the block is due for a check against
# PostgreSQL; with nothing while someone else fetches a block; or with minus the size of the block to fetch.
_NEXT = f"""{_BLOCK}
if open and now - tonumber(block[6]) > 1 then return 0 end
if open then
    return {{given + 1, redis.call('HINCRBY', KEYS[1], 'given', math.min(tonumber(ARGV[1]), last - given))}}
end
if not redis.call('SET', KEYS[2], 1, 'NX', 'PX', {FETCH_MS}) then return false end
local busy = block[5] and now - tonumber(block[5]) <= 1
return -(busy and math.min(2 * tonumber(block[4]), {LARGEST_BLOCK}) or 1)
"""
# Starts a new block whose first numbers are taken, unless a later block is already there.
_STORE = f"""{_BLOCK}
redis.call('DEL', KEYS[2])
if last and last > tonumber(ARGV[2]) then return end
redis.call('HSET', KEYS[1], 'server', server, 'given', ARGV[1], 'last', ARGV[2], 'size', ARGV[3], 'at', now)
redis.call('HSET', KEYS[1], 'checked', now)
redis.call('EXPIRE', KEYS[1], 86400)
"""
# A block that later numbers have overtaken is dropped, or its holders would jump the queue.
# So are numbers that the queue went past while it could not ask Redis: they would be spent already.
_LAST_GIVEN = f"""{_BLOCK}
local issued, passed = tonumber(ARGV[1]), tonumber(ARGV[2])
if not open then return issued end
given = last < issued and issued or math.max(given, passed)
redis.call('HSET', KEYS[1], 'given', given, 'checked', now)
return given
"""


def _keys(show_id: int) -> list[str]:
    return [f"numbers:{show_id}", f"numbers:{show_id}:fetching"]


def next_number(show_id: int) -> int:
    return next_numbers(show_id, 1)[0]


def next_numbers(show_id: int, count: int) -> list[int]:
    """In rising order. Check the rate first, so that those whom it refuses leave no gap."""
    taken: list[int] = []
    with suppress(NoRedis):
        while lacking := count - len(taken):
            answer = redis_store.run(_NEXT, _keys(show_id), lacking)
            if answer is None:
                time.sleep(FETCH_WAIT_SECONDS)
            elif answer == 0:
                last_given(show_id)
            elif isinstance(answer, list):
                taken += range(answer[0], answer[1] + 1)
            else:
                taken += _from_new_block(show_id, lacking, size=max(lacking, -answer))
        return taken
    last = _reserve(show_id, lacking)
    return [*taken, *range(last - lacking + 1, last + 1)]


def _from_new_block(show_id: int, count: int, *, size: int) -> range:
    last = _reserve(show_id, size)
    taken = range(last - size + 1, last - size + 1 + count)
    with suppress(NoRedis):
        redis_store.run(_STORE, _keys(show_id), taken[-1], last, size)
    return taken


def _reserve(show_id: int, count: int) -> int:
    with connection.cursor() as cursor:
        cursor.execute(
            """INSERT INTO bookings_queuecounter AS old (show_id, issued) VALUES (%s, %s)
               ON CONFLICT (show_id) DO UPDATE SET issued = old.issued + excluded.issued RETURNING issued""",
            [show_id, count],
        )
        return cursor.fetchone()[0]


def last_given(show_id: int) -> int:
    """The end of the line. May call Redis, so not for use in a transaction."""
    with connection.cursor() as cursor:
        cursor.execute(
            """SELECT issued, greatest(judged, early, 0)
               FROM bookings_queuecounter LEFT JOIN bookings_queue USING (show_id) WHERE show_id = %s""",
            [show_id],
        )
        issued, passed = cursor.fetchone() or (0, 0)
    with suppress(NoRedis):
        return redis_store.run(_LAST_GIVEN, _keys(show_id), issued, passed)
    return issued


def shuffled(index: int, count: int, key: str) -> int:
    """Where `index` lands when range(count) is shuffled, without making the list.

    This is the swap-or-not shuffle: each round pairs the places off, and a keyed coin swaps each pair or not.
    """
    for offset, coin in _rounds(key):
        partner = (offset - index) % count
        toss = coin.copy()
        toss.update(max(index, partner).to_bytes(8))
        if toss.digest()[0] & 1:
            index = partner
    return index


@lru_cache(maxsize=16)
def _rounds(key: str) -> list[tuple[int, "hashlib.blake2s"]]:
    coins = [hashlib.blake2s(f"{key}:{number}:".encode()) for number in range(SHUFFLE_ROUNDS)]
    return [(int.from_bytes(coin.digest()[:16]), coin) for coin in coins]

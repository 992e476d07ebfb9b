"""Token buckets that are atomic across processes: a Lua script with Redis, one statement without."""

import math
from contextlib import suppress
from dataclasses import dataclass

from django.conf import settings
from django.db import connection

from bookings import redis_store
from bookings.errors import TooMany


@dataclass(frozen=True)
class Rate:
    burst: int
    per_minute: float


@dataclass(frozen=True)
class Limit:
    name: str
    per_buyer: Rate
    # Roomy, since a school or a mobile network is one address. ADDRESS_LIMIT_FACTOR scales it.
    per_address: Rate


JOIN = Limit("join", Rate(10, 6), Rate(600, 300))
HOLD = Limit("hold", Rate(40, 30), Rate(1200, 600))
PAY = Limit("pay", Rate(30, 10), Rate(600, 300))
# Guessing pays off with these, and a new cookie is free, so the address gets less room.
CODE = Limit("code", Rate(10, 4), Rate(100, 30))
FIND = Limit("find", Rate(5, 1), Rate(30, 6))
WAITLIST = Limit("waitlist", Rate(5, 1), Rate(60, 10))
LOGIN = Limit("login", Rate(10, 2), Rate(30, 6))

_SCRIPT = """
local clock = redis.call('TIME')
local now = clock[1] * 1000 + clock[2] / 1000
local full_at = {}
for i, key in ipairs(KEYS) do
    local step, room = tonumber(ARGV[2 * i - 1]), tonumber(ARGV[2 * i])
    local ahead = math.max((tonumber(redis.call('GET', key)) or 0) - now, 0)
    if ahead > room then return i - 1 end
    full_at[i] = now + ahead + step
end
for i, key in ipairs(KEYS) do
    redis.call('SET', key, string.format('%.3f', full_at[i]), 'PX', math.ceil(full_at[i] - now))
end
return #KEYS
"""
# Each bucket is tried only if the one before had a token, so one greedy buyer cannot drain their address.
_TAKE = """
    bucket{n} AS (
        INSERT INTO bookings_ratebucket AS old (key, full_at)
        SELECT %s, clock_timestamp() + %s * interval '1 ms' {source}
        ON CONFLICT (key) DO UPDATE
        SET full_at = greatest(old.full_at, clock_timestamp()) + %s * interval '1 ms'
        WHERE old.full_at <= clock_timestamp() + %s * interval '1 ms'
        RETURNING 1)
"""


def spend(limit: Limit, *, buyer: str, address: str) -> None:
    """Take a token from the buyer's bucket and the address's, or raise TooMany."""
    wide, factor = limit.per_address, settings.ADDRESS_LIMIT_FACTOR
    rates = {f"buyer:{buyer}": limit.per_buyer} if buyer else {}
    if address:
        rates[f"address:{address}"] = Rate(math.ceil(wide.burst * factor), wide.per_minute * factor)
    take({f"rate:{limit.name}:{key}": rate for key, rate in rates.items()})


def take(rates: dict[str, Rate]) -> None:
    # In milliseconds: the time that one token takes to come back, and how far ahead "full" may lie.
    steps = [(step := 60_000 / rate.per_minute, step * (rate.burst - 1)) for rate in rates.values()]
    if steps and (passed := _take(list(rates), steps)) < len(steps):
        raise TooMany(math.ceil(steps[passed][0] / 1000))


def _take(keys: list[str], steps: list[tuple[float, float]]) -> int:
    """How many of the buckets, in order, had a token."""
    with suppress(redis_store.NoRedis):
        return redis_store.run(_SCRIPT, keys, *(each for pair in steps for each in pair))
    buckets = ",".join(_TAKE.format(n=n, source=f"FROM bucket{n - 1}" if n else "") for n in range(len(keys)))
    total = " + ".join(f"(SELECT count(*) FROM bucket{n})" for n in range(len(keys)))
    values = [each for key, (step, room) in zip(keys, steps, strict=True) for each in (key, step, step, room)]
    with connection.cursor() as cursor:
        cursor.execute(f"WITH {buckets} SELECT {total}", values)
        return cursor.fetchone()[0]


def forget_full_buckets() -> int:
    """A full bucket is the same as none. Rows in use are passed over, so this cannot deadlock with `take`."""
    with connection.cursor() as cursor:
        cursor.execute(
            """DELETE FROM bookings_ratebucket WHERE key IN (
                   SELECT key FROM bookings_ratebucket WHERE full_at < statement_timestamp()
                   FOR UPDATE SKIP LOCKED)"""
        )
        return cursor.rowcount

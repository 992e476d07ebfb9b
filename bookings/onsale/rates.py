"""Token buckets that are atomic across processes: a Lua script with Redis, one statement without."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

from django.conf import settings
from django.db import connection

from bookings import redis_store
from bookings.db import rows
from bookings.db.batches import Batcher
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

# Each check has a key for each pair of arguments. It takes a token from all its buckets or from none, and the
# answer is how many of them had one.
# As in `_TAKE`, a bucket that is emptier than empty shows that the clock stepped back, and is reset.
_SCRIPT = """
local clock = redis.call('TIME')
local now, size, passed = clock[1] * 1000 + clock[2] / 1000, #ARGV / 2, {}
for before = 0, #KEYS - 1, size do
    local full_at = {}
    for i = 1, size do
        local step, room = tonumber(ARGV[2 * i - 1]), tonumber(ARGV[2 * i])
        local ahead = math.max((tonumber(redis.call('GET', KEYS[before + i])) or 0) - now, 0)
        if ahead > room + step + 1000 then ahead = 0 end
        if ahead > room then break end
        full_at[i] = now + ahead + step
    end
    for i, at in ipairs(#full_at == size and full_at or {}) do
        redis.call('SET', KEYS[before + i], string.format('%.3f', at), 'PX', math.ceil(at - now))
    end
    passed[#passed + 1] = #full_at
end
return passed
"""
# Each bucket is tried only if the one before had a token, so one greedy buyer cannot drain their address.
# All statements lock buyers' buckets before addresses', each in the order of their keys.
_TAKE = """
    bucket{n} AS (
        INSERT INTO bookings_ratebucket AS old (key, full_at)
        SELECT key{n}, clock_timestamp() + {step} FROM asked {condition} ORDER BY 1
        ON CONFLICT (key) DO UPDATE
        SET full_at = {step} + CASE WHEN old.full_at > clock_timestamp() + {impossible} THEN clock_timestamp()
                                    ELSE greatest(old.full_at, clock_timestamp()) END
        WHERE old.full_at <= clock_timestamp() + {room} OR old.full_at > clock_timestamp() + {impossible}
        RETURNING key)
"""

# In milliseconds: the time that one token takes to come back, and how far ahead "full" may lie.
Steps = tuple[tuple[float, float], ...]


class RateCheck:
    """A token from each of some buckets, in order. Paying raises TooMany if one is empty."""

    def __init__(self, rates: dict[str, Rate]) -> None:
        self.keys = list(rates)
        self.steps: Steps = tuple(
            (step := 60_000 / rate.per_minute, step * (rate.burst - 1)) for rate in rates.values()
        )

    def spend(self) -> None:
        if not self.keys:
            return
        try:
            (passed,) = _take_in_redis([self])
        except redis_store.NoRedis:
            # What a transaction spends is its own, and is undone with it.
            together = None if connection.in_atomic_block else _waiting.ask(self.steps, self)
            passed = (_take_in_database([self])[0] or 0) if together is None else together
        if passed < len(self.keys):
            raise TooMany(math.ceil(self.steps[passed][0] / 1000))


def spend_each(checks: Sequence[RateCheck]) -> list[bool]:
    """For checks of the same rates, in their order. Whoever gets False must `spend` alone to learn why."""
    try:
        passed: dict[RateCheck, int | None] = dict(zip(checks, _take_in_redis(checks), strict=True))
    except redis_store.NoRedis:
        passed = dict.fromkeys(checks)
        while left := [check for check in checks if passed[check] is None]:
            passed.update(zip(left, _take_in_database(left), strict=True))
    return [passed[check] == len(check.keys) for check in checks]


def _take_in_redis(checks: Sequence[RateCheck]) -> list[int]:
    keys = [key for check in checks for key in check.keys]
    return redis_store.run(_SCRIPT, keys, *(each for pair in checks[0].steps for each in pair))


def _take_in_database(checks: Sequence[RateCheck]) -> list[int | None]:
    """For checks of the same rates: how many buckets of each had a token.

    A statement can change a row only once, so a check that shares a bucket with an earlier one is left out.
    """
    seen: set[str] = set()
    taking = []
    for check in checks:
        if seen.isdisjoint(check.keys):
            seen.update(check.keys)
            taking.append(check)
    keys = [list(column) for column in zip(*(check.keys for check in taking), strict=True)]
    passed = {key for (key,) in rows.run(_statement(checks[0].steps), keys)[0]}
    return [len(passed.intersection(check.keys)) if check in taking else None for check in checks]


_waiting = Batcher(_take_in_database)


@lru_cache(maxsize=64)
def _statement(steps: Steps) -> str:
    def interval(ms: float) -> str:
        return f"interval '{ms:f} ms'"

    numbers = range(len(steps))
    buckets = (
        _TAKE.format(
            n=n,
            condition=f"WHERE key{n - 1} IN (SELECT key FROM bucket{n - 1})" if n else "",
            step=interval(step),
            room=interval(room),
            impossible=interval(room + step + 1000),
        )
        for n, (step, room) in enumerate(steps)
    )
    asked = ", ".join(f"unnest(%s::text[]) AS key{n}" for n in numbers)
    passed = " UNION ALL ".join(f"SELECT key FROM bucket{n}" for n in numbers)
    return f"WITH asked AS (SELECT {asked}), {','.join(buckets)} {passed}"


def check_for(limit: Limit, *, buyer: str, ip_hash: str) -> RateCheck:
    wide, factor = limit.per_address, settings.ADDRESS_LIMIT_FACTOR
    rates = {f"buyer:{buyer}": limit.per_buyer} if buyer else {}
    if ip_hash:
        rates[f"ip_hash:{ip_hash}"] = Rate(math.ceil(wide.burst * factor), wide.per_minute * factor)
    return RateCheck({f"rate:{limit.name}:{key}": rate for key, rate in rates.items()})


def spend(limit: Limit, *, buyer: str, ip_hash: str) -> None:
    """Take a token from the buyer's bucket and the address's, or raise TooMany."""
    check_for(limit, buyer=buyer, ip_hash=ip_hash).spend()


def forget_full_buckets() -> int:
    """A full bucket is the same as none. Rows in use are passed over, so this cannot deadlock."""
    with connection.cursor() as cursor:
        cursor.execute(
            """DELETE FROM bookings_ratebucket WHERE key IN (
                   SELECT key FROM bookings_ratebucket WHERE full_at < statement_timestamp()
                   FOR UPDATE SKIP LOCKED)"""
        )
        return cursor.rowcount

"""Redis, where there is one. It only makes things faster, so every caller has a way without it."""

import hashlib
import logging
import time
from collections.abc import Sequence
from functools import cache
from typing import TYPE_CHECKING, Any

from django.conf import settings

if TYPE_CHECKING:
    from redis.commands.core import Script

logger = logging.getLogger(__name__)

# Redis answers in well under a millisecond. One that takes this long is slower than doing without.
TIMEOUT_SECONDS = 0.2
# After a failure no one waits for it again until then.
REST_SECONDS = 2.0

_resting_until: dict[str, float] = {}


class NoRedis(Exception):
    pass


def is_up() -> bool:
    return bool(settings.REDIS_URL) and time.monotonic() >= _resting_until.get(settings.REDIS_URL, 0)


def run(source: str, keys: Sequence[str], *arguments: float | str) -> Any:
    """Run a Lua script, or raise NoRedis. The script may have run even so."""
    if not is_up():
        raise NoRedis
    import redis

    prefix = _prefix(settings.SECRET_KEY)
    try:
        return _script(settings.REDIS_URL, source)([prefix + key for key in keys], arguments)
    except redis.RedisError as error:
        if is_up():
            logger.warning("Doing without Redis for %g s: %s", REST_SECONDS, type(error).__name__)
        _resting_until[settings.REDIS_URL] = time.monotonic() + REST_SECONDS
        raise NoRedis from error


@cache
def _prefix(secret: str) -> str:
    """Two sites can share one Redis."""
    return f"ticketing:{hashlib.sha256(f'redis:{secret}'.encode()).hexdigest()[:8]}:"


@cache
def _script(url: str, source: str) -> "Script":
    return _client(url).register_script(source)


@cache
def _client(url: str) -> Any:
    import redis
    from redis.backoff import NoBackoff
    from redis.retry import Retry

    timeouts = {"socket_timeout": TIMEOUT_SECONDS, "socket_connect_timeout": TIMEOUT_SECONDS}
    return redis.from_url(url, retry=Retry(NoBackoff(), 0), **timeouts)

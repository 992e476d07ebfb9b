"""Transactions that wait only so long for a lock, and start again if they lose to one."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import wraps
from typing import ParamSpec, TypeVar

from django.conf import settings
from django.db import IntegrityError, OperationalError, connection, transaction
from psycopg import errors

from bookings import tallies
from bookings.db import rows
from bookings.errors import Busy

logger = logging.getLogger(__name__)

P = ParamSpec("P")
T = TypeVar("T")

ATTEMPTS = 3
# Each restart means that someone else has just changed the same booking.
MAX_RESTARTS = 5
# Each wait means that a rival had the lock, and has now finished.
MAX_WAITS = 40
# Comparing and storing the largest plan takes a minute or so between two statements.
LONG_JOB_STALL_MS = 300_000


class StartAgain(Exception):
    """What was read before the locks were taken has changed."""


class WaitFirst(Exception):
    """A lock is needed out of order, and someone has it. It is waited for with no other lock held."""

    def __init__(self, wait: Callable[[], object]) -> None:
        self.wait = wait


def constraint_name(error: IntegrityError) -> str:
    cause = error.__cause__
    return (cause.diag.constraint_name or "") if isinstance(cause, errors.Error) else ""


def whole_transaction(work: Callable[P, T]) -> Callable[P, T]:
    """Run `work` as one transaction. After a deadlock or lock timeout it starts again, then is Busy."""

    @wraps(work)
    def run(*args: P.args, **kwargs: P.kwargs) -> T:
        attempts = restarts = waits = 0
        wait: Callable[[], object] | None = None
        while attempts < ATTEMPTS and restarts <= MAX_RESTARTS and waits <= MAX_WAITS:
            try:
                if wait:
                    with transaction.atomic(durable=True):
                        rows.run(f"SELECT {timeouts()}")
                        wait()
                with transaction.atomic(durable=True):
                    return work(*args, **kwargs)
            except OperationalError as error:
                if not _lost_to_a_lock(error):
                    raise
                logger.warning("%s starts again: %s", work.__name__, type(error.__cause__).__name__)
                tallies.lock_retry(deadlock=isinstance(error.__cause__, errors.DeadlockDetected))
            except StartAgain:
                restarts += 1
                continue
            except WaitFirst as needed:
                waits, wait = waits + 1, needed.wait
                continue
            except IntegrityError as error:
                # Two random codes were the same. The next attempt draws new ones.
                if not constraint_name(error).endswith("_is_random"):
                    raise
            attempts += 1
        tallies.lock_give_up()
        raise Busy

    return run


@contextmanager
def all_or_busy() -> Iterator[None]:
    """For work that may be part of a larger transaction, and so cannot start again by itself."""
    try:
        with transaction.atomic():
            rows.run(f"SELECT {timeouts()}")
            yield
    except OperationalError as error:
        if _lost_to_a_lock(error):
            tallies.lock_give_up()
            raise Busy from error
        raise


@contextmanager
def one_snapshot() -> Iterator[None]:
    """For several reads that must be of the same moment. Within a transaction, that one's rules apply."""
    is_outermost = not connection.in_atomic_block
    with transaction.atomic():
        if is_outermost:
            rows.run("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ READ ONLY")
        yield


def timeouts() -> str:
    """No one waits long for a lock, and a process that stalls does not keep its own for ever."""
    return (
        f"set_config('lock_timeout', '{settings.LOCK_TIMEOUT_MS}', true), "
        f"set_config('idle_in_transaction_session_timeout', '{settings.STALL_TIMEOUT_MS}', true)"
    )


def allow_long_job() -> None:
    """For staff work that computes for long under its locks. Call it once they are taken."""
    require_transaction()
    longest = max(LONG_JOB_STALL_MS, settings.STALL_TIMEOUT_MS)
    rows.run(f"SET LOCAL idle_in_transaction_session_timeout = {longest}")


def _lost_to_a_lock(error: OperationalError) -> bool:
    return isinstance(error.__cause__, errors.DeadlockDetected | errors.LockNotAvailable)


def require_transaction() -> None:
    if not connection.in_atomic_block:
        raise RuntimeError("A lock taken outside a transaction would be released at once.")

"""Runs contenders at once, each on a real connection of its own."""

import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

from django.db import connection, connections, transaction

from bookings.errors import Refused
from tests.races.spare_connections import own_connection

MAX_CONNECTIONS = 50
# Only so that a broken test ends. Nothing is asserted about time.
PATIENCE_SECONDS = 60


def race(*contenders, expected=Refused):
    """Start the callables together. Returns what each returned, or the `expected` error that it raised.

    Beyond MAX_CONNECTIONS, a contender starts as soon as another has finished.
    """
    lanes = min(len(contenders), MAX_CONNECTIONS)
    start = threading.Barrier(lanes, timeout=PATIENCE_SECONDS)
    waiting = iter(enumerate(contenders))
    results = [None] * len(contenders)

    @own_connection()
    def lane(first):
        start.wait()
        turn = first
        while turn:
            index, contender = turn
            try:
                results[index] = contender()
            except expected as error:
                results[index] = error
            turn = next(waiting, None)

    with ThreadPoolExecutor(lanes) as pool:
        for future in [pool.submit(_then_hang_up, lane, next(waiting)) for _ in range(lanes)]:
            future.result()
    return results


def tally(results):
    """Counts by type name, such as {"Booking": 1, "SeatsTaken": 49}."""
    return dict(Counter(type(result).__name__ for result in results))


@contextmanager
def in_background(work):
    """Start `work` on another connection and give its future. Leaving waits for it."""
    with ThreadPoolExecutor(1) as pool:
        yield pool.submit(_then_hang_up, work)


@contextmanager
def uncommitted(work):
    """Do `work` on another connection, whose transaction stays open until the block ends."""
    done, leave = threading.Event(), threading.Event()

    def linger():
        with transaction.atomic():
            # As Django's TestCase marks its own, so that `work` may ask for a durable transaction.
            connection.atomic_blocks[-1]._from_testcase = True
            try:
                work()
            finally:
                done.set()
            leave.wait(PATIENCE_SECONDS)

    with in_background(linger) as future:
        try:
            assert done.wait(PATIENCE_SECONDS)
            yield
        finally:
            leave.set()
    future.result()


def overtake(first, *others):
    """Commit `first` only once all the `others` wait for its locks. Returns their results."""
    with ThreadPoolExecutor(1) as pool:
        with uncommitted(first):
            future = pool.submit(race, *others)
            _until_blocked(len(others), future)
        return future.result()


def _until_blocked(count, future):
    give_up_at = time.monotonic() + PATIENCE_SECONDS
    with connection.cursor() as cursor:
        while not future.done() and time.monotonic() < give_up_at:
            cursor.execute(
                """SELECT count(*) FROM pg_stat_activity
                   WHERE datname = current_database() AND wait_event_type = 'Lock'"""
            )
            if cursor.fetchone()[0] >= count:
                return
            time.sleep(0.005)
    raise AssertionError(f"They did not wait for the lock: {future.done() and future.result()}")


def _then_hang_up(work, *args):
    try:
        return work(*args)
    finally:
        connections.close_all()

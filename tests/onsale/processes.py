"""Runs contenders at once in several real processes, which share only PostgreSQL and Redis."""

import logging
import multiprocessing
import traceback
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from logging.handlers import BufferingHandler

from django.db import connection, connections

from bookings.errors import Refused
from tests.races.racing import PATIENCE_SECONDS

# A fork starts in milliseconds, and has the test's settings and database.
forking = multiprocessing.get_context("fork")


@contextmanager
def in_a_process(work, *args):
    """Gives the process, and a function that waits for what `work` returned. Leaving kills it."""
    connections.close_all()
    ours, theirs = forking.Pipe(duplex=False)

    def run():
        try:
            theirs.send((work(*args), ""))
        except BaseException:
            theirs.send((None, traceback.format_exc()))

    def result():
        assert ours.poll(2 * PATIENCE_SECONDS), "The process gave no answer."
        value, failure = ours.recv()
        assert not failure, failure
        return value

    process = forking.Process(target=run)
    process.start()
    theirs.close()
    try:
        yield process, result
    finally:
        process.kill()
        process.join()


def race_processes(contender, count, *, processes=4, threads=4, prepare=lambda process: None):
    """Call `contender` with each of range(count). Returns each result, or the name of its refusal.

    No transaction may have had to start again.
    """
    start, taken = forking.Barrier(processes * threads, timeout=PATIENCE_SECONDS), forking.Value("i", 0)

    def take():
        with taken.get_lock():
            taken.value += 1
            return taken.value - 1

    def lane():
        results, index = {}, take()
        try:
            connection.ensure_connection()
            start.wait()
            while index < count:
                try:
                    results[index] = contender(index)
                except Refused as refusal:
                    results[index] = type(refusal).__name__
                index = take()
        finally:
            connections.close_all()
        return results

    def work(process):
        prepare(process)
        logging.getLogger("bookings.db.transactions").addHandler(retries := BufferingHandler(count + 1000))
        with ThreadPoolExecutor(threads) as pool:
            lanes = [pool.submit(lane) for _ in range(threads)]
        assert [record.getMessage() for record in retries.buffer] == []
        return [pair for each in lanes for pair in each.result().items()]

    with ExitStack() as stack:
        answers = [stack.enter_context(in_a_process(work, number))[1] for number in range(processes)]
        results = dict(pair for answer in answers for pair in answer())
    return [results[index] for index in range(count)]

"""Kills a process at a statement that its seed picks: before it, after it, or as its transaction commits."""

import itertools
import os
import random
import signal

from django.db import transaction
from django.db.backends.signals import connection_created


def die():
    os.kill(os.getpid(), signal.SIGKILL)


def arm(seed, *, mean_statements):
    """For all threads of this process together."""
    dice, statements = random.Random(seed), itertools.count(1)
    fatal, when = dice.randint(1, 2 * mean_statements), dice.choice(["before", "after", "commit"])

    def execute_or_die(execute, *arguments):
        if next(statements) != fatal:
            return execute(*arguments)
        if when == "before":
            die()
        result = execute(*arguments)
        die() if when == "after" else transaction.on_commit(die)
        return result

    def watch(connection, **_signal):
        connection.execute_wrappers[:] = [execute_or_die]

    connection_created.connect(watch, weak=False)

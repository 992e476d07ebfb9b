"""Checks the promises from the tables alone, in SQL that shares nothing with the code that writes them.

Work that a sweep will find, such as an overdue hold or a cancelled show's refunds, is no breach.
To add a check, add it to its promise's list and give it a case in tests/audit/corruptions.py.
"""

from dataclasses import dataclass

from django.db import connection, transaction
from django.db.backends.utils import CursorWrapper

from bookings.audit import (
    addons,
    door,
    invoices,
    ledger,
    money,
    owners,
    repeats,
    resales,
    seasons,
    stock,
    turns,
)
from bookings.audit.check import Check

CHECKS: list[Check] = [
    *owners.CHECKS,
    *money.CHECKS,
    *addons.CHECKS,
    *ledger.CHECKS,
    *seasons.CHECKS,
    *invoices.CHECKS,
    *resales.CHECKS,
    *stock.CHECKS,
    *repeats.CHECKS,
    *turns.CHECKS,
    *door.CHECKS,
]

PROMISES = {
    1: "One place, one owner",
    2: "Money always lands",
    3: "No seat is lost",
    4: "Twice is once",
    5: "The queue is fair",
}

# One fault can touch every row. This many examples show its shape; the rest are counted.
MAX_NAMED = 50


@dataclass(frozen=True)
class Breach:
    promise: int
    check: str
    message: str


@dataclass(frozen=True)
class Report:
    breaches: list[Breach]
    valid_tickets: int


def run_audit() -> Report:
    """Read one snapshot and block no buyer. Inside a transaction, see what that transaction sees."""
    on_its_own = not connection.in_atomic_block
    with transaction.atomic(), connection.cursor() as cursor:
        if on_its_own:
            cursor.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ")
        # Every check reads whole tables. Just after a rush the statistics still call them tiny, and
        # a nested loop would take hours.
        cursor.execute("SET TRANSACTION READ ONLY; SET LOCAL enable_nestloop = off; SET LOCAL jit = off")
        breaches = [breach for check in CHECKS for breach in _run(cursor, check)]
        cursor.execute("SELECT count(*) FROM bookings_ticket WHERE status = 'valid'")
        (valid_tickets,) = cursor.fetchone()
        # Takes the settings back from a surrounding transaction.
        transaction.set_rollback(True)
    return Report(breaches, valid_tickets)


def _run(cursor: CursorWrapper, check: Check) -> list[Breach]:
    cursor.execute(f"SELECT *, count(*) OVER () FROM ({check.sql}) breach ORDER BY 1 LIMIT {MAX_NAMED}")
    rows = cursor.fetchall()
    messages = [check.message.format(*row[:-1]) for row in rows]
    if rows and (more := rows[0][-1] - len(rows)):
        messages.append(f"There are {more:,} more of this kind.")
    return [Breach(check.promise, check.name, message) for message in messages]

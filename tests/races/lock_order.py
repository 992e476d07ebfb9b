"""Watches the SQL of every transaction in every test, and fails one that takes its locks out of order."""

import re
import traceback
from contextlib import contextmanager
from typing import NamedTuple

import pytest
from django.db import transaction
from django.db.backends.utils import CursorWrapper

from bookings.db import locks

ORDER = [
    "venues_venue",
    "show",
    *("buyer", "email", "ip_hash", "card"),
    *("bookings_queue", "bookings_admission"),
    *(
        "bookings_order",
        "bookings_booking",
        "bookings_item",
        "bookings_place",
        "bookings_bucket",
        "bookings_giftcard",
    ),
    "door",
    "bookings_customer",
]
ADVISORY = {getattr(locks, name.upper()): name for name in ORDER if "_" not in name}
# Whoever locks these has their show's lock, so no one competes with the one who has it exclusively.
OF_ONE_SHOW = {"bookings_queue", "bookings_admission", "bookings_booking", "bookings_place"}

ADVISORY_LOCK = re.compile(r"pg_advisory_xact_lock(_shared)?\((\d+), (?:hashtext\('(.*?)'\)| ?(\d+))")
ROW_LOCK = re.compile(r'^SELECT .*? FROM "(\w+)".* FOR (?:NO KEY )?UPDATE', re.DOTALL)
UPDATE = re.compile(r'^\s*UPDATE "?(\w+)')
INSERT = re.compile(r'INSERT INTO "?(\w+)')


class Lock(NamedTuple):
    kind: str
    key: int | str
    shared: bool = False

    @property
    def rank(self):
        # Hashed keys have no order, so a transaction may wait for only one of each kind.
        return ORDER.index(self.kind), self.key if isinstance(self.key, int) else 0


class Transaction:
    """The locks that one connection has. Rolling back to a savepoint gives up those taken since."""

    def __init__(self):
        self.levels, self.made = [], set()

    def begin(self):
        self.levels.append(set())

    def end(self, *, kept):
        last = self.levels.pop()
        if not self.levels:
            self.made.clear()
        elif kept:
            self.levels[-1] |= last

    def take(self, wanted, *, waits):
        """Returns the first lock that came too late, and the one that it came after."""
        held = set().union(*self.levels)
        shows = [lock for lock in held if lock.kind == "show"]
        alone = shows and all(lock._replace(shared=False) in held for lock in shows)
        new = [
            lock
            for lock in wanted
            if not ({lock, lock._replace(shared=False)} & held or lock in self.made)
            and not (alone and lock.kind in OF_ONE_SHOW)
        ]
        self.levels[-1].update(new)
        last = max(held, key=lambda lock: lock.rank, default=None)
        for lock in new if waits else []:
            if last and lock.rank <= last.rank:
                return lock, last
            last = lock
        return None


def ids_in(result):
    return [int(result.get_value(row, 0)) for row in range(result.ntuples)]


def locks_of(sql, cursor):
    """What the statement locked, in order, and whether it would have waited."""
    if "pg_advisory_xact_lock" in sql:
        return [
            Lock(ADVISORY[int(kind)], int(number) if number else text, bool(shared))
            for shared, kind, text, number in ADVISORY_LOCK.findall(cursor._query.query.decode())
            if int(kind) in ADVISORY
        ], True
    if (match := ROW_LOCK.match(sql) or UPDATE.match(sql)) and match[1] in ORDER and cursor.description:
        ids = ids_in(cursor.pgresult)
        if match.re is UPDATE:
            ids.sort()
        return [Lock(match[1], each) for each in ids], "SKIP LOCKED" not in sql
    return [], False


def rows_made(sql, cursor):
    """No one else can see these yet, let alone lock them."""
    tables, result = INSERT.findall(sql), cursor.pgresult
    if sql.startswith("WITH new0"):
        # `rows.insert` answers with one array of ids for each table.
        ids = [map(int, re.findall(rb"\d+", result.get_value(0, column))) for column in range(len(tables))]
    else:
        ids = [ids_in(result) if tables[0] in ORDER else []]
    return {
        Lock(table, each) for table, own in zip(tables, ids, strict=False) if table in ORDER for each in own
    }


def transaction_of(connection):
    return connection.__dict__.setdefault("watched_locks", Transaction())


def is_the_sites(block):
    return not block._from_testcase


@contextmanager
def watching_lock_order():
    """Gives the list of breaches. It does not raise, as a sweep would swallow the error."""
    breaches = []
    real_enter, real_exit = transaction.Atomic.__enter__, transaction.Atomic.__exit__
    real_execute = CursorWrapper._execute

    def enter(block):
        real_enter(block)
        if is_the_sites(block):
            transaction_of(transaction.get_connection(block.using)).begin()

    def leave(block, error_type, *error):
        connection = transaction.get_connection(block.using)
        kept, watched = not (error_type or connection.needs_rollback), transaction_of(connection)
        try:
            return real_exit(block, error_type, *error)
        finally:
            while len(watched.levels) > sum(map(is_the_sites, connection.atomic_blocks)):
                watched.end(kept=kept)

    def execute(wrapper, sql, *rest):
        watched = transaction_of(wrapper.db)
        if not (isinstance(sql, str) and watched.levels and any(map(is_the_sites, wrapper.db.atomic_blocks))):
            return real_execute(wrapper, sql, *rest)
        # An update locks too. This makes it say what.
        if (match := UPDATE.match(sql)) and match[1] in ORDER and sql.startswith('UPDATE "'):
            sql += " RETURNING show_id" if match[1] == "bookings_queue" else " RETURNING id"
        answer = real_execute(wrapper, sql, *rest)
        if "INSERT INTO" in sql:
            watched.made |= rows_made(sql, wrapper.cursor)
        wanted, waits = locks_of(sql, wrapper.cursor)
        if wanted and (late := watched.take(wanted, waits=waits)):
            callers = [
                f.name for f in traceback.extract_stack() if re.search("/(bookings|ticketing)/", f.filename)
            ]
            breaches.append(f"{late[0]} after {late[1]}, in {' > '.join(callers[-8:])}")
        return answer

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(transaction.Atomic, "__enter__", enter)
        patch.setattr(transaction.Atomic, "__exit__", leave)
        patch.setattr(CursorWrapper, "_execute", execute)
        yield breaches


@pytest.fixture(autouse=True)
def locks_in_order():
    """A test that breaks the order on purpose checks this list and empties it."""
    with watching_lock_order() as breaches:
        yield breaches
    assert not breaches, "Locks out of order:\n" + "\n".join(dict.fromkeys(breaches))

"""Tests see every change at once, so their catalogs last no time, and one page would read its own four times.

In a test with a single connection, a catalog is instead kept until a table that it was read from is written.
"""

import re

import pytest
from django.conf import settings
from django.db import connection

from bookings.inventory import catalog

TABLE = re.compile(r'(?:FROM|JOIN) "(\w+)"')
WRITTEN = re.compile(r'\b(?:INSERT INTO|UPDATE|DELETE FROM|TRUNCATE) "?(\w+)')


class KeptCatalogs:
    def __init__(self, load):
        self._load, self._kept, self._tables, self._is_loading = load, {}, set(), False

    def load(self, **lookup):
        if settings.SNAPSHOT_SECONDS or not any(block._from_testcase for block in connection.atomic_blocks):
            return self._load(**lookup)
        if (key := repr(lookup)) not in self._kept:
            self._is_loading = True
            try:
                self._kept[key] = self._load(**lookup)
            finally:
                self._is_loading = False
        return self._kept[key]

    def watch(self, execute, sql, *rest):
        if self._is_loading:
            self._tables.update(TABLE.findall(sql))
        elif self._kept and ("ROLLBACK" in str(sql) or self._tables.intersection(WRITTEN.findall(str(sql)))):
            self._kept.clear()
        return execute(sql, *rest)


@pytest.fixture(autouse=True)
def kept_catalogs(monkeypatch):
    kept = KeptCatalogs(catalog._load_catalog)
    monkeypatch.setattr(catalog, "_load_catalog", kept.load)
    with connection.execute_wrapper(kept.watch):
        yield

import gc

import pytest

from bookings.inventory.cache import forget_all
from tests.catalogs import kept_catalogs  # noqa: F401
from tests.emptying import django_db_setup, unworn_bookings  # noqa: F401
from tests.faults.outside import no_calls_in_transactions  # noqa: F401
from tests.races.lock_order import locks_in_order  # noqa: F401
from tests.races.spare_connections import spare_connections  # noqa: F401
from venues.organiser import Organiser, remember

REHEARSALS = ("tests/rehearsal/test_command.py", "tests/rehearsal/test_two_nodes.py")
LONG_FILES = ("tests/faults/", "tests/operating/", "tests/site/", "tests/test_tasks.py", "tests/upgrades/")

# Set this early because collecting the tests makes many objects and little garbage.
gc.set_threshold(50_000)


@pytest.fixture(autouse=True)
def _no_cached_shows():
    forget_all()
    remember(Organiser())


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(items):
    """The rehearsals mostly wait, so they start first. Long files follow, so that none comes last."""
    # All that is loaded by now stays, so the collector need not walk it again and again.
    gc.freeze()
    items.sort(key=lambda item: [not item.nodeid.startswith(each) for each in (REHEARSALS, LONG_FILES)])

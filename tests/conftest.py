import pytest

from bookings.inventory.recent import forget_all
from tests.faults.outside import no_calls_in_transactions  # noqa: F401
from venues.organiser import Organiser, remember


@pytest.fixture(autouse=True)
def _no_cached_shows():
    forget_all()
    remember(Organiser())


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(items):
    """The rehearsal mostly waits, so it starts first and the other processes work meanwhile."""
    items.sort(key=lambda item: not item.nodeid.startswith("tests/rehearsal/test_command.py"))

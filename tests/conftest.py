import pytest

from bookings.inventory.recent import forget_all
from tests.faults.outside import no_calls_in_transactions  # noqa: F401


@pytest.fixture(autouse=True)
def _no_cached_shows():
    forget_all()

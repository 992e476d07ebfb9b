import pytest

from bookings.inventory.recent import forget_all


@pytest.fixture(autouse=True)
def _no_cached_shows():
    forget_all()

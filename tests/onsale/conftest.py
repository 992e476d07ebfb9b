import pytest

from bookings.audit import run_audit
from tests.onsale.clock import clock  # noqa: F401
from tests.onsale.redis_server import maybe_redis, redis_server  # noqa: F401
from tests.races.conftest import sound  # noqa: F401
from tests.stripe_standin.fixtures import stripe  # noqa: F401


@pytest.fixture
def audited(db):
    yield
    assert run_audit().breaches == []

import pytest

from bookings.audit import run_audit
from tests.mail.conftest import post  # noqa: F401
from tests.visitor import Visitor


@pytest.fixture(autouse=True)
def _promises_hold_afterwards(db):
    yield
    assert run_audit().breaches == []


@pytest.fixture
def ann():
    return Visitor()


@pytest.fixture
def bob():
    return Visitor()

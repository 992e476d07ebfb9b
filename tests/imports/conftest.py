import pytest

from bookings.audit import run_audit


@pytest.fixture
def audited(db):
    yield
    assert run_audit().breaches == []

import pytest

from bookings.audit import run_audit


@pytest.fixture(autouse=True)
def audited(db):
    yield
    assert run_audit().breaches == []

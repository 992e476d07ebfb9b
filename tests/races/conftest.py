import pytest

from bookings.audit import run_audit


@pytest.fixture
def sound(transactional_db, caplog):
    """Afterwards, no transaction has had to start again, no sweep has failed, and the audit is clean."""
    yield
    logged = [
        record.getMessage() for record in caplog.get_records("call") if record.name.startswith("bookings")
    ]
    assert logged == []
    assert run_audit().breaches == []

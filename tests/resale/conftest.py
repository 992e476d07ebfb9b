import pytest

from bookings.audit import run_audit
from tests.helpers import buy, hold_seats
from tests.resale.steps import resale_show


@pytest.fixture(autouse=True)
def audited(db):
    yield
    assert run_audit().breaches == []


@pytest.fixture
def show(db):
    return resale_show(fee=10, rows="A", per_row=4)


@pytest.fixture
def seller(show):
    return buy(hold_seats(show, "A1", "A2"))

import pytest

from bookings.audit import run_audit
from tests.admin.conftest import role_client, staff_client  # noqa: F401
from tests.api.steps import Program
from tests.helpers import make_show
from tests.races.conftest import sound  # noqa: F401


@pytest.fixture
def show(db):
    return make_show()


@pytest.fixture
def api(db):
    """With every scope. Whatever a test has it do, the audit finds nothing."""
    yield Program()
    assert run_audit().breaches == []

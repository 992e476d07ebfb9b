import pytest

from tests.admin.conftest import role_client  # noqa: F401
from tests.customers.steps import sign_in
from tests.helpers import buy, hold_seats, make_show
from tests.races.conftest import sound  # noqa: F401
from tests.visitor import Visitor


@pytest.fixture
def show(db):
    return make_show(per_row=4)


@pytest.fixture
def booking(show):
    """Ann's."""
    return buy(hold_seats(show, "B4"))


@pytest.fixture
def ann(booking):
    """Signed in."""
    return sign_in()


@pytest.fixture
def stranger(db):
    return Visitor()


@pytest.fixture
def counter(role_client):  # noqa: F811
    return role_client("Box office")


@pytest.fixture
def manager(role_client):  # noqa: F811
    return role_client("Manager")

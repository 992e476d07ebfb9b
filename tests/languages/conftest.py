from tests.tickets.conftest import post  # noqa: F401

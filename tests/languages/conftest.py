from tests.mail.conftest import post  # noqa: F401

from contextlib import ExitStack

import pytest

from tests.admin.conftest import role_client, staff_client  # noqa: F401
from tests.races.conftest import sound  # noqa: F401
from tests.webhooks.steps import listening


@pytest.fixture
def listen(db, settings):
    """Starts receivers on loopback, which the site is allowed to call."""
    settings.ALLOW_PRIVATE_WEBHOOKS, settings.WEBHOOK_SECONDS = True, 60
    with ExitStack() as started:
        yield lambda **fields: started.enter_context(listening(**fields))

from tests.admin.conftest import role_client  # noqa: F401
from tests.seasons.conftest import _promises_hold_afterwards, ann, bob, post  # noqa: F401

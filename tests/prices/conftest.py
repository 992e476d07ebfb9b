from tests.pages.conftest import _promises_hold_afterwards, ann, bob  # noqa: F401

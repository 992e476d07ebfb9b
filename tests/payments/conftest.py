from tests.stripe_standin.fixtures import go_live, remote, stripe  # noqa: F401

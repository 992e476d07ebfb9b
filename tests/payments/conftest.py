from tests.stripe_standin.fixtures import remote, stripe  # noqa: F401

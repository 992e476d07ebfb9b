from tests.faults.outside import no_calls_in_transactions  # noqa: F401
from tests.stripe_standin.fixtures import remote, stripe  # noqa: F401

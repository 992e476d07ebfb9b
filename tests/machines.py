from hypothesis import HealthCheck, seed, settings
from hypothesis.stateful import run_state_machine_as_test

MAX_SEEDS = 8
QUICK = settings(
    max_examples=3,
    stateful_step_count=35,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)


def explore(new_machine, seen, *, kinds):
    """Run seed after seed until that many kinds of outcome are in `seen`: few would prove little.

    Hypothesis also draws on constants in whatever modules are loaded, so one seed's reach varies.
    """
    for number in range(MAX_SEEDS):
        run_state_machine_as_test(seed(number)(new_machine), settings=QUICK)
        if len(seen) >= kinds:
            return
    raise AssertionError(f"Only these outcomes were met: {seen}")

import pytest
from hypothesis import HealthCheck, Phase, seed, settings
from hypothesis.stateful import run_state_machine_as_test

MAX_SEEDS = 8
QUICK = settings(
    max_examples=3,
    stateful_step_count=35,
    database=None,
    # Shrinking a failure would take minutes.
    phases=[Phase.generate],
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
LONG = settings(QUICK, max_examples=25, stateful_step_count=60)
short_and_long = pytest.mark.parametrize(
    "effort", [pytest.param(QUICK, id="short"), pytest.param(LONG, id="long", marks=pytest.mark.soak)]
)


def explore(new_machine, seen, *, kinds, effort):
    """Run seed after seed until that many kinds of outcome are in `seen`: few would prove little.

    The short form is content with two thirds of them. Hypothesis also draws on constants in whatever
    modules are loaded, so one seed's reach varies.
    """
    wanted = kinds if effort is LONG else kinds * 2 // 3
    for number in range(MAX_SEEDS):
        run_state_machine_as_test(seed(number)(new_machine), settings=effort)
        if len(seen) >= wanted:
            return
    raise AssertionError(f"Only these outcomes were met: {seen}")


def play(machine, story, check=lambda: None):
    """Each step is a rule's name and its arguments, with 0 and 1 for no and yes, and -1 for the newest."""
    for step in story.split(";"):
        name, *words = step.split()
        getattr(machine, name)(*(int(word) if word.lstrip("-").isdigit() else word for word in words))
        check()

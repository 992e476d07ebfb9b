import json
import subprocess
import sys

import pytest

from tests.rehearsal.plants import CAUGHT_AS, PLANTS
from tests.rehearsal.test_command import PATIENCE_SECONDS


def soak(*options):
    command = [sys.executable, "-m", "tests.soak", "--json", *options]
    done = subprocess.run(command, capture_output=True, text=True, timeout=PATIENCE_SECONDS)
    assert done.stdout, done.stderr
    result = json.loads(done.stdout)
    assert done.returncode == bool(result["breaches"])
    return result


@pytest.mark.parametrize(
    "buyers", [pytest.param(500, id="short"), pytest.param(20_000, id="long", marks=pytest.mark.soak)]
)
def test_a_season_sold_by_processes_that_crash_ends_with_no_breach(buyers):
    result = soak(f"--buyers={buyers}")
    assert (result["breaches"], result["counts"]["buyers"]) == ([], buyers)
    wanted = ["crashes", "audits", "orders paid", "shows cancelled"]
    if buyers > 500:
        wanted += ["season tickets", "tickets resold", "exchanges", "plans saved", "payments by gift card"]
    assert [each for each in wanted if not result["counts"].get(each)] == []


@pytest.mark.soak
@pytest.mark.parametrize("plant", PLANTS)
def test_a_planted_fault_is_caught(plant):
    found = " ".join(soak("--buyers=2000", f"--plant={plant}")["breaches"])
    assert [each for each in CAUGHT_AS[plant] if each not in found] == []
    assert "Audit: " in found

import json
import subprocess
import sys

import pytest

from tests.rehearsal.plants import CAUGHT_AS, PLANTS
from tests.rehearsal.test_command import PATIENCE_SECONDS


@pytest.mark.soak
@pytest.mark.parametrize("plant", PLANTS)
def test_a_season_on_a_site_with_a_planted_fault_ends_with_that_breach(tmp_path, plant):
    options = ["--season", "--buyers=60", "--quick", "--json", f"--report={tmp_path}/report.html"]
    command = [sys.executable, "-m", "tests.rehearsal.planted", plant, *options]
    done = subprocess.run(command, capture_output=True, text=True, timeout=PATIENCE_SECONDS)
    assert done.returncode == 1, done.stderr
    found = " ".join(json.loads(done.stdout)["breaches"])
    assert [each for each in CAUGHT_AS[plant] if each not in found] == []
    assert "Promises were broken." in (tmp_path / "report.html").read_text()

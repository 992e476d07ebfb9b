import json

import pytest

from tests.site.harness import scratch_site

# Nothing listens on port 1. A rehearsal that used these would fail.
REAL_SETTINGS = {"DATABASE_URL": "postgres://real@127.0.0.1:1/real", "REDIS_URL": "redis://127.0.0.1:1/0"}
# The crowd is never cut short, so a slow machine only takes longer. This ends a run that hangs.
PATIENCE_SECONDS = 1800


def rehearse(tmp_path, *options, seats):
    plan = tmp_path / "hall.csv"
    plan.write_text(
        "\n".join(["section,row,seat", *(f"Stalls,{n // 20},{n % 20 + 1}" for n in range(seats))])
    )
    options = (
        *options,
        f"--plan={plan}",
        f"--seconds={PATIENCE_SECONDS}",
        f"--report={tmp_path}/report.html",
    )
    with scratch_site() as site:
        running = site.start("rehearse", *options, "--json", **REAL_SETTINGS)
        output, progress = running.communicate(timeout=PATIENCE_SECONDS)
        assert not site.home.exists()
    assert output, progress
    return json.loads(output)


@pytest.mark.parametrize(
    ("buyers", "options"),
    [pytest.param(20, ["--quick"], id="short"), pytest.param(300, [], id="long", marks=pytest.mark.soak)],
)
def test_a_rehearsal_with_faults_ends_with_no_breach_and_leaves_the_real_site_alone(
    tmp_path, buyers, options
):
    result = rehearse(tmp_path, f"--buyers={buyers}", "--seed=7", "--faults", *options, seats=buyers * 5)
    assert (result["breaches"], sum(result["buyers"].values())) == ([], buyers)
    assert 0 < result["sold"] < result["places"]
    assert result["buyers"]["sat idle in the shop"] > 0
    assert int(result["figures"]["Slow tabs let in"]) > 0
    for fault in (
        "web worker killed",
        "task cluster killed",
        "PostgreSQL killed",
        "Redis killed",
        "worker paused past its lease",
        "news dropped",
    ):
        assert result["faults"][fault] > 0
    assert "No breach." in (tmp_path / "report.html").read_text()


def test_bad_options_are_refused_before_anything_starts(tmp_path):
    cases = {
        "--buyers=0": "whole number",
        "--plan=none.csv": "no plan file",
        f"--report={tmp_path}": "cannot be written",
    }
    with scratch_site() as site:
        for option, reason in cases.items():
            done = site.run("rehearse", option)
            assert (done.returncode != 0, reason in done.stderr) == (True, True)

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


FAULTS = (
    "web worker killed",
    "task cluster killed",
    "PostgreSQL killed",
    "Redis killed",
    "worker paused past its lease",
    "news dropped",
    "disk full",
    "clock stepped back and forward",
    "half-sent requests left open",
    "mail server silent",
)


def test_a_season_with_faults_ends_with_no_breach_and_leaves_the_real_site_alone(tmp_path):
    result = rehearse(tmp_path, "--buyers=20", "--seed=7", "--faults", "--season", "--quick", seats=100)
    assert (result["breaches"], sum(result["buyers"].values())) == ([], 20)
    assert 0 < result["sold"] < result["places"] == 4 * (100 + 100)
    assert [each for each in FAULTS if not result["faults"][each]] == []
    work = ("changes of price", "plans saved", "shows cancelled", "ledger entries read")
    assert [each for each in work if not result["season"].get(each)] == []
    assert [each for each in result["unexplained"] if "TimeoutError" not in each] == []
    assert "No breach." in (tmp_path / "report.html").read_text()


@pytest.mark.soak
def test_one_show_with_faults_ends_with_no_breach_and_with_limits_for_the_machine(tmp_path):
    result = rehearse(tmp_path, "--buyers=300", "--seed=7", "--faults", seats=1500)
    assert (result["breaches"], sum(result["buyers"].values())) == ([], 300)
    assert 0 < result["sold"] < result["places"]
    assert result["buyers"]["sat idle in the shop"] > 0
    assert int(result["figures"]["Slow tabs let in"]) > 0
    assert [each for each in FAULTS if not result["faults"][each]] == []
    assert "Waiting-room limits for this machine" in (tmp_path / "report.html").read_text()


def test_one_show_is_rehearsed_with_no_other_option(tmp_path):
    result = rehearse(tmp_path, "--buyers=3", "--seed=2", "--quick", seats=20)
    assert (result["breaches"], result["places"], sum(result["buyers"].values())) == ([], 20, 3)
    assert (result["faults"], result["season"]) == ({}, {})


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

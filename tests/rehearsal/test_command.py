import json

from tests.site.harness import scratch_site

# Nothing listens on port 1. A rehearsal that used these would fail.
REAL_SETTINGS = {"DATABASE_URL": "postgres://real@127.0.0.1:1/real", "REDIS_URL": "redis://127.0.0.1:1/0"}


def test_a_short_rehearsal_with_faults_ends_with_no_breach_and_leaves_the_real_site_alone(tmp_path):
    report = tmp_path / "report.html"
    with scratch_site() as site:
        options = ("--buyers=150", "--seed=7", "--faults", "--seconds=90", f"--report={report}", "--json")
        output, progress = site.start("rehearse", *options, **REAL_SETTINGS).communicate(timeout=480)
        assert not site.home.exists()
    assert output, progress
    result = json.loads(output)
    assert (result["breaches"], sum(result["buyers"].values())) == ([], 150)
    assert 0 < result["sold"] < result["places"]
    for fault in (
        "web worker killed",
        "task cluster killed",
        "PostgreSQL killed",
        "Redis killed",
        "worker paused past its lease",
        "news dropped",
    ):
        assert result["faults"][fault] > 0
    assert "No breach." in report.read_text()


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

import pytest

from tests.rehearsal.test_command import rehearse


@pytest.mark.parametrize(
    ("buyers", "seats", "options"),
    [
        pytest.param(9, 10, ["--quick"], id="short"),
        pytest.param(150, 100, ["--faults"], id="long", marks=pytest.mark.soak),
    ],
)
def test_two_nodes_behind_nginx_and_pgbouncer_keep_the_promises_though_one_is_killed(
    tmp_path, buyers, seats, options
):
    result = rehearse(tmp_path, f"--buyers={buyers}", "--two-nodes", *options, seats=seats)
    assert (result["breaches"], result["faults"]["node killed"]) == ([], 1)
    assert 0 < result["sold"] <= result["places"] == seats

import pytest

from tests.rehearsal.test_command import rehearse


@pytest.mark.soak
def test_two_nodes_behind_nginx_and_pgbouncer_keep_the_promises_though_one_is_killed(tmp_path):
    result = rehearse(tmp_path, "--buyers=150", "--two-nodes", "--faults", "--season", seats=100)
    assert (result["breaches"], result["faults"]["node killed"]) == ([], 1)
    bought = ("baskets of several shows", "season tickets", "tickets in a tier", "extras", "sales by agents")
    assert [each for each in bought if not result["season"][each]] == []

import json

from tests.site.harness import scratch_site


def test_two_nodes_behind_nginx_and_pgbouncer_keep_the_promises_though_one_is_killed(tmp_path):
    plan = tmp_path / "hall.csv"
    plan.write_text("\n".join(["section,row,seat", *(f"Stalls,{n // 20},{n % 20 + 1}" for n in range(60))]))
    options = (f"--plan={plan}", "--buyers=90", "--two-nodes", f"--report={tmp_path}/report.html", "--json")
    with scratch_site() as site:
        output, progress = site.start("rehearse", "--seconds=30", *options).communicate(timeout=480)
    assert output, progress
    result = json.loads(output)
    assert (result["breaches"], result["faults"]) == ([], {"node killed": 1})
    assert 22 < result["sold"] <= result["places"] == 60

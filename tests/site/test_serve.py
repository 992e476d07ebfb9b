import os
import re
import signal
import socket
from contextlib import ExitStack
from urllib.parse import urlencode

import pytest

from tests.site.harness import PATIENCE_SECONDS, living_processes, scratch_site, wait_for


@pytest.fixture(scope="module")
def server(started_once):
    with scratch_site(like=started_once) as site, site.serve() as server:
        yield server


def groups_of(server):
    return {child.group for child in server.children()}


def survivors(groups):
    return [each for each in living_processes() if each.group in groups]


def test_serve_prints_its_address_and_how_to_make_a_staff_login(server):
    assert f"{server.url}/admin/" in server.output
    assert "ticketing createsuperuser" in server.output


def test_serve_warns_that_mail_reaches_no_one(server):
    assert f"Warning:  Mail reaches no one: it is written to {server.site.home}/mail." in server.output


def test_static_files_are_compressed_and_cached_for_good(server):
    stylesheet = re.search(r"/static/admin/css/base\.\w+\.css", server.get("/admin/login/").body.decode())[0]
    response = server.get(stylesheet, headers={"Accept-Encoding": "gzip"})
    assert response.headers["Content-Encoding"] == "gzip"
    assert "immutable" in response.headers["Cache-Control"]


def test_unchanged_static_files_are_not_collected_again(server, started_once):
    first, second = (site.home / "static/staticfiles.json" for site in (started_once, server.site))
    assert int(first.stat().st_mtime) == int(second.stat().st_mtime)


def test_idle_connections_do_not_starve_a_buyer(server):
    with ExitStack() as stack:
        for _ in range(200):
            idle = stack.enter_context(socket.create_connection(("127.0.0.1", server.port), PATIENCE_SECONDS))
            idle.sendall(b"GET /healthz HTTP/1.1\r\nHost: localhost\r\n\r\n")
            assert idle.recv(4096).startswith(b"HTTP/1.1 200")
        assert server.is_healthy()


def test_refusals_are_not_logged(server):
    before = server.output
    assert server.get("/bookings/guessed-token/").status == 404
    assert server.request("POST", "/admin/login/").status == 403
    assert server.output == before


def test_a_second_site_on_the_same_port_is_refused(server):
    result = server.site.run("serve", "--port", str(server.port))
    assert result.returncode == 1
    assert result.stderr.startswith(f"Port {server.port} is in use.")


def test_a_command_queues_a_task_that_the_cluster_runs_and_leaves_the_database_up(server):
    pid, marker = server.site.cluster.pid, server.site.home / "made-by-a-task"
    code = f"from django_q.tasks import async_task; async_task('os.mkdir', {str(marker)!r})"
    assert server.site.run("shell", "-c", code).returncode == 0
    wait_for(marker.exists, "the task")
    assert server.site.cluster.pid == pid


def test_tasks_run_at_a_lower_priority_than_the_web(server):
    (tasks,), (web,) = server.children("qcluster"), server.children("granian")
    assert int(tasks.niceness) > int(web.niceness)


def test_connections_that_the_database_dropped_fail_no_request(server):
    assert server.is_healthy()
    dropped = server.site.sql(
        "SELECT pg_terminate_backend(pid, 60000) FROM pg_stat_activity"
        " WHERE datname = current_database() AND pid <> pg_backend_pid()"
    )
    assert dropped
    assert [server.get("/healthz").status for _ in range(10)] == [200] * 10


@pytest.mark.parametrize("program", ["granian", "qcluster"])
def test_a_killed_child_is_replaced_and_its_workers_do_not_linger(server, program):
    (child,) = server.children(program)
    os.kill(child.pid, signal.SIGKILL)
    wait_for(lambda: [each for each in server.children(program) if each.pid != child.pid], "a new child")
    wait_for(server.is_healthy, "the site")
    wait_for(lambda: not survivors({child.group}), "the old workers to go")


def test_a_killed_database_is_started_again(server):
    killed = server.site.cluster.pid
    os.kill(killed, signal.SIGKILL)
    wait_for(lambda: server.site.cluster.pid not in (None, killed), "a new server")
    wait_for(server.is_healthy, "the site")
    assert "PostgreSQL stopped. Starting it again." in server.output


def test_kill_9_leaves_nothing_and_the_next_start_works_and_ctrl_c_stops_it(real_site):
    with real_site.serve() as first:
        groups = groups_of(first)
        first.stop(signal.SIGKILL)
        wait_for(lambda: not survivors(groups), "the children and PostgreSQL to go")
    with real_site.serve(port=first.port) as second:
        groups = groups_of(second)
        assert second.is_healthy()
        assert second.stop(signal.SIGINT) == 0
        assert "Traceback" not in second.output
    assert real_site.cluster.pid is None
    wait_for(lambda: not survivors(groups), "the children to go")


def test_the_demo_has_shows_and_a_login_that_works_and_stops_on_sigterm(real_site):
    with real_site.serve("--no-tasks", command="demo") as demo:
        assert b"/shows/" in demo.get("/").body
        cookie = demo.get("/admin/login/").headers["Set-Cookie"].partition(";")[0]
        form = {
            "csrfmiddlewaretoken": cookie.partition("=")[2],
            "username": re.search(r"Username: (\S+)", demo.output)[1],
            "password": re.search(r"Password: (\S+)", demo.output)[1],
        }
        headers = {"Cookie": cookie, "Content-Type": "application/x-www-form-urlencoded"}
        assert demo.request("POST", "/admin/login/", body=urlencode(form), headers=headers).status == 302
        assert demo.stop() == 0
    assert real_site.cluster.pid is None

import fcntl
import os
import signal
import stat
import subprocess
import sys

import psycopg
import pytest

from tests.postgres import scratch_folder
from tests.site.harness import wait_for
from ticketing import filelocks
from ticketing.errors import SiteError
from ticketing.postgres.cluster import Cluster
from ticketing.postgres.keeper import stop_when_abandoned

USE_UNTIL_KILLED = """
import pathlib, sys
from ticketing.postgres.cluster import Cluster
with Cluster(pathlib.Path(sys.argv[1])):
    print("up", flush=True)
    sys.stdin.read()
"""


@pytest.fixture(scope="module")
def folder():
    with scratch_folder() as scratch:
        yield scratch / ("a long name, with spaces and 'quotes' " * 3).strip()


def ask(cluster, statement):
    with psycopg.connect(cluster.url) as connection:
        return connection.execute(statement).fetchone()[0]


def test_the_cluster_is_private_durable_and_knows_unicode(folder):
    (folder / "new-left-by-a-kill").mkdir(parents=True)
    with Cluster(folder) as cluster:
        assert ask(cluster, "SHOW listen_addresses") == ""
        assert ask(cluster, "SHOW fsync") == "on"
        assert ask(cluster, "SELECT upper('é')") == "É"
        assert stat.S_IMODE(cluster.socket_folder.stat().st_mode) == 0o700
        subprocess.run([cluster.program("pg_dump"), cluster.url], check=True, capture_output=True)
    assert list(folder.glob("new-*")) == []


def test_the_last_user_stops_it_not_the_first(folder):
    first = Cluster(folder).__enter__()
    with Cluster(folder) as second:
        first.__exit__()
        assert ask(second, "SELECT 1") == 1
    assert second.pid is None


def test_it_stops_when_its_last_user_is_killed(folder):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", USE_UNTIL_KILLED, folder], **pipes) as user:
        assert user.stdout.readline() == b"up\n"
        assert Cluster(folder).pid
        user.kill()
    wait_for(lambda: not (folder / "data/postmaster.pid").exists(), "a clean shutdown")


@pytest.mark.parametrize("left", [[], ["users.lock"], ["control.lock"]])
def test_the_keeper_puts_nothing_back_in_a_folder_that_is_being_deleted(tmp_path, left):
    for name in left:
        (tmp_path / name).touch()
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as server:
        stop_when_abandoned(Cluster(tmp_path), server)
    assert [path.name for path in tmp_path.iterdir()] == left


def test_the_keeper_is_never_taken_for_a_user(tmp_path, monkeypatch):
    """It would be if it locked `users.lock` while someone else was free to look at that."""
    cluster, real_flock, looks = Cluster(tmp_path), fcntl.flock, []

    def flock(file, how):
        if file.name == str(cluster.users_lock):
            looks.append(filelocks.is_held(tmp_path / "control.lock"))
        real_flock(file, how)

    for name in ("users.lock", "control.lock"):
        (tmp_path / name).touch()
    monkeypatch.setattr(fcntl, "flock", flock)
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as server:
        stop_when_abandoned(cluster, server)
    assert set(looks) == {True}


def test_it_starts_straight_after_a_kill_9_with_its_data(folder):
    with Cluster(folder) as cluster:
        with psycopg.connect(cluster.url) as connection:
            connection.execute("CREATE TABLE kept AS SELECT 7 AS number")
        os.kill(cluster.pid, signal.SIGKILL)
        wait_for(lambda: cluster.pid is None, "the kill")
        cluster.ensure_running()
        assert ask(cluster, "SELECT number FROM kept") == 7


def test_data_of_a_version_that_is_not_installed_is_named():
    with scratch_folder() as folder:
        (folder / "data").mkdir()
        (folder / "data/PG_VERSION").write_text("99\n")
        with pytest.raises(SiteError, match="made by PostgreSQL 99"), Cluster(folder):
            pass


@pytest.mark.skipif(os.geteuid() != 0, reason="only root runs PostgreSQL as another user")
def test_a_closed_parent_folder_is_named_and_stays_closed():
    with scratch_folder() as folder:
        folder.chmod(0o700)
        with pytest.raises(SiteError, match=f"may not enter {folder}\\. "), Cluster(folder / "home/postgres"):
            pass
        assert stat.S_IMODE(folder.stat().st_mode) == 0o700

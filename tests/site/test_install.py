"""The set-up's choices, with stand-ins for the package managers: a test must not change its machine."""

import os

import pytest

from scripts import system, virtualenv
from ticketing.errors import SiteError


@pytest.fixture
def machine(tmp_path, monkeypatch):
    """Gives a machine only the named commands, each with an exit status. Returns the record of calls."""

    def machine(commands, *, user_id):
        calls = tmp_path / "calls"
        calls.touch()
        for name, status in commands.items():
            (tmp_path / name).write_text(f'#!/bin/sh\necho "{name} $*" >> "{calls}"\nexit {status}\n')
            (tmp_path / name).chmod(0o755)
        monkeypatch.setenv("PATH", str(tmp_path))
        monkeypatch.setattr(os, "geteuid", lambda: user_id)
        return calls

    return machine


@pytest.mark.parametrize(
    ("commands", "user_id", "expected"),
    [
        ({"dnf": 0}, 0, "dnf install -y postgresql-server postgresql-contrib"),
        ({"dnf": 0, "sudo": 0}, 1000, "sudo -n dnf install -y postgresql-server postgresql-contrib"),
        ({"brew": 0}, 1000, "brew install postgresql@17"),
    ],
)
def test_postgresql_is_announced_and_installed(machine, capsys, commands, user_id, expected):
    calls = machine(commands, user_id=user_id)
    system.install(["postgresql"])
    assert calls.read_text().splitlines()[-1] == expected
    assert capsys.readouterr().out.startswith("Not installed yet: postgresql. Installing with")


def test_without_the_right_the_one_command_is_printed_and_not_run(machine):
    calls = machine({"apt-get": 0, "sudo": 1}, user_id=1000)
    with pytest.raises(SiteError, match=r"sudo apt-get install .* postgresql chromium redis-server"):
        system.install(["postgresql", "chromium", "redis"])
    assert "apt-get" not in calls.read_text()


def test_a_failed_install_stops_the_set_up(machine):
    machine({"dnf": 1}, user_id=0)
    with pytest.raises(SiteError, match="The install failed"):
        system.install(["redis"])


def test_database_url_makes_a_local_postgresql_needless(monkeypatch):
    monkeypatch.setattr(system, "_has_postgresql", lambda: False)
    monkeypatch.setenv("DATABASE_URL", "")
    assert not system.is_present("postgresql")
    monkeypatch.setenv("DATABASE_URL", "postgres://db.example.org/shop")
    assert system.is_present("postgresql")


def test_deployments_install_from_the_lock_with_the_uv_that_developers_use():
    def read(name):
        return (virtualenv.ROOT / name).read_text()

    assert f"uv=={virtualenv.UV_VERSION}" in read("docs/deploy/install")
    assert "--frozen" in read("docs/deploy/install")
    for name in ("Dockerfile", "docs/deploy.md"):
        assert "docs/deploy/install" in read(name)
        assert "pip install " not in read(name)
    assert {"!uv.lock", "!docs/deploy/install"} <= set(read(".dockerignore").split())

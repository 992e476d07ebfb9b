import json
import os
import stat

import pytest

from tests.site.harness import free_port, scratch_site

COUNT_VENUES = ["shell", "-v0", "-c", "from venues.models import Venue; print(Venue.objects.count())"]


@pytest.fixture
def new_site():
    with scratch_site() as site:
        yield site


def sentence(result):
    """The one line that a failed command printed."""
    assert result.returncode != 0
    assert result.stdout == ""
    (line,) = result.stderr.splitlines()
    return line


def test_help_leads_with_our_commands_and_makes_no_home(new_site):
    lines = new_site.run("help").stdout.splitlines()
    assert [line.split()[0] for line in lines[2:4]] == ["demo", "serve"]
    assert "reset_second_factor" in [line.split()[0] for line in lines if line]
    assert not new_site.home.exists()


def test_commands_racing_on_a_new_home_share_one_key_and_migrate_once(new_site):
    code = "from django.conf import settings; print(settings.SECRET_KEY)"
    racers = [new_site.start("shell", "-v0", "-c", code) for _ in range(2)]
    racers.append(new_site.start("audit", "--json"))
    (first, _), (second, _), (report, errors) = [racer.communicate() for racer in racers]
    assert [racer.returncode for racer in racers] == [0, 0, 0], errors
    assert json.loads(report)["breaches"] == []
    key = new_site.home / "secret-key"
    assert first == second == key.read_text()
    assert stat.S_IMODE(key.stat().st_mode) == 0o600
    assert new_site.cluster.pid is None
    assert new_site.sql("SELECT app FROM django_migrations GROUP BY app, name HAVING count(*) > 1") == []


def test_an_existing_database_is_migrated_only_on_request(real_site):
    with real_site.cluster:
        real_site.sql("DROP TABLE django_session; DELETE FROM django_migrations WHERE app = 'sessions'")
        assert "Run `ticketing migrate`" in sentence(real_site.run(*COUNT_VENUES))
        assert real_site.run("migrate").returncode == 0
        assert real_site.sql("SELECT count(*) FROM django_session") == [(0,)]


def test_a_database_from_a_later_release_can_only_be_backed_up(real_site, tmp_path):
    with real_site.cluster:
        real_site.sql(
            "INSERT INTO django_migrations (app, name, applied) VALUES ('bookings', '9999_x', now())"
        )
        for command in (["serve", "--port", str(free_port())], ["migrate"], ["erase_buyer", "a@example.com"]):
            refusal = sentence(real_site.run(*command))
            assert "from a later release" in refusal
            assert "bookings.9999_x" in refusal
        assert real_site.run("backup", str(tmp_path / "backup")).returncode == 0


def test_names_are_printed_whatever_the_locale(real_site, tmp_path):
    (plan := tmp_path / "hall.csv").write_bytes("section,row,seat\nCôté,A,1\n".encode("cp1252"))
    ascii_only = {"LC_ALL": "C", "PYTHONCOERCECLOCALE": "0", "PYTHONUTF8": "0"}
    result = real_site.run("import_plan", str(plan), "--venue", "Hall", **ascii_only)
    assert (result.returncode, "Côté" in result.stdout + result.stderr) == (0, True)


def test_database_url_replaces_the_private_cluster(real_site, new_site):
    with real_site.cluster as other:
        assert new_site.run(*COUNT_VENUES, DATABASE_URL=other.url).stdout == "0\n"
    assert not new_site.cluster.folder.exists()


def test_an_unreachable_database_is_a_sentence_without_its_password(new_site):
    url = f"postgres://me:hunter2@127.0.0.1:{free_port()}/shop"
    line = sentence(new_site.run(*COUNT_VENUES, DATABASE_URL=url))
    assert line.startswith("Cannot reach the database in DATABASE_URL")
    assert "hunter2" not in line


def test_an_unexpected_error_is_a_sentence(real_site):
    assert sentence(real_site.run("shell", "-v0", "-c", "1 / 0")).startswith("Unexpected ZeroDivisionError")


@pytest.mark.parametrize(
    ("arguments", "variables", "expected"),
    [
        (["srve"], {}, "Did you mean `serve`?"),
        (["serve", "--port", "many"], {}, "invalid int value"),
        (["serve", "--port", "70000"], {}, "between 1 and 65535"),
        (["serve", "--workers", "0"], {}, "at least 1"),
        (["serve"], {"PAYMENT_PROVIDER": "paypal"}, "PAYMENT_PROVIDER must be"),
        (["serve"], {"TICKETING_HOME": f"{os.devnull}/home"}, "Set TICKETING_HOME"),
    ],
)
def test_bad_input_is_refused_before_any_database_starts(new_site, arguments, variables, expected):
    assert expected in sentence(new_site.run(*arguments, **variables))
    assert not new_site.cluster.folder.exists()

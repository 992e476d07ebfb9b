import json
import os
import shutil
import stat
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from types import SimpleNamespace
from zipfile import ZipFile

import psycopg
import pytest
from django.db import connection

from tests.site.buyer import Buyer, add_show
from tests.site.harness import scratch_site, wait_for
from tests.visitor import Page
from ticketing.backups import archive, clients
from ticketing.backups.backup import back_up
from ticketing.backups.restore import restore
from ticketing.errors import SiteError
from ticketing.programs import find_program
from ticketing.rehearsal.scratch import free_port, is_listening

TICKETS = "SELECT code, status, place_id, booking_id FROM bookings_ticket"
PICTURES = "SELECT digest, content FROM venues_picture"
EVERY_BYTE = bytes(range(256))
BUYERS, MOST_EACH = 3, 300


@pytest.fixture(scope="module")
def sale(started_once, tmp_path_factory):
    """A backup made while people were buying, and the tickets that there were before it and after."""
    file = tmp_path_factory.mktemp("backups") / "a backup.zip"
    bought, backed_up = [], threading.Event()

    def keep_buying():
        for _ in range(MOST_EACH):
            with Buyer(server.url) as buyer:
                bought.append(Page(buyer.pay(buyer.hold(show))).state)
            if backed_up.wait(0.05):
                return

    with scratch_site(like=started_once) as site, site.cluster:
        show = add_show(site, "--standing", str(BUYERS * MOST_EACH))
        site.sql("INSERT INTO venues_picture VALUES ('poster', 'image/webp', %s)", [EVERY_BYTE])
        with site.serve("--no-tasks", PAYMENT_PROVIDER="sandbox") as server, ThreadPoolExecutor() as pool:
            buyers = [pool.submit(keep_buying) for _ in range(BUYERS)]
            try:
                wait_for(lambda: bought or any(each.done() for each in buyers), "a purchase")
                before = set(site.sql(TICKETS))
                result = site.run("backup", str(file))
            finally:
                backed_up.set()
            for each in buyers:
                each.result()
        assert result.returncode == 0, result.stderr
        assert set(bought) == {"confirmed"}
        key = (site.home / "secret-key").read_text()
        count = int(result.stdout.split()[-1].replace(",", ""))
        return SimpleNamespace(file=file, key=key, before=before, after=set(site.sql(TICKETS)), count=count)


def altered(file, to, **changes):
    """A copy with sound checksums, in which each named part has been through a function."""
    with ZipFile(file) as source, ZipFile(to, "w") as copy:
        for name in source.namelist():
            copy.writestr(name, changes.get(name.partition(".")[0], bytes)(source.read(name)))
    return to


def refusal(result):
    assert result.returncode == 1
    (sentence,) = result.stderr.splitlines()
    return sentence


def test_a_backup_made_during_a_sale_gives_a_new_home_the_same_tickets_and_a_clean_audit(sale):
    assert stat.S_IMODE(sale.file.stat().st_mode) == 0o600
    assert list(sale.file.parent.iterdir()) == [sale.file]
    with scratch_site() as site:
        result = site.run("restore", str(sale.file))
        assert result.returncode == 0, result.stderr
        with site.cluster:
            tickets = set(site.sql(TICKETS))
            assert sale.before < tickets <= sale.after
            assert json.loads(site.run("audit", "--json").stdout) == {
                "breaches": [],
                "valid_tickets": sale.count,
            }
            assert site.sql(PICTURES) == [("poster", EVERY_BYTE)]
            assert (site.home / "secret-key").read_text() == sale.key
            assert stat.S_IMODE((site.home / "secret-key").stat().st_mode) == 0o600

            site.sql("DELETE FROM venues_picture")
            assert "Restore never overwrites" in refusal(site.run("restore", str(sale.file)))
            assert site.sql(PICTURES) == []


def test_a_restore_that_fails_at_the_end_leaves_an_unused_site_as_it_was_and_can_be_run_again(
    sale, real_site, tmp_path
):
    failing = altered(sale.file, tmp_path / "failing", database=lambda sql: sql + b"SELECT 1 / 0;\n")
    (real_site.home / "secret-key").write_text(own_key := "its own key\n")
    with real_site.cluster:
        assert "division by zero" in refusal(real_site.run("restore", str(failing)))
        assert real_site.sql(TICKETS) == []
        assert [each.read_text() for each in real_site.home.glob("secret-key*")] == [own_key]

        assert real_site.run("restore", str(sale.file)).returncode == 0
        assert len(real_site.sql(TICKETS)) == sale.count
        assert [each.read_text() for each in sorted(real_site.home.glob("secret-key*"))] == [
            sale.key,
            own_key,
        ]


def test_it_works_with_a_database_url_whose_user_has_a_password_and_a_key_from_the_environment(
    sale, real_site, tmp_path
):
    rules = real_site.cluster.data / "pg_hba.conf"
    rules.write_text(f"local all venue scram-sha-256\n{rules.read_text()}")
    url = f"postgres://venue:p%40ss%20word@/elsewhere?host={real_site.cluster.socket_folder}&port=5432"
    with real_site.cluster, scratch_site() as site:
        sql = ["-c", "CREATE USER venue PASSWORD 'p@ss word'", "-c", "CREATE DATABASE elsewhere OWNER venue"]
        subprocess.run([real_site.cluster.program("psql"), real_site.cluster.url, *sql], check=True)
        sentence = refusal(site.run("restore", str(sale.file), DATABASE_URL=url, SECRET_KEY="another"))
        assert sentence.startswith("SECRET_KEY is not the key of the site that was backed up")

        variables = {"DATABASE_URL": url, "SECRET_KEY": sale.key.strip()}
        for command, file in (("restore", sale.file), ("backup", tmp_path / "again")):
            result = site.run(command, str(file), **variables)
            assert result.returncode == 0, result.stderr
        assert not (site.home / "secret-key").exists()
    with archive.reading(tmp_path / "again") as again:
        assert (again.secret_key, again.manifest.valid_tickets) == (sale.key.strip(), sale.count)


def administer(site, database, *statements):
    with psycopg.connect(site.cluster.url, dbname=database, autocommit=True) as administrator:
        for statement in statements:
            administrator.execute(statement)


def test_an_administrators_extensions_and_schemas_need_no_superuser(sale, real_site, tmp_path):
    """The first file is as release 0.1.0 wrote it, with every extension of its server."""
    theirs = b"""CREATE SCHEMA monitoring;
CREATE EXTENSION IF NOT EXISTS pg_stat_statements WITH SCHEMA public;
CREATE EXTENSION IF NOT EXISTS pg_buffercache WITH SCHEMA monitoring;
"""
    earlier = altered(sale.file, tmp_path / "earlier", database=lambda sql: theirs + sql)
    rules = real_site.cluster.data / "pg_hba.conf"
    rules.write_text(f"local all venue trust\n{rules.read_text()}")

    def run(command, file, database):
        url = f"postgres://venue@/{database}?host={real_site.cluster.socket_folder}&port=5432"
        result = real_site.run(command, str(file), DATABASE_URL=url)
        assert result.returncode == 0, result.stderr

    with real_site.cluster:
        databases = [f"CREATE DATABASE {name} OWNER venue" for name in ("watched", "plain")]
        administer(real_site, "postgres", "CREATE USER venue", *databases)
        monitoring = ["CREATE SCHEMA monitoring", "CREATE TABLE monitoring.samples ()"]
        administer(real_site, "watched", "CREATE EXTENSION pg_stat_statements", *monitoring)
        run("restore", earlier, "watched")
        run("backup", tmp_path / "again", "watched")
        run("restore", tmp_path / "again", "plain")
        for name, views in (("watched", 1), ("plain", 0)):
            with psycopg.connect(real_site.cluster.url, dbname=name) as restored:
                assert len(restored.execute(TICKETS).fetchall()) == sale.count
                kept = restored.execute("SELECT FROM pg_views WHERE viewname = 'pg_stat_statements'")
                assert kept.rowcount == views


@contextmanager
def pgbouncer(site):
    """Yields its address. The name of the database, `transaction` or `session`, says how it is pooled."""
    port, config = free_port(), site.home.parent / "pgbouncer.ini"
    server = f"host={site.cluster.socket_folder} port=5432 user=ticketing dbname=ticketing"
    lines = ["[databases]", *(f"{mode} = {server} pool_mode={mode}" for mode in ("transaction", "session"))]
    lines += ["[pgbouncer]", "listen_addr = 127.0.0.1", f"listen_port = {port}", "unix_socket_dir ="]
    config.write_text("\n".join([*lines, "auth_type = any"]))
    user = ["--user", "postgres"] if os.geteuid() == 0 else []
    with subprocess.Popen([find_program("pgbouncer"), "--quiet", *user, config]) as process:
        try:
            wait_for(lambda: is_listening(port), "PgBouncer")
            yield f"postgres://ticketing@127.0.0.1:{port}"
        finally:
            process.kill()


def test_pooling_by_transaction_is_refused_with_advice_and_pooling_by_session_works(
    sale, real_site, tmp_path
):
    commands = (("restore", str(sale.file)), ("backup", str(tmp_path / "backup")))
    with real_site.cluster, pgbouncer(real_site) as pooler:
        for command in commands:
            sentence = refusal(real_site.run(*command, DATABASE_URL=f"{pooler}/transaction"))
            assert "PgBouncer" in sentence
            assert sentence.endswith(f"@host:5432/name ticketing {command[0]} FILE")
        with psycopg.connect(f"{pooler}/transaction") as buyer:
            assert buyer.execute(TICKETS).fetchall() == []
        assert list(tmp_path.iterdir()) == []
        result = real_site.run(*commands[1], DATABASE_URL=f"{pooler}/session")
        assert result.returncode == 0, result.stderr


def flipped(content):
    middle = len(content) // 2
    return content[:middle] + bytes([content[middle] ^ 1]) + content[middle + 1 :]


@pytest.mark.parametrize(
    ("spoil", "words"),
    [
        (lambda content: content[:-30], "damaged or cut short"),
        (lambda content: content[:100], "damaged or cut short"),
        (flipped, "damaged or cut short"),
        (lambda content: b"", "not a file that `ticketing backup` made"),
        (lambda content: b"-- PostgreSQL database dump", "not a file that `ticketing backup` made"),
    ],
)
def test_a_spoilt_file_is_refused_before_the_database_is_touched(sale, tmp_path, spoil, words):
    (tmp_path / "file").write_bytes(spoil(sale.file.read_bytes()))
    with pytest.raises(SiteError, match=words):
        restore(path=tmp_path / "file")


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"format": 2, "version": "9.0"}, r"newer version of ticketing \(9.0\)"),
        ({"migrations": ["bookings.9999_later"]}, "newer version of ticketing"),
        ({"kind": "browser extension"}, "not a file that `ticketing backup` made"),
    ],
)
def test_a_newer_or_foreign_file_is_refused_before_the_database_is_touched(sale, tmp_path, change, words):
    file = altered(sale.file, tmp_path / "file", manifest=lambda text: json.dumps(json.loads(text) | change))
    with pytest.raises(SiteError, match=words):
        restore(path=file)


@pytest.mark.django_db
def test_a_database_with_another_programs_table_is_refused(sale):
    connection.cursor().execute("CREATE TABLE invoices ()")
    with pytest.raises(SiteError, match=r"not this site's \(invoices\)"):
        restore(path=sale.file)


def test_a_backup_that_fails_leaves_the_earlier_one_and_no_other_file_is_ever_replaced(sale, tmp_path):
    earlier, notes = shutil.copy(sale.file, tmp_path / "earlier"), tmp_path / "notes"
    notes.write_text("Mine")
    about = {"manifest": archive.Manifest("1", "today", 0, []), "secret_key": "key"}
    with pytest.raises(KeyboardInterrupt), archive.writing(earlier, **about):
        raise KeyboardInterrupt
    for path, words in ((notes, "not a backup"), (tmp_path, "not a backup"), (notes / "x", "no folder")):
        with pytest.raises(SiteError, match=words), archive.writing(path, **about):
            pass
    assert {each: each.read_bytes() for each in tmp_path.iterdir()} == {
        earlier: sale.file.read_bytes(),
        notes: b"Mine",
    }
    with archive.writing(earlier, **about):
        pass
    with archive.reading(earlier) as replaced:
        assert replaced.secret_key == "key"


@pytest.mark.django_db(transaction=True)
def test_the_database_password_is_not_on_the_command_line(monkeypatch, tmp_path):
    connection.ensure_connection()
    password = connection.settings_dict["PASSWORD"] or "s3cr3t"
    monkeypatch.setitem(connection.settings_dict, "PASSWORD", password)
    started, start = [], subprocess.Popen

    def watch(command, **options):
        started.append((" ".join(map(str, command)), options.get("env")))
        return start(command, **options)

    monkeypatch.setattr(clients.subprocess, "Popen", watch)
    back_up(path=tmp_path / "backup")
    command, variables = started[-1]
    assert "pg_dump" in command
    assert "password=" not in command
    assert variables["PGPASSWORD"] == password

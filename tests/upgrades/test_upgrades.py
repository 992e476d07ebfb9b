import hashlib
import json
import subprocess
import sys
from contextlib import contextmanager
from zipfile import ZipFile

import pytest

from tests.site.buyer import Buyer
from tests.site.harness import scratch_site
from tests.upgrades.kept import EXPECTED, RELEASES, ROOT, migration_checksums
from tests.visitor import Page

each_release = pytest.mark.parametrize("release", sorted(RELEASES.iterdir()), ids=lambda path: path.name)
TICKETS = """SELECT t.code, t.status, b.reference
             FROM bookings_ticket t JOIN bookings_booking b ON b.id = t.booking_id ORDER BY t.id"""
STATUSES = "SELECT reference, status FROM bookings_booking"
SWEEP = "from tests.helpers import run_sweeps; run_sweeps()"


@contextmanager
def restored(release, started_once, tmp_path):
    with ZipFile(tmp_path / "backup", "w") as backup:
        for name in ("manifest.json", "secret-key", "database.sql"):
            backup.write(release / name, name)
    with scratch_site(like=started_once) as site, site.cluster:
        restoring = site.run("restore", str(tmp_path / "backup"))
        assert restoring.returncode == 0, restoring.stderr
        yield site


def books_of(site):
    variables = site.environment(DJANGO_SETTINGS_MODULE="ticketing.settings")
    command = [sys.executable, "-m", "tests.upgrades.books"]
    return json.loads(subprocess.check_output(command, env=variables, cwd=ROOT))


@each_release
def test_a_released_migration_is_never_changed(release):
    released, now = json.loads((release / EXPECTED).read_text())["migrations"], migration_checksums()
    assert released
    changed = [name for name, checksum in released.items() if now.get(name) != checksum]
    assert changed == [], "Sites have already run these. Put the change in a new migration."


@each_release
def test_a_site_of_an_earlier_release_is_migrated_with_its_tickets_and_sells_on(
    release, started_once, tmp_path
):
    expected = json.loads((release / EXPECTED).read_text())
    with restored(release, started_once, tmp_path) as site:
        # `serve` migrates as it starts.
        with site.serve("--no-tasks", PAYMENT_PROVIDER="sandbox") as server, Buyer(server.url) as buyer:
            assert [list(row) for row in site.sql(TICKETS)] == expected["tickets"]
            page = Page(buyer.get(expected["booking"]["link"]))
            assert page.state == "confirmed"
            assert [code for code in expected["booking"]["codes"] if code not in page.html] == []
            picture = buyer.get(f"/pictures/{expected['picture']}.webp").content
            assert hashlib.sha256(picture).hexdigest() == expected["picture"]
            assert Page(buyer.pay(buyer.hold(expected["show_on_sale"]))).state == "confirmed"
        valid = sum(status == "valid" for _code, status, _reference in expected["tickets"])
        assert json.loads(site.run("audit", "--json").stdout) == {"breaches": [], "valid_tickets": valid + 1}


def test_a_site_keeps_its_books_through_an_upgrade_and_finishes_what_was_under_way(started_once, tmp_path):
    release = RELEASES / "0.1.0-money"
    expected = json.loads((release / EXPECTED).read_text())
    with restored(release, started_once, tmp_path) as site:
        assert site.run("migrate").returncode == 0
        assert books_of(site) == expected["books"]

        swept = site.run("shell", "-c", SWEEP, PAYMENT_PROVIDER="sandbox", PYTHONPATH=str(ROOT))
        assert swept.returncode == 0, swept.stderr
        statuses = dict(site.sql(STATUSES))
        wanted = {
            "reservation": "held",
            "reservation, payment open": "held",
            "show cancelled, not reached: passed on": "cancelled",
            "show cancelled, not reached: exchanged": "cancelled",
            "show cancelled, not reached: gift card": "cancelled",
            "show cancelled, not reached: reservation": "released",
        }
        assert {story: statuses[expected["stories"][story]] for story in wanted} == wanted
        assert site.sql("SELECT id FROM bookings_refund WHERE status = 'owed'") == []
        assert json.loads(site.run("audit", "--json").stdout)["breaches"] == []

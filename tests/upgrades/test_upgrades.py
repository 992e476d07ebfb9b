import hashlib
import json
from zipfile import ZipFile

import pytest

from tests.site.buyer import Buyer
from tests.site.harness import scratch_site
from tests.upgrades.kept import EXPECTED, RELEASES, migration_checksums
from tests.visitor import Page

each_release = pytest.mark.parametrize("release", sorted(RELEASES.iterdir()), ids=lambda path: path.name)
TICKETS = """SELECT t.code, t.status, b.reference
             FROM bookings_ticket t JOIN bookings_booking b ON b.id = t.booking_id ORDER BY t.id"""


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
    with ZipFile(tmp_path / "backup", "w") as backup:
        for name in ("manifest.json", "secret-key", "database.sql"):
            backup.write(release / name, name)

    with scratch_site(like=started_once) as site, site.cluster:
        restored = site.run("restore", str(tmp_path / "backup"))
        assert restored.returncode == 0, restored.stderr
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

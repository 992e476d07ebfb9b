import hashlib
import json
import subprocess
import sys
from contextlib import ExitStack, contextmanager
from functools import cache
from zipfile import ZipFile

import pytest

from tests.site.buyer import Buyer
from tests.site.harness import scratch_site
from tests.upgrades.kept import EXPECTED, RELEASES, ROOT, migration_checksums
from tests.visitor import Page

each_release = pytest.mark.parametrize("release", sorted(RELEASES.iterdir()), ids=lambda path: path.name)
TICKETS = """SELECT t.code, t.status, b.reference
             FROM bookings_ticket t JOIN bookings_booking b ON b.id = t.booking_id ORDER BY t.id"""
KEYS = """SELECT token || reference FROM bookings_booking UNION ALL SELECT key FROM bookings_mail
          UNION ALL SELECT key || request::text FROM bookings_payment WHERE method <> 'exchange'"""
BALANCES = """SELECT reference, sum(amount_minor)
              FROM bookings_ledgerentry JOIN bookings_booking b ON b.id = booking_id GROUP BY 1"""
AT_THE_PROVIDER = """
    WITH paid AS (
        UPDATE bookings_payment SET refunded_minor = refunded_minor + {counted} WHERE booking_id = (
            SELECT coalesce(lineage[1], id) FROM bookings_booking WHERE reference = '{reference}')
        RETURNING id)
    INSERT INTO bookings_refund (payment_id, status, reason, amount_minor, key, nonce, provider_ref,
                                 lease_token, failures, last_error)
    SELECT id, 'succeeded', 'outside', {amount}, '{reference}', '', 're_1', 0, 0, '' FROM paid"""


@pytest.fixture(scope="module")
def restored(started_once, tmp_path_factory):
    """Gives a site of the test's own. Each release is restored once, and copied.

    It is not yet migrated, unless the test asks for a copy of one that `migrate` has run on.
    """

    @cache
    def original(release):
        file = tmp_path_factory.mktemp("release") / "backup"
        with ZipFile(file, "w") as backup:
            for name in ("manifest.json", "secret-key", "database.sql"):
                backup.write(release / name, name)
        site = originals.enter_context(scratch_site(like=started_once))
        restoring = site.run("restore", str(file))
        assert restoring.returncode == 0, restoring.stderr
        return site

    @cache
    def upgraded(release):
        site = originals.enter_context(scratch_site(like=original(release)))
        migrating = site.run("migrate")
        assert migrating.returncode == 0, migrating.stderr
        return site

    @contextmanager
    def copy(release, *, migrated=False):
        with scratch_site(like=(upgraded if migrated else original)(release)) as site, site.cluster:
            yield site

    with ExitStack() as originals:
        yield copy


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
def test_a_site_of_an_earlier_release_is_migrated_with_its_tickets_and_sells_on(release, restored):
    expected = json.loads((release / EXPECTED).read_text())
    # `serve` migrates as it starts. That is slow, so one release shares the next test's migration.
    with restored(release, migrated=release.name == "0.1.0-money") as site:
        with site.serve("--no-tasks", PAYMENT_PROVIDER="sandbox") as server, Buyer(server.url) as buyer:
            assert [list(row) for row in site.sql(TICKETS)] == expected["tickets"]
            page = Page(buyer.get(expected["booking"]["link"]))
            assert page.state == "confirmed"
            assert [code for code in expected["booking"]["codes"] if code not in page.html] == []
            picture = buyer.get(f"/pictures/{expected['picture']}.webp").content
            assert hashlib.sha256(picture).hexdigest() == expected["picture"]
            if season := expected.get("season"):
                cards = buyer.get(season["order"]["link"]).text
                assert [code for code in season["order"]["codes"] if code not in cards] == []
                assert buyer.get(season["invoices"]).status_code == 200
                key = {"Authorization": f"Bearer {season['api_key']}"}
                assert buyer.get("/api/v1/orders/", headers=key).json()["results"]
                assert books_of(site) == expected["books"]
            assert Page(buyer.pay(buyer.hold(expected["show_on_sale"]))).state == "confirmed"
        valid = sum(status == "valid" for _code, status, _reference in expected["tickets"])
        assert json.loads(site.run("audit", "--json").stdout) == {"breaches": [], "valid_tickets": valid + 1}


def corrected(books):
    """A refund after an exchange was counted on the night, and in the channel, of the first booking.

    Three were: 65.00 and 60.00 of show 5 and 35.00 of show 6. No night's takings change.
    """
    euros = books["takings"]["EUR"]
    for slug, change in {"show-4": -16000, "show-5": 12500, "show-6": 3500}.items():
        euros["show_id"][slug]["refunded_minor"] += change
    for channel, change in {"Web": -16000, "Counter": 16000}.items():
        euros["channel"][channel]["refunded_minor"] += change
    return books


def test_a_site_keeps_its_books_through_an_upgrade_and_finishes_what_was_under_way(restored):
    release = RELEASES / "0.1.0-money"
    expected = json.loads((release / EXPECTED).read_text())
    with restored(release) as site:
        keys = site.sql(KEYS)
    with restored(release, migrated=True) as site:
        assert books_of(site) == corrected(expected["books"])
        assert set(keys) <= set(site.sql(KEYS))
        assert json.loads(site.run("audit", "--json").stdout)["breaches"] == []

        script = "from tests.upgrades.afterwards import finish; finish()"
        done = site.run("shell", "-c", script, PAYMENT_PROVIDER="sandbox", PYTHONPATH=str(ROOT))
        assert done.returncode == 0, done.stderr
        audit = json.loads(site.run("audit", "--provider", "--json", PAYMENT_PROVIDER="sandbox").stdout)
        assert (audit["breaches"], audit["providers"]["sandbox"]["under_way"]) == ([], 0)


@pytest.mark.soak
def test_what_the_first_release_booked_wrongly_is_put_right(restored):
    release = RELEASES / "0.1.0-money"
    stories = json.loads((release / EXPECTED).read_text())["stories"]
    by_hand, moved = stories["refund failed, paid by hand"], stories["code, dearer"]
    with restored(release) as site:
        # Each is refunded in the provider's dashboard, and stored as that release did.
        site.sql(AT_THE_PROVIDER.format(reference=by_hand, amount=5000, counted=0))
        site.sql(
            "UPDATE bookings_refund SET status = 'replaced' WHERE status = 'by_hand' AND last_error <> ''"
        )
        site.sql(AT_THE_PROVIDER.format(reference=moved, amount=2000, counted=2000))
        assert site.run("migrate").returncode == 0
        assert site.sql("SELECT overpaid_minor FROM bookings_payment WHERE review = 'overpaid'") == [(5000,)]
        held = dict(site.sql(BALANCES))
        assert (held[by_hand], held[moved]) == (-5000, 11000)
        breaches = json.loads(site.run("audit", "--json").stdout)["breaches"]
        # The mail about the second was left out above.
        assert [breach["check"] for breach in breaches] == ["not_told_of_refund"]


@pytest.mark.soak
def test_what_the_first_release_owed_again_after_paying_it_by_hand_is_not_paid_a_third_time(restored):
    release = RELEASES / "0.1.0-money"
    reference = json.loads((release / EXPECTED).read_text())["stories"]["refund failed, paid by hand"]
    with restored(release) as site:
        # 20.00 in the dashboard took the place of the 50.00 paid by hand, and 30.00 was owed afresh.
        site.sql(
            "UPDATE bookings_refund SET status = 'replaced' WHERE status = 'by_hand' AND last_error <> ''"
        )
        site.sql(AT_THE_PROVIDER.format(reference=reference, amount=3000, counted=0))
        rest = "status = 'failed', provider_ref = '', key = 'rest'"
        site.sql(f"UPDATE bookings_refund SET {rest} WHERE provider_ref = 're_1'")
        site.sql(AT_THE_PROVIDER.format(reference=reference, amount=2000, counted=0))
        assert site.run("migrate").returncode == 0
        assert site.sql("SELECT status FROM bookings_refund WHERE key = 'rest'") == [("replaced",)]
        assert site.sql("SELECT overpaid_minor FROM bookings_payment WHERE review = 'overpaid'") == [(2000,)]
        assert dict(site.sql(BALANCES))[reference] == -2000
        assert json.loads(site.run("audit", "--json").stdout)["breaches"] == []

"""Times the upgrade of a large site of release 0.1.0: many copies of the sample with every kind of money."""

import subprocess
import time
from zipfile import ZipFile

from tests.upgrades.kept import RELEASES
from ticketing.rehearsal.scratch import TICKETING, scratch_site

# Above every id in the sample. Copy n has each id raised by n times this.
STEP = 10_000
# For each table: its columns that name a copied row, and those that must differ from copy to copy.
TABLES = {
    "booking": ("id replaces_id", "token reference buyer"),
    "line": ("id booking_id replaces_id", ""),
    "ticket": ("id booking_id line_id place_id", "code holder_token"),
    "payment": ("id booking_id source_id", "key charge_ref"),
    "refund": ("id payment_id", "key"),
    "bookingevent": ("id booking_id", ""),
    "mail": ("id booking_id refund_id ticket_id", "key"),
    "place": ("id booking_id", ""),
}
KEPT = "SELECT sum(amount_minor - refunded_minor) FROM bookings_payment WHERE method <> 'exchange'"
IN_THE_LEDGER = "SELECT sum(amount_minor) FROM bookings_ledgerentry WHERE booking_id IS NOT NULL"


def time_upgrade(bookings):
    """Returns how many bookings there were, and the seconds that `ticketing migrate` took."""
    with scratch_site() as site:
        with ZipFile(backup := site.folder / "backup", "w") as archive:
            for name in ("manifest.json", "secret-key", "database.sql"):
                archive.write(RELEASES / "0.1.0-money" / name, name)
        environment = {name: value for name, value in site.environment.items() if name != "SECRET_KEY"}
        subprocess.run([*TICKETING, "restore", str(backup)], env=environment, check=True, capture_output=True)
        [(sample,)] = site.sql("SELECT count(*) FROM bookings_booking")
        for table in TABLES:
            _multiply(site, table, copies=bookings // sample)
        site.sql("VACUUM ANALYZE")
        kept, began = site.sql(KEPT), time.monotonic()
        subprocess.run([*TICKETING, "migrate"], env=environment, check=True, capture_output=True)
        seconds = time.monotonic() - began
        assert site.sql(IN_THE_LEDGER) == kept
        return site.sql("SELECT count(*) FROM bookings_booking")[0][0], seconds


def _multiply(site, table, *, copies):
    ids, unique = (names.split() for names in TABLES[table])
    values = {name: f"{name} + n * {STEP}" for name in ids}
    values |= {name: f"CASE {name} WHEN '' THEN '' ELSE to_hex(id + n * {STEP}) END" for name in unique}
    values |= {"lineage": f"ARRAY(SELECT each + n * {STEP} FROM unnest(lineage) each)"}
    values |= {"seat_id": "NULL"} if table == "place" else {}
    table = f"bookings_{table}"
    columns = site.sql("SELECT column_name FROM information_schema.columns WHERE table_name = %s", table)
    names = [name for (name,) in columns]
    used = "WHERE id IN (SELECT place_id FROM bookings_ticket)" if table == "bookings_place" else ""
    site.sql(
        f"""SET session_replication_role = replica;
            INSERT INTO {table} ("{'", "'.join(names)}")
            SELECT {", ".join(values.get(name, f'"{name}"') for name in names)}
            FROM generate_series(1, {copies}) n, (SELECT * FROM {table} {used}) sample ORDER BY n;
            SELECT setval(pg_get_serial_sequence('{table}', 'id'), max(id)) FROM {table}"""
    )

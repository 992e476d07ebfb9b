"""The same work on a site of ten years and on one of a tenth of that. Both sell as much in a day."""

import json
import subprocess
from pathlib import Path
from statistics import median

import psycopg

from ticketing.rehearsal.scratch import TICKETING

# Runs of three nights: how many are past, and how many are coming.
SITES = {"tenth": (100, 10), "decade": (1000, 100)}
HOURS_PER_RUN = 87
# Above every id in the sample. Copy n has each id raised by n times this.
STEP = 10_000
COPIED = [
    *(f"venues_{name}" for name in ("production", "show", "price")),
    *(f"bookings_{name}" for name in ("place", "order", "booking", "line", "extraline", "ticket", "item")),
    *(f"bookings_{name}" for name in ("payment", "paymentpart", "refund", "ledgerentry", "bookingevent")),
    *(f"bookings_{name}" for name in ("mail", "customer", "scan", "admission", "billing", "invoice")),
]
# What must differ from copy to copy, by three letters of its own.
_ENDS_WITH_TAG = ("reference", "code")
_BEGINS_WITH_TAG = (
    *("token", "holder_token", "key", "slug", "buyer", "nonce", "charge_ref", "session_ref", "provider_ref"),
    *("email", "email_key", "holder_email", "to"),
)
_TAG = "chr(65 + n / 676) || chr(65 + n / 26 %% 26) || chr(65 + n %% 26)"
_COLUMNS = """
    SELECT column_name, data_type, character_maximum_length,
           (SELECT confrelid::regclass::text FROM pg_constraint
            WHERE conrelid = table_name::regclass AND contype = 'f'
              AND conkey = ARRAY[ordinal_position::smallint])
    FROM information_schema.columns WHERE table_name = %s AND table_schema = 'public'"""
_PLAIN_INDEXES = """
    SELECT indexname, indexdef FROM pg_indexes
    WHERE tablename = ANY(%s) AND schemaname = 'public'
      AND indexname NOT IN (SELECT conname FROM pg_constraint)"""


def measure_years(site, runs):
    build(site)
    rounds = [{name: time_work(site, name) for name in SITES} for _run in range(runs)]
    for work in rounds[0]["tenth"]:
        small, large = ([each[name][work]["ms"] for each in rounds] for name in SITES)
        ratios = sorted(b / a for a, b in zip(small, large, strict=True))
        times = f"{median(small):>7.0f} ms, then {median(large):>5.0f} ms"
        queries = " and ".join(str(rounds[0][name][work]["queries"]) for name in SITES)
        spread = f"{median(ratios):.2f} times ({ratios[0]:.2f} to {ratios[-1]:.2f})"
        print(f"{work:<36}{times}  {spread}  {queries} queries", flush=True)


def build(site):
    site.sql("CREATE DATABASE sample")
    in_django(site, "sample", "migrate")
    in_django(
        site, "sample", "shell", "-c", "from tests.bench.years_sample import make_sample; make_sample()"
    )
    for name, (past, coming) in SITES.items():
        site.sql(f"CREATE DATABASE {name} TEMPLATE sample")
        with psycopg.connect(url_of(site, name), autocommit=True) as connection:
            _multiply(connection, past, coming)


def url_of(site, database):
    return site.cluster.url.replace("/ticketing?", f"/{database}?")


def in_django(site, database, *arguments):
    variables = {"DATABASE_URL": url_of(site, database), "PYTHONPATH": str(Path(__file__).parents[2])}
    command = [*TICKETING, *arguments]
    return subprocess.run(
        command, env=site.environment | variables, check=True, stdout=subprocess.PIPE
    ).stdout


def time_work(site, database):
    code = "from tests.bench.years_work import report; report()"
    return json.loads(in_django(site, database, "shell", "-v0", "-c", code))


def _multiply(connection, past, coming):
    connection.execute("SET session_replication_role = replica; SET maintenance_work_mem = '512MB'")
    indexes = connection.execute(_PLAIN_INDEXES, [COPIED]).fetchall()
    for name, _definition in indexes:
        connection.execute(f'DROP INDEX "{name}"')
    for table in COPIED:
        columns = connection.execute(_COLUMNS, [table]).fetchall()
        names = ", ".join(f'"{name}"' for name, *_about in columns)
        values = ", ".join(_copy_of(table, *column) for column in columns)
        connection.execute(
            f"""WITH sample AS (DELETE FROM {table} RETURNING *)
                INSERT INTO {table} ({names}) SELECT {values}
                FROM generate_series(1, %(copies)s) n, LATERAL (SELECT * FROM sample OFFSET 0) sample""",
            {
                "past": past,
                "all": past + coming,
                "copies": past if table == "bookings_scan" else past + coming,
            },
        )
        connection.execute(f"SELECT setval(pg_get_serial_sequence('{table}', 'id'), max(id)) FROM {table}")
    # As the hourly pruning would have.
    connection.execute(
        """DELETE FROM bookings_admission
           WHERE show_id IN (SELECT id FROM venues_show WHERE ends_at < now() - interval '30 days')"""
    )
    for _name, definition in indexes:
        connection.execute(definition)
    connection.execute("VACUUM ANALYZE")


def _copy_of(table, name, kind, longest, points_at):
    """The last run was sold a few days ago, and the first that is coming starts within four."""
    column, run = f'"{name}"', f"interval '{HOURS_PER_RUN} hours'"
    if name == "id" or points_at in COPIED or name == "serial":
        return f"{column} + n * {STEP}"
    if name == "lineage":
        return f"ARRAY(SELECT each + n * {STEP} FROM unnest(lineage) each)"
    if name in ("starts_at", "ends_at"):
        return f"{column} + (n - %(past)s - 1) * {run}"
    if name == "admitted_at":
        return f"CASE WHEN n <= %(past)s THEN {column} + (n - %(past)s - 1) * {run} END"
    if kind in ("timestamp with time zone", "date"):
        return f"{column} + (n - %(all)s - 1) * {run}"
    if name in _ENDS_WITH_TAG:
        return f"left({column}, -3) || {_TAG}"
    if name in _BEGINS_WITH_TAG:
        return f"CASE {column} WHEN '' THEN '' ELSE left(lower({_TAG}) || {column}, {longest or 1000}) END"
    return column

"""Times `import_sales` on a house's sold seats, with its peak memory, and its refusal of too large a file."""

import json
import os
import subprocess
import sys
import time

from openpyxl import Workbook

from bookings.imports.tables import MAX_LINES
from ticketing.rehearsal.scratch import TICKETING
from venues.plans.validate import MAX_FILE_BYTES

SEATS, PER_ROW = 2500, 50
HEADER = ["show", "section", "row", "seat", "name", "email", "price", "barcode", "order"]
# Linux starts a process's peak at the size of its parent, so a small one stands in between.
_MEASURED = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:])
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print(used.ru_maxrss >> (10 if sys.platform == "linux" else 20), used.ru_utime + used.ru_stime)
"""


def measure_import(bench):
    for tickets, kind in ((12_500, "csv"), (50_000, "csv"), (50_000, "xlsx")):
        paths = [bench.show(bench.hall(SEATS))[0] for _ in range(tickets // SEATS)]
        file = _write(bench.site.folder / f"sales.{kind}", [each.split("/")[-2] for each in paths])
        name = f"{tickets:,} tickets, {file.stat().st_size / 2**20:.1f} MB of {kind.upper()}"
        assert json.loads(_time(bench.site, f"Importing {name}", file))["tickets"] == tickets
        assert json.loads(_time(bench.site, "The same file again", file))["already"] == tickets
    for kind in ("csv", "xlsx"):
        file = _write(bench.site.folder / f"long.{kind}", map(str, range(MAX_LINES // SEATS + 1)))
        assert f"more than {MAX_LINES:,} lines" in _time(
            bench.site, f"Refusing too long a file, {kind.upper()}", file
        )
    file.write_bytes(b"x" * (MAX_FILE_BYTES + 1))
    assert "larger than" in _time(bench.site, "Refusing too large a file", file)


def _time(site, name, file):
    """Prints the figures, and returns what the command said."""
    command, began = [*TICKETING, "import_sales", str(file), "--json"], time.monotonic()
    done = subprocess.run(
        [sys.executable, "-c", _MEASURED, *command], env=site.environment, capture_output=True, text=True
    )
    *said, peak_mb, cpu_seconds = done.stdout.rsplit(maxsplit=2)
    figures = f"CPU {float(cpu_seconds):.1f} s  peak {peak_mb} MB  load {os.getloadavg()[0]:.1f}"
    print(f"{name:<44}{time.monotonic() - began:>8.1f} s  {figures}", flush=True)
    return "".join(said) or done.stderr


def _write(path, slugs):
    """Every seat of each show, in orders of two, each by another buyer."""
    rows = [HEADER]
    for slug in slugs:
        for seat in range(SEATS):
            order = f"{path.suffix[1]}{len(rows) + 1 >> 1:06}"
            place = [slug, "Stalls", 1 + seat // PER_ROW, 1 + seat % PER_ROW]
            rows.append(
                [*place, f"Buyer {order}", f"{order}@example.invalid", 22.5, f"{len(rows):012}", order]
            )
    if path.suffix == ".csv":
        path.write_text("".join(",".join(map(str, row)) + "\n" for row in rows))
    else:
        book = Workbook(write_only=True)
        sheet = book.create_sheet()
        for row in rows:
            sheet.append(row)
        book.save(path)
    return path

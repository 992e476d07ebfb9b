"""`make bench`: each scenario three times on a scratch site with default settings, and the medians.

Name groups to run only those: python -m tests.bench page hold
"""

import asyncio
import itertools
import os
import re
import subprocess
import sys
import time
from datetime import UTC, datetime, timedelta
from keyword import iskeyword
from pathlib import Path
from statistics import median

import django

os.environ["DJANGO_SETTINGS_MODULE"] = "ticketing.settings"
django.setup()

from tests.bench import scenarios  # noqa: E402
from tests.bench.api import measure_api  # noqa: E402
from tests.bench.door import measure_door  # noqa: E402
from tests.bench.halls import write_hall, write_stadium  # noqa: E402
from tests.bench.imports import measure_import  # noqa: E402
from tests.bench.seasons import measure_season  # noqa: E402
from tests.bench.upgrade import time_upgrade  # noqa: E402
from tests.bench.years import measure_years  # noqa: E402
from ticketing.rehearsal.scratch import free_port, is_listening, memory_mb, scratch_site, wait_until  # noqa: E402
from ticketing.serving.children import raise_open_file_limit  # noqa: E402

RUNS = int(os.environ.get("RUNS", "3"))
SECONDS, HOLDS, JOINS = 3, 700, 3000


class Bench:
    def __init__(self, site):
        self.site, self.port, self._days, self._venues = site, site.port, itertools.count(30), set()

    def hall(self, seats):
        if (name := f"Hall of {seats}") not in self._venues:
            self.site.run("import_plan", str(write_hall(self.site.folder, seats)), f"--venue={name}")
            self._venues.add(name)
        return name

    def show(self, venue="Club", *options):
        starts = datetime.now(UTC) + timedelta(days=next(self._days))
        details = (f"--venue={venue}", "--title=Benchmark", f"--starts={starts:%Y-%m-%d %H:%M}", "--price=25")
        made = self.site.run("add_show", *details, *options)
        return made["url"], made["id"]

    def free_places(self, show_id, count):
        rows = self.site.sql(
            "SELECT id FROM bookings_place WHERE show_id = %s AND status = 'free' LIMIT %s", show_id, count
        )
        return [place_id for (place_id,) in rows]

    def measure(self, name, scenario):
        results = [asyncio.run(scenario()) for _ in range(RUNS)]
        rate, p50, p99 = (
            median(getattr(each, field) for each in results) for field in ("per_second", "p50_ms", "p99_ms")
        )
        runs = ", ".join(f"{each.per_second:,.0f}" for each in results)
        print(f"{name:<44}{rate:>8,.0f} /s  ({runs})  p50 {p50:.1f} ms  p99 {p99:.0f} ms", flush=True)
        return rate

    def page(self):
        path, _id = self.show("Club", "--standing=5000")
        self.measure(
            "Show page, standing",
            lambda: scenarios.fetch(self.port, path, SECONDS, must_have=b"Hold tickets"),
        )

    def hold(self):
        path, _id = self.show("Club", "--standing=5000")
        self.measure(
            "Hold on one standing zone of 5,000", lambda: scenarios.hold_quantity(self.port, path, HOLDS)
        )

    def tiers(self):
        path, _id = self.show("Club", "--standing=5000", "--tier=10:1000", "--tier=15:4000")
        self.measure(
            "Hold on one standing zone, in tiers", lambda: scenarios.hold_quantity(self.port, path, HOLDS)
        )

    def programme(self):
        for number in range(72):
            self.show(self.hall(1000), f"--title=Play {number // 12}")
        self.measure(
            "Programme with 72 dates", lambda: scenarios.fetch(self.port, "/", SECONDS, must_have=b"Play 4")
        )
        print(f"{'With all assets':<44}{asyncio.run(scenarios.page_weight(self.port, '/')) / 1000:>8.0f} KB")

    def seats(self, name="Hold on distinct named seats, of 5,000", venue=None, count=HOLDS):
        path, show_id = self.show(venue or self.hall(5000))
        return self.measure(
            name, lambda: scenarios.hold_seats(self.port, path, self.free_places(show_id, count))
        )

    def soldout(self):
        path, _id = self.show("Club", "--standing=1")
        asyncio.run(scenarios.hold_quantity(self.port, path, 1))
        self.measure("“Sold out” answer", lambda: scenarios.sold_out(self.port, path, HOLDS))

    def race(self):
        path, show_id = self.show(self.hall(2000))
        self.measure(
            "200 buyers for one seat of 2,000 (losers)",
            lambda: scenarios.one_seat(self.port, path, *self.free_places(show_id, 1)),
        )

    def best(self):
        path, _id = self.show(self.hall(5000))
        self.measure(
            "Best available for 2, in 5,000 seats", lambda: scenarios.hold_quantity(self.port, path, HOLDS, 2)
        )

    def ordered(self):
        path, show_id = self.show(self.hall(5000))
        self.site.sql("UPDATE venues_show SET ordered_allocation = true WHERE id = %s", show_id)
        self.measure(
            "Ordered allocation, same hall", lambda: scenarios.hold_quantity(self.port, path, HOLDS, 2)
        )

    def buy(self):
        path, _id = self.show("Club", "--standing=5000")
        self.measure("Whole purchase", lambda: scenarios.purchase(self.port, path, SECONDS + 1))
        print(f"{'Memory of the whole stack (PSS)':<44}{memory_mb(self.site.processes()):>8,.0f} MB")
        waiting = "SELECT count(*) FROM bookings_mail WHERE status = 'waiting'"
        left, began = self.site.sql(waiting)[0][0], time.monotonic()
        wait_until(lambda: not self.site.sql(waiting)[0][0], "mail")
        print(f"{f'Draining the {left} ticket mails left':<44}{time.monotonic() - began:>8.1f} s", flush=True)

    def lone(self):
        path, _id = self.show("Club", "--standing=5000")
        self.measure("A lone buyer's hold", lambda: scenarios.hold_quantity(self.port, path, 200, lanes=1))
        self.measure("A lone buyer's purchase", lambda: scenarios.purchase(self.port, path, SECONDS, lanes=1))

    def queue(self):
        path, show_id = self.show("Club", "--standing=1000", "--queue-capacity=100")
        self.site.sql("UPDATE venues_show SET queue_paused = true WHERE id = %s", show_id)
        self.measure("Queue status poll", lambda: scenarios.fetch(self.port, f"{path}queue/status/", SECONDS))
        if self.site.start_redis():
            self.site.serve("--no-tasks", port=(port := free_port()))
            self.measure("Joining the queue, with Redis", lambda: scenarios.join_queue(port, path, JOINS))
            self.site.nodes.pop().kill()

    def enter(self):
        def scenario():
            path, show_id = self.show("Club", "--standing=5000", "--queue-capacity=1000")
            pause = "UPDATE venues_show SET queue_paused = %s, version = version + 1 WHERE id = %s"
            self.site.sql(pause, True, show_id)
            return scenarios.enter_shop(self.port, path, HOLDS, lambda: self.site.sql(pause, False, show_id))

        self.measure("Letting people into one show", scenario)

    def ceilings(self):
        port = free_port()
        options = [
            "--interface=wsgi",
            f"--port={port}",
            f"--workers={os.cpu_count()}",
            "--blocking-threads=8",
            "--log-level=error",
        ]
        command = [sys.executable, "-m", "granian", *options, "tests.bench.ceilings:application"]
        server = self.site.launch("ceilings", command, PYTHONPATH=str(Path(__file__).parents[2]))
        wait_until(lambda: is_listening(port), "bare server")
        self.measure("Ceiling: empty Django view", lambda: scenarios.fetch(port, "/empty/", SECONDS))
        self.measure("Ceiling: bare WSGI function", lambda: scenarios.fetch(port, "/bare/", SECONDS))
        server.kill()

    def sql(self):
        script = Path(__file__).with_name("claim.sql")
        command = [self.site.cluster.program("pgbench"), "-n", "-c16", "-t250", f"-f{script}"]
        rates = []
        for _run in range(RUNS):
            _path, show_id = self.show("Club", "--standing=5000")
            done = subprocess.run([*command, f"-Dshow={show_id}", self.site.cluster.url], capture_output=True)
            assert len(self.free_places(show_id, 5000)) == 1000, done.stderr
            rates.append(float(re.search(rb"tps = ([0-9.]+)", done.stdout)[1]))
        print(f"{'Ceiling: SQL only, a booking and a claim':<44}{median(rates):>8,.0f} /s", flush=True)

    def stadium(self):
        plan, began = write_stadium(self.site.folder), time.monotonic()
        seats = self.site.run("import_plan", str(plan), "--venue=Stadium")["seats"]
        print(f"{f'Importing a stadium of {seats:,}':<44}{time.monotonic() - began:>8.1f} s")
        began = time.monotonic()
        path, _id = self.show("Stadium")
        print(f"{'Publishing on it':<44}{time.monotonic() - began:>8.1f} s")
        for name, address in (("Its show page", path), ("One of its sections", f"{path}?section=0")):
            weight = asyncio.run(scenarios.page_weight(self.port, address))
            print(f"{f'{name}, with all assets':<44}{weight / 1000:>8.0f} KB")
        small = self.seats("Hold in a hall of 1,000", self.hall(1000), 320)
        large = self.seats("Hold in the stadium", "Stadium", 320)
        print(f"{'A hold there costs':<44}{small / large:>8.2f} times as much")

    def season(self):
        measure_season(self, RUNS)

    def door(self):
        measure_door(self)

    def api(self):
        measure_api(self, RUNS)

    def import_(self):
        measure_import(self)

    def years(self):
        measure_years(self.site, RUNS)

    def upgrade(self):
        bookings, seconds = time_upgrade(500_000)
        print(f"{f'Upgrading {bookings:,} bookings from 0.1.0':<44}{seconds:>8.0f} s")


GROUPS = [
    "page",
    "hold",
    "tiers",
    "seats",
    "soldout",
    "race",
    "buy",
    "lone",
    "best",
    "ordered",
    "enter",
    "queue",
    "ceilings",
    "sql",
    "stadium",
    "season",
    "programme",
    "import",
    "door",
    "api",
    "years",
    "upgrade",
]

if unknown := set(sys.argv[1:]) - set(GROUPS):
    sys.exit(f"There is no group {unknown.pop()}. Choose from: {', '.join(GROUPS)}.")
raise_open_file_limit()
with scratch_site() as scratch:
    scratch.serve(ALLOW_PRIVATE_WEBHOOKS="yes")
    bench = Bench(scratch)
    for group in sys.argv[1:] or GROUPS:
        getattr(bench, f"{group}_" if iskeyword(group) else group)()

"""Sells one season in a database of its own, from processes that crash and are started again."""

import json
import math
import multiprocessing
import os
import threading
import time
from collections import Counter
from functools import partial

import psycopg
from django.conf import settings
from django.db import connection
from django.urls import reverse

from bookings import tasks
from bookings.audit import run_audit
from bookings.db import rows
from bookings.models import Mail
from bookings.payments.comparison import BEGINNING, compare_books
from tests.soak import crashes
from tests.soak.buyers import TAKE_ANY_PLACE, Visit
from ticketing.postgres.cluster import NAME
from ticketing.rehearsal import checker, database_faults
from ticketing.rehearsal.history import Did, Failed, History
from ticketing.rehearsal.season import programme
from ticketing.rehearsal.season.bill import TITLES, Bill
from ticketing.rehearsal.season.staff import Staff, noting_failures, staff_account
from ticketing.rehearsal.season.tally import tally
from ticketing.rehearsal.setting import write_hall
from ticketing.serving.processes import Fork

SEASON = "season"
WEB_WORKERS, THREADS = 2, 3
HOLD_SECONDS = 3
# So that the season sells out shortly before its end.
TAKERS_PER_ROW = 75
SWEEPS = ("expire_holds", "send_sandbox_news", "reconcile_payments", "refund_cancelled_shows", "send_refunds")
SWEEP_EVERY_SECONDS, AUDIT_EVERY_SECONDS = 0.5, 10
# Each is an hour later on the database's clock, so that no retry has to be waited for.
LAST_SWEEPS = 30
# Between two crashes of a process. A small season gets them sooner, or it would have none.
MEAN_STATEMENTS, FEWEST_STATEMENTS = 3000, 500
STUCK_SECONDS = 300
IDLE = -1


def make_template(site, *, buyers):
    site.sql(database_faults.OWN_CLOCK)
    # Processes crash here, and the machine does not.
    site.sql("ALTER SYSTEM SET fsync = off")
    site.sql("SELECT pg_reload_conf()")
    hall = write_hall(site.folder / "hall.csv", max(2, round(buyers * TAKE_ANY_PLACE / TAKERS_PER_ROW)))
    site.run("import_plan", str(hall), f"--venue={programme.VENUE}")
    connection.settings_dict["NAME"] = SEASON
    # An older picture of a show costs less, and sends more buyers after places that have gone.
    settings.SNAPSHOT_SECONDS = 3
    # Or each fork would load the addresses again.
    reverse("basket")


def sell(site, seed, buyers, plants):
    """Returns what happened, and the breaches."""
    with psycopg.connect(site.cluster.url, dbname="postgres", autocommit=True) as server:
        server.execute(f"DROP DATABASE IF EXISTS {SEASON} WITH (FORCE)")
        server.execute(f"CREATE DATABASE {SEASON} TEMPLATE {NAME}")
        server.execute(f"ALTER DATABASE {SEASON} SET search_path = public, pg_catalog")
    site.log.write_text("")
    season = Season(site, seed, buyers)
    season.once(season.open, plants)
    season.bill = Bill(*json.loads(season.bill_path.read_text()))
    counts = season.run()
    season.once(season.close)
    facts = season.history.read()
    with psycopg.connect(site.cluster.url, dbname=SEASON, autocommit=True) as reader:
        reader.execute("ANALYZE; SET jit = off")

        def query(statement):
            return reader.execute(statement).fetchall()

        found = counts | tally(facts, query), checker.check(facts, query)
    season.history.path.unlink()
    return found


class Season:
    """This process never uses the rules itself, so each fork starts with empty caches."""

    def __init__(self, site, seed, buyers):
        self.log, self.seed, self.buyers = site.log, seed, buyers
        self.history, self.bill_path = History(site.folder / "history.jsonl"), site.folder / "bill.json"
        # These outlive a crash. A lane is a thread, and has every so-manieth buyer.
        lanes = WEB_WORKERS * THREADS
        self.next_of = multiprocessing.RawArray("q", range(lanes))
        self.begun_by = multiprocessing.RawArray("q", [IDLE] * lanes)
        self.slowest, self.moved_at = IDLE, 0

    def start(self, work, *values):
        def run():
            with self.log.open("a") as log:
                os.dup2(log.fileno(), 2)
            work(*values)

        child = Fork(work.__name__, run)
        child.start()
        return child

    def once(self, work, *values):
        has_finished = multiprocessing.RawValue("b")

        def finish():
            work(*values)
            has_finished.value = True

        child = self.start(finish)
        try:
            child.wait(None)
        finally:
            child.kill()
        assert has_finished.value, self.log.read_text()

    def open(self, plants):
        takers = math.ceil(self.buyers * TAKE_ANY_PLACE)
        on_sale = programme.put_on_sale(self.history, buyers=takers, hold_seconds=HOLD_SECONDS)
        self.bill_path.write_text(json.dumps(on_sale))
        staff_account()
        for plant in plants:
            rows.run(plant)

    def is_over(self, seconds=0):
        time.sleep(seconds)
        return min(self.next_of) >= self.buyers

    def is_stuck(self):
        if (slowest := min(self.next_of)) != self.slowest:
            self.slowest, self.moved_at = slowest, time.monotonic()
        if is_stuck := time.monotonic() - self.moved_at > STUCK_SECONDS:
            self.history.note(Failed(f"Buyer {slowest} never got an answer."))
        return is_stuck

    def run(self):
        parts = {f"web {n}": partial(self.serve, n) for n in range(WEB_WORKERS)}
        parts |= {"sweeps": self.sweep, "staff": self.work}
        lives, children = Counter(), {"audit": self.start(self.audit_meanwhile)}
        try:
            while not (self.is_over(0.02) or self.is_stuck()):
                for name, work in parts.items():
                    if name not in children or not children[name].is_running():
                        if name in children:
                            children[name].kill()
                        children[name] = self.start(self.crashing, work, f"{self.seed}:{name}:{lives[name]}")
                        lives[name] += 1
                assert children["audit"].is_running() or self.is_over(), self.log.read_text()
        finally:
            for child in children.values():
                child.kill()
        served = sum((end - lane) // len(self.next_of) for lane, end in enumerate(self.next_of))
        return {"buyers": served, "crashes": lives.total() - len(parts)}

    def crashing(self, work, seed):
        crashes.arm(seed, mean_statements=min(MEAN_STATEMENTS, max(FEWEST_STATEMENTS, self.buyers)))
        try:
            work(seed)
        except Exception as error:
            self.history.note(Failed(f"A process failed: {error!r}"))
            raise
        threading.Event().wait()

    def serve(self, worker, _seed):
        staff_id = staff_account()
        for lane in range(worker * THREADS, (worker + 1) * THREADS):
            threading.Thread(target=self.serve_lane, args=[lane, staff_id]).start()

    def serve_lane(self, lane, staff_id):
        while (number := self.next_of[lane]) < self.buyers:
            is_repeat, self.begun_by[lane] = self.begun_by[lane] == number, number
            with noting_failures(self.history, f"Buyer {number}"):
                Visit(self.bill, self.history, staff_id, self.seed, number, is_repeat=is_repeat).run()
            self.next_of[lane] += len(self.next_of)

    def sweep(self, _seed):
        while not self.is_over(SWEEP_EVERY_SECONDS):
            self.sweep_once()

    def sweep_once(self):
        for sweep in SWEEPS:
            with noting_failures(self.history, f"The sweep {sweep}"):
                tasks.run(sweep)

    def work(self, seed):
        Staff(self.history, seed, cancel_at=self.bill.places // len(TITLES) // 2).work(self.is_over)

    def audit_meanwhile(self):
        while not self.is_over(AUDIT_EVERY_SECONDS):
            self.audit()

    def audit(self):
        self.history.note(*(Failed(f"Audit: {each.message}") for each in run_audit().breaches), Did("audits"))

    def close(self):
        Staff(self.history, "", cancel_at=0).work(lambda _seconds: True)
        for hours in range(1, LAST_SWEEPS):
            rows.run(database_faults.clock(hours * 3600))
            self.sweep_once()
            # The audit sees to it that they are queued. Drawing them would halve the pace.
            Mail.objects.filter(status=Mail.Status.WAITING).update(status=Mail.Status.SENT, due_at=None)
            if not checker.unfinished_work(lambda statement: rows.run(statement)[0]):
                break
        self.audit()
        differences = compare_books(provider_name="sandbox", since=BEGINNING).differences
        self.history.note(*(Failed(f"Audit: {message}") for _check, message in differences))

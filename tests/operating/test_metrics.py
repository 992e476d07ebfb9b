import json
import os
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import psutil
import pytest
from django.db import connection, transaction
from django.db.models import F
from prometheus_client.parser import text_string_to_metric_families

from bookings import tallies, tasks
from bookings.db import locks, transactions
from bookings.errors import Busy
from bookings.inventory.catalog import get_catalog
from bookings.models import Heartbeat, Queue, Refund
from bookings.onsale import room
from tests.helpers import buy, come_back, hold_seats, make_show, pass_deadline, press, start_paying
from tests.onsale.steps import ask, join
from tests.site.buyer import Buyer, add_show
from tests.site.harness import living_processes, wait_for

TOKEN = "only-for-the-metrics-tests"
BEARER = {"Authorization": f"Bearer {TOKEN}"}


def parse(body):
    """As {"name": value} and {"name:label": value}."""
    return {
        ":".join([sample.name.removeprefix("ticketing_"), *sample.labels.values()]): sample.value
        for family in text_string_to_metric_families(body.decode())
        for sample in family.samples
    }


@pytest.fixture
def scrape(client, settings):
    settings.METRICS_TOKEN = TOKEN
    return lambda: parse(client.get("/metrics", headers=BEARER).content)


@pytest.mark.django_db
@pytest.mark.parametrize(
    ("token", "header"),
    [
        ("", ""),
        ("", "Bearer "),
        (TOKEN, ""),
        (TOKEN, TOKEN),
        (TOKEN, "Bearer é"),
        (TOKEN, f"Bearer {TOKEN}x"),
    ],
)
def test_without_the_token_there_is_no_such_page(client, settings, token, header):
    settings.METRICS_TOKEN = token
    assert client.get("/metrics", headers={"Authorization": header}).status_code == 404


@pytest.mark.django_db
def test_late_payments_and_refunds_owed_are_read_from_the_tables(scrape):
    show = make_show()
    buy(hold_seats(show, "A1"))
    for seat, is_taken in (("A2", False), ("A3", True), ("A4", True)):
        late = hold_seats(show, seat)
        payment = start_paying(late)
        pass_deadline(late)
        tasks.run("expire_holds")
        if is_taken:
            hold_seats(show, seat)
        press(payment)
        come_back(payment)
    Refund.objects.filter(payment=payment).update(created_at=F("created_at") - timedelta(hours=2))
    found = scrape()
    assert (found["late_payments:tickets"], found["late_payments:refund"], found["holds_live"]) == (1, 2, 2)
    assert (found["refunds_owed:owed"], found["refunds_owed_minor:EUR"]) == (2, 5000)
    assert found["refunds_owed_age_seconds:owed"] // 3600 == 2
    tasks.run("send_refunds")
    assert (scrape()["refunds_owed:owed"], scrape()["refunds_owed_age_seconds:owed"]) == (0, 0)


@pytest.mark.django_db
def test_a_queue_has_its_length_until_everyone_has_gone(scrape):
    show = make_show(queue_capacity=2, queue_paused=True)
    for _ in range(7):
        join(show)
    room.get_status(get_catalog(show.slug))
    assert scrape()[f"queue_length:{show.slug}"] == 7
    Queue.objects.update(moved_at=F("moved_at") - timedelta(minutes=3))
    assert scrape()[f"queue_length:{show.slug}"] == 0


@pytest.mark.django_db
def test_sweeps_and_the_audit_have_no_figure_until_they_have_run(scrape):
    assert not {"last_sweep_age_seconds", "audit_breaches"} & set(scrape())
    buy(hold_seats(make_show(), "A1"))
    connection.cursor().execute("DELETE FROM bookings_mail")
    tasks.run("audit_nightly")
    Heartbeat.objects.update(finished_at=F("finished_at") - timedelta(hours=1))
    found = scrape()
    assert found["last_sweep_age_seconds"] // 3600 == found["sweep_age_seconds:audit_nightly"] // 3600 == 1
    assert found["audit_breaches"] == 1


@pytest.mark.django_db(transaction=True)
def test_waiting_for_a_lock_shows_and_giving_up_is_counted(scrape, settings, monkeypatch):
    show, counted = make_show(rows="A"), []
    monkeypatch.setattr(tallies, "_add", lambda *series: counted.append(series))

    def take_lock(errors):
        try:
            transactions.whole_transaction(locks.lock_show)(show.id)
        except Busy as error:
            errors.append(error)
        finally:
            connection.close()

    errors = []
    patient, hasty = (threading.Thread(target=take_lock, args=[errors]) for _ in range(2))
    with transaction.atomic():
        locks.lock_show(show.id, exclusive=True)
        patient.start()

        def is_waiting():
            connection.cursor().execute("SELECT pg_stat_clear_snapshot()")
            found = scrape()
            return found["lock_waits"] == 1 and found["lock_longest_wait_seconds"] > 0

        wait_for(is_waiting, "the wait to show")
        settings.LOCK_TIMEOUT_MS = 20
        hasty.start()
        hasty.join()
    patient.join()
    assert (len(errors), scrape()["lock_waits"]) == (1, 0)
    assert counted == [("lock_retries", "timeout")] * 3 + [("lock_give_ups",)]


def workers_of(server):
    """Those that have counted something have a file of the counters open."""
    serve = psutil.Process(server.process.pid)
    return {each.pid for each in serve.children(recursive=True) if counter_files(each) - counter_files(serve)}


def counter_files(process):
    try:
        return {each.path for each in process.open_files() if "/counter_" in each.path}
    except psutil.Error:
        return set()


def test_totals_are_exact_over_two_workers_and_outlive_them(real_site):
    def rush(buyers):
        """Everyone has the form before anyone sends it, so that the losers are refused and not put off."""
        with ThreadPoolExecutor(8) as pool:
            return list(pool.map(lambda each: each[0].submit(each[1], "quantity", quantity="1"), buyers))

    def totals():
        found = parse(server.get("/metrics", headers=BEARER).body)
        return found["holds_won_total"], found["holds_lost_total:sold_out"]

    with real_site.cluster:
        show = add_show(real_site, "--standing", "30")
        variables = {"METRICS_TOKEN": TOKEN, "PAYMENT_PROVIDER": "sandbox"}
        with real_site.serve("--workers", "2", "--no-tasks", **variables) as server:
            assert totals() == (0, 0)
            buyers = [(buyer := Buyer(server.url), buyer.get(show)) for _ in range(80)]
            for buyer, _page in buyers:
                buyer.close()
            rush(buyers[:40])
            assert [totals() for _ in range(4)] == [(30, 10)] * 4

            killed = workers_of(server)
            assert len(killed) == 2
            files = set(real_site.home.glob("metrics/*/*"))
            for pid in killed:
                os.kill(pid, signal.SIGKILL)
            wait_for(lambda: not killed & {each.pid for each in living_processes()}, "the workers to die")
            wait_for(server.is_healthy, "new workers")
            rush(buyers[40:])
            assert [totals() for _ in range(4)] == [(30, 50)] * 4
            assert set(real_site.home.glob("metrics/*/*")) == files

            assert server.get("/", headers={"Host": "other.example"}).status == 400
            logged = json.loads(next(line for line in server.output.splitlines() if "other.example" in line))
            assert logged["request_id"]


FORKING = """
import os, signal, sys
from pathlib import Path
from django.conf import settings
from bookings import tallies

settings.configure(METRICS_TOKEN="on")
tallies.start(folder=Path(sys.argv[1]))
for _generation in range(5):
    tallies.hold_won()
    for _child in range(3):
        if not os.fork():
            for _ in range(1000):
                tallies.hold_won()
            os.kill(os.getpid(), signal.SIGKILL)
    for _child in range(3):
        os.wait()
"""


@pytest.mark.django_db
def test_processes_that_are_forked_and_killed_lose_no_count_and_reuse_their_files(
    scrape, tmp_path, monkeypatch
):
    subprocess.run([sys.executable, "-c", FORKING, tmp_path], check=True)
    monkeypatch.setenv(tallies.FOLDER_VARIABLE, str(tmp_path))
    assert scrape()["holds_won_total"] == 15_005
    assert len(list(tmp_path.glob("*.db"))) <= 4


@pytest.mark.django_db
def test_under_ordered_allocation_a_request_counts_when_it_is_served(
    monkeypatch, django_capture_on_commit_callbacks
):
    show, counted = make_show(rows="", standing=2, ordered_allocation=True), []
    monkeypatch.setattr(tallies, "_add", lambda *series: counted.append(series))
    with django_capture_on_commit_callbacks(execute=True):
        for _ in range(3):
            ask(show)
        tasks.run("serve_requests")
    assert counted == [("holds_won",), ("holds_won",), ("holds_lost", "sold_out")]


def test_the_library_is_not_loaded_until_metrics_are_used():
    code = "import sys, ticketing.wsgi, ticketing.urls; print('prometheus_client' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "False\n"

"""Work for the mail server, for the provider and for the database alone never waits for the others."""

import errno
import os
import signal
import socket
from datetime import timedelta

import pytest
from django.db.models import F
from django.db.models.functions import Now
from django_q.models import OrmQ, Schedule
from django_q.scheduler import scheduler

from bookings import sweeps, tasks
from bookings.db import outages
from bookings.models import Mail
from tests.site.buyer import Buyer, add_show
from tests.site.harness import PATIENCE_SECONDS, living_processes, wait_for

pytestmark = pytest.mark.django_db

CANCEL = """from bookings.orders.refunds import cancel_booking
from bookings.models import Booking
cancel_booking(booking=Booking.objects.get())"""


def taken(lane):
    return [task.args()[0] for task in iter(lambda: sweeps.take_task(lane), None)]


@pytest.fixture
def nudge(monkeypatch):
    def nudge(sweep):
        monkeypatch.setattr(sweeps, "_quiet_until", {})
        sweeps._queue(sweep)

    return nudge


def wait(**time):
    OrmQ.objects.update(lock=F("lock") - timedelta(**time))


def test_each_scheduled_sweep_goes_to_the_lane_of_what_it_waits_for(monkeypatch):
    monkeypatch.setattr("django_q.scheduler.close_old_django_connections", lambda: None)
    tasks.install_schedules(using="default")
    Schedule.objects.update(next_run=F("next_run") - timedelta(hours=2))
    scheduler()
    assert set(taken(sweeps.MAIL)) == {"send_mail", "mail_breaches"}
    assert set(taken(sweeps.PROVIDER)) == {"catch_up_with_stripe", "reconcile_payments", "send_refunds"}
    assert {"expire_holds", "make_offers", "refund_cancelled_shows"} < set(taken(sweeps.DATABASE))
    assert set(taken(sweeps.UPKEEP)) == {"audit_nightly", "prune", "erase_idle_customers", "finish_imports"}


def test_nudges_keep_to_their_lane_and_a_backlog_of_them_is_one_task(nudge):
    for sweep in ["send_mail"] * 20 + ["send_refunds", "make_offers"]:
        nudge(sweep)
    newest = OrmQ.objects.filter(key="mail:send_mail").latest("id")
    assert (taken(sweeps.PROVIDER), taken(sweeps.DATABASE)) == (["send_refunds"], ["make_offers"])
    assert (sweeps.take_task(sweeps.MAIL), taken(sweeps.MAIL)) == (newest, [])


def test_a_nudge_runs_again_after_its_window_without_keeping_a_worker(monkeypatch):
    monkeypatch.setattr(tasks, "WINDOW_SECONDS", 60)
    tasks.run_nudged("make_offers", float("inf"))
    assert taken(sweeps.DATABASE) == []
    wait(seconds=60)
    assert taken(sweeps.DATABASE) == ["make_offers"]


def test_the_upkeep_worker_stands_in_for_one_that_does_not_come(nudge):
    nudge("send_mail")
    nudge("make_offers")
    wait(seconds=3)
    assert taken(sweeps.UPKEEP) == ["make_offers"]
    wait(seconds=90)
    assert taken(sweeps.UPKEEP) == ["send_mail"]


def test_a_full_disk_ends_a_sweep_with_one_line_and_no_traceback(monkeypatch, caplog):
    def write_letter(mail):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr("bookings.mail.sender.write_letter", write_letter)
    monkeypatch.setattr(outages, "_logged_at", {})
    monkeypatch.setattr(outages, "_failed_write", outages._failed_write)
    Mail.objects.bulk_create(Mail(key=key, kind="found", due_at=Now()) for key in "ab")
    assert (tasks.run("send_mail"), tasks.run("send_mail")) == (0, 0)
    assert [record.exc_info for record in caplog.records] == [None]
    assert set(Mail.objects.values_list("status", "failures")) == {("waiting", 0)}


def test_a_refund_leaves_while_the_mail_worker_hangs_and_killed_workers_are_replaced(real_site):
    """With the cluster run apart, as `qcluster`."""
    show = add_show(real_site)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        silent.settimeout(PATIENCE_SECONDS)
        variables = {
            "PAYMENT_PROVIDER": "sandbox",
            "EMAIL_URL": f"smtp://127.0.0.1:{silent.getsockname()[1]}",
        }
        with (
            real_site.serve("--no-tasks", **variables) as server,
            real_site.start("qcluster", **variables) as cluster,
        ):

            def workers():
                return {
                    each.pid
                    for each in living_processes()
                    if each.parent == cluster.pid and each.command.endswith("idle")
                }

            try:
                idle = wait_for(lambda: len(found := workers()) == len(sweeps.LANES) and found, "the workers")
                for pid in idle:
                    os.kill(pid, signal.SIGKILL)
                wait_for(lambda: len(workers() - idle) == len(sweeps.LANES), "new workers")
                with Buyer(server.url) as buyer:
                    buyer.pay(buyer.hold(show))
                with silent.accept()[0] as line, real_site.start("shell", "-v0", "-c", CANCEL, **variables):

                    def is_refunded():
                        # A greeting that never ends, so that no timeout frees the worker.
                        line.sendall(b"220-wait\r\n")
                        return real_site.sql("SELECT id FROM bookings_refund WHERE status = 'succeeded'")

                    wait_for(is_refunded, "the refund")
                    assert real_site.sql("SELECT id FROM bookings_mail WHERE last_error <> ''") == []
                silent.close()
                wait_for(
                    lambda: real_site.sql("SELECT id FROM bookings_mail WHERE last_error <> ''"), "the pause"
                )
            finally:
                cluster.terminate()
                log = cluster.communicate(timeout=PATIENCE_SECONDS)[1]
    assert (cluster.returncode, "Mail is paused." in log, "Traceback" in log) == (0, True, False)

import ast
from datetime import timedelta
from functools import partial
from itertools import count

import pytest
from django.core import mail
from django.core.management.sql import emit_post_migrate_signal
from django.db import connection, transaction
from django.utils import timezone
from django.utils.module_loading import import_string
from django_q.models import OrmQ, Schedule

from bookings import sweeps, tasks
from bookings.audit import run_audit
from bookings.db import leases
from bookings.models import (
    Booking,
    BookingEvent,
    Mail,
    Payment,
    ProviderEvent,
    Refund,
    SandboxRefund,
    Ticket,
    WaitlistEntry,
)
from bookings.orders.cancellations import cancel_show
from bookings.orders.refunds import cancel_booking
from bookings.payments.provider import ProviderUnavailable
from bookings.payments.provider_refunds import record_refunds
from bookings.payments.sandbox import Sandbox
from tests.helpers import buy, fresh, hold_seats, make_show, pass_deadline, press, run_sweeps, start_paying
from tests.privacy.steps import put_in_the_past
from tests.races.racing import race
from venues.models import OrganiserSettings

pytestmark = pytest.mark.django_db


class Killed(BaseException):
    pass


def overdue_hold(show, seat):
    booking = hold_seats(show, seat)
    start_paying(booking)
    pass_deadline(booking)


def unheard_payment(show, seat):
    press(start_paying(hold_seats(show, seat)))


def late_payment(show, seat):
    booking = hold_seats(show, seat)
    press(start_paying(booking), "late")
    pass_deadline(booking)


def bought(show, seat):
    buy(hold_seats(show, seat))


def refund_owed(show, seat):
    cancel_booking(booking=buy(hold_seats(show, seat)))


def waiting_party(show, seat):
    WaitlistEntry.objects.create(show=show, size=1, email=f"{seat}@example.com", email_key=seat)


def old_news(show, seat):
    bought(show, seat)
    tasks.run("send_sandbox_news")
    assert ProviderEvent.objects.update(received_at=timezone.now() - timedelta(days=91))


def past_its_time(show, seat):
    OrganiserSettings.objects.update_or_create(defaults={"retention_days": 7})
    buy(hold_seats(show, seat))
    tasks.run("send_mail")


# Per sweep: what gives it work, and each booking's end as (status, valid tickets, refunds made, mails).
WORK = {
    "expire_holds": (overdue_hold, ("expired", 0, 0, 0)),
    "make_offers": (waiting_party, ("held", 0, 0, 1)),
    "send_sandbox_news": (unheard_payment, ("confirmed", 1, 0, 1)),
    "reconcile_payments": (late_payment, ("confirmed", 1, 0, 1)),
    "refund_cancelled_shows": (bought, ("cancelled", 0, 1, 2)),
    "send_refunds": (refund_owed, ("cancelled", 0, 1, 2)),
    "prune": (old_news, ("confirmed", 1, 0, 1)),
    "send_mail": (bought, ("confirmed", 1, 0, 1)),
    "erase_people": (past_its_time, ("confirmed", 1, 0, 1)),
}


def leave_work(sweep, bookings):
    show = make_show()
    for number in range(1, bookings + 1):
        WORK[sweep][0](show, f"A{number}")
    if sweep == "refund_cancelled_shows":
        cancel_show(show_id=show.id)
    if sweep == "erase_people":
        put_in_the_past(show, days=8)


def assert_finished(sweep, bookings):
    status, tickets, refunds, mails = WORK[sweep][1]
    assert list(Booking.objects.values_list("status", flat=True)) == [status] * bookings
    assert BookingEvent.objects.filter(kind="erased").count() == (sweep == "erase_people") * bookings
    assert Ticket.objects.filter(status="valid").count() == tickets * bookings
    assert (
        SandboxRefund.objects.count()
        == Refund.objects.filter(status="succeeded").count()
        == refunds * bookings
    )
    assert len({message.extra_headers["Message-ID"] for message in mail.outbox}) == mails * bookings
    assert not ProviderEvent.objects.filter(received_at__lt=timezone.now() - timedelta(days=90)).exists()
    assert [model.objects.exclude(due_at=None).count() for model in (Payment, Refund, Mail)] == [0, 0, 0]


def let_leases_and_waits_run_out():
    past = timezone.now() - timedelta(seconds=1)
    for model in (Payment, Refund, Mail):
        model.objects.exclude(leased_until=None).update(leased_until=past)
        model.objects.exclude(due_at=None).update(due_at=past)


def test_migrating_installs_each_sweep_once_and_brings_back_a_deleted_one():
    emit_post_migrate_signal(verbosity=0, interactive=False, db="default")
    Schedule.objects.get(name="send_mail").delete()
    Schedule.objects.create(name="of_an_older_version", func="bookings.tasks.run")
    emit_post_migrate_signal(verbosity=0, interactive=False, db="default")
    assert sorted(Schedule.objects.values_list("name", flat=True)) == sorted(
        tasks.SWEEPS | tasks.HOURLY_SWEEPS
    )
    for schedule in Schedule.objects.all():
        minutes = 60 if schedule.name in ("audit_nightly", "prune", "erase_idle_customers") else 1
        assert (schedule.schedule_type, schedule.minutes, schedule.repeats) == (Schedule.MINUTES, minutes, -1)
        done = import_string(schedule.func)(ast.literal_eval(schedule.args))
        assert done == (schedule.name == "audit_nightly")


def test_a_nudge_is_queued_after_the_commit_and_runs_its_sweep(
    monkeypatch, django_capture_on_commit_callbacks
):
    monkeypatch.setattr(sweeps, "_quiet_until", {})
    show = make_show(price=0)
    with django_capture_on_commit_callbacks(execute=True):
        buy(hold_seats(show, "A1"))
        assert not OrmQ.objects.exists()
    queued = OrmQ.objects.get()
    import_string(queued.func())(*queued.args())
    assert len(mail.outbox) == 1


@pytest.mark.django_db(transaction=True)
@pytest.mark.parametrize("sweep", WORK)
def test_a_sweep_run_four_times_at_once_does_its_work_once(sweep, caplog):
    leave_work(sweep, 6)
    assert sum(race(*[partial(tasks.run, sweep)] * 4, expected=())) >= 6
    race(*[run_sweeps] * 3, expected=())
    run_sweeps()
    assert_finished(sweep, 6)
    assert len(mail.outbox) == Mail.objects.count()
    assert [record.message for record in caplog.records if record.name.startswith("bookings")] == []
    assert run_audit().breaches == []


def run_until_killed(sweep, statements):
    """Run the sweep, and kill it before its next statement after so many. True if it was killed."""
    seen = count()

    def kill(execute, sql, *args):
        # The server rolls back for a dead process, so that much still goes through.
        if "SAVEPOINT" not in sql and next(seen) >= statements:
            raise Killed
        return execute(sql, *args)

    try:
        with connection.execute_wrapper(kill):
            tasks.run(sweep)
    except Killed:
        # Django gives up on the test's own transaction too, which stands for what was committed.
        transaction.set_rollback(False)
        return True
    return False


@pytest.mark.parametrize("sweep", WORK)
@pytest.mark.parametrize(
    "step", [pytest.param(5, id="short"), pytest.param(1, id="long", marks=pytest.mark.soak)]
)
def test_a_sweep_killed_before_any_one_of_its_statements_is_finished_by_the_next(sweep, step):
    leave_work(sweep, 1)
    histories, sent_before = set(), len(mail.outbox)
    for statements in count(step // 2, step):
        del mail.outbox[sent_before:]
        savepoint = transaction.savepoint()
        killed = run_until_killed(sweep, statements)
        assert run_audit().breaches == []
        let_leases_and_waits_run_out()
        tasks.run(sweep)
        run_sweeps()
        assert_finished(sweep, 1)
        histories.add(tuple(BookingEvent.objects.values_list("kind", flat=True)))
        transaction.savepoint_rollback(savepoint)
        if not killed:
            break
    assert statements > 2
    assert len(histories) == 1


def test_a_worker_whose_lease_was_taken_over_changes_nothing():
    bought(make_show(), "A1")
    stalled = leases.take(Mail.objects.get())
    assert leases.take(Mail.objects.get()) is None
    let_leases_and_waits_run_out()
    assert leases.take(Mail.objects.get())
    before = Mail.objects.values().get()
    stalled.finish(due_at=None, status=Mail.Status.SENT)
    stalled.fail(OSError("too late"))
    with pytest.raises(leases.LeaseLost):
        stalled.assert_held()
    assert Mail.objects.values().get() == before


def test_a_refund_whose_news_beats_its_timed_out_call_stays_finished(monkeypatch):
    refund_owed(make_show(), "A1")
    make_refund = Sandbox.refund

    def time_out(provider, refund):
        record_refunds(refund.payment, [make_refund(provider, refund)])
        raise ProviderUnavailable("Timed out")

    monkeypatch.setattr(Sandbox, "refund", time_out)
    tasks.run("send_refunds")
    assert Refund.objects.values_list("status", "due_at").get() == ("succeeded", None)


def test_a_finished_refund_that_is_woken_is_looked_at_once():
    refund_owed(make_show(), "A1")
    run_sweeps()
    Refund.objects.update(due_at=timezone.now())
    assert tasks.run("send_refunds") == 1
    assert fresh(Refund.objects.get()).due_at is None

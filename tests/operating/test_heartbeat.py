from datetime import timedelta

import pytest
from django.db.models import F

from bookings import sweeps, tasks
from bookings.models import Heartbeat

pytestmark = pytest.mark.django_db


def test_each_scheduled_sweep_leaves_the_time_at_which_it_last_finished():
    assert sweeps.seconds_since_each_sweep() == {}
    tasks.run("send_mail")
    tasks.run("expire_holds")
    Heartbeat.objects.update(finished_at=F("finished_at") - timedelta(hours=1))
    assert sweeps.minutes_without_tasks() // 60 == 1
    tasks.run("send_mail")
    hours = {sweep: age // 3600 for sweep, age in sweeps.seconds_since_each_sweep().items()}
    assert hours == {"send_mail": 0, "expire_holds": 1}
    assert sweeps.minutes_without_tasks() == 0


def test_a_nudge_or_a_failed_sweep_is_no_sign_that_the_schedule_works(monkeypatch):
    tasks.run_nudged("send_mail", 0)
    monkeypatch.setitem(tasks.SWEEPS, "send_mail", lambda: 1 // 0)
    with pytest.raises(ZeroDivisionError):
        tasks.run("send_mail")
    assert sweeps.seconds_since_each_sweep() == {}

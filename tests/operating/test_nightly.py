import ast
from datetime import UTC, date, datetime, timedelta

import pytest
from django.contrib.auth.models import Group, User
from django.core import mail
from django.db.models import F
from django.utils import timezone
from django_q.models import Schedule

from bookings import tasks
from bookings.models import AuditRun, Mail
from bookings.roles import install_roles
from bookings.upkeep import nightly
from tests.factories import VenueFactory
from tests.helpers import buy, hold_seats, make_show
from tests.races.racing import race
from tests.site.harness import free_port

pytestmark = pytest.mark.django_db


class Killed(BaseException):
    pass


def member(name, role, **fields):
    install_roles(using="default")
    user = User.objects.create(
        **{"username": name, "email": f"{name}@example.com", "is_staff": True} | fields
    )
    user.groups.set(Group.objects.filter(name=role))
    return user


def breach():
    booking = buy(hold_seats(make_show(rows="A"), "A1"))
    Mail.objects.all().delete()
    return booking


def an_hour_passes():
    hour = timedelta(hours=1)
    AuditRun.objects.update(started_at=F("started_at") - hour, due_at=F("due_at") - hour)


@pytest.fixture(autouse=True)
def _one_night(monkeypatch, request):
    if "clock" not in request.node.name:
        monkeypatch.setattr(nightly, "_tonight", lambda: date(2030, 1, 2))


def test_a_sound_site_is_audited_once_a_night_and_no_one_is_mailed():
    member("manager", "Manager")
    buy(hold_seats(make_show(rows="A"), "A1"))
    assert tasks.run("audit_nightly") == 1
    an_hour_passes()
    assert tasks.run("audit_nightly") == 0
    assert (AuditRun.objects.get().breaches, mail.outbox) == ([], [])


@pytest.mark.django_db(transaction=True)
def test_a_breach_is_logged_and_mailed_once_to_managers_however_many_workers_run(caplog):
    booking = breach()
    member("manager", "Manager")
    member("owner", None, is_superuser=True)
    member("usher", "Door")
    member("gone", "Manager", is_active=False)
    member("quiet", "Manager", email="")
    race(*[nightly.audit_nightly] * 4, expected=())
    race(*[nightly.mail_breaches] * 4, expected=())
    (message,) = mail.outbox
    assert message.to == ["manager@example.com", "owner@example.com"]
    assert f"Booking {booking.reference} was confirmed, but no mail says so." in message.body
    assert [record.facts["event"] for record in caplog.records if record.levelname == "ERROR"] == ["breach"]


def test_the_mail_is_tried_again_if_the_mail_server_is_down(settings):
    breach()
    member("manager", "Manager")
    working = settings.EMAIL_BACKEND
    settings.EMAIL_BACKEND = "django.core.mail.backends.smtp.EmailBackend"
    settings.EMAIL_HOST, settings.EMAIL_PORT = "127.0.0.1", free_port()
    tasks.run("audit_nightly")
    assert AuditRun.objects.get().failures == 0
    tasks.run("mail_breaches")
    assert AuditRun.objects.get().failures == 1
    settings.EMAIL_BACKEND = working
    an_hour_passes()
    tasks.run("mail_breaches")
    assert len(mail.outbox) == 1


def test_an_audit_that_keeps_being_killed_is_itself_reported(monkeypatch):
    def kill():
        raise Killed

    member("manager", "Manager")
    monkeypatch.setattr(nightly, "run_audit", kill)
    for _ in range(nightly.MAX_TRIES):
        with pytest.raises(Killed):
            tasks.run("audit_nightly")
        assert tasks.run("audit_nightly") == 0
        an_hour_passes()
    tasks.run("audit_nightly")
    tasks.run("mail_breaches")
    assert "never finished" in mail.outbox[0].body


def test_the_audit_has_longer_than_other_tasks_and_does_not_run_as_a_new_site_starts():
    Schedule.objects.all().delete()
    tasks.install_schedules(using="default")
    schedule = Schedule.objects.get(name="audit_nightly")
    assert ast.literal_eval(schedule.kwargs) == {"q_options": {"cluster": "upkeep", "timeout": 3000}}
    assert schedule.next_run > timezone.now() + timedelta(minutes=30)


def test_the_night_turns_at_four_on_the_venues_clock(monkeypatch):
    VenueFactory(timezone="Asia/Tokyo")
    audits = []
    for hour in (17, 18, 19, 20):
        monkeypatch.setattr(timezone, "now", lambda hour=hour: datetime(2030, 1, 1, hour, 30, tzinfo=UTC))
        audits.append(nightly.audit_nightly())
    assert audits == [1, 0, 1, 0]


def test_managers_see_breaches_in_the_admin_until_an_audit_passes(client):
    booking = breach()
    tasks.run("audit_nightly")
    for role, sees in (("Box office", False), ("Manager", True)):
        client.force_login(member(role, role))
        assert (booking.reference in client.get("/admin/attention/").text) == sees
        assert ("See what to do" in client.get("/admin/").text) == sees
    AuditRun.objects.create(night=date(2030, 1, 3), finished_at=timezone.now())
    assert "Nothing needs attention" in client.get("/admin/attention/").text

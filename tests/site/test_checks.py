import re
from datetime import timedelta

import pytest
from django.core.checks import run_checks
from django.utils import timezone
from django_q.models import Schedule

from bookings.models import Heartbeat
from bookings.sweeps import record_finished
from bookings.tasks import install_schedules
from tests.site.harness import free_port, scratch_site
from ticketing import checks

LIVE = {
    "SITE_URL": "https://tickets.example.org",
    "EMAIL_URL": "smtp://127.0.0.1",
    "PAYMENT_PROVIDER": "stripe",
    "STRIPE_SECRET_KEY": "sk_live_standin",
    "STRIPE_WEBHOOK_SECRET": "whsec_standin",
}
STRICTLY = ["check", "--deploy", "--fail-level", "WARNING"]


@pytest.fixture
def warnings(db, settings, monkeypatch, postgres_url):
    """The ids of our warnings, on a site that starts with none."""
    monkeypatch.setenv("DATABASE_URL", postgres_url)
    settings.EMAIL_BACKEND = checks.SMTP_BACKEND
    record_finished("send_mail")
    return lambda: [each.id for each in run_checks(tags=["ticketing"], include_deployment_checks=True)]


def ago(minutes):
    return timezone.now() - timedelta(minutes=minutes, seconds=10)


def named(result):
    return re.findall(r"\((\w+\.[WE]\d+)\)", result.stdout + result.stderr)


def test_a_properly_configured_site_is_clean_until_its_task_cluster_stops(real_site):
    real_site.sql("UPDATE django_q_schedule SET next_run = now()")
    clean = real_site.run(*STRICTLY, **LIVE)
    assert (clean.returncode, named(clean)) == (0, []), clean.stderr

    real_site.sql("UPDATE django_q_schedule SET next_run = now() - interval '1 hour'")
    stopped = real_site.run(*STRICTLY, **LIVE)
    assert (stopped.returncode, named(stopped)) == (1, ["ticketing.W004"])
    assert real_site.cluster.pid is None


def test_an_unreachable_database_hides_no_other_warning_and_no_home_is_made():
    database = {"DATABASE_URL": f"postgres://me:hunter2@127.0.0.1:{free_port()}/shop"}
    with scratch_site() as site:
        result = site.run(*STRICTLY, **LIVE | database | {"STRIPE_WEBHOOK_SECRET": ""})
        assert not site.home.exists()
    assert {"ticketing.W001", "ticketing.W005"} <= set(named(result))
    assert "hunter2" not in result.stderr


@pytest.mark.parametrize(("secret", "expected"), [("", ["ticketing.W001"]), ("whsec_1", [])])
def test_stripe_needs_its_webhook_secret(warnings, settings, secret, expected):
    settings.PAYMENT_PROVIDER, settings.STRIPE_WEBHOOK_SECRET = "stripe", secret
    assert warnings() == expected


@pytest.mark.parametrize("backend", ["filebased", "console", "dummy", "locmem"])
def test_mail_that_goes_nowhere_is_named(warnings, settings, backend):
    settings.EMAIL_BACKEND = f"django.core.mail.backends.{backend}.EmailBackend"
    assert warnings() == ["ticketing.W002"]


@pytest.mark.parametrize(
    ("host", "public"),
    [
        ("tickets.example.org", True),
        ("localhost.example.org", True),
        ("93.184.215.14:8000", True),
        ("127.0.0.1:8000", False),
        ("[::1]:8000", False),
        ("192.168.1.20", False),
        ("localhost", False),
        ("foyer.local", False),
    ],
)
def test_the_sandbox_is_named_only_on_a_public_address(warnings, settings, host, public):
    settings.SITE_URL = f"http://{host}"
    assert warnings() == (["ticketing.W003"] if public else [])
    settings.PAYMENT_PROVIDER = ""
    assert warnings() == []


@pytest.mark.parametrize(("minutes", "stopped"), [(2, False), (7, True)])
def test_a_stopped_task_cluster_is_named_to_the_operator_and_to_staff(
    warnings, admin_client, minutes, stopped
):
    Heartbeat.objects.update(finished_at=ago(minutes))
    assert warnings() == (["ticketing.W004"] if stopped else [])
    assert ("has done nothing for 7 minutes" in admin_client.get("/admin/").text) is stopped
    assert len(checks.warnings_at_start(runs_tasks=False)) == stopped
    assert checks.warnings_at_start(runs_tasks=True) == []


@pytest.mark.parametrize(("minutes", "expected"), [(0, []), (7, ["ticketing.W004"])])
def test_a_task_cluster_that_never_ran_gets_time_to_start(warnings, minutes, expected):
    Heartbeat.objects.all().delete()
    install_schedules(using="default")
    Schedule.objects.update(next_run=ago(minutes))
    assert warnings() == expected

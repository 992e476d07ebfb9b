"""A database that answers but cannot write. A test must fill no disk, so a trigger raises the error."""

import errno
import math
from types import SimpleNamespace

import pytest
from django.db import connection
from django.urls import path

from bookings.db import outages
from tests.site.buyer import Buyer, add_show
from tests.site.harness import wait_for
from tests.visitor import Page
from ticketing import health, urls

FILL = """
    CREATE FUNCTION full_disk() RETURNS trigger LANGUAGE plpgsql AS $$
        BEGIN RAISE disk_full USING MESSAGE = 'could not extend file: No space left on device'; END $$;
    CREATE TRIGGER full_disk BEFORE INSERT ON bookings_booking EXECUTE FUNCTION full_disk()"""
END_WEB_SESSIONS = """
    SELECT pg_terminate_backend(pid, 60000) FROM pg_stat_activity WHERE application_name = 'ticketing web'"""


def fail(request, number):
    raise OSError(number, "It failed")


urlpatterns = [path("fail/<int:number>/", fail), *urls.urlpatterns]
handler500 = urls.handler500


@pytest.fixture(autouse=True)
def _no_earlier_outage(monkeypatch):
    monkeypatch.setattr(outages, "_logged_at", {})
    monkeypatch.setattr(outages, "_failed_write", ("", -math.inf))
    monkeypatch.setattr(outages, "REMEMBERED_SECONDS", 3600)
    monkeypatch.setattr(health, "_disks_worked_at", -math.inf)


def test_a_database_that_cannot_write_gives_503s_and_a_line_and_needs_no_restart(real_site):
    with real_site.cluster:
        show = add_show(real_site)
        with real_site.serve("--no-tasks", PAYMENT_PROVIDER="sandbox") as server, Buyer(server.url) as buyer:

            def refused(cause):
                for _ in range(3):
                    page = buyer.hold(show)
                    assert (page.status_code, page.headers["Retry-After"]) == (503, "10")
                    assert "Back in a moment" in page.text
                check = buyer.get("/healthz")
                assert (check.status_code, check.text) == (503, f"{cause}.\n")
                assert 1 <= server.output.count(cause) < 3

            ours = "ROLE ALL IN DATABASE ticketing"
            real_site.sql(f"ALTER {ours} SET default_transaction_read_only = on")
            real_site.sql(END_WEB_SESSIONS)
            wait_for(lambda: "read-only" in buyer.get("/healthz").text, "new connections")
            refused(outages.READ_ONLY)
            real_site.sql(f"SET TRANSACTION READ WRITE; ALTER {ours} RESET default_transaction_read_only")
            wait_for(server.is_healthy, "the site to recover")

            real_site.sql(FILL)
            refused(outages.DATABASE_FULL)
            real_site.sql("DROP FUNCTION full_disk CASCADE")
            assert Page(buyer.pay(buyer.hold(show))).state == "confirmed"
            assert "Traceback" not in server.output


@pytest.mark.django_db
def test_the_health_check_writes_to_the_databases_disk(client):
    connection.cursor().execute("SET LOCAL temp_file_limit = '100kB'")
    assert client.get("/healthz").status_code == 503


@pytest.mark.django_db
def test_the_health_check_fails_when_the_home_has_no_room(client, monkeypatch, settings, tmp_path):
    settings.HOME = tmp_path
    monkeypatch.setattr(health.shutil, "disk_usage", lambda _path: SimpleNamespace(free=4096))
    response = client.get("/healthz")
    assert (response.status_code, response.text) == (503, f"{outages.DISK_FULL}.\n")


@pytest.mark.django_db
@pytest.mark.urls(__name__)
@pytest.mark.parametrize(
    ("number", "status", "health_status"),
    [(errno.ENOSPC, 503, 503), (errno.EROFS, 503, 503), (errno.ENOENT, 500, 200)],
)
def test_only_a_file_that_found_no_room_is_an_outage(client, number, status, health_status):
    client.raise_request_exception = False
    assert client.get(f"/fail/{number}/").status_code == status
    assert client.get("/healthz").status_code == health_status

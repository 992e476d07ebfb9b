import io
import json
import logging
from ipaddress import ip_network

import pytest
from django.core.exceptions import ImproperlyConfigured
from django.db import IntegrityError, transaction
from django.urls import path

from bookings import events, tasks
from bookings.models import Booking
from tests.helpers import come_back, hold_seats, make_show, pass_deadline, press, start_paying
from ticketing import environment, logs
from ticketing.serving import database_log

logger = logging.getLogger("ticketing.test")


def crash(request, token):
    logger.warning("Two\nlines about %s", request.path, extra={"facts": {"link": f"/tickets/{token}/"}})
    raise ValueError(f"Lost {request.build_absolute_uri()}")


@pytest.fixture
def crashing(client, settings):
    from ticketing.urls import urlpatterns as real

    class Urls:
        urlpatterns = [path("bookings/<token>/", crash), *real]
        handler500 = "bookings.views.problems.server_error"

    settings.ROOT_URLCONF, client.raise_request_exception = Urls, False
    return client


@pytest.fixture
def lines():
    """Returns what has been logged, as JSON."""
    handler = logging.StreamHandler(io.StringIO())
    handler.setFormatter(logs.JsonFormatter())
    logging.root.addHandler(handler)
    yield lambda: [json.loads(line) for line in handler.stream.getvalue().splitlines()]
    logging.root.removeHandler(handler)


@pytest.mark.django_db
def test_a_crash_has_one_id_in_its_lines_its_header_and_its_page_and_no_token_in_any_field(crashing, lines):
    response = crashing.get("/bookings/s3cr3t/")
    request_id = response.headers["X-Request-ID"]
    logger.warning("Afterwards")
    warning, error, afterwards = lines()
    assert (warning["request_id"], error["request_id"]) == (request_id, request_id)
    assert "request_id" not in afterwards
    assert request_id in response.text
    assert (error["level"], error["path"], error["status"]) == ("error", "/bookings/[redacted]/", 500)
    assert error["traceback"].endswith("ValueError: Lost http://testserver/bookings/[redacted]/")
    assert "s3cr3t" not in str(lines())
    assert crashing.get("/bookings/s3cr3t/").headers["X-Request-ID"] != request_id


@pytest.mark.django_db
@pytest.mark.parametrize(
    ("proxy", "given", "is_kept"),
    [
        ("127.0.0.1", "0af76519-16cd-43dd", True),
        ("10.0.0.0/8", "0af76519-16cd-43dd", False),
        ("127.0.0.1", "<b>0af76519</b>", False),
        ("127.0.0.1", "a" * 65, False),
    ],
)
def test_only_a_well_formed_id_from_a_trusted_proxy_is_kept(client, settings, proxy, given, is_kept):
    settings.TRUSTED_PROXIES = [ip_network(proxy)]
    assert (
        client.get("/healthz", headers={"X-Request-ID": given}).headers["X-Request-ID"] == given
    ) == is_kept


@pytest.mark.parametrize(
    "text",
    [
        "Cannot reach postgres://venue:s3cr3t@db:5432/name or redis://:s3cr3t@cache",
        "Invalid API Key provided: sk_live_s3cr3t",
        "whsec_s3cr3t, {'Authorization': 'Bearer s3cr3t'}",
        "GET '/shows/gala/?code=s3cr3t'",
        "DETAIL:  Failing row contains (1, s3cr3t).\nLINE 1: SELECT 's3cr3t'",
        "The key is the-s3cr3t-key",
    ],
)
def test_keys_and_passwords_are_redacted(text, settings):
    settings.SECRET_KEY = "the-s3cr3t-key"
    assert "s3cr3t" not in logs.redact(text)


@pytest.mark.django_db
def test_a_database_error_does_not_bring_a_token_into_the_log(lines):
    show = make_show(rows="A")
    first, second = hold_seats(show, "A1"), hold_seats(show, "A2")
    with pytest.raises(IntegrityError, match=first.token) as raised, transaction.atomic():
        Booking.objects.filter(id=second.id).update(token=first.token)
    logger.error("Failed", exc_info=raised.value)
    assert "booking_token_is_random" in lines()[0]["traceback"]
    assert first.token not in lines()[0]["traceback"]


@pytest.mark.django_db
def test_a_late_payment_and_its_refund_are_logged_once_committed(lines, django_capture_on_commit_callbacks):
    show = make_show(rows="A")
    with django_capture_on_commit_callbacks(execute=True):
        for seat in ("A1", "A2"):
            late = hold_seats(show, seat)
            payment = start_paying(late)
            pass_deadline(late)
            tasks.run("expire_holds")
            if seat == "A2":
                hold_seats(show, seat)
            press(payment)
            come_back(payment)
        tasks.run("send_refunds")
        with transaction.atomic():
            events.log("undone", "Rolled back")
            transaction.set_rollback(True)
    assert [(line["event"], line.get("outcome")) for line in lines()] == [
        ("late_payment", "tickets"),
        ("late_payment", "refund"),
        ("refund_owed", None),
        ("refund_succeeded", None),
    ]
    assert lines()[-1]["booking_id"] == late.id


@pytest.mark.parametrize(("name", "read"), [("LOG_FORMAT", "log_format"), ("METRICS_TOKEN", "metrics_token")])
def test_a_bad_variable_is_named(monkeypatch, name, read):
    monkeypatch.setenv(name, "xml")
    with pytest.raises(ImproperlyConfigured, match=name):
        getattr(environment, read)()


def test_the_database_log_is_rotated_under_a_server_that_keeps_it_open(tmp_path, monkeypatch):
    monkeypatch.setattr(database_log, "MAX_BYTES", 5)
    log = tmp_path / "server.log"
    with log.open("ab", buffering=0) as server:
        for text in (b"oldest", b"older", b"!", b"new"):
            server.write(text)
            database_log.rotate_if_large(log)
    assert {each.name: each.read_text() for each in tmp_path.iterdir()} == {
        "server.log": "new",
        "server.log.1": "older!",
    }

"""What every request gets: headers, the health check and the log."""

import io
import logging

import pytest
from django.db import connection
from django.http import HttpResponse
from django.urls import path

from ticketing import health, logs
from ticketing.middleware import content_security_policy


def crash(request, token):
    raise ValueError(f"Lost {request.build_absolute_uri()}")


urlpatterns = [
    path("bookings/<token>/", crash),
    path("status/<int:status>/", lambda request, status: HttpResponse(status=status)),
]


@pytest.fixture
def log():
    """What the configured handler writes."""
    (handler,) = [
        each for each in logging.root.handlers if isinstance(each.formatter, logs.RedactingFormatter)
    ]
    written = io.StringIO()
    stream = handler.setStream(written)
    yield written
    handler.setStream(stream)


@pytest.mark.urls(__name__)
def test_a_crash_is_logged_without_the_booking_address(client, log):
    client.raise_request_exception = False
    assert client.get("/bookings/s3cr3t/").status_code == 500
    assert "ValueError: Lost http://testserver/bookings/[redacted]/" in log.getvalue()
    assert "s3cr3t" not in log.getvalue()


@pytest.mark.urls(__name__)
def test_taken_and_busy_answers_are_not_logged(client, log):
    assert [client.get(f"/status/{status}/").status_code for status in (409, 503)] == [409, 503]
    assert log.getvalue() == ""


@pytest.mark.urls(__name__)
def test_an_unknown_host_is_one_line_that_names_site_url(client, log):
    assert client.get("/status/200/", headers={"Host": "other.example"}).status_code == 400
    (line,) = log.getvalue().splitlines()
    assert line.endswith("'other.example', which is not the one in SITE_URL.")


@pytest.mark.parametrize(
    "text",
    [
        "GET /payments/s3cr3t/return/",
        "<WSGIRequest: GET '/tickets/s3cr3t.pdf'>",
        "/payments/sandbox/s3cr3t/",
        "/sandbox/s3cr3t?next=/bookings/s3cr3t/",
        "/bookings/s3cr3t/tickets/s3cr3t",
        "?next=%2Fbookings%2Fs3cr3t%2F",
    ],
)
def test_secret_addresses_are_redacted(text):
    assert "s3cr3t" not in logs.redact(text)


def test_file_names_in_tracebacks_are_kept():
    line = '  File "/srv/site/bookings/payments/sandbox.py", line 3, in pay'
    assert logs.redact(line) == line


@pytest.mark.django_db
def test_pages_carry_the_security_headers(client):
    headers = client.get("/admin/login/").headers
    assert "default-src 'self'" in headers["Content-Security-Policy"]
    assert headers["Referrer-Policy"] == "same-origin"


def test_a_response_keeps_its_own_policy(rf):
    middleware = content_security_policy(
        lambda _: HttpResponse(headers={"Content-Security-Policy": "sandbox"})
    )
    assert middleware(rf.get("/"))["Content-Security-Policy"] == "sandbox"


@pytest.mark.django_db
def test_only_staff_pages_have_a_session(client):
    assert not hasattr(client.get("/healthz").wsgi_request, "session")
    assert hasattr(client.get("/admin/login/").wsgi_request, "session")


@pytest.mark.django_db
@pytest.mark.parametrize(
    ("statement", "status", "word"),
    [
        ("SELECT 1", 200, b"ok"),
        ("DELETE FROM django_migrations WHERE app = 'sessions'", 503, b"migrations pending"),
        ("SET TRANSACTION READ ONLY", 503, b"read-only"),
        ("DROP TABLE django_migrations; CREATE TABLE django_migrations ()", 503, b"does not answer"),
    ],
)
def test_healthz_says_whether_the_site_can_sell(client, monkeypatch, statement, status, word):
    monkeypatch.setattr(health, "_seen_migrated", False)
    with connection.cursor() as cursor:
        cursor.execute(statement)
    response = client.get("/healthz")
    assert response.status_code == status
    assert word in response.content

import threading
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest
from django.core.handlers.wsgi import WSGIHandler
from django.core.signals import request_finished, request_started
from django.db import close_old_connections
from django.test import RequestFactory

from tests.helpers import make_show
from tests.races.racing import PATIENCE_SECONDS
from tests.site.harness import wait_for
from ticketing import front
from ticketing.front import Front, Turnstile


def call(application, path, method="GET", **extra):
    started = []
    environ = RequestFactory().generic(method, path, **extra).environ
    body = b"".join(application(environ, lambda *answer: started.extend(answer)))
    return int(started[0][:3]), dict(started[1]), body


class Jam:
    """A worker with one slot and a line of four, whose first request does not end until it is told to."""

    def __init__(self, pool):
        self.pool, self.served, self.go_on = pool, [], threading.Event()
        self.turnstile = Turnstile(slots=1, line=4)
        self.front = Front(self.application, self.turnstile)
        self.answers = [pool.submit(call, self.front, "/first/")]
        wait_for(lambda: self.served, "the first request")

    def application(self, environ, start_response):
        self.served.append(environ["PATH_INFO"])
        assert self.go_on.wait(PATIENCE_SECONDS)
        start_response("200 OK", [])
        return [b""]

    def line_up(self, *args, **extra):
        self.answers.append(self.pool.submit(call, self.front, *args, **extra))
        wait_for(lambda: len(self.turnstile._waiting) == len(self.answers) - 1, "the request to wait")

    def clear(self):
        self.go_on.set()
        return [answer.result()[0] for answer in self.answers]


@pytest.fixture
def jam():
    with ThreadPoolExecutor(12) as pool:
        jam = Jam(pool)
        yield jam
        jam.go_on.set()


def test_under_overload_payers_get_through_first_while_arrivals_are_shed(jam, monkeypatch):
    monkeypatch.setattr(front, "OVERLOAD_SECONDS", 0)
    monkeypatch.setattr(front, "HEAD_START_SECONDS", 3600)
    for number in range(4):
        jam.line_up(f"/shows/{number}/")
    status, headers, body = call(jam.front, "/shows/new/")
    assert (status, headers["Retry-After"], headers["Cache-Control"]) == (503, "10", "no-store")
    assert b"<h1" in body
    jam.line_up("/shows/queued/queue/", HTTP_COOKIE="buyer=x; queue7=1")
    jam.line_up("/shows/chosen/quantity/", "POST")
    paying = ["/bookings/x/pay/", "/payments/x/return/", "/webhooks/stripe/"]
    for path in paying:
        jam.line_up(path, "POST")
    assert jam.clear() == [200] * 10
    known = ["/shows/chosen/quantity/", "/shows/queued/queue/"]
    assert jam.served == ["/first/", *paying, *known, *(f"/shows/{number}/" for number in range(4))]
    assert call(jam.front, "/shows/new/")[0] == 200


def test_payers_do_not_keep_someone_who_was_called_waiting_for_ever(jam, monkeypatch):
    clock = SimpleNamespace(seconds=0)
    monkeypatch.setattr(front, "time", SimpleNamespace(monotonic=lambda: clock.seconds))
    jam.line_up("/shows/queued/queue/", HTTP_COOKIE="buyer=x; queue7=1")
    for clock.seconds in (3, 5):
        jam.line_up(f"/bookings/after-{clock.seconds}/pay/", "POST")
    jam.clear()
    assert jam.served[1:] == ["/bookings/after-3/pay/", "/shows/queued/queue/", "/bookings/after-5/pay/"]


def test_a_request_that_stepped_aside_for_its_batch_goes_on_before_all_who_wait(jam, monkeypatch):
    monkeypatch.setattr(front, "HEAD_START_SECONDS", 0)
    jam.line_up("/bookings/x/pay/", "POST")

    def go_on():
        jam.turnstile.enter(front.Rank.PAYING, goes_on=True)
        jam.served.append("the batch")
        jam.turnstile.leave()

    going_on = jam.pool.submit(go_on)
    wait_for(lambda: len(jam.turnstile._waiting) == 2, "it to wait")
    jam.clear()
    going_on.result()
    assert jam.served == ["/first/", "the batch", "/bookings/x/pay/"]


def test_a_short_burst_sheds_no_one(jam, monkeypatch):
    monkeypatch.setattr(front, "OVERLOAD_SECONDS", 3600)
    for number in range(7):
        jam.line_up(f"/shows/{number}/")
    assert jam.clear() == [200] * 8


def test_a_request_that_crashes_gives_its_slot_back():
    turnstile = Turnstile(slots=1, line=4)
    with pytest.raises(ZeroDivisionError):
        call(Front(lambda *_request: 1 / 0, turnstile), "/")
    assert turnstile._free == 1


@pytest.fixture
def django(db):
    """As Django's test client does, keep the test's connection open between requests."""
    signals = (request_started, request_finished)
    for signal in signals:
        signal.disconnect(close_old_connections)
    yield WSGIHandler()
    for signal in signals:
        signal.connect(close_old_connections)


def test_a_poll_runs_no_sql_and_does_not_even_reach_django(django, settings, django_assert_num_queries):
    settings.SNAPSHOT_SECONDS, reached = 3600, []
    application = Front(lambda *request: reached.append(1) or django(*request), Turnstile(slots=1, line=4))
    path = f"{make_show(queue_capacity=1).get_absolute_url()}queue/status/"
    first = call(application, path, HTTP_COOKIE="buyer=0123456789abcdef")
    with django_assert_num_queries(0):
        assert call(application, path) == first
    assert (first[0], "Set-Cookie" in first[1], len(reached)) == (200, False, 1)
    assert [call(application, "/shows/none/queue/status/")[0] for _ in range(2)] == [404, 404]
    assert list(application._statuses) == [path]

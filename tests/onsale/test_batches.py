"""Who is served with whom. The work here is a stand-in; the real ones have their own tests."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from bookings.db import batches
from bookings.db.batches import Batcher
from tests.onsale.test_front import call
from tests.races.racing import PATIENCE_SECONDS
from tests.site.harness import wait_for
from ticketing.front import Front, Turnstile


class Counter:
    """Doubles numbers. Its first batch does not end until it is told to, and one with 13 in it fails."""

    def __init__(self, pool):
        self.pool, self.batches, self.go_on = pool, [], threading.Event()
        self.batcher = Batcher(self.serve)

    def serve(self, numbers):
        self.batches.append(list(numbers))
        assert self.go_on.wait(PATIENCE_SECONDS)
        if 13 in numbers:
            raise ZeroDivisionError
        return [2 * each for each in numbers]

    def ask(self, number):
        return self.batcher.ask("show", number)

    def line_up(self, *numbers, ask=None):
        answers = []
        for number in numbers:
            answers.append(self.pool.submit(ask or self.ask, number))
            wait_for(lambda: self.has_seen() == len(answers), "the request to arrive")
        return answers

    def has_seen(self):
        return sum(map(len, self.batches)) + len(self.batcher._lines.get("show", ()))


@pytest.fixture
def counter(monkeypatch):
    monkeypatch.setattr(batches, "PATIENCE_SECONDS", PATIENCE_SECONDS)
    with ThreadPoolExecutor(8) as pool:
        counter = Counter(pool)
        yield counter
        counter.go_on.set()
    assert counter.batcher._lines == {}


def test_the_first_waits_for_no_one_and_the_rest_follow_in_batches_in_their_order(counter, monkeypatch):
    monkeypatch.setattr(batches, "LARGEST", 3)
    answers = counter.line_up(1, 2, 3, 4, 5, 6)
    counter.go_on.set()
    assert [each.result() for each in answers] == [2, 4, 6, 8, 10, 12]
    assert counter.batches == [[1], [2, 3, 4], [5, 6]]


def test_a_failed_batch_leaves_its_other_requests_to_themselves(counter):
    first, leader, follower = counter.line_up(1, 13, 3)
    counter.go_on.set()
    assert (first.result(), type(leader.exception()), follower.result()) == (2, ZeroDivisionError, None)
    assert counter.ask(4) == 8


def test_no_one_stays_behind_a_batch_that_is_stuck(counter, monkeypatch):
    (stuck,) = counter.line_up(1)
    monkeypatch.setattr(batches, "PATIENCE_SECONDS", 0.01)
    assert counter.ask(2) is None
    counter.go_on.set()
    assert (stuck.result(), counter.batches) == (2, [[1]])


def test_those_who_wait_for_a_batch_leave_their_slots_to_others(counter):
    def application(environ, start_response):
        start_response("200 OK", [])
        return [b"%d" % counter.ask(int(environ["PATH_INFO"][1:]))]

    turnstile = Turnstile(slots=2, line=10)
    front = Front(application, turnstile)
    answers = counter.line_up(1, 2, 3, 4, 5, ask=lambda number: call(front, f"/{number}")[2])
    counter.go_on.set()
    assert [each.result() for each in answers] == [b"2", b"4", b"6", b"8", b"10"]
    assert (counter.batches, turnstile._free) == ([[1], [2, 3, 4, 5]], 2)

"""Letting several in at once gives what letting them in one by one, in the order of their turns, gives."""

import random

import pytest

from bookings.inventory.availability import get_availability
from bookings.inventory.catalog import get_catalog
from bookings.models import Admission, Queue
from bookings.onsale import entrance, entries, pace, slots
from bookings.onsale.pace import SLOW_SECONDS
from bookings.onsale.spots import NumberSpent, Spot
from tests.helpers import make_show
from tests.onsale.steps import join


@pytest.fixture(autouse=True)
def _on_the_clock(clock, audited, settings):
    settings.SNAPSHOT_SECONDS = 0


def let_in(show, *people, last_number):
    entrants = [entries.Entrant(get_catalog(show.slug), *each) for each in people]
    return entries.let_in(entrants, last_number, get_availability(show.id))[1]


def told(spot):
    return (spot.inside, spot.position, spot.set_aside) if isinstance(spot, Spot) else type(spot)


@pytest.mark.parametrize("seed", range(3))
def test_a_random_crowd_is_told_the_same_together_as_one_by_one(clock, monkeypatch, seed):
    # These two are decided each time that the queue moves on, which is once for a batch.
    monkeypatch.setattr(pace, "waits_for_slow_tabs", lambda *_show, **_counts: False)
    monkeypatch.setattr(slots, "idle_seconds", lambda _hold_seconds: None)
    chance = random.Random(seed)
    together, singly = shows = [make_show(rows="", standing=500, queue_capacity=6) for _ in range(2)]
    for show in shows:
        numbers = [join(show) for _ in range(30)]
    # As when few have been answering, so that all are called.
    Queue.objects.update(called=30)
    people = [(f"buyer {n}", n, chance.choice(["", "school", "school", f"home {n}"])) for n in numbers]
    seen = set()
    for _round in range(12):
        crowd = chance.sample(people, 9)
        at_once = dict(zip(crowd, map(told, let_in(together, *crowd, last_number=30)), strict=True))
        in_order = sorted(crowd, key=lambda each: each[1])
        assert at_once == {each: told(*let_in(singly, each, last_number=30)) for each in in_order}
        seen |= set(at_once.values())
        for buyer, _number, _address in chance.sample(people[:12], 3):
            for show in shows:
                entrance.leave(show_id=show.id, buyer=buyer)
        clock.seconds += chance.choice([1, 5, SLOW_SECONDS + 1])
    assert {(True, 0, False), NumberSpent} < seen


def test_a_second_tab_follows_on_its_own_and_no_turn_is_used_twice():
    show = make_show(rows="", standing=10, queue_capacity=5)
    first, second = join(show), join(show)
    answers = let_in(
        show, ("ann", first), ("ann", first), ("bob", first), ("ann", second), last_number=second
    )
    assert (answers[0].inside, answers[1:], Admission.objects.count()) == (True, [None] * 3, 1)


def test_letting_twenty_in_takes_no_more_statements_than_one(django_assert_num_queries, settings):
    show = make_show(rows="", standing=100, queue_capacity=50)
    people = [(f"buyer {n}", join(show)) for n in range(21)]
    entrants = [entries.Entrant(get_catalog(show.slug), *each) for each in people]
    stock = get_availability(show.id)
    for crowd in (entrants[:1], entrants[1:]):
        with django_assert_num_queries(10):
            assert all(spot.inside for spot in entries.let_in(crowd, 21, stock)[1])

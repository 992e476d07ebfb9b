"""The waiting room with several web processes."""

import threading
from datetime import timedelta
from itertools import accumulate

from django.db.models import F

from bookings.db import rows
from bookings.inventory import claims
from bookings.inventory.catalog import get_catalog
from bookings.inventory.releases import release
from bookings.models import Admission, Queue
from bookings.onsale import entrance, entries, pace, slots
from tests.helpers import make_show, new_buyer
from tests.onsale.processes import forking, race_processes
from tests.onsale.steps import ask, join, let_in
from tests.races.racing import PATIENCE_SECONDS, race
from tests.site.harness import wait_for

WAITING_FOR_US = "SELECT pid FROM pg_locks WHERE NOT granted AND transactionid = pg_current_xact_id()::xid"


def most_inside_at_once():
    changes = [(each.entered_at, 1) for each in Admission.objects.exclude(entered_at=None)]
    changes += [(each.ended_at, -1) for each in Admission.objects.exclude(ended_at=None)]
    return max(accumulate(change for _at, change in sorted(changes)))


def test_of_a_crowd_at_several_processes_exactly_the_first_are_let_in(sound, maybe_redis, monkeypatch):
    monkeypatch.setattr(entrance, "GRACE_SECONDS", 300)
    monkeypatch.setattr(pace, "GRACE_SECONDS", 300)
    show = make_show(rows="", standing=100, queue_capacity=5)

    def arrive(index):
        number = join(show)
        return number, entrance.visit(get_catalog(show.slug), buyer=f"buyer {index}", number=number).inside

    results = dict(race_processes(arrive, 64))
    inside = {number for number, let_in in results.items() if let_in}
    # With Redis, processes that fetch blocks at once leave gaps, and a gap keeps its slot for the grace.
    assert (len(results), inside) == (64, results.keys() & range(1, 6))
    assert Admission.objects.exclude(entered_at=None).count() == len(inside) > 0


def test_the_cap_is_never_exceeded_and_order_is_kept_while_shoppers_come_and_go(sound, settings, monkeypatch):
    settings.SNAPSHOT_SECONDS = 0.05
    monkeypatch.setattr(entrance, "GRACE_SECONDS", 300)
    monkeypatch.setattr(pace, "GRACE_SECONDS", 300)
    show = make_show(rows="", standing=100, queue_capacity=3)
    inside = forking.Value("i", 0)

    def count(change):
        with inside.get_lock():
            inside.value += change
            return inside.value

    def shop(index):
        buyer, number = new_buyer(), join(show)
        wait_for(
            lambda: entrance.visit(get_catalog(show.slug), buyer=buyer.id, number=number).inside, "a turn"
        )
        company = count(1)
        booking = ask(show, 1, buyer)
        # Leaving in the middle of a hold frees nothing yet.
        if index % 2:
            entrance.leave(show_id=show.id, buyer=buyer.id)
        count(-1)
        release(booking=booking)
        entrance.leave(show_id=show.id, buyer=buyer.id)
        return company

    assert max(race_processes(shop, 32)) <= 3
    assert most_inside_at_once() <= 3
    turns = list(Admission.objects.order_by("entered_at").values_list("turn", flat=True))
    assert sorted(turns) == list(range(1, 33))
    # Someone may walk in before an earlier turn only while a slot is being kept for that turn.
    assert all(turn - position <= 3 for position, turn in enumerate(turns))


def test_those_who_cannot_get_in_yet_wait_at_the_door_in_order_without_the_queues_lock(db, monkeypatch):
    show = make_show(rows="", standing=100, queue_capacity=1)
    let_in(show)
    numbers = [join(show) for _ in range(3)]
    # As when few have been answering, so that many are called for each slot.
    Queue.objects.update(called=numbers[-1])
    monkeypatch.setattr(entries, "try_to_enter", None)
    looks = [entrance.visit(get_catalog(show.slug), buyer=f"b{n}", number=n) for n in numbers[::-1] * 2]
    assert [each.position for each in looks] == [3, 2, 1] * 2
    assert Admission.objects.filter(entered_at=None).count() == 3


def test_someone_who_takes_over_a_slot_enters_after_it_was_given_up(db):
    show = make_show(rows="", standing=100, queue_capacity=1)
    first, number = let_in(show), join(show)
    assert not entrance.visit(get_catalog(show.slug), buyer="next", number=number).inside
    entrance.leave(show_id=show.id, buyer=first.id)
    # The look that finds the slot free is the one that takes it.
    assert entries.try_to_enter(entries.Entrant(get_catalog(show.slug), "next", number)).inside
    assert most_inside_at_once() == 1


def test_of_a_crowd_from_one_address_at_several_processes_exactly_its_share_is_let_in(sound, monkeypatch):
    monkeypatch.setattr(entrance, "SLOW_SECONDS", 3000)
    monkeypatch.setattr(slots, "idle_seconds", lambda _hold_seconds: 3000)
    show = make_show(rows="", standing=100, queue_capacity=10)

    def arrive(index):
        return entrance.visit(get_catalog(show.slug), buyer=f"jar {index}", number=join(show), ip_hash="one")

    race_processes(lambda index: arrive(index).inside, 40)
    for turn, buyer in Admission.objects.order_by("turn").values_list("turn", "buyer")[:10]:
        entrance.visit(get_catalog(show.slug), buyer=buyer, number=turn, ip_hash="one")
    assert Admission.objects.exclude(entered_at=None).count() == 5


def test_an_idle_slot_is_not_given_away_while_its_hold_is_uncommitted(sound, monkeypatch):
    show = make_show(rows="", standing=100, queue_capacity=1)
    buyer, number = let_in(show), join(show)
    Admission.objects.update(seen_at=F("seen_at") - timedelta(hours=1))
    take, has_slot = claims.take, threading.Event()

    def take_once_the_queue_waits(*args):
        has_slot.set()
        wait_for(lambda: rows.run(WAITING_FOR_US)[0], "the queue to wait for the hold")
        return take(*args)

    def knock():
        assert has_slot.wait(PATIENCE_SECONDS)
        return entrance.visit(get_catalog(show.slug), buyer="next", number=number).inside

    monkeypatch.setattr(claims, "take", take_once_the_queue_waits)
    assert race(lambda: ask(show, 1, buyer).status, knock) == ["held", False]

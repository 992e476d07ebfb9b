from collections import Counter
from datetime import timedelta
from itertools import permutations

import pytest
from django.test import override_settings
from django.utils import timezone

from bookings.inventory.cache import forget_all
from bookings.models import Queue, QueueCounter
from bookings.onsale import numbers
from bookings.onsale.pace import LATE_SECONDS
from tests.helpers import make_show
from tests.onsale.processes import race_processes
from tests.onsale.test_waiting_room import arrive, let_time_pass, positions, room_for
from tests.visitor import Visitor
from venues.models import Show


@pytest.fixture
def show(db):
    return make_show(rows="", standing=1)


def take(show, count):
    return [numbers.next_number(show.id) for _ in range(count)]


def take_part_of_a_block(show):
    """Join until Redis has at least two numbers left to give."""
    taken = take(show, 1)
    while QueueCounter.objects.get(show=show).issued < taken[-1] + 2:
        taken += take(show, 1)
    return taken


def age_the_block(server):
    (key,) = server.client.keys("*numbers:*")
    for field in {"at", "checked"} & set(server.client.hkeys(key)):
        server.client.hincrby(key, field, -60)


def test_one_after_another_the_numbers_leave_no_gaps(show, maybe_redis):
    assert take(show, 300) == list(range(1, 301))
    assert numbers.last_given(show.id) == 300


def test_a_rush_mostly_spares_postgresql(show, redis_server, django_assert_max_num_queries):
    with django_assert_max_num_queries(100):
        take(show, 1000)


def test_a_quiet_queue_leaves_no_gaps_even_after_a_burst_or_a_flush(show, redis_server):
    taken = take_part_of_a_block(show)
    while taken[-1] < QueueCounter.objects.get().issued or len(taken) < 12:
        age_the_block(redis_server)
        taken += take(show, 1)
    redis_server.flush()
    taken += take(show, 1)
    assert taken == list(range(1, len(taken) + 1))


def test_numbers_keep_their_order_across_flush_kill_and_a_restore_from_disk(show, redis_server):
    taken = take_part_of_a_block(show)
    redis_server.flush()
    taken += take_part_of_a_block(show)
    redis_server.save()
    taken += take(show, 1)
    redis_server.restart()
    assert redis_server.client.keys("*numbers:*")
    taken += take_part_of_a_block(show)
    redis_server.stop()
    taken += take(show, 3)
    redis_server.restart()
    taken += take(show, 3)
    assert taken == sorted(set(taken))
    assert numbers.last_given(show.id) == taken[-1]


@pytest.mark.parametrize("noticed_by", ["the status", "the next to join"])
def test_a_block_is_dropped_once_a_process_without_redis_has_overtaken_it(show, redis_server, noticed_by):
    take_part_of_a_block(show)
    with override_settings(REDIS_URL=""):
        (ahead,) = take(show, 1)
    if noticed_by == "the status":
        assert numbers.last_given(show.id) == ahead
    else:
        age_the_block(redis_server)
    assert take(show, 1) == [ahead + 1]


def test_a_block_that_is_stored_late_does_not_follow_a_later_one(show, redis_server, monkeypatch):
    reserve, later = numbers._reserve, []

    def reserve_and_stall(show_id, count):
        last = reserve(show_id, count)
        if count > 1:
            monkeypatch.setattr(numbers, "_reserve", reserve)
            # Another process, whose block of one is used up at once.
            later.append(reserve(show_id, 1))
            numbers.redis_store.run(numbers._STORE, numbers._keys(show_id), later[0], later[0], 1)
        return last

    monkeypatch.setattr(numbers, "_reserve", reserve_and_stall)
    while not later:
        take(show, 1)
    assert take(show, 1) == [later[0] + 1]


@pytest.mark.parametrize("since", ["their calls expired", "the opening was put back"])
def test_numbers_that_the_queue_passed_while_redis_was_away_are_not_given_out(db, redis_server, since):
    show = room_for(50)
    take_part_of_a_block(show)
    status = f"{show.get_absolute_url()}queue/status/"
    with override_settings(REDIS_URL=""):
        Visitor().get(status)
        if since == "their calls expired":
            let_time_pass(show, LATE_SECONDS + 60)
        else:
            Show.objects.update(sale_opens_at=timezone.now() + timedelta(minutes=5))
        Visitor().get(status)
    assert Visitor().open(show).status == 200


def test_the_queue_never_moves_back_when_redis_returns_and_the_opening_is_put_back(db, redis_server):
    show = room_for(50)
    take_part_of_a_block(show)
    status = f"{show.get_absolute_url()}queue/status/"
    with override_settings(REDIS_URL=""):
        Visitor().get(status)
    called = Queue.objects.get().called
    Show.objects.update(sale_opens_at=timezone.now() + timedelta(minutes=5))
    Visitor().get(status)
    assert Queue.objects.get().called == called


def test_processes_with_and_without_redis_never_repeat_a_number(transactional_db, redis_server, settings):
    show = make_show(rows="", standing=1)
    accidents = {300: redis_server.flush, 900: redis_server.kill}

    def join(index):
        if index in accidents:
            accidents[index]()
        return numbers.next_number(show.id)

    def prepare(process):
        settings.REDIS_URL = settings.REDIS_URL if process else ""

    taken = race_processes(join, 1200, prepare=prepare)
    assert len(set(taken)) == 1200
    assert max(taken) <= numbers.last_given(show.id) < take(show, 1)[0]


def test_a_place_survives_the_loss_of_redis_and_of_all_that_a_process_remembers(db, redis_server, settings):
    show = room_for(1)
    visitors = arrive(show, 4)
    assert positions(visitors, show) == [0, 1, 2, 3]
    redis_server.restart()
    forget_all()
    assert positions(visitors, show) == [0, 1, 2, 3]
    assert positions(arrive(show, 1), show)[0] > 3


@pytest.mark.parametrize("count", [1, 2, 7, 64, 257])
def test_the_shuffle_gives_each_turn_to_exactly_one_number(count):
    assert sorted(numbers.shuffled(index, count, "key") for index in range(count)) == list(range(count))


def chi_squared(seen, outcomes):
    expected = seen.total() / len(outcomes)
    return sum((seen[outcome] - expected) ** 2 / expected for outcome in outcomes)


def test_the_shuffle_is_uniform():
    """The bounds are those that a fair draw passes 999 times in 1,000. The keys are fixed."""
    orders = Counter(tuple(numbers.shuffled(n, 4, f"draw {key}") for n in range(4)) for key in range(1200))
    assert chi_squared(orders, list(permutations(range(4)))) < 49.7
    # In a crowd of a million, the first 2,000 to come land evenly over its twentieths.
    landed = Counter(numbers.shuffled(n, 1_000_000, "draw") // 50_000 for n in range(2000))
    assert chi_squared(landed, range(20)) < 43.8


def test_a_rush_from_several_processes_leaves_no_gaps(transactional_db, redis_server):
    show = make_show(rows="", standing=1)
    taken = race_processes(lambda _index: numbers.next_number(show.id), 600)
    # Only a fetch that stalls for half a second can waste a block.
    assert len(set(taken)) == 600
    assert max(taken) <= 600 + numbers.LARGEST_BLOCK

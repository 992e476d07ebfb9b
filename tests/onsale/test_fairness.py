"""Promise 5 through the pages, on a clock that the tests move."""

import heapq
import random
from datetime import timedelta
from itertools import count, takewhile

import pytest
from django.db.models import F
from django.utils import timezone

from bookings.audit import run_audit
from bookings.inventory.catalog import get_catalog
from bookings.models import Admission, Queue
from bookings.onsale import entrance, entries, pace
from bookings.onsale.pace import GRACE_SECONDS, SLOW_SECONDS
from bookings.onsale.spots import NumberSpent
from tests.helpers import new_buyer
from tests.onsale.steps import join
from tests.onsale.test_waiting_room import arrive, finish, position, positions, room_for
from tests.visitor import Visitor
from venues.models import Show

_hosts = count(1)


@pytest.fixture(autouse=True)
def on_the_clock(clock, settings):
    settings.SNAPSHOT_SECONDS = 0
    yield
    assert run_audit().breaches == []


def from_address(show, how_many, address=None):
    """With no address, each has their own."""
    visitors = [Visitor(REMOTE_ADDR=address or f"198.51.100.{next(_hosts) % 250}") for _ in range(how_many)]
    positions(visitors, show)
    return visitors


def leave(visitor, show):
    visitor.submit(visitor.open(show), "leave")


def knock(show, number):
    return entrance.visit(get_catalog(show.slug), buyer=f"buyer {number}", number=number)


def looks_of_a_slow_tab(clock, show, *, every, step):
    """What the first who has to wait is told, up to their entry. The others look, and shop, for a `step`."""
    size = show.queue_capacity
    numbers = [join(show) for _ in range(size + 1 + 4 * every // step * size)]
    slow, inside, told = numbers.pop(size), [], []
    while not told or told[-1]:
        for number in inside:
            entrance.leave(show_id=show.id, buyer=f"buyer {number}")
        inside = list(takewhile(lambda number: knock(show, number).inside, numbers))
        del numbers[: len(inside)]
        assert len(inside) <= size
        if clock.seconds % every == 0:
            told.append(knock(show, slow).position)
        clock.seconds += step
    return told


def test_a_background_tab_keeps_its_turn_and_is_in_at_its_next_look(clock):
    assert looks_of_a_slow_tab(clock, room_for(5), every=60, step=10) == [1, 0]


def test_where_one_slot_is_too_much_to_keep_for_a_call_a_background_tab_keeps_it_once_seen(clock):
    assert looks_of_a_slow_tab(clock, room_for(2), every=60, step=20) == [1, 1, 0]


def test_a_tab_that_looks_still_more_rarely_is_waited_for_longer(clock):
    assert looks_of_a_slow_tab(clock, room_for(1), every=120, step=30) == [1, 1, 1, 0]


def test_the_limit_per_minute_saves_up_for_a_background_tab_and_lets_others_go_on(clock):
    show = room_for(8, queue_per_minute=2)
    first, slow, third, fourth = (join(show) for _ in range(4))
    assert knock(show, first).inside
    clock.seconds = 20
    assert knock(show, slow).position == 1
    for clock.seconds, is_let_in in ((40, False), (61, True)):
        assert knock(show, third).inside == is_let_in
    assert [knock(show, number).inside for number in (fourth, slow)] == [False, True]


def test_a_call_that_is_never_answered_gives_up_its_slot_in_the_end(clock):
    show = room_for(5)
    *inside, _gone, seventh = arrive(show, 7)
    finish(inside[0], show)
    assert position(seventh, show) == 1
    clock.seconds += SLOW_SECONDS - 1
    assert positions([*inside[1:], seventh], show) == [0, 0, 0, 0, 1]
    clock.seconds += 3
    assert position(seventh, show) == 0


def test_one_address_gets_half_the_shop_and_others_do_not_wait_for_the_rest_of_its_people():
    show = room_for(5)
    jars = from_address(show, 20, "203.0.113.7")
    assert positions([*jars[:5], jars[-1]], show) == [0, 0, 0, 1, 2, 17]
    assert "Many people on your network" in jars[3].open(show).text
    assert positions(from_address(show, 2), show) == [0, 0]


def test_holding_a_ticket_gets_an_address_no_more_slots():
    show = room_for(5)
    jars = from_address(show, 4, "203.0.113.7")
    for jar in jars[:3]:
        assert jar.submit(jar.open(show), "quantity").state == "held"
    assert position(jars[3], show) == 1


def test_the_queue_soon_reaches_someone_behind_many_from_one_address():
    show = room_for(5, queue_paused=True)
    *jars, last = (join(show) for _ in range(31))
    Show.objects.update(queue_paused=False)
    catalog, answered = get_catalog(show.slug), 0
    for _round in range(4):
        called = knock(show, last).status.called
        for number in jars[answered:called]:
            entrance.visit(catalog, buyer=f"jar {number}", number=number, ip_hash="one")
        answered = called
    assert knock(show, last).inside
    assert Admission.objects.filter(ip_hash="one").exclude(entered_at=None).count() == 3


def test_a_school_behind_one_address_all_get_in_and_in_order():
    show = room_for(4)
    school = from_address(show, 5, "203.0.113.7")
    while len(school) > 2:
        finish(school.pop(0), show)
        assert [bool(place) for place in positions(school[::-1], show)] == [True] * (len(school) - 2) + [
            False
        ] * 2


@pytest.mark.parametrize(
    ("holds", "factor", "address", "inside"),
    [
        (100, 1, "203.0.113.7", 3),
        (2, 1, "203.0.113.7", 2),
        (None, 1, "203.0.113.7", 6),
        (100, 2, "203.0.113.7", 6),
        (100, 1, "127.0.0.1", 6),
    ],
)
def test_the_share_follows_the_other_limits_per_address(settings, holds, factor, address, inside):
    settings.ADDRESS_LIMIT_FACTOR = factor
    show = room_for(6, max_holds_per_address=holds)
    assert positions(from_address(show, 7, address), show).count(0) == inside


def test_an_idle_slot_comes_free_early_and_its_holder_is_next_but_only_once(clock):
    show = room_for(1)
    idler, second, third = arrive(show, 3)
    clock.seconds += SLOW_SECONDS + 1
    assert positions([second, idler], show) == [0, 1]
    assert "You will still get your turn" in idler.open(show).text
    finish(second, show)
    assert positions([third, idler], show) == [2, 0]
    clock.seconds += SLOW_SECONDS + 1
    assert position(third, show) == 0
    assert "Your earlier turn is over" in idler.open(show).text


def test_no_one_is_idle_while_no_one_waits(clock):
    show = room_for(1)
    (alone,) = arrive(show, 1)
    page = alone.open(show)
    clock.seconds += 290
    alone.get(f"{show.get_absolute_url()}queue/status/")
    assert alone.submit(page, "quantity").state == "held"


def test_an_open_page_counts_down_and_keeps_its_slot_for_the_whole_time(clock):
    show = room_for(1)
    first, second = arrive(show, 2)
    page = first.open(show)
    assert "Time left to choose: 5:00" in page.text

    def stay():
        return first.client.post(f"{show.get_absolute_url()}queue/stay/", page.forms["leave"].values)

    for clock.seconds in (60, 120, 180, 240, 299):
        assert (position(second, show), stay().status_code) == (1, 204)
    assert "Time left to choose: 0:01" in first.open(show).text
    clock.seconds = 300
    assert (stay().status_code, position(second, show)) == (410, 0)


def test_a_released_hold_keeps_the_turn_and_holding_again_does_not_make_it_longer(clock):
    show = room_for(1, hold_seconds=600)
    first, second = arrive(show, 2)
    held = first.submit(first.open(show), "quantity")
    for clock.seconds in (400, 590):
        first.submit(held, "release")
        assert position(second, show) == 1
        page = first.open(show)
        assert f'data-seconds="{600 - clock.seconds}"' in page.html
        held = first.submit(page, "quantity")
    clock.seconds = 700
    assert position(second, show) == 1
    first.submit(held, "release")
    assert position(second, show) == 0


def raise_the_size_and_limit_the_pace(show):
    """Four wait behind one. Returns their numbers, and the catalog from before the change."""
    numbers, stale = [join(show) for _ in range(5)], get_catalog(show.slug)
    assert knock(show, numbers[0]).inside
    Show.objects.update(queue_capacity=8, queue_per_minute=2, version=F("version") + 1)
    return numbers[1:], stale


def test_order_holds_when_both_limits_change_and_a_process_still_knows_the_old_ones(clock):
    show = room_for(1)
    numbers, stale = raise_the_size_and_limit_the_pace(show)
    last, entered = numbers[-1], []
    assert not entries.try_to_enter(entries.Entrant(stale, f"buyer {last}", last)).inside
    while numbers:
        clock.seconds += 10
        entered += [number for number in numbers[::-1] if knock(show, number).inside]
        numbers = [number for number in numbers if number not in entered]
    assert (entered, clock.seconds >= 90) == ([2, 3, 4, 5], True)


def test_the_audit_sees_a_later_turn_take_an_earlier_ones_slot(clock, monkeypatch):
    show = room_for(1)
    numbers, _stale = raise_the_size_and_limit_the_pace(show)
    knock(show, numbers[0])
    clock.seconds += 1
    with monkeypatch.context() as patch:
        patch.setattr(pace, "refill", lambda *_args, **_kwargs: 100)
        patch.setattr(pace, "to_call", lambda *_args, **_kwargs: 100)
        assert knock(show, numbers[-1]).inside
    clock.seconds += 1
    assert not knock(show, numbers[0]).inside
    (breach,) = run_audit().breaches
    assert (breach.promise, "Turn 2 of" in breach.message, "turn 5 had" in breach.message) == (5, True, True)
    Admission.objects.all().delete()


@pytest.mark.parametrize("change", [{"queue_capacity": 1}, {"queue_per_minute": 1}])
def test_a_lower_limit_that_takes_away_a_kept_slot_is_no_breach(clock, change):
    show = room_for(3)
    first, _second, third = (join(show) for _ in range(3))
    assert not knock(show, join(show)).inside
    clock.seconds += 1
    assert knock(show, third).inside
    clock.seconds += 1
    Show.objects.update(**change)
    for clock.seconds in (3, 4):
        assert knock(show, first).position == 1


@pytest.mark.parametrize("limits", [{}, {"queue_per_minute": 6}])
def test_the_queue_goes_on_when_the_clock_steps_back(clock, limits):
    clock.seconds = 1000
    show = room_for(1, sale_opens_at=timezone.now() - timedelta(seconds=100), **limits)
    first, _gone, third = arrive(show, 3)
    page = first.open(show)
    clock.seconds -= 90
    assert first.pay(first.submit(page, "quantity")).state == "confirmed"
    for _look in range((GRACE_SECONDS + 10) // 3 + 1):
        last = position(third, show)
        clock.seconds += 3
    assert last == 0


def test_a_clock_that_steps_back_to_before_the_opening_keeps_the_draw_and_lengthens_no_turn(clock):
    clock.seconds = 1000
    show = room_for(1, sale_opens_at=timezone.now())
    visitors, key = arrive(show, 3), Queue.objects.get().draw_key
    clock.seconds -= 90
    assert positions(visitors[1:], show) == [1, 2]
    assert Queue.objects.get().draw_key == key
    assert Admission.objects.get().expires_at == timezone.now() + timedelta(minutes=5)


def test_the_position_is_called_at_most_and_no_one_waits_for_those_who_left():
    show = room_for(5)
    *inside, last = arrive(show, 9)
    for visitor in inside[5:]:
        leave(visitor, show)
    assert "Your place in the queue at most 4" in last.open(show).text
    finish(inside[0], show)
    assert position(last, show) == 0


def test_a_number_that_was_given_up_cannot_be_used():
    show = room_for(1)
    number, buyer = join(show), new_buyer()
    entrance.leave(show_id=show.id, buyer=buyer.id, turn=number)
    with pytest.raises(NumberSpent):
        entrance.visit(get_catalog(show.slug), buyer=buyer.id, number=number)


@pytest.mark.parametrize(
    ("seed", "seconds"), [(0, 30), *(pytest.param(seed, 400, marks=pytest.mark.soak) for seed in range(1, 7))]
)
def test_a_random_crowd_under_changing_limits_overtakes_no_one(clock, seed, seconds):
    """The audit at the end is the check, and it must raise no false alarm either."""
    chance, show = random.Random(seed), room_for(5, queue_per_minute=30 if seed % 2 else None)
    catalog, numbers = get_catalog(show.slug), [join(show) for _ in range(10 + seconds // 6)]
    pauses = {number: chance.choice([4, 4, 4, 20, 60, 130]) for number in numbers}
    addresses = {number: chance.choice(["school", str(number)]) for number in numbers}
    events = sorted((chance.uniform(0, pauses[number]), number, "look") for number in numbers)
    while events and events[0][0] < seconds:
        clock.seconds, number, step = heapq.heappop(events)
        buyer, pause = f"buyer {number}", pauses[number]
        if chance.random() < 0.01:
            limits = {"queue_capacity": chance.choice([3, 5, 10]), "queue_paused": chance.random() < 0.1}
            Show.objects.update(**limits, version=F("version") + 1)
        if step == "leave" or chance.random() < 0.01:
            entrance.leave(show_id=show.id, buyer=buyer, turn=number)
            continue
        try:
            if entrance.visit(catalog, buyer=buyer, number=number, ip_hash=addresses[number]).inside:
                step, pause = chance.choice([("leave", 5), ("leave", 10), ("leave", 20), ("look", 100)])
        except NumberSpent:
            continue
        heapq.heappush(events, (clock.seconds + pause, number, step))
    assert Admission.objects.exclude(entered_at=None).count() > 3

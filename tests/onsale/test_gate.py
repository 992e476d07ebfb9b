from collections import Counter
from contextlib import suppress
from datetime import timedelta

import pytest
from django.db import connection
from django.db.models.functions import Now
from django.test.utils import CaptureQueriesContext

from bookings import redis_store
from bookings.errors import SeatsTaken, SoldOut
from bookings.inventory.availability import gate_key, get_availability
from bookings.inventory.catalog import get_catalog
from bookings.inventory.releases import release
from bookings.models import Booking, Place
from bookings.onsale import gate, requests
from bookings.orders.limits import OverLimit
from tests.helpers import hold_standing, make_show, new_buyer, place
from tests.onsale.processes import race_processes
from tests.onsale.steps import ask, buyer_at
from tests.site.harness import wait_for
from tests.visitor import Visitor

pytestmark = pytest.mark.usefixtures("audited")


@pytest.fixture
def time_stands_still(settings, monkeypatch):
    """Nothing heals or is forgotten merely because the test is slow."""
    settings.SNAPSHOT_SECONDS = 3600
    monkeypatch.setattr(gate, "COUNT_SECONDS", 3600)
    monkeypatch.setattr(gate, "REPEAT_SECONDS", 3600)
    monkeypatch.setattr(gate, "SEAT_REPEAT_SECONDS", 3600)


def floor(places, **fields):
    return make_show(rows="", standing=places, **fields)


def outcome(show, quantity=1):
    try:
        ask(show, quantity)
    except SoldOut as refusal:
        return "turned away" if refusal.zone_id is None else "sold out"
    return "held"


def close_the_gate(show):
    get_availability(show.id, fresh=True)
    outcome(show)
    assert outcome(show) == "turned away"


@pytest.mark.parametrize("redis", ["up", "absent", "flushed, then killed"])
def test_of_5000_buyers_for_100_places_exactly_100_win(transactional_db, request, settings, redis):
    settings.SNAPSHOT_SECONDS = 1
    server = None if redis == "absent" else request.getfixturevalue("redis_server")
    accidents = {30: server.flush, 70: server.kill} if redis == "flushed, then killed" else {}
    show = floor(100)

    def buyer(index):
        if index in accidents:
            accidents[index]()
        return type(ask(show, 1, buyer_at(f"address {index}"))).__name__

    assert Counter(race_processes(buyer, 5000)) == {"Booking": 100, "SoldOut": 4900}
    assert (Booking.objects.count(), Place.objects.filter(status="held").count()) == (100, 100)
    if server:
        assert (server.process.poll() is not None) == bool(accidents)


def test_a_request_that_the_gate_turns_away_runs_no_sql(maybe_redis, time_stands_still):
    show, visitor = floor(1), Visitor()
    page = visitor.open(show)
    ask(show)
    close_the_gate(show)
    with CaptureQueriesContext(connection) as queries:
        answer = visitor.submit(page, "quantity")
    assert (answer.status, "Sold out" in answer.text, list(queries)) == (409, True, [])


def test_a_request_for_a_seat_that_is_gone_runs_no_sql_until_it_comes_back(
    time_stands_still, django_assert_num_queries, django_capture_on_commit_callbacks
):
    show, holder = make_show(), new_buyer()
    wanted = {"catalog": get_catalog(show.slug), "place_ids": [place(show, "A1").id], "returning": False}
    booking = requests.ask_for_seats(buyer=holder, **wanted)
    with pytest.raises(SeatsTaken):
        requests.ask_for_seats(buyer=new_buyer(), **wanted)
    with django_assert_num_queries(0), pytest.raises(SeatsTaken):
        requests.ask_for_seats(buyer=new_buyer(), **wanted)
    assert requests.ask_for_seats(buyer=holder, **wanted) == booking
    with django_capture_on_commit_callbacks(execute=True):
        release(booking=booking)
    assert requests.ask_for_seats(buyer=new_buyer(), **wanted) != booking


def test_the_gate_does_not_repeat_a_no_for_a_seat_whose_hold_is_about_to_end(time_stands_still):
    show = make_show()
    wanted = {"catalog": get_catalog(show.slug), "place_ids": [place(show, "A1").id], "returning": False}
    requests.ask_for_seats(buyer=new_buyer(), **wanted)
    Booking.objects.update(expires_at=Now() + timedelta(seconds=0.9))
    with suppress(SeatsTaken):
        requests.ask_for_seats(buyer=(next_buyer := new_buyer()), **wanted)
    wait_for(Booking.objects.filter(expires_at__lte=Now()).exists, "the deadline")
    assert requests.ask_for_seats(buyer=next_buyer, **wanted).buyer == next_buyer.id


def test_a_count_split_over_several_keys_sells_to_the_last_place(redis_server, time_stands_still):
    show = floor(gate.SHARD_FROM + 3, max_tickets=50)
    assert [outcome(show, 47) for _ in range(21)] == ["held"] * 21
    shards = redis_server.client.mget(redis_server.client.keys(f"*{gate_key(show.id)}:[0-9]*"))
    assert (len(shards), sum(map(int, shards))) == (gate.SHARDS, 16)
    assert [outcome(show, size) for size in (17, 15, 2, 1, 1)] == ["turned away", "held"] * 2 + [
        "turned away"
    ]
    assert not Place.objects.filter(status="free").exists()


def test_a_count_that_is_too_high_sells_nothing_and_comes_down(redis_server, time_stands_still):
    show = floor(3)
    ask(show)
    hold_standing(show, 2)
    assert [outcome(show) for _ in range(3)] == ["sold out", "sold out", "turned away"]


def test_a_count_that_is_too_low_heals_by_itself(redis_server, monkeypatch):
    monkeypatch.setattr(gate, "COUNT_SECONDS", 0.2)
    show = floor(1)
    # As a process does that dies between the gate and its claim.
    with gate.for_quantity(show.id, "lost", list(get_catalog(show.slug).zones), 1):
        pass
    wait_for(lambda: outcome(show) == "held", "the count to heal")


def test_a_request_refused_for_another_reason_gives_its_count_back(redis_server, time_stands_still):
    show = floor(2, max_per_person=1)
    with pytest.raises(OverLimit):
        ask(show, 2)
    assert [outcome(show) for _ in range(3)] == ["held", "held", "turned away"]


@pytest.mark.parametrize("accident", ["flush", "restart"])
def test_the_count_is_rebuilt_from_postgresql(redis_server, time_stands_still, accident):
    show = floor(3)
    ask(show, 2)
    getattr(redis_server, accident)()
    assert [outcome(show, size) for size in (2, 1, 1)] == ["turned away", "held", "turned away"]


def test_a_double_click_for_the_last_place_never_loses_to_itself(transactional_db, maybe_redis, settings):
    settings.SNAPSHOT_SECONDS = 1
    show, buyer = floor(1), new_buyer()
    answers = race_processes(lambda _click: ask(show, 1, buyer).id, 32)
    assert set(answers) == {Booking.objects.get().id}


def test_a_holder_can_change_their_hold_on_a_sold_out_show(maybe_redis, time_stands_still):
    show, buyer = floor(3), new_buyer()
    booking = ask(show, 3, buyer)
    if maybe_redis:
        # It forgets that it let this buyer through.
        maybe_redis.flush()
    close_the_gate(show)
    assert ask(show, 3, buyer) == booking
    assert ask(show, 2, new_buyer(buyer)).places.count() == 2


def test_a_released_place_is_for_sale_at_once(
    maybe_redis, time_stands_still, django_capture_on_commit_callbacks
):
    show = floor(1)
    booking = ask(show)
    close_the_gate(show)
    with django_capture_on_commit_callbacks(execute=True):
        release(booking=booking)
    assert outcome(show) == "held"


def test_an_expired_place_is_for_sale_at_once(maybe_redis, time_stands_still):
    show = floor(1)
    hold_standing(show, 1)
    Booking.objects.update(expires_at=Now() + timedelta(seconds=0.5))
    get_availability(show.id, fresh=True)
    # Normally both lose, and the second is turned away. On a very slow machine the deadline comes first.
    early = [outcome(show), outcome(show)]
    wait_for(Booking.objects.filter(expires_at__lte=Now() - timedelta(seconds=0.1)).exists, "the deadline")
    assert [*early, outcome(show)].count("held") == 1


def test_a_redis_that_hangs_is_waited_for_once_and_then_skipped(redis_server, monkeypatch, caplog):
    monkeypatch.setattr(redis_store, "TIMEOUT_SECONDS", 0.05)
    monkeypatch.setattr(redis_store, "REST_SECONDS", 3600)
    calls, script = [], redis_store._script
    show = floor(2)
    with redis_server.frozen(), monkeypatch.context() as patch:
        patch.setattr(redis_store, "_script", lambda *args: calls.append(args) or script(*args))
        assert [outcome(show) for _ in range(3)] == ["held", "held", "sold out"]
    assert (len(calls), caplog.messages) == (1, ["Doing without Redis for 3600 s: TimeoutError"])

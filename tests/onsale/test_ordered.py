import os
import signal
from collections import Counter
from dataclasses import replace
from functools import partial

import pytest
from django.db.models.functions import Now

from bookings.inventory import claims
from bookings.models import Admission, Booking, PlaceRequest
from bookings.onsale import ordered
from tests.helpers import buy, hold_seats, make_show, new_buyer, pass_deadline
from tests.onsale.processes import in_a_process, race_processes
from tests.onsale.steps import ask, buyer_at, let_in
from tests.orders.steps import add, left, make_code
from tests.races.racing import race
from tests.site.harness import wait_for

ROWS = "ABCDEFGHIJKLMNOPQRST"


def pairs(rows=ROWS, **fields):
    """Each row seats one pair, so the better seats are simply the earlier row."""
    return make_show(rows=rows, per_row=2, ordered_allocation=True, **fields)


def answers():
    """In order of arrival: the row given, or the refusal."""
    return [
        request.booking.places.first().seat.row if request.booking else request.answer
        for request in PlaceRequest.objects.order_by("id")
    ]


def ask_and_poll(show, quantity, buyer=None):
    """As the page does: whoever looks may become the writer."""
    waiting = PlaceRequest.objects.filter(id=ask(show, quantity, buyer), status="waiting")
    wait_for(lambda: ordered.serve_batch(show.id) < 0 or not waiting.exists(), "an answer")
    return "answered"


def test_requests_from_several_processes_get_seats_in_order_of_arrival(sound, maybe_redis, monkeypatch):
    monkeypatch.setattr(ordered, "BATCH", 7)
    show = pairs()
    results = race_processes(lambda _index: ask_and_poll(show, 2), 60)
    given = answers()
    assert Counter(results) - Counter(SoldOut=60) == {"answered": len(given)}
    assert given == [*ROWS, *["Sold out: no places remain."] * (len(given) - len(ROWS))]


def test_behind_a_waiting_room_racing_double_clicks_are_served_once_and_only_for_those_let_in(sound):
    show = pairs(queue_capacity=10)
    buyers = [buyer for _ in range(10) for buyer in (let_in(show), new_buyer())]
    race_processes(lambda index: ask_and_poll(show, 2, buyers[index // 2]), 40)
    assert sorted(Booking.objects.values_list("buyer", flat=True)) == sorted(each.id for each in buyers[::2])
    rows = [answer for answer in answers() if "not your turn" not in answer]
    assert list(dict.fromkeys(rows)) == list(ROWS[:10])
    deadlines = dict(Booking.objects.values_list("buyer", "expires_at"))
    assert dict(Admission.objects.values_list("buyer", "expires_at")) == deadlines


def test_the_limits_hold_within_one_batch(audited):
    show, regular = pairs(max_per_person=2, max_holds_per_address=2), new_buyer()
    ask(show, 2, regular)
    ordered.serve_requests()
    buy(Booking.objects.get())
    for buyer in (buyer_at("school"), new_buyer(regular), buyer_at("school"), buyer_at("school")):
        ask(show, 2, buyer)
    ask(show, 3)
    ask(show, 2)
    assert ordered.serve_batch(show.id) == 6
    limit = "This show is limited to 2 tickets per person."
    crowded = "Too many tickets are being held from your network. Please try again in a few minutes."
    assert answers() == ["A", "B", f"{limit} You already have 2.", "C", crowded, limit, "D"]


def test_after_a_writer_is_killed_mid_batch_no_request_is_lost_or_served_twice(sound, monkeypatch):
    monkeypatch.setattr(ordered, "BATCH", 5)
    show = pairs()
    for _ in range(18):
        ask(show, 2)
    take = claims.take_for_each

    def take_and_freeze(owners):
        take(owners)
        os.kill(os.getpid(), signal.SIGSTOP)

    def write():
        ordered.serve_batch(show.id)
        claims.take_for_each = take_and_freeze
        ordered.serve_batch(show.id)

    with in_a_process(write) as (writer, _result):
        assert os.WIFSTOPPED(os.waitpid(writer.pid, os.WUNTRACED)[1])
        ask(show, 2)
        assert (ordered.serve_batch(show.id), Booking.objects.count()) == (0, 5)
    ask_and_poll(show, 2)
    assert (answers(), Booking.objects.count()) == (list(ROWS), 20)


def once_the_batch_has(monkeypatch, owner, step, accident):
    """Have `accident` happen just after the writer's first call of `step`."""
    real = getattr(owner, step)

    def step_then_accident(*args):
        monkeypatch.setattr(owner, step, real)
        result = real(*args)
        accident()
        return result

    monkeypatch.setattr(owner, step, step_then_accident)


def test_a_hold_that_runs_out_in_the_middle_of_a_batch_does_not_break_it(audited, monkeypatch):
    show = pairs("AB")
    ask_and_poll(show, 2)
    ask(show, 2)
    once_the_batch_has(monkeypatch, ordered, "expire_all_of", lambda: pass_deadline(Booking.objects.get()))
    assert ordered.serve_batch(show.id) == 1
    assert answers()[1] == "B"


@pytest.mark.parametrize("then_a_change", [False, True])
def test_an_admission_that_runs_out_in_the_middle_of_a_batch_costs_no_one_else(
    audited, monkeypatch, then_a_change
):
    show = pairs(queue_capacity=5)
    slow, other = let_in(show), let_in(show)
    ask(show, 2, slow), ask(show, 2, other)
    if then_a_change:
        ask(show, 1, other)
    admitted = ordered.admissions.admitted

    def time_out_after_the_first_look(*args, **options):
        # Starting again rolls this back, which the passing of time would not be.
        found = admitted(*args, **options) - ({slow.id} if looks else set())
        looks.append(Admission.objects.filter(buyer=slow.id).update(expires_at=Now()))
        return found

    looks = []
    monkeypatch.setattr(ordered.admissions, "admitted", time_out_after_the_first_look)
    ordered.serve_batch(show.id)
    refused, *served = answers()
    assert ("not your turn" in refused, served) == (True, ["A"] * (1 + then_a_change))


def test_the_last_of_a_buyers_waiting_requests_stands_and_only_a_repeat_is_stored_once(audited):
    show, buyer = make_show(ordered_allocation=True), new_buyer()
    stored = [ask(show, quantity, buyer) for quantity in (2, 2, 4, 2, 2, 4, 2)]
    ordered.serve_requests()
    assert (len(set(stored)), Booking.objects.get().places.count()) == (5, 2)


def test_the_uses_of_a_code_go_to_the_earliest_requests_even_from_an_overdue_hold(audited):
    show, code = pairs(), make_code(uses=3, percent_off=20)
    pass_deadline(add(hold_seats(make_show(), "A1", "A2"), code=code))
    for given in (None, code, None, code, code):
        ask(show, 2, replace(new_buyer(), code=given))
    ordered.serve_requests()
    totals = [request.booking.total_minor for request in PlaceRequest.objects.order_by("id")]
    assert (answers(), totals, left(code)) == (list("ABCDE"), [5000, 4000, 5000, 4500, 5000], 0)


def test_the_same_request_again_with_a_code_gets_the_discount(audited):
    show, buyer = pairs(), new_buyer()
    ask(show, 2, buyer)
    ask(show, 2, replace(buyer, code=make_code(percent_off=20)))
    ordered.serve_requests()
    assert Booking.objects.get().total_minor == 4000


def test_the_batches_of_several_shows_share_a_codes_uses_without_deadlock(sound):
    shows, code = [pairs("ABCDEF") for _ in range(3)], make_code(uses=20, percent_off=20)
    for show in shows * 6:
        ask(show, 2, replace(new_buyer(), code=code))
    assert race(*[partial(ordered.serve_batch, show.id) for show in shows]) == [6, 6, 6]
    assert (Booking.objects.filter(lines__code=code).count(), left(code)) == (20, 0)

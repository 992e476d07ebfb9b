import base64
import json
import re
import time
from functools import partial
from html import unescape

import altcha
import pytest
from django.db import OperationalError

from bookings.onsale import numbers, proof
from bookings.onsale.room import Phase, QueueStatus
from bookings.views import queue
from tests.helpers import make_show
from tests.races.racing import race
from tests.visitor import Visitor
from venues.models import Show

pytestmark = pytest.mark.django_db


@pytest.fixture(autouse=True)
def easy_puzzles(monkeypatch):
    monkeypatch.setattr(proof, "MOST_TRIES", 5)


@pytest.fixture
def show():
    return make_show(rows="", standing=10, queue_capacity=1, queue_proof_of_work=True)


def solve(challenge):
    challenge = altcha.Challenge.from_dict(json.loads(challenge))
    return altcha.Payload(challenge, altcha.solve_challenge(challenge)).to_base64()


def challenge_on(page):
    return unescape(re.search(r'data-challenge="(.*?)"', page.html)[1])


def join(visitor, show, solution=None):
    page = visitor.open(show)
    return visitor.submit(page, "proof", solution=solve(challenge_on(page)) if solution is None else solution)


def rewritten(solution, change=lambda payload: None):
    payload = json.loads(base64.b64decode(solution))
    change(payload)
    return base64.b64encode(json.dumps(payload, indent=1).encode()).decode()


def test_no_number_is_given_before_the_proof_and_no_proof_is_asked_after(show):
    first, second = Visitor(), Visitor()
    assert "This needs JavaScript" in first.open(show).text
    assert numbers.last_given(show.id) == 0
    assert "quantity" in join(first, show).forms
    assert join(second, show).main["data-position"] == "1"
    assert ("quantity" in first.open(show).forms, second.open(show).main["data-position"]) == (True, "1")


def test_those_already_waiting_are_not_asked_when_staff_turn_it_on():
    show = make_show(queue_capacity=1, queue_paused=True)
    visitor = Visitor()
    visitor.open(show)
    Show.objects.update(queue_proof_of_work=True)
    assert visitor.open(show).main["data-position"] == "1"
    assert "proof" in Visitor().open(show).forms


def test_a_solution_works_once_however_it_is_spelt(show):
    solution = solve(proof.new_challenge(show_id=show.id))
    answers = [join(Visitor(), show, each) for each in (solution, solution, rewritten(solution))]
    assert [page.status for page in answers] == [200, 400, 400]
    assert (answers[1].response["Refresh"], numbers.last_given(show.id)) == ("3", 1)


@pytest.mark.django_db(transaction=True)
def test_of_many_who_bring_one_solution_at_once_exactly_one_passes():
    redeem = partial(proof.redeem, show_id=1, solution=solve(proof.new_challenge(show_id=1)))
    assert race(*[redeem] * 20).count(None) == 1


def test_a_solution_is_for_one_show_and_expires(show, monkeypatch):
    assert join(Visitor(), show, solve(proof.new_challenge(show_id=show.id + 1))).status == 400
    solution, later = solve(proof.new_challenge(show_id=show.id)), time.time() + proof.VALID_SECONDS + 1
    monkeypatch.setattr(time, "time", lambda: later)
    with pytest.raises(proof.NotProved):
        proof.redeem(show_id=show.id, solution=solution)


def test_nonsense_and_altered_solutions_get_no_number(show):
    good = solve(proof.new_challenge(show_id=show.id))
    changes = [
        lambda payload: payload["solution"].update(derivedKey="00" * 32),
        lambda payload: payload["solution"].update(derivedKey=None),
        lambda payload: payload["challenge"]["parameters"].update(nonce="00"),
        lambda payload: payload["challenge"].update(signature=7),
        lambda payload: payload["challenge"].update(parameters=[]),
        lambda payload: payload.update(solution="x"),
    ]
    for bad in ["", "é\0", "bnVsbA==", "A" * 5000, *(rewritten(good, change) for change in changes)]:
        assert join(Visitor(), show, bad).status == 400, bad
    assert numbers.last_given(show.id) == 0


def test_the_pauses_grow_with_the_position_but_stay_short_for_the_next_batch():
    def steps(capacity, **status):
        return queue.pauses(QueueStatus(Phase.OPEN, **status), Show(queue_capacity=capacity))

    assert steps(100) == [(0, 3), (11, 8), (101, 20)]
    assert steps(100, per_second=1) == [(0, 3), (33, 8), (101, 20), (161, 40), (241, 60)]


def test_the_waiting_page_tries_again_when_the_database_is_away(show, client, monkeypatch):
    def away(slug):
        raise OperationalError("the database system is starting up")

    monkeypatch.setattr(queue, "catalog_or_404", away)
    page, status = (client.get(f"{show.get_absolute_url()}queue/{end}") for end in ("", "status/"))
    assert (page.status_code, page["Refresh"], status.status_code) == (503, "8", 503)

"""A write that is sent twice happens once, and gets one answer."""

from datetime import timedelta

import pytest
from django.db import OperationalError
from django.db.models import F
from django.utils import timezone

from bookings.api import endpoints, replays
from bookings.models import ApiAnswer, Booking, BookingEvent, Code, LedgerEntry, Payment, Scan, Ticket
from bookings.upkeep.cleanup import prune
from tests.api.steps import Program, operations, seat_ids
from tests.helpers import hold_seats, make_show
from tests.orders.steps import make_code
from tests.races.racing import race
from tests.seasons.steps import make_series

pytestmark = pytest.mark.django_db

PERSON = {"name": "Ann Example", "email": "ann@example.com"}


def of_hold(end, **body):
    return lambda api, show: (f"holds/{api.hold(show, 'A1')['reference']}/{end}/", body)


def of_sale(ask):
    def write(api, show):
        sale = api.sell(show, "A1")
        return ask(show, sale["reference"], sale["tickets"][0])

    return write


# By endpoint. The holds take the last places, so that a repeat could lose to itself.
WRITES = {
    "hold seats": lambda api, show: ("holds/", {"show": show.slug, "seats": seat_ids(show, "A1")}),
    "hold best": lambda api, show: ("holds/", {"show": make_show(rows="A", per_row=2).slug, "quantity": 2}),
    "hold standing": lambda api, show: (
        "holds/",
        {"show": make_show(rows="", standing=2).slug, "quantity": 2},
    ),
    "hold in order": lambda api, show: (
        "holds/",
        {"show": make_show(rows="", standing=2, ordered_allocation=True).slug, "quantity": 2},
    ),
    "hold with a code": lambda api, show: (
        "holds/",
        {"show": show.slug, "quantity": 1, "code": make_code(uses=1, percent_off=5).text},
    ),
    "hold a season": lambda api, show: ("holds/", {"show": make_series(2).slug, "quantity": 2}),
    "release": of_hold("release"),
    "get_pay_link": of_hold("pay-link", amount_minor=2500, **PERSON),
    "confirm": of_hold("confirm", amount_minor=2500, **PERSON),
    "refund tickets": of_sale(
        lambda show, booking, ticket: ("refunds/", {"booking": booking, "tickets": [ticket["id"]]})
    ),
    "refund amount": of_sale(
        lambda show, booking, ticket: ("refunds/", {"booking": booking, "amount_minor": 100})
    ),
    "check_in": of_sale(
        lambda show, booking, ticket: ("scans/", {"show": show.slug, "code": ticket["code"]})
    ),
    "make_codes": lambda api, show: ("codes/", {"promotion": make_code().promotion_id, "count": 3}),
}
each_write = pytest.mark.parametrize("write", WRITES.values(), ids=WRITES)


def rows():
    return [
        each.objects.count() for each in (Booking, BookingEvent, Ticket, Payment, LedgerEntry, Scan, Code)
    ]


def test_the_table_has_every_write():
    assert {name.split()[0] for name in WRITES} == {
        name for name, each in operations().items() if each[0] == "post"
    }


@each_write
def test_a_write_is_done_once_even_if_its_worker_dies_before_storing_the_answer(api, show, write):
    path, body = write(api, show)
    first, done = api.post(path, once="once", **body), rows()
    assert (first.status_code < 300, "Idempotent-Replayed" in first) == (True, False)
    second = api.post(path, once="once", **dict(reversed(body.items())))
    assert (second.status_code, second.content, second["Idempotent-Replayed"]) == (
        first.status_code,
        first.content,
        "true",
    )

    ApiAnswer.objects.update(status=None, body="", working_since=timezone.now() - replays.GIVEN_UP_AFTER * 2)
    third = api.post(path, once="once", **body)
    assert (third.status_code, third.data, rows()) == (first.status_code, first.data, done)


@pytest.mark.parametrize("name", ["hold standing", "confirm", "refund amount", "check_in"])
def test_copies_that_come_at_once_all_get_the_first_answer(sound, monkeypatch, name):
    monkeypatch.setattr(replays, "WAITS_SECONDS", 60)
    api = Program()
    path, body = WRITES[name](api, make_show())
    answers = race(*[lambda: api.post(path, once="once", **body)] * 20)
    assert len({(each.status_code, each.content) for each in answers}) == 1
    assert (answers[0].status_code < 300, sum("Idempotent-Replayed" in each for each in answers)) == (
        True,
        19,
    )


def test_a_refusal_is_replayed_too(api, show):
    rival, body = hold_seats(show, "A1"), {"show": show.slug, "seats": seat_ids(show, "A1")}
    first = api.post("holds/", once="once", **body)
    Booking.objects.filter(id=rival.id).update(expires_at=timezone.now() - timedelta(minutes=1))
    assert (first.status_code, api.post("holds/", once="once", **body).content) == (409, first.content)
    assert api.post("holds/", **body).status_code == 201


def test_the_header_stands_for_one_request_of_one_key(api, show):
    hold = api.do("holds/", once="once", show=show.slug, quantity=1)
    assert api.refused("holds/", once="once", show=show.slug, quantity=2) == (422, "key_reused")
    assert api.refused(f"holds/{hold['reference']}/release/", once="once") == (422, "key_reused")
    assert Program().do("holds/", once="once", show=show.slug, quantity=1)["reference"] != hold["reference"]


@pytest.mark.parametrize("headers", [{}, {"Idempotency-Key": "x" * 256}, {"Idempotency-Key": "é"}])
def test_a_write_needs_the_header(api, show, headers):
    response = api.send("POST", "holds/", {"show": show.slug, "quantity": 1}, **headers)
    assert (response.status_code, "Idempotency-Key" in response.data["detail"]) == (400, True)
    assert not Booking.objects.exists()


def test_a_copy_does_not_start_while_the_first_may_be_at_work(api, show, monkeypatch):
    monkeypatch.setattr(replays, "WAITS_SECONDS", 0)
    api.do("holds/", once="once", show=show.slug, quantity=1)
    ApiAnswer.objects.update(status=None, working_since=timezone.now() + timedelta(hours=1))
    assert api.refused("holds/", once="once", show=show.slug, quantity=1) == (503, "busy")


@pytest.mark.parametrize(("error", "status"), [(RuntimeError("oops"), 500), (OperationalError("gone"), 503)])
def test_a_fault_is_a_problem_too_and_the_next_copy_finishes(api, show, client, monkeypatch, error, status):
    def fail(*_args):
        raise error

    client.raise_request_exception = False
    body = {"show": show.slug, "quantity": 1}
    with monkeypatch.context() as patch:
        patch.setattr(endpoints, "_answer", fail)
        patch.setattr("bookings.db.outages.is_outage", lambda each: isinstance(each, OperationalError))
        headers = {"Authorization": f"Bearer {api.secret}", "Idempotency-Key": "once"}
        failed = client.post("/api/v1/holds/", body, "application/json", headers=headers)
    assert (failed["Content-Type"], failed.json()["status"]) == ("application/problem+json", status)
    assert api.do("holds/", once="once", **body)["reference"] == Booking.objects.get().reference


def test_answers_are_kept_for_a_week(api, show):
    api.hold(show, "A1")
    for days, kept in ((6, 1), (2, 0)):
        ApiAnswer.objects.update(created_at=F("created_at") - timedelta(days))
        prune()
        assert ApiAnswer.objects.count() == kept

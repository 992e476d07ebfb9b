"""Programs against browsers and each other, and readers during a sale, on separate connections."""

import threading
from collections import Counter
from contextlib import ExitStack
from functools import partial

import pytest

from bookings.api import cursors
from bookings.models import Booking, Order, Refund, Ticket
from bookings.orders.refunds import refund_amount
from tests.api.steps import Program, booking_of, seat_ids
from tests.helpers import buy, come_back, hold_seats, hold_standing, make_show, press, start_paying
from tests.orders.steps import clerk, hold_at_counter, nonce, sell
from tests.races.racing import in_background, race, uncommitted
from tests.visitor import Visitor

pytestmark = pytest.mark.usefixtures("sound")


@pytest.fixture(autouse=True)
def _patient_readers(monkeypatch):
    monkeypatch.setattr(cursors, "WAITS_SECONDS", 60)
    monkeypatch.setattr("bookings.api.holds.WAITS_SECONDS", 60)


def references(page):
    return [each["reference"] for each in page]


@pytest.mark.parametrize("kind", ["seats", "best", "standing", "ordered"])
def test_programs_and_browsers_share_the_last_places_exactly(kind):
    hall = {"rows": "", "standing": 4} if kind == "standing" else {"rows": "A", "per_row": 4}
    show, programs = make_show(**hall, ordered_allocation=kind == "ordered"), [Program(), Program()]
    labels = [f"A{n % 4 + 1}" for n in range(20)]

    def by_program(api, body):
        held = api.post("holds/", show=show.slug, **body)
        return api.confirm(held.data)["status"] if held.status_code == 201 else held.status_code

    def by_browser(visitor, page, label):
        held = (
            visitor.choose(page, label) if kind == "seats" else visitor.submit(page, "quantity", quantity="1")
        )
        while "/requests/" in held.response.request["PATH_INFO"] and held.status == 200:
            held = visitor.get(held.response.request["PATH_INFO"])
        return visitor.pay(held).state if held.state == "held" else held.status

    contenders = []
    for number, label in enumerate(labels):
        body = {"seats": seat_ids(show, label)} if kind == "seats" else {"quantity": 1}
        contenders += [
            partial(by_program, programs[number % 2], body),
            partial(by_browser, visitor := Visitor(), visitor.open(show), label),
        ]
    assert Counter(race(*contenders)) == {"confirmed": 4, 409: 36}
    assert (
        Ticket.objects.filter(status="valid").values("place").distinct().count()
        == Booking.objects.count()
        == 4
    )


def test_an_agent_and_the_pay_page_never_both_keep_the_money():
    api, show = Program(), make_show()
    contenders = []
    for number in range(1, 11):
        hold = api.hold(show, f"A{number}")
        press(payment := start_paying(booking_of(hold)))
        confirm = partial(api.post, f"holds/{hold['reference']}/confirm/", amount_minor=2500)
        contenders += [partial(come_back, payment), confirm]
    by_agent = sum(each.status_code == 200 for each in race(*contenders)[1::2])
    assert (Ticket.objects.count(), Refund.objects.count()) == (10, by_agent)


def test_one_person_gets_their_limit_from_many_agents_at_once():
    show = make_show(rows="", standing=40, max_per_person=2)
    agents = [Program() for _ in range(20)]
    paths = [f"holds/{each.hold(show, quantity=1)['reference']}/confirm/" for each in agents]
    answers = race(
        *(
            partial(a.refused, p, amount_minor=2500, email="ann@example.com")
            for a, p in zip(agents, paths, strict=True)
        )
    )
    assert Counter(answers) == {(200, None): 2, (409, "over_limit"): 18}


def test_many_requests_refund_and_admit_a_ticket_once():
    api, show = Program(), make_show()
    sale = api.sell(show, "A1", "A2")
    refunded, admitted = sale["tickets"]
    answers = race(
        *[partial(api.post, "refunds/", booking=sale["reference"], tickets=[refunded["id"]])] * 15,
        *[partial(api.post, "scans/", show=show.slug, code=admitted["code"])] * 15,
    )
    assert Counter(each.status_code for each in answers[:15]) == {201: 1, 409: 14}
    assert Counter(each.data["outcome"] for each in answers[15:]) == {"admitted": 1, "used": 14}


def test_a_reader_who_pages_during_a_sale_sees_every_order_exactly_once():
    api, show, over = Program(per_minute=60_000), make_show(rows="", standing=60), threading.Event()

    def follow():
        seen, path = [], "orders/?limit=3"
        while True:
            was_over, page = over.is_set(), api.get(path)
            seen += references(page["results"])
            path = f"orders/?limit=3&cursor={page['cursor']}"
            if was_over and not page["next"]:
                return seen

    clerk()
    online, at_the_till = (lambda: buy(hold_standing(show, 1))), (lambda: sell(hold_at_counter(show, 1)))
    with in_background(follow) as reader:
        try:
            race(*[online, at_the_till] * 24)
        finally:
            over.set()
    assert reader.result() == list(Order.objects.order_by("id").values_list("reference", flat=True))
    assert len(reader.result()) == 48


def test_a_page_waits_for_an_order_that_has_a_lower_id_and_commits_later(monkeypatch):
    api, show = Program(), make_show()
    slow, is_waiting, sleep = hold_at_counter(show, "A1"), threading.Event(), cursors.time.sleep
    monkeypatch.setattr(
        cursors,
        "time",
        type("Clock", (), {"monotonic": lambda: 0, "sleep": lambda s: (is_waiting.set(), sleep(s))}),
    )
    with ExitStack() as later:
        with uncommitted(lambda: sell(slow)):
            quick = buy(hold_seats(show, "A5"))
            reader = later.enter_context(in_background(lambda: api.get("orders/")))
            assert is_waiting.wait(60)
        assert references(reader.result()["results"]) == [slow.reference, quick.reference]


def test_a_reader_is_told_to_come_back_if_a_writer_stalls(monkeypatch):
    api, slow = Program(), hold_at_counter(make_show(), "A1")
    monkeypatch.setattr(cursors, "WAITS_SECONDS", 0)
    with uncommitted(lambda: sell(slow)):
        assert api.send("GET", "orders/").status_code == 503
        assert api.send("GET", "scans/").status_code == 200


def test_a_change_that_commits_after_a_page_is_found_from_that_pages_time():
    api, booking = Program(), buy(hold_seats(make_show(), "A1"))
    with uncommitted(lambda: refund_amount(booking=booking, amount_minor=100, nonce=nonce())):
        page = api.get("orders/")
    assert page["results"][0]["refunds"] == []
    (order,) = api.all(f"orders/?changed_since={page['as_of']}")
    assert len(order["refunds"]) == 1

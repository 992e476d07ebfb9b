import pytest

from bookings.models import Booking
from bookings.onsale import ordered
from tests.helpers import make_show
from tests.pages.test_choosing import held_seats
from tests.visitor import Visitor

pytestmark = pytest.mark.usefixtures("audited")


def ask(show, quantity, visitor=None):
    visitor = visitor or Visitor()
    answer = visitor.send(visitor.open(show), "quantity", quantity=str(quantity))
    assert answer.status_code == 303
    return visitor, answer["Location"]


def test_the_earlier_request_gets_the_better_seats_whoever_looks_first(monkeypatch):
    show = make_show(rows="ABC", per_row=2, ordered_allocation=True)
    with monkeypatch.context() as patch:
        patch.setattr(ordered, "PATIENCE_SECONDS", 0)
        asked = [ask(show, 2) for _ in range(4)]
    pages = [visitor.get(path) for visitor, path in reversed(asked)]
    assert [held_seats(each) for each in Booking.objects.order_by("id")] == [
        ["A1", "A2"],
        ["B1", "B2"],
        ["C1", "C2"],
    ]
    assert (pages[0].status, "Sold out" in pages[0].text) == (409, True)
    assert "Row A, Seat 1" in pages[-1].text


def test_a_request_that_is_served_at_once_leads_straight_to_its_booking():
    _visitor, path = ask(make_show(ordered_allocation=True), 2)
    assert path == Booking.objects.get().get_absolute_url()


def test_the_page_polls_while_another_writer_is_at_work(monkeypatch):
    monkeypatch.setattr(ordered.locks, "become_writer", lambda show_id: False)
    visitor, path = ask(make_show(ordered_allocation=True), 1)
    page = visitor.get(path)
    assert (page.state, page.response["Refresh"], "seats" in page.forms) == ("requested", "1", False)
    assert Visitor().get(path).status == 404


@pytest.mark.parametrize("stock", [{"rows": "A", "per_row": 4}, {"rows": "", "standing": 4}])
def test_a_repeat_is_served_once_and_a_change_replaces_the_hold(stock):
    show = make_show(ordered_allocation=True, **stock)
    visitor, first = ask(show, 2)
    assert ask(show, 2, visitor)[1] == first
    assert "Pay €100.00" in visitor.get(ask(show, 4, visitor)[1]).text
    assert "Pay €100.00" in visitor.get(ask(show, 4, visitor)[1]).text
    assert Booking.objects.get().revision == 2


def test_a_party_that_must_split_is_asked_first():
    visitor, path = ask(make_show(rows="AB", per_row=2, ordered_allocation=True), 3)
    assert "Pay €75.00" in visitor.submit(visitor.get(path), "split").text

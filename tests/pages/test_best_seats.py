import base64

import pytest

from bookings.models import Booking
from bookings.views import charts
from tests.helpers import grid_plan, hold_seats, make_show
from tests.pages.test_choosing import held_seats
from venues.plans.plan import PlanZone


def mine():
    return held_seats(Booking.objects.latest("id"))


def test_best_available_is_the_middle_of_the_front_row_and_twice_is_once(ann):
    page = ann.open(make_show())
    for _click in range(2):
        assert ann.submit(page, "quantity", quantity="2").state == "held"
    assert (mine(), Booking.objects.count()) == (["A5", "A6"], 1)


def test_asking_for_more_counts_the_buyers_own_seats_as_free(ann):
    page = ann.open(make_show(rows="A", per_row=4))
    ann.submit(page, "quantity", quantity="2")
    ann.submit(page, "quantity", quantity="4")
    assert mine() == ["A1", "A2", "A3", "A4"]


def test_best_available_by_zone_and_by_price(ann):
    plan = grid_plan("ABC")
    plan.zones = [PlanZone(name, "#3b7dd8") for name in "ABC"]
    for seat in plan.seats:
        seat.zone = seat.row
    show = make_show(plan=plan)
    for name, amount in zip("ABC", (5000, 3000, 2000), strict=True):
        show.prices.filter(zone__name=name).update(amount_minor=amount)
    page = ann.open(show)
    ann.submit(page, "quantity", quantity="2", zone=show.venue.zones.get(name="C").id)
    assert mine() == ["C5", "C6"]
    ann.submit(page, "quantity", quantity="2", zone="up-to-3000")
    assert mine() == ["B5", "B6"]


def test_a_party_is_split_only_after_being_told(ann):
    show = make_show(rows="A", per_row=6)
    hold_seats(show, "A4")
    asked = ann.submit(ann.open(show), "quantity", quantity="5")
    assert (asked.status, "2 groups: 3 + 2" in asked.text, Booking.objects.count()) == (409, True, 1)
    assert "Only 5 places remain" in ann.submit(asked, "quantity", quantity="6").text
    assert ann.submit(asked, "split").state == "held"
    assert mine() == ["A1", "A2", "A3", "A5", "A6"]


def test_a_loser_takes_the_nearest_equal_seats_in_one_click(ann):
    show = make_show(rows="ABC")
    page = ann.open(show)
    hold_seats(show, "C1", "C2", "C3", "C4")
    lost = ann.choose(page, "C1", "C2")
    assert "Stalls, Row B, Seat 1, 2" in lost.text
    ann.submit(lost, "nearest")
    assert mine() == ["B1", "B2"]


def test_a_choice_that_strands_a_seat_is_refused_only_if_there_is_another_way(ann):
    show = make_show(rows="A", per_row=5, avoid_single_seats=True)
    page = ann.open(show)
    refused = ann.choose(page, "A2", "A3")
    assert (refused.status, "leave Stalls, Row A, Seat 1 on its own" in refused.text) == (409, True)
    assert ann.submit(refused, "nearest").state == "held"
    assert mine() == ["A1", "A2"]
    assert ann.choose(page, "A1", "A2", "A3", "A4").state == "held"


@pytest.fixture
def accessible_show():
    plan = grid_plan("A", 4)
    plan.seats[1].access, plan.seats[2].access = "wheelchair", "companion"
    return make_show(plan=plan)


def test_wheelchair_and_companion_seats_are_given_out_only_when_asked_for(ann, accessible_show):
    page = ann.open(accessible_show)
    assert "Only 2 places remain" in ann.submit(page, "quantity", quantity="3").text
    assert ann.submit(page, "quantity", quantity="1", wheelchairs="2").status == 400
    ann.submit(page, "quantity", quantity="2", wheelchairs="1")
    assert mine() == ["A2", "A3"]


def test_a_wheelchair_space_is_held_at_once_and_paid_for_after_a_confirmation(ann, accessible_show):
    page = ann.open(accessible_show)
    assert "wheelchair space" in page.seat("A2")["aria-label"]
    held = ann.choose(page, "A2")
    details = {"name": "Ann", "email": "ann@example.com"}
    assert ann.submit(held, "pay", **details).status == 400
    assert "sandbox" in ann.submit(held, "pay", access="yes", **details).forms


def test_availability_is_a_small_answer_with_an_etag(client):
    show = make_show()
    path = f"{show.get_absolute_url()}availability/?section=0"
    before = client.get(path)
    assert client.get(path, headers={"If-None-Match": before["ETag"]}).status_code == 304
    hold_seats(show, "A2")
    after = client.get(path, headers={"If-None-Match": before["ETag"]})
    assert base64.b64decode(after.json()["free"]) == bytes([0b10111111, 0b11111111, 0b11110000])
    assert not after.cookies


def test_a_large_hall_is_shown_a_section_at_a_time_and_a_hold_can_span_them(ann, monkeypatch):
    monkeypatch.setattr(charts, "MAX_SEATS_AT_ONCE", 25)
    show = make_show(rows="ABCD")
    overview = ann.open(show)
    assert "seats" not in overview.forms
    assert "Stalls C–D: 20 left, from €25.00" in overview.text
    ann.choose(ann.get(f"{show.get_absolute_url()}?section=0"), "A1")
    second = ann.get(f"{show.get_absolute_url()}?section=1")
    ann.submit(second, "seats", seat=[*second.forms["seats"].values["seat"], second.seat("D1")["value"]])
    assert mine() == ["A1", "D1"]
    assert ann.get(f"{show.get_absolute_url()}?section=2").status == 404

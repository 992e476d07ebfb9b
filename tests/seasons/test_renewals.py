"""Offers to renew: kept until a deadline, answered by mail's link, and on sale afterwards."""

from datetime import timedelta

import pytest
from django.utils import timezone

from bookings.errors import Invalid, SeatsTaken
from bookings.inventory.edits import replace_plan
from bookings.inventory.releases import expire_overdue
from bookings.models import Booking, Mail, Payment, Place, Renewal, SeasonTicket
from bookings.orders.cancellations import cancel_show
from bookings.seasons import batches, renewals
from tests.helpers import grid_plan, run_sweeps
from tests.privacy.steps import columns_with, erase
from tests.seasons.steps import (
    answers,
    hold_season,
    let_begin,
    make_nights,
    make_series,
    next_season,
    nights_of,
    offer_renewals,
    offer_to,
    pass_deadlines,
    subscribe,
)
from tests.tickets.reading import text_of
from tests.visitor import Visitor
from venues.models import Show


def hall(rows="AB"):
    plan = grid_plan(rows)
    plan.seats[9].access = "wheelchair"
    return plan


@pytest.fixture
def last():
    return make_series(make_nights(2, plan=hall()), title="Last season")


def open_to_all(series):
    Show.with_series.update(sale_opens_at=None)


def seats_sold(series):
    sold = Place.objects.filter(show=nights_of(series)[-1], status="sold").order_by("id")
    return [f"{each.seat.row}{each.seat.number}" for each in sold]


def change_seats(visitor, order):
    page = visitor.get(order.get_absolute_url())
    return visitor.press(page, "change", change=f"s{order.bookings.latest('id').subscription_id}")


def test_one_renews_one_moves_one_declines_one_lapses_and_a_lost_seat_is_named(last, post):
    stays, moves, declines, lapses, wheelchair, gone = (
        subscribe(last, *seats, email=f"{seats[0]}@example.com".lower())
        for seats in (["A1", "A2"], ["A3"], ["A4"], ["A5"], ["A10"], ["B1"])
    )
    for show in nights_of(last):
        let_begin(show)
    replace_plan(venue=last.venue, plan=hall("A"))
    series = next_season(last)
    preview = renewals.preview(series=series, previous=last, deadline=timezone.now() + timedelta(days=5))
    assert (preview.subscribers, preview.places, preview.total_minor) == (6, 6, 30_000)
    assert [(str(each), why) for each, _order, why in preview.problems] == [
        ("Stalls, Row B, Seat 1", "is no longer in the seating plan")
    ]
    post.deliver()
    offer_renewals(series, last)
    offers = [text_of(each) for each in post.deliver() if "Renew" in each["Subject"]]
    assert (len(offers), offer_to(stays).token in offers[0], "€100.00" in offers[0]) == (5, True, True)
    assert "no longer in the seating plan" in gone.renewals.get().problem

    ann = Visitor()
    sandbox = ann.submit(ann.get(offer_to(stays).get_absolute_url()), "pay")
    assert ann.submit(sandbox, "sandbox", outcome="paid").state == "confirmed"

    seat_map = change_seats(ann, offer_to(moves))
    assert ("checked" in seat_map.seat("A3"), "disabled" in seat_map.seat("A4")) == (True, True)
    assert ann.choose(seat_map, "A7", "A8").status == 400
    assert ann.pay(ann.choose(seat_map, "A7")).state == "confirmed"
    assert "seats" not in ann.open(series).forms

    page = ann.get(offer_to(declines).get_absolute_url())
    assert (
        "declined"
        in ann.press(page, "change", remove=f"s{offer_to(declines).bookings.first().subscription_id}").text
    )
    page = ann.get(offer_to(wheelchair).get_absolute_url())
    page.forms["pay"].values["access"] = "yes"
    ann.pay(page)

    open_to_all(series)
    with pytest.raises(SeatsTaken):
        hold_season(series, "A5")
    pass_deadlines()
    assert hold_season(series, "A3", "A4", "A5").status == "held"
    assert "time to renew is over" in ann.get(offer_to(lapses).get_absolute_url()).text
    assert seats_sold(series) == ["A1", "A2", "A7", "A10"]
    assert answers(series) == ["renewed", "moved", "declined", "lapsed", "renewed", "failed"]


def test_it_resumes_after_a_crash_and_makes_each_offer_once(last, monkeypatch):
    for number in range(1, 6):
        subscribe(last, f"A{number}")
    series = next_season(last)
    assert (offer_renewals(series, last, sweep=False), offer_renewals(series, last, sweep=False)) == (5, 0)
    monkeypatch.setattr(batches, "PLACES_PER_BATCH", 8)
    real, calls = renewals.nudge, iter([False, True])

    def crash(sweep):
        if next(calls):
            raise SystemExit
        real(sweep)

    monkeypatch.setattr(renewals, "nudge", crash)
    with pytest.raises(SystemExit):
        renewals.offer_renewals()
    monkeypatch.setattr(renewals, "nudge", real)
    assert answers(series) == ["open"] * 2 + ["waiting"] * 3
    assert (renewals.offer_renewals(), renewals.offer_renewals()) == (3, 0)
    assert (Mail.objects.filter(kind="renewal").count(), Place.objects.filter(status="held").count()) == (
        5,
        10,
    )


def test_a_party_keeps_the_seat_that_is_free_and_may_choose_its_full_number_again(ann, last):
    season, series = subscribe(last, "A1", "A2"), next_season(last, sale_opens_at=timezone.now())
    hold_season(series, "A2")
    offer_renewals(series, last)
    assert "could not keep all" in ann.get(offer_to(season).get_absolute_url()).text
    deadline = offer_to(season).bookings.first().expires_at
    page = ann.choose(change_seats(ann, offer_to(season)), "B1", "B2")
    assert ("Renew and pay €100.00" in page.text, "could not keep" in page.text) == (True, False)
    assert Booking.objects.filter(channel="renewal", status="held", expires_at=deadline).count() == 2


def test_other_seats_cannot_be_chosen_after_the_deadline(ann, last):
    season, series = subscribe(last, "A1"), next_season(last)
    offer_renewals(series, last)
    seat_map = change_seats(ann, offer_to(season))
    pass_deadlines()
    assert (ann.choose(seat_map, "A2").status, SeasonTicket.objects.count()) == (409, 2)


def test_passes_are_renewed_as_far_as_there_is_room():
    last = make_series(make_nights(2, rows="", standing=3))
    for size in (2, 1):
        subscribe(last, size)
    series = next_season(last, sale_opens_at=timezone.now())
    hold_season(series, 1)
    offer_renewals(series, last)
    assert answers(series) == ["open", "failed"]
    pass_deadlines(channel="web")
    assert (offer_renewals(series, last), answers(series)) == (1, ["open", "open"])


def test_a_night_that_is_cancelled_comes_off_the_offer(ann, last, post):
    season, series = subscribe(last, "A1"), next_season(last)
    offer_renewals(series, last)
    cancel_show(show_id=nights_of(series)[0].id)
    run_sweeps()
    assert sum("share is taken off" in text_of(each) for each in post.received) == 1
    ann.pay(ann.get(offer_to(season).get_absolute_url()))
    assert (Payment.objects.last().amount_minor, answers(series)) == (2500, ["renewed"])


@pytest.mark.parametrize("days", [-1, 9000])
def test_a_deadline_must_lie_between_now_and_the_first_show(last, days):
    with pytest.raises(Invalid, match="deadline"):
        renewals.send(
            series=next_season(last), previous=last, deadline=timezone.now() + timedelta(days), staff_id=None
        )
    assert not Renewal.objects.exists()


def test_an_offer_is_erased_with_its_subscriber_once_it_has_lapsed(last):
    subscribe(last, "A1", name="Zora Quill", email="zora@example.com")
    for show in nights_of(last):
        let_begin(show)
    offer_renewals(next_season(last), last)
    run_sweeps()
    erase("zora@example.com")
    pass_deadlines()
    run_sweeps()
    assert not columns_with("Zora Quill", "zora@example.com")


def test_offers_that_lapse_together_are_tidied_up_by_the_show(last, django_assert_max_num_queries):
    for number in range(1, 11):
        subscribe(last, f"A{number}")
    offer_renewals(next_season(last), last)
    pass_deadlines()
    with django_assert_max_num_queries(30):
        assert expire_overdue() == 20
    assert not Place.objects.filter(status="held").exists()

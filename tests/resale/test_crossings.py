"""Resale in a waiting room, in ordered allocation, in a season's hold and on a new date."""

import pytest
from django.db.models import F

from bookings.errors import Refused
from bookings.inventory.cache import forget_all
from bookings.inventory.catalog import get_catalog
from bookings.models import Mail, PlaceRequest, Ticket
from bookings.onsale import ordered, room
from bookings.orders import baskets
from tests.admin.forms import submit
from tests.admin.programme.test_changes import A_WEEK_LATER, confirm, friday_show
from tests.door.door_steps import scan
from tests.helpers import buy, hold_seats, hold_standing, place, press, run_sweeps
from tests.onsale.steps import ask, let_in
from tests.orders.steps import paid_back
from tests.resale.steps import allow_resale, list_tickets, resale_show, states, valid, withdraw
from tests.seasons.steps import basket_of, hold_season, make_series, nights_of, start_paying_for
from venues.models import Show


def switch_on(show, **rules):
    Show.objects.filter(id=show.id).update(version=F("version") + 1, **rules)
    forget_all()


def phase(show):
    return room.get_status(get_catalog(show.slug)).phase


def test_a_listing_reopens_a_sold_out_waiting_room_and_no_one_gets_it_out_of_turn():
    show = resale_show(rows="A", per_row=2, queue_capacity=5)
    seller = buy(hold_seats(show, "A1", "A2", buyer=let_in(show)))
    assert phase(show) == room.Phase.SOLD_OUT
    first, second = list_tickets(seller)
    with pytest.raises(Refused, match="not your turn"):
        hold_seats(show, "A1")
    buy(hold_seats(show, "A1", buyer=let_in(show)))
    assert phase(show) == room.Phase.OPEN
    withdraw(second)
    assert (states([first, second]), phase(show)) == (["sold", "withdrawn"], room.Phase.SOLD_OUT)


def test_ordered_allocation_gives_listed_seats_in_order_of_arrival():
    show = resale_show(rows="AB", per_row=2)
    listed = list_tickets(buy(hold_seats(show, "A1", "A2")))
    switch_on(show, ordered_allocation=True)
    for _buyer in range(3):
        ask(show, 2)
    assert ordered.serve_batch(show.id) == 3
    first, second, third = PlaceRequest.objects.order_by("id")
    assert (second.booking.places.first().seat.row, third.booking) == ("B", None)
    with pytest.raises(Refused, match="Someone is holding"):
        withdraw(listed[0])
    buy(first.booking)
    assert (states(listed), paid_back()) == (["sold", "sold"], {"online": 5000})


def test_ordered_allocation_gives_standing_listings_last_and_in_their_order():
    show = resale_show(rows="", standing=3)
    early, late = (buy(hold_standing(show, 1)) for _seller in range(2))
    listed = [*list_tickets(late), *list_tickets(early)]
    switch_on(show, ordered_allocation=True)
    for _buyer in range(3):
        ask(show, 1)
    ordered.serve_batch(show.id)
    places = [each.booking.places.get() for each in PlaceRequest.objects.order_by("id")]
    assert [each.resale for each in places] == [None, *listed]


@pytest.mark.parametrize("has_paid", [False, True])
def test_a_seller_who_comes_leaves_no_one_with_a_season_ticket_that_lacks_a_night(has_paid):
    series = make_series()
    allow_resale(*nights_of(series))
    sellers = [buy(hold_seats(each, "A1")) for each in nights_of(series)[:2]]
    listed = [list_tickets(each)[0] for each in sellers]
    held = hold_season(series, "A1")
    payment = start_paying_for(basket_of(held))
    if has_paid:
        press(payment)
    assert scan(sellers[0].show, valid(sellers[0])[0]).outcome == "admitted"
    run_sweeps()
    baskets.tidy(basket_of(held))
    assert [place(each, "A1").status for each in nights_of(series)] == ["sold", "free", "free"]
    assert (states(listed), paid_back()) == (["withdrawn", "listed"], {"online": 6000} if has_paid else {})
    assert not Ticket.objects.filter(booking__subscription=held.subscription).exists()


def test_on_a_new_date_a_listing_stays_and_only_those_with_tickets_are_told(admin_client):
    show = friday_show(resale="always")
    gone, waiting, came = (buy(hold_seats(show, f"A{n}"), email=f"{n}@example.com") for n in (1, 2, 3))
    listed = [list_tickets(each)[0] for each in (gone, waiting, came)]
    buy(hold_seats(show, "A1"), email="new@example.com")
    scan(show, valid(came)[0])
    confirm(admin_client, submit(admin_client, show, **A_WEEK_LATER))
    told = Mail.objects.filter(kind=Mail.Kind.SHOW_MOVED).values_list("booking__email", flat=True)
    assert sorted(told) == ["2@example.com", "3@example.com", "new@example.com"]
    assert states(listed) == ["sold", "listed", "withdrawn"]
    listed[2:] = list_tickets(came)
    buy(hold_seats(show, "A2", "A3"))
    assert (states(listed), paid_back()) == (["sold"] * 3, {"online": 7500})

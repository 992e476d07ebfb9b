from datetime import timedelta

import pytest
from django.utils import timezone

from bookings.admin.front_of_house.box_office.common import address
from bookings.errors import HoldEnded, Invalid, Outdated, Refused, SeatsTaken
from bookings.inventory.availability import get_availability
from bookings.inventory.blocks import set_block
from bookings.inventory.releases import expire_overdue, release
from bookings.models import Refund
from bookings.orders import box_office
from bookings.orders.cancellations import cancel_show
from bookings.orders.refunds import cancel_booking
from tests.helpers import buy, fresh, hold_seats, make_show, pass_deadline, place, run_sweeps
from tests.orders.steps import (
    add,
    balance,
    clerk,
    hold_at_counter,
    left,
    make_card,
    make_code,
    make_extra,
    paid_back,
    sell,
)

pytestmark = pytest.mark.usefixtures("audited")


@pytest.fixture
def show(db):
    return make_show(rows="A", per_row=4)


def test_a_sale_is_made_once_at_the_total_that_the_clerk_saw(show):
    booking = add(hold_at_counter(show, "A1"), card=make_card(1000))
    with pytest.raises(Outdated):
        box_office.sell(booking=booking, revision=1, method="cash", staff_id=clerk())
    sell(sell(booking))
    with pytest.raises(Refused, match="Do not take money"):
        sell(booking, "terminal")
    assert list(booking.payments.values_list("method", "amount_minor")) == [("cash", 1500), ("gift", 1000)]


def test_a_comp_costs_nothing_spends_no_gift_money_and_refunds_nothing(show):
    shirt, card = make_extra(show, stock=1), make_card(1000)
    booking = sell(add(hold_at_counter(show, "A1"), extras={shirt: 1}, card=card), "comp")
    assert (booking.status, booking.total_minor, balance(card), left(shirt)) == ("confirmed", 0, 1000, 0)
    cancel_booking(booking=booking)
    assert (paid_back(), left(shirt)) == ({}, 1)


def test_a_comp_is_given_while_an_overdue_hold_has_a_use_of_its_code(show):
    code = make_code(uses=2, percent_off=50)
    rival = add(hold_seats(show, "A1"), code=code)
    booking = add(hold_at_counter(show, "A2", "A3"), code=code)
    pass_deadline(rival)
    assert sell(booking, "comp").status == "confirmed"


def test_cash_is_handed_back_by_staff_or_waits_for_them(show):
    cancel_booking(booking=sell(hold_at_counter(show, "A1")), staff_id=clerk())
    sell(hold_at_counter(show, "A2"), "terminal")
    cancel_show(show_id=show.id)
    run_sweeps()
    assert list(Refund.objects.values_list("status", flat=True)) == ["by_hand", "to_collect"]


def test_a_reservation_is_paid_by_its_link_or_ends_at_its_deadline(show):
    def reserve(booking, until):
        details = {"name": "Ann", "email": "ann@example.com"}
        box_office.reserve(booking=booking, revision=1, until=until, staff_id=clerk(), **details)

    paid, lapsed = hold_at_counter(show, "A1"), hold_at_counter(show, "A2")
    for until in (timezone.now(), show.ends_at + timedelta(seconds=1)):
        with pytest.raises(Invalid):
            reserve(paid, until)
    for booking in (paid, paid, lapsed):
        reserve(booking, show.starts_at)
    assert (fresh(paid).expires_at, paid.mails.count()) == (show.starts_at, 1)
    assert buy(fresh(paid)).status == "confirmed"
    pass_deadline(lapsed)
    with pytest.raises(HoldEnded):
        sell(lapsed)


def test_a_block_keeps_out_the_public_but_not_the_counter_and_spares_owned_seats(show):
    ids = [place(show, label).id for label in ("A1", "A2", "A3")]
    hold_seats(show, "A1")
    pass_deadline(hold_seats(show, "A2"))
    assert [set_block(show_id=show.id, place_ids=ids, reason="press") for _twice in range(2)] == [2, 0]
    with pytest.raises(SeatsTaken):
        hold_seats(show, "A2")
    sell(hold_at_counter(show, "A2"))
    assert set_block(show_id=show.id, place_ids=ids, reason="") == 1
    assert hold_seats(show, "A3").status == "held"


@pytest.mark.parametrize("ending", ["release", "sweep", "rival"])
def test_a_blocked_seat_that_is_held_and_not_sold_returns_to_its_block(show, admin_client, ending):
    broken, plain = place(show, "A1"), place(show, "A2")
    set_block(show_id=show.id, place_ids=[broken.id], reason="broken")
    booking = hold_at_counter(show, "A1", "A2")
    if ending == "release":
        release(booking=booking)
    else:
        pass_deadline(booking)
    if ending == "sweep":
        expire_overdue()
    assert get_availability(show.id, fresh=True).free_seats & {broken.id, plain.id} == {plain.id}
    seen = admin_client.get(address("states", show.id)).json()
    assert (seen["seats"], seen["figures"]["blocked"]) == ({str(broken.id): "blocked"}, 1)
    with pytest.raises(SeatsTaken):
        hold_seats(show, "A1")
    assert (fresh(broken).status, fresh(broken).block, fresh(plain).status) == ("blocked", "broken", "free")


def test_selling_a_blocked_seat_ends_its_block(show):
    set_block(show_id=show.id, place_ids=[place(show, "A1").id], reason="house")
    cancel_booking(booking=sell(hold_at_counter(show, "A1")))
    assert (place(show, "A1").status, place(show, "A1").block) == ("free", "")

"""After a hold has run out, the show page starts from what was chosen, and says what has not come along."""

import re
from datetime import timedelta

import pytest
from django.contrib.auth.models import User
from django.db.models import F
from django.utils import timezone

from bookings.inventory.edits import replace_plan
from bookings.inventory.releases import expire
from bookings.models import Admission, Booking
from bookings.orders import box_office
from bookings.views.staff_links import page_for
from tests.helpers import (
    buy,
    come_back,
    fresh,
    grid_plan,
    hold_seats,
    make_show,
    pass_deadline,
    press,
    start_paying,
)
from tests.orders.steps import add, clerk, hold_at_counter, make_card, make_code, make_extra, move
from tests.pages.test_booking_form import priced
from venues.models import Price, Show


def choose_again(visitor, booking):
    page = visitor.get(booking.get_absolute_url())
    return visitor.get(re.search(r'href="([^"]*)">Choose again', page.html)[1])


def latest():
    return Booking.objects.latest("id")


def hold_with_types(visitor, show, code=None, **types):
    held = visitor.choose(visitor.open(show), *types)
    lines = {line.seat.row + line.seat.number: line.id for line in add(latest(), code=code).lines.all()}
    chosen = {f"type_{lines[label]}": each.id for label, each in types.items() if each}
    visitor.client.post(
        f"{latest().get_absolute_url()}types/",
        held.forms["pay"].values | chosen | {"revision": latest().revision},
    )
    return latest()


def tickets():
    return {line.seat.row + line.seat.number: line.ticket_type.name for line in latest().lines.all()}


def quantity_form(page, *names):
    return [page.forms["quantity"].values[name][0] for name in names]


@pytest.mark.parametrize("swept", [False, True])
def test_the_seats_come_back_with_their_ticket_types(ann, show, swept):
    child = priced(show, "Child", 900)
    pass_deadline(first := hold_with_types(ann, show, A1=None, A2=child, A3=child))
    if swept:
        expire(show_id=show.id, booking_id=first.id)
    page = choose_again(ann, first)
    assert re.search("Still free: .*Seat 1; .*Seat 2; .*Seat 3. Your earlier choice is filled in", page.text)
    assert ("have changed" in page.text, "do not pay again" in page.text) == (False, False)
    ann.submit(page, "seats")
    assert (tickets(), latest().total_minor) == ({"A1": "Adult", "A2": "Child", "A3": "Child"}, 4300)
    assert latest() != first


def test_a_seat_that_has_gone_is_named_and_another_takes_over_its_type(ann, show):
    pass_deadline(first := hold_with_types(ann, show, A1=None, A2=priced(show, "Child", 900)))
    hold_seats(show, "A2")
    page = choose_again(ann, first)
    assert re.search(r"No longer free: [^.;]*Row A, Seat 2\.", page.text)
    assert page.forms["seats"].values["seat"] == [page.seat("A1")["value"]]
    ann.choose(page, "A1", "B1")
    assert tickets() == {"A1": "Adult", "B1": "Child"}


def test_a_code_typed_on_the_booking_comes_along_and_extras_and_gift_cards_are_asked_for(ann, show):
    member = priced(show, "Member", 1000, needs_code=True)
    first = hold_with_types(ann, show, make_code(unlocks=member, uses=1), A1=member)
    pass_deadline(add(first, extras={make_extra(show): 1}, card=make_card(500)))
    page = choose_again(ann, first)
    assert "Add extras and gift cards again" in page.text
    assert quantity_form(page, "quantity", f"quantity_{member.id}") == ["0", "1"]
    ann.submit(page, "seats")
    assert (tickets(), latest().code, latest().due_minor) == ({"A1": "Member"}, first.code, 1000)


def test_a_code_that_was_used_up_meanwhile_is_said_to_be(ann, show):
    member = priced(show, "Member", 1000, needs_code=True)
    code = make_code(unlocks=member, uses=1, percent_off=10)
    pass_deadline(first := hold_with_types(ann, show, code, A1=member))
    buy(add(hold_seats(show, "B1"), code=code))
    page = choose_again(ann, first)
    assert (f"{code.text}: " in page.text, "Add extras" in page.text) == (True, False)
    ann.submit(page, "seats")
    assert (tickets(), latest().code) == ({"A1": "Adult"}, None)


def test_the_zone_and_types_outlast_a_wait_in_the_queue(ann, bob):
    show = make_show(standing=20, queue_capacity=1)
    zone, child = str(show.venue.zones.get(name="Floor").id), f"quantity_{priced(show, 'Child', 900).id}"
    ann.submit(ann.open(show), "quantity", zone=zone, quantity="2", **{child: "1"})
    pass_deadline(first := latest())
    Admission.objects.update(expires_at=F("expires_at") - timedelta(hours=1))
    inside = bob.open(show)
    assert "quantity" not in choose_again(ann, first).forms
    assert bob.pay(bob.submit(inside, "quantity")).state == "confirmed"
    assert quantity_form(ann.open(show), "zone", "quantity", child) == [zone, "2", "1"]


def test_the_earlier_choice_is_one_buyers_and_ends_with_the_next_hold(ann, bob, show):
    pass_deadline(first := hold_with_types(ann, show, A1=priced(show, "Child", 900)))
    page = choose_again(ann, first)
    assert "earlier choice" not in bob.open(show).text
    assert ann.pay(ann.submit(page, "seats")).state == "confirmed"
    page = ann.open(show)
    assert "earlier choice" not in page.text
    ann.choose(page, "B1")
    assert tickets() == {"B1": "Adult"}


@pytest.mark.parametrize("cookie", ["x", "{token}", "{token}:1abc:forged"])
def test_a_cookie_that_we_did_not_sign_names_no_hold(ann, show, cookie):
    pass_deadline(booking := hold_seats(show, "A1"))
    ann.client.cookies["again"] = cookie.format(token=booking.token)
    assert "seat" not in ann.open(show).forms["seats"].values


def test_a_booking_that_is_paid_is_not_chosen_again(ann, show):
    booking = buy(hold_seats(show, "A1"))
    assert ann.get(f"{booking.get_absolute_url()}again/").state == "confirmed"


def test_an_exchange_that_ran_out_leads_to_no_second_purchase(ann, show):
    old = buy(hold_seats(show, "A1"))
    pass_deadline(new := move(old, make_show(price=4000), "A1", difference="pay_link"))
    page = ann.get(f"{new.get_absolute_url()}again/")
    assert "The time to pay for this exchange is over" in page.text
    assert ("Your earlier tickets are not affected" in page.text, "Choose again" in page.text) == (
        True,
        False,
    )


def test_a_reservation_that_ran_out_is_called_one(ann, show):
    booking, until = hold_at_counter(show, "A1"), timezone.now() + timedelta(hours=1)
    box_office.reserve(booking=booking, revision=booking.revision, until=until, staff_id=clerk(), name="Ann")
    pass_deadline(booking)
    assert "Your reservation has expired" in ann.get(fresh(booking).get_absolute_url()).text
    assert ann.submit(choose_again(ann, booking), "seats").state == "held"


def test_once_the_sale_has_closed_the_page_says_so_in_place_of_the_button(ann, show):
    pass_deadline(booking := hold_seats(show, "A1"))
    Show.objects.update(sale_closes_at=timezone.now() - timedelta(minutes=1), version=F("version") + 1)
    page = ann.get(booking.get_absolute_url())
    assert ("has closed" in page.text, "Choose again" in page.text) == (True, False)


@pytest.mark.parametrize("then", ["seats", "quantity", "reload"])
def test_a_late_payment_leads_to_its_tickets_and_not_to_a_second_purchase(ann, show, then):
    payment = start_paying(first := hold_with_types(ann, show, A1=None))
    pass_deadline(first)
    page = ann.get(f"{first.get_absolute_url()}again/")
    assert "If you have just paid, do not pay again" in page.text
    press(payment)
    come_back(payment)
    if then == "reload":
        assert "Your payment has arrived after all" in ann.open(show).text
    else:
        assert ann.submit(page, then).state == "confirmed"
    assert Booking.objects.count() == 1
    assert ann.choose(ann.open(show), "B1").state == "held"


def test_staff_who_may_not_refund_do_not_get_the_buyers_link_by_choosing_again(ann, show):
    payment = start_paying(booking := hold_seats(show, "A1"))
    pass_deadline(booking)
    staff_link = page_for(User.objects.get(id=clerk()), booking)
    before = ann.get(f"{staff_link}again/")
    press(payment)
    come_back(payment)
    for page in (before, ann.open(show)):
        assert (staff_link in page.html, booking.token in page.html) == (True, False)


@pytest.mark.parametrize("change", ["dearer", "withdrawn"])
def test_a_new_price_or_a_withdrawn_type_is_pointed_out(ann, show, change):
    child = priced(show, "Child", 900)
    pass_deadline(first := hold_with_types(ann, show, A1=child))
    prices = Price.objects.filter(ticket_type=child)
    prices.update(amount_minor=901) if change == "dearer" else prices.delete()
    assert "Its prices or ticket types have changed" in choose_again(ann, first).text


def test_a_seat_that_has_left_the_plan_is_named_and_nothing_is_said_to_be_filled_in(ann, show):
    pass_deadline(first := hold_with_types(ann, show, A10=None))
    replace_plan(venue=show.venue, plan=grid_plan(per_row=9))
    page = choose_again(ann, first)
    assert re.search(r"No longer free: [^.;]*Row A, Seat 10\. Your hold has ended", page.text)

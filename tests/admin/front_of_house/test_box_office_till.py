"""The till is one form: each button takes all that is on the screen, and nothing typed is lost."""

import re

import pytest
from django.test import Client

from bookings.admin.front_of_house.box_office.common import address
from bookings.admin.pages import url_of
from bookings.audit import run_audit
from bookings.models import Booking, Payment
from tests.admin.forms import _Fields, open_form, text
from tests.admin.front_of_house.counter import ask, hold, ids, seats_of, till
from tests.factories import PriceFactory, TicketTypeFactory
from tests.helpers import buy, come_back, fresh, hold_seats, make_show, pass_deadline, press, start_paying
from tests.orders.steps import add, make_card, make_extra, move

pytestmark = pytest.mark.django_db


@pytest.fixture
def show():
    yield make_show(standing=5)
    assert run_audit().breaches == []


@pytest.fixture
def child(show):
    child = TicketTypeFactory(name="Child")
    for zone in show.venue.zones.all():
        PriceFactory(show=show, zone=zone, ticket_type=child, amount_minor=1000)
    return child


def fields_of(page):
    fields = _Fields()
    fields.feed(page.text)
    return fields.values


def test_cash_takes_the_types_and_extras_on_the_screen_and_says_the_change(admin_client, show, child):
    shirt, booking = make_extra(show), hold(admin_client, show, "A1", "A2")
    changes = {f"type_{booking.lines.last().id}": child.id, f"extra_{shirt.id}": 2, "given": "100,00"}
    form = open_form(admin_client, address("till", booking.id)) | changes
    for _twice in range(2):
        page = till(admin_client, booking, "cash", form)
        assert "Change duefrom €100.00 €35.00" in text(page)
        assert "With your last changes it came to €65.00" in text(page)
    assert booking.payments.get().amount_minor == 6500
    assert text(page).count("Extras for the whole booking2 × Shirt") == 1


@pytest.mark.parametrize(
    ("typed", "problem"),
    [
        ({"given": "30"}, "short by €10.00"),
        ({"given": "fifty"}, "plain amount"),
        ({"given": "NaN"}, "plain amount"),
        ({"given": "1e999999999"}, "plain amount"),
        ({"code": "NOSUCH"}, "code"),
        ({"email": "jo@"}, "address"),
    ],
)
def test_after_a_refusal_all_that_was_typed_is_there_and_can_be_sold(admin_client, show, typed, problem):
    shirt, booking = make_extra(show), hold(admin_client, show, "A1")
    typed = {f"extra_{shirt.id}": "1", "name": "Jo", "until": "2030-01-01T10:00"} | typed
    page = till(admin_client, booking, "cash", **typed)
    assert problem in str(next(iter(page.context["messages"])))
    assert (typed.items() <= fields_of(page).items(), Payment.objects.exists()) == (True, False)
    till(admin_client, booking, "cash", fields_of(page), given="", code="", email="")
    assert (booking.payments.get().amount_minor, fresh(booking).name) == (4000, "Jo")


def test_a_page_is_not_outdated_by_its_own_changes_but_is_by_anothers(admin_client, show):
    shirt, booking = make_extra(show), hold(admin_client, show, "A1")
    form = open_form(admin_client, address("till", booking.id))
    for count in (1, 1, 2):
        assert till(admin_client, booking, "update", form, **{f"extra_{shirt.id}": count}).status_code == 200
    add(fresh(booking), extras={shirt: 3})
    page = till(admin_client, booking, "cash", form, name="Jo")
    assert ("has changed since" in text(page), Payment.objects.exists()) == (True, False)
    assert (fields_of(page)[f"extra_{shirt.id}"], fields_of(page)["name"]) == ("3", "Jo")


def test_a_gift_card_typed_before_cash_is_applied_and_takes_no_money_twice_over(admin_client, show):
    booking = hold(admin_client, show, "A1")
    form = open_form(admin_client, address("till", booking.id)) | {"code": make_card(500).code}
    for _twice in range(2):
        page = till(admin_client, booking, "cash", form)
        assert ("Due €20.00" in text(page), fields_of(page)["code"]) == (True, "")
    assert not Payment.objects.exists()


def test_change_places_starts_from_the_standing_places_chosen_and_keeps_the_rest(admin_client, show, child):
    floor, shirt, children = show.venue.zones.get(name="Floor"), make_extra(show), f"quantity_{child.id}"
    booking = hold(admin_client, show, zone=floor.id, quantity=2, **{children: 1})
    typed = {"name": "Jo", "email": "jo@example.com", f"extra_{shirt.id}": "1"}
    form = fields_of(till(admin_client, booking, "places", **typed))
    assert (form["zone"], form["quantity"], form[children]) == (str(floor.id), "2", "1")
    page = admin_client.post(address("hold", show.id), form | {"quantity": 3}, follow=True)
    assert (page.context["booking"], "Due €100.00" in text(page)) == (booking, True)
    assert typed.items() <= fields_of(page).items()
    till(admin_client, booking, "cash", email="")
    assert (fresh(booking).email, booking.mails.count()) == ("", 0)


def test_back_and_one_more_seat_is_the_same_hold_but_only_in_that_login(admin_client, admin_user, show):
    booking = hold(admin_client, show, "A1", "A2")
    other_till = Client()
    other_till.force_login(admin_user)
    assert "Already taken" in text(ask(other_till, show, "A1", "A2", "A3"))
    assert hold(admin_client, show, "A1", "A2", "A3") == booking
    assert (seats_of(booking), Booking.objects.count()) == (["A1", "A2", "A3"], 1)
    assert hold(admin_client, show, "B1") != booking


def test_the_map_of_a_finished_sale_starts_a_new_one(admin_client, show):
    booking = hold(admin_client, show, "A1")
    back = address("hall", show.id, form=booking.buyer)
    assert re.search(rf'id="s{ids(show, "A1")[0]}"[^>]* checked', admin_client.get(back).text)
    till(admin_client, booking, "cash")
    assert open_form(admin_client, back)["nonce"] != booking.buyer
    assert "Already taken" in text(ask(admin_client, show, "A1", "A2"))


def test_a_broken_seat_is_named_for_as_long_as_it_is_at_the_till(admin_client, show):
    admin_client.post(address("block", show.id), {"seat": ids(show, "A1"), "reason": "broken"})
    booking = hold(admin_client, show, "A1")
    assert "Row A, Seat 1 (broken)" in text(till(admin_client, booking, "update"))


def test_a_hold_that_runs_out_at_the_till_leads_back_to_its_choice(admin_client, show, child):
    wanted = {
        "zone": str(show.venue.zones.get(name="Floor").id),
        "quantity": "2",
        f"quantity_{child.id}": "1",
    }
    booking = hold(admin_client, show, **wanted)
    form = open_form(admin_client, address("till", booking.id))
    pass_deadline(booking)
    page = till(admin_client, booking, "cash", form)
    assert "no longer held" in text(page)
    assert wanted.items() <= fields_of(page).items()


def test_seats_that_ran_out_at_the_till_keep_their_types_and_the_map_says_it_once(admin_client, show, child):
    booking = hold(admin_client, show, "A1", "A2", "A3")
    till(admin_client, booking, "update", **{f"type_{each.id}": child.id for each in booking.lines.all()[1:]})
    form = open_form(admin_client, address("till", booking.id))
    pass_deadline(booking)
    hold_seats(show, "A3")
    page = till(admin_client, booking, "cash", form)
    assert text(page).count("no longer held") == 1
    assert re.search(r"No longer free: [^.;]*Seat 3\. Still to be had: .*Seat 1; .*Seat 2\.", text(page))
    refused = ask(admin_client, show, "A1", "A2", "A3", again=fields_of(page)["again"])
    new = hold(admin_client, show, "A1", "A2", "A4", again=fields_of(refused)["again"])
    assert [each.ticket_type.name for each in new.lines.order_by("seat")] == ["Adult", "Child", "Child"]


def test_an_exchange_that_ran_out_leads_back_to_the_booking_and_not_to_a_new_sale(admin_client, show):
    old = buy(hold_seats(show, "A1"))
    pass_deadline(new := move(old, make_show(price=4000), "A1", difference="pay_link"))
    page = admin_client.get(address("till", new.id), follow=True)
    assert (page.redirect_chain[-1][0], "Move the tickets again" in text(page)) == (url_of(old), True)


def test_a_blocked_seat_that_ran_out_is_ticked_again(admin_client, show):
    admin_client.post(address("block", show.id), {"seat": ids(show, "A1"), "reason": "house"})
    pass_deadline(booking := hold(admin_client, show, "A1"))
    page = admin_client.get(address("till", booking.id), follow=True)
    assert ("No longer free" in text(page), fields_of(page)["seat"]) == (False, str(ids(show, "A1")[0]))


def test_the_map_warns_of_an_online_payment_and_sells_nothing_once_it_has_come(admin_client, show):
    payment = start_paying(booking := hold_seats(show, "A1"))
    pass_deadline(booking)
    page = admin_client.get(address("till", booking.id), follow=True)
    assert re.search("has begun to pay online.*Enter the name and e-mail address again", text(page))
    press(payment)
    come_back(payment)
    answer = ask(admin_client, show, "A2", again=fields_of(page)["again"])
    assert ("has been paid online after all" in text(answer), Booking.objects.count()) == (True, 1)

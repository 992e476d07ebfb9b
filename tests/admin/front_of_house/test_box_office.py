import re

import pytest
from django.contrib.admin.models import LogEntry

from bookings.admin.front_of_house.box_office.common import address
from bookings.admin.front_of_house.box_office.routes import urls
from bookings.admin.pages import new_nonce, url_of
from bookings.audit import run_audit
from bookings.inventory import gift_cards
from bookings.inventory.edits import replace_plan
from bookings.models import Booking, Extra, Mail, Payment, Promotion, Refund, Variant
from bookings.orders.codes import add_codes
from bookings.views import charts
from tests.admin.forms import open_form, post_at_once, text
from tests.admin.front_of_house.counter import ask, confirm_move, hold, ids, move_form, seats_of, sell, till
from tests.factories import PriceFactory, TicketTypeFactory
from tests.helpers import buy, fresh, grid_plan, hold_seats, make_show, pass_deadline, place
from tests.visitor import Visitor
from venues.times import to_wall_clock

pytestmark = pytest.mark.django_db


@pytest.fixture
def show():
    yield make_show(standing=5, timezone="Europe/Berlin")
    assert run_audit().breaches == []


@pytest.mark.parametrize("method", ["cash", "terminal"])
def test_a_sale_needs_no_name_and_is_printed_at_once(admin_client, admin_user, show, method):
    booking = hold(admin_client, show, "A1", "A2")
    page = till(admin_client, booking, method)
    payment = booking.payments.get()
    assert (payment.method, payment.amount_minor, payment.staff) == (method, 5000, admin_user)
    assert "data-print" in page.text
    assert all(ticket.printed_code in page.text for ticket in booking.tickets.all())
    by_staff = booking.events.filter(staff=admin_user).values_list("kind", flat=True)
    assert {"held", "sold", "printed"} <= set(by_staff)
    assert not Mail.objects.exists()


def test_standing_and_best_seats_are_sold_by_quantity(admin_client, show):
    floor = show.venue.zones.get(name="Floor").id
    assert hold(admin_client, show, quantity=4, zone=floor).places.filter(zone=floor).count() == 4
    assert "Only 1 place remains" in text(ask(admin_client, show, quantity=2, zone=floor))
    assert "Tick “May sit apart”" in text(ask(admin_client, show, quantity=12, zone="any"))
    assert len(seats_of(hold(admin_client, show, quantity=12, zone="any", groups=100))) == 12


def test_the_till_takes_types_extras_a_code_and_a_gift_card(admin_client, show):
    child = TicketTypeFactory(name="Child")
    PriceFactory(show=show, zone=place(show, "A1").zone, ticket_type=child, amount_minor=1000)
    parking = Variant.objects.create(extra=Extra.objects.create(name="Parking"), price_minor=700)
    parking.extra.shows.add(show)
    add_codes(promotion=Promotion.objects.create(name="Tenth", percent_off=10), texts=["TEN"], uses=None)
    card = gift_cards.issue(amount_minor=500, currency="EUR", nonce="n")
    booking = hold(admin_client, show, "A1", "A2")
    changes = {f"type_{booking.lines.last().id}": child.id, f"extra_{parking.id}": 1}
    page = till(admin_client, booking, "update", code="ten", name="Zoë", **changes)
    assert ("Due €38.50" in text(page), 'value="Zoë"' in page.text) == (True, True)
    assert "Due €33.50" in text(till(admin_client, booking, "update", code=card.printed_code))
    till(admin_client, booking, "cash")
    assert dict(booking.payments.values_list("method", "amount_minor")) == {"cash": 3350, "gift": 500}
    assert f"Gift card {card}" in text(admin_client.get(url_of(booking)))

    sent = {"extra": booking.extra_lines.get().id}
    for _twice in range(2):
        admin_client.post(address("refund_extras", booking.id), sent)
    assert sum(Refund.objects.values_list("amount_minor", flat=True)) == 700
    assert "ParkingExtra€7.00Refunded" in text(admin_client.get(url_of(booking)))


def test_money_is_not_taken_for_a_total_that_was_not_shown(admin_client, show):
    add_codes(promotion=Promotion.objects.create(name="Tenth", percent_off=10), texts=["TEN"], uses=None)
    booking = hold(admin_client, show, "A1")
    page = text(till(admin_client, booking, "cash", code="TEN"))
    assert ("Check the total again" in page, "Due €22.50" in page) == (True, True)
    assert not Payment.objects.exists()


@pytest.mark.parametrize(
    ("action", "fields", "problem"),
    [
        ("cash", {"email": "nope"}, "does not look right"),
        ("cash", {"name": "a\0b"}, "cannot be printed"),
        ("cash", {"revision": "x"}, "incomplete"),
        ("reserve", {}, "Give the name"),
        ("reserve", {"name": "Jo", "until": "2001-01-01T10:00"}, "in the future"),
        ("reserve", {"name": "Jo", "until": "2027-03-28T02:30"}, "clocks change"),
        ("reserve", {"name": "Jo", "until": ""}, "until when"),
    ],
)
def test_bad_input_at_the_till_is_named_and_the_hold_stays(admin_client, show, action, fields, problem):
    booking = hold(admin_client, show, "A1")
    assert problem in text(till(admin_client, booking, action, **fields))
    assert (fresh(booking).status, fresh(booking).channel) == ("held", "counter")


def test_a_hold_that_ran_out_takes_no_money_and_offers_its_seats_again(admin_client, show):
    booking = hold(admin_client, show, "A1")
    form = open_form(admin_client, address("till", booking.id))
    pass_deadline(booking)
    page = till(admin_client, booking, "cash", form)
    assert "take no money" in text(page)
    assert re.search(rf'id="s{place(show, "A1").id}"[^>]* checked', page.text)
    assert not Payment.objects.exists()


def test_changing_places_keeps_the_booking(admin_client, show):
    booking = hold(admin_client, show, "A1")
    nonce = open_form(admin_client, address("hall", show.id, sale=booking.id))["nonce"]
    assert hold(admin_client, show, "A1", "B2", nonce=nonce) == booking
    assert seats_of(booking) == ["A1", "B2"]


@pytest.mark.django_db(transaction=True)
def test_double_clicks_hold_and_sell_once(admin_user, show):
    asked = (address("hold", show.id), {"nonce": new_nonce(), "quantity": 2, "zone": "any"})
    assert len({answer.url for answer in post_at_once(admin_user, [asked] * 4)}) == 1
    booking = Booking.objects.get()
    paid = (address("till", booking.id), {"action": "cash", "revision": booking.revision})
    assert {answer.url for answer in post_at_once(admin_user, [paid] * 4)} == {address("done", booking.id)}
    assert (booking.payments.get().amount_minor, booking.tickets.count()) == (5000, 2)


def test_a_reservation_shows_and_mails_its_link_and_can_be_paid_or_released(admin_client, show):
    first, second = hold(admin_client, show, "A1"), hold(admin_client, show, "A2")
    until = to_wall_clock(show.starts_at, "Europe/Berlin").replace(second=0, microsecond=0)
    page = till(admin_client, first, "reserve", name="Jo", email="jo@example.com", until=until.isoformat())
    assert first.get_absolute_url() in page.text
    assert to_wall_clock(fresh(first).expires_at, "Europe/Berlin") == until
    assert first.mails.values_list("kind", "to").get() == ("reserved", "jo@example.com")
    till(admin_client, first, "terminal")
    assert (fresh(first).status, fresh(first).name) == ("confirmed", "Jo")

    till(admin_client, second, "reserve", name="Al")
    till(admin_client, second, "release", open_form(admin_client, second))
    assert (fresh(second).status, place(show, "A2").status) == ("released", "free")


def test_a_web_hold_is_paid_at_the_till_once(admin_client, show):
    ours, theirs = hold_seats(show, "A1"), hold_seats(show, "A2")
    till(admin_client, ours, "cash")
    assert fresh(ours).status == "confirmed"
    form = open_form(admin_client, address("till", theirs.id))
    buy(theirs)
    assert "Do not take money" in text(till(admin_client, theirs, "cash", form))
    assert theirs.payments.get().method == "online"


def test_a_comp_needs_its_own_permission(staff_client, show):
    clerk = staff_client("view_booking", "add_booking")
    booking = hold(clerk, show, "A1")
    assert till(clerk, booking, "comp").status_code == 403
    till(staff_client("view_booking", "add_booking", "give_comp"), booking, "comp")
    assert (fresh(booking).is_comp, fresh(booking).total_minor, booking.tickets.count()) == (True, 0, 1)


def test_every_action_refuses_staff_who_may_only_look(staff_client, client, show):
    booking, viewer, nobody = (
        buy(hold_seats(show, "A1")),
        staff_client("view_booking", "view_show"),
        staff_client(),
    )
    values = {"show_id": show.id, "booking_id": booking.id, "place_id": place(show, "A1").id}
    allowed = set()
    for route in urls():
        url = "/admin/" + re.sub(
            r"<\w+:(\w+)>", lambda found: str(values.get(found[1], 1)), str(route.pattern)
        )
        assert client.get(url).url.startswith("/admin/login/")
        assert nobody.get(url).status_code == 403
        if {viewer.get(url).status_code, viewer.post(url).status_code} != {403}:
            allowed.add(route.name.removeprefix("box_office_"))
    assert allowed == {"shows", "search", "hall", "states", "occupant"}
    assert booking.token not in viewer.get(url_of(booking)).text


def test_seats_are_blocked_and_released_and_the_map_says_who_has_each(admin_client, admin_user, show):
    sell(admin_client, show, "A1", name="<b>Jo</b>")
    hold_seats(show, "A4")
    pass_deadline(hold_seats(show, "A5"))
    a1, a2, a3, a4, a5 = ids(show, "A1", "A2", "A3", "A4", "A5")
    assert "Free." in text(admin_client.get(address("occupant", show.id, a5)))
    page = admin_client.post(
        address("block", show.id), {"seat": [a1, a2, a3], "reason": "press"}, follow=True
    )
    assert "2 seats blocked (press). 1 seat left alone" in text(page)
    assert LogEntry.objects.get().user == admin_user
    states = admin_client.get(address("states", show.id)).json()["seats"]
    assert states == {str(a1): "sold", str(a2): "blocked", str(a3): "blocked", str(a4): "held"}
    assert "&lt;b&gt;Jo" in admin_client.get(address("occupant", show.id, a1)).text
    assert "Blocked: Press" in text(admin_client.get(address("occupant", show.id, a2)))
    admin_client.post(address("block", show.id), {"seat": [a2], "reason": ""})
    assert (place(show, "A2").status, place(show, "A3").status) == ("free", "blocked")


def test_a_blocked_seat_can_be_sold_with_a_warning(admin_client, show):
    admin_client.post(address("block", show.id), {"seat": ids(show, "A1"), "reason": "house"})
    assert "Taken from a block: Stalls, Row A, Seat 1 (house)" in text(ask(admin_client, show, "A1", "A2"))
    assert Booking.objects.get().events.filter(kind="blocked_seats_taken").count() == 1


def test_a_large_hall_is_shown_a_section_at_a_time(admin_client, show, monkeypatch):
    monkeypatch.setattr(charts, "MAX_SEATS_AT_ONCE", 10)
    assert "Choose a section" in text(admin_client.get(address("hall", show.id)))
    page = admin_client.get(address("hall", show.id, section="1"))
    assert list(map(int, re.findall(r'name="seat" value="(\d+)"', page.text))) == ids(
        show, *(f"B{number}" for number in range(1, 11))
    )
    assert admin_client.get(address("hall", show.id, section="7")).status_code == 404


def test_a_sold_seat_is_refused_with_a_code_at_the_counter_by_reseating_and_after_an_import(
    admin_client, show
):
    owner, other = buy(hold_seats(show, "A1")), sell(admin_client, show, "B1")
    add_codes(promotion=Promotion.objects.create(name="Tenth", percent_off=10), texts=["TEN"], uses=None)

    def ask_by_every_route():
        visitor = Visitor()
        page = visitor.get(f"{show.get_absolute_url()}?code=TEN")
        assert "will be applied" in page.text
        assert visitor.submit(page, "seats", seat=ids(show, "A1")).status == 409
        refusal = "Already taken: Stalls, Row A, Seat 1. Nothing was changed."
        assert refusal in text(ask(admin_client, show, "A1"))
        assert refusal in text(confirm_move(admin_client, other, move_form(admin_client, other, show, "A1")))

    ask_by_every_route()
    replace_plan(venue=show.venue, plan=grid_plan("ABC"))
    ask_by_every_route()
    assert (seats_of(owner), seats_of(other), Booking.objects.count()) == (["A1"], ["B1"], 2)

import pytest

from bookings.admin.front_of_house.box_office.common import address
from bookings.admin.pages import url_of
from bookings.audit import run_audit
from bookings.models import Booking, Refund
from bookings.orders.refunds import refund_amount
from tests.admin.forms import text
from tests.admin.front_of_house.counter import confirm_move, ids, move_form, seats_of, sell
from tests.helpers import buy, fresh, hold_seats, make_show

pytestmark = pytest.mark.django_db


@pytest.fixture
def booking(admin_client):
    yield sell(admin_client, make_show(standing=3), "A1", "A2", name="Jo", email="jo@example.com")
    assert run_audit().breaches == []


def test_one_ticket_moves_within_its_booking_and_twice_is_once(admin_client, admin_user, booking):
    form = move_form(admin_client, booking, booking.show, "B5")
    for _twice in range(2):
        assert "1 ticket moved" in text(confirm_move(admin_client, booking, form))
    assert (seats_of(booking), Booking.objects.count()) == (["A2", "B5"], 1)
    assert booking.events.get(kind="reseated").staff == admin_user


def test_tickets_move_to_standing_room(admin_client, booking):
    floor = booking.show.venue.zones.get(name="Floor")
    confirm_move(admin_client, booking, move_form(admin_client, booking, booking.show, zone=floor.id))
    assert [each.zone for each in booking.places.all()] == [floor, floor]


@pytest.mark.parametrize(
    ("price", "settle", "taken", "refunded"),
    [
        (3000, "terminal", 1000, 0),
        (3000, "keep_price", 0, 0),
        (2000, "cash", 0, 1000),
        (2000, "keep_price", 0, 0),
    ],
)
def test_an_exchange_settles_the_difference(admin_client, booking, price, settle, taken, refunded):
    form = move_form(admin_client, booking, make_show(price=price), "B1", "B2")
    assert form["quoted"] == str(2 * (price - 2500))
    for _twice in range(2):
        confirm_move(admin_client, booking, form, settle)
    new = Booking.objects.get(replaces=booking)
    assert (new.status, seats_of(new), seats_of(booking)) == ("confirmed", ["B1", "B2"], [])
    assert sum(each.amount_minor for each in new.payments.all()) == taken
    assert sum(each.amount_minor for each in Refund.objects.all()) == refunded
    assert url_of(new) in admin_client.get(url_of(booking)).text
    assert f"Money of order {booking}" in text(admin_client.get(url_of(new)))


def test_with_a_pay_link_the_old_ticket_lasts_until_it_is_paid(admin_client, booking):
    form = move_form(admin_client, booking, make_show(price=3000), "B1")
    page = confirm_move(admin_client, booking, form, "pay_link")
    new = Booking.objects.get(replaces=booking)
    assert (new.get_absolute_url() in page.text, seats_of(booking)) == (True, ["A1", "A2"])
    assert "Due €5.00" in text(admin_client.get(address("till", new.id)))
    buy(new)
    assert seats_of(booking) == ["A2"]


def test_if_a_place_has_gone_or_the_price_has_changed_nothing_moves(admin_client, booking):
    other = make_show(price=3000)
    form = move_form(admin_client, booking, other, "B1", "B2")
    hold_seats(other, "B2")
    assert "Already taken: Stalls, Row B, Seat 2" in text(confirm_move(admin_client, booking, form))
    form = move_form(admin_client, booking, other, "B3", "B4")
    other.prices.update(amount_minor=9000)
    assert "The price has changed" in text(confirm_move(admin_client, booking, form))
    assert (seats_of(booking), booking.replacements.count()) == (["A1", "A2"], 0)


def test_each_ticket_needs_one_new_seat(admin_client, booking):
    chosen = {"ticket": [each.id for each in booking.tickets.all()], "seat": ids(booking.show, "B1")}
    page = admin_client.get(address("move_review", booking.id, **chosen), follow=True)
    assert "Choose 2 seats, one for each ticket" in text(page)


def test_giving_money_back_by_exchange_needs_the_right_to_refund(staff_client, booking):
    clerk = staff_client("view_booking", "add_booking")
    form = move_form(clerk, booking, make_show(price=100), "B1")
    assert confirm_move(clerk, booking, form).status_code == 403
    assert (fresh(booking).status, Refund.objects.count()) == ("confirmed", 0)


def test_a_move_may_keep_one_of_its_seats_and_that_code_stays_valid(admin_client, booking):
    staying = booking.tickets.get(place=ids(booking.show, "A2")[0])
    boxes = admin_client.get(address("move", booking.id)).context["checkboxes"]
    assert (boxes.count("data-own"), "disabled" in boxes) == (2, False)
    form = move_form(admin_client, booking, booking.show, "A2", "A3")
    for _twice in range(2):
        assert "1 ticket moved" in text(confirm_move(admin_client, booking, form))
    assert (seats_of(booking), fresh(staying).status) == (["A2", "A3"], "valid")


def test_a_seat_that_is_kept_is_not_charged_at_todays_price(admin_client, booking):
    booking.show.prices.update(amount_minor=4000)
    type(booking.show).objects.update(version=99)
    confirm_move(admin_client, booking, move_form(admin_client, booking, booking.show, "A2", "A3"))
    new = Booking.objects.get(replaces=booking)
    assert (seats_of(booking), seats_of(new), new.due_minor) == (["A2"], ["A3"], 1500)


def test_a_move_to_the_very_same_seats_is_refused(admin_client, booking):
    chosen = {"ticket": [each.id for each in booking.tickets.all()], "seat": ids(booking.show, "A1", "A2")}
    page = admin_client.get(address("move_review", booking.id, **chosen), follow=True)
    assert "already have those seats" in text(page)


def test_a_cheaper_move_explains_an_earlier_refund_and_ends_on_what_to_hand_back(admin_client):
    old, cheap = sell(admin_client, make_show(price=3900), "A1"), make_show(price=2400)
    refund_amount(booking=old, amount_minor=3100, nonce="goodwill")
    form = move_form(admin_client, old, cheap, "A1")
    chosen = {name: form[name] for name in ("show", "ticket", "seat")}
    review = text(admin_client.get(address("move_review", old.id, **chosen)))
    for said in ("Cheaper by €15.00", "€7.00 of that has gone back already", "Move and refund €8.00"):
        assert said in review
    assert [each.amount_minor for each in confirm_move(admin_client, old, form).context["handed_back"]] == [
        800
    ]

"""Staff read "mailed" or "refunded" only when a row says so."""

import pytest
from django.db.models.functions import Now

from bookings.admin.front_of_house.box_office.common import address
from bookings.admin.pages import url_of
from bookings.mail.sender import send_mail
from bookings.models import GiftCard, Mail, Remedy
from tests.admin.forms import open_form, submit, text
from tests.admin.front_of_house.counter import confirm_move, hold, ids, move_form, seats_of, sell, till
from tests.door.door_steps import oversold_show, scan
from tests.helpers import buy, fresh, hold_seats, make_show
from tests.orders.steps import add, hold_at_counter, make_card, make_extra
from tests.orders.steps import sell as sell_by_rule
from venues.times import STAMP, format_local

pytestmark = pytest.mark.django_db


@pytest.fixture
def reservation(admin_client):
    booking = hold(admin_client, make_show(timezone="Asia/Tokyo"), "A1")
    till(admin_client, booking, "reserve", name="Jo", email="wrong@example.com")
    return fresh(booking)


def review(client, booking, show, label):
    chosen = {"show": show.id, "ticket": booking.tickets.first().id, "seat": ids(show, label)}
    return text(client.get(address("move_review", booking.id, **chosen), follow=True))


@pytest.mark.parametrize("where", ["till", "correct"])
@pytest.mark.parametrize("first_has_gone", [True, False])
def test_a_corrected_reservation_gets_its_link_once(
    admin_client, reservation, mailoutbox, where, first_has_gone
):
    if first_has_gone:
        send_mail()
    for email in ("jo@example.com", "wrong@example.com", "jo@example.com"):
        mailoutbox.clear()
        page = submit(admin_client, address(where, reservation.id), email=email, action="reserve")
        assert f"link is being mailed to {email}" in text(page)
        send_mail()
        assert [mail.to for mail in mailoutbox] == [[email]]
        assert reservation.token in mailoutbox[0].body


def test_an_address_that_is_only_typed_is_called_unsaved(admin_client, reservation):
    page = address("till", reservation.id)
    assert "not saved yet" not in text(submit(admin_client, page, action="update"))
    assert "not saved yet" in text(submit(admin_client, page, action="update", email="jo@example.com"))


def test_a_reservation_whose_sum_changes_is_mailed_again_once(admin_client, reservation, mailoutbox):
    shirt = make_extra(reservation.show)
    send_mail()
    for _press in range(2):
        submit(admin_client, address("till", reservation.id), action="reserve", **{f"extra_{shirt.id}": 1})
        send_mail()
    assert ["€40.00" in mail.body for mail in mailoutbox] == [False, True]


def test_the_reservations_page_says_what_became_of_its_mail(admin_client, reservation):
    for status, words in [
        ("sent", "was mailed"),
        ("undeliverable", "could not be delivered"),
        ("dropped", "has not been mailed"),
    ]:
        Mail.objects.update(status=status)
        assert f"The link {words} to" in text(admin_client.get(address("done", reservation.id)))


def test_the_history_has_a_reservations_deadline_in_the_venues_time(reservation):
    deadline = format_local(reservation.expires_at, "Asia/Tokyo", STAMP)
    assert reservation.events.get(kind="reserved").detail == f"Until {deadline}"


def test_a_refund_names_each_way_back_and_a_repeat_from_another_page_claims_nothing(admin_client):
    show = make_show()
    held = add(hold_at_counter(show, "A1"), extras={make_extra(show): 1}, card=make_card(500))
    booking = sell_by_rule(held, email="jo@example.com")
    steps = {
        address("refund_extras", booking.id): (
            {"extra": booking.extra_lines.get().id},
            f"€5.00 goes back on gift card {GiftCard.objects.get()}. "
            "Hand back €10.00 in cash. A mail is on its way to jo@",
        ),
        url_of(booking).replace("change", "cancel"): ({"confirmed": "yes"}, "Hand back €25.00 in cash."),
    }
    for url, (sent, said) in steps.items():
        assert said in text(admin_client.post(url, sent, follow=True))
        again = text(admin_client.post(url, sent, follow=True))
        assert ("nothing more was refunded" in again, "on its way to" in again) == (True, False)


def test_a_remedy_is_announced_once_however_it_is_repeated(admin_client):
    show, tickets = oversold_show(1, 1, parties=[1, 1])
    for ticket in tickets:
        scan(show, ticket)
    url = url_of(show).replace("change", "oversell")
    first, other = open_form(admin_client, url), open_form(admin_client, url)
    admin_client.post(f"{url}remedy/", first)
    assert text(admin_client.post(f"{url}remedy/", first, follow=True)).count("1 ticket refunded") == 1
    page = text(admin_client.post(f"{url}remedy/", other, follow=True))
    assert ("nothing more was given" in page, "1 ticket refunded" in page) == (True, False)
    assert Remedy.objects.count() == 1


def test_a_cheaper_exchange_says_what_to_hand_back_even_down_a_chain(admin_client):
    booking = sell(admin_client, make_show(), "A1")
    for price, back in [(2000, "€5.00"), (1200, "€8.00")]:
        form = move_form(admin_client, booking, make_show(price=price), "B1")
        for _twice in range(2):
            assert f"Hand back {back} in cash." in text(confirm_move(admin_client, booking, form))
        booking = booking.replacements.get()


def test_a_cheaper_exchange_of_an_online_sale_hands_nothing_back(admin_client):
    booking = buy(hold_seats(make_show(), "A1"))
    form = move_form(admin_client, booking, make_show(price=2000), "B1")
    page = text(confirm_move(admin_client, booking, form))
    assert ("€5.00 goes back the way that it was paid online" in page, "Hand back" in page) == (True, False)


def test_a_used_ticket_is_refused_before_any_money_is_asked_for(admin_client):
    booking = sell(admin_client, make_show(), "A1")
    booking.tickets.update(admitted_at=Now())
    booking.show.prices.update(amount_minor=4000)
    type(booking.show).objects.update(version=99)
    for show in (make_show(price=4000), booking.show):
        page = review(admin_client, booking, show, "B1")
        assert ("used at the door" in page, "Take €" in page, "To pay" in page) == (True, False, False)
    confirm_move(admin_client, booking, move_form(admin_client, booking, booking.show, "B1"), "keep_price")
    assert seats_of(booking) == ["B1"]


def test_a_broken_or_taken_seat_and_an_unpaid_exchange_are_said_before_any_money(admin_client):
    booking, other = sell(admin_client, make_show(), "A1"), make_show(price=4000)
    admin_client.post(address("block", other.id), {"seat": ids(other, "B1"), "reason": "broken"})
    assert "Row B, Seat 1 (broken)" in review(admin_client, booking, other, "B1")
    hold_seats(other, "B2")
    page = review(admin_client, booking, other, "B2")
    assert ("Already taken" in page, "Take €" in page) == (True, False)
    confirm_move(admin_client, booking, move_form(admin_client, booking, other, "B3"), "pay_link")
    page = review(admin_client, booking, other, "B4")
    assert ("waiting to be paid" in page, "Take €" in page) == (True, False)

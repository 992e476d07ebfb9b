"""A staff button that is pressed twice gives its first answer twice, whichever button it is."""

from datetime import timedelta

import pytest
from django.contrib.messages import get_messages
from django.db.models import F
from django.test import Client

from bookings.admin import replays
from bookings.admin.front_of_house.box_office.common import address
from bookings.admin.pages import url_of
from bookings.models import FormAnswer, Refund
from tests.admin.forms import open_form, text
from tests.admin.front_of_house.counter import ids
from tests.helpers import buy, hold_seats, make_show, place
from tests.races.racing import race
from venues.models import Production, TicketType

pytestmark = pytest.mark.django_db


def said(response):
    return [str(message) for message in get_messages(response.wsgi_request)]


def refund_form(client, booking):
    url = url_of(booking).replace("change", "refund-tickets")
    return url, open_form(client, url) | {"tickets": booking.tickets.first().id, "confirmed": "yes"}


def block_form(client, show, reason):
    token = open_form(client, address("hall", show.id))["csrfmiddlewaretoken"]
    form = {"csrfmiddlewaretoken": token, "seat": ids(show, "A1"), "reason": reason}
    return address("block", show.id), form


@pytest.mark.parametrize("follows_the_first", [True, False])
def test_a_second_refund_click_says_what_the_first_did_and_says_it_once(admin_client, follows_the_first):
    booking = buy(hold_seats(make_show(), "A1", "A2"))
    url, form = refund_form(admin_client, booking)
    admin_client.post(url, form, follow=follows_the_first)
    second = admin_client.post(url, form, follow=True)
    assert second.redirect_chain == [(url_of(booking), 302)]
    assert text(second).count("1 ticket refunded: €25.00") == 1
    assert Refund.objects.count() == 1


@pytest.mark.django_db(transaction=True)
def test_eight_clicks_at_once_get_one_answer(admin_client):
    booking = buy(hold_seats(make_show(), "A1", "A2"))
    url, form = refund_form(admin_client, booking)

    def click():
        client = Client()
        client.cookies["sessionid"] = admin_client.cookies["sessionid"].value
        response = client.post(url, form)
        return response.get("Location"), tuple(said(response))

    ((location, (message,)),) = set(race(*[click] * 8))
    assert (location, Refund.objects.count()) == (url_of(booking), 1)
    assert message.startswith("1 ticket refunded: €25.00")


@pytest.mark.parametrize("popup", [{}, {"_popup": "1"}])
def test_djangos_own_add_form_adds_once(admin_client, popup):
    url = "/admin/venues/production/add/"
    form = open_form(admin_client, url) | {"title": "Hamlet"} | popup
    first, second = (admin_client.post(url, form, follow=True) for _ in range(2))
    assert Production.objects.count() == 1
    assert (text(second), second.redirect_chain) == (text(first), first.redirect_chain)


def test_a_second_save_is_not_a_clash_and_a_second_delete_not_a_missing_row(admin_client):
    kind = TicketType.objects.create(name="Child")
    form = open_form(admin_client, kind) | {"name": "Youth"}
    for _ in range(2):
        assert "was changed successfully" in text(admin_client.post(url_of(kind), form, follow=True))
    url = url_of(kind).replace("change", "delete")
    form = open_form(admin_client, url)
    for _ in range(2):
        assert "was deleted successfully" in text(admin_client.post(url, form, follow=True))


def test_the_same_form_acts_again_after_something_else_was_done(admin_client):
    show = make_show()
    url, form = block_form(admin_client, show, "house")
    for reason in ("house", "", "house"):
        admin_client.post(url, form | {"reason": reason})
        assert place(show, "A1").block == reason


def test_the_same_button_on_a_page_drawn_again_is_a_new_request(admin_client):
    show = make_show()
    admin_client.post(*block_form(admin_client, show, "house"), follow=True)
    assert "0 seats blocked" in text(admin_client.post(*block_form(admin_client, show, "house"), follow=True))


def test_a_refusal_is_not_kept(admin_client):
    url, form = block_form(admin_client, make_show(), "house")
    assert "Choose seats" in text(admin_client.post(url, form | {"seat": []}, follow=True))
    assert not FormAnswer.objects.exists()


@pytest.mark.parametrize(
    "change",
    [
        {"sent_at": F("sent_at") - FormAnswer.KEPT_FOR - timedelta(seconds=1)},
        {"sent_at": F("sent_at") - replays.WAITED_FOR - timedelta(seconds=1), "status": None},
    ],
    ids=["an old answer", "a first request that died"],
)
def test_the_view_answers_when_no_first_answer_can_be_had(admin_client, change):
    url, form = block_form(admin_client, make_show(), "house")
    admin_client.post(url, form, follow=True)
    FormAnswer.objects.update(**change)
    assert "0 seats blocked" in text(admin_client.post(url, form, follow=True))

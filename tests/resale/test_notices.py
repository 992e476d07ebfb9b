"""That everyone whom a listing affects is told: staff before they act, and buyers by mail."""

import json
from datetime import timedelta

import pytest
from django.core import mail
from django.utils import timezone

from bookings.admin.front_of_house.box_office.common import address
from bookings.mail.sender import send_mail
from bookings.models import Booking, Customer, GiftCard, Resale, Ticket
from bookings.orders import box_office, waitlist
from bookings.orders.show_changes import announce_move
from bookings.privacy.erasure import erase_person
from bookings.privacy.export import export_person
from bookings.privacy.traces import find_traces
from bookings.tickets.transfers import pass_on
from tests.admin.forms import text
from tests.door.door_steps import floor, scan
from tests.helpers import buy, fresh, hold_seats, hold_standing, make_show, place
from tests.invoices.steps import sell_on_invoice
from tests.orders.steps import add, clerk, hold_at_counter, make_extra, move, wait_for
from tests.resale.steps import list_tickets, resale_show, valid


def new_letters():
    mail.outbox.clear()
    send_mail()
    return {each.recipients()[0]: " ".join(each.body.split()) for each in mail.outbox}


def reserve(*holds):
    caller = {"name": "Bo", "email": "bo@example.com", "staff_id": clerk()}
    seen = {each: fresh(each).revision for each in holds}
    box_office.reserve_together(seen=seen, until=timezone.now() + timedelta(hours=1), **caller)


def letter_when_the_seller_comes(listed, to="bo@example.com"):
    send_mail()
    scan(listed.ticket.booking.show, listed.ticket)
    return new_letters()[to]


def test_a_caller_hears_that_the_seller_came_and_so_does_the_door(admin_client, show, seller):
    listed = list_tickets(seller)[0]
    reserve(hold_at_counter(show, "A1", "A3"))
    letter = letter_when_the_seller_comes(listed)
    said = [each in letter for each in ("taken off sale", "Seat 3", "nothing to pay", seller.name)]
    assert said == [True, True, True, False]
    (found,) = admin_client.post(f"/admin/door/{show.id}/search/", {"q": "Bo"}).json()["found"]
    assert (found["ticket"], "the seller of one of its places came in" in found["note"]) == (None, True)


def test_a_caller_hears_that_the_rest_of_their_reservation_is_still_due(show, seller):
    listed = list_tickets(seller)[0]
    reserve(hold_at_counter(show, "A1"), hold_at_counter(resale_show(), "A1"))
    letter = letter_when_the_seller_comes(listed)
    assert [each in letter for each in ("There is €25.00 to pay", "nothing to pay")] == [True, False]


def test_someone_who_was_exchanging_hears_that_their_tickets_stand(show, seller):
    listed, cheaper = list_tickets(seller)[0], make_show(price=1000)
    move(buy(hold_seats(cheaper, "A1"), email="bo@example.com"), show, "A1", difference="pay_link")
    letter = letter_when_the_seller_comes(listed)
    assert [each in letter for each in ("earlier tickets are not affected", "refunded")] == [True, False]


@pytest.mark.parametrize("has_joined_anew", [False, True])
def test_a_party_whose_offer_the_seller_ends_is_first_for_the_next(show, has_joined_anew):
    seller = buy(hold_seats(show, "A1", "A2", "A3", "A4"))
    first, second = (wait_for(show, 2, email=f"{name}@example.com") for name in ("bo", "cy"))
    list_tickets(seller, valid(seller)[:3])
    waitlist.make_offers()
    if has_joined_anew:
        wait_for(show, 2, email=first.email)
    offered = Resale.objects.filter(ticket__place__booking=fresh(first).booking).first()
    assert "You keep your place on the waitlist" in letter_when_the_seller_comes(offered)
    assert waitlist.make_offers() == 1
    served = second if has_joined_anew else first
    assert Booking.objects.get(status="held") == fresh(served).booking


@pytest.mark.parametrize("is_erased", [False, True])
def test_a_party_waits_again_after_a_later_one_was_served_unless_it_was_erased(show, is_erased):
    seller = buy(hold_seats(show, "A1", "A2", "A3", "A4"))
    first, second = wait_for(show, 2), wait_for(show, 2)
    list_tickets(seller)
    assert waitlist.make_offers() == 2
    if is_erased:
        erase_person(traces=find_traces(email=first.email))
    scan(show, Ticket.objects.filter(place__booking=fresh(first).booking).first())
    assert [fresh(each).status for each in (first, second)] == [
        "offered" if is_erased else "waiting",
        "offered",
    ]


def test_only_the_seller_hears_that_a_listing_outlasts_a_move(show, seller):
    listed, given = valid(seller)
    list_tickets(seller, [listed])
    pass_on(booking=seller, ticket_id=given.id, name="Bo", email="bo@example.com")
    buy(hold_seats(show, "A3"), email="cy@example.com")
    send_mail()
    announce_move(show_id=show.id)
    told = {to: "stays on sale" in letter for to, letter in new_letters().items()}
    assert told == {seller.email: True, "bo@example.com": False, "cy@example.com": False}


def test_the_last_tickets_amount_says_that_it_has_the_extras(show, client):
    add(held := hold_seats(show, "A1", "A2"), extras={make_extra(show): 1})
    list_tickets(seller := buy(held))
    send_mail()
    for label, is_last in (("A1", False), ("A2", True)):
        buy(hold_seats(show, label), email="bo@example.com")
        said = [new_letters()[seller.email], client.get(seller.get_absolute_url()).text]
        assert [each.count("The amount includes your extras") for each in said] == [is_last] * 2


def test_a_ticket_on_invoice_is_not_called_paid(show, client):
    sell_on_invoice(seller := hold_at_counter(show, "A1"))
    assert "It cost €25.00, and you get" in client.get(f"{fresh(seller).get_absolute_url()}resell/").text


def test_staff_hear_of_a_listing_before_they_sell_move_block_or_refund(admin_client, show, seller):
    listed, other = list_tickets(seller)[0].ticket, buy(hold_seats(show, "A3"))

    def review(ticket, label):
        chosen = {"show": show.id, "ticket": ticket.id, "seat": place(show, label).id}
        return text(admin_client.get(address("move_review", ticket.booking_id, **chosen), follow=True))

    caution = "Listed for resale: Stalls, Row A, Seat 1. The seller is paid back"
    assert [caution in review(valid(other)[0], label) for label in ("A1", "A4")] == [True, False]
    assert "Withdraw it first" in review(listed, "A4")
    blocking = {"seat": listed.place_id, "reason": "press"}
    assert "held, listed for resale or" in text(
        admin_client.post(address("block", show.id), blocking, follow=True)
    )
    assert caution in text(admin_client.get(address("till", hold_at_counter(show, "A1").id)))
    refunding = {"tickets": listed.id, "places": "keep"}
    page = admin_client.post(f"/admin/bookings/booking/{seller.id}/refund-tickets/", refunding)
    assert "they can still buy it" in text(page)


def test_a_move_to_standing_room_warns_only_if_it_would_take_a_listed_place(admin_client):
    show = resale_show(standing=2)
    list_tickets(buy(hold_standing(show, 1)))
    moving = buy(hold_seats(show, "A1", "A2"))
    for count, is_warned in ((1, False), (2, True)):
        chosen = {"ticket": [each.id for each in valid(moving)[:count]], "zone": floor(show).id}
        page = admin_client.get(address("move_review", moving.id, show=show.id, **chosen))
        assert ("Listed for resale: Floor" in text(page), page.status_code) == (is_warned, 200)


def test_a_sellers_credit_is_on_their_record_and_in_their_export(admin_client, show, seller):
    list_tickets(seller, as_credit=True)
    buy(hold_seats(show, "A1"), email="bo@example.com")
    for email, credit in ((seller.email, ["€22.50"]), ("bo@example.com", [])):
        page = admin_client.get(f"/admin/bookings/customer/{Customer.objects.get(email=email).id}/change/")
        assert (f"Gift card {GiftCard.objects.get()}" in text(page)) == bool(credit)
        assert json.loads(export_person(traces=find_traces(email=email)))["customer"][0]["credit"] == credit

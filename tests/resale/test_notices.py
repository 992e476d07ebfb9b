"""That everyone whom a listing affects is told: staff before they act, and buyers by mail."""

import json
from datetime import timedelta

from django.core import mail
from django.utils import timezone

from bookings.admin.front_of_house.box_office.common import address
from bookings.mail.sender import send_mail
from bookings.models import Customer, GiftCard, Mail
from bookings.orders import box_office, waitlist
from bookings.orders.show_changes import announce_move
from bookings.privacy.export import export_person
from bookings.privacy.traces import find_traces
from bookings.tickets.transfers import pass_on
from tests.admin.forms import text
from tests.door.door_steps import scan
from tests.helpers import buy, fresh, hold_seats, place
from tests.invoices.steps import sell_on_invoice
from tests.orders.steps import add, clerk, hold_at_counter, make_extra, wait_for
from tests.resale.steps import list_tickets, valid


def new_letters():
    mail.outbox.clear()
    send_mail()
    return {each.recipients()[0]: " ".join(each.body.split()) for each in mail.outbox}


def test_a_caller_and_a_waiting_party_hear_that_the_seller_came(show, seller):
    (first,) = list_tickets(seller, valid(seller)[:1])
    reserved, until = hold_at_counter(show, "A1", "A3"), timezone.now() + timedelta(hours=1)
    caller = {"name": "Bo", "email": "bo@example.com"}
    box_office.reserve(booking=reserved, revision=reserved.revision, until=until, staff_id=clerk(), **caller)
    buy(hold_seats(show, "A4"))
    party = wait_for(show, 1)
    _first, second = list_tickets(seller)
    waitlist.make_offers()
    send_mail()
    for listed in (second, first):
        scan(show, listed.ticket)
    told = Mail.objects.filter(kind="seller_came").values_list("to", flat=True)
    assert list(told) == [party.email, "bo@example.com"]
    letter = new_letters()["bo@example.com"]
    assert [each in letter for each in ("taken off sale", "Seat 3", seller.name)] == [True, True, False]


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


def test_a_sellers_credit_is_on_their_record_and_in_their_export(admin_client, show, seller):
    list_tickets(seller, as_credit=True)
    buy(hold_seats(show, "A1"), email="bo@example.com")
    for email, credit in ((seller.email, ["€22.50"]), ("bo@example.com", [])):
        page = admin_client.get(f"/admin/bookings/customer/{Customer.objects.get(email=email).id}/change/")
        assert (f"Gift card {GiftCard.objects.get()}" in text(page)) == bool(credit)
        assert json.loads(export_person(traces=find_traces(email=email)))["customer"][0]["credit"] == credit

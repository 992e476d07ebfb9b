from datetime import timedelta
from functools import partial

import pytest
from django.utils import timezone

from bookings.audit import run_audit
from bookings.errors import Invalid, Refused
from bookings.models import Mail, Refund, Ticket
from bookings.orders.cancellations import cancel_show
from bookings.orders.refunds import cancel_booking, refund_tickets
from bookings.tickets.transfers import MAX_PASSES, pass_on, take_back
from tests.helpers import buy, fresh, hold_seats, make_show
from tests.races.racing import race, tally
from tests.tickets.reading import booked, files_of, pdf_text, scan_pdf, text_of, valid
from tests.visitor import Visitor
from venues.models import Show

BOB = {"name": "Bob Holder", "email": "bob@example.com"}


def form_for(visitor, booking):
    return visitor.get(f"{booking.get_absolute_url()}pass-on/{valid(booking)[0].id}/")


def test_the_holder_gets_a_new_code_that_the_buyer_never_sees(post, client):
    booking, visitor = booked("A1", "A2"), Visitor()
    old, kept = valid(booking)
    page = visitor.submit(form_for(visitor, booking), "pass-on", **BOB)
    new = valid(booking)[0]
    assert (fresh(old).status, new.place_id, new.line_id) == ("replaced", old.place_id, old.line_id)
    assert "Passed on to Bob Holder (bob@example.com)" in page.text
    to_buyer, to_holder = post.deliver()
    for seen in (page.html, form_for(visitor, booking).html, text_of(to_buyer)):
        assert not any(secret in seen for secret in (new.code, new.printed_code, new.holder_token))
    assert scan_pdf(client.get(booking.get_absolute_url() + "tickets.pdf").content) == [kept.code]
    assert scan_pdf(files_of(to_buyer)["tickets.pdf"]) == [kept.code]
    assert scan_pdf(files_of(to_holder)["tickets.pdf"]) == [new.code]
    assert f"/tickets/{new.holder_token}/" in text_of(to_holder)
    assert "bob" not in " ".join(booking.events.values_list("detail", flat=True)).lower()
    assert run_audit().breaches == []


def test_the_holders_page_and_files_show_nothing_else_of_the_booking(db, client):
    booking = booked("A1", "A2")
    pass_on(booking=booking, ticket_id=valid(booking)[0].id, **BOB)
    new, kept = valid(booking)
    path = f"/tickets/{new.holder_token}/"
    pdf = pdf_text(client.get(path + "tickets.pdf").content)
    everything = client.get(path).text + pdf + client.get(path + "calendar.ics").text
    assert "Bob Holder" in pdf
    assert everything.count(new.printed_code) == 2
    for private in (booking.token, booking.reference, booking.name, booking.email, kept.code, "Seat 2", "€"):
        assert private not in everything
    assert client.get(f"/bookings/{new.holder_token}/").status_code == 404


def test_a_mistyped_address_is_put_right_and_its_ticket_is_void(post, client):
    booking, visitor = booked(), Visitor()
    visitor.submit(form_for(visitor, booking), "pass-on", name="Bob", email="bbo@example.com")
    (wrong,) = valid(booking)
    post.deliver()
    visitor.submit(form_for(visitor, booking), "pass-on", email="bob@example.com")
    told, given = post.deliver()
    assert (told.recipients, given.recipients) == (["bbo@example.com"], ["bob@example.com"])
    assert "taken back" in text_of(told)
    assert wrong.code not in client.get(f"/tickets/{wrong.holder_token}/").text
    assert client.get(f"/tickets/{wrong.holder_token}/tickets.pdf").status_code == 410


def test_a_ticket_taken_back_before_its_mail_left_is_mailed_only_to_the_buyer(post):
    booking, visitor = booked(), Visitor()
    post.deliver()
    visitor.submit(form_for(visitor, booking), "pass-on", **BOB)
    form = form_for(visitor, booking)
    pages = [visitor.submit(form, "take-back") for _click in range(2)]
    assert all(page.status == 200 and valid(booking)[0].printed_code in page.text for page in pages)
    assert [letter.recipients for letter in post.deliver()] == [[booking.email]]
    assert (Ticket.objects.count(), run_audit().breaches) == (3, [])


def test_a_form_sent_twice_acts_once_and_an_outdated_one_changes_nothing(db):
    booking, visitor = booked(), Visitor()
    form = form_for(visitor, booking)
    assert [visitor.send(form, "pass-on", **BOB).status_code for _click in range(2)] == [303, 303]
    page = visitor.submit(form, "pass-on", name="Cy", email="cy@example.com")
    assert page.status == 409
    assert "changed hands" in page.text
    assert (Ticket.objects.count(), Mail.objects.filter(kind="passed_on").count()) == (2, 1)


def test_a_bad_address_keeps_what_was_typed(db):
    booking, visitor = booked(), Visitor()
    page = visitor.submit(form_for(visitor, booking), "pass-on", name="Bob", email="bob@")
    assert (page.status, page.forms["pass-on"].values["name"], Ticket.objects.count()) == (400, ["Bob"], 1)


def test_passes_are_bounded_but_a_ticket_can_always_be_taken_back(db):
    booking = booked()
    for _turn in range(MAX_PASSES):
        pass_on(booking=booking, ticket_id=valid(booking)[0].id, **BOB)
        take_back(booking=booking, ticket_id=valid(booking)[0].id)
    with pytest.raises(Refused, match="at most"):
        pass_on(booking=booking, ticket_id=valid(booking)[0].id, **BOB)
    assert Mail.objects.filter(to=BOB["email"]).count() == 2 * MAX_PASSES


@pytest.mark.parametrize(
    ("spoil", "reason"),
    [
        (lambda booking: cancel_show(show_id=booking.show_id), "cancelled"),
        (lambda booking: Show.objects.update(starts_at=timezone.now() - timedelta(minutes=1)), "started"),
        (lambda booking: cancel_booking(booking=booking), "refunded"),
    ],
)
def test_a_ticket_that_is_of_no_use_cannot_be_passed_on(db, spoil, reason):
    booking, visitor = booked(), Visitor()
    form = form_for(visitor, booking)
    spoil(booking)
    page = visitor.submit(form, "pass-on", **BOB)
    assert (page.status, Ticket.objects.count()) == (409, 1)
    assert reason in page.text


def test_a_ticket_of_another_booking_is_refused(db, client):
    mine, (theirs,) = booked(), valid(booked())
    assert client.get(f"{mine.get_absolute_url()}pass-on/{theirs.id}/").status_code == 404
    with pytest.raises(Invalid):
        pass_on(booking=mine, ticket_id=theirs.id, **BOB)


def test_of_twenty_people_given_one_ticket_at_once_one_gets_it(transactional_db):
    booking = booked()
    give = partial(pass_on, booking=booking, ticket_id=valid(booking)[0].id, name="Bob")
    results = race(*[partial(give, email=f"bob{number}@example.com") for number in range(20)])
    assert tally(results) == {"NoneType": 1, "Outdated": 19}
    assert (Ticket.objects.count(), run_audit().breaches) == (2, [])


def test_a_ticket_is_passed_on_or_refunded_but_never_both(transactional_db):
    show = make_show()
    bookings = [buy(hold_seats(show, f"A{seat}")) for seat in range(1, 7)]
    contenders = []
    for booking in bookings:
        (ticket,) = valid(booking)
        contenders += 2 * [
            partial(pass_on, booking=booking, ticket_id=ticket.id, **BOB),
            partial(refund_tickets, booking=booking, ticket_ids=[ticket.id]),
        ]
    race(*contenders)
    for booking in bookings:
        outcome = list(booking.tickets.values_list("status", flat=True))
        refunds = Refund.objects.filter(payment__bookings=booking).count()
        assert (outcome, refunds) in [(["replaced", "valid"], 0), (["refunded"], 1)]
    assert run_audit().breaches == []

"""What buyers' pages say of mail and refunds, and what they are told when a mail does not arrive."""

from datetime import UTC, datetime

import pytest

from bookings.models import Booking, Mail, Refund
from bookings.orders.cancellations import cancel_show
from bookings.orders.receipts import receipt_parts
from bookings.orders.refunds import cancel_booking, refund_tickets
from bookings.tickets.transfers import pass_on, take_back
from tests.helpers import (
    buy,
    come_back,
    hold_seats,
    hold_standing,
    make_show,
    pass_deadline,
    press,
    run_sweeps,
    start_paying,
)
from tests.orders.steps import add, hold_at_counter, make_card, make_extra, move, sell
from tests.tickets.reading import booked, files_of, scan_pdf, text_of, valid
from tests.visitor import Visitor

BOB = {"name": "Bob", "email": "bob@example.com"}
NO_SUCH_USER = "550 5.1.1 No such user"


def said(booking, route=""):
    return Visitor().get(booking.get_absolute_url() + route).text


def test_taking_a_ticket_back_mails_its_new_code_once(post):
    booking = booked()
    pass_on(booking=booking, ticket_id=valid(booking)[0].id, **BOB)
    post.deliver()
    (passed_on,) = valid(booking)
    for _click in range(2):
        take_back(booking=booking, ticket_id=passed_on.id)
    (letter,) = (each for each in post.deliver() if each.recipients == [booking.email])
    assert scan_pdf(files_of(letter)["tickets.pdf"]) == [valid(booking)[0].code]


def test_the_buyer_learns_that_a_passed_on_ticket_did_not_arrive(post):
    booking = booked()
    post.deliver()
    post.at_rcpt["bob@example.com"] = NO_SUCH_USER
    pass_on(booking=booking, ticket_id=valid(booking)[0].id, **BOB)
    (ticket,) = valid(booking)
    assert "waiting to be mailed to bob@example.com" in said(booking, f"pass-on/{ticket.id}/")
    (letter,) = post.deliver() + post.deliver()
    assert (letter.recipients, "bob@example.com" in text_of(letter)) == ([booking.email], True)
    assert ticket.printed_code not in text_of(letter)
    for page in (said(booking), said(booking, f"pass-on/{ticket.id}/")):
        assert ("could not be delivered" in page, "It went to" in page) == (True, False)

    pass_on(booking=booking, ticket_id=ticket.id, name="Bob", email="robert@example.com")
    assert [each.recipients for each in post.deliver() + post.deliver()] == [["robert@example.com"]]
    assert "could not be delivered" not in said(booking)
    assert "It went to robert@example.com" in said(booking, f"pass-on/{valid(booking)[0].id}/")


def test_the_page_says_what_became_of_the_mail_with_the_tickets(post):
    booking, mistyped = booked(), booked(email="nn@example.com")
    assert "go to ann@example.com too" in said(booking)
    post.at_rcpt["nn@example.com"] = NO_SUCH_USER
    post.deliver()
    assert "were mailed to ann@example.com" in said(booking)
    assert "Our mail to nn@example.com could not be delivered" in said(mistyped)
    Booking.objects.filter(id=booking.id).update(email="added@example.com")
    assert "added@example.com" not in said(booking)
    assert not Mail.objects.filter(status="waiting").exists()


def test_a_ticket_is_called_refunded_only_once_the_money_has_gone_back(db):
    booking = booked("A1", "A2")
    refund_tickets(booking=booking, ticket_ids=[valid(booking)[0].id])
    assert ("Refunded" in said(booking), "on its way" in said(booking)) == (False, True)
    run_sweeps()
    assert "€25.00 Refunded" in said(booking)
    comp = sell(hold_at_counter(booking.show, "B1"), "comp")
    cancel_booking(booking=comp)
    assert "Refunded" not in said(comp)


def test_a_cancelled_show_owes_its_refunds_until_they_are_made(db):
    booking = booked()
    cancel_show(show_id=booking.show_id)
    assert "We owe you a refund" in said(booking)
    run_sweeps()
    run_sweeps()
    assert "Anything that you paid is refunded" in said(booking)


@pytest.mark.parametrize(
    ("status", "heading"),
    [("owed", "is being refunded"), ("succeeded", "has been refunded"), ("failed", "We owe")],
)
def test_a_payment_that_bought_nothing_is_described_by_its_refund(db, status, heading):
    booking = hold_seats(make_show(), "A1")
    press(payment := start_paying(booking))
    pass_deadline(booking)
    hold_seats(booking.show, "A1")
    come_back(payment)
    Refund.objects.update(status=status)
    assert (heading in said(booking), "need do nothing" in said(booking)) == (True, status == "owed")


@pytest.mark.parametrize(("same_show", "reason"), [(True, "a new one has been issued"), (False, "exchanged")])
def test_a_holder_is_told_truly_why_their_ticket_is_void(db, same_show, reason):
    booking = booked()
    pass_on(booking=booking, ticket_id=valid(booking)[0].id, **BOB)
    path = f"/tickets/{valid(booking)[0].holder_token}/"
    move(booking, booking.show if same_show else make_show(), "B1")
    assert reason in Visitor().get(path).text


def test_the_confirmed_page_lists_the_extras_and_gives_its_deadline_in_the_venues_time(db):
    starts_at, ends_at = (datetime(2099, 5, 1, hour, 30, tzinfo=UTC) for hour in (10, 12))
    show = make_show(timezone="Asia/Tokyo", starts_at=starts_at, ends_at=ends_at, cancel_until_hours=2)
    booking = add(hold_seats(show, "A1"), extras={make_extra(show): 1})
    assert "17:30" in said(booking)
    page = said(buy(booking))
    assert ("Extras Shirt€15.00" in page, "17:30" in page, "08:30" in page) == (True, True, False)


def test_each_refund_says_what_went_to_the_gift_card_and_which_standing_ticket_is_void(post):
    card = make_card(3000)
    booking = buy(add(hold_standing(make_show(rows="", standing=3), 3), card=card))
    post.deliver()
    first, second, _third = valid(booking)
    for ticket in (first, second):
        refund_tickets(booking=booking, ticket_ids=[ticket.id])
    wholly, partly = (" ".join(text_of(letter).split()) for letter in post.deliver())
    assert (f"€25.00 goes back on your gift card {card}." in wholly, "Banks" in wholly) == (True, False)
    assert f"€5.00 goes back on your gift card {card}. €20.00 goes back the way" in partly
    assert f"No longer valid: Floor, Adult, {first.printed_code}" in wholly
    assert f"No longer valid: Floor, Adult, {second.printed_code}." in partly
    assert "2 tickets are cancelled." in said(booking)


def test_the_receipt_says_refunded_only_once_the_money_has_gone(db):
    def notes():
        return [row.note for row in dict(receipt_parts(booking))["Tickets"]][:2]

    booking = booked("A1", "A2")
    refund_tickets(booking=booking, ticket_ids=[valid(booking)[0].id])
    assert notes() == ["Adult · Cancelled", "Adult"]
    run_sweeps()
    assert notes() == ["Adult · Refunded", "Adult"]

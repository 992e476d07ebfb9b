from datetime import UTC, datetime, timedelta

import pytest

from bookings.models import Announcement, Booking, GiftCard, Mail, Refund
from bookings.orders.cancellations import cancel_show, refund_cancelled_shows
from bookings.orders.refunds import cancel_booking, refund_amount, refund_tickets
from bookings.orders.show_changes import announce_move
from bookings.outbox import queue_mail
from bookings.payments.provider import RefundReport
from bookings.payments.provider_refunds import record_refunds, retry_refund, send_refunds
from bookings.tickets.transfers import pass_on
from tests.helpers import buy, come_back, hold_seats, make_show, pass_deadline, press, start_paying
from tests.orders.steps import clerk, hold_at_counter, sell
from tests.resale.steps import list_tickets, withdraw
from tests.tickets.reading import booked, event, files_of, html_of, pdf_text, scan_pdf, text_of, valid
from venues.models import Show


def by_address(messages):
    return {message.recipients[0]: message for message in messages}


@pytest.fixture
def shared(post):
    """Ann has A1, and has passed A2 on to Bob. Both have been told."""
    booking = booked("A1", "A2")
    pass_on(booking=booking, ticket_id=valid(booking)[1].id, name="Bob", email="bob@example.com")
    post.deliver()
    return booking


def test_the_confirmation_has_the_link_the_tickets_and_a_calendar_file(post):
    booking = booked("A1", "A2")
    (message,) = post.deliver()
    assert message["Subject"].startswith("Your tickets: The Tempest")
    for body in (text_of(message), html_of(message)):
        assert f"http://testserver/bookings/{booking.token}/" in body
        assert "Stalls, Row A, Seat 2" in body
    assert scan_pdf(files_of(message)["tickets.pdf"]) == [ticket.code for ticket in valid(booking)]
    assert event(files_of(message)["calendar.ics"])["status"] == "CONFIRMED"


@pytest.mark.parametrize(("month", "utc_hour"), [(1, 18), (7, 17)])
def test_berlin_at_1930_is_the_same_instant_on_page_pdf_mail_and_calendar(post, client, month, utc_hour):
    instant = datetime(2099, month, 1, utc_hour, 30, tzinfo=UTC)
    booking = booked(timezone="Europe/Berlin", starts_at=instant)
    (message,) = post.deliver()
    page = client.get(booking.get_absolute_url()).text
    for text in (page, pdf_text(files_of(message)["tickets.pdf"]), text_of(message), html_of(message)):
        assert "2099, 19:30" in text
    assert event(files_of(message)["calendar.ics"]).start == instant


def test_a_letter_is_in_the_language_of_its_booking(post):
    booked(starts_at=datetime(2099, 5, 1, 19, 30, tzinfo=UTC))
    for model in (Booking, Mail):
        model.objects.update(language="de")
    (message,) = post.deliver()
    assert "Freitag, 1. Mai 2099" in pdf_text(files_of(message)["karten.pdf"])
    assert "25,00\xa0€" in text_of(message)


def test_a_confirmation_sent_after_the_booking_was_cancelled_has_no_tickets(post):
    cancel_booking(booking=booked())
    confirmation, refund = post.deliver()
    assert "has since been cancelled" in text_of(confirmation)
    assert files_of(confirmation) == {}
    assert "€25.00 goes back the way that you paid online" in text_of(refund)


def test_someone_who_paid_too_late_is_told_why_and_how_much(post):
    show = make_show()
    late = hold_seats(show, "A1")
    payment = start_paying(late)
    press(payment)
    pass_deadline(late)
    buy(hold_seats(show, "A1"), email="bob@example.com")
    come_back(payment)
    text = text_of(by_address(post.deliver())["ann@example.com"])
    assert "after the hold had ended" in text
    assert "€25.00 goes back the way that you paid online" in text
    assert "bought no tickets" in text


def test_a_returned_payment_says_that_the_booking_stands_and_keeps_its_link_from_another_address(post):
    booking = hold_seats(make_show(), "A1")
    first = start_paying(booking, email="typo@example.com")
    press(first, "declined")
    come_back(first)
    buy(booking)
    first.__class__.objects.filter(id=first.id).update(
        status="paid", paid_at=booking.expires_at, amount_minor=2500, refunded_minor=2500
    )
    refund = Refund.objects.create(payment=first, amount_minor=2500, reason="duplicate", method="online")
    queue_mail(Mail.Kind.PAYMENT_RETURNED, booking, to="typo@example.com", refund=refund)
    message = by_address(post.deliver())["typo@example.com"]
    assert "already been paid. Your booking stands" in text_of(message)
    assert booking.token not in text_of(message) + html_of(message)


def test_a_refund_letter_says_which_tickets_still_stand(post):
    booking = booked("A1", "A2")
    post.deliver()
    refund_amount(booking=booking, amount_minor=500, nonce="once")
    assert "Your tickets stay valid" in text_of(*post.deliver())
    refund_tickets(booking=booking, ticket_ids=[valid(booking)[0].id])
    Refund.objects.update(status="failed")
    text = text_of(*post.deliver())
    assert "No longer valid: Stalls, Row A, Seat 1." in text
    assert "The refund of €25.00 did not go through" in text


def test_cancelling_a_free_booking_promises_no_money(post):
    cancel_booking(booking=booked(price=0))
    message = post.deliver()[-1]
    assert message["Subject"].startswith("Booking cancelled")
    assert "refund" not in text_of(message).lower()


def test_a_cancelled_show_tells_the_buyer_of_the_money_and_cancels_both_calendars(post, shared):
    first = {
        address: event(files_of(each)["calendar.ics"]) for address, each in by_address(post.received).items()
    }
    cancel_show(show_id=shared.show_id)
    refund_cancelled_shows()
    letters = by_address(post.deliver())
    assert "€50.00 goes back the way that you paid online" in text_of(letters["ann@example.com"])
    assert "€" not in text_of(letters["bob@example.com"])
    for address, before in first.items():
        entry = event(files_of(letters[address])["calendar.ics"])
        assert (entry["uid"], entry["status"], entry["sequence"]) == (before["uid"], "CANCELLED", 1)


def test_a_moved_show_sends_everyone_a_newer_version_of_their_calendar_entry(post, shared):
    first = {
        address: event(files_of(each)["calendar.ics"]) for address, each in by_address(post.received).items()
    }
    starts_at = datetime(2099, 5, 1, 20, tzinfo=UTC)
    Show.objects.update(starts_at=starts_at, ends_at=starts_at + timedelta(hours=2))
    announce_move(show_id=shared.show_id)
    letters = by_address(post.deliver())
    assert len({entry["uid"] for entry in first.values()}) == 2
    for address, before in first.items():
        entry = event(files_of(letters[address])["calendar.ics"])
        assert (entry["uid"], entry["sequence"], entry.start) == (before["uid"], 1, starts_at)
        assert "Friday 1 May 2099, 20:00" in text_of(letters[address])


def test_news_of_a_move_is_dropped_once_the_show_is_cancelled(post, shared):
    announce_move(show_id=shared.show_id)
    cancel_show(show_id=shared.show_id)
    assert post.deliver() == []
    assert set(Mail.objects.filter(kind="show_moved").values_list("status", flat=True)) == {"not_needed"}


NEVER_TO_A_HOLDER = {"found", "payment_returned", "refund_failed", "offered", "reserved", "volunteers"}
NEVER_TO_A_HOLDER |= {"waitlisted", "over_limit", "back_with_buyer", "pass_bounced", "renewal", "new_code"}
NEVER_TO_A_HOLDER |= {"sign_in", "consent", "membership_ends", "invoice", "invoice_paid", "listed", "resold"}
NEVER_TO_A_HOLDER |= {"seller_came"}


@pytest.mark.parametrize("kind", sorted(set(Mail.Kind.values) - NEVER_TO_A_HOLDER))
def test_no_letter_to_a_holder_has_anything_that_is_the_buyers(post, shared, kind, admin_user):
    own, given = valid(shared)
    news = Announcement.objects.create(show=shared.show, subject="Doors", text="At 7.", staff=admin_user)
    start = f"for{shared.show.starts_at.timestamp():.0f}."
    queue_mail(kind, shared, occasion=start, to=given.holder_email, ticket=given, announcement=news)
    (message,) = post.deliver()
    files = files_of(message)
    everything = text_of(message) + html_of(message) + files.get("calendar.ics", b"").decode()
    everything += pdf_text(files["tickets.pdf"]) if "tickets.pdf" in files else ""
    assert "The Tempest" in everything
    for secret in (shared.token, shared.reference, shared.email, own.printed_code):
        assert secret not in everything


def fail_after_succeeding():
    send_refunds()
    refund = Refund.objects.get(status="succeeded")
    failure = RefundReport(refund.provider_ref, refund.payment.charge_ref, refund.key, "failed", 2500)
    for _twice in range(2):
        record_refunds(refund.payment, [failure])
    return refund


def test_a_refund_that_fails_after_succeeding_is_told_once(post):
    cancel_booking(booking=booked())
    post.deliver()
    fail_after_succeeding()
    (message,) = post.deliver()
    assert message["Subject"].startswith("Your refund did not go through")
    assert "€25.00" in text_of(message)


def test_a_failed_refund_that_staff_have_tried_again_by_then_is_not_told(post):
    cancel_booking(booking=booked())
    post.deliver()
    retry_refund(refund=fail_after_succeeding(), staff_id=clerk())
    assert (post.deliver(), Mail.objects.last().status) == ([], "not_needed")


def test_a_failed_return_of_a_payment_is_told_to_its_payer_without_the_bookings_link(post):
    booking = hold_seats(make_show(), "A1")
    press(first := start_paying(booking, email="bob@example.com"))
    buy(booking)
    come_back(first)
    post.deliver()
    fail_after_succeeding()
    (message,) = post.deliver()
    assert (message.recipients, booking.token in text_of(message)) == (["bob@example.com"], False)


@pytest.fixture
def seller(post):
    """Ann has A1 and A2, in a show that keeps 10% of a resale."""
    booking = booked("A1", "A2", resale="always", resale_fee_percent=10)
    Mail.objects.update(status="sent", due_at=None)
    return booking


def test_a_seller_is_told_what_is_on_sale_and_that_it_stays_valid(post, seller):
    list_tickets(seller, valid(seller)[1:])
    (message,) = post.deliver()
    assert (message.recipients, files_of(message)) == (["ann@example.com"], {})
    assert message["Subject"].startswith("Listed for resale: The Tempest")
    for body in (text_of(message), html_of(message)):
        assert "Now on sale: Stalls, Row A, Seat 2." in body
        assert "stays valid until someone pays" in body
        assert seller.get_absolute_url() in body


@pytest.mark.parametrize("end", [withdraw, lambda resale: cancel_show(show_id=resale.ticket.booking.show_id)])
def test_news_of_a_listing_is_dropped_once_that_has_ended(post, seller, end):
    end(*list_tickets(seller, valid(seller)[:1]))
    assert (post.deliver(), Mail.objects.get(kind="listed").status) == ([], "not_needed")


def test_each_resale_has_its_own_letter_with_its_ticket_its_money_and_its_fee(post, seller):
    first, second = valid(seller)
    list_tickets(seller, [first])
    list_tickets(seller, [second], as_credit=True)
    for seat in ("A1", "A2"):
        sell(hold_at_counter(seller.show, seat))
    messages = post.deliver()
    assert [each["Subject"].split(":")[0] for each in messages] == ["Your ticket is resold"] * 2
    money, credit = map(text_of, messages)
    for number, text in enumerate((money, credit), 1):
        assert f"Resold, and no longer valid: Stalls, Row A, Seat {number}." in text
        assert "The fee was €2.50." in text
    code = GiftCard.objects.get().printed_code
    assert ("€22.50 goes back the way that you paid online" in money, code in money) == (True, False)
    assert ("€22.50 is yours as credit" in credit, code in credit) == (True, True)


def test_the_letter_of_a_free_ticket_that_is_resold_promises_no_money(post):
    list_tickets(free := booked(price=0, resale="always", resale_fee_percent=10), as_credit=True)
    sell(hold_at_counter(free.show, "A1"))
    text = text_of(post.deliver()[-1])
    assert ("Resold, and no longer valid" in text, "€" in text, "code" in text) == (True, False, False)


def test_a_later_refund_letter_does_not_name_a_ticket_that_was_resold(post, seller):
    list_tickets(seller, valid(seller)[:1])
    sell(hold_at_counter(seller.show, "A1"))
    refund_amount(booking=seller, amount_minor=250, nonce="fee")
    text = text_of(post.deliver()[-1])
    assert ("€2.50 goes back" in text, "Your tickets stay valid" in text) == (True, True)


def test_a_seller_whose_fee_is_returned_is_not_told_that_their_booking_is_cancelled(post, seller):
    list_tickets(seller)
    sell(hold_at_counter(seller.show, "A1", "A2"))
    refund_amount(booking=seller, amount_minor=500, nonce="fee")
    text = text_of(post.deliver()[-1])
    assert ("€5.00 goes back" in text, "cancelled" in text) == (True, False)

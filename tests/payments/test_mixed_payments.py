"""Orders that were paid in several ways, from the staff's pages to Stripe's SDK and a real mail server."""

import csv
import re

import pytest

from bookings.admin.front_of_house.box_office.common import address
from bookings.admin.pages import url_of
from bookings.models import Order, Refund
from bookings.orders.gift_sales import adjust_card, issue_card
from bookings.orders.receipts import receipt_parts
from tests.admin.forms import submit, text
from tests.admin.front_of_house.counter import ids
from tests.helpers import come_back, fresh, hold_seats, make_show, start_paying
from tests.mail.conftest import post  # noqa: F401
from tests.orders.steps import add, balance, clerk, hold_at_counter, make_card, move, nonce, sell
from tests.payments.steps import assert_books_agree, sweep
from tests.tickets.reading import text_of

ONLINE = "goes back the way that it was paid online."
TO_THE_BUYER = "goes back the way that you paid online."


class Venue:
    def __init__(self, stripe, office, staff):
        self.stripe, self.office, self.staff = stripe, office, staff
        self.usual, self.dear = (make_show(price=price, cancel_until_hours=1) for price in (5000, 6500))

    def pay(self, booking, email):
        self.stripe.pay((payment := start_paying(booking, email=email)).session_ref)
        come_back(payment)
        return fresh(booking)

    def online_then_cash(self, *seats):
        return move(self.pay(hold_seats(self.usual, *seats), "up@example.com"), self.dear, *seats)

    def terminal_then_link(self, seat):
        sold = sell(hold_at_counter(self.usual, seat), "terminal", email="link@example.com")
        return self.pay(move(sold, self.dear, seat, difference="pay_link"), "link@example.com")

    def with_card(self, card, seat):
        return self.pay(add(hold_seats(self.dear, seat), card=card), "gift@example.com")

    def letters(self):
        """What has been sent since the last call, by address. The last letter counts."""
        sweep(but=["catch_up_with_stripe", "send_mail"])
        return {each.recipients[0]: " ".join(text_of(each).split()) for each in self.office.deliver()}

    def refund(self, booking, count):
        """The preview, and the page after it."""
        url = url_of(booking).replace("change", "refund-tickets")
        chosen = {"tickets": [each.id for each in booking.tickets.filter(status="valid")[:count]]}
        chosen["places"] = "sell"
        preview = text(self.staff.post(url, chosen))
        return preview, text(self.staff.post(url, chosen | {"confirmed": "yes"}, follow=True))


@pytest.fixture
def venue(stripe, post, admin_client):  # noqa: F811
    yield Venue(stripe, post, admin_client)
    assert_books_agree()


def test_an_exchanged_order_paid_online_and_in_cash_is_refunded_as_every_page_and_mail_says(venue):
    booking = venue.online_then_cash("A1", "A2")
    for page in venue.refund(booking, 1):
        assert (f"€65.00 {ONLINE}" in page, "Hand back" in page) == (True, False)
    assert f"€65.00 {TO_THE_BUYER}" in venue.letters()["up@example.com"]
    for page in venue.refund(booking, 1):
        assert f"€35.00 {ONLINE} Hand back €30.00 in cash." in page
    letter = venue.letters()["up@example.com"]
    assert (f"€35.00 {TO_THE_BUYER}" in letter, "€30.00 has been paid back in cash" in letter) == (True, True)
    assert venue.stripe.refunded() == [6500, 3500]
    money = [(row.text, row.amount) for row in dict(receipt_parts(booking))["Payments and refunds"]]
    assert money == [
        *(("Payment", "€30.00"), ("Exchanged tickets", "€100.00")),
        *(("Refund", "-€65.00"), ("Refund", "-€35.00"), ("Refund", "-€30.00")),
        ("Paid after refunds", "€0.00"),
    ]


def test_an_order_paid_by_terminal_and_by_link_is_refunded_both_ways(venue):
    for page in venue.refund(venue.terminal_then_link("A1"), 1):
        assert f"€15.00 {ONLINE} Give back €50.00 on the card terminal." in page
    assert (
        "€50.00 has been paid back on the box office’s card terminal." in venue.letters()["link@example.com"]
    )
    assert venue.stripe.refunded() == [1500]


def test_an_order_that_a_gift_card_helped_to_pay_goes_back_to_the_card_first(venue):
    card = make_card(2000)
    for page in venue.refund(venue.with_card(card, "A1"), 1):
        assert f"€20.00 goes back on gift card {card}. €45.00 {ONLINE}" in page
    assert (
        f"€20.00 goes back on your gift card {card}. €45.00 {TO_THE_BUYER}"
        in venue.letters()["gift@example.com"]
    )
    assert (venue.stripe.refunded(), balance(card)) == ([4500], 2000)


def test_a_buyer_learns_before_cancelling_that_cash_must_be_collected(venue, client):
    card = make_card(2000)
    booking = sell(add(hold_at_counter(venue.usual, "A1"), card=card))
    path = booking.get_absolute_url()
    for url in (path, f"{path}cancel/?ticket={booking.tickets.get().id}"):
        said = f"€20.00 goes back on your gift card {card}. €30.00 was paid at the counter. Please collect"
        assert said in text(client.get(url)).replace(".€", ". €")


def test_cancelling_a_show_with_all_of_these_says_who_pays_back_what(venue):
    card, staff = make_card(8500), venue.staff
    up, link = venue.online_then_cash("A1", "A2"), venue.terminal_then_link("A3")
    sell(add(hold_at_counter(venue.dear, "A4"), card=card))
    venue.with_card(card, "A5")
    url = url_of(venue.dear).replace("change", "cancel")
    preview = text(staff.get(url))
    for said in (
        *("refund €325.00", "€85.00 goes back on gift card", f"€160.00 {ONLINE}"),
        *("€50.00 was paid on the card terminal", "€30.00 was paid in cash", "under Needs attention: 2."),
    ):
        assert said in preview
    submit(staff, url, confirmed="yes")
    letters = venue.letters()
    assert f"€100.00 {TO_THE_BUYER}" in letters["up@example.com"]
    assert "€30.00 was paid at the counter. Please collect" in letters["up@example.com"]
    assert "€50.00 was paid at the counter. Please collect" in letters["link@example.com"]
    assert f"€20.00 goes back on your gift card {card}." in letters["gift@example.com"]
    assert (sorted(venue.stripe.refunded()), balance(card)) == ([1500, 4500, 10000], 8500)

    progress = staff.get(url, follow=True)
    assert ("for you to pay back: 2." in text(progress), "failed" in text(progress)) == (True, False)
    listed = staff.get(re.search(r'href="([^"]*to_collect)"', progress.text)[1].replace("&amp;", "&"))
    assert {each.payment.order for each in listed.context["cl"].result_list} == {up.order, link.order}


def test_cash_that_moved_to_a_cancelled_night_is_owed_on_that_night_in_one_order(venue, client):
    old = sell(hold_at_counter(venue.usual, "A1"), name="Jo")
    new = move(old, venue.dear, "A1", difference="keep_price")
    submit(venue.staff, url_of(venue.dear).replace("change", "cancel"), confirmed="yes")
    venue.letters()
    for row in (old, new, old.order):
        page = text(venue.staff.get(url_of(row)))
        assert ("€50.00 was paid in cash. Hand it back when they come" in page, "Succeeded" in page) == (
            True,
            False,
        )
    assert "€50.00 to hand back" in text(venue.staff.get(address("search", q="Jo")))
    assert "Your tickets were exchanged" in client.get(old.get_absolute_url()).text
    for url in (url_of(old), "/admin/bookings/booking/", "/admin/bookings/order/", address("search", q="Jo")):
        assert ">Exchanged<" in venue.staff.get(url).text
    reports = [text(venue.staff.get(f"/admin/reports/show/{each.show_id}/")) for each in (old, new)]
    assert ["Refunds€50.00" in report for report in reports] == [False, True]

    done = venue.staff.post(f"/admin/attention/handed-back/{Refund.objects.get().id}/?to=order", follow=True)
    assert (done.redirect_chain[0][0], "Cash €50.00 €50.00 €0.00 €0.00" in text(done)) == (
        url_of(old.order),
        True,
    )


def test_a_move_to_a_cheaper_night_shows_the_split_first(venue):
    card = make_card(1000)
    booking = sell(add(hold_at_counter(venue.dear, "A1"), card=card))
    chosen = {"show": venue.usual.id, "ticket": booking.tickets.get().id, "seat": ids(venue.usual, "A1")}
    review = text(venue.staff.get(address("move_review", booking.id, **chosen)))
    assert f"€10.00 goes back on gift card {card}. Hand back €5.00 in cash." in review


def download(staff, name):
    content = b"".join(staff.get(f"/admin/reports/{name}.csv").streaming_content)
    return list(csv.DictReader(content.decode("utf-8-sig").splitlines()))


def test_gift_cards_at_the_counter_are_in_the_ledger_the_export_and_the_cash_up_but_not_the_takings(
    venue, admin_user
):
    form = {"amount_minor": 5000, "currency": "EUR", "nonce": nonce(), "staff_id": clerk()}
    card, _again = (issue_card(**form, method="terminal") for _click in range(2))
    adjust_card(card=card, amount_minor=-1000, nonce=nonce(), staff_id=admin_user.id, method="cash")
    issue_card(**form | {"nonce": nonce()})
    sell(hold_at_counter(venue.usual, "A1"))
    rows = [(row["Method"], row["Amount"], row["Item"]) for row in download(venue.staff, "payments")]
    assert rows == [
        ("terminal", "50.00", "gift_card"),
        *(("gift", "10.00", "cash_out"), ("cash", "-10.00", "cash_out")),
        ("cash", "50.00", ""),
    ]
    totals = [
        (row["Method"], row["Net"]) for row in download(venue.staff, "cash-up") if row["Staff"] == "All staff"
    ]
    assert totals == [("Cash", "40.00"), ("Card terminal", "50.00")]
    assert "All staff" in text(venue.staff.get("/admin/reports/cash-up/"))
    (by_method,) = (row for row in download(venue.staff, "takings") if row["Breakdown"] == "Payment method")
    assert [by_method[name] for name in ("Item", "Tickets", "Tax included", "Takings")] == [
        "Cash",
        "",
        "",
        "50.00",
    ]
    assert f"Card {card}" in text(venue.staff.get(url_of(Order.objects.earliest("id"))))

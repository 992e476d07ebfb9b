"""Invoice numbers have no gap, and a party and its debt stay exact, however many act at once."""

from functools import partial

import pytest

from bookings.errors import Refused
from bookings.invoices import documents
from bookings.models import Invoice, Ticket
from tests.helpers import buy, fresh, hold_standing, make_show
from tests.invoices.steps import SCHOOL, owed, sell_on_invoice, set_numbers, totals, transfer
from tests.orders.steps import hold_at_counter
from tests.races.racing import race, tally

pytestmark = pytest.mark.usefixtures("sound")


def test_numbers_have_no_gap_though_some_invoices_fail_after_taking_one(monkeypatch):
    show, mail = make_show(rows="", standing=40), documents.mail_invoice
    holds = [hold_at_counter(show, 1) for _ in range(18)]
    orders = [buy(hold_standing(show, 1)).order for _ in range(6)]

    def mail_or_fail(invoice):
        if invoice.buyer_name == "Fails":
            raise Refused("Planted")
        return mail(invoice)

    monkeypatch.setattr(documents, "mail_invoice", mail_or_fail)
    results = race(
        *(partial(sell_on_invoice, each, buyer=SCHOOL._replace(buyer_name="Fails")) for each in holds[:6]),
        *(partial(sell_on_invoice, each) for each in holds[6:]),
        *(partial(documents.invoice_paid_order, order=each, buyer=SCHOOL, email="") for each in orders * 2),
    )
    assert tally(results) == {"Refused": 6, "Billing": 24}
    assert sorted(Invoice.objects.values_list("serial", flat=True)) == list(range(1, 19))


def test_of_twenty_transfers_recorded_at_once_only_those_that_are_owed_are_taken():
    billing = sell_on_invoice(hold_at_counter(make_show(rows="", standing=9, price=1000), 3))
    results = race(*[partial(transfer, billing, 10_00)] * 20)
    assert (tally(results), owed(billing)) == ({"NoneType": 3, "Refused": 17}, 0)


def test_a_party_that_grows_shares_the_last_places_with_the_crowd():
    show = make_show(rows="", standing=10, price=1000)
    booking = hold_at_counter(show, 4)
    billing = sell_on_invoice(booking)
    grown, *crowd = race(partial(set_numbers, fresh(booking), 8), *[partial(hold_standing, show, 1)] * 30)
    size = 4 if grown else 8
    assert Ticket.objects.filter(status="valid").count() == size
    assert (tally(crowd)["Booking"], sum(totals(billing)), owed(billing)) == (10 - size, *[size * 10_00] * 2)

"""Resales in the takings, the books and the monthly pack."""

from datetime import UTC, date, datetime, timedelta
from decimal import Decimal

import pytest

from bookings.audit import run_audit
from bookings.models import Booking, GiftEntry, LedgerEntry, Resale, Ticket
from bookings.orders.refunds import refund_amount
from bookings.reports.scope import Scope
from tests.helpers import buy, hold_seats, rewriting_the_ledger
from tests.orders import invoice_steps
from tests.orders.steps import add, hold_at_counter, make_card, make_extra, move, nonce, sell
from tests.reports.months import INCOME, ROLLED, ends_of_transactions, figures
from tests.reports.test_books import tables_over_calendars
from tests.resale.steps import list_tickets, resale_show, valid
from venues.models import Price, Show

pytestmark = pytest.mark.django_db


def test_the_pack_agrees_with_the_ledger_when_every_kind_of_money_is_resold_at_two_tax_rates():
    show = resale_show(15, rows="A", price=3333, tax_rate=Decimal("8.1"))
    other = resale_show(10, rows="A", tax_rate=Decimal(19))
    Price.objects.update(fee_minor=150)
    with ends_of_transactions() as ends:
        laden = add(
            hold_seats(show, "A1", "A2"), extras={make_extra(show, tax_rate=19): 1}, card=make_card(900)
        )
        invoice_steps.pay(invoice_steps.on_invoice(party := hold_at_counter(show, "A3", "A4")), 6000)
        invoice_steps.import_order(show, "A5", "A6", price=2200)
        imported = Booking.objects.latest("id")
        sellers = [buy(laden), party, imported, sell(hold_at_counter(show, "A7", "A8"))]
        # Money of the previous system, on a booking of ours.
        invoice_steps.import_order(show, "A9", price=3333)
        list_tickets(move(Booking.objects.latest("id"), other, "A1"), as_credit=True)
        sell(hold_at_counter(other, "A1"), "terminal")
        for seller in sellers:
            for ticket, as_credit in zip(valid(seller), (True, False), strict=True):
                list_tickets(seller, [ticket], as_credit=as_credit)
        for seats in (("A1", "A3"), ("A2", "A5"), ("A4", "A7"), ("A6", "A8")):
            buy(hold_seats(show, *seats))
        refund_amount(booking=laden, amount_minor=500, nonce=nonce())
        credit = GiftEntry.objects.filter(kind="resale").first().card
        buy(add(hold_seats(other, "A2"), card=credit))
    assert (Resale.objects.filter(status="sold").count(), run_audit().breaches) == (9, [])
    assert tables_over_calendars(ends) >= {*ROLLED, INCOME, "Tax on the month's sales"}


def month(number):
    first = date(2024, number, 1)
    pack = figures(Scope("UTC", first, date(2024, number + 1, 1) - timedelta(days=1)))
    return lambda table, row, *columns: [pack["EUR", table, row, each] for each in columns or ["Amount"]]


@pytest.mark.parametrize("resold_in", [5, 7], ids=["before the show", "after it began"])
def test_a_fee_is_an_advance_until_the_show_and_then_a_fee_with_its_tax(resold_in):
    """Sold in April for 24.00 with 20% tax, for a show in June. The seller takes 21.60 as credit."""
    show = resale_show(10, rows="A", price=2400, tax_rate=20)
    list_tickets(seller := buy(hold_seats(show, "A1")), as_credit=True)
    sell(hold_at_counter(show, "A1"))
    sold, start, resold = (datetime(2024, number, 1, tzinfo=UTC) for number in (4, 6, resold_in))
    with rewriting_the_ledger():
        LedgerEntry.objects.update(at=resold)
        seller.entries.filter(kind="payment").update(at=sold)
    GiftEntry.objects.update(at=resold)
    Resale.objects.update(ended_at=resold)
    Ticket.objects.filter(status="refunded").update(voided_at=resold)
    Booking.objects.update(confirmed_at=resold)
    Booking.objects.filter(id=seller.id).update(confirmed_at=sold)
    Show.objects.update(starts_at=start, ends_at=start + timedelta(hours=2))

    then, columns = month(resold_in), ("Tickets", "Booking fees", "Refunds by amount", "Tax", "Total")
    assert then("Money by method", "Total", "Taken", "Paid back") == [2400, 0]
    assert then("Gift cards and credit", "At the end") == [2160]
    assert then("Tax on the month's sales", "20%", "Before tax", "Tax") == [200, 40]
    if resold < start:
        assert then("Advance sales", "At the end") == [2640]
        assert month(6)(INCOME, "Total", *columns) == [2000, 200, 0, 440, 2640]
    else:
        assert month(6)(INCOME, "Total", *columns) == [2000, 0, 0, 400, 2400]
        assert then(INCOME, "Total", *columns) == [0, 200, 0, 40, 240]

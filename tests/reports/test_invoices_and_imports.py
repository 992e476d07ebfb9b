"""What the reports make of money that is owed to the venue, or was paid before it moved in."""

from datetime import UTC, date, datetime
from decimal import Decimal

import pytest
from django.utils import timezone

from bookings.invoices.documents import update_invoices
from bookings.models import Booking, Invoice, LedgerEntry, Refund
from bookings.orders.refunds import refund_tickets
from bookings.payments.provider_refunds import mark_paid_by_hand
from bookings.reports import exports
from bookings.reports.cash_up import cash_up
from bookings.reports.journal import journal
from bookings.reports.scope import Scope
from bookings.reports.takings import PAID_BEFORE, takings
from tests.admin.forms import text
from tests.helpers import fresh, rewriting_the_ledger
from tests.orders import amending
from tests.orders import invoice_steps as steps
from tests.reports.months import figures
from tests.reports.steps import clerk, counter_hold, make_shirt, move, standing_show, valid_ids
from tests.reports.test_books import rows_of
from tests.reports.test_takings import ALWAYS, amounts

pytestmark = pytest.mark.django_db


def happened_in(month):
    """All that has no day in 2024 yet."""
    with rewriting_the_ledger():
        LedgerEntry.objects.filter(at__year__gt=2024).update(at=datetime(2024, month, 15, tzinfo=UTC))


def table(title, column="Amount"):
    return {key[2]: amount for key, amount in figures(ALWAYS).items() if key[1::2] == (title, column)}


@pytest.fixture
def trip():
    """Invoiced at 100.00 and 30.00 paid in March; one fewer in May; and 50.00 for the last 45.00 in June."""
    billing = steps.on_invoice(party := counter_hold(standing_show(), 4))
    steps.pay(billing, 3000)
    happened_in(3)
    steps.change_numbers(party, paying=-1)
    happened_in(5)
    steps.pay(billing, 5000, may_overpay=True)
    happened_in(6)
    return billing.order


def test_the_pack_shows_what_is_owed_at_the_months_end_and_carries_it_to_the_next(admin_client, trip):
    march, april, may, june, july = (
        text(admin_client.get(f"/admin/books/?month=2024-0{month}")) for month in (3, 4, 5, 6, 7)
    )
    rolled = "At the start{}Invoiced{}Credit notes{}Paid{}Payments returned{} At the end{}".format
    assert rolled("€0.00", "€100.00", "€0.00", "-€30.00", "€0.00", "€70.00") in march
    assert "Bank€30.00€0.00€30.00" in march
    assert rolled("€70.00", "€0.00", "€0.00", "€0.00", "€0.00", "€70.00") in april
    assert f"Order {trip}€70.00" in april
    assert rolled("€70.00", "€0.00", "-€25.00", "€0.00", "€0.00", "€45.00") in may
    assert f"Order {trip}€45.00" in may
    assert rolled("€45.00", "€0.00", "€0.00", "-€50.00", "€5.00", "€0.00") in june
    assert "by order" not in june
    assert "Owed to you" not in july


def test_the_journal_posts_a_debt_and_what_pays_it_in_entries_that_balance(trip):
    rows = journal(Scope("UTC", date(2024, 1, 1), date(2024, 12, 31)), timezone.now()).rows
    assert [(row[1], row[3], *row[7:]) for row in rows] == [
        (entry, *posting)
        for entry, debit, credit, amount in [
            ("2024-03-1", "Owed to you on invoices", "Advance sales", 100),
            ("2024-03-2", "Bank", "Owed to you on invoices", 30),
            ("2024-05-3", "Advance sales", "Owed to you on invoices", 25),
            ("2024-06-4", "Bank", "Owed to you on invoices", 50),
            ("2024-06-5", "Owed to you on invoices", "Refunds to hand back", 5),
        ]
        for posting in ((debit, amount, None), (credit, None, amount))
    ]


def test_a_sale_on_invoice_is_takings_once_and_only_its_counter_money_is_in_the_cash_up():
    billing = steps.on_invoice(counter_hold(standing_show(), 4))
    steps.pay(billing, 3000, "transfer")
    steps.pay(billing, 2000, "cash")
    assert amounts(ALWAYS, "method") == {"On invoice": 10_000}
    assert [(till.label, till.net_minor) for till in cash_up(ALWAYS)] == [("Cash", 2000)]


@pytest.fixture
def imported():
    """Two tickets of 24.00 with 20% tax."""
    steps.import_order(standing_show(price=2400, tax_rate=20), None, None, price=2400)
    return Booking.objects.get()


def test_imported_money_and_its_refund_are_in_the_pack_but_in_neither_takings_nor_cash_up(imported):
    steps.import_card(1200)
    refund_tickets(booking=imported, ticket_ids=valid_ids(imported)[:1], staff_id=clerk().id)
    mark_paid_by_hand(refund=Refund.objects.get(), staff_id=clerk().id)
    assert (takings(ALWAYS), cash_up(ALWAYS)) == ([], [])
    advance = {row: amount for row, amount in table("Advance sales").items() if amount}
    assert advance == {"Brought over": 4800, "Refunded": -2400, "At the end": 2400}
    assert table("Gift cards and credit")["Brought over"] == 1200
    assert table("Money by method", "Net") == {
        "Previous system's sales paid back by hand": -2400,
        "Total": -2400,
    }
    assert table("Tax on the month's sales", "Tax")["20%"] == -400


def test_exchanging_an_imported_ticket_adds_only_the_difference_to_takings_and_to_tax(imported):
    move(imported, valid_ids(imported)[:1], standing_show(price=3000, tax_rate=20))
    assert amounts(ALWAYS, "zone") == {"Floor": 3000, PAID_BEFORE: -2400}
    assert amounts(ALWAYS, "method") == {"Cash": 600}
    assert table("Tax on the month's sales", "Tax")["20%"] == 100


def test_a_membership_that_is_refunded_in_parts_leaves_no_tax_behind():
    steps.sell_membership(2140, 7)
    item = steps.sell_membership(1000, 19)
    assert table("Memberships", "Tax") == {"7%": 140, "19%": 160, "Total": 300}
    for amount in (333, 333, 334):
        steps.refund_item(item, amount)
    assert table("Memberships", "Tax") == {"7%": 140, "19%": 0, "Total": 140}
    assert table("Memberships", "Before tax") == {"7%": 2000, "19%": 0, "Total": 2000}


def test_the_invoices_file_has_a_row_for_each_tax_rate_of_the_months_documents(admin_client):
    show = standing_show(price=2140, tax_rate=7)
    amending.set_extras(booking=(party := counter_hold(show, 2)), quantities={make_shirt(show).id: 1})
    order = steps.on_invoice(party).order
    refund_tickets(booking=fresh(party), ticket_ids=valid_ids(party)[:1])
    update_invoices()
    invoice, note = Invoice.objects.all()
    rows = exports.invoices(Scope("UTC", invoice.issued_on, note.issued_on)).rows
    whose = (order.reference, "Hill School", "DE123", "PO-7")
    first = (invoice.number, "Invoice", invoice.issued_on, invoice.due_on, *whose, None, "EUR")
    second = (note.number, "Credit note", note.issued_on, None, *whose, invoice.number, "EUR")
    assert list(rows) == [
        (*first, 7, 40, Decimal("2.80"), Decimal("42.80")),
        (*first, 19, Decimal("16.80"), Decimal("3.19"), Decimal("19.99")),
        (*second, 7, -20, Decimal("-1.40"), Decimal("-21.40")),
    ]
    file = rows_of(admin_client.get(f"/admin/books/invoices.csv?month={note.issued_on:%Y-%m}"))
    assert file[-1][:2] + file[-1][-4:] == [note.number, "Credit note", "7", "-20.00", "-1.40", "-21.40"]
    assert len(rows_of(admin_client.get("/admin/books/invoices.csv?month=2024-01"))) == 1

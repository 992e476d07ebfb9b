import pytest

from bookings.audit import run_audit
from bookings.invoices.documents import update_invoices
from bookings.models import Booking
from bookings.orders.refunds import refund_amount
from tests.audit.corruptions import INVOICE_CORRUPTIONS
from tests.audit.steps import unreported
from tests.helpers import buy, hold_seats, make_show
from tests.orders import invoice_steps as steps
from tests.orders.steps import hold_at_counter


@pytest.fixture
def sale(db):
    """Invoices that are unpaid, settled, asked for and out of date; an import; and two memberships."""
    show = make_show(rows="A")
    unpaid = steps.on_invoice(hold_at_counter(show, "A1"), withhold=True)
    settled = hold_at_counter(show, "A2", "A3")
    steps.pay(steps.on_invoice(settled, withhold=True), 5000)
    steps.change_numbers(settled, paying=-1)
    web = steps.ask_for_invoice(buy(hold_seats(show, "A4")))
    update_invoices()
    stale = steps.on_invoice(reduced := hold_at_counter(show, "A5"))
    steps.import_order(show, "A6", price=1800)
    imported = Booking.objects.latest("id")
    for booking in (reduced, imported):
        refund_amount(booking=Booking.objects.get(id=booking.id), amount_minor=300, nonce="sorry")
    steps.import_card(1200)
    steps.sell_membership(3000, 19)
    steps.refund_item(steps.sell_membership(3000, 19), 3000)
    rows = {"unpaid": unpaid, "settled": settled, "web": web, "stale": stale, "imported": imported}
    return {name: row.id for name, row in rows.items()}


def test_every_corruption_of_invoiced_or_imported_money_is_reported_by_its_check(sale):
    assert run_audit().breaches == []
    assert unreported(INVOICE_CORRUPTIONS, sale) == []

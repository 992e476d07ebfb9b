"""Short ways to sell on invoice, to change a party's numbers and to record what is paid."""

from datetime import timedelta

from django.utils import timezone

from bookings.invoices import debts, documents, groups
from bookings.orders import ledger
from tests.helpers import fresh
from tests.orders.steps import clerk, nonce

SCHOOL = documents.Buyer("Hill School", "1 Hill Road\nLeeds", "GB123", "PO-77")
OFFICE = "office@example.org"


def sell_on_invoice(*bookings, buyer=SCHOOL, withhold=False):
    return documents.sell_on_invoice(
        seen={each: each.revision for each in map(fresh, bookings)},
        buyer=buyer,
        email=OFFICE,
        due_on=timezone.localdate() + timedelta(days=30),
        withhold=withhold,
        staff_id=clerk(),
    )


def set_numbers(booking, tickets, free=0):
    """So many of the type that its first paid ticket has."""
    kind = booking.lines.filter(is_free=False).first() or booking.show.prices.first()
    wanted = {kind.ticket_type_id: tickets, groups.FREE: free}
    seen = groups.party_of(fresh(booking)).digest
    groups.set_numbers(booking=fresh(booking), wanted=wanted, seen=seen, staff_id=clerk())


def transfer(billing, amount_minor, **how):
    how = {"method": "transfer", "nonce": nonce()} | how
    debts.record_payment(billing=billing, amount_minor=amount_minor, staff_id=clerk(), **how)


def owed(billing):
    return ledger.owed_minor(billing.order_id)


def totals(billing):
    """Of each document, once the sweep has run."""
    documents.update_invoices()
    return list(billing.invoices.order_by("serial").values_list("total_minor", flat=True))

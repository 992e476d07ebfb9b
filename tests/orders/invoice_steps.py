"""Short ways to sell on invoice or as an agent, to pay an invoice, to import, and to sell memberships."""

from datetime import timedelta

from django.utils import timezone

from bookings.api.keys import make_key
from bookings.customers import memberships
from bookings.imports import uploads
from bookings.imports.reports import Options
from bookings.invoices import debts, documents, groups
from bookings.models import GiftCard, Payment
from bookings.orders import agents, box_office, items, ledger
from bookings.payments.pay_pages import start_payment
from tests.helpers import fresh, new_buyer, press
from tests.orders.steps import clerk, nonce
from venues.models import MembershipPlan

SCHOOL = documents.Buyer("Hill School", "1 Hill Road", "DE123", "PO-7")


def on_invoice(*bookings, withhold=False):
    seen = {each: each.revision for each in map(fresh, bookings)}
    terms = {"due_on": timezone.localdate() + timedelta(days=14), "withhold": withhold}
    return documents.sell_on_invoice(
        seen=seen, buyer=SCHOOL, email="office@example.com", staff_id=clerk(), **terms
    )


def new_agent():
    """A buyer who comes through a key of their own."""
    return new_buyer().through(make_key(name="Agency", scopes=["holds", "agent"])[0])


def sell_as_agent(booking, is_repeat=False):
    booking = fresh(booking)
    about = {"name": "Ann", "email": "ann@example.com", "api_key_id": booking.api_key_id}
    agents.sell(bookings=[booking], amount_minor=booking.due_minor, is_repeat=is_repeat, **about)
    return booking.payments.filter(method="agent").first()


def ask_for_invoice(booking):
    return documents.invoice_paid_order(order=fresh(booking).order, buyer=SCHOOL, email="ann@example.com")


def pay(billing, amount, method="transfer", **more):
    """Returns the newest payment."""
    about = {"nonce": nonce(), "staff_id": clerk()} | more
    debts.record_payment(billing=billing, amount_minor=amount, method=method, **about)
    return Payment.objects.last()


def pay_by_link(billing, amount=None):
    """The site has not heard of it yet. Each is by another person, so none is led to an earlier page."""
    item = debts.item_to_pay(billing=billing, amount_minor=amount or ledger.owed_minor(billing.order_id))
    start_payment(bookings=[], items=[item], name="Bursar", email=f"{nonce()}@example.com")
    press(payment := Payment.objects.last())
    return payment


def change_numbers(booking, *, paying=0, free=0):
    """By so many more or fewer. Those who pay have the show's first ticket type."""
    party = groups.party_of(booking := fresh(booking))
    wanted = party.numbers
    wanted.update({booking.show.prices.earliest("id").ticket_type_id: paying, groups.FREE: free})
    groups.set_numbers(booking=booking, wanted=wanted, seen=party.digest, staff_id=clerk())


def import_lines(*lines):
    """Returns how many tickets or cards were new."""
    table = uploads.table_of("\n".join(lines).encode(), Options())
    report = uploads.run(table, Options(), save=True, staff_id=clerk())
    assert report.problems == []
    return report.new


def import_order(show, *seats, price, order=None):
    """Seats written like "A1", or None for a standing place. Returns how many were new."""
    order, places = order or nonce(), [f"{seat[0]},{seat[1:]}," if seat else ",,Floor" for seat in seats]
    return import_lines(
        "Show,Row,Seat,Zone,Price,Barcode,Order,Name,E-mail",
        *(
            f"{show.slug},{place},{price / 100:.2f},{order}-{number},{order},Olive Old,olive@example.com"
            for number, place in enumerate(places)
        ),
    )


def import_card(balance):
    assert import_lines("Gift card code,Balance,Currency", f"{nonce()},{balance / 100:.2f},EUR") == 1
    return GiftCard.objects.latest("id")


def sell_membership(price, tax_rate, method="cash"):
    """Returns its item."""
    plan = MembershipPlan.objects.create(name=f"Friend {nonce()}", price_minor=price, tax_rate=tax_rate)
    memberships.save_terms(plan)
    item = items.add_membership(buyer=nonce(), nonce=nonce(), plan_id=plan.id)
    who = {"name": "Mia Member", "email": "mia@example.com"}
    box_office.sell_together(seen={item: item.revision}, method=method, staff_id=clerk(), **who)
    return fresh(item)


def refund_item(item, amount):
    items.refund(item=item, amount_minor=amount, nonce=nonce(), staff_id=clerk())

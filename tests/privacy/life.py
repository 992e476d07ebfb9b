"""One person goes through every flow with marked details."""

from dataclasses import dataclass, replace
from datetime import date
from unittest.mock import patch

from django.utils import timezone

from bookings.customers import answers, consent, records
from bookings.inventory import gift_cards
from bookings.inventory.catalog import get_catalog
from bookings.invoices import documents
from bookings.models import (
    Admission,
    Booking,
    Mail,
    Order,
    Payment,
    Question,
    RateBucket,
    Refund,
    SandboxSession,
    Ticket,
    WaitlistEntry,
)
from bookings.onsale import entrance
from bookings.orders import baskets, items, waitlist
from bookings.orders.box_office import correct_details
from bookings.orders.refunds import refund_amount
from bookings.payments import sandbox
from bookings.tickets.lost import ask_for_links
from bookings.tickets.transfers import pass_on
from tests.customers.steps import set_up
from tests.helpers import (
    buy,
    come_back,
    fresh,
    hold_seats,
    make_show,
    new_buyer,
    pass_deadline,
    run_sweeps,
    start_paying,
)
from tests.onsale.steps import ask, join
from tests.orders.steps import add, clerk, hold_at_counter, move, sell
from tests.privacy.steps import put_in_the_past
from tests.seasons.steps import pay_for

NAME, EMAIL, ANN = "Zelda Quokka", "Zelda.Quokka@example.com", "ann@example.com"
WORDING = "News for quokkas"
HER = {"name": NAME, "email": EMAIL}


@dataclass
class Life:
    shows: list
    markers: list
    anns: Booking


def her_browser():
    return replace(new_buyer(), id="quokka-browser", ip_hash="quokka-network")


def pay_by_card(payment):
    sandbox.decide(SandboxSession.objects.get(key=payment.key), "paid", card="4242")
    come_back(payment)


def become_known(booking):
    """She gets a full record, answers and an invoice. Returns the secrets that stand for her."""
    customer = records.of_address(EMAIL)
    records.change_details(customer=customer, **{name: f"Quokka’s {name}" for name in records.DETAILS[1:]})
    set_up(news_wording=WORDING)
    consent.give(customer=customer, wording=WORDING, source="staff")
    # So that the words are only in what she agreed to.
    set_up(news_wording="")
    Question.objects.create(label="Diet")
    Question.objects.create(label="Guest", kind="name", per_ticket=True)
    typed = {box.name: f"Quokka’s {box.question}" for box in answers.fields_for([booking])}
    answers.change(bookings=[booking], typed=typed)
    Order.objects.filter(id=booking.order_id).update(old_reference="QUOKKA-1")
    buyer = documents.Buyer(*(f"Quokka’s {name}" for name in documents.Buyer._fields))
    # Long enough ago that the law no longer asks for it.
    with patch.object(documents, "today_for", return_value=date(2001, 1, 1)):
        billing = documents.invoice_paid_order(order=booking.order, buyer=buyer, email=EMAIL)
    return [customer.token, customer.login_key, billing.token]


def live_a_life(admin_client):
    shows = show, other, queued, ordered, full = [
        *(make_show(per_row=4), make_show(per_row=2), make_show(per_row=2, queue_capacity=5)),
        *(make_show(per_row=2, ordered_allocation=True), make_show(rows="A", per_row=1, offer_minutes=60)),
    ]
    pass_deadline(hold_seats(other, "B1", buyer=her_browser()))

    card = gift_cards.issue(amount_minor=500, currency="EUR", nonce="gift", note="For Mrs Quokka")
    booking = add(hold_seats(show, "A1", "A2", buyer=her_browser()), card=card)
    pay_by_card(payment := start_paying(booking, name=NAME, email="quokka@mistyped.example"))
    run_sweeps()
    correct_details(booking=booking, **HER, was=(NAME, "quokka@mistyped.example"), staff_id=clerk())
    refund_amount(booking=fresh(booking), amount_minor=100, nonce="goodwill")
    marks = become_known(fresh(booking))
    move(booking, other, "A1")
    sell(hold_at_counter(show, "B1"), **HER)
    wish = {"recipient": "Otto Quokka", "message": "With love from the Quokkas"}
    gift = items.add_gift_card(buyer=her_browser().id, nonce="n", amount_minor=900, currency="EUR", **wish)
    pay_for(baskets.Basket([], [gift]), **HER)

    anns = buy(hold_seats(show, "A3", "A4"))
    pass_on(booking=anns, ticket_id=anns.tickets.first().id, **HER)
    entrance.visit(
        get_catalog(queued.slug), buyer=her_browser().id, number=join(queued), ip_hash=her_browser().ip_hash
    )
    ask(ordered, buyer=her_browser())
    buy(hold_seats(full, "A1"))
    waitlist.join(catalog=get_catalog(full.slug), buyer=her_browser(), email=EMAIL, size=1)
    removal = {"action": "remove", "_selected_action": WaitlistEntry.objects.get().id}
    admin_client.post("/admin/bookings/waitlistentry/", removal)
    assert WaitlistEntry.objects.get().status == "left"
    waitlist.join(catalog=get_catalog(full.slug), buyer=her_browser(), email=EMAIL.lower(), size=1)
    ask_for_links(email=EMAIL, language="en")
    run_sweeps()

    # Mail servers and providers quote the address when they refuse it.
    refusal = f"No such mailbox: {EMAIL}"
    Mail.objects.filter(kind="refunded").update(status="undeliverable", last_error=refusal)
    Payment.objects.filter(id=payment.id).update(last_error=refusal)
    Refund.objects.update(last_error=refusal)
    for held in Booking.objects.filter(status="held"):
        pass_deadline(held)
    RateBucket.objects.update(full_at=timezone.now())
    Admission.objects.update(expires_at=timezone.now())
    put_in_the_past(*shows, days=31)
    run_sweeps()
    hidden = [
        Mail.objects.get(kind="found").key,
        Ticket.objects.get(holder_name=NAME).holder_token,
        gift.nonce,
        *marks,
    ]
    return Life(shows, ["quokka", fresh(payment).card, fresh(payment).url, *hidden], anns)

"""The sample's part that sells a season: baskets, series, tiers, resale, members, invoices and the API."""

from datetime import UTC, datetime, timedelta

from bookings.api.keys import make_key
from bookings.models import Booking, Question, Receiver
from bookings.orders import agents, items
from bookings.seasons.subscribers import replace_code
from tests.customers.steps import make_member, make_plan
from tests.door.door_steps import add_gate
from tests.helpers import buy, hold_seats, make_show, new_buyer
from tests.imports.steps import import_seats
from tests.invoices.steps import sell_on_invoice, totals, transfer
from tests.orders.steps import hold_at_counter, nonce
from tests.prices.steps import change, early, save_list, set_tiers
from tests.resale.steps import allow_resale, list_tickets
from tests.seasons.steps import basket_of, make_fund, make_series, offer_renewals, pay_for, subscribe

OPENS_AT = datetime(2099, 9, 1, 19, 30, tzinfo=UTC)


def make_nights(count):
    nights = []
    for day in range(count):
        venue = nights[0].venue if nights else None
        nights.append(make_show(starts_at=OPENS_AT + timedelta(days=day), venue=venue))
    return nights


def sell_a_season():
    first, second, *next_year = make_nights(4)
    change(first, second, price_list=save_list(first.venue, "Usual", 3000))
    set_tiers(first, early(2))
    allow_resale(second, fee=10)
    add_gate(first, "North", sections=["Stalls"])
    make_member(make_plan(), email="member@example.com")
    Question.objects.create(label="How did you hear of us?")

    series = make_series([first, second])
    subscription = subscribe(series, "A1", "A2", email="subscriber@example.com")
    replace_code(ticket=subscription.tickets.first(), seen=0)
    offer_renewals(make_series(next_year, title="Next Fridays"), series)

    buyer = new_buyer()
    hold_seats(first, "A3", "A4", "A5", buyer=buyer)
    seller = hold_seats(second, "A3", "A4", buyer=new_buyer(same_as=buyer))
    items.add_gift_card(buyer=buyer.id, nonce=nonce(), amount_minor=2500, currency="EUR")
    items.add_donation(buyer=buyer.id, nonce=nonce(), fund=make_fund(), amount_minor=500)
    pay_for(basket_of(seller), email="basket@example.com")
    list_tickets(Booking.objects.get(id=seller.id), as_credit=True)
    buy(hold_seats(second, "A3"))

    billing = sell_on_invoice(hold_at_counter(first, "B1", "B2"))
    transfer(billing, totals(billing)[0] // 2)
    import_seats(first, "B3", "B4")

    # Switched off, so that no later release calls it.
    Receiver.objects.create(
        name="Shop", url="https://shop.example/", topics=["order.confirmed"], is_active=False
    )
    key, secret = make_key(name="Agent", scopes=["agent", "holds", "orders"])
    held = hold_seats(second, "B1", buyer=new_buyer().through(key))
    person = {"name": "Ann Example", "email": "ann@example.com"}
    agents.sell(bookings=[held], amount_minor=held.due_minor, api_key_id=key.pk, **person)
    return {
        "api_key": secret,
        "order": {
            "link": subscription.bookings.first().order.get_absolute_url(),
            "codes": list(subscription.tickets.values_list("code", flat=True)),
        },
        "invoices": billing.get_absolute_url(),
    }

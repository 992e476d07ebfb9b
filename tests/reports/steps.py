"""Sales of every kind, made through the site's own functions."""

import random
import secrets
from contextlib import suppress
from decimal import Decimal

from django.contrib.auth.models import User

from bookings.errors import Refused
from bookings.inventory import gift_cards
from bookings.inventory.catalog import get_catalog
from bookings.invoices.documents import update_invoices
from bookings.models import Booking, Extra, Promotion, Refund, Variant
from bookings.orders import box_office, refunds
from bookings.orders.choices import choose_standing
from bookings.orders.codes import add_codes
from bookings.orders.exchanges import Difference, Exchange, exchange
from bookings.orders.holds import hold
from bookings.payments.provider_refunds import mark_paid_by_hand
from tests.factories import PriceFactory, TicketTypeFactory
from tests.helpers import buy, come_back, fresh, hold_standing, make_show, press, start_paying
from tests.orders import amending, invoice_steps


def nonce():
    return secrets.token_hex(16)


def clerk(name="clerk"):
    return User.objects.get_or_create(username=name, defaults={"is_staff": True})[0]


def standing_show(**fields):
    return make_show(rows="", **{"standing": 200} | fields)


def _floor(show, quantity, ticket_type=None):
    catalog = get_catalog(show.slug).for_staff
    return catalog, choose_standing(catalog, next(iter(catalog.zones)), {ticket_type: quantity})


def counter_hold(show, quantity, staff=None, ticket_type=None):
    catalog, choice = _floor(show, quantity, ticket_type)
    buyer = box_office.staff_buyer(staff_id=(staff or clerk()).id, nonce=nonce())
    return hold(catalog=catalog, buyer=buyer, choice=choice)


def sell(booking, method="cash", staff=None):
    booking = fresh(booking)
    box_office.sell(booking=booking, revision=booking.revision, method=method, staff_id=(staff or clerk()).id)
    return fresh(booking)


def valid_ids(booking):
    return [ticket.id for ticket in refunds.valid_tickets(booking)]


def move(booking, ticket_ids, show, difference=Difference.CASH):
    choice = _floor(show, len(ticket_ids))[1]
    return exchange(Exchange(fresh(booking), ticket_ids, show.id, choice, difference, clerk().id, nonce()))


def make_shirt(*shows):
    extra = Extra.objects.create(name="Shirt", tax_rate=19)
    extra.shows.set(shows)
    return Variant.objects.create(extra=extra, name="M", price_minor=1999)


def mix_of_everything(seed, sales=24):
    """Returns the shows. The last is sold in yen."""
    chance = random.Random(seed)
    euros = [
        standing_show(price=price, tax_rate=Decimal(rate))
        for price, rate in ((2500, "7"), (3333, "8.1"), (900, "0"))
    ]
    shows = [*euros, standing_show(price=4000, currency="JPY")]
    child = TicketTypeFactory(name="Child", position=1)
    for show in shows:
        PriceFactory(show=show, zone=show.venue.zones.get(), ticket_type=child, amount_minor=777)
    shirt = make_shirt(*euros)
    add_codes(promotion=Promotion.objects.create(name="Off", percent_off=15), texts=["OFF"], uses=None)

    for number in range(sales):
        show, quantity = shows[number % len(shows)], chance.randint(1, 4)
        way = ("web", "cash", "terminal", "comp", "changed")[number % 5]
        online = way in ("web", "changed")
        booking = (
            hold_standing(show, quantity)
            if online
            else counter_hold(show, quantity, None, chance.choice([None, child.id]))
        )
        stale = start_paying(booking) if way == "changed" else None
        if stale or chance.random() < 0.3:
            amending.use_code(booking=fresh(booking), typed="OFF")
        if show in euros and chance.random() < 0.5:
            amending.set_extras(booking=fresh(booking), quantities={shirt.id: 2})
        if chance.random() < 0.4:
            card = gift_cards.issue(amount_minor=500, currency=show.currency, nonce=nonce())
            amending.use_gift_card(booking=fresh(booking), card=card)
        if stale:
            press(stale)
            come_back(stale)
        buy(fresh(booking)) if online else sell(booking, way)

    for number in range(2 * sales):
        confirmed = list(Booking.objects.filter(status="confirmed").order_by("id"))
        # Often the newest, so that tickets are exchanged again and refunded after an exchange.
        booking = chance.choice([confirmed[-1], chance.choice(confirmed)])
        with suppress(Refused):
            _afterwards(booking, number % 6, chance, euros)
    return shows


def mix_of_invoices_and_imports(seed):
    """With extras, free places, memberships and two tax rates. Returns the shows."""
    chance = random.Random(seed)
    shows = [standing_show(price=price, tax_rate=Decimal(rate)) for price, rate in ((2500, 7), (3333, 19))]
    shirt = make_shirt(*shows)
    for show, method in zip(shows, ("transfer", "cash"), strict=True):
        party = counter_hold(show, 5)
        amending.set_extras(booking=party, quantities={shirt.id: 2})
        amending.use_gift_card(booking=fresh(party), card=invoice_steps.import_card(1200))
        billing = invoice_steps.on_invoice(party)
        invoice_steps.pay(billing, 4000, method)
        invoice_steps.change_numbers(party, paying=-1, free=2)
        invoice_steps.import_order(show, None, None, None, price=2200)
        invoice_steps.sell_as_agent(hold_standing(show, 3, invoice_steps.new_agent()))
        member = invoice_steps.sell_membership(1000, show.tax_rate)
        for amount in (333, 333):
            invoice_steps.refund_item(member, amount)
    invoice_steps.pay(billing, 20_000, may_overpay=True)
    for number, booking in enumerate([*Booking.objects.order_by("id")] * 3):
        with suppress(Refused):
            _afterwards(fresh(booking), (number + number // 6) % 6, chance, shows)
    for refund in Refund.objects.filter(status="to_collect")[:2]:
        mark_paid_by_hand(refund=refund, staff_id=clerk().id)
    update_invoices()
    return shows


def _afterwards(booking, step, chance, shows):
    by = {"booking": booking, "staff_id": chance.choice([clerk(), clerk("other")]).id}
    if step == 0:
        refunds.refund_amount(amount_minor=chance.randint(1, 900), nonce=nonce(), **by)
    elif step == 1:
        refunds.refund_extras(extra_ids=booking.extra_lines.values_list("id", flat=True)[:1], **by)
    elif step == 5:
        refunds.refund_tickets(ticket_ids=valid_ids(booking)[:1], **by)
    else:
        difference = chance.choice(list(Difference))
        moved = move(booking, valid_ids(booking)[:2], chance.choice(shows), difference)
        if fresh(moved).status == "held":
            buy(fresh(moved))

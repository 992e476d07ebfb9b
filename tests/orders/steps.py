"""Short ways to use codes, extras, gift cards, the counter, exchanges and the waitlist."""

import secrets

from django.contrib.auth.models import User
from django.db.models import Sum

from bookings.inventory import gift_cards
from bookings.inventory.availability import get_availability
from bookings.inventory.catalog import get_catalog
from bookings.inventory.stock import make_counters
from bookings.models import Extra, Promotion, Refund, Variant
from bookings.models.base import new_ticket_code
from bookings.orders import box_office, waitlist
from bookings.orders.choices import choose_seats, choose_standing
from bookings.orders.codes import add_codes
from bookings.orders.exchanges import Difference, Exchange, exchange
from bookings.orders.holds import hold
from tests.helpers import fresh, new_buyer, place
from tests.orders import amending


def nonce():
    return secrets.token_hex(16)


def clerk():
    return User.objects.get_or_create(username="clerk")[0].id


def make_code(*, uses=None, shows=(), **terms):
    promotion = Promotion.objects.create(name="Offer", **terms)
    promotion.shows.set(shows)
    return add_codes(promotion=fresh(promotion), texts=[new_ticket_code()], uses=uses)[0]


def make_extra(*shows, stock=None, price=1500, **fields):
    extra = Extra.objects.create(name="Shirt", **fields)
    extra.shows.set(shows)
    limit = None if stock is None else make_counters(stock)[0]
    return Variant.objects.create(extra=extra, price_minor=price, counter=limit)


def make_card(balance, currency="EUR"):
    return gift_cards.issue(amount_minor=balance, currency=currency, nonce=nonce())


def left(code_or_variant):
    return code_or_variant.counter.buckets.aggregate(left=Sum("remaining"))["left"]


def balance(card):
    return fresh(card).balance_minor


def add(booking, *, code=None, extras=None, card=None):
    if code:
        amending.use_code(booking=booking, typed=code.text)
    if extras is not None:
        amending.set_extras(booking=booking, quantities={each.id: count for each, count in extras.items()})
    if card:
        amending.use_gift_card(booking=booking, card=card)
    return fresh(booking)


def choose(show, *wanted):
    """Seats written like "A1", or a number of standing places. As staff see the show."""
    catalog = get_catalog(show.slug).for_staff
    if isinstance(wanted[0], int):
        zone = next(zone for zone in catalog.zones.values() if zone.is_standing)
        return choose_standing(catalog, zone.id, {None: wanted[0]})
    return choose_seats(catalog, [place(show, label).id for label in wanted])


def hold_at_counter(show, *wanted):
    buyer = box_office.staff_buyer(staff_id=clerk(), nonce=nonce())
    return hold(catalog=get_catalog(show.slug).for_staff, buyer=buyer, choice=choose(show, *wanted))


def sell(booking, method="cash", **details):
    box_office.sell(
        booking=booking, revision=fresh(booking).revision, method=method, staff_id=clerk(), **details
    )
    return fresh(booking)


def order_to_move(booking, show, *wanted, difference="cash", tickets=None):
    """Of the booking's first valid tickets, unless others are given."""
    choice = choose(show, *wanted)
    tickets = tickets or booking.tickets.filter(status="valid").order_by("id")[: len(choice.wanted)]
    ids = [ticket.id for ticket in tickets]
    return Exchange(fresh(booking), ids, show.id, choice, Difference(difference), clerk(), nonce())


def move(booking, show, *wanted, **how):
    return fresh(exchange(order_to_move(booking, show, *wanted, **how)))


def wait_for(show, size, email=""):
    get_availability(show.id, fresh=True)
    email = email or f"{secrets.token_hex(4)}@example.com"
    return waitlist.join(catalog=get_catalog(show.slug), buyer=new_buyer(), email=email, size=size)


def paid_back():
    """What has left the site's bookings, or is owed, by the method that it had come by."""
    refunds = Refund.objects.exclude(status="replaced").order_by()
    return dict(refunds.values_list("payment__method").annotate(Sum("amount_minor")))

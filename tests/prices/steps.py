"""Short ways to give shows tiers and price lists."""

from django.db.models import F
from django.utils import timezone

from bookings.inventory import price_lists
from bookings.inventory.edits import Charge
from bookings.inventory.runs import Edit, edit_shows
from bookings.inventory.tier_edits import Terms
from bookings.inventory.tiers import read_tiers
from tests.factories import PriceFactory, TicketTypeFactory
from tests.helpers import fresh
from ticketing.rehearsal.season.programme import store_list


def early(quantity=None, price=1000, **terms):
    return Terms(**{"name": "Early bird", "price_minor": price, "quantity": quantity} | terms)


def change(*shows, **edit):
    return edit_shows(versions={show.id: fresh(show).version for show in shows}, edit=Edit(**edit))


def set_tiers(show, *terms):
    change(show, tiers=[("", each) for each in terms])


def left_in_tiers(show):
    return [tier.left for tier in read_tiers([show], timezone.now())[show.id]]


def prices_of(booking):
    return sorted(booking.lines.values_list("price_minor", flat=True))


def add_type(show, name, price, **fields):
    ticket_type = TicketTypeFactory(name=name, **{"position": 1} | fields)
    for zone in show.venue.zones.all():
        PriceFactory(show=show, zone=zone, ticket_type=ticket_type, amount_minor=price)
    type(show).objects.filter(id=show.id).update(version=F("version") + 1)
    return ticket_type


def save_list(venue, name, price, currency="EUR"):
    """Make the list, or give it another price. It has one for adults in every zone."""
    stored = venue.price_lists.filter(name=name).first()
    charges = {(zone.id, TicketTypeFactory().id): Charge(price, 0) for zone in venue.zones.all()}
    store_list(venue, price_lists.Wanted(stored and stored.id, name, currency, charges))
    return venue.price_lists.get(name=name)


def amounts(*shows):
    return [show.prices.order_by("id").first().amount_minor for show in shows]

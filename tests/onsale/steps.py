"""What a buyer does in an on-sale, without the pages."""

from dataclasses import replace

from bookings.inventory.catalog import get_catalog
from bookings.onsale import entrance, numbers, requests, room
from bookings.orders.choices import Asked
from tests.helpers import new_buyer


def buyer_at(ip_hash):
    return replace(new_buyer(), ip_hash=ip_hash)


def ask(show, quantity=1, buyer=None, *, returning=False):
    """For standing places or the best seats, whichever the show has."""
    catalog = get_catalog(show.slug)
    (zone,) = catalog.zones.values()
    asked = Asked((zone.id,), {None: quantity}, is_standing=zone.is_standing)
    return requests.ask_for_quantity(
        catalog=catalog, buyer=buyer or new_buyer(), asked=asked, returning=returning
    )


def join(show):
    """As on the page, the status comes first: whoever has a number before the first one is in the draw."""
    room.get_status(get_catalog(show.slug))
    return numbers.next_number(show.id)


def let_in(show):
    buyer = new_buyer()
    assert entrance.visit(get_catalog(show.slug), buyer=buyer.id, number=join(show)).inside
    return buyer

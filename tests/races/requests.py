"""Requests with their reading done, so that a race starts at the claim."""

from bookings.inventory.catalog import get_catalog
from bookings.orders.choices import choose_seats, choose_standing
from bookings.orders.holds import hold
from tests.helpers import new_buyer


def for_seats(show, *labels, buyer=None):
    catalog = get_catalog(show.slug)
    ids = {entry.seat.row + entry.seat.number: entry.place_id for entry in catalog.hall.seats.values()}
    choice = choose_seats(catalog, [ids[label] for label in labels])
    return lambda: hold(catalog=catalog, buyer=buyer or new_buyer(), choice=choice)


def for_standing(show, quantity, buyer=None):
    catalog = get_catalog(show.slug)
    zone = next(zone for zone in catalog.zones.values() if zone.is_standing)
    choice = choose_standing(catalog, zone.id, {None: quantity})
    return lambda: hold(catalog=catalog, buyer=buyer or new_buyer(), choice=choice)

"""Short ways to oversell a show and to stand at its door."""

import secrets

from django.contrib.auth.models import User
from django.db import transaction

from bookings.door.scans import check_in
from bookings.inventory.cache import forget_all
from bookings.inventory.edits import Allowance, Charge, lock_for_editing, store_offer
from bookings.orders import remedies
from tests.helpers import buy, hold_standing, make_show


def usher():
    return User.objects.get_or_create(username="usher")[0].id


def floor(show):
    return show.venue.zones.get(name="Floor")


def offer(show, capacities, allowances=None):
    prices = {(p.zone_id, p.ticket_type_id): Charge(p.amount_minor, p.fee_minor) for p in show.prices.all()}
    with transaction.atomic():
        lock_for_editing(show_id=show.id, venue_id=None)
        store_offer(show=show, prices=prices, capacities=capacities, allowances=allowances)
    forget_all()


def oversell(show, capacity, by, credit=1000):
    zone_id = floor(show).id
    offer(show, {zone_id: capacity}, {zone_id: Allowance(by, credit)})


def oversold_show(capacity, by, *, parties=(), rows="", **fields):
    """The show, and the tickets of a booking for each of the party sizes."""
    show = make_show(rows=rows, standing=capacity, max_tickets=50, **fields)
    oversell(show, capacity, by)
    usher()
    return show, [ticket for size in parties for ticket in buy(hold_standing(show, size)).tickets.all()]


def scan(show, ticket, door="North", key=None):
    key = key or secrets.token_hex(8)
    return check_in(show_id=show.id, ticket_id=ticket.id, door=door, key=key, staff_id=usher())


def ask(show):
    return remedies.ask_for_volunteers(show_id=show.id, zone_id=floor(show).id, staff_id=usher())


def volunteer(ticket):
    remedies.volunteer(booking=ticket.booking, ticket_ids=[ticket.id])


def remedy(*tickets):
    ids = [ticket.id for ticket in tickets]
    return remedies.apply_remedy(booking=tickets[0].booking, ticket_ids=ids, staff_id=usher())

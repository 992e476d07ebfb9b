"""Short ways to oversell a show and to stand at its door."""

import secrets

from django.contrib.auth.models import User
from django.db import transaction

from bookings.door.phone_list import digest
from bookings.door.scans import check_in
from bookings.door.sync import receive
from bookings.inventory.cache import forget_all
from bookings.inventory.edits import Allowance, Charge, lock_for_editing, store_offer
from bookings.orders import remedies
from tests.helpers import buy, hold_standing, make_show

# Years slow, in milliseconds.
PHONE_CLOCK = 10**12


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


def scan(show, ticket, door="North", key=None, *, leaving=False):
    key = key or secrets.token_hex(8)
    return check_in(
        show_id=show.id, ticket_id=ticket.id, door=door, key=key, staff_id=usher(), leaving=leaving
    )


def queued(ticket, action="in", *, ago=0, door="North", code="", **more):
    """What a phone stores of a scan that it decided `ago` seconds before it sends it."""
    item = {"key": secrets.token_hex(8), "action": action, "door": door, "at": PHONE_CLOCK - int(ago * 1000)}
    scanned = {"salt": "salt", "digest": digest("salt", code)} if code else {}
    return item | {"ticket": ticket.id if ticket else 0} | scanned | more


def send(show, *items):
    """Returns each one's scan, or why it was not recorded."""
    receipts = receive(show_id=show.id, items=list(items), sent_ms=PHONE_CLOCK, sender_id=usher())
    return [each.scan or each.problem for each in receipts]


def add_gate(show, name, *, sections=(), zones=()):
    gate = show.venue.gates.create(name=name)
    gate.sections.set(show.venue.sections.filter(name__in=sections))
    gate.zones.set(show.venue.zones.filter(name__in=zones))
    return gate


def ask(show):
    return remedies.ask_for_volunteers(show_id=show.id, zone_id=floor(show).id, staff_id=usher())


def volunteer(ticket):
    remedies.volunteer(booking=ticket.booking, ticket_ids=[ticket.id])


def remedy(*tickets):
    ids = [ticket.id for ticket in tickets]
    return remedies.apply_remedy(booking=tickets[0].booking, ticket_ids=ids, staff_id=usher())

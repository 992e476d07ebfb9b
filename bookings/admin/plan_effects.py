"""What a new plan would do to the shows on sale.

This only reads, so a preview never holds up buyers. `replace_plan` is the guard, and checks under its locks.
"""

from collections import Counter
from typing import NamedTuple

from django.db.models import Q
from django.db.models.functions import Now

from bookings.inventory.edits import booked_among, shows_that_follow
from bookings.models import Booking, Place
from venues.models import Show, Venue
from venues.plans.changes import Changes
from venues.plans.plan import Plan

# A page of them is enough to see what went wrong.
MAX_NAMED = 20


class Touched(NamedTuple):
    show: Show
    # Each zone that is meant for sale but has no price in this show, with its number of seats.
    unpriced: list[tuple[str, int]]


class InTheWay(NamedTuple):
    places: list[Place]
    more: int


def touched_shows(*, venue: Venue, plan: Plan) -> list[Touched]:
    sizes = Counter(seat.zone for seat in plan.seats)
    selling = [zone.name for zone in plan.zones if zone.for_sale]
    on_sale = shows_that_follow(venue).order_by("starts_at")
    touched = []
    for show in on_sale.select_related("production").prefetch_related("prices__zone"):
        priced = {price.zone.name for price in show.prices.all()}
        touched.append(Touched(show, [(name, sizes[name]) for name in selling if name not in priced]))
    return touched


def places_in_the_way(*, shows: list[Show], changes: Changes) -> InTheWay:
    """The sold and held seats that the plan leaves out. Applying it expires overdue holds first."""
    left_out = Q(seat__in=[seat.id for seat in changes.removed])
    places = booked_among(left_out, shows).exclude(
        booking__status=Booking.Status.HELD, booking__expires_at__lte=Now()
    )
    named = list(places[:MAX_NAMED])
    return InTheWay(named, places.count() - MAX_NAMED if len(named) == MAX_NAMED else 0)

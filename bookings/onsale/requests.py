"""The way of every public request for places: rate limit, gate, claim."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from typing import TypeVar

from django.utils import timezone
from django.utils.translation import gettext as _

from bookings import redis_store
from bookings.errors import Refused
from bookings.inventory import sale
from bookings.inventory.catalog import Catalog
from bookings.models import Booking
from bookings.onsale import gate, ordered, rates
from bookings.orders import choices, seats
from bookings.orders.choices import Asked, Had
from bookings.orders.new_bookings import Buyer

T = TypeVar("T")


def ask_for_seats(
    *, catalog: Catalog, buyer: Buyer, place_ids: Sequence[int], returning: bool, had: Had = ()
) -> Booking:
    """`returning` is for a browser that has booked this show before, and may be repeating itself."""
    choices.choose_seats(catalog, place_ids)
    buyer = replace(buyer, seems_new=not returning)
    if is_ordered(catalog):
        raise Refused(
            _("Seats for this show are given out in order of arrival. Say how many you would like.")
        )
    guard = gate.for_seats(catalog.show.id, buyer.id, place_ids)
    return _through(
        catalog,
        buyer,
        guard,
        returning,
        lambda: seats.hold_named_seats(catalog=catalog, buyer=buyer, place_ids=place_ids, had=had),
    )


def ask_for_quantity(*, catalog: Catalog, buyer: Buyer, asked: Asked, returning: bool) -> Booking | int:
    """Returns the booking or, under ordered allocation, the id of the stored request."""
    buyer = replace(buyer, seems_new=not returning)
    standing = (
        choices.choose_standing(catalog, asked.zone_ids[0], asked.quantities) if asked.is_standing else None
    )
    if not standing:
        seats.make_party(catalog, asked)

    def claim() -> Booking | int:
        if is_ordered(catalog):
            return ordered.submit(catalog=catalog, buyer=buyer, asked=asked)
        if standing:
            return seats.hold_choice(catalog=catalog, buyer=buyer, choice=standing)
        return seats.hold_best_seats(catalog=catalog, buyer=buyer, asked=asked)

    guard = gate.for_quantity(catalog.show.id, buyer.id, asked.zone_ids, asked.size)
    return _through(catalog, buyer, guard, returning, claim)


def _through(
    catalog: Catalog,
    buyer: Buyer,
    guard: AbstractContextManager[None],
    returning: bool,
    claim: Callable[[], T],
) -> T:
    if not returning:
        sale.require_open(catalog, catalog.show, timezone.now())
    # Without Redis the rate limit is a statement, which those whom the gate turns away are spared.
    limit_first = redis_store.is_up()
    if limit_first:
        rates.spend(rates.HOLD, buyer=buyer.id, ip_hash=buyer.ip_hash)
    with nullcontext() if returning else guard:
        if not limit_first:
            rates.spend(rates.HOLD, buyer=buyer.id, ip_hash=buyer.ip_hash)
        return claim()


def is_ordered(catalog: Catalog) -> bool:
    """A presale has no rush to put in order."""
    return catalog.show.ordered_allocation and not sale.is_presale(catalog, catalog.show, timezone.now())

"""The dates that a subscriber could exchange a night for, each with places like their own."""

from collections.abc import Sequence
from typing import NamedTuple

from django.utils import timezone

from bookings.errors import Refused
from bookings.inventory import best_seats, sale
from bookings.inventory.catalog import Catalog, catalog_by_id
from bookings.models import Booking, Line, Ticket
from bookings.orders import exchanges, prices, waitlist
from bookings.orders.choices import Choice, Wanted
from venues.models import Seat, Show

# The nearest to come. Each costs a look at its hall.
MAX_DATES = 30


class Date(NamedTuple):
    show: Show
    # Both are empty if it has no such places.
    wanted: Sequence[Wanted] = ()
    lines: Sequence[Line] = ()

    @property
    def difference_minor(self) -> int:
        """Above zero the subscriber pays."""
        paid_minor = sum(line.replaces.line.price_minor for line in self.lines if line.replaces)
        return prices.total_minor(self.lines) - paid_minor

    @property
    def amount_minor(self) -> int:
        return abs(self.difference_minor)


def other_dates(booking: Booking, tickets: list[Ticket]) -> list[Date]:
    now = timezone.now()
    coming = Show.objects.filter(
        production=booking.show.production_id, status=Show.Status.PUBLISHED, starts_at__gt=now
    )
    catalogs = [
        catalog_by_id(show.id) for show in coming[:MAX_DATES] if exchanges.is_other_date(booking, show)
    ]
    on_sale = [each for each in catalogs if sale.state_for(each, each.show, now) == sale.Sale.OPEN]
    return [priced(each, tickets, _places_like(each, tickets)) for each in on_sale]


def priced(catalog: Catalog, tickets: list[Ticket], wanted: Sequence[Wanted]) -> Date:
    if len(wanted) != len(tickets):
        return Date(catalog.show)
    try:
        return Date(catalog.show, wanted, exchanges.quote(catalog, tickets, Choice(tuple(wanted), "")))
    except Refused:
        return Date(catalog.show)


def _places_like(catalog: Catalog, tickets: list[Ticket]) -> list[Wanted]:
    """The same seats, or else the nearest in the same zones, or else the best there."""
    hall, stock = catalog.hall, waitlist.stock_after_offers(catalog)
    lines = [ticket.line for ticket in tickets]
    if not any(line.seat_id for line in lines):
        has_room = all(stock.by_zone.get(line.zone_id, 0) >= len(lines) for line in lines)
        return [Wanted(line.zone_id) for line in lines] if has_room else []
    by_seat = {entry.seat.id: entry for entry in hall.in_order}
    block = [by_seat[line.seat_id] for line in lines if line.seat_id in by_seat]
    if not stock.free_seats.issuperset(best_seats.place_ids(block)):
        wheelchairs = sum(entry.seat.access == Seat.Access.WHEELCHAIR for entry in block)
        party = best_seats.Party(len(block), frozenset(entry.zone_id for entry in block), wheelchairs)
        nearest = best_seats.nearest_equal(
            hall, block, stock.free_seats, tidy=catalog.show.avoid_single_seats
        )
        block = nearest or next(best_seats.free_blocks(hall, party, stock.free_seats), [])
    return [Wanted(entry.zone_id, None, entry.place_id, entry.seat.id) for entry in block]

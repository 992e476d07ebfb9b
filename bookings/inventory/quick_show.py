"""Publishes a show at one price in one step, for the `add_show` command."""

from datetime import datetime, timedelta
from decimal import Decimal
from typing import TypeVar

from django.core.exceptions import ValidationError
from django.db import models, transaction

from bookings import locks
from bookings.inventory.publishing import publish_show
from venues.models import Price, Production, Seat, Show, StandingRoom, TicketType, Venue, Zone
from venues.money import to_minor
from venues.scheduling import free_slug, refuse_overlap
from venues.times import from_wall_clock

Row = TypeVar("Row", bound=models.Model)

STANDING_ZONE = "Standing"


@transaction.atomic
def add_show(
    *,
    venue_name: str,
    title: str,
    starts: datetime,
    price: Decimal,
    timezone: str = "UTC",
    minutes: int = 120,
    standing: int = 0,
    **show_fields: object,
) -> Show:
    """`starts` is on the venue's clock, unless it has an offset. Raises ValidationError or Refused."""
    venue = _find_or_add_venue(venue_name, timezone)
    production = Production.objects.filter(title=title).first() or _saved(Production(title=title))
    starts_at = starts if starts.tzinfo else from_wall_clock(starts, venue.timezone)
    show = Show(production=production, venue=venue, starts_at=starts_at, **show_fields)
    show.ends_at = starts_at + timedelta(minutes=minutes)
    show.slug = free_slug(show)
    refuse_overlap(show)
    _saved(show)

    seats = Seat.objects.filter(section__venue=venue, retired=False)
    zones = list(venue.zones.filter(for_sale=True, id__in=seats.values("zone")))
    if standing:
        zones.append(_standing_zone(venue, standing))
        _saved(StandingRoom(show=show, zone=zones[-1], capacity=standing))
    zones = zones or list(venue.zones.filter(for_sale=True, standing_capacity__gt=0))
    if not zones:
        raise ValidationError(
            f"{venue} has no seats. Import a plan first, or add standing room with --standing."
        )
    ticket_type = TicketType.objects.first() or TicketType.objects.get_or_create(name="Standard")[0]
    amount_minor = to_minor(price, show.currency)
    Price.objects.bulk_create(
        Price(show=show, zone=zone, ticket_type=ticket_type, amount_minor=amount_minor) for zone in zones
    )
    publish_show(show_id=show.id)
    return show


def _find_or_add_venue(name: str, timezone: str) -> Venue:
    same_name = Venue.objects.filter(name__iexact=name)
    if not same_name.exists():
        venue = Venue(name=name, timezone=timezone)
        venue.clean_fields()
        Venue.objects.bulk_create([venue], ignore_conflicts=True)
    # Under the venue's lock, two shows added at once see each other.
    return locks.lock_venue(same_name.get().id)


def _standing_zone(venue: Venue, capacity: int) -> Zone:
    if zone := venue.zones.filter(standing_capacity__isnull=False).first():
        return zone
    name = f"{STANDING_ZONE} room" if venue.zones.filter(name=STANDING_ZONE).exists() else STANDING_ZONE
    return _saved(Zone(venue=venue, name=name, standing_capacity=capacity))


def _saved(row: Row) -> Row:
    row.full_clean()
    row.save()
    return row

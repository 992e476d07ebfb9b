"""Makes shows without their form: as copies on other dates, or at one price for the `add_show` command."""

from collections.abc import Collection
from copy import copy
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from typing import TypeVar
from zoneinfo import ZoneInfo

from django.core.exceptions import ValidationError
from django.db import models, transaction

from bookings.db import locks, transactions
from bookings.errors import Invalid, Refused
from bookings.inventory.places import publish_show
from venues.models import Price, Production, Seat, Show, StandingRoom, TicketType, Venue, Zone
from venues.money import to_minor
from venues.slots import free_slug, refuse_overlap
from venues.times import from_wall_clock, to_wall_clock

# A year of nights.
MAX_COPIES = 366
# Publishing makes a row per place, inside one web request and under the venue's lock.
MAX_PLACES_PUBLISHED = 300_000

Row = TypeVar("Row", bound=models.Model)

STANDING_ZONE = "Standing"


class Clashes(Refused):
    def __init__(self, problems: list[str]) -> None:
        self.problems = problems
        super().__init__(" ".join(problems))


@transactions.whole_transaction
def copy_show(*, show: Show, starts: Collection[datetime], publish: bool) -> list[Show]:
    """`starts` are on the venue's clock. Returns the copies: none if every date has one already."""
    if not 0 < len(set(starts)) <= MAX_COPIES:
        raise Invalid(f"Give from 1 to {MAX_COPIES} dates.")
    locks.lock_venue(show.venue_id)
    now = locks.lock_show(show.id).now
    source = Show.objects.select_related("venue", "production").get(id=show.id)
    if source.venue_id != show.venue_id:
        raise Refused("The show has just moved to another venue. Check the dates and try again.")
    run = source.production.shows.filter(venue=source.venue).exclude(status=Show.Status.CANCELLED)
    if set(starts) <= {to_wall_clock(each.starts_at, source.venue.timezone) for each in run}:
        return []
    if publish:
        _require_few_enough(source, len(set(starts)))

    copies, problems = [], []
    for start in sorted(set(starts)):
        try:
            copies.append(_copy_to(source, start, now))
        except ValidationError as error:
            problems.append(f"{start:%a} {start.day} {start:%b %Y, %H:%M}: {error.messages[0]}")
    if problems:
        raise Clashes(problems)
    _copy_offer(source, copies)
    for each in copies if publish else ():
        publish_show(show_id=each.id)
    return copies


def _require_few_enough(source: Show, copies: int) -> None:
    rooms = {room.zone_id: room.capacity + room.allowance for room in source.standing_rooms.all()}
    places = Seat.objects.filter(section__venue=source.venue, retired=False).count()
    places += sum(rooms.get(zone.id, zone.standing_capacity or 0) for zone in source.venue.zones.all())
    if copies > (most := max(1, MAX_PLACES_PUBLISHED // max(places, 1))):
        raise Invalid(f"This hall is large, so publish at most {most} copies at a time, or make drafts.")


def _copy_to(source: Show, start: datetime, now: datetime) -> Show:
    zone = source.venue.timezone
    shift = start - to_wall_clock(source.starts_at, zone).replace(second=0, microsecond=0)
    show = copy(source)
    show.pk, show._state.adding = None, True
    for name in ("status", "version", "schedule_version", "details_version", "stock_version", "queue_paused"):
        setattr(show, name, Show._meta.get_field(name).get_default())  # type: ignore[union-attr]
    show.starts_at = from_wall_clock(start, zone)
    show.ends_at = show.starts_at + (source.ends_at - source.starts_at)
    show.sale_opens_at = shifted(source.sale_opens_at, shift, zone)
    show.sale_closes_at = shifted(source.sale_closes_at, shift, zone)
    if show.starts_at <= now:
        raise ValidationError("That is in the past.")
    if show.sale_opens_at and show.sale_opens_at >= (show.sale_closes_at or show.starts_at):
        raise ValidationError("The clocks change that night, so the sale would close before it opens.")
    refuse_overlap(show)
    show.slug = free_slug(show)
    show.save()
    return show


def shifted(instant: datetime | None, shift: timedelta, zone: str) -> datetime | None:
    """On the wall clock, so that a sale that opens at ten still does after the clocks have changed."""
    return instant and (instant.astimezone(ZoneInfo(zone)) + shift).astimezone(UTC)


def _copy_offer(source: Show, copies: list[Show]) -> None:
    prices = source.prices.values("zone_id", "ticket_type_id", "amount_minor", "fee_minor")
    rooms = source.standing_rooms.values("zone_id", "capacity", "allowance", "compensation_minor")
    Price.objects.bulk_create(Price(show=show, **price) for show in copies for price in prices)
    StandingRoom.objects.bulk_create(StandingRoom(show=show, **room) for show in copies for room in rooms)
    for extra in source.extras.all():
        extra.shows.add(*copies)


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

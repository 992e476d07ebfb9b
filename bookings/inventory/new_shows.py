"""Makes shows without their form: as copies, as the dates of a run, or for the `add_show` command."""

from collections.abc import Collection, Mapping, Sequence
from copy import copy
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from typing import NamedTuple, TypeVar
from zoneinfo import ZoneInfo

from django.core.exceptions import ValidationError
from django.db import models, transaction
from django.db.models.functions import Now

from bookings.db import locks, transactions
from bookings.errors import Clashes, Invalid, Refused
from bookings.inventory.blocks import blocks_of
from bookings.inventory.edits import charges_of
from bookings.inventory.places import MAX_PLACES_PUBLISHED, places_in, publish_show
from bookings.inventory.price_lists import give_prices, require_fit
from bookings.inventory.tier_edits import Terms, store_tiers, terms_of
from bookings.models import PlannedBlock
from venues.models import (
    Label,
    Price,
    PriceList,
    Production,
    Seat,
    Show,
    StandingRoom,
    TicketType,
    Venue,
    Zone,
)
from venues.money import to_minor
from venues.slots import free_production_slug, free_slug, is_made_from, refuse_overlap
from venues.times import from_wall_clock, to_wall_clock

# A year of nights.
MAX_COPIES = 366

Row = TypeVar("Row", bound=models.Model)

STANDING_ZONE = "Standing"


class NewDate(NamedTuple):
    # On the venue's clock.
    start: datetime
    price_list: PriceList | None = None
    labels: Sequence[Label] = ()


@transactions.whole_transaction
def copy_show(
    *, show: Show, starts: Collection[datetime], publish: bool, keep_blocks: bool = False
) -> list[Show]:
    """`starts` are on the venue's clock. Returns the copies: none for a date that the run has already."""
    locks.lock_venue(show.venue_id)
    now = locks.lock_show(show.id).now
    source = Show.objects.select_related("venue", "production").get(id=show.id)
    if source.venue_id != show.venue_id:
        raise Refused("The show has just moved to another venue. Check the dates and try again.")
    dates = _new_among([NewDate(start) for start in starts], source)
    if source.status != Show.Status.CANCELLED:
        own, length = (
            to_wall_clock(source.starts_at, source.venue.timezone),
            source.ends_at - source.starts_at,
        )
        dates = [each for each in dates if each.start.date() != own.date() or abs(each.start - own) >= length]
    if publish and len(dates) > (most := max(1, MAX_PLACES_PUBLISHED // max(places_in(source), 1))):
        raise Invalid(f"This hall is large, so publish at most {most} copies at a time, or make drafts.")
    copies = _copies_of(source, dates, now, keep_blocks=keep_blocks)
    if publish:
        locks.lock_shows([each.id for each in copies], exclusive=True)
        for each in copies:
            publish_show(show_id=each.id)
    return copies


def add_dates(
    *, production: Production, venue: Venue, dates: Sequence[NewDate], minutes: int, tax_rate: Decimal
) -> list[Show]:
    """Drafts, with the settings and blocks of the production's last date in the venue, which is locked."""
    now = datetime.now(UTC)
    run = production.shows.filter(venue=venue).exclude(status=Show.Status.CANCELLED)
    source = run.select_related("venue", "production").last()
    if not source:
        currency = Show.objects.order_by("id").values_list("currency", flat=True).last() or "EUR"
        source = Show(production=production, venue=venue, starts_at=now, currency=currency)
    source.ends_at, source.tax_rate = source.starts_at + timedelta(minutes=minutes), tax_rate
    for each in {each.price_list for each in dates if each.price_list}:
        require_fit(each, venue_id=venue.id, currency=source.currency if source.pk else each.currency)
    openings = list(run.values_list("sale_opens_at", flat=True))
    # A run that goes on sale at one moment stays that way.
    has_one_opening = len(openings) > 1 and len(set(openings)) == 1
    return _copies_of(source, _new_among(dates, source), now, keep_blocks=True, keep_opening=has_one_opening)


def _new_among(dates: Sequence[NewDate], source: Show) -> list[NewDate]:
    by_start = {each.start: each for each in dates}
    if not 0 < len(by_start) <= MAX_COPIES:
        raise Invalid(f"Give from 1 to {MAX_COPIES} dates.")
    run = source.production.shows.filter(venue=source.venue).exclude(status=Show.Status.CANCELLED)
    there = {to_wall_clock(each.starts_at, source.venue.timezone) for each in run}
    return [by_start[start] for start in sorted(by_start.keys() - there)]


def _copies_of(
    source: Show, dates: Sequence[NewDate], now: datetime, *, keep_blocks: bool, keep_opening: bool = False
) -> list[Show]:
    copies, problems = [], []
    for each in dates:
        try:
            copies.append(_copy_to(source, each, now, keep_opening=keep_opening))
        except ValidationError as error:
            problems.append(
                f"{each.start:%a} {each.start.day} {each.start:%b %Y, %H:%M}: {error.messages[0]}"
            )
    if problems:
        raise Clashes(problems)
    for price_list in {each.price_list for each in copies if each.price_list and not each.has_own_prices}:
        on_it = [each for each in copies if each.price_list == price_list and not each.has_own_prices]
        give_prices(on_it, charges_of(price_list))
    if source.pk:
        _copy_offer(source, copies, blocks_of(source) if keep_blocks else {})
    return copies


def _copy_to(source: Show, date: NewDate, now: datetime, *, keep_opening: bool) -> Show:
    start, zone = date.start, source.venue.timezone
    shift = start - to_wall_clock(source.starts_at, zone).replace(second=0, microsecond=0)
    show = copy(source)
    show.pk, show._state.adding = None, True
    for name in ("status", "version", "schedule_version", "details_version", "stock_version", "queue_paused"):
        setattr(show, name, Show._meta.get_field(name).get_default())  # type: ignore[union-attr]
    show.changed_at = Now()
    show.starts_at = from_wall_clock(start, zone)
    show.ends_at = show.starts_at + (source.ends_at - source.starts_at)
    if not keep_opening:
        show.sale_opens_at = shifted(source.sale_opens_at, shift, zone)
    show.sale_closes_at = shifted(source.sale_closes_at, shift, zone)
    if show.starts_at <= now:
        raise ValidationError("That is in the past.")
    if show.sale_opens_at and show.sale_opens_at >= (show.sale_closes_at or show.starts_at):
        why = "The run goes on sale later" if keep_opening else "The clocks change that night"
        raise ValidationError(f"{why}, so the sale would close before it opens.")
    if date.price_list:
        show.price_list, show.has_own_prices, show.currency = date.price_list, False, date.price_list.currency
    refuse_overlap(show)
    show.slug = free_slug(show)
    show.save()
    show.labels.add(*date.labels)
    return show


def shifted(instant: datetime | None, shift: timedelta, zone: str) -> datetime | None:
    """On the wall clock, so that a sale that opens at ten still does after the clocks have changed."""
    return instant and (instant.astimezone(ZoneInfo(zone)) + shift).astimezone(UTC)


def _copy_offer(source: Show, copies: list[Show], blocks: Mapping[int, str]) -> None:
    give_prices([each for each in copies if each.has_own_prices or not each.price_list], charges_of(source))
    rooms = source.standing_rooms.values("zone_id", "capacity", "allowance", "compensation_minor")
    StandingRoom.objects.bulk_create(StandingRoom(show=show, **room) for show in copies for room in rooms)
    for extra in source.extras.all():
        extra.shows.add(*copies)
    PlannedBlock.objects.bulk_create(
        PlannedBlock(show=show, seat_id=seat_id, block=reason)
        for show in copies
        for seat_id, reason in blocks.items()
    )
    if tiers := [("", terms) for terms in terms_of(source)]:
        for show in copies:
            store_tiers(show, tiers)


def rename_drafts(production: Production, *, old_title: str) -> None:
    """Give them addresses with the new title. Their venues are locked."""
    for show in production.shows.filter(status=Show.Status.DRAFT).select_related("venue"):
        if is_made_from(show.slug, old_title):
            Show.objects.filter(id=show.id).update(slug=free_slug(show), version=models.F("version") + 1)


def delete_draft(show: Show) -> None:
    store_tiers(show, [])
    show.delete()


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
    tiers: Sequence[tuple[Decimal, int]] = (),
    **show_fields: object,
) -> Show:
    """`starts` is on the venue's clock, unless it has an offset. Raises ValidationError or Refused."""
    venue = _find_or_add_venue(venue_name, timezone)
    production = Production.objects.filter(title=title).first()
    production = production or _saved(Production(title=title, slug=free_production_slug(title)))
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
    if any(tier_price >= price for tier_price, _quantity in tiers):
        raise ValidationError("A tier must cost less than --price.")
    terms = [
        Terms(f"Tier {number}", to_minor(tier_price, show.currency), quantity=quantity)
        for number, (tier_price, quantity) in enumerate(tiers, 1)
    ]
    if terms:
        store_tiers(show, [("", each) for each in terms])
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

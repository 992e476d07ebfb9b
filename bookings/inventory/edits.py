"""Staff edits of shows, venues and plans during a sale. Each is checked and stored under its locks."""

from collections.abc import Collection, Mapping
from typing import NamedTuple

from django.db.models import Exists, F, OuterRef, Q, QuerySet
from django.db.models.functions import Now

from bookings.db import locks, transactions
from bookings.errors import Busy, Invalid
from bookings.inventory.places import follow_plan, sync_places
from bookings.inventory.releases import expire_all_of
from bookings.inventory.standing_room import oversold_rooms
from bookings.models import Place, Tier
from bookings.webhooks import topics
from venues.models import ListPrice, Price, PriceList, Seat, Show, StandingRoom, Venue, Zone
from venues.plans.plan import Plan, PlanError, PlanSeat
from venues.plans.store import Changes, store_plan

MAX_NAMED = 5


class Charge(NamedTuple):
    amount_minor: int
    fee_minor: int


class Allowance(NamedTuple):
    places: int
    compensation_minor: int


def editable(shows: QuerySet[Show]) -> QuerySet[Show]:
    coming = shows.filter(ends_at__gt=Now()).exclude(status=Show.Status.CANCELLED)
    return coming.select_related("production", "venue", "price_list").defer("venue__shapes")


def lock_for_editing(*, show_id: int | None, venue_id: int | None) -> None:
    """Lock the venue that the show is in, the one that it is going to, and then the show."""
    present = (
        Show.with_series.filter(id=show_id).values_list("venue_id", flat=True).first() if show_id else None
    )
    locks.lock_venues(Q(id__in=[each for each in (present, venue_id) if each]))
    if show_id and present:
        locks.lock_show(show_id, exclusive=True)


def store_offer(
    *,
    show: Show,
    prices: Mapping[tuple[int, int], Charge],
    capacities: Mapping[int, int],
    allowances: Mapping[int, Allowance] | None = None,
) -> None:
    """Make these the locked show's only prices (by zone and ticket type) and standing capacities.

    Without `allowances`, those stored are kept. Raises Refused if people have places that would go.
    """
    store_prices(show, prices)
    _store_rooms(show, capacities, allowances_of(show) if allowances is None else allowances)
    if show.status == Show.Status.PUBLISHED:
        sync_places(show)


def store_prices(show: Show, prices: Mapping[tuple[int, int], Charge]) -> None:
    stored = Price.objects.bulk_create(
        [
            Price(show=show, zone_id=zone_id, ticket_type_id=type_id, **charge._asdict())
            for (zone_id, type_id), charge in prices.items()
        ],
        update_conflicts=True,
        unique_fields=["show", "zone", "ticket_type"],
        update_fields=Charge._fields,
    )
    show.prices.exclude(id__in=[price.id for price in stored]).delete()
    topics.shows_changed(Q(id=show.id))


def charges_of(owner: Show | PriceList) -> dict[tuple[int, int], Charge]:
    """By zone and ticket type."""
    return {
        (price.zone_id, price.ticket_type_id): Charge(price.amount_minor, price.fee_minor)
        for price in owner.prices.all()
    }


def allowances_of(show: Show) -> dict[int, Allowance]:
    return {
        room.zone_id: Allowance(room.allowance, room.compensation_minor) for room in oversold_rooms(show.id)
    }


def _store_rooms(show: Show, capacities: Mapping[int, int], allowances: Mapping[int, Allowance]) -> None:
    capacities = dict(capacities)
    for zone in Zone.objects.filter(id__in=allowances):
        if zone.standing_capacity is None:
            raise Invalid(f"{zone} has reserved seats, which are never oversold.")
        if allowances[zone.id].places and not allowances[zone.id].compensation_minor:
            raise Invalid(f"{zone} can only be oversold with compensation for those who find no room.")
        capacities.setdefault(zone.id, zone.standing_capacity)
    show.standing_rooms.exclude(zone_id__in=capacities).delete()
    for zone_id, capacity in capacities.items():
        places, compensation_minor = allowances.get(zone_id, (0, 0))
        values = {"capacity": capacity, "allowance": places, "compensation_minor": compensation_minor}
        StandingRoom.objects.update_or_create(show=show, zone_id=zone_id, defaults=values)


def zones_in_use(venue_id: int) -> QuerySet[Zone]:
    """Zones with seats, prices or places. A standing zone with places always has a StandingRoom."""
    used = Q()
    for model in (Seat, Price, ListPrice, Tier, StandingRoom):
        used |= Q(Exists(model._default_manager.filter(zone=OuterRef("id"))))
    return Zone.objects.filter(used, venue_id=venue_id)


def note_venue_edit(*, venue: Venue, changed: Collection[str]) -> None:
    """Outdate what was drawn or typed from the locked venue before `changed` (fields, or "zones") changed."""
    if "zones" in changed:
        Venue.objects.filter(id=venue.id).update(plan_version=F("plan_version") + 1)
    if "timezone" in changed:
        # An open form has its times on the old clock, and saving it would move the show.
        for show_id in venue.shows.order_by("id").values_list("id", flat=True):
            locks.lock_show(show_id, exclusive=True)
        venue.shows.update(version=F("version") + 1)
    if {"name", "address", "timezone"} & set(changed):
        topics.shows_changed(Q(venue=venue, ends_at__gt=Now()))


def replace_plan(*, venue: Venue, plan: Plan) -> Changes:
    """Store the plan and update the shows on sale, or raise PlanError and change nothing."""
    try:
        return _replace(venue, plan)
    except Busy as error:
        raise PlanError(
            "The venue's shows are too busy to change the plan. Try again in a moment."
        ) from error


def shows_that_follow(venue: Venue) -> QuerySet[Show]:
    return Show.objects.filter(venue=venue, status=Show.Status.PUBLISHED, ends_at__gt=Now())


def booked_among(seats: Q, shows: list[Show]) -> QuerySet[Place]:
    """The places that are sold, held or listed for resale, which a plan may not leave out."""
    booked = Place.objects.filter(seats, Place.TAKEN, show__in=shows)
    return booked.select_related("booking", "seat__section", "show__production", "show__venue").order_by("id")


def _replace(venue: Venue, plan: Plan) -> Changes:
    with transactions.all_or_busy():
        venue = locks.lock_venue(venue.id)
        transactions.allow_long_job()
        # Buyers see none of it until the commit, so the shows need not wait for this.
        changes = store_plan(venue=venue, plan=plan)
        if changes.added or changes.removed or changes.rezoned or changes.remarked:
            _update_shows(venue, changes)
        return changes


def _update_shows(venue: Venue, changes: Changes) -> None:
    shows = list(shows_that_follow(venue).order_by("id"))
    locks.lock_shows([show.id for show in shows], exclusive=True)
    transactions.allow_long_job()
    expire_all_of(*(show.id for show in shows))
    _refuse_to_drop_booked_seats(shows, changes.removed)
    for show in shows:
        follow_plan(show)


def _refuse_to_drop_booked_seats(shows: list[Show], removed: list[PlanSeat]) -> None:
    dropped = booked_among(Q(seat__in=[seat.id for seat in removed]), shows)
    if named := [f"{p.seat} is {p.whose} ({p.show})" for p in dropped[:MAX_NAMED]]:
        more = dropped.count() - len(named)
        raise PlanError(
            f"The plan leaves out seats that people have: {'; '.join(named)}"
            f"{f'; and {more} more' if more else ''}. Keep those seats, or move or refund the bookings first."
        )

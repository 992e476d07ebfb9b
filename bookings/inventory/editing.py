"""Staff edits of shows and venues. Each is checked and stored under the locks that it names."""

from collections.abc import Collection, Mapping
from typing import NamedTuple

from django.db.models import Exists, F, OuterRef, Q, QuerySet

from bookings import locks
from bookings.inventory.publishing import sync_places
from venues.models import Price, Seat, Show, StandingRoom, Venue, Zone


class Charge(NamedTuple):
    amount_minor: int
    fee_minor: int


def lock_for_editing(*, show_id: int | None, venue_id: int | None) -> None:
    """Lock the venue that the show is in, the one that it is going to, and then the show."""
    present = Show.objects.filter(id=show_id).values_list("venue_id", flat=True).first() if show_id else None
    wanted = [each for each in (present, venue_id) if each]
    for each in Venue.objects.filter(id__in=wanted).order_by("id").values_list("id", flat=True):
        locks.lock_venue(each)
    if show_id and present:
        locks.lock_show(show_id, exclusive=True)


def store_offer(
    *, show: Show, prices: Mapping[tuple[int, int], Charge], capacities: Mapping[int, int]
) -> None:
    """Make these the locked show's only prices (by zone and ticket type) and standing capacities.

    Raises Refused if people have places that would go.
    """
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
    show.standing_rooms.all().delete()
    StandingRoom.objects.bulk_create(
        StandingRoom(show=show, zone_id=zone_id, capacity=capacity)
        for zone_id, capacity in capacities.items()
    )
    if show.status == Show.Status.PUBLISHED:
        sync_places(show)


def zones_in_use(venue_id: int) -> QuerySet[Zone]:
    """Zones with seats, prices or places. A standing zone with places always has a StandingRoom."""
    used = Q()
    for model in (Seat, Price, StandingRoom):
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

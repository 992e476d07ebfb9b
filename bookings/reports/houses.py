"""How full shows are: places sold, held and blocked, comps, and who came."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from datetime import timedelta
from typing import NamedTuple

from django.db.models import Count, Q
from django.utils import timezone

from bookings.inventory.blocks import is_blocked
from bookings.models import Place, Ticket
from bookings.models.bookings import live_hold
from bookings.reports.scope import Scope, today_in
from venues.models import Show
from venues.times import to_wall_clock

_LONGER_THAN_A_DAY = timedelta(hours=26)


class House(NamedTuple):
    places: int = 0
    sold: int = 0
    held: int = 0
    blocked: int = 0
    # Comps are among the sold.
    comps: int = 0
    admitted: int = 0

    @property
    def free(self) -> int:
        return self.places - self.sold - self.held - self.blocked


def added_up(houses: Iterable[House]) -> House:
    return House(*map(sum, zip(*houses, strict=True)))


def houses_by_zone(show_ids: Collection[int]) -> dict[int, dict[str, House]]:
    """By show, then by the zone's name. Overdue holds are free, and what is listed for resale is sold."""
    places = Place.objects.filter(show_id__in=show_ids).exclude(block=Place.Block.WITHDRAWN)
    of_places = places.values("show_id", "zone__name").annotate(
        places=Count("id"),
        sold=Count("id", filter=Q(status=Place.Status.SOLD) | Q(resale__isnull=False)),
        held=Count("id", filter=live_hold("booking__") & Q(resale=None)),
        blocked=Count("id", filter=is_blocked()),
    )
    # Someone who came in and was refunded afterwards still came. A replaced ticket has a successor.
    came = Q(admitted_at__isnull=False, status__in=[Ticket.Status.VALID, Ticket.Status.REFUNDED])
    comp = (Q(booking__is_comp=True) | Q(line__is_free=True)) & Q(status=Ticket.Status.VALID)
    tickets = Ticket.objects.filter(came | comp, booking__show_id__in=show_ids).order_by()
    of_tickets = tickets.values_list("booking__show_id", "place__zone__name").annotate(
        comps=Count("id", filter=comp), admitted=Count("id", filter=came)
    )
    houses: dict[int, dict[str, House]] = defaultdict(dict)
    for row in of_places.order_by("zone__name"):
        houses[row["show_id"]][row["zone__name"]] = House(
            row["places"], row["sold"], row["held"], row["blocked"]
        )
    for show_id, zone, comps, admitted in of_tickets:
        houses[show_id][zone] = houses[show_id].get(zone, House())._replace(comps=comps, admitted=admitted)
    return houses


def with_houses(shows: Collection[Show]) -> list[tuple[Show, House]]:
    houses = houses_by_zone([show.id for show in shows])
    return [(show, added_up(houses[show.id].values())) for show in shows]


def shows_in(scope: Scope) -> list[Show]:
    """Those that start on the scope's days."""
    shows = Show.objects.filter(scope.during("starts_at"), scope.shows())
    return list(shows.exclude(status=Show.Status.DRAFT).select_related("production", "venue"))


def todays_shows() -> list[Show]:
    """Those that start today on their own venue's clock, or are still running."""
    now = timezone.now()
    near = Q(starts_at__range=(now - _LONGER_THAN_A_DAY, now + _LONGER_THAN_A_DAY)) | Q(
        starts_at__lte=now, ends_at__gt=now
    )
    return [
        show
        for show in Show.objects.filter(near, status=Show.Status.PUBLISHED).select_related(
            "production", "venue"
        )
        if show.starts_at <= now < show.ends_at
        or to_wall_clock(show.starts_at, show.venue.timezone).date() == today_in(show.venue.timezone)
    ]

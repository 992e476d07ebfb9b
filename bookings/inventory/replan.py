"""Changes a venue's plan while its shows are on sale."""

from django.db.models import Q, QuerySet
from django.db.models.functions import Now

from bookings import locks
from bookings.errors import Busy
from bookings.inventory.freeing import expire_all_of
from bookings.inventory.publishing import follow_plan
from bookings.models import Place
from venues.models import Show, Venue
from venues.plans.plan import Plan, PlanError
from venues.plans.store import Changes, store_plan

MAX_NAMED = 5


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
    """The sold and held places, which a plan may not leave out."""
    booked = Place.objects.filter(seats, show__in=shows, booking__isnull=False)
    return booked.select_related("booking", "seat__section", "show__production", "show__venue").order_by("id")


def _replace(venue: Venue, plan: Plan) -> Changes:
    with locks.all_or_busy():
        venue = locks.lock_venue(venue.id)
        shows = list(shows_that_follow(venue).order_by("id"))
        for show in shows:
            locks.lock_show(show.id, exclusive=True)
        locks.allow_long_job()
        expire_all_of(*(show.id for show in shows))
        changes = store_plan(venue=venue, plan=plan)
        _refuse_to_drop_booked_seats(shows)
        for show in shows:
            follow_plan(show)
        return changes


def _refuse_to_drop_booked_seats(shows: list[Show]) -> None:
    dropped = booked_among(Q(seat__retired=True), shows)
    if named := [f"{p.seat} is {p.status} in booking {p.booking} ({p.show})" for p in dropped[:MAX_NAMED]]:
        more = dropped.count() - len(named)
        raise PlanError(
            f"The plan leaves out seats that people have: {'; '.join(named)}"
            f"{f'; and {more} more' if more else ''}. Keep those seats, or move or refund the bookings first."
        )

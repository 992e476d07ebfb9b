"""Standing zones that sell more places than they hold: how many are inside, and whether more fit."""

from collections import Counter
from collections.abc import Iterable

from django.db.models import QuerySet

from bookings.db import locks
from bookings.models import Ticket
from venues.models import StandingRoom


def inside(show_id: int) -> QuerySet[Ticket]:
    """The tickets that take up room: all used ones, until their admission is undone.

    A refund does not walk anyone out, and someone who is scanned out has been promised that they can return.
    """
    counted = [Ticket.Status.VALID, Ticket.Status.REFUNDED]
    return Ticket.objects.filter(booking__show_id=show_id, status__in=counted, admitted_at__isnull=False)


def oversold_rooms(show_id: int) -> QuerySet[StandingRoom]:
    return StandingRoom.objects.filter(show_id=show_id, allowance__gt=0).order_by("zone_id")


def has_room(show_id: int, zone_ids: Iterable[int]) -> bool:
    """Whether one more person fits for each entry of `zone_ids`. The answer holds until COMMIT.

    The caller has the show's lock. Other zones have no more places than room, so their doors never wait.
    """
    coming = Counter(zone_ids)
    if rooms := list(oversold_rooms(show_id).filter(zone_id__in=coming)):
        locks.lock_door(show_id)
    return all(
        inside(show_id).filter(line__zone_id=room.zone_id).count() + coming[room.zone_id] <= room.capacity
        for room in rooms
    )

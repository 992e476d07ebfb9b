"""Exact counts of places, for staff."""

from collections.abc import Sequence
from typing import NamedTuple

from django.db.models import Count, Q
from django.db.models.functions import Now

from bookings.inventory.availability import count_by_zone
from bookings.models import Place


class Counts(NamedTuple):
    free: int
    held: int
    sold: int


def count_places(show_ids: Sequence[int]) -> dict[int, Counts]:
    """Free is what buyers could have: places of priced zones, with those of overdue holds."""
    rows = (
        Place.objects.filter(show_id__in=show_ids, booking__isnull=False)
        .values_list("show_id")
        .annotate(
            held=Count("id", filter=Q(status=Place.Status.HELD, booking__expires_at__gt=Now())),
            sold=Count("id", filter=Q(status=Place.Status.SOLD)),
        )
    )
    taken = {show_id: (held, sold) for show_id, held, sold in rows}
    free = {show_id: sum(zones.values()) for show_id, zones in count_by_zone(show_ids).items()}
    return {show_id: Counts(free[show_id], *taken.get(show_id, (0, 0))) for show_id in show_ids}

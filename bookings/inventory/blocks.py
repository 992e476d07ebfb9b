"""Staff keep free seats off sale, and put them back."""

from collections.abc import Collection

from django.db.models import Q, QuerySet

from bookings.db import locks, transactions
from bookings.errors import Invalid, Outdated
from bookings.inventory.availability import note_more_places
from bookings.inventory.releases import expire_all_of
from bookings.models import Place, PlannedBlock
from bookings.models.bookings import overdue_hold
from venues.models import Show

REASONS = [Place.Block.HOUSE, Place.Block.PRESS, Place.Block.BROKEN]


def is_blocked() -> Q:
    """Blocked now. An overdue hold has ended, whether or not the sweep has been."""
    return Q(status=Place.Status.BLOCKED) | Q(~Q(block=""), overdue_hold("booking__"))


@transactions.whole_transaction
def set_block(*, show_id: int, place_ids: Collection[int], reason: str) -> int:
    """Block the places or, with no reason, release them. Those that people have are left alone.

    Returns how many were changed.
    """
    if reason and reason not in REASONS:
        raise Invalid("Choose why the seats are blocked.")
    locks.lock_show(show_id, exclusive=True)
    return _block(show_id, Q(id__in=place_ids), reason)


def block_seats(show: Show, seat_ids: Collection[int], reason: str) -> None:
    """As `set_block`, for a show that is locked exclusively, and that may be a draft."""
    if show.status != Show.Status.DRAFT:
        _block(show.id, Q(seat__in=seat_ids), reason)
        return
    show.planned_blocks.filter(seat__in=seat_ids).delete()
    if reason:
        PlannedBlock.objects.bulk_create(
            PlannedBlock(show=show, seat_id=each, block=reason) for each in seat_ids
        )


def blocks_of(show: Show) -> dict[int, str]:
    """Why staff keep each seat off sale, by its id."""
    if show.status == Show.Status.DRAFT:
        return dict(show.planned_blocks.values_list("seat", "block"))
    return dict(show.places.filter(block__in=REASONS, seat__isnull=False).values_list("seat", "block"))


def _block(show_id: int, which: Q, reason: str) -> int:
    expire_all_of(show_id)
    unowned = Q(which, show_id=show_id, booking=None, resale=None) & ~Q(
        block__in=[Place.Block.WITHDRAWN, reason]
    )
    locks.lock_places(unowned)
    note_more_places(show_id)
    return Place.objects.filter(unowned).update(
        status=Place.Status.BLOCKED if reason else Place.Status.FREE, block=reason
    )


def standing_kept_off(show_id: int) -> QuerySet[Place]:
    return Place.objects.filter(show_id=show_id, seat=None, block=Place.Block.KEPT_OFF)


@transactions.whole_transaction
def put_back_standing(*, show_id: int, zone_id: int, count: int, seen: int) -> None:
    """Put refunded standing places on sale. `seen` is how many were off it, so a repeat changes nothing."""
    locks.lock_show(show_id, exclusive=True)
    place_ids = list(standing_kept_off(show_id).filter(zone_id=zone_id).values_list("id", flat=True))
    if len(place_ids) != seen:
        raise Outdated(f"The number kept off sale has just changed to {len(place_ids)}. Check it again.")
    if not 0 < count <= seen:
        raise Invalid(f"Give a number from 1 to {seen}.")
    chosen = Q(id__in=place_ids[:count])
    locks.lock_places(chosen)
    Place.objects.filter(chosen).update(status=Place.Status.FREE, block="")
    note_more_places(show_id)

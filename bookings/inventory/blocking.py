"""Staff keep free seats off sale, and put them back."""

from collections.abc import Collection

from django.db.models import Q

from bookings import locks
from bookings.errors import Invalid
from bookings.inventory.availability import note_more_places
from bookings.inventory.freeing import expire_all_of
from bookings.models import Place

REASONS = [Place.Block.HOUSE, Place.Block.PRESS, Place.Block.BROKEN]


@locks.whole_transaction
def set_block(*, show_id: int, place_ids: Collection[int], reason: str) -> int:
    """Block the places or, with no reason, release them. Those that people have are left alone.

    Returns how many were changed.
    """
    if reason and reason not in REASONS:
        raise Invalid("Choose why the seats are blocked.")
    locks.lock_show(show_id, exclusive=True)
    expire_all_of(show_id)
    unowned = Q(show_id=show_id, id__in=place_ids, booking=None) & ~Q(
        block__in=[Place.Block.WITHDRAWN, reason]
    )
    locks.lock_places(unowned)
    note_more_places(show_id)
    return Place.objects.filter(unowned).update(
        status=Place.Status.BLOCKED if reason else Place.Status.FREE, block=reason
    )

"""Shares out places among many subscribers at once, for renewals and fixtures."""

from collections import Counter
from collections.abc import Mapping, Sequence

from bookings.db.locks import LockedPlace
from bookings.inventory import claims
from bookings.orders.choices import Wanted

# Buyers who want one of a batch's seats wait for it, so it is kept to a fraction of a second.
PLACES_PER_BATCH = 600


def lock_places_for(show_ids: Sequence[int], wanted: Mapping[int, Wanted]) -> dict[int, list[LockedPlace]]:
    """Under each key, a locked place in every show. Whoever cannot have all of theirs is left out."""
    seats = claims.places_of_seats(show_ids, [item.seat_id for item in wanted.values() if item.seat_id])
    zones = Counter(item.zone_id for item in wanted.values() if not item.seat_id)
    standing = {(show_id, zone_id): count for show_id in show_ids for zone_id, count in zones.items()}
    free: dict[tuple[int, int | None, int | None], list[LockedPlace]] = {}
    for place in claims.lock_what_is_free([each.id for each in seats.values()], standing):
        free.setdefault((place.show_id, place.seat_id, None if place.seat_id else place.zone_id), []).append(
            place
        )
    found = {}
    for key, item in wanted.items():
        pools = [
            free.get((show_id, item.seat_id, None if item.seat_id else item.zone_id), [])
            for show_id in show_ids
        ]
        if all(pools):
            found[key] = [pool.pop() for pool in pools]
    return found

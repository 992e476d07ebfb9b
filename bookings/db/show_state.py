"""What is read of a show as soon as it is locked."""

from collections.abc import Collection
from datetime import datetime
from typing import NamedTuple

from bookings.models.bookings import LIVE_HOLD

_BUYER_HAS_BOOKINGS = "EXISTS (SELECT FROM bookings_booking WHERE show_id = s.id AND buyer = %(buyer)s)"
_HAS_RECEIVERS = "EXISTS (SELECT FROM bookings_receiver)"
_HOLDS_AT_IP = f"""(SELECT count(*) FROM bookings_booking b
    WHERE show_id = s.id AND ip_hash = %(ip_hash)s AND {LIVE_HOLD})"""


class LockedShow(NamedTuple):
    """The show as it stands under its lock, and the database's clock."""

    id: int
    status: str
    version: int
    stock_version: int
    starts_at: datetime
    ends_at: datetime
    sale_opens_at: datetime | None
    sale_closes_at: datetime | None
    hold_seconds: int
    max_per_person: int | None
    queue_capacity: int | None
    now: datetime
    buyer_has_bookings: bool
    holds_at_ip: int
    has_waitlist: bool
    # False only if `lock_together` has seen that no one gets webhooks, so a sale or scan can skip them.
    may_have_receivers: bool


def reading(
    show_ids: Collection[int], *, buyer: bool = False, ip_hash: bool = False, receivers: bool = False
) -> str:
    """Planning a look at the bookings costs more than all the rest, so it is left out where it can be."""
    return f"""
        SELECT id, status, version, stock_version, starts_at, ends_at, sale_opens_at, sale_closes_at,
               hold_seconds, max_per_person, queue_capacity, (SELECT clock_timestamp()),
               {_BUYER_HAS_BOOKINGS if buyer else "false"}, {_HOLDS_AT_IP if ip_hash else 0},
               EXISTS (SELECT FROM bookings_waitlistentry WHERE show_id = s.id AND status = 'waiting'),
               {_HAS_RECEIVERS if receivers else "true"}
        FROM venues_show s WHERE id IN ({", ".join(f"{each:d}" for each in show_ids) or "NULL"})"""

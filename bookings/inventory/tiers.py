"""A show's tiers: what is left of each, and the prices that they make."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any, NamedTuple

from django.db.models import Exists, OuterRef, Q, QuerySet, Subquery, Sum
from django.db.models.functions import Coalesce

from bookings.db import rows
from bookings.models import Booking, Bucket, StockUse, Tier
from bookings.models.bookings import OVERDUE_HOLD, live_hold, overdue_hold
from venues.models import Show
from venues.money import percent_of

HAS_TIERS = Exists(Tier.objects.filter(show=OuterRef("id")))


@dataclass(frozen=True)
class TierNow:
    row: Tier
    ends_at: datetime | None
    # Its time has passed, or staff have removed it.
    is_over: bool
    left: int
    # In live holds, and so may yet come back.
    held: int

    @property
    def is_open(self) -> bool:
        return not self.is_over and self.left > 0

    @property
    def is_closed(self) -> bool:
        """For good: its time has passed, or every ticket of it is sold."""
        return self.is_over or not (self.left or self.held)

    def outlasts(self, other: "TierNow") -> bool:
        """Whether that one is sure to have ended before this one does."""
        return bool(
            not self.row.quantity and self.ends_at and other.ends_at and other.ends_at <= self.ends_at
        )

    def price_for(self, zone_id: int, ticket_type_id: int, listed_minor: int) -> int | None:
        """None unless it is for such tickets, and makes them cheaper."""
        row = self.row
        if row.zone_id not in (None, zone_id) or row.ticket_type_id not in (None, ticket_type_id):
            return None
        off_minor = percent_of(listed_minor, row.percent_off or 0)
        price_minor = listed_minor - off_minor if row.price_minor is None else row.price_minor
        return price_minor if price_minor < listed_minor else None


class Step(NamedTuple):
    tier: TierNow
    amount_minor: int


def steps_for(tiers: Sequence[TierNow], zone_id: int, type_id: int, listed_minor: int) -> tuple[Step, ...]:
    """The prices that such a ticket has from now on, before its listed one."""
    steps: list[Step] = []
    for tier in (each for each in tiers if each.is_open):
        if (amount_minor := tier.price_for(zone_id, type_id, listed_minor)) is not None:
            # A tier with no count is open to everyone now, so no one waits for it in a dearer one.
            dearer = (n for n, each in enumerate(steps) if each.amount_minor > amount_minor)
            at = len(steps) if tier.row.quantity else next(dearer, len(steps))
            steps.insert(at, Step(tier, amount_minor))
    return tuple(
        step for n, step in enumerate(steps) if not any(each.tier.outlasts(step.tier) for each in steps[:n])
    )


def _total(rows: QuerySet[Any], counter: str, column: str) -> Coalesce:
    of_the_tier = rows.filter(**{counter: OuterRef("counter")}).order_by().values(counter)
    return Coalesce(Subquery(of_the_tier.annotate(total=Sum(column)).values("total")), 0)


def read_tiers(
    shows: Collection[Show], now: datetime, *, own: Booking | None = None, overdue_too: bool = True
) -> dict[int, list[TierNow]]:
    """By show, in one query and with no lock. What overdue holds have, and `own`, counts as left."""
    starts = {show.id: show.starts_at for show in shows}
    free = (overdue_hold("booking__") if overdue_too else Q()) | Q(booking=own.id if own else 0)
    uses = StockUse.objects.filter(booking__show=OuterRef("show"))
    stored: Any = Tier.objects.filter(show__in=starts).annotate(
        left=_total(Bucket.objects.all(), "counter", "remaining")
        + _total(uses.filter(free), "bucket__counter", "amount"),
        held=_total(uses.filter(live_hold("booking__")), "bucket__counter", "amount"),
    )
    found: dict[int, list[TierNow]] = {show_id: [] for show_id in starts}
    for row in stored:
        ends_at = row.end_for(starts[row.show_id])
        is_over = row.is_withdrawn or (ends_at is not None and now >= ends_at)
        found[row.show_id].append(TierNow(row, ends_at, is_over, row.left, row.held))
    return found


# Plain SQL, as every hold in a tier runs it, and `read_tiers` takes longer to build than the hold does.
_LEFT = f"""
    SELECT counter_id, sum(count) FROM (
        SELECT counter_id, remaining AS count FROM bookings_bucket WHERE counter_id = ANY(%(counters)s)
        UNION ALL
        SELECT bucket.counter_id, u.amount
        FROM bookings_booking b
        JOIN bookings_stockuse u ON u.booking_id = b.id
        JOIN bookings_bucket bucket ON bucket.id = u.bucket_id
        WHERE %(overdue_too)s AND b.show_id = %(show)s AND {OVERDUE_HOLD}) free
    GROUP BY counter_id
"""


def counted_again(tiers: Sequence[TierNow], now: datetime, *, overdue_too: bool) -> list[TierNow]:
    """Of a catalog's tiers, those that are not over, with what is left at this moment."""
    running = [each for each in tiers if not each.is_over and not (each.ends_at and now >= each.ends_at)]
    if not running:
        return []
    values = {"counters": [each.row.counter_id for each in running], "show": running[0].row.show_id}
    left = dict(rows.run(_LEFT, values | {"overdue_too": overdue_too})[0])
    return [replace(each, left=left[each.row.counter_id]) for each in running]

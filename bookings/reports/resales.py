"""What resale has done for some shows."""

from collections.abc import Collection
from typing import NamedTuple

from django.db.models import Count, Q, Sum

from bookings.models import Resale


class Resales(NamedTuple):
    currency: str
    listed: int
    sold: int
    withdrawn: int
    # What sellers got, as money or as credit, and what was kept.
    owed_minor: int
    fee_minor: int


def resales_of(show_ids: Collection[int]) -> list[Resales]:
    """One for each currency. Empty if nothing was ever listed."""
    theirs = Resale.objects.filter(ticket__booking__show__in=show_ids).order_by("ticket__booking__currency")
    counts = {status: Count("id", filter=Q(status=status)) for status in Resale.Status.values}
    sold = Q(status=Resale.Status.SOLD)
    sums = {f"all_{name}": Sum(name, filter=sold, default=0) for name in ("owed_minor", "fee_minor")}
    rows = theirs.values_list("ticket__booking__currency").annotate(**counts, **sums)
    return [Resales(currency, *map(int, figures)) for currency, *figures in rows]

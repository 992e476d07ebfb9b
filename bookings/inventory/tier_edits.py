"""Staff's edits of a show's tiers."""

from collections.abc import Collection, Sequence
from datetime import datetime
from typing import NamedTuple

from django.db.models import Q

from bookings.db import locks
from bookings.errors import Invalid, Refused
from bookings.inventory import stock
from bookings.inventory.releases import expire_all_of
from bookings.models import Counter, StockUse, Tier
from bookings.models.bookings import overdue_hold
from venues.models import Show

# More steps than a buyer can take in at a glance.
MAX_TIERS = 6
# The count of a tier that only a date ends.
UNLIMITED = 10**9


class Terms(NamedTuple):
    name: str
    price_minor: int | None = None
    percent_off: int | None = None
    quantity: int | None = None
    ends_at: datetime | None = None
    days_before: int | None = None
    zone_id: int | None = None
    ticket_type_id: int | None = None


def terms_of(show: Show) -> list[Terms]:
    return [Terms._make(each) for each in show.tiers.filter(is_withdrawn=False).values_list(*Terms._fields)]


def make_way(show_ids: Collection[int]) -> None:
    """Expire these shows' overdue holds. What they give back is locked in one go with the shows' tiers."""
    used = StockUse.objects.filter(overdue_hold("booking__"), booking__show__in=show_ids).values("bucket")
    locks.lock_buckets(
        Q(id__in=used) | Q(counter__in=Tier.objects.filter(show__in=show_ids).values("counter"))
    )
    expire_all_of(*show_ids)


def store_tiers(show: Show, wanted: Sequence[tuple[str, Terms]]) -> None:
    """Make these the only tiers of a show that is locked exclusively. Holds and sales keep their prices.

    Each comes with the name that it had, if any. A tier keeps its count by its name.
    """
    if len(wanted) > MAX_TIERS:
        raise Invalid(f"A show can have at most {MAX_TIERS} tiers.")
    if any(each.quantity is each.ends_at is each.days_before is None for _was, each in wanted):
        raise Invalid("A tier needs a number of tickets or an end, or the full price would never come.")
    make_way([show.id])
    stored = {tier.name: tier for tier in show.tiers.filter(is_withdrawn=False).select_related("counter")}
    for position, (was, terms) in enumerate(wanted):
        values, total = terms._asdict() | {"position": position}, terms.quantity or UNLIMITED
        if not (tier := stored.pop(was or terms.name, None)):
            show.tiers.create(counter=stock.make_counters(total)[0], **values)
            continue
        Tier.objects.filter(id=tier.id).update(**values)
        try:
            if total != tier.counter.total:
                stock.resize(tier.counter, total)
        except Refused as refusal:
            raise Refused(f"{terms.name}: {refusal}") from refusal
    for tier in stored.values():
        if tier.lines.exists():
            Tier.objects.filter(id=tier.id).update(is_withdrawn=True)
        else:
            tier.delete()
            Counter.objects.filter(id=tier.counter_id).delete()

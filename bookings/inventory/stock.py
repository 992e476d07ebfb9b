"""Things that are only a count: the uses of a code, the stock of an extra, the tickets of a tier."""

import random
from collections.abc import Mapping
from typing import NamedTuple

from django.db import transaction
from django.db.models import F, Q, Sum

from bookings import history
from bookings.db import locks, rows, transactions
from bookings.errors import Refused, Unavailable
from bookings.models import Booking, Bucket, Counter, StockUse
from bookings.models.bookings import overdue_hold

MAX_BUCKETS = 10
# Fewer than this in a bucket, and buyers would often find theirs empty.
PER_BUCKET = 6
MAX_EXPIRED = 8


class Need(NamedTuple):
    """Take `most` if they are there, and refuse below `least`. The refusal may have a {left} in it."""

    least: int
    most: int
    refusal: str = ""


class Lacking(Exception):
    """There is too little, unless these overdue holds have it. The whole transaction must start again."""

    def __init__(self, refusal: Unavailable, overdue: list[tuple[int, int]], counter_id: int = 0) -> None:
        self.refusal, self.overdue, self.counter_id = refusal, overdue, counter_id


def overdue_holds(having: Q, booking: Booking) -> list[tuple[int, int]]:
    """Read while what they have is locked, so none of them can give it back unseen."""
    overdue = Booking.objects.filter(overdue_hold(), having).exclude(id=booking.id)
    return list(overdue.values_list("show_id", "id").distinct()[:MAX_EXPIRED])


def make_counters(total: int, how_many: int = 1) -> list[Counter]:
    made = Counter.objects.bulk_create(Counter(total=total) for _each in range(how_many))
    count = min(max(total // PER_BUCKET, 1), MAX_BUCKETS)
    Bucket.objects.bulk_create(
        Bucket(counter=counter, remaining=(total + n) // count) for counter in made for n in range(count)
    )
    return made


def resize(counter: Counter, total: int) -> None:
    """Raises Refused below what is taken."""
    with transactions.all_or_busy():
        buckets = locks.lock_buckets(Q(counter=counter))
        taken = StockUse.objects.filter(bucket__counter=counter).aggregate(sum=Sum("amount"))["sum"] or 0
        if total < taken:
            raise Refused(f"That cannot go down to {total}: {taken} are sold or held.")
        for n, bucket in enumerate(buckets):
            bucket.remaining = (total - taken + n) // len(buckets)
        Bucket.objects.bulk_update(buckets, ["remaining"])
        Counter.objects.filter(id=counter.id).update(total=total)


def set_uses(booking: Booking, needs: Mapping[int, Need]) -> dict[int, int]:
    """Make the locked booking have what it needs of each counter, and nothing of any other.

    Returns how many it has of each.
    """
    uses = list(StockUse.objects.filter(booking=booking).select_related("bucket"))
    had: dict[int, int] = {}
    for use in uses:
        had[use.bucket.counter_id] = had.get(use.bucket.counter_id, 0) + use.amount
    if had == (wanted := {counter_id: need.most for counter_id, need in needs.items() if need.most}):
        return wanted

    own = {use.bucket_id: use.amount for use in uses}
    more = [counter_id for counter_id in wanted if wanted[counter_id] > had.get(counter_id, 0)]
    ids = Bucket.objects.filter(counter__in=more, remaining__gt=0).values_list("counter_id", "id")
    one_each = dict(random.sample(list(ids), len(ids)))
    with transaction.atomic():
        buckets = locks.lock_buckets(Q(id__in=[*own, *one_each.values()]))
        shares, got = _share_out(buckets, own, wanted)
        # Letting go of these first keeps the second try in id order.
        transaction.set_rollback(got != wanted)
    if got != wanted:
        buckets = locks.lock_buckets(Q(id__in=own) | Q(counter__in=more))
        shares, got = _share_out(buckets, own, wanted)
        _refuse_if_short(booking, needs, got)
    _store(booking, own, shares)
    return got


def take_at_once(booking: Booking, counter_id: int, count: int) -> bool:
    """The quick way for a new booking: all from one bucket, with no wait. If it cannot, it keeps no lock."""
    with transaction.atomic():
        if not (bucket_id := locks.lock_any_bucket(counter_id, count)):
            # A bucket that ran low as it was read is locked all the same.
            transaction.set_rollback(True)
            return False
        _take_from(bucket_id, count)
        rows.insert([StockUse(booking=booking, bucket_id=bucket_id, amount=count)])
    return True


def _take_from(bucket_id: int, count: int) -> None:
    enough = Bucket.objects.filter(id=bucket_id, remaining__gte=count)
    history.expect_rows(enough.update(remaining=F("remaining") - count), 1)


def keep_at_most(booking: Booking, needs: Mapping[int, Need]) -> None:
    """Give back what is beyond the needs. It takes nothing, so a refund can never be short of stock."""
    has = StockUse.objects.filter(booking=booking, bucket__counter__in=needs).values_list("bucket__counter")
    kept = {key: min(count, needs[key].most) for key, count in has.annotate(Sum("amount"))}
    set_uses(booking, {key: Need(count, count) for key, count in kept.items()})


def move_uses(old: Booking, new: Booking, *, counter_id: int, count: int) -> None:
    """Pass uses between locked bookings. They never return to a bucket, so no rival can get them."""
    for use in StockUse.objects.filter(booking=old, bucket__counter=counter_id):
        if part := min(count, use.amount):
            row = StockUse.objects.filter(id=use.id)
            if part == use.amount:
                row.update(booking=new)
            else:
                row.update(amount=F("amount") - part)
                StockUse.objects.create(booking=new, bucket_id=use.bucket_id, amount=part)
            count -= part


def _share_out(
    buckets: list[Bucket], own: Mapping[int, int], wanted: Mapping[int, int]
) -> tuple[dict[int, int], dict[int, int]]:
    """How much to have of each bucket, and what that makes for each counter."""
    shares, got = {}, dict.fromkeys(wanted, 0)
    for bucket in sorted(buckets, key=lambda bucket: bucket.id not in own):
        missing = wanted.get(bucket.counter_id, 0) - got.get(bucket.counter_id, 0)
        if share := min(missing, bucket.remaining + own.get(bucket.id, 0)):
            shares[bucket.id] = share
            got[bucket.counter_id] += share
    return shares, got


def _refuse_if_short(booking: Booking, needs: Mapping[int, Need], got: Mapping[int, int]) -> None:
    for counter_id, count in got.items():
        need = needs[counter_id]
        if count < need.most:
            overdue = overdue_holds(Q(stock_uses__bucket__counter=counter_id), booking)
            if overdue or count < need.least:
                raise Lacking(Unavailable(need.refusal.replace("{left}", str(count))), overdue, counter_id)


def _store(booking: Booking, own: Mapping[int, int], shares: Mapping[int, int]) -> None:
    for bucket_id in sorted({*own, *shares}):
        if extra := shares.get(bucket_id, 0) - own.get(bucket_id, 0):
            _take_from(bucket_id, extra)
    StockUse.objects.filter(booking=booking).delete()
    StockUse.objects.bulk_create(
        StockUse(booking=booking, bucket_id=bucket_id, amount=amount) for bucket_id, amount in shares.items()
    )

"""Wipes rows under their locks, a batch at a time. Amounts, places and times stay, so the books add up."""

from collections.abc import Iterator
from itertools import groupby

from django.db.models import IntegerField, Q, Value

from bookings import locks
from bookings.models import DataRequest, PendingErasure
from bookings.privacy import kinds
from bookings.privacy.kinds import Kind, Rows, Wiping

# Keeps each transaction's locks to a fraction of a second.
BATCH = 500


def wipe_batches(
    kind: Kind, rows: Rows, wiping: Wiping, *, request: DataRequest | None = None
) -> Iterator[int]:
    """Yields how many went in each batch. Rows that must wait are passed over without a lock."""
    show = kind.show or Value(0, IntegerField())
    ready = kind.with_reason(rows).filter(waits_for="").order_by(f"{kind.show}_id" if kind.show else "id")
    for show_id, group in groupby(ready.values_list(show, "id"), key=lambda row: row[0]):
        ids = [row_id for _show, row_id in group]
        for start in range(0, len(ids), BATCH):
            yield _wipe(kind, show_id, ids[start : start + BATCH], wiping, request)


def ask_to_erase(request: DataRequest, kind: Kind, ids: list[int]) -> None:
    pending = [PendingErasure(request=request, kind=kind.name, row_id=row_id) for row_id in ids]
    PendingErasure.objects.bulk_create(pending, BATCH, ignore_conflicts=True)


@locks.whole_transaction
def _wipe(
    kind: Kind, show_id: int | None, ids: list[int], wiping: Wiping, request: DataRequest | None
) -> int:
    _lock(kind, show_id, ids)
    # Asked again: a payment, a refund or a mail may have come before the locks were granted.
    still_ready = kind.with_reason(kind.unwiped(id__in=ids)).filter(waits_for="")
    ids = list(still_ready.values_list("id", flat=True))
    rows = kind.model.objects.filter(id__in=ids)
    if request:
        ask_to_erase(request, kind, list(kind.heirs(rows)))
    kind.wipe(rows, wiping)
    return len(ids)


def _lock(kind: Kind, show_id: int | None, ids: list[int]) -> None:
    if show_id:
        locks.lock_show(show_id)
        if kind is kinds.ADMISSIONS:
            locks.lock_queue(show_id, wait=True)
    if kind.booking:
        locks.lock_bookings(Q(id__in=kind.model.objects.filter(id__in=ids).values(kind.booking)))
    if kind is kinds.NOTES:
        locks.lock_gift_cards(ids)

"""Erases one person. The rows are noted first, so the sweep finishes what must wait or was interrupted."""

from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from datetime import timedelta
from itertools import groupby

from django.db.models import IntegerField, Q, Value
from django.db.models.functions import Now

from bookings.customers import consent
from bookings.db import locks, transactions
from bookings.errors import Busy
from bookings.mail import folder
from bookings.models import (
    Billing,
    Booking,
    Consent,
    DataRequest,
    FormAnswer,
    Invoice,
    Item,
    Order,
    PendingErasure,
)
from bookings.privacy import kinds
from bookings.privacy.kinds import KINDS, Kind, Rows, Wiping
from bookings.privacy.traces import Traces

# How far back the sweep looks for money that came after its payer was erased. It runs every minute.
LATE_PAYMENTS_WITHIN = timedelta(days=7)

# Keeps each transaction's locks to a fraction of a second.
BATCH = 500


def erase_person(*, traces: Traces, staff_id: int | None = None) -> None:
    # News stops at once, whatever else has to wait.
    for customer in traces.rows(kinds.CUSTOMERS):
        consent.withdraw(customer=customer, source=Consent.Source.ERASURE, staff_id=staff_id)
    if request := _note(traces, staff_id):
        with suppress(Busy):
            _carry_out(request)
    # The answer that is kept for a staff form's second click can name them.
    FormAnswer.objects.exclude(status=None).delete()
    for email in traces.emails:
        folder.remove_letters(to=email)


def what_waits(traces: Traces) -> list[str]:
    """Sentences on what cannot be erased yet. Empty if everything can."""
    sentences = []
    for kind, ids in traces.ids.items():
        waiting = kind.with_reason(kind.unwiped(id__in=ids)).exclude(waits_for="").order_by("id")
        if kind is kinds.BOOKINGS:
            sentences += [f"Booking {row.reference} stays until {row.waits_for}." for row in waiting]
        else:
            counts = Counter(row.waits_for for row in waiting)
            sentences += [
                f"{'An' if kind.noun[0] == 'i' else 'A'} {kind.noun} stays until {why}."
                if count == 1
                else f"{count} {kind.noun}s stay, each until {why}."
                for why, count in counts.items()
            ]
    return sentences


def finish_erasures() -> int:
    # An invoice waits for years, and its request need not be looked at every minute of them.
    kept = Q(kind=kinds.INVOICES.name, row_id__in=Invoice.objects.filter(kinds.STILL_KEPT).values("id"))
    requests = DataRequest.objects.filter(id__in=PendingErasure.objects.exclude(kept).values("request"))
    # A late payment brings the card's fingerprint with it.
    late = kinds.PAYMENTS.unwiped(
        applied=False,
        paid_at__gt=Now() - LATE_PAYMENTS_WITHIN,
    ).filter(Q(bookings__email="", bookings__events__kind=kinds.ERASED) | Q(email="", parts__item__email=""))
    return sum(map(_carry_out, requests)) + sum(wipe_batches(kinds.PAYMENTS, late, Wiping()))


@transactions.whole_transaction
def _note(traces: Traces, staff_id: int | None) -> DataRequest | None:
    """None if it has all been asked for already."""
    locks.lock_form("erasure")
    new = {
        kind: kind.unwiped(id__in=ids).exclude(
            id__in=PendingErasure.objects.filter(kind=kind.name).values("row_id")
        )
        for kind, ids in traces.ids.items()
    }
    fresh = Traces(traces.emails, {kind: [row.id for row in rows] for kind, rows in new.items()})
    if not fresh:
        return None
    request = DataRequest.objects.create(
        kind=DataRequest.Kind.ERASURE, staff_id=staff_id, summary=fresh.summary
    )
    for kind, ids in fresh.ids.items():
        ask_to_erase(request, kind, ids)
    return request


def _carry_out(request: DataRequest) -> int:
    wiping, done = Wiping(request.staff_id), 0
    names = set(request.pending.values_list("kind", flat=True))
    try:
        for kind in (kind for kind in KINDS if kind.name in names):
            pending = request.pending.filter(kind=kind.name)
            left = kind.unwiped(id__in=pending.values("row_id"))
            done += sum(wipe_batches(kind, left, wiping, request=request))
            pending.exclude(row_id__in=left.values("id")).delete()
    finally:
        folder.remove_letters(message_ids=wiping.message_ids)
    return done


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


@transactions.whole_transaction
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
        # Read before the bookings are locked. If one joins an order meanwhile, it is being paid, and waits.
        theirs = Q(id__in=kind.model.objects.filter(id__in=ids).values(kind.booking))
        locks.lock_orders(set(Booking.objects.filter(theirs).values_list("order", flat=True)))
        locks.lock_bookings(theirs)
    if kind is kinds.ITEMS:
        locks.lock_together([], list(Item.objects.filter(id__in=ids)))
    if kind is kinds.NOTES:
        locks.lock_gift_cards(ids)
    if kind is kinds.BILLINGS:
        locks.lock_orders(list(Billing.objects.filter(id__in=ids).values_list("order", flat=True)))
    if kind is kinds.CUSTOMERS:
        locks.lock_orders(list(Order.objects.filter(customer__in=ids).values_list("id", flat=True)))
        locks.lock_customers(ids)

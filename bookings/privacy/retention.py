"""Erases everyone's data the set time after their show."""

import time
from collections.abc import Iterator
from datetime import datetime, timedelta
from functools import reduce
from itertools import chain
from operator import or_

from django.db.models import Exists, OuterRef, Q
from django.utils import timezone

from bookings.customers import consent, records
from bookings.db.leases import SWEEP_SECONDS
from bookings.mail import folder
from bookings.models import Booking, Customer, ErasedShow, GiftCard, Membership, Order
from bookings.privacy import kinds
from bookings.privacy.erasure import finish_erasures, wipe_batches
from bookings.privacy.kinds import Kind, Rows, Wiping
from venues.models import OrganiserSettings, Show

# A show is looked at again soon if something had to wait. Otherwise only for what staff type in later.
LOOK_AGAIN_SOON, LOOK_AGAIN = timedelta(hours=1), timedelta(days=7)


def erase_people() -> int:
    """The sweep: what people have asked for, then what is past its time."""
    stop_at = time.monotonic() + SWEEP_SECONDS
    done = finish_erasures()
    if not (cutoff := _cutoff()):
        return done
    wiping = Wiping()
    try:
        for count in _erase_before(cutoff, wiping):
            done += count
            if time.monotonic() > stop_at:
                break
    finally:
        folder.remove_letters(message_ids=wiping.message_ids, before=cutoff)
    return done


def _cutoff() -> datetime | None:
    # Not the process's copy, which may be seconds behind a correction.
    days = OrganiserSettings.objects.values_list("retention_days", flat=True).first()
    return timezone.now() - timedelta(days) if days else None


def erase_idle_customers() -> int:
    """The hourly sweep, for what belongs to no show: it reads every customer and every invoice."""
    if not (cutoff := _cutoff()):
        return 0
    named = Booking.objects.filter(order=OuterRef("order")).exclude(name="", email="")
    billings = kinds.BILLINGS.unwiped(~Q(Exists(named))).exclude(invoices__issued_on__gte=cutoff.date())
    own = {"customer": OuterRef("id")}
    in_use = [
        *records.has_bought(),
        Exists(consent.standing().filter(**own)),
        Exists(Membership.objects.filter(ends_at__gte=cutoff, **own)),
        Exists(GiftCard.objects.filter(balance_minor__gt=0, **own)),
        Exists(
            Order.objects.filter(~Q(name=""), Q(former_subscription=None) | Q(created_at__gte=cutoff), **own)
        ),
        Q(changed_at__gte=cutoff),
    ]
    active = Customer.objects.filter(reduce(or_, map(Q, in_use)))
    in_touch = active.alias(person=records.SURVIVOR).filter(person=OuterRef("own"))
    idle = kinds.CUSTOMERS.unwiped().annotate(own=records.SURVIVOR).filter(~Exists(in_touch))
    due = {kinds.BILLINGS: billings, kinds.INVOICES: kinds.INVOICES.unwiped(), kinds.CUSTOMERS: idle}
    done, wiping, stop_at = 0, Wiping(), time.monotonic() + SWEEP_SECONDS
    for count in chain.from_iterable(wipe_batches(kind, rows, wiping) for kind, rows in due.items()):
        done += count
        if time.monotonic() > stop_at:
            break
    folder.remove_letters(message_ids=wiping.message_ids)
    return done


def _erase_before(cutoff: datetime, wiping: Wiping) -> Iterator[int]:
    # An item that left its basket unpaid has no date.
    old = Q(paid_at__lt=cutoff) | Q(paid_at=None, expires_at__lt=cutoff) | Q(paid_at=None, expires_at=None)
    yield from wipe_batches(kinds.ITEMS, kinds.ITEMS.unwiped(old), wiping)
    yield from wipe_batches(kinds.MAILS, kinds.MAILS.unwiped(booking=None, created_at__lt=cutoff), wiping)
    spent = kinds.NOTES.unwiped(balance_minor=0).exclude(entries__at__gte=cutoff)
    yield from wipe_batches(kinds.NOTES, spent, wiping)
    due = Q(erased=None) | Q(erased__look_again_at__lte=timezone.now())
    for show_id in (
        Show.with_series.filter(due, ends_at__lt=cutoff).order_by("ends_at").values_list("id", flat=True)
    ):
        rows = _rows_of(show_id)
        for kind, unwiped in rows.items():
            yield from wipe_batches(kind, unwiped, wiping)
        wait = LOOK_AGAIN_SOON if any(unwiped.exists() for unwiped in rows.values()) else LOOK_AGAIN
        ErasedShow.objects.update_or_create(
            show_id=show_id, defaults={"look_again_at": timezone.now() + wait}
        )
        yield 0


def _rows_of(show_id: int) -> dict[Kind, Rows]:
    rows = {kind: kind.unwiped(**{kind.show: show_id}) for kind in kinds.KINDS if kind.show}
    # A booking that has to wait keeps its payments and mail.
    for kind in (kinds.PAYMENTS, kinds.MAILS):
        rows[kind] = rows[kind].filter(**{f"{kind.booking}__email": ""})
    rows[kinds.PAYMENTS] = rows[kinds.PAYMENTS].filter(~kinds.PAYS_FOR_MORE)
    return rows

"""Deletes what has served its purpose. Bookings, tickets, money and all that the audit needs are kept."""

import time
from collections.abc import Iterator
from datetime import timedelta
from typing import Any

from django.contrib.sessions.models import Session
from django.db import connection
from django.db.models import Exists, OuterRef, Q, QuerySet
from django.db.models.functions import Now
from django.utils import timezone
from django_q.models import Task

from bookings.db.leases import SWEEP_SECONDS
from bookings.door.passages import PASSAGE
from bookings.mail.folder import remove_letters
from bookings.models import (
    Admission,
    ApiAnswer,
    AuditRun,
    Booking,
    Delivery,
    DoorPhone,
    FormAnswer,
    Item,
    Mail,
    Payment,
    PaymentPart,
    PlaceRequest,
    ProviderEvent,
    Receiver,
    SandboxSession,
    Scan,
    Upload,
    WaitlistEntry,
)
from venues.models import Picture, PlanProposal, Production
from venues.plans import proposals

# Time enough to look into a complaint or a fault.
MONTH = timedelta(days=30)
# Well past the 30 days in which Stripe can send an event again.
QUARTER = timedelta(days=90)
# Each batch is a transaction of its own, short enough to run during a sale.
BATCH = 2000


def prune() -> int:
    """Returns how many rows and files went. When its time is up, the next run carries on."""
    stop_at = time.monotonic() + SWEEP_SECONDS
    deleted = remove_letters(before=timezone.now() - MONTH)
    for rows in _spent_rows():
        while time.monotonic() < stop_at and (count := _delete_batch(rows)):
            deleted += count
    return deleted


def _spent_rows() -> Iterator[QuerySet[Any]]:
    month_ago, quarter_ago = Now() - MONTH, Now() - QUARTER
    yield Session.objects.filter(expire_date__lt=Now())
    yield Task.objects.filter(stopped__lt=month_ago)
    yield FormAnswer.objects.filter(sent_at__lt=Now() - FormAnswer.KEPT_FOR)
    yield ApiAnswer.objects.filter(created_at__lt=Now() - ApiAnswer.KEPT_FOR)
    yield Delivery.objects.filter(created_at__lt=month_ago).exclude(
        due_at__isnull=False, receiver__is_active=True
    )
    yield Delivery.objects.filter(~Exists(Receiver.objects.filter(id=OuterRef("receiver"))))
    yield PlanProposal.objects.filter(created_at__lt=Now() - proposals.KEEP_FOR)
    yield Picture.objects.filter(~Exists(Production._base_manager.filter(picture=OuterRef("pk"))))
    never_paid_for = ~Exists(PaymentPart.objects.filter(item=OuterRef("id")))
    yield Item.objects.filter(never_paid_for, Q(expires_at=None) | Q(expires_at__lt=month_ago), order=None)
    yield AuditRun.objects.filter(started_at__lt=quarter_ago)
    # What makes a repeat harmless is the payment's state, not this row.
    yield ProviderEvent.objects.filter(received_at__lt=quarter_ago)
    asked_for = [Mail.Kind.FOUND, Mail.Kind.SIGN_IN, Mail.Kind.CONSENT]
    # Other mail belongs to a booking, and is the audit's proof that the buyer was told.
    yield Mail.objects.filter(kind__in=asked_for, due_at=None, created_at__lt=month_ago)
    yield Upload.objects.filter(created_at__lt=Now() - Upload.KEPT_FOR)

    long_over = {"show__ends_at__lt": month_ago}
    yield Admission.objects.filter(**long_over)
    yield PlaceRequest.objects.filter(**long_over).exclude(status=PlaceRequest.Status.WAITING)
    yield Mail.objects.filter(party__show__ends_at__lt=month_ago)
    yield WaitlistEntry.objects.filter(**long_over).exclude(booking__status=Booking.Status.HELD)
    yield DoorPhone.objects.filter(**long_over, heard_at__lt=month_ago)
    # Only refusals go. "No room" stays, as it is why a ticket may be compensated.
    yield Scan.objects.filter(show__ends_at__lt=quarter_ago).exclude(PASSAGE | Q(outcome=Scan.Outcome.FULL))

    unpaid = [SandboxSession.Status.CLOSED, SandboxSession.Status.DECLINED]
    still_asked_about = Exists(Payment.objects.filter(key=OuterRef("key"), due_at__isnull=False))
    yield SandboxSession.objects.filter(
        ~still_asked_about, status__in=unpaid, news_due_at=None, created_at__lt=quarter_ago
    )


def _delete_batch(rows: QuerySet[Any]) -> int:
    """In plain SQL, so nothing cascades: a row that has just come into use is saved by its foreign key."""
    # Newest first, because the audit judges the order of requests by each booking's earliest.
    batch, values = rows.order_by("-pk").values("pk")[:BATCH].query.sql_with_params()
    table = rows.model._meta
    with connection.cursor() as cursor:
        cursor.execute(f"DELETE FROM {table.db_table} WHERE {table.pk.column} = ANY(ARRAY({batch}))", values)
        return cursor.rowcount

"""What the database knows, read at each scrape. Every machine of a site gives the same figures."""

from collections.abc import Iterator, Mapping
from datetime import timedelta
from typing import NamedTuple

from django.db import connection
from django.db.models import Count, Exists, F, Min, OuterRef, Sum
from django.db.models.functions import Now
from django_q.models import OrmQ

from bookings import sweeps
from bookings.models import Booking, BookingEvent, Mail, Payment, PlaceRequest, Queue, Refund
from bookings.models.bookings import live_hold
from bookings.upkeep.nightly import finished_audits

# People in a queue keep it moving by asking how it stands. One that has stood still this long is empty.
QUEUE_DESERTED_AFTER = timedelta(minutes=2)
# Looking further back would make each scrape slower as the years pass.
LATE_PAYMENTS_WINDOW = timedelta(hours=24)


class Gauge(NamedTuple):
    name: str
    meaning: str
    # By the label's value, or under "" if there is no label. Empty while it is not known.
    values: Mapping[str, float]
    label: str = ""


def read_gauges() -> list[Gauge]:
    return [*_selling(), *_locks(), *_queues(), *_late_payments(), *_refunds(), *_background(), *_audit()]


def _selling() -> Iterator[Gauge]:
    holds = Booking.objects.filter(live_hold())
    yield Gauge("holds_live", "Holds whose time has not run out.", {"": holds.count()})
    requests = PlaceRequest.objects.filter(status=PlaceRequest.Status.WAITING)
    yield Gauge(
        "requests_waiting", "Requests not yet served under ordered allocation.", {"": requests.count()}
    )


def _locks() -> Iterator[Gauge]:
    with connection.cursor() as cursor:
        cursor.execute(
            """SELECT count(*), coalesce(extract(epoch FROM clock_timestamp() - min(waitstart)), 0)::float
               FROM pg_locks JOIN pg_stat_activity USING (pid)
               WHERE NOT granted AND datname = current_database()"""
        )
        waiting, seconds = cursor.fetchone()
    yield Gauge("lock_waits", "Transactions that are waiting for a lock.", {"": waiting})
    yield Gauge("lock_longest_wait_seconds", "How long the first of them has waited.", {"": seconds})


def _queues() -> Iterator[Gauge]:
    queues = Queue.objects.filter(show__ends_at__gt=Now(), show__queue_capacity__gt=0, moved_at__isnull=False)
    statuses: dict[str, dict[str, int]] = {
        slug: status if still < QUEUE_DESERTED_AFTER else {}
        for slug, status, still in queues.values_list("show__slug", "status", Now() - F("moved_at"))
    }
    lengths = {slug: status.get("waiting", 0) for slug, status in statuses.items()}
    yield Gauge("queue_length", "People in a show's waiting room.", lengths, "show")


def _late_payments() -> Iterator[Gauge]:
    ended = [Booking.Status.EXPIRED, Booking.Status.RELEASED]
    had_ended = Exists(BookingEvent.objects.filter(booking__payments=OuterRef("id"), kind__in=ended))
    too_late = Exists(Refund.objects.filter(payment=OuterRef("id"), reason=Refund.Reason.TOO_LATE))
    paid = Payment.objects.filter(paid_at__gt=Now() - LATE_PAYMENTS_WINDOW, method=Payment.Method.ONLINE)
    counts = {
        "tickets": paid.filter(had_ended, applied=True).count(),
        "refund": paid.filter(too_late).count(),
    }
    meaning = "Payments of the last 24 hours that came after their hold had ended."
    yield Gauge("late_payments", meaning, counts, "outcome")


def _refunds() -> Iterator[Gauge]:
    refunds = Refund.objects.filter(status__in=Refund.UNFINISHED).order_by()
    counts: dict[str, float] = dict.fromkeys(Refund.UNFINISHED, 0)
    ages = counts.copy()
    for status, count, age in refunds.values_list("status").annotate(
        count=Count("id"), age=Now() - Min("created_at")
    ):
        counts[status], ages[status] = count, age.total_seconds()
    amounts = dict(refunds.values_list("payment__currency").annotate(Sum("amount_minor")))
    yield Gauge("refunds_owed", "Refunds that have not reached the buyer.", counts, "status")
    yield Gauge("refunds_owed_age_seconds", "The age of the oldest of them.", ages, "status")
    yield Gauge("refunds_owed_minor", "Their sum, in the currency's minor unit.", amounts, "currency")


def _background() -> Iterator[Gauge]:
    ages = sweeps.seconds_since_each_sweep()
    yield Gauge("sweep_age_seconds", "Time since each sweep last finished.", ages, "sweep")
    last = {"": min(ages.values())} if ages else {}
    yield Gauge("last_sweep_age_seconds", "Time since any sweep last finished.", last)
    yield Gauge("tasks_queued", "Background tasks that are queued or running.", {"": OrmQ.objects.count()})
    mail = Mail.objects.filter(due_at__isnull=False)
    yield Gauge("mail_waiting", "Mail that has not been sent yet.", {"": mail.count()})


def _audit() -> Iterator[Gauge]:
    if last := finished_audits().values_list("breaches", Now() - F("finished_at")).first():
        breaches, age = last
        yield Gauge("audit_breaches", "Breaches that the last nightly audit named.", {"": len(breaches)})
        yield Gauge("audit_age_seconds", "Time since it finished.", {"": age.total_seconds()})

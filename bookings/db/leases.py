"""Leases with fencing tokens, for work that calls out and so cannot hold a lock.

A worker leases a row that is due, calls out, and writes through `Lease.row`. If it stalls and
another takes over, the token has moved on and its writes change nothing.
"""

import logging
import time
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any, Generic, TypeVar

from django.conf import settings
from django.db.models import Case, DateTimeField, F, Q, QuerySet, Value, When
from django.db.models.functions import Now

from bookings import events
from bookings.db import outages
from bookings.models.base import Leased

logger = logging.getLogger(__name__)

M = TypeVar("M", bound=Leased)

# A sweep stops well inside the task timeout. The next one carries on.
SWEEP_SECONDS = 50
BATCH = 100
FIRST_RETRY, LONGEST_RETRY = timedelta(seconds=5), timedelta(hours=1)


class LeaseLost(Exception):
    pass


class TryLater(Exception):
    """The provider is down or overloaded, so the rest of the sweep would fail too."""

    # The row is not at fault, so it goes soon after the provider is back.
    longest_retry = timedelta(minutes=1)


@dataclass(frozen=True)
class Lease(Generic[M]):
    subject: M
    token: int

    @property
    def row(self) -> QuerySet[M]:
        return type(self.subject)._default_manager.filter(pk=self.subject.pk, lease_token=self.token)

    def assert_held(self) -> None:
        """Inside a transaction, this also keeps the lease from being taken over until it commits."""
        if not self.row.update(lease_token=self.token):
            raise LeaseLost

    def finish(self, *, due_at: datetime | None, **values: Any) -> None:
        # A row that was woken or finished in the meantime keeps that newer date.
        unchanged = When(due_at=self.subject.due_at, then=Value(due_at, DateTimeField()))
        values = {"failures": 0, "last_error": ""} | values
        self.row.update(leased_until=None, due_at=Case(unchanged, default=F("due_at")), **values)

    def fail(self, error: Exception) -> None:
        longest = error.longest_retry if isinstance(error, TryLater) else LONGEST_RETRY
        wait = min(FIRST_RETRY * 2 ** min(self.subject.failures, 20), longest)
        self.put_off(wait, why=str(error), failures=F("failures") + 1)

    def put_off(self, wait: timedelta, *, why: str, **values: Any) -> None:
        # A row that was finished in the meantime stays finished.
        due_at = Case(When(due_at__isnull=False, then=Now() + wait))
        self.row.update(leased_until=None, due_at=due_at, last_error=why[:300], **values)


def is_due() -> Q:
    return Q(due_at__lte=Now()) & (Q(leased_until__isnull=True) | Q(leased_until__lte=Now()))


def take(subject: M) -> Lease[M] | None:
    """Lease the row, if it is due and no one has leased it since `subject` was read."""
    token, lasts = subject.lease_token, timedelta(seconds=settings.LEASE_SECONDS)
    row = type(subject)._default_manager.filter(is_due(), pk=subject.pk, lease_token=token)
    return (
        Lease(subject, token + 1) if row.update(lease_token=token + 1, leased_until=Now() + lasts) else None
    )


def work_through(
    rows: QuerySet[M], work: Callable[[Lease[M]], None], *, until: Callable[[], bool] = lambda: False
) -> int:
    """Lease each due row in turn and hand it to `work`. One bad row does not stop the others."""
    done = 0
    stop_at = time.monotonic() + SWEEP_SECONDS
    while batch := list(rows.filter(is_due()).order_by("due_at")[:BATCH]):
        for subject in batch:
            if time.monotonic() > stop_at or until():
                return done
            if not (lease := take(subject)):
                continue
            try:
                work(lease)
                done += 1
            except LeaseLost:
                logger.warning("Another worker took over %s %s", subject._meta.model_name, subject.pk)
            except TryLater as error:
                lease.fail(error)
                what = f"{subject._meta.verbose_name} {subject.pk}"
                events.log("provider_unavailable", f"Work on {what} waits. {error}", level=logging.WARNING)
                return done
            except Exception as error:
                if outages.is_outage(error):
                    raise
                logger.exception("Work on %s %s failed", subject._meta.model_name, subject.pk)
                lease.fail(error)
    return done

"""The background work. Each sweep finds its work in the tables, and is safe to run twice or to kill."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import Any

from django.db import connections
from django.utils import timezone
from django_q.models import Schedule

from bookings import sweeps
from bookings.customers.memberships import remind_members
from bookings.db import outages
from bookings.imports.uploads import finish_imports
from bookings.inventory.releases import expire_overdue
from bookings.invoices.documents import update_invoices
from bookings.mail.reminders import queue_reminders
from bookings.mail.sender import is_paused, send_mail
from bookings.onsale.ordered import serve_requests
from bookings.onsale.rates import forget_full_buckets
from bookings.orders.cancellations import refund_cancelled_shows
from bookings.orders.waitlist import make_offers
from bookings.payments.event_feed import catch_up_with_stripe
from bookings.payments.news import send_sandbox_news
from bookings.payments.provider_refunds import send_refunds
from bookings.payments.reconciler import reconcile_payments
from bookings.privacy.retention import erase_idle_customers, erase_people
from bookings.seasons.fixtures import give_fixtures
from bookings.seasons.renewals import offer_renewals
from bookings.sweeps import WINDOW_SECONDS, nudge_in
from bookings.upkeep import cleanup, nightly
from bookings.webhooks.sell_outs import watch_sell_outs
from bookings.webhooks.sender import send_webhooks

# In the order in which one leads to the next. Each returns how much it did.
# One that calls out needs its lane in `bookings.sweeps`.
SWEEPS: dict[str, Callable[[], int]] = {
    "expire_holds": expire_overdue,
    "make_offers": make_offers,
    "serve_requests": serve_requests,
    "offer_renewals": offer_renewals,
    "give_fixtures": give_fixtures,
    "send_sandbox_news": send_sandbox_news,
    "catch_up_with_stripe": catch_up_with_stripe,
    "reconcile_payments": reconcile_payments,
    "refund_cancelled_shows": refund_cancelled_shows,
    "send_refunds": send_refunds,
    "queue_reminders": queue_reminders,
    "update_invoices": update_invoices,
    "remind_members": remind_members,
    "send_mail": send_mail,
    "mail_breaches": nightly.mail_breaches,
    "watch_sell_outs": watch_sell_outs,
    "send_webhooks": send_webhooks,
    "erase_people": erase_people,
    "finish_imports": finish_imports,
    "forget_full_buckets": forget_full_buckets,
}
HOURLY_SWEEPS: dict[str, Callable[[], int]] = {
    "audit_nightly": nightly.audit_nightly,
    "prune": cleanup.prune,
    "erase_idle_customers": erase_idle_customers,
}
# For those that may outlast the cluster's own timeout.
TIMEOUTS = {"audit_nightly": nightly.LONGEST}


def run(sweep: str) -> int:
    done = 0
    with _logging_outages():
        done = (SWEEPS | HOURLY_SWEEPS)[sweep]()
        sweeps.record_finished(sweep)
    return done


def run_nudged(sweep: str, window_ends_at: float) -> None:
    """Run now, and again once the nudging process is ready to nudge again."""
    if sweep not in SWEEPS:
        # Queued by an earlier release, under a name that has gone. The schedule does its work.
        return
    with _logging_outages():
        if (remaining := min(window_ends_at - time.time(), WINDOW_SECONDS)) > 0:
            nudge_in(timedelta(seconds=remaining), sweep)
        if not (sweep == "send_mail" and is_paused()):
            SWEEPS[sweep]()


@contextmanager
def _logging_outages() -> Iterator[None]:
    """A full disk fails every sweep, and their tracebacks would bury the cause."""
    try:
        yield
    except Exception as error:
        if not outages.is_outage(error):
            raise
        outages.log_outage(error)


def install_schedules(*, using: str, **_signal: Any) -> None:
    """Runs after every migration, so there is nothing to set up and a deleted schedule comes back."""
    if Schedule._meta.db_table not in connections[using].introspection.table_names():
        return
    schedules, runner = Schedule.objects.using(using), f"{__name__}.run"
    # A sweep that a new version has dropped would fail every minute.
    schedules.filter(func=runner).exclude(name__in=[*SWEEPS, *HOURLY_SWEEPS]).delete()
    for sweep in SWEEPS | HOURLY_SWEEPS:
        minutes = 1 if sweep in SWEEPS else 60
        timeout = {"timeout": TIMEOUTS[sweep].seconds} if sweep in TIMEOUTS else {}
        options = {"q_options": {"cluster": sweeps.lane_of(sweep), **timeout}}
        values: dict[str, Any] = {"func": runner, "args": repr(sweep), "kwargs": repr(options), "repeats": -1}
        values |= {"schedule_type": Schedule.MINUTES, "minutes": minutes}
        first_run = timezone.now() + timedelta(minutes=minutes - 1)
        schedules.update_or_create(
            name=sweep, defaults=values, create_defaults=values | {"next_run": first_run}
        )

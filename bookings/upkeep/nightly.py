"""Audits once a night, and mails staff of a breach. Called every hour, it makes up a missed night."""

import logging
from datetime import date, timedelta
from email.utils import make_msgid
from urllib.parse import urlsplit
from zoneinfo import ZoneInfo

from django.conf import settings
from django.contrib.auth.models import User
from django.core.mail import EmailMessage
from django.db import transaction
from django.db.models import F, QuerySet
from django.db.models.functions import Now
from django.template.loader import render_to_string
from django.utils import timezone

from bookings import events
from bookings.audit import PROMISES, run_audit
from bookings.db import leases
from bookings.db.leases import Lease
from bookings.mail.sender import mail_server, without_addresses
from bookings.models import AuditRun
from bookings.reports.scope import venue_timezones
from bookings.roles import MAY_REPORT
from bookings.sweeps import nudge
from venues.emails import ascii_email

# On the venue's clock: after the last show, and before anyone comes to work.
STARTS_AFTER = timedelta(hours=4)
# The task's timeout. Under an hour, so that the next hour's call can take over from one that was killed.
LONGEST = timedelta(minutes=50)
MAX_TRIES = 3
UNFINISHED = (
    f"The audit was started {MAX_TRIES} times and never finished, so nothing was checked. "
    "Run `ticketing audit` to see why."
)


def audit_nightly() -> int:
    if not (run := _claim(_tonight())):
        return 0
    _record(run, _audit() if run.tries <= MAX_TRIES else [UNFINISHED])
    return 1


def mail_breaches() -> int:
    """A sweep of its own, so that the audit's worker never waits for the mail server."""
    return leases.work_through(AuditRun.objects.all(), _tell_staff)


def finished_audits() -> QuerySet[AuditRun]:
    """The latest first."""
    return AuditRun.objects.filter(finished_at__isnull=False).order_by("-night")


def last_breaches() -> list[str]:
    return finished_audits().values_list("breaches", flat=True).first() or []


def recipients() -> list[str]:
    staff = User.objects.with_perm(MAY_REPORT, backend="django.contrib.auth.backends.ModelBackend")
    return sorted(set(staff.filter(is_staff=True).exclude(email="").values_list("email", flat=True)))


def _tonight() -> date:
    return (timezone.localtime(timezone=ZoneInfo(venue_timezones()[0])) - STARTS_AFTER).date()


def _claim(night: date) -> AuditRun | None:
    """None if that night's audit is done, or another worker is at it."""
    run, is_new = AuditRun.objects.get_or_create(night=night)
    if is_new:
        return run
    abandoned = AuditRun.objects.filter(id=run.id, finished_at=None, started_at__lt=Now() - LONGEST)
    if not abandoned.update(started_at=Now(), tries=F("tries") + 1):
        return None
    run.refresh_from_db()
    return run


def _audit() -> list[str]:
    return [f"{PROMISES[each.promise]}: {each.message} [{each.check}]" for each in run_audit().breaches]


@transaction.atomic
def _record(run: AuditRun, breaches: list[str]) -> None:
    # This result replaces any that staff could not be told of.
    AuditRun.objects.filter(night__lt=run.night, due_at__isnull=False).update(due_at=None)
    AuditRun.objects.filter(id=run.id).update(
        finished_at=Now(), breaches=breaches, due_at=Now() if breaches else None
    )
    for breach in breaches:
        events.log("breach", breach, level=logging.ERROR)
    if breaches:
        nudge("mail_breaches")
    else:
        events.log("audit_passed", "The nightly audit found no breach.")


def _tell_staff(lease: Lease[AuditRun]) -> None:
    run = lease.subject
    if addresses := recipients():
        context = {"run": run, "site_url": settings.SITE_URL}
        host = urlsplit(settings.SITE_URL).hostname
        letter = EmailMessage(
            subject=f"The nightly audit of {host} found a problem",
            body=render_to_string("mail/breaches.txt", context),
            to=[ascii_email(address) for address in addresses],
            headers={"Auto-Submitted": "auto-generated", "Message-ID": make_msgid(domain=host)},
            connection=mail_server(),
        )
        try:
            letter.send()
        except OSError as error:
            message = f"The mail about the audit's breaches waits: {without_addresses(str(error))}"
            events.log("breach_untold", message, level=logging.ERROR)
            lease.fail(OSError(message))
            return
    else:
        message = "No manager or superuser has an e-mail address, so no one was told of the breaches."
        events.log("breach_untold", message, level=logging.ERROR)
    lease.finish(due_at=None)

"""Sends what is in the outbox."""

import smtplib
from contextlib import suppress

from django.core.mail import get_connection
from django.core.mail.backends.base import BaseEmailBackend
from django.db.models.functions import Now

from bookings import leases
from bookings.leases import Lease, TryLater
from bookings.models import Mail
from bookings.tickets.letters import write_letter

# With the leases' back-off this is about a day of trying.
MAX_FAILURES = 32


def send_mail() -> int:
    """A crash just after sending sends again, with the same Message-ID: SMTP cannot promise once."""
    server = get_connection()
    mails = Mail.objects.select_related("booking__show__venue", "booking__show__production", "refund", "ticket")
    try:
        return leases.work_through(mails, lambda lease: _send(lease, server))
    finally:
        _hang_up(server)


def _send(lease: Lease[Mail], server: BaseEmailBackend) -> None:
    mail = lease.subject
    if mail.failures >= MAX_FAILURES:
        _give_up(lease, mail.last_error)
        return
    message = write_letter(mail)
    try:
        server.open()
        server.send_messages([message])
    except smtplib.SMTPRecipientsRefused as error:
        _refused(lease, *next(iter(error.recipients.values())))
    except smtplib.SMTPDataError as error:
        _refused(lease, error.smtp_code, error.smtp_error)
    except OSError as error:
        raise TryLater(f"The mail server could not be used: {error}") from error
    else:
        lease.finish(due_at=None, status=Mail.Status.SENT, sent_at=Now())


def _refused(lease: Lease[Mail], code: int, text: bytes | str) -> None:
    """The server works, but will not take this one mail: for good (5xx), or for now."""
    answer = f"{code} {text.decode(errors='replace') if isinstance(text, bytes) else text}"
    if code >= 500:
        _give_up(lease, answer)
    else:
        lease.fail(OSError(answer))


def _give_up(lease: Lease[Mail], why: str) -> None:
    lease.finish(due_at=None, status=Mail.Status.UNDELIVERABLE, last_error=why[:300])


def _hang_up(server: BaseEmailBackend) -> None:
    # What was sent is recorded, so a server that drops the line now has cost nothing.
    with suppress(OSError):
        server.close()

"""Sends what is in the outbox."""

import math
import smtplib
from contextlib import suppress
from datetime import timedelta
from functools import partial

from django.conf import settings
from django.core.mail import get_connection
from django.core.mail.backends import filebased
from django.core.mail.backends.base import BaseEmailBackend
from django.core.mail.message import sanitize_address
from django.db.models import Q
from django.db.models.functions import Now

from bookings import leases, rows
from bookings.leases import Lease, TryLater
from bookings.models import Booking, Mail
from bookings.nudges import nudge
from bookings.tickets.letters import write_letter
from bookings.tickets.mail_folder import MailFolder
from venues.models import Show

# With the leases' back-off this is about a day of trying.
MAX_FAILURES = 32
# In a rush, drawing tickets gives way to selling them. The buyer has them on the page meanwhile.
LONGEST_WAIT_IN_A_RUSH = timedelta(minutes=5)
RUSH_SECONDS = 3
CLOSING, LOG_IN_FIRST, TOO_LARGE = 421, 530, 552


def send_mail() -> int:
    """A crash just after sending sends again, with the same Message-ID: SMTP cannot promise once."""
    server = mail_server()
    send = partial(_send, server=server)
    can_wait = Q(kind=Mail.Kind.CONFIRMED, created_at__gt=Now() - LONGEST_WAIT_IN_A_RUSH)
    gave_way = False

    def gives_way() -> bool:
        nonlocal gave_way
        return (gave_way := _is_rush())

    try:
        sent = leases.work_through(Mail.objects.all(), send, until=gives_way)
        if gave_way:
            sent += leases.work_through(Mail.objects.exclude(can_wait), send)
            nudge("send_mail")
        return sent
    finally:
        _hang_up(server)


def mail_server() -> BaseEmailBackend:
    server = get_connection()
    return MailFolder() if isinstance(server, filebased.EmailBackend) else server


def _is_rush() -> bool:
    many = math.ceil(settings.RUSH_HOLDS_PER_SECOND * RUSH_SECONDS)
    (lately,) = rows.run(
        """SELECT created_at > statement_timestamp() - %s FROM bookings_booking
           ORDER BY id DESC OFFSET %s LIMIT 1""",
        [timedelta(seconds=RUSH_SECONDS), many - 1],
    )
    return lately == [(True,)]


def _send(lease: Lease[Mail], server: BaseEmailBackend) -> None:
    if lease.subject.failures >= MAX_FAILURES:
        _give_up(lease, lease.subject.last_error)
        return
    # The sweep read its batch a while ago, and the letter must speak of things as they are now.
    # One join of all this would take PostgreSQL longer to plan than the letter takes to write.
    (mail,) = rows.select(Mail, "id = %s", lease.subject.id)
    if mail.booking_id:
        (mail.booking,) = rows.select(Booking, "id = %s", mail.booking_id)
        mail.booking.show = Show.objects.select_related("venue", "production").get(id=mail.booking.show_id)
    if not (message := write_letter(mail)):
        # An address that was only typed into "Find my tickets" is not ours to keep.
        lease.finish(due_at=None, status=Mail.Status.NOT_NEEDED, to=mail.to if mail.booking else "")
        return
    if not _can_be_addressed(message.to[0]):
        _give_up(lease, "Mail cannot be sent to an address that is written like this.")
        return
    try:
        server.open()
    except OSError as error:
        raise _unusable(error) from error
    try:
        server.send_messages([message])
    except OSError as error:
        _failed(lease, server, error)
    else:
        lease.finish(due_at=None, status=Mail.Status.SENT, sent_at=Now())


def _can_be_addressed(address: str) -> bool:
    """Django would rewrite these mailboxes, and so send the tickets to a different one."""
    mailbox = address.rpartition("@")[0]
    try:
        sanitize_address(address, "utf-8")
    except ValueError:
        return False
    return mailbox.isascii() and address.isprintable() and "=?" not in mailbox


def _failed(lease: Lease[Mail], server: BaseEmailBackend, error: OSError) -> None:
    """Tell a fault of this mail from a fault of the server, which would fail every other mail too."""
    if isinstance(error, smtplib.SMTPRecipientsRefused):
        code, text = next(iter(error.recipients.values()))
    elif isinstance(error, smtplib.SMTPDataError) or (
        isinstance(error, smtplib.SMTPSenderRefused) and error.smtp_code in (CLOSING, TOO_LARGE)
    ):
        code, text = error.smtp_code, error.smtp_error  # type: ignore[assignment]
    elif isinstance(error, smtplib.SMTPServerDisconnected) and not isinstance(
        error.__context__, TimeoutError
    ):
        code, text = CLOSING, b"The mail server dropped the connection."
    else:
        raise _unusable(error) from error
    answer = f"{code} {text.decode(errors='replace') if isinstance(text, bytes) else text}"
    if code == LOG_IN_FIRST:
        raise _unusable(answer) from error
    if code >= 500:
        _give_up(lease, answer)
        return
    if code == CLOSING:
        # Many servers take only so many mails on one connection. The next mail opens another.
        _hang_up(server)
    lease.fail(OSError(answer))


def _unusable(why: object) -> TryLater:
    return TryLater(f"The mail server could not be used: {why}")


def _give_up(lease: Lease[Mail], why: str) -> None:
    lease.finish(due_at=None, status=Mail.Status.UNDELIVERABLE, last_error=why[:300])


def _hang_up(server: BaseEmailBackend) -> None:
    # What was sent is recorded, so a server that drops the line now has cost nothing.
    with suppress(OSError):
        server.close()

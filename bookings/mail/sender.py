"""Sends what is in the outbox."""

import logging
import math
import re
import smtplib
from contextlib import suppress
from datetime import timedelta

from django.conf import settings
from django.core.mail import EmailMessage, get_connection
from django.core.mail.backends import filebased
from django.core.mail.backends.base import BaseEmailBackend
from django.core.mail.message import sanitize_address
from django.db import transaction
from django.db.models import Q, QuerySet
from django.db.models.functions import Now

from bookings import events
from bookings.db import leases, rows
from bookings.db.leases import Lease
from bookings.mail.folder import MailFolder
from bookings.mail.mime import write_letter
from bookings.models import Booking, Mail
from bookings.sweeps import nudge, nudge_in
from bookings.tickets.transfers import report_bounce
from venues.models import Show

# With the leases' back-off this is about a day of trying.
MAX_FAILURES = 32
# In a rush, drawing tickets gives way to selling them. The buyer has them on the page meanwhile.
LONGEST_WAIT_IN_A_RUSH = timedelta(minutes=5)
RUSH_SECONDS = 3
# How long a server that cannot be used is left alone.
PAUSE = timedelta(seconds=30)
# So many refusals in a row are the server's fault. Fewer may be about those mails, whatever their words.
REFUSALS_TO_PAUSE = 3
CLOSING = 421
# Begins the `last_error` of a mail that waits for the server. Such waiting never counts as a failure.
SERVER_FAULT = "The mail server could not be used: "

TOO_LARGE = 552
# The server is closing, or wants a login, TLS or a better greeting first (RFC 5321, 4954 and 3207).
_OF_THE_SESSION = {421, 432, 454, 503, 504, 521, 530, 534, 535, 538}
# RFC 3463's subject and detail, as in "5.1.1".
_STATUS = re.compile(r"\b[45]\.(\d{1,3}\.\d{1,3})\b(?!\.\d)")
# No such mailbox or domain; a mailbox that is closed or full; a mail that is too large.
_STATUS_OF_THE_MAIL = re.compile(r"1\.([12346]|10)|2\.[123]|3\.4")
# The sender's address, the mail system, congestion, and policy.
_STATUS_OF_THE_SERVER = re.compile(r"1\.[78]|[37]\.\d+|4\.5")
# Many servers give no status, or 5.0.0 for everything.
_WORDS_OF_THE_SENDER = re.compile(r"relay|sender|sending|sendas|submission|from address|auth|not verified")
# Servers refuse this machine's name, address or want of TLS only when they hear the recipient.
_WORDS_OF_THE_MACHINE = re.compile(
    r"\b(helo|ehlo|ip|tls|dns|rdns|ptr|spf|rbl|dnsbl)\b|client host|\blisted|encrypt|spam|reputation"
)
_WORDS_OF_THE_MAILBOX = re.compile(r"mailbox|no such|unknown (user|recipient)|user unknown|gr[ea]ylist")
_WORDS_OF_THE_ACCOUNT = re.compile(
    r"quota|limit|\brate\b|too many|exceeded|credit|account|suspended|log ?in|block|blacklist|not allowed"
)
_ADDRESS = re.compile(r"\S+@\S+")


def send_mail() -> int:
    """A crash just after sending sends again, with the same Message-ID: SMTP cannot promise once."""
    post = _Post(mail_server())
    can_wait = Q(kind=Mail.Kind.CONFIRMED, created_at__gt=Now() - LONGEST_WAIT_IN_A_RUSH)
    gave_way = False

    def stops() -> bool:
        nonlocal gave_way
        return post.is_stopped or (gave_way := _is_rush())

    try:
        done = leases.work_through(Mail.objects.all(), post.send, until=stops)
        if gave_way:
            done += leases.work_through(
                Mail.objects.exclude(can_wait), post.send, until=lambda: post.is_stopped
            )
            nudge("send_mail")
    finally:
        _hang_up(post.server)
    if post.refused:
        why = without_addresses(post.refused[-1][1])
        events.log("mail_paused", f"Mail is paused. {SERVER_FAULT}{why}", level=logging.ERROR)
        nudge_in(PAUSE, "send_mail")
    elif post.has_resumed:
        events.log("mail_resumed", "The mail server takes mail again.")
    return done - len(post.refused)


def held_up_mail() -> QuerySet[Mail]:
    """What was tried while the server could not be used. The rest of the outbox waits behind it."""
    return Mail.objects.filter(due_at__isnull=False, last_error__startswith=SERVER_FAULT)


def is_paused() -> bool:
    """New mail does not wake the sender then."""
    return held_up_mail().filter(due_at__gt=Now()).exists()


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


class _Post:
    """One sweep's dealings with the server."""

    def __init__(self, server: BaseEmailBackend) -> None:
        self.server = server
        # The mails held up since the server last took one, each with the reason.
        self.refused: list[tuple[Lease[Mail], str]] = []
        self.is_stopped = self.has_resumed = False

    def send(self, lease: Lease[Mail]) -> None:
        if not (message := _letter_of(lease)):
            return
        try:
            self.server.open()
        # The second is for a password that smtplib cannot encode.
        except (OSError, UnicodeError) as error:
            self._hold_up(lease, _describe(error), stop=True)
            return
        try:
            self.server.send_messages([message])
        except OSError as error:
            self._failed(lease, error)
            return
        lease.finish(due_at=None, status=Mail.Status.SENT, sent_at=Now())
        self.has_resumed |= lease.subject.last_error.startswith(SERVER_FAULT)
        # The server works, so it was those mails that it would not take.
        for earlier, answer in self.refused:
            earlier.fail(OSError(answer))
        self.refused.clear()

    def _failed(self, lease: Lease[Mail], error: OSError) -> None:
        """Tell a fault of this mail from a fault of the server, which would fail every other mail too."""
        code, text = _answer_in(error)
        answer = _describe(error)
        at_recipient = isinstance(error, smtplib.SMTPRecipientsRefused)
        if code and is_about_the_mail(code, text, at_recipient=at_recipient):
            if code >= 500:
                _give_up(lease, answer)
            else:
                lease.fail(OSError(answer))
            return
        # Many servers take only so many mails on one connection. The next mail opens another.
        _hang_up(self.server)
        if code and _is_singled_out(lease.subject, answer):
            lease.fail(OSError(answer))
            return
        is_sender = isinstance(error, smtplib.SMTPSenderRefused) and code >= 500
        self._hold_up(lease, answer, stop=is_sender or not code)

    def _hold_up(self, lease: Lease[Mail], why: str, *, stop: bool) -> None:
        lease.put_off(PAUSE, why=SERVER_FAULT + why)
        self.refused.append((lease, why))
        self.is_stopped = stop or len(self.refused) >= REFUSALS_TO_PAUSE


def _is_singled_out(mail: Mail, answer: str) -> bool:
    """Whether it got this answer before, while other mail went."""
    if mail.last_error.removeprefix(SERVER_FAULT).split()[:2] != answer.split()[:2]:
        return False
    if not (mail.last_error.startswith(SERVER_FAULT) and mail.due_at):
        return True
    # A mail that was held up is due after all newer ones, so no success need follow it in its own sweep.
    return Mail.objects.filter(sent_at__gt=mail.due_at - PAUSE).exists()


def _letter_of(lease: Lease[Mail]) -> EmailMessage | None:
    """None if the mail ends without being sent."""
    if lease.subject.failures >= MAX_FAILURES:
        _give_up(lease, lease.subject.last_error)
        return None
    # The sweep read its batch a while ago, and the letter must speak of things as they are now.
    # One join of all this would take PostgreSQL longer to plan than the letter takes to write.
    (mail,) = rows.select(Mail, "id = %s", lease.subject.id)
    if mail.booking_id:
        (mail.booking,) = rows.select(Booking, "id = %s", mail.booking_id)
        mail.booking.show = Show.objects.select_related("venue", "production").get(id=mail.booking.show_id)
    if not (message := write_letter(mail)):
        # An address that was only typed into "Find my tickets" is not ours to keep.
        lease.finish(
            due_at=None, status=Mail.Status.NOT_NEEDED, to=mail.to if mail.booking or mail.order_id else ""
        )
        return None
    if not _can_be_addressed(message.to[0]):
        _give_up(lease, "Mail cannot be sent to an address that is written like this.")
        return None
    return message


def _can_be_addressed(address: str) -> bool:
    """Django would rewrite these mailboxes, and so send the tickets to a different one."""
    mailbox = address.rpartition("@")[0]
    try:
        sanitize_address(address, "utf-8")
    except ValueError:
        return False
    return mailbox.isascii() and address.isprintable() and "=?" not in mailbox


def _answer_in(error: Exception) -> tuple[int, str]:
    """The server's code and words. The code is 0 if it gave none."""
    text: bytes | str
    if isinstance(error, smtplib.SMTPRecipientsRefused):
        code, text = next(iter(error.recipients.values()))
    elif isinstance(error, smtplib.SMTPResponseException):
        code, text = error.smtp_code, error.smtp_error
    elif isinstance(error, TimeoutError) or isinstance(error.__context__, TimeoutError):
        code, text = 0, f"It did not answer within {settings.EMAIL_TIMEOUT:g} seconds."
    elif isinstance(error, smtplib.SMTPServerDisconnected):
        code, text = CLOSING, "The mail server dropped the connection."
    elif isinstance(error, UnicodeError):
        code, text = 0, "The host, user name or password in EMAIL_URL has characters that SMTP cannot send."
    else:
        code, text = 0, str(error)
    words = text.decode(errors="replace") if isinstance(text, bytes) else text
    return max(code, 0), " ".join(words.replace("\0", " ").split())


def _describe(error: Exception) -> str:
    code, text = _answer_in(error)
    return f"{code} {text}" if code else text


@transaction.atomic
def _give_up(lease: Lease[Mail], why: str) -> None:
    lease.assert_held()
    lease.finish(due_at=None, status=Mail.Status.UNDELIVERABLE, last_error=why[:300])
    report_bounce(lease.subject)


def _hang_up(server: BaseEmailBackend) -> None:
    # What was sent is recorded, so a server that drops the line now has cost nothing.
    with suppress(OSError):
        server.close()


def is_about_the_mail(code: int, text: str, *, at_recipient: bool) -> bool:
    """In doubt it is not: a mail that waits can still be sent, and one that was given up is not."""
    if code in _OF_THE_SESSION:
        return False
    words = without_addresses(text).lower()
    status = found[1] if (found := _STATUS.search(words)) else ""
    if _STATUS_OF_THE_MAIL.fullmatch(status):
        return "submission" not in words
    if _STATUS_OF_THE_SERVER.fullmatch(status) or _WORDS_OF_THE_SENDER.search(words):
        return False
    if _WORDS_OF_THE_MACHINE.search(words):
        return False
    if _WORDS_OF_THE_MAILBOX.search(words) or (code == TOO_LARGE and re.search("size|large|big", words)):
        return True
    return code >= 500 and (at_recipient or code == TOO_LARGE) and not _WORDS_OF_THE_ACCOUNT.search(words)


def without_addresses(text: str) -> str:
    return _ADDRESS.sub("[address]", text)

"""What `ticketing check --deploy` adds to Django's checks. `serve` prints them as it starts."""

from ipaddress import ip_address
from typing import Any
from urllib.parse import urlsplit

from django.conf import settings
from django.core import checks
from django.db import Error as DatabaseError

from bookings import modes
from bookings.payments.attention import unpaid_bookings
from bookings.sweeps import minutes_without_tasks
from bookings.tickets.pdf.system_font import find_cjk_font
from ticketing import database

SMTP_BACKEND = "django.core.mail.backends.smtp.EmailBackend"
# Names that are reserved, and so never resolve on the internet.
PRIVATE_DOMAINS = (".localhost", ".local", ".internal", ".home.arpa")


def webhook_secret(**_options: Any) -> list[checks.Warning]:
    if settings.PAYMENT_PROVIDER != "stripe" or settings.STRIPE_WEBHOOK_SECRET:
        return []
    problem = "STRIPE_WEBHOOK_SECRET is not set, so Stripe's webhooks are refused and payments are seen late."
    hint = f"Add the endpoint {settings.SITE_URL}/webhooks/stripe/ at Stripe, and set its signing secret."
    return [checks.Warning(problem, hint, id="ticketing.W001")]


def mail_server(**_options: Any) -> list[checks.Warning]:
    if settings.EMAIL_BACKEND == SMTP_BACKEND:
        return []
    where = f": it is written to {settings.EMAIL_FILE_PATH}" if "filebased" in settings.EMAIL_BACKEND else ""
    problem = f"Mail reaches no one{where}."
    return [checks.Warning(problem, "Set EMAIL_URL to a mail server.", id="ticketing.W002")]


def mail_password(**_options: Any) -> list[checks.Warning]:
    is_encrypted = settings.EMAIL_USE_TLS or settings.EMAIL_USE_SSL
    if settings.EMAIL_BACKEND != SMTP_BACKEND or not settings.EMAIL_HOST_PASSWORD or is_encrypted:
        return []
    problem = "EMAIL_URL has a password but no TLS, so the password is sent unencrypted."
    return [checks.Warning(problem, "Use smtp+tls:// (port 587) or smtps:// (465).", id="ticketing.W007")]


def sandbox_in_public(**_options: Any) -> list[checks.Warning]:
    if settings.PAYMENT_PROVIDER != "sandbox" or not _is_public():
        return []
    problem = f"The sandbox is on at {settings.SITE_URL}, so anyone can get valid tickets with play money."
    return [checks.Warning(problem, "Set PAYMENT_PROVIDER=stripe.", id="ticketing.W003")]


def stripe_mode(**_options: Any) -> list[checks.Warning]:
    if not (modes.has_test_key() and _is_public()):
        return []
    problem = f"Stripe has a test key at {settings.SITE_URL}, so anyone can get tickets with a test card."
    return [checks.Warning(problem, "Set STRIPE_SECRET_KEY to a live key.", id="ticketing.W006")]


def unpaid_tickets(**_options: Any) -> list[checks.Warning]:
    try:
        can_tell = modes.is_live() and database.exists() and not database.has_pending_migrations()
        count = unpaid_bookings().count() if can_tell else 0
    except DatabaseError:
        # `task_cluster` reports that.
        return []
    if not count:
        return []
    problem = f"Stripe is live, and test money paid for {count:,} of the bookings for coming shows."
    return [checks.Warning(problem, "Cancel or keep them under Needs attention.", id="ticketing.W008")]


def cjk_font(**_options: Any) -> list[checks.Info]:
    """Not a warning, as many venues never print such a name."""
    if find_cjk_font():
        return []
    problem = "Noto Sans CJK is not installed, so PDFs spell Chinese, Japanese and Korean in Latin letters."
    return [checks.Info(problem, "Install the package fonts-noto-cjk, and restart.", id="ticketing.I001")]


def _is_public() -> bool:
    host = urlsplit(settings.SITE_URL).hostname or ""
    try:
        return ip_address(host).is_global
    except ValueError:
        return "." in host and not host.endswith(PRIVATE_DOMAINS)


def task_cluster(**_options: Any) -> list[checks.Warning]:
    if not database.exists():
        return []
    try:
        if database.has_pending_migrations():
            return [_cannot_tell("The database has migrations pending.", "Run `ticketing migrate`.")]
        minutes = minutes_without_tasks()
    except DatabaseError:
        return [
            _cannot_tell("The database does not answer.", "Check DATABASE_URL, and that PostgreSQL runs.")
        ]
    if not minutes:
        return []
    problem = f"The task cluster has done nothing for {minutes} minutes, so mail and refunds are waiting."
    hint = "One `ticketing serve` must run without --no-tasks. If one does, read its log."
    return [checks.Warning(problem, hint, id="ticketing.W004")]


def _cannot_tell(reason: str, hint: str) -> checks.Warning:
    return checks.Warning(f"{reason} The task cluster could not be checked.", hint, id="ticketing.W005")


AT_START = (webhook_secret, mail_server, mail_password, sandbox_in_public, stripe_mode, unpaid_tickets)


def register() -> None:
    for check in (*AT_START, task_cluster, cjk_font):
        checks.register(check, "ticketing", deploy=True)


def warnings_at_start(*, runs_tasks: bool) -> list[str]:
    """A `serve` that runs the tasks is about to end any standstill of theirs."""
    wanted = AT_START if runs_tasks else (*AT_START, task_cluster)
    return [f"Warning:  {warning.msg} {warning.hint}" for check in wanted for warning in check()]

"""What `ticketing check --deploy` adds to Django's checks. `serve` prints them as it starts."""

from ipaddress import ip_address
from typing import Any
from urllib.parse import urlsplit

from django.conf import settings
from django.core import checks
from django.db import Error as DatabaseError

from bookings.heartbeat import minutes_without_tasks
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


def sandbox_in_public(**_options: Any) -> list[checks.Warning]:
    if settings.PAYMENT_PROVIDER != "sandbox" or not _is_public(urlsplit(settings.SITE_URL).hostname or ""):
        return []
    problem = f"The sandbox is on at {settings.SITE_URL}, so anyone can get valid tickets with play money."
    return [checks.Warning(problem, "Set PAYMENT_PROVIDER=stripe.", id="ticketing.W003")]


def _is_public(host: str) -> bool:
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


OF_SETTINGS = (webhook_secret, mail_server, sandbox_in_public)


def register() -> None:
    for check in (*OF_SETTINGS, task_cluster):
        checks.register(check, "ticketing", deploy=True)


def warnings_at_start(*, runs_tasks: bool) -> list[str]:
    """A `serve` that runs the tasks is about to end any standstill of theirs."""
    wanted = OF_SETTINGS if runs_tasks else (*OF_SETTINGS, task_cluster)
    return [f"Warning:  {warning.msg} {warning.hint}" for check in wanted for warning in check()]

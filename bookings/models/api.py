"""The keys of other programs, and the answers that their writes were given."""

from datetime import timedelta

from django.conf import settings
from django.contrib.postgres.fields import ArrayField
from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models
from django.db.models.functions import Now

# More than a site on two cores answers.
MAX_PER_MINUTE = 60_000


class ApiKey(models.Model):
    class Scope(models.TextChoices):
        PROGRAMME = "programme", "Read productions, shows, series, prices, seats and availability"
        ORDERS = "orders", "Read all orders and tickets, without names, codes or links"
        CUSTOMERS = "customers", "Read customers, and the names and addresses on orders and tickets"
        LEDGER = "ledger", "Read the ledger"
        SCANS = "scans", "Read the door's scans"
        HOLDS = "holds", "Hold and release places, and get the links to pay for its own holds"
        AGENT = "agent", "Confirm its own holds as paid elsewhere, and get their tickets"
        OWN_REFUNDS = "own_refunds", "Refund what it has sold as an agent"
        REFUNDS = "refunds", "Refund any booking"
        CHECK_IN = "check_in", "Check tickets in and out"
        CODES = "codes", "Make discount and presale codes"
        SKIP_QUEUE = "skip_queue", "Hold places ahead of a show's waiting room"
        SECRETS = "secrets", "Read the ticket codes and secret links on orders and tickets"

    # An account that cannot log in. It stands for the key wherever a row says who acted.
    account = models.OneToOneField(
        settings.AUTH_USER_MODEL, models.PROTECT, primary_key=True, related_name="api_key", editable=False
    )
    name = models.CharField(max_length=60, help_text="Who or what uses it. The history shows this.")
    # Of the key, which is not kept. Its first characters let staff tell which one a program has.
    digest = models.CharField(max_length=64, unique=True, editable=False)
    start = models.CharField("begins with", max_length=12, editable=False)
    scopes = ArrayField(models.CharField(max_length=12, choices=Scope), default=list)
    per_minute = models.PositiveIntegerField(
        "requests a minute",
        default=1200,
        validators=[MinValueValidator(1), MaxValueValidator(MAX_PER_MINUTE)],
    )
    created_at = models.DateTimeField(db_default=Now(), editable=False)
    # To the minute.
    used_at = models.DateTimeField(null=True, editable=False)
    revoked_at = models.DateTimeField(null=True, editable=False)
    version = models.PositiveIntegerField(default=1, editable=False)

    class Meta:
        verbose_name = "API key"
        default_permissions = ("view", "add", "change")

    def __str__(self) -> str:
        return self.name

    def may(self, scope: str) -> bool:
        return scope in self.scopes


class ApiAnswer(models.Model):
    """One `Idempotency-Key`. See `bookings.api.replays`. No answer to a write has a name or an address."""

    KEPT_FOR = timedelta(days=7)

    # Keyed digests: of the API key with the header's value, and of all that was asked.
    key = models.CharField(max_length=64, primary_key=True)
    request = models.CharField(max_length=64)
    created_at = models.DateTimeField(db_default=Now())
    # Goes up whenever a copy of the request starts work, so that one which was given up stores nothing.
    tries = models.PositiveIntegerField(db_default=1)
    # Null once a try has failed.
    working_since = models.DateTimeField(null=True, db_default=Now())
    status = models.PositiveSmallIntegerField(null=True)
    body = models.TextField(db_default="")

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return f"Answer to a request sent at {self.created_at}"

"""Money in and out. Rows here are never deleted."""

from django.conf import settings
from django.db import models
from django.db.models import F, Q
from django.db.models.functions import Now
from django.utils.translation import gettext_lazy as _

from bookings.models.base import Leased, new_token
from bookings.models.bookings import Booking


class Payment(Leased):
    class Status(models.TextChoices):
        OPEN = "open"
        PROCESSING = "processing"
        PAID = "paid"
        FAILED = "failed"
        LAPSED = "lapsed"

    class Method(models.TextChoices):
        ONLINE = "online", _("Online")
        CASH = "cash", _("Cash")
        TERMINAL = "terminal", _("Card terminal")
        GIFT = "gift", _("Gift card")
        # No new money: it was paid for the tickets given up, and `source` is the payment that brought it.
        EXCHANGE = "exchange", _("Exchanged tickets")

    class Review(models.TextChoices):
        DISPUTED = "disputed"
        REFUNDED_OUTSIDE = "refunded_outside", "Refunded at the provider"
        MISSING = "missing", "Unknown to the provider"

    class Mode(models.TextChoices):
        LIVE = "live"
        TEST = "test"

    UNDECIDED = (Status.OPEN, Status.PROCESSING)

    booking = models.ForeignKey(Booking, models.PROTECT, related_name="payments")
    revision = models.PositiveIntegerField()
    status = models.CharField(max_length=12, choices=Status, default=Status.OPEN)
    method = models.CharField(max_length=12, choices=Method, default=Method.ONLINE)
    # Our reference at the provider, the root of the idempotency key, and the return address.
    key = models.CharField(max_length=32, default=new_token, editable=False)

    currency = models.CharField(max_length=3)
    asked_minor = models.PositiveBigIntegerField()
    # What arrived, and how much of it is on its way back or owed.
    amount_minor = models.PositiveBigIntegerField(default=0)
    refunded_minor = models.PositiveBigIntegerField(default=0)
    # How much of it now pays for another booking, by exchange.
    moved_minor = models.PositiveBigIntegerField(default=0, db_default=0)
    source = models.ForeignKey("self", models.PROTECT, null=True, related_name="+", db_index=False)
    gift_card = models.ForeignKey("GiftCard", models.PROTECT, null=True, related_name="+", db_index=False)
    # Who took it at the counter.
    staff = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.PROTECT, null=True, related_name="+", db_index=False
    )
    # True if the money bought tickets. Money that did not is refunded whole.
    applied = models.BooleanField(default=False)

    provider = models.CharField(max_length=20, blank=True)
    # Whether the provider moved real money. Empty if there is no provider, or it never opened a page.
    mode = models.CharField(max_length=4, choices=Mode, blank=True, default="", db_default="")
    # Exactly what the provider was sent: a repeat under the same key must not differ.
    request = models.JSONField(default=dict)
    email = models.EmailField("e-mail", blank=True)
    session_ref = models.CharField("provider's session", max_length=255, blank=True)
    charge_ref = models.CharField("provider's charge", max_length=255, blank=True)
    url = models.TextField(blank=True)
    # The provider's fingerprint of the card, where it gives one. Personal data.
    card = models.CharField(max_length=100, blank=True, default="", db_default="")
    # The hold ended or changed, so the provider's page should be closed.
    closing = models.BooleanField(default=False)
    dispute_status = models.CharField(max_length=40, blank=True)
    # Why staff should look at it, until they say that they have.
    review = models.CharField(max_length=20, choices=Review, blank=True)

    created_at = models.DateTimeField(db_default=Now())
    returned_at = models.DateTimeField(null=True)
    paid_at = models.DateTimeField(null=True)

    class Meta:
        ordering = ["id"]
        permissions = [("view_reports", "Can view reports")]
        constraints = [
            models.UniqueConstraint(fields=["key"], name="payment_key_is_random"),
            models.UniqueConstraint(
                fields=["provider", "charge_ref"], condition=~Q(charge_ref=""), name="one_payment_per_charge"
            ),
            models.CheckConstraint(
                condition=Q(refunded_minor__lte=F("amount_minor")), name="refunds_stay_within_the_payment"
            ),
            models.CheckConstraint(
                condition=Q(status="paid", paid_at__isnull=False)
                | Q(status__in=["open", "processing", "failed", "lapsed"], amount_minor=0, applied=False),
                name="only_paid_payments_hold_money",
            ),
        ]
        indexes = [
            models.Index(fields=["due_at"], condition=Q(due_at__isnull=False), name="payments_due"),
            models.Index(fields=["review"], condition=~Q(review=""), name="payments_to_review"),
            models.Index(fields=["card"], condition=~Q(card=""), name="payment_by_card"),
            models.Index(fields=["paid_at"], condition=Q(paid_at__isnull=False), name="payment_by_time"),
        ]

    def __str__(self) -> str:
        return f"Payment {self.pk}"

    @property
    def refundable_minor(self) -> int:
        return self.amount_minor - self.refunded_minor

    @property
    def kept_minor(self) -> int:
        """What still pays for this payment's own booking."""
        return max(0, self.refundable_minor - self.moved_minor)


class Refund(Leased):
    class Status(models.TextChoices):
        OWED = "owed"
        SENT = "sent"
        SUCCEEDED = "succeeded"
        FAILED = "failed"
        BY_HAND = "by_hand", "Paid back by hand"
        # Another refund took over the debt: a second try, or one made in the provider's dashboard.
        REPLACED = "replaced"

    class Reason(models.TextChoices):
        TOO_LATE = "too_late", _("The payment arrived after the hold had ended, and the places had gone.")
        CHANGED = "changed", _("The payment was for an earlier choice of tickets.")
        DUPLICATE = "duplicate", _("The booking had already been paid.")
        WRONG_AMOUNT = "wrong_amount", _("The amount paid was not the amount due.")
        OVER_LIMIT = "over_limit", _("These tickets would have gone over the limit per person.")
        SHOW_CANCELLED = "show_cancelled", _("The show was cancelled.")
        EXCHANGE = "exchange", _("The tickets were exchanged for cheaper ones.")
        NOT_EXCHANGED = "not_exchanged", _("The tickets to be exchanged had been used or changed meanwhile.")
        OVERSOLD = "oversold", _("There was no room for you, and we are sorry.")
        BUYER = "buyer", _("You cancelled the booking.")
        STAFF = "staff", _("The box office made a refund.")
        OUTSIDE = "outside", _("The organiser made a refund.")

    # The money has not reached the buyer.
    UNFINISHED = (Status.OWED, Status.SENT, Status.FAILED)

    payment = models.ForeignKey(Payment, models.PROTECT, related_name="refunds")
    status = models.CharField(max_length=12, choices=Status, default=Status.OWED)
    reason = models.CharField(max_length=20, choices=Reason)
    amount_minor = models.PositiveBigIntegerField()
    key = models.CharField(max_length=32, default=new_token, editable=False)
    # The form that asked for it, so that sending the form twice refunds once.
    nonce = models.CharField(max_length=32, blank=True)
    provider_ref = models.CharField("provider's refund", max_length=255, blank=True)
    # While it is sent: the provider's code for what keeps it from paying, unless that is only time.
    obstacle = models.CharField(max_length=40, blank=True, default="", db_default="")
    staff = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.PROTECT, null=True, related_name="+", db_index=False
    )
    created_at = models.DateTimeField(db_default=Now())
    # When `staff` handed the money back, for a refund made by hand.
    handed_back_at = models.DateTimeField(null=True)

    class Meta:
        ordering = ["id"]
        constraints = [
            models.UniqueConstraint(fields=["key"], name="refund_key_is_random"),
            models.UniqueConstraint(
                fields=["payment", "provider_ref"],
                condition=~Q(provider_ref=""),
                name="one_record_per_provider_refund",
            ),
            models.CheckConstraint(condition=Q(amount_minor__gt=0), name="refund_is_not_empty"),
            models.CheckConstraint(
                condition=Q(status__in=["owed", "sent", "succeeded", "failed", "by_hand", "replaced"]),
                name="refund_status_is_known",
            ),
        ]
        indexes = [models.Index(fields=["due_at"], condition=Q(due_at__isnull=False), name="refunds_due")]

    def __str__(self) -> str:
        return f"Refund {self.pk}"


class ProviderEvent(models.Model):
    """A piece of news from a provider, stored once. The body is not kept: it holds personal data."""

    provider = models.CharField(max_length=20)
    event_id = models.CharField(max_length=255)
    kind = models.CharField(max_length=100)
    # For news of a refund or dispute: the charge to ask about. Cleared once a payment has been woken.
    charge_ref = models.CharField(max_length=255, blank=True)
    received_at = models.DateTimeField(db_default=Now())

    class Meta:
        constraints = [models.UniqueConstraint(fields=["provider", "event_id"], name="each_event_once")]
        indexes = [models.Index(fields=["charge_ref"], condition=~Q(charge_ref=""), name="events_waiting")]

    def __str__(self) -> str:
        return self.event_id


class ProviderFeed(Leased):
    """How far we have read a provider's list of events. See `bookings.payments.event_feed`."""

    provider = models.CharField(max_length=20, unique=True)
    read_until = models.DateTimeField()
    # While a pass is under way: when it began, and the last event that it took.
    pass_began_at = models.DateTimeField(null=True)
    cursor = models.CharField(max_length=255, blank=True)

    def __str__(self) -> str:
        return self.provider

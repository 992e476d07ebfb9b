"""Money in and out. Rows here are never deleted."""

from collections.abc import Iterable, Sequence
from typing import Any

from django.conf import settings
from django.contrib.postgres.fields import ArrayField
from django.db import models
from django.db.models import F, Q
from django.db.models.functions import Lower, Now
from django.utils.translation import gettext_lazy as _

from bookings.models.base import Leased, by_time, new_token, only_where_set
from bookings.models.bookings import Booking
from bookings.models.orders import Item, Order
from venues.models.fields import change_stamp

_BOOKING_OR_ITEM = Q(booking__isnull=False, item__isnull=True) | Q(booking__isnull=True, item__isnull=False)


def naming(things: Iterable[Booking | Item]) -> Q:
    """The parts of payments, or the ledger entries, that are for these."""
    things = list(things)
    bookings = Q(booking__in=[each for each in things if isinstance(each, Booking)])
    return bookings | Q(item__in=[each for each in things if isinstance(each, Item)])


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
        # A debt and no money. It is paid off by the payments of its order's `INVOICE` items.
        INVOICE = "invoice", _("On invoice")
        TRANSFER = "transfer", _("Bank transfer")
        PREVIOUS = "previous", _("Paid in the previous system")
        # Someone with an API key has the money, and owes it to us.
        AGENT = "agent", _("Paid to an agent")

    class Review(models.TextChoices):
        DISPUTED = "disputed"
        REFUNDED_OUTSIDE = "refunded_outside", "Refunded at the provider"
        OVERPAID = "overpaid", "Paid back twice"
        MISSING = "missing", "Unknown to the provider"

    class Mode(models.TextChoices):
        LIVE = "live"
        TEST = "test"

    AT_COUNTER = (Method.CASH, Method.TERMINAL)
    # The site cannot send these back.
    BY_HAND = (*AT_COUNTER, Method.TRANSFER, Method.PREVIOUS, Method.AGENT)
    # These never pass through a till, whoever records them.
    OUTSIDE_THE_TILL = (Method.INVOICE, Method.TRANSFER, Method.PREVIOUS, Method.AGENT)
    PROVIDERS = ("stripe", "sandbox")
    UNDECIDED = (Status.OPEN, Status.PROCESSING)
    # The provider keeps the money from us, and refunds none of it. A mere inquiry is not one of these.
    DISPUTE_OPEN = ("needs_response", "under_review")
    DISPUTE_LOST, DISPUTE_WON = "lost", "won"

    order = models.ForeignKey(Order, models.PROTECT, related_name="payments")
    bookings: "models.ManyToManyField[Booking, PaymentPart]" = models.ManyToManyField(
        Booking, through="PaymentPart", related_name="payments"
    )
    status = models.CharField(max_length=12, choices=Status, default=Status.OPEN)
    method = models.CharField(max_length=12, choices=Method, default=Method.ONLINE)
    # Our reference at the provider, the root of the idempotency key, and the return address.
    key = models.CharField(max_length=32, default=new_token, editable=False)

    currency = models.CharField(max_length=3)
    asked_minor = models.PositiveBigIntegerField()
    # What arrived, and how much of it is on its way back or owed.
    amount_minor = models.PositiveBigIntegerField(default=0)
    refunded_minor = models.PositiveBigIntegerField(default=0)
    # How much more than arrived has gone back. Only a refund or dispute at the provider can cause it.
    overpaid_minor = models.PositiveBigIntegerField(default=0, db_default=0)
    gift_card = models.ForeignKey("GiftCard", models.PROTECT, null=True, related_name="+", db_index=False)
    # Who took it at the counter, or the key of the agent who did.
    staff = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.PROTECT, null=True, related_name="+", db_index=False
    )
    # True if the money bought what it was for. Money that did not is refunded whole.
    applied = models.BooleanField(default=False)

    # Of one that came too late: the lines whose places had gone.
    lost_line_ids = ArrayField(models.BigIntegerField(), default=list, db_default=[])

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

    # Not stored. See `parts_of` and `payments_for` in `bookings.orders.purchases`.
    known_parts: Sequence["PaymentPart"] = ()
    booking_revision = 0

    class Meta:
        ordering = ["id"]
        permissions = [("view_reports", "Can view reports")]
        constraints = [
            models.UniqueConstraint(fields=["key"], name="payment_key_is_random"),
            models.UniqueConstraint(
                fields=["provider", "charge_ref"], condition=~Q(charge_ref=""), name="one_payment_per_charge"
            ),
            models.CheckConstraint(
                condition=Q(refunded_minor__lte=F("amount_minor") + F("overpaid_minor")),
                name="refunds_stay_within_the_payment",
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
            models.Index(fields=["session_ref"], condition=~Q(session_ref=""), name="payment_by_page"),
            models.Index(Lower("email"), condition=~Q(email=""), name="payment_by_email"),
            models.Index(
                fields=["created_at"], condition=Q(status="failed", session_ref=""), name="payments_refused"
            ),
        ]

    def __str__(self) -> str:
        return f"Payment {self.pk}"

    @property
    def refundable_minor(self) -> int:
        return max(0, self.amount_minor - self.refunded_minor)

    @property
    def seems_paid(self) -> bool:
        """The buyer is back from the pay page, or has used a method that takes days."""
        came_back = self.status == self.Status.OPEN and self.returned_at is not None
        return came_back or self.status == self.Status.PROCESSING

    @property
    def is_disputed(self) -> bool:
        return self.dispute_status in self.DISPUTE_OPEN

    @property
    def dispute_in_words(self) -> str:
        return self.dispute_status.replace("_", " ")


class PaymentPart(models.Model):
    """One thing that a payment is for, as it was when paying started. It never changes."""

    payment = models.ForeignKey(Payment, models.PROTECT, related_name="parts")
    booking = models.ForeignKey(Booking, models.PROTECT, null=True, related_name="+")
    item = models.ForeignKey(Item, models.PROTECT, null=True, related_name="parts", db_index=False)
    # The booking's or item's. If it has another by the time the money arrives, the whole payment is refunded.
    revision = models.PositiveIntegerField(default=1)
    amount_minor = models.PositiveBigIntegerField()

    class Meta:
        ordering = ["id"]
        default_permissions = ()
        constraints = [models.CheckConstraint(condition=_BOOKING_OR_ITEM, name="part_is_for_one_thing")]
        indexes = [models.Index(fields=["item"], condition=Q(item__isnull=False), name="part_by_item")]

    def __str__(self) -> str:
        return f"Part of payment {self.payment_id}"

    @classmethod
    def of(cls, thing: Booking | Item, **values: Any) -> "PaymentPart":
        """For what is due on it now."""
        values = {"revision": thing.revision, "amount_minor": thing.due_minor} | values
        return cls(booking=thing, **values) if isinstance(thing, Booking) else cls(item=thing, **values)

    @property
    def thing(self) -> Booking | Item:
        thing = self.booking or self.item
        assert thing
        return thing


class Refund(Leased):
    class Status(models.TextChoices):
        OWED = "owed"
        SENT = "sent"
        SUCCEEDED = "succeeded"
        FAILED = "failed"
        # It was paid at the counter, and no one was there to hand it back.
        TO_COLLECT = "to_collect", "To be collected"
        BY_HAND = "by_hand", "Paid back by hand"
        # Another refund took over the debt: a second try, one made at the provider, or a lost dispute.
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
        DISPUTE = "dispute", _("The payment was disputed at your bank.")
        RESALE = "resale", _("Your ticket was resold.")
        PAID_TOO_MUCH = "paid_too_much", _("More was paid than the invoice comes to.")

    # The money has not reached the buyer.
    UNFINISHED = (Status.OWED, Status.SENT, Status.FAILED, Status.TO_COLLECT)

    payment = models.ForeignKey(Payment, models.PROTECT, related_name="refunds")
    status = models.CharField(max_length=12, choices=Status, default=Status.OWED)
    reason = models.CharField(max_length=20, choices=Reason)
    # The payment's own, except where a gift card is paid out at the counter, or a seller takes credit.
    method = models.CharField(max_length=12, choices=Payment.Method)
    amount_minor = models.PositiveBigIntegerField()
    # Of one that we did not send: how much of it paid refunds that we still owed. Its first entries are that.
    replaces_minor = models.PositiveBigIntegerField(default=0, db_default=0)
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
    changed_at = change_stamp()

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
                condition=Q(
                    status__in=["owed", "sent", "succeeded", "failed", "to_collect", "by_hand", "replaced"]
                ),
                name="refund_status_is_known",
            ),
        ]
        indexes = [
            models.Index(fields=["due_at"], condition=Q(due_at__isnull=False), name="refunds_due"),
            by_time("changed_at", name="refund_by_change"),
            models.Index(fields=["status"], name="refund_by_status"),
            models.Index(fields=["provider_ref"], condition=~Q(provider_ref=""), name="refund_by_reference"),
            only_where_set("handed_back_at", name="refund_by_handing_back"),
        ]

    def __str__(self) -> str:
        return f"Refund {self.pk}"


class LedgerEntry(models.Model):
    """One movement of one payment's money, on one booking or item. A trigger refuses updates and deletes."""

    class Kind(models.TextChoices):
        PAYMENT = "payment"
        # Below zero from when it is owed; above zero again if another refund takes its place.
        REFUND = "refund"
        # One of a pair that adds up to nothing.
        EXCHANGE = "exchange"
        # The part of a refund for which nothing was left of the payment. It is in no balance.
        OVERPAID = "overpaid", "Paid back twice"

    kind = models.CharField(max_length=10, choices=Kind)
    payment = models.ForeignKey(Payment, models.PROTECT, related_name="entries")
    refund = models.ForeignKey(Refund, models.PROTECT, null=True, related_name="entries", db_index=False)
    booking = models.ForeignKey(Booking, models.PROTECT, null=True, related_name="entries")
    item = models.ForeignKey(Item, models.PROTECT, null=True, related_name="entries", db_index=False)
    amount_minor = models.BigIntegerField()
    at = models.DateTimeField(db_default=Now())

    class Meta:
        ordering = ["id"]
        default_permissions = ()
        verbose_name_plural = "ledger"
        constraints = [
            models.CheckConstraint(condition=_BOOKING_OR_ITEM, name="entry_is_for_one_thing"),
            models.CheckConstraint(
                condition=Q(kind__in=["payment", "exchange"], refund__isnull=True)
                | Q(kind__in=["refund", "overpaid"], refund__isnull=False),
                name="entry_kind_is_known",
            ),
            models.UniqueConstraint(
                fields=["payment", "booking"], condition=Q(kind="payment"), name="payment_is_entered_once"
            ),
        ]
        indexes = [
            models.Index(fields=["at"], name="entry_by_time"),
            models.Index(fields=["refund"], condition=Q(refund__isnull=False), name="entry_by_refund"),
            models.Index(fields=["item"], condition=Q(item__isnull=False), name="entry_by_item"),
        ]

    def __str__(self) -> str:
        return self.get_kind_display()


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

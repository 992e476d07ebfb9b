"""What a booking can have beside places: a code, extras and gift money; and the counters behind them."""

from decimal import Decimal

from django.conf import settings
from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models
from django.db.models import Q
from django.db.models.functions import Now

from bookings.models.base import in_fours, new_gift_code, only_where_set
from venues.models import MembershipPlan, Show, TicketType
from venues.models.fields import TaxRateField
from venues.money import validate_currency


class Counter(models.Model):
    """A limited number of something. The rest is spread over buckets, so buyers seldom meet on a row."""

    total = models.PositiveIntegerField()

    def __str__(self) -> str:
        return f"Counter {self.pk}"


class Bucket(models.Model):
    counter = models.ForeignKey(Counter, models.CASCADE, related_name="buckets")
    remaining = models.IntegerField()

    class Meta:
        constraints = [models.CheckConstraint(condition=Q(remaining__gte=0), name="no_count_below_zero")]

    def __str__(self) -> str:
        return f"Bucket {self.pk}"


class StockUse(models.Model):
    """What a held or confirmed booking has out of a bucket."""

    booking = models.ForeignKey("Booking", models.PROTECT, related_name="stock_uses", db_index=False)
    bucket = models.ForeignKey(Bucket, models.PROTECT, related_name="uses")
    amount = models.PositiveIntegerField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["booking", "bucket"], name="one_use_per_bucket")]

    def __str__(self) -> str:
        return f"{self.amount} from bucket {self.bucket_id}"


class Promotion(models.Model):
    """What its codes do. Every limit counts tickets, not bookings."""

    name = models.CharField(max_length=100)
    percent_off = models.DecimalField(
        max_digits=5,
        decimal_places=2,
        default=Decimal(0),
        validators=[MinValueValidator(0), MaxValueValidator(100)],
    )
    amount_off_minor = models.PositiveBigIntegerField(default=0)
    currency = models.CharField(max_length=3, default="EUR", validators=[validate_currency])
    opens_early = models.BooleanField(
        "presale", default=False, help_text="Its codes work before the sale opens."
    )
    unlocks = models.ForeignKey(
        TicketType,
        models.PROTECT,
        null=True,
        blank=True,
        related_name="+",
        help_text="A type that needs a code.",
    )
    shows = models.ManyToManyField(Show, blank=True, related_name="+", help_text="Choose none for all shows.")
    starts_at = models.DateTimeField("valid from", null=True, blank=True)
    ends_at = models.DateTimeField("valid until", null=True, blank=True)
    max_per_person = models.PositiveSmallIntegerField(
        "tickets per person", null=True, blank=True, validators=[MinValueValidator(1)]
    )
    # Set on the one that carries a membership's terms. Staff do not see it, or its codes.
    plan = models.OneToOneField(
        MembershipPlan, models.CASCADE, null=True, related_name="promotion", editable=False
    )
    version = models.PositiveIntegerField(default=1, editable=False)

    class Meta:
        ordering = ["name"]
        constraints = [
            models.CheckConstraint(
                condition=Q(percent_off=0) | Q(amount_off_minor=0),
                name="percent_or_amount",
                violation_error_message="Give a percentage or an amount, not both.",
            )
        ]

    def __str__(self) -> str:
        return self.name


class Code(models.Model):
    # A member has a code for each show. No typed code has a dash, so no one can enter these.
    OF_A_MEMBER = "M-"

    promotion = models.ForeignKey(Promotion, models.CASCADE, related_name="codes")
    # As `bookings.models.base.plain_code` leaves it.
    text = models.CharField(max_length=40, unique=True)
    # How many tickets it may be used for. None for no limit.
    counter = models.OneToOneField(Counter, models.PROTECT, null=True, blank=True, related_name="code")

    def __str__(self) -> str:
        return self.promotion.name if self.is_membership else self.text

    @property
    def is_membership(self) -> bool:
        return self.text.startswith(self.OF_A_MEMBER)


class Extra(models.Model):
    """Something sold with tickets, such as parking or a shirt. Its stock is shared by all its shows."""

    name = models.CharField(max_length=100)
    description = models.CharField(max_length=300, blank=True)
    shows = models.ManyToManyField(Show, blank=True, related_name="extras")
    currency = models.CharField(max_length=3, default="EUR", validators=[validate_currency])
    tax_rate = TaxRateField(
        "tax rate (%)",
        default=Decimal(0),
        validators=[MinValueValidator(0), MaxValueValidator(100)],
    )
    max_per_booking = models.PositiveSmallIntegerField(
        default=10, validators=[MinValueValidator(1), MaxValueValidator(100)]
    )
    version = models.PositiveIntegerField(default=1, editable=False)

    class Meta:
        ordering = ["name"]

    def __str__(self) -> str:
        return self.name


class Variant(models.Model):
    """One size or kind of an extra. An extra with no choice has one variant with no name."""

    extra = models.ForeignKey(Extra, models.CASCADE, related_name="variants")
    name = models.CharField(max_length=60, blank=True)
    price_minor = models.PositiveBigIntegerField()
    # None for no limit.
    counter = models.OneToOneField(Counter, models.PROTECT, null=True, blank=True, related_name="variant")

    class Meta:
        ordering = ["id"]
        constraints = [models.UniqueConstraint(fields=["extra", "name"], name="one_variant_per_name")]

    def __str__(self) -> str:
        return f"{self.extra.name}, {self.name}" if self.name else self.extra.name


class ExtraLine(models.Model):
    """One unit of an extra in a booking, at the price of that moment."""

    booking = models.ForeignKey("Booking", models.PROTECT, related_name="extra_lines")
    variant = models.ForeignKey(Variant, models.PROTECT, related_name="lines")
    price_minor = models.PositiveBigIntegerField()
    tax_rate = TaxRateField()
    tax_minor = models.PositiveBigIntegerField()
    refunded = models.BooleanField(default=False)
    refunded_at = models.DateTimeField(null=True, blank=True)

    class Meta:
        ordering = ["id"]
        indexes = [only_where_set("refunded_at", name="extra_by_refund")]

    def __str__(self) -> str:
        return str(self.variant)


class GiftCard(models.Model):
    """A gift card, or credit. The balance is always the sum of the entries."""

    # One from a previous system may be longer than ours.
    code = models.CharField(max_length=40, default=new_gift_code, editable=False)
    currency = models.CharField(max_length=3, default="EUR", validators=[validate_currency])
    balance_minor = models.BigIntegerField(default=0, editable=False)
    # Personal data.
    note = models.CharField(max_length=200, blank=True, help_text="Who it is for, or why it was given.")
    # Whose account shows it.
    customer = models.ForeignKey("Customer", models.PROTECT, null=True, related_name="cards", editable=False)
    created_at = models.DateTimeField(db_default=Now(), editable=False)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["code"], name="gift_code_is_random"),
            models.CheckConstraint(condition=Q(balance_minor__gte=0), name="no_balance_below_zero"),
        ]

    def __str__(self) -> str:
        return f"…{self.code[-4:]}"

    @property
    def printed_code(self) -> str:
        return in_fours(self.code)


class GiftEntry(models.Model):
    class Kind(models.TextChoices):
        ISSUED = "issued"
        ADJUSTED = "adjusted"
        BOUGHT = "bought"
        IMPORTED = "imported", "From the previous system"
        # The money that bought it has gone back, or has come again after a dispute.
        PURCHASE_BACK = "purchase_back", "Purchase refunded"
        COMPENSATION = "compensation"
        RESALE = "resale", "Credit for a resold ticket"
        RESERVED = "reserved", "Used for a booking"
        RETURNED = "returned", "Returned from a hold"
        REFUNDED = "refunded"

    class Method(models.TextChoices):
        CASH = "cash"
        TERMINAL = "terminal", "Card terminal"

    card = models.ForeignKey(GiftCard, models.PROTECT, related_name="entries")
    kind = models.CharField(max_length=14, choices=Kind)
    amount_minor = models.BigIntegerField()
    booking = models.ForeignKey("Booking", models.PROTECT, null=True, related_name="gift_entries")
    staff = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.PROTECT, null=True, related_name="+", db_index=False
    )
    # How `staff` took the amount at the counter or, below zero, handed it back. Empty if no money moved.
    method = models.CharField(max_length=12, choices=Method, blank=True, default="", db_default="")
    # The form that asked for it, so that sending the form twice gives once.
    nonce = models.CharField(max_length=64, blank=True)
    at = models.DateTimeField(db_default=Now())

    class Meta:
        ordering = ["id"]
        verbose_name_plural = "entries"
        constraints = [
            models.UniqueConstraint(fields=["nonce"], condition=~Q(nonce=""), name="one_entry_per_form"),
            models.CheckConstraint(
                condition=Q(method="") | Q(staff__isnull=False, kind__in=["issued", "adjusted"]),
                name="gift_money_has_a_till",
            ),
        ]

    def __str__(self) -> str:
        return self.get_kind_display()


class GiftUse(models.Model):
    """How much of a booking a card is to pay. It outlives the hold, for a late payment to take again."""

    booking = models.ForeignKey("Booking", models.PROTECT, related_name="gift_uses", db_index=False)
    card = models.ForeignKey(GiftCard, models.PROTECT, related_name="uses")
    amount_minor = models.PositiveBigIntegerField()

    class Meta:
        ordering = ["id"]
        constraints = [models.UniqueConstraint(fields=["booking", "card"], name="one_use_per_card")]

    def __str__(self) -> str:
        return str(self.card)

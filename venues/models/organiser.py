"""Who runs the site. There is one row, made when staff first open it."""

from decimal import Decimal

from django.contrib.postgres.fields import ArrayField
from django.core.validators import MaxValueValidator, MinValueValidator, RegexValidator
from django.db import models
from django.db.models import Q
from django.urls import reverse

from venues.models.fields import TaxRateField
from venues.money import validate_currency

ONLY_ROW = 1
DEFAULT_ACCENT = "#a3203a"
# About thirty printed pages. Every process keeps these texts in memory.
MAX_TEXT_CHARACTERS = 100_000
# Erasing cannot be undone, and the first week is when a show's refunds and questions come.
MIN_RETENTION_DAYS = 7
MAX_RETENTION_DAYS = 100 * 365
# The longest that common tax laws ask for.
INVOICE_YEARS = 10
_PLAIN_TEXT = "Plain text. An empty line starts a new paragraph, and a line that starts with # is a heading."


class OrganiserSettings(models.Model):
    id = models.PositiveSmallIntegerField(primary_key=True, default=ONLY_ROW, editable=False)
    name = models.CharField(max_length=80, blank=True)
    # A PNG from `venues.logos`, or empty.
    logo = models.BinaryField(default=b"")
    accent = models.CharField(
        "accent colour",
        max_length=7,
        default=DEFAULT_ACCENT,
        validators=[RegexValidator(r"\A#[0-9a-fA-F]{6}\Z", "Write the colour like #1f6f8b.")],
        help_text="It is made darker on light pages, and lighter on dark ones, as far as reading needs.",
    )
    email = models.EmailField("e-mail", blank=True, help_text="Replies to the site's mail go here.")
    phone = models.CharField(max_length=40, blank=True)
    address = models.CharField(
        max_length=300, blank=True, help_text="On one line. Add a tax number if receipts need one."
    )
    # As `venues.websites` reads them.
    websites = models.TextField(
        max_length=3000,
        blank=True,
        default="",
        db_default="",
        help_text="Where you use the widget, one to a line, such as https://www.example.org. Buyers who come "
        "from one of these get a link back to it.",
    )
    terms = models.TextField(max_length=MAX_TEXT_CHARACTERS, blank=True, help_text=_PLAIN_TEXT)
    privacy = models.TextField(
        "privacy notice", max_length=MAX_TEXT_CHARACTERS, blank=True, help_text=_PLAIN_TEXT
    )
    retention_days = models.PositiveIntegerField(
        "erase after (days)",
        null=True,
        blank=True,
        validators=[MinValueValidator(MIN_RETENTION_DAYS), MaxValueValidator(MAX_RETENTION_DAYS)],
        help_text="Buyers' names and addresses are erased this long after their show ends. Past shows are "
        "erased as soon as you save, and it cannot be undone. Leave empty to keep them.",
    )
    # Smallest first. With none, gift cards are not sold online.
    gift_card_amounts_minor = ArrayField(
        models.PositiveBigIntegerField(), default=list, db_default=[], blank=True, editable=False
    )
    gift_card_currency = models.CharField(
        "currency", max_length=3, default="EUR", db_default="EUR", validators=[validate_currency]
    )
    news_wording = models.CharField(
        "consent to news",
        max_length=300,
        blank=True,
        default="",
        db_default="",
        help_text="The words beside an empty tick box at checkout, such as “Send me news of coming shows by "
        "e-mail.” Leave empty to ask no one.",
    )
    invoice_prefix = models.CharField(
        "before each number",
        max_length=12,
        blank=True,
        default="",
        db_default="",
        validators=[RegexValidator(r"\A[A-Za-z0-9/_-]*\Z", "Use only letters, digits, / and -.")],
        help_text="Such as T-, to tell these invoices from your others.",
    )
    invoice_footer = models.TextField(
        "at the foot",
        max_length=600,
        blank=True,
        default="",
        db_default="",
        help_text="Your bank account, and any tax or register numbers.",
    )
    invoice_years = models.PositiveSmallIntegerField(
        "keep for (years)",
        default=INVOICE_YEARS,
        db_default=INVOICE_YEARS,
        validators=[MinValueValidator(1), MaxValueValidator(100)],
        help_text="An invoice keeps its buyer's name and address this long after the end of its year, even "
        "if they are erased.",
    )
    offline_door = models.BooleanField(
        "doors work offline",
        default=True,
        db_default=True,
        help_text="Each door's phone keeps the show's names and places, and decides by itself when the "
        "connection fails. Two such phones can admit the same ticket, which is reported afterwards.",
    )
    # Also goes up when a fund or a membership changes: each process keeps those with its copy of this row.
    version = models.PositiveIntegerField(default=1, editable=False)

    class Meta:
        verbose_name = "organiser"
        verbose_name_plural = "settings"
        default_permissions = ("view", "change")
        constraints = [models.CheckConstraint(condition=Q(id=ONLY_ROW), name="one_organiser")]

    def __str__(self) -> str:
        return self.name or "Settings"


class Fund(models.Model):
    """What a donation is for."""

    name = models.CharField(max_length=100)
    slug = models.SlugField(max_length=120, unique=True, editable=False)
    text = models.TextField(max_length=5000, blank=True, help_text="What the money does. Plain text.")
    currency = models.CharField(max_length=3, default="EUR", validators=[validate_currency])
    suggestions_minor = ArrayField(models.PositiveBigIntegerField(), default=list, blank=True, editable=False)
    is_open = models.BooleanField("takes donations", default=True)
    at_checkout = models.BooleanField(
        "offered at checkout", default=True, help_text="Beside the Pay button, and never ticked in advance."
    )
    version = models.PositiveIntegerField(default=1, editable=False)

    class Meta:
        ordering = ["id"]

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("donate", args=[self.slug])


class MembershipPlan(models.Model):
    """A kind of membership: what it costs, how long it lasts and what it gives."""

    name = models.CharField(max_length=100)
    text = models.TextField(max_length=2000, blank=True, help_text="What else members get. Plain text.")
    currency = models.CharField(max_length=3, default="EUR", validators=[validate_currency])
    price_minor = models.PositiveBigIntegerField(editable=False)
    tax_rate = TaxRateField(
        "tax rate (%)", default=Decimal(0), validators=[MinValueValidator(0), MaxValueValidator(100)]
    )
    months = models.PositiveSmallIntegerField(
        "lasts (months)", default=12, validators=[MinValueValidator(1), MaxValueValidator(1200)]
    )
    percent_off = models.DecimalField(
        max_digits=5,
        decimal_places=2,
        default=Decimal(0),
        validators=[MinValueValidator(0), MaxValueValidator(100)],
    )
    early_days = models.PositiveSmallIntegerField(
        "books early by (days)",
        default=0,
        validators=[MaxValueValidator(365)],
        help_text="Members may book this long before a show's sale opens.",
    )
    tickets_per_show = models.PositiveSmallIntegerField(
        default=2,
        validators=[MinValueValidator(1), MaxValueValidator(100)],
        help_text="How many get the discount, and can be booked early.",
    )
    is_open = models.BooleanField("on sale", default=True, help_text="Members keep what they have bought.")
    version = models.PositiveIntegerField(default=1, editable=False)

    class Meta:
        ordering = ["id"]
        verbose_name = "membership"

    def __str__(self) -> str:
        return self.name

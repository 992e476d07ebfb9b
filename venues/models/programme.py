"""What is on: productions, their shows and prices."""

import secrets
from decimal import Decimal
from functools import lru_cache

from django.contrib.postgres.constraints import ExclusionConstraint
from django.contrib.postgres.fields import DateTimeRangeField, RangeOperators
from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models
from django.db.models import F, Func, Q
from django.urls import reverse

from venues.models.fields import TaxRateField, change_stamp
from venues.models.halls import MAX_PLACES, Venue, Zone
from venues.money import validate_currency
from venues.times import format_span

# Payment providers take at most 100 lines, and a claim locks this many rows at once.
MAX_TICKETS_PER_BOOKING = 100
MAX_HOLD_SECONDS = 12 * 3600
MAX_REMINDER_HOURS = 30 * 24


class Picture(models.Model):
    """Kept in the database, so that every machine and every backup has it."""

    digest = models.CharField(max_length=64, primary_key=True)
    content_type = models.CharField(max_length=40)
    content = models.BinaryField()

    def __str__(self) -> str:
        return self.digest


class _OwnProductions(models.Manager["Production"]):
    """A series keeps its title, text and picture in a production that is listed nowhere."""

    def get_queryset(self) -> models.QuerySet["Production"]:
        return super().get_queryset().exclude(shows__is_series=True)


def random_slug() -> str:
    """For a production that has no page of its own, or is not named yet."""
    return secrets.token_hex(6)


class Production(models.Model):
    title = models.CharField(max_length=200)
    slug = models.SlugField("web address", max_length=120, unique=True, default=random_slug)
    summary = models.CharField(max_length=300, blank=True, help_text="One line for the programme page.")
    text = models.TextField(
        blank=True, help_text="Markdown: *italic*, **bold**, # Heading, - list, [link](https://example.org)."
    )
    picture = models.ForeignKey(Picture, models.SET_NULL, null=True, blank=True, editable=False)
    reminder_hours = models.PositiveSmallIntegerField(
        "remind (hours before)",
        null=True,
        blank=True,
        validators=[MinValueValidator(1), MaxValueValidator(MAX_REMINDER_HOURS)],
        help_text="Everyone with a ticket gets one mail before each show. Leave empty for none.",
    )
    reminder_text = models.TextField(
        "what the reminder adds",
        max_length=5000,
        blank=True,
        db_default="",
        default="",
        help_text="Such as when the doors open. Plain text.",
    )
    version = models.PositiveIntegerField(default=1, editable=False)
    changed_at = change_stamp()

    objects = _OwnProductions()

    class Meta:
        ordering = ["title"]

    def __str__(self) -> str:
        return self.title

    def get_absolute_url(self) -> str:
        return reverse("production", args=[self.slug])


class Label(models.Model):
    """What sets some dates apart from the rest of a run."""

    name = models.CharField(max_length=40, unique=True, help_text="Preview, Captioned, Relaxed…")
    description = models.CharField(
        max_length=200, blank=True, help_text="What it means. Buyers read it beside the dates."
    )
    version = models.PositiveIntegerField(default=1, editable=False)
    changed_at = change_stamp()

    class Meta:
        ordering = ["name"]

    def __str__(self) -> str:
        return self.name


class Period(Func):
    """The half-open range [start, end), so that one show may start as another ends."""

    function = "TSTZRANGE"
    output_field = DateTimeRangeField()


@lru_cache(maxsize=256)
def _path_of(slug: str, is_series: bool) -> str:
    """Most requests in a rush need it, and reversing is slow."""
    return reverse("series" if is_series else "show", args=[slug])


class _Performances(models.Manager["Show"]):
    def get_queryset(self) -> models.QuerySet["Show"]:
        return super().get_queryset().filter(is_series=False)


class Show(models.Model):
    class Status(models.TextChoices):
        DRAFT = "draft"
        PUBLISHED = "published"
        CANCELLED = "cancelled"

    class Resale(models.TextChoices):
        OFF = "", "No"
        SOLD_OUT = "sold_out", "Once it is sold out"
        ALWAYS = "always", "Always"

    production = models.ForeignKey(Production, models.PROTECT, related_name="shows")
    venue = models.ForeignKey(Venue, models.PROTECT, related_name="shows")
    slug = models.SlugField(max_length=120, unique=True)
    status = models.CharField(max_length=12, choices=Status, default=Status.DRAFT, editable=False)
    starts_at = models.DateTimeField("starts")
    ends_at = models.DateTimeField("ends")
    sale_opens_at = models.DateTimeField(
        "sale opens", null=True, blank=True, help_text="Leave empty to sell as soon as it is published."
    )
    sale_closes_at = models.DateTimeField(
        "sale closes", null=True, blank=True, help_text="Leave empty to sell until the show starts."
    )
    currency = models.CharField(max_length=3, default="EUR", validators=[validate_currency])
    tax_rate = TaxRateField(
        "tax rate (%)",
        default=Decimal(0),
        validators=[MinValueValidator(0), MaxValueValidator(100)],
        help_text="Included in the prices.",
    )
    hold_seconds = models.PositiveIntegerField(
        "hold time (seconds)",
        default=600,
        validators=[MinValueValidator(1), MaxValueValidator(MAX_HOLD_SECONDS)],
        help_text="How long chosen places are kept while the buyer pays.",
    )
    max_tickets = models.PositiveSmallIntegerField(
        "tickets per booking",
        default=10,
        validators=[MinValueValidator(1), MaxValueValidator(MAX_TICKETS_PER_BOOKING)],
    )
    max_per_person = models.PositiveSmallIntegerField(
        "tickets per person",
        null=True,
        blank=True,
        validators=[MinValueValidator(1)],
        help_text="Across bookings, counted by browser, e-mail address and card. Leave empty for no limit.",
    )
    max_holds_per_address = models.PositiveIntegerField(
        "holds per network address",
        null=True,
        blank=True,
        default=100,
        validators=[MinValueValidator(1)],
        help_text="At one time. A school or a mobile network can be one address. Leave empty for no limit.",
    )
    queue_capacity = models.PositiveIntegerField(
        "buyers shopping at once",
        null=True,
        blank=True,
        validators=[MinValueValidator(1), MaxValueValidator(MAX_PLACES)],
        help_text="Others wait in a queue. Leave empty for no waiting room.",
    )
    queue_per_minute = models.PositiveIntegerField(
        "buyers let in per minute",
        null=True,
        blank=True,
        validators=[MinValueValidator(1)],
        help_text="Leave empty to let them in as fast as there is room.",
    )
    queue_paused = models.BooleanField("let no one in for now", default=False)
    queue_proof_of_work = models.BooleanField(
        "proof of work before joining",
        default=False,
        help_text="Makes joining thousands of times costly for a bot. Buyers then need JavaScript.",
    )
    ordered_allocation = models.BooleanField(
        default=False,
        help_text="No seat map: requests get the best places left, strictly in order of arrival.",
    )
    avoid_single_seats = models.BooleanField(
        default=False,
        help_text="Refuse a choice that leaves one seat on its own, unless there is no other way.",
    )
    offer_minutes = models.PositiveIntegerField(
        "waitlist offers last (minutes)",
        null=True,
        blank=True,
        default=240,
        validators=[MinValueValidator(1), MaxValueValidator(7 * 24 * 60)],
        help_text="Leave empty for no waitlist.",
    )
    cancel_until_hours = models.PositiveSmallIntegerField(
        "buyers may cancel until (hours before)",
        null=True,
        blank=True,
        help_text="They get a full refund. Leave empty if only staff may cancel.",
    )
    resale = models.CharField(
        "buyers may resell",
        max_length=8,
        choices=Resale,
        blank=True,
        default=Resale.OFF,
        db_default=Resale.OFF,
        help_text="Their place goes on sale here at your price, and they are paid back once it is sold.",
    )
    resale_fee_percent = models.PositiveSmallIntegerField(
        "resale fee (%)",
        null=True,
        blank=True,
        validators=[MaxValueValidator(100)],
        help_text="Of what the seller paid. You keep it if the ticket is resold. Leave empty for no fee.",
    )
    labels = models.ManyToManyField(Label, blank=True, related_name="shows")
    # The list's prices are copied to the show whenever they change, unless it has been given its own.
    price_list = models.ForeignKey("PriceList", models.SET_NULL, null=True, blank=True, related_name="shows")
    has_own_prices = models.BooleanField(default=False, db_default=False, editable=False)
    group_size = models.PositiveSmallIntegerField(
        "group discount from (tickets)",
        null=True,
        blank=True,
        validators=[MinValueValidator(2), MaxValueValidator(MAX_TICKETS_PER_BOOKING)],
        help_text="In one booking. Free tickets do not count. Leave empty for no group discount.",
    )
    group_percent = models.PositiveSmallIntegerField(
        "group discount (%)", null=True, blank=True, validators=[MinValueValidator(1), MaxValueValidator(100)]
    )
    # Goes up when the show is moved, so that calendars replace the entry that they have.
    schedule_version = models.PositiveIntegerField(default=0, editable=False)
    # Goes up when anything else on its tickets changes, such as the title. With both at zero, pages look
    # for no changes.
    details_version = models.PositiveIntegerField(default=0, db_default=0, editable=False)
    # Goes up with every edit of the show or its prices. Staff forms and claims both check it.
    version = models.PositiveIntegerField(default=1, editable=False)
    # Goes up when the show's places are made or changed.
    stock_version = models.PositiveIntegerField(default=0, editable=False)
    changed_at = change_stamp()

    # The row of a `Series`. It has a sale as a show has, but no places and no bookings.
    is_series = models.BooleanField(default=False, db_default=False, editable=False)

    objects = _Performances()
    with_series = models.Manager["Show"]()

    class Meta:
        ordering = ["starts_at", "id"]
        constraints = [
            models.CheckConstraint(
                condition=Q(ends_at__gt=F("starts_at")),
                name="show_ends_after_it_starts",
                violation_error_message="The show must end after it starts.",
            ),
            models.CheckConstraint(
                condition=Q(sale_closes_at__gt=F("sale_opens_at")),
                name="sale_closes_after_it_opens",
                violation_error_message="The sale must close after it opens.",
            ),
            models.CheckConstraint(
                condition=Q(group_size=None, group_percent=None)
                | Q(group_size__isnull=False, group_percent__isnull=False),
                name="group_discount_is_whole",
                violation_error_message="A group discount needs both a number of tickets and a percentage.",
            ),
            ExclusionConstraint(
                name="one_show_at_a_time",
                expressions=[
                    ("venue", RangeOperators.EQUAL),
                    (Period("starts_at", "ends_at"), RangeOperators.OVERLAPS),
                ],
                condition=~Q(status="cancelled") & Q(is_series=False),
                violation_error_message="The venue has another show at that time.",
            ),
        ]

    def __str__(self) -> str:
        return f"{self.production.title}, {self.when}"

    def get_absolute_url(self) -> str:
        return _path_of(self.slug, self.is_series)

    @property
    def when(self) -> str:
        return format_span(self.starts_at, self.ends_at, self.venue.timezone)


class TicketType(models.Model):
    name = models.CharField(max_length=60, unique=True, help_text="Adult, Child, Student…")
    position = models.PositiveSmallIntegerField(
        default=0, help_text="Lower comes first. Buyers get the first type unless they choose another."
    )
    needs_code = models.BooleanField(
        default=False, help_text="Sold only at the box office, or with a code that unlocks it."
    )
    is_flexible = models.BooleanField(
        "pay what you want",
        default=False,
        db_default=False,
        help_text="Its price is the least that buyers may pay, and they can choose to pay more.",
    )
    version = models.PositiveIntegerField(default=1, editable=False)
    changed_at = change_stamp()

    class Meta:
        ordering = ["position", "id"]

    def __str__(self) -> str:
        return self.name


class StandingRoom(models.Model):
    """A standing zone's capacity for one show, where it differs from the venue's."""

    show = models.ForeignKey(Show, models.CASCADE, related_name="standing_rooms")
    zone = models.ForeignKey(Zone, models.PROTECT, related_name="+")
    capacity = models.PositiveIntegerField(validators=[MaxValueValidator(MAX_PLACES)])
    # Places sold beyond the capacity, and the credit that comes with the refund of one that finds no room.
    allowance = models.PositiveIntegerField(default=0, db_default=0)
    compensation_minor = models.PositiveBigIntegerField(default=0, db_default=0)
    volunteers_asked = models.BooleanField(default=False, db_default=False)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["show", "zone"], name="one_capacity_per_zone"),
            models.CheckConstraint(
                condition=Q(allowance=0) | Q(compensation_minor__gt=0), name="no_overselling_without_a_remedy"
            ),
        ]

    def __str__(self) -> str:
        return f"{self.zone}: {self.capacity}"

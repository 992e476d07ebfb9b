"""What is on: productions, their shows and prices."""

from decimal import Decimal
from functools import lru_cache

from django.contrib.postgres.constraints import ExclusionConstraint
from django.contrib.postgres.fields import DateTimeRangeField, RangeOperators
from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models
from django.db.models import F, Func, Q
from django.urls import reverse

from venues.models.fields import TaxRateField
from venues.models.halls import MAX_PLACES, Venue, Zone
from venues.money import validate_currency
from venues.times import format_span

# Payment providers take at most 100 lines, and a claim locks this many rows at once.
MAX_TICKETS_PER_BOOKING = 100
MAX_HOLD_SECONDS = 12 * 3600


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


class Production(models.Model):
    title = models.CharField(max_length=200)
    summary = models.CharField(max_length=300, blank=True, help_text="One line for the programme page.")
    text = models.TextField(blank=True, help_text="Plain text. An empty line starts a new paragraph.")
    picture = models.ForeignKey(Picture, models.SET_NULL, null=True, blank=True, editable=False)
    version = models.PositiveIntegerField(default=1, editable=False)

    objects = _OwnProductions()

    class Meta:
        ordering = ["title"]

    def __str__(self) -> str:
        return self.title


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
    # Goes up when the show is moved, so that calendars replace the entry that they have.
    schedule_version = models.PositiveIntegerField(default=0, editable=False)
    # Goes up when anything else on its tickets changes, such as the title. With both at zero, pages look
    # for no changes.
    details_version = models.PositiveIntegerField(default=0, db_default=0, editable=False)
    # Goes up with every edit of the show or its prices. Staff forms and claims both check it.
    version = models.PositiveIntegerField(default=1, editable=False)
    # Goes up when the show's places are made or changed.
    stock_version = models.PositiveIntegerField(default=0, editable=False)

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
    version = models.PositiveIntegerField(default=1, editable=False)

    class Meta:
        ordering = ["position", "id"]

    def __str__(self) -> str:
        return self.name


class Price(models.Model):
    """What one ticket costs, fee and tax included. A zone with no price is not sold for that show."""

    show = models.ForeignKey(Show, models.CASCADE, related_name="prices")
    zone = models.ForeignKey(Zone, models.PROTECT, related_name="prices")
    ticket_type = models.ForeignKey(TicketType, models.PROTECT, related_name="prices")
    amount_minor = models.PositiveBigIntegerField()
    fee_minor = models.PositiveBigIntegerField(default=0)

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["show", "zone", "ticket_type"],
                name="one_price_per_zone_and_type",
                violation_error_message="This zone already has a price for this ticket type.",
            ),
            models.CheckConstraint(
                condition=Q(fee_minor__lte=F("amount_minor")),
                name="fee_is_inside_the_price",
                violation_error_message="The fee is part of the price, so it cannot be larger.",
            ),
        ]

    def __str__(self) -> str:
        return f"{self.zone}, {self.ticket_type}"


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

"""Where shows happen: venues, their sections, price zones and seats."""

from django.core.validators import MaxValueValidator, RegexValidator
from django.db import models
from django.db.models import Q
from django.db.models.functions import Lower
from django.utils.translation import gettext as _

from venues.models.fields import change_stamp
from venues.times import validate_timezone

# Each place is a row per show. This is more than the largest stadium holds.
MAX_PLACES = 150_000


class Venue(models.Model):
    name = models.CharField(max_length=200)
    address = models.CharField(max_length=300, blank=True)
    timezone = models.CharField("time zone", max_length=64, default="UTC", validators=[validate_timezone])
    # The stage, walls and labels, as the fields of `venues.plans.plan.Shape`.
    shapes = models.JSONField(default=list, blank=True, editable=False)
    # Goes up whenever seats, zones or shapes change. Cached geometry is keyed on it.
    plan_version = models.PositiveIntegerField(default=1, editable=False)
    version = models.PositiveIntegerField(default=1, editable=False)
    changed_at = change_stamp()

    class Meta:
        ordering = ["name"]
        constraints = [
            models.UniqueConstraint(
                Lower("name"),
                name="venue_name_is_unique",
                violation_error_message="There is already a venue with this name.",
            )
        ]

    def __str__(self) -> str:
        return self.name


class Section(models.Model):
    """A part of the hall that is printed on the ticket: Stalls, Balcony, Block 114."""

    venue = models.ForeignKey(Venue, models.CASCADE, related_name="sections")
    name = models.CharField(max_length=100)

    class Meta:
        ordering = ["id"]
        constraints = [models.UniqueConstraint(fields=["venue", "name"], name="one_section_per_name")]

    def __str__(self) -> str:
        return self.name


class Zone(models.Model):
    """Places that cost the same: a set of seats, or standing room."""

    venue = models.ForeignKey(Venue, models.CASCADE, related_name="zones")
    name = models.CharField(max_length=100)
    colour = models.CharField(
        max_length=7,
        default="#3b7dd8",
        validators=[RegexValidator(r"\A#[0-9a-fA-F]{6}\Z", "Give a colour such as #3b7dd8.")],
    )
    standing_capacity = models.PositiveIntegerField(
        null=True,
        blank=True,
        validators=[MaxValueValidator(MAX_PLACES)],
        help_text="How many people may stand here. Leave empty for a zone of seats.",
    )
    for_sale = models.BooleanField(default=True, help_text="Untick for house seats and the like.")

    class Meta:
        ordering = ["id"]
        constraints = [models.UniqueConstraint(fields=["venue", "name"], name="one_zone_per_name")]

    def __str__(self) -> str:
        return self.name

    @property
    def is_standing(self) -> bool:
        return self.standing_capacity is not None


class Seat(models.Model):
    class Access(models.TextChoices):
        ORDINARY = "", "Ordinary"
        WHEELCHAIR = "wheelchair", "Wheelchair space"
        COMPANION = "companion", "Companion seat"

    section = models.ForeignKey(Section, models.CASCADE, related_name="seats", db_index=False)
    zone = models.ForeignKey(Zone, models.RESTRICT, related_name="seats")
    row = models.CharField(max_length=30, blank=True)
    number = models.CharField(max_length=30)
    # The plan's own wording, such as "Table 4", in place of "Row 4".
    row_label = models.CharField(max_length=100, blank=True)
    seat_label = models.CharField(max_length=100, blank=True)
    x = models.FloatField()
    y = models.FloatField()
    access = models.CharField(max_length=12, choices=Access, blank=True)
    restricted_view = models.BooleanField(default=False)
    # Worked out from the positions when a plan is stored: see `venues.plans.plan.PlanSeat`.
    sequence = models.PositiveIntegerField(default=0)
    run = models.PositiveIntegerField(default=0)
    distance = models.FloatField(default=0)
    # A seat that left the plan stays in the table, because old bookings name it.
    retired = models.BooleanField(default=False)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["section", "row", "number"], name="one_seat_per_row_and_number"),
            models.CheckConstraint(condition=~Q(number=""), name="seat_has_a_number"),
        ]

    def __str__(self) -> str:
        return seat_name(self.section.name, self.row, self.number, self.row_label, self.seat_label)


def seat_name(section: str, row: str, number: str, row_label: str = "", seat_label: str = "") -> str:
    """Section, row and number together: none of them alone identifies a seat."""
    row_name = row_label or (_("Row %s") % row if row else "")
    return ", ".join(part for part in (section, row_name, seat_label or _("Seat %s") % number) if part)

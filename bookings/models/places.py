"""The stock, one row per place and show, and the tickets that stand on it."""

from django.db import models
from django.db.models import F, Q
from django.db.models.functions import Lower, Now

from bookings.models.base import by_time, in_fours, new_ticket_code, only_where_set
from bookings.models.bookings import Booking, Line
from venues.models import Seat, Show, Zone
from venues.models.fields import change_stamp

# Of the free places in each zone: the house's own first, then those for resale in the order listed.
SELLING_ORDER = (F("zone_id"), F("resale_id").asc(nulls_first=True), F("id"))


class Place(models.Model):
    class Status(models.TextChoices):
        FREE = "free"
        HELD = "held"
        SOLD = "sold"
        BLOCKED = "blocked"

    class Block(models.TextChoices):
        HOUSE = "house"
        PRESS = "press"
        BROKEN = "broken"
        KEPT_OFF = "kept_off", "Refunded and kept off sale"
        WITHDRAWN = "withdrawn", "No longer in the plan"

    show = models.ForeignKey(Show, models.PROTECT, related_name="places", db_index=False)
    zone = models.ForeignKey(Zone, models.PROTECT, related_name="+", db_index=False)
    seat = models.ForeignKey(Seat, models.PROTECT, null=True, related_name="+", db_index=False)
    status = models.CharField(max_length=8, choices=Status, default=Status.FREE)
    booking = models.ForeignKey(Booking, models.PROTECT, null=True, related_name="places", db_index=False)
    # A seat that staff hold keeps its block until it is sold, and returns to it if the hold ends.
    block = models.CharField(max_length=12, choices=Block, blank=True)
    # A place whose ticket is listed for resale is free or held like any other, though that ticket is valid.
    resale = models.ForeignKey("Resale", models.PROTECT, null=True, related_name="+", db_index=False)

    # Someone has a ticket for it, or holds it.
    TAKEN = Q(booking__isnull=False) | Q(resale__isnull=False)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["show", "seat"], name="one_place_per_show_and_seat"),
            models.CheckConstraint(
                condition=Q(status="free", booking__isnull=True, block="")
                | (Q(status="held", booking__isnull=False) & ~Q(block="withdrawn"))
                | Q(status="sold", booking__isnull=False, block="")
                | (Q(status="blocked", booking__isnull=True) & ~Q(block="")),
                name="place_status_matches_owner",
            ),
            models.CheckConstraint(
                condition=Q(resale__isnull=True) | Q(status__in=["free", "held"], block=""),
                name="listed_place_is_for_sale",
            ),
        ]
        indexes = [
            models.Index("show", *SELLING_ORDER, condition=Q(status="free"), name="free_places"),
            models.Index(fields=["booking"], condition=Q(booking__isnull=False), name="place_by_booking"),
        ]

    def __str__(self) -> str:
        return str(self.seat or self.zone)

    @property
    def whose(self) -> str:
        """For staff, of a place that is taken."""
        if self.resale:
            return f"listed for resale by booking {self.resale.ticket.booking}"
        return f"{self.status} in booking {self.booking}"


class Ticket(models.Model):
    class Status(models.TextChoices):
        VALID = "valid"
        REFUNDED = "refunded"
        # By another ticket for the same line: passed on, taken back or moved.
        REPLACED = "replaced"
        # For a ticket of another booking.
        EXCHANGED = "exchanged"

    booking = models.ForeignKey(Booking, models.PROTECT, related_name="tickets")
    line = models.ForeignKey(Line, models.PROTECT, related_name="tickets")
    place = models.ForeignKey(Place, models.PROTECT, related_name="tickets", db_index=False)
    code = models.CharField(max_length=12, default=new_ticket_code, editable=False)
    status = models.CharField(max_length=10, choices=Status, default=Status.VALID)
    issued_at = models.DateTimeField(db_default=Now())
    # When it was refunded or exchanged, which is the day that reports take its price off.
    voided_at = models.DateTimeField(null=True, blank=True)

    # Set when the buyer has passed the ticket on. The holder reaches it by `holder_token`.
    holder_name = models.CharField(max_length=200, blank=True)
    holder_email = models.EmailField(blank=True)
    holder_token = models.CharField(max_length=32, blank=True, editable=False)

    admitted_at = models.DateTimeField(null=True, blank=True)
    changed_at = change_stamp()

    class Meta:
        ordering = ["line_id", "id"]
        constraints = [
            models.UniqueConstraint(fields=["code"], name="ticket_code_is_random"),
            models.UniqueConstraint(
                fields=["holder_token"], condition=~Q(holder_token=""), name="holder_token_is_random"
            ),
            models.UniqueConstraint(
                fields=["place"], condition=Q(status="valid"), name="one_valid_ticket_per_place"
            ),
            models.UniqueConstraint(
                fields=["line"], condition=Q(status="valid"), name="one_valid_ticket_per_line"
            ),
            models.CheckConstraint(
                condition=Q(status__in=["valid", "refunded", "replaced", "exchanged"]),
                name="ticket_status_is_known",
            ),
        ]
        indexes = [
            models.Index(Lower("holder_email"), condition=~Q(holder_email=""), name="ticket_by_holder"),
            by_time("changed_at", name="ticket_by_change"),
            only_where_set("voided_at", name="ticket_by_voiding"),
        ]

    def __str__(self) -> str:
        return str(self.line)

    @property
    def is_on_season_ticket(self) -> bool:
        return bool(self.line.season_ticket_id) and not self.holder_token

    @property
    def door_code(self) -> str:
        """A subscriber never sees a night's own code, so replacing the season ticket's shuts out a finder."""
        season_ticket = self.line.season_ticket if self.is_on_season_ticket else None
        return season_ticket.code if season_ticket else self.code

    @property
    def printed_code(self) -> str:
        return in_fours(self.door_code)


class PlannedBlock(models.Model):
    """A draft has no places yet. Publishing it blocks these seats, and deletes the rows."""

    show = models.ForeignKey(Show, models.CASCADE, related_name="planned_blocks", db_index=False)
    seat = models.ForeignKey(Seat, models.CASCADE, related_name="+", db_index=False)
    block = models.CharField(max_length=12, choices=Place.Block)

    class Meta:
        default_permissions = ()
        constraints = [models.UniqueConstraint(fields=["show", "seat"], name="one_planned_block_per_seat")]

    def __str__(self) -> str:
        return str(self.seat)

"""What happened at the door, and what was done for those who found no room."""

from django.conf import settings
from django.db import models
from django.db.models import Q
from django.db.models.functions import Now

from bookings.models.addons import GiftCard
from bookings.models.bookings import Line
from bookings.models.places import Ticket
from venues.models import Show


class Scan(models.Model):
    """One question from a door, and its answer. What was scanned is not kept: it could be any text."""

    class Outcome(models.TextChoices):
        ADMITTED = "admitted", "Come in"
        USED = "used", "Already used"
        FULL = "full", "No room"
        WRONG_SHOW = "wrong_show", "Wrong show"
        CANCELLED = "cancelled", "Show cancelled"
        REFUNDED = "refunded", "Refunded"
        REPLACED = "replaced", "Replaced"
        EXCHANGED = "exchanged", "Exchanged"
        TEST = "test", "Test ticket"
        UNKNOWN = "unknown", "Unknown code"

    # Drawn by the phone, and sent again with every retry.
    key = models.CharField(max_length=64)
    # The show that the door was set to.
    show = models.ForeignKey(Show, models.PROTECT, related_name="scans")
    ticket = models.ForeignKey(Ticket, models.PROTECT, null=True, related_name="scans")
    # The ticket's. An admission stays with the line when its ticket is moved to another seat.
    line = models.ForeignKey(Line, models.PROTECT, null=True, related_name="scans", db_index=False)
    outcome = models.CharField(max_length=12, choices=Outcome)
    # For a ticket already used: the scan that admitted it.
    earlier = models.ForeignKey("self", models.PROTECT, null=True, related_name="+", db_index=False)
    door = models.CharField(max_length=40)
    staff = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, related_name="+", db_index=False)
    at = models.DateTimeField()
    undone_at = models.DateTimeField(null=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["key"], name="one_answer_per_scan"),
            models.UniqueConstraint(
                fields=["line"],
                condition=Q(outcome="admitted", undone_at__isnull=True),
                name="one_admission_per_line",
            ),
        ]
        # Else each scan that is pruned would read the whole table, to check this foreign key.
        indexes = [
            models.Index(fields=["earlier"], condition=Q(earlier__isnull=False), name="scan_by_earlier")
        ]

    def __str__(self) -> str:
        return f"{self.get_outcome_display()}, {self.door}"


class Volunteer(models.Model):
    """An offer to give up a ticket of an oversold zone. It lapses when the ticket is used or replaced."""

    ticket = models.OneToOneField(Ticket, models.PROTECT, related_name="volunteer")
    # What they were offered.
    compensation_minor = models.PositiveBigIntegerField()
    at = models.DateTimeField(db_default=Now())

    def __str__(self) -> str:
        return f"Volunteer {self.pk}"


class Remedy(models.Model):
    """A ticket that was refunded for lack of room, and the credit that was given for it."""

    ticket = models.ForeignKey(Ticket, models.PROTECT, related_name="remedies", db_index=False)
    card = models.ForeignKey(GiftCard, models.PROTECT, related_name="remedies")
    compensation_minor = models.PositiveBigIntegerField()
    volunteered = models.BooleanField()
    staff = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, related_name="+", db_index=False)
    at = models.DateTimeField(db_default=Now())

    class Meta:
        ordering = ["id"]
        verbose_name_plural = "remedies"
        constraints = [models.UniqueConstraint(fields=["ticket"], name="one_remedy_per_ticket")]

    def __str__(self) -> str:
        return f"Remedy {self.pk}"

"""What happened at the door, and what was done for those who found no room."""

from django.conf import settings
from django.db import models
from django.db.models import Q
from django.db.models.functions import Now

from bookings.models.addons import GiftCard
from bookings.models.base import by_time
from bookings.models.bookings import Line
from bookings.models.places import Ticket
from venues.models import Show
from venues.models.fields import change_stamp


class Scan(models.Model):
    """One question from a door, and its answer. What was scanned is not kept: it could be any text."""

    class Outcome(models.TextChoices):
        ADMITTED = "admitted", "Come in"
        RETURNED = "returned", "Welcome back"
        OUT = "out", "Scanned out"
        NOT_IN = "not_in", "Was not in"
        USED = "used", "Already used"
        WRONG_GATE = "wrong_gate", "Wrong gate"
        FULL = "full", "No room"
        WRONG_SHOW = "wrong_show", "Wrong show"
        CANCELLED = "cancelled", "Show cancelled"
        REFUNDED = "refunded", "Refunded"
        REPLACED = "replaced", "Replaced"
        EXCHANGED = "exchanged", "Exchanged"
        TEST = "test", "Test ticket"
        UNKNOWN = "unknown", "Unknown code"
        # Only a phone that is offline gives these two.
        NOT_LISTED = "not_listed", "Not on the list"
        NOT_COUNTED = "not_counted", "Cannot check"

    class Offline(models.TextChoices):
        IN = "in"
        OUT = "out"
        REFUSED = "refused"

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
    # What the phone did, if it decided by itself. `outcome` is then what the record makes of that.
    offline = models.CharField(max_length=7, choices=Offline, blank=True, default="", db_default="")
    # Someone came in although the ticket was used or void. It is reported until staff have seen it.
    is_conflict = models.BooleanField(default=False, db_default=False)
    seen_at = models.DateTimeField(null=True)
    # Of a ticket's admission, and of a conflict: since when that person has been outside.
    left_at = models.DateTimeField(null=True)
    changed_at = change_stamp()

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["key"], name="one_answer_per_scan"),
            models.UniqueConstraint(
                fields=["line"],
                condition=Q(outcome="admitted", undone_at__isnull=True),
                name="one_admission_per_line",
            ),
        ]
        indexes = [
            # Else each scan that is pruned would read the whole table, to check this foreign key.
            models.Index(fields=["earlier"], condition=Q(earlier__isnull=False), name="scan_by_earlier"),
            models.Index(fields=["line"], name="scan_by_line"),
            models.Index(fields=["show"], condition=Q(is_conflict=True), name="conflict_by_show"),
            models.Index(fields=["show"], condition=Q(left_at__isnull=False), name="scan_of_who_left"),
            by_time("changed_at", name="scan_by_change"),
        ]

    def __str__(self) -> str:
        return f"{self.get_outcome_display()}, {self.door}"

    @property
    def is_entry(self) -> bool:
        return self.is_conflict or self.outcome in (self.Outcome.ADMITTED, self.Outcome.RETURNED)

    @property
    def is_exit(self) -> bool:
        """Also if no entry is known: the phone that made one may not have sent it yet."""
        return self.outcome in (self.Outcome.OUT, self.Outcome.NOT_IN)


class DoorPhone(models.Model):
    """What one phone at a show's door last said of itself."""

    show = models.ForeignKey(Show, models.PROTECT, related_name="+", db_index=False)
    # Drawn by the phone.
    key = models.CharField(max_length=64)
    door = models.CharField(max_length=40)
    staff = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, related_name="+", db_index=False)
    heard_at = models.DateTimeField()
    # How fresh its list was. Null if it had none, and so cannot work offline.
    list_at = models.DateTimeField(null=True)
    unsent = models.PositiveIntegerField()
    # Scans that the server could not read, and that are still on the phone.
    rejected = models.PositiveIntegerField()

    class Meta:
        default_permissions = ()
        constraints = [models.UniqueConstraint(fields=["show", "key"], name="one_row_per_phone_and_show")]

    def __str__(self) -> str:
        return self.door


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

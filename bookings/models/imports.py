"""What was brought over from a previous ticketing system."""

import uuid
from datetime import timedelta

from django.conf import settings
from django.db import models
from django.db.models import Q
from django.db.models.functions import Now

from venues.models import Show


class ImportedTicket(models.Model):
    """One line of a file that has been taken over, so that a second run passes it by."""

    # A digest of what tells the line from all others.
    key = models.CharField(max_length=32)
    # Or the series of a season ticket.
    show = models.ForeignKey(Show, models.PROTECT, related_name="+", db_index=False)
    # As `plain_code` leaves it. It admits for as long as the code that was issued with it does.
    barcode = models.CharField(max_length=200, blank=True)
    ticket = models.ForeignKey("Ticket", models.PROTECT, null=True, related_name="+", db_index=False)
    season_ticket = models.ForeignKey(
        "SeasonTicket", models.PROTECT, null=True, related_name="+", db_index=False
    )

    class Meta:
        default_permissions = ()
        constraints = [
            models.UniqueConstraint(fields=["show", "key"], name="each_line_is_imported_once"),
            models.UniqueConstraint(
                fields=["barcode", "show"], condition=~Q(barcode=""), name="one_ticket_per_old_barcode"
            ),
        ]
        # For the door's list.
        indexes = [
            models.Index(fields=["ticket"], condition=Q(ticket__isnull=False), name="import_by_ticket"),
            models.Index(
                fields=["season_ticket"],
                condition=Q(season_ticket__isnull=False),
                name="import_by_season_ticket",
            ),
        ]

    def __str__(self) -> str:
        return f"Imported ticket {self.pk}"

    @classmethod
    def with_barcode(cls, code: str) -> models.QuerySet["ImportedTicket"]:
        return cls.objects.filter(barcode=code).exclude(barcode="")


class Upload(models.Model):
    """A file between its preview and its import, which may reach different machines."""

    # It is full of personal data, which no erasure reaches.
    KEPT_FOR = timedelta(days=1)

    class Status(models.TextChoices):
        PREVIEW = "preview"
        RUNNING = "running"
        DONE = "done"

    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    filename = models.CharField(max_length=255)
    # Emptied when the import is done.
    content = models.BinaryField()
    # The fields of `bookings.imports.reports.Options`, and of its `Report` so far.
    options = models.JSONField(default=dict)
    report = models.JSONField(default=dict)
    status = models.CharField(max_length=8, choices=Status, default=Status.PREVIEW)
    staff = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, related_name="+", db_index=False)
    created_at = models.DateTimeField(db_default=Now())

    class Meta:
        default_permissions = ()
        permissions = [("import_sales", "Can import from another system")]

    def __str__(self) -> str:
        return self.filename

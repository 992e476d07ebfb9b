"""Tickets that their buyers have put up for sale again."""

from django.db import models
from django.db.models import Q
from django.db.models.functions import Now

from bookings.models.addons import GiftCard
from bookings.models.base import only_where_set
from bookings.models.places import Ticket


class Resale(models.Model):
    """While it is listed, its ticket is valid and its place is for sale. The id is the order of listing."""

    class Status(models.TextChoices):
        LISTED = "listed"
        SOLD = "sold"
        WITHDRAWN = "withdrawn"

    ticket = models.ForeignKey(Ticket, models.PROTECT, related_name="resales")
    status = models.CharField(max_length=10, choices=Status, default=Status.LISTED)
    # What the seller agreed to. Once it is sold, the fee is what was really kept.
    fee_minor = models.PositiveBigIntegerField()
    as_credit = models.BooleanField()
    listed_at = models.DateTimeField(db_default=Now())
    ended_at = models.DateTimeField(null=True)
    # Of one that is sold: what the seller got for it, and the card that has their credit.
    owed_minor = models.PositiveBigIntegerField(default=0)
    card = models.ForeignKey(GiftCard, models.PROTECT, null=True, related_name="resales")

    class Meta:
        ordering = ["id"]
        default_permissions = ()
        indexes = [only_where_set("ended_at", name="resale_by_end")]
        constraints = [
            models.UniqueConstraint(
                fields=["ticket"], condition=Q(status__in=["listed", "sold"]), name="one_resale_per_ticket"
            ),
            models.CheckConstraint(
                condition=Q(status="listed", ended_at__isnull=True)
                | Q(status__in=["sold", "withdrawn"], ended_at__isnull=False),
                name="resale_status_is_known",
            ),
        ]

    def __str__(self) -> str:
        return f"Resale {self.pk}"

    @property
    def includes_extras(self) -> bool:
        """They go with a booking's last ticket."""
        return self.owed_minor + self.fee_minor > self.ticket.line.price_minor

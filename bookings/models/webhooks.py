"""Who is told of what happens, and the outbox of what they are told."""

import base64
import secrets

from django.contrib.postgres.fields import ArrayField
from django.db import models
from django.db.models import Q
from django.db.models.functions import Now

from bookings.models.base import Leased
from venues.models import Show


def new_secret() -> str:
    return "whsec_" + base64.b64encode(secrets.token_bytes(32)).decode()


class Topic(models.TextChoices):
    ORDER_CONFIRMED = "order.confirmed", "Tickets or other things were bought"
    REFUND_CREATED = "refund.created", "A refund became owed"
    REFUND_CHANGED = "refund.changed", "A refund was sent, was paid, failed or was replaced"
    TICKET_CHANGED = "ticket.changed", "Tickets were refunded, exchanged, moved, renamed or passed on"
    TICKET_SCANNED = "ticket.scanned", "Someone went in or out, or that was undone"
    SHOW_CHANGED = "show.changed", "A show or series was published, edited or cancelled"
    SHOW_SOLD_OUT = "show.sold_out", "A show's last place was sold"
    SHOW_AVAILABLE = "show.available", "A sold-out show has places again"


class Receiver(models.Model):
    name = models.CharField(max_length=60, help_text="Who or what gets them.")
    url = models.CharField("address", max_length=500, help_text="Such as https://example.org/ticket-news.")
    topics = ArrayField(models.CharField(max_length=20, choices=Topic), default=list)
    secret = models.CharField(max_length=60, default=new_secret, editable=False)
    is_active = models.BooleanField(
        "active",
        default=True,
        help_text="While this is off, nothing is sent or noted for it.",
    )
    version = models.PositiveIntegerField(default=1, editable=False)

    class Meta:
        ordering = ["name", "id"]
        verbose_name = "webhook"

    def __str__(self) -> str:
        return self.name


class Delivery(Leased):
    """One event for one receiver. Its data is ids and sums, so it never needs erasing."""

    TEST = "test"

    class Status(models.TextChoices):
        WAITING = "waiting"
        SENT = "sent", "Delivered"
        FAILED = "failed"
        DROPPED = "dropped", "Given up by staff"

    # With a constraint, deleting a receiver could fail a purchase that was writing to it just then.
    receiver = models.ForeignKey(
        Receiver, models.DO_NOTHING, db_constraint=False, db_index=False, related_name="deliveries"
    )
    # The same for every receiver and every try.
    event = models.CharField(max_length=40)
    topic = models.CharField(max_length=20)
    data = models.JSONField()
    status = models.CharField(max_length=8, choices=Status, default=Status.WAITING)
    created_at = models.DateTimeField(db_default=Now())
    tried_at = models.DateTimeField(null=True)

    class Meta:
        # Whoever may see receivers may see these.
        default_permissions = ()
        verbose_name_plural = "deliveries"
        constraints = [models.UniqueConstraint(fields=["event", "receiver"], name="one_delivery_per_event")]
        indexes = [
            models.Index(fields=["receiver", "id"], name="delivery_by_receiver"),
            models.Index(
                fields=["receiver", "due_at"], condition=Q(due_at__isnull=False), name="delivery_due"
            ),
            models.Index(fields=["receiver"], condition=Q(status="failed"), name="delivery_failed"),
        ]

    def __str__(self) -> str:
        return self.event


class SellOut(models.Model):
    """Receivers have been told that the show is sold out, and not yet that it has places again."""

    show = models.OneToOneField(Show, models.CASCADE, primary_key=True, related_name="+")

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return f"Show {self.pk} is sold out"

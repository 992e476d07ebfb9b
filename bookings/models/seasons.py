"""Season tickets and passes, and offers to renew them. Their places and money are in ordinary bookings."""

from django.conf import settings
from django.db import models
from django.db.models.functions import Now

from bookings.models.base import in_fours, new_ticket_code, new_token
from venues.models import Seat, Series, Show, TicketType, Zone


class Subscription(models.Model):
    """One party's places in a series: a booking for each night, all in one order."""

    series = models.ForeignKey(Series, models.PROTECT, related_name="subscriptions")
    # Set on an offer to renew, and on each choice of other seats that takes its place.
    renewal = models.ForeignKey("Renewal", models.PROTECT, null=True, related_name="offers")
    # When staff refunded the rest of its season. It gets no fixtures and no offer after that.
    ended_at = models.DateTimeField(null=True)
    # Of a subscriber to a season in the previous system. They have no bookings, so this says who they are.
    former_order = models.OneToOneField(
        "Order", models.PROTECT, null=True, related_name="former_subscription"
    )

    class Meta:
        ordering = ["id"]
        verbose_name = "subscriber"
        # Whoever may see bookings may see these.
        default_permissions = ()

    def __str__(self) -> str:
        return f"Subscription {self.pk}"


class SeasonTicket(models.Model):
    """One person's place. Its code opens each night's ticket, unless that is passed on or exchanged."""

    subscription = models.ForeignKey(Subscription, models.PROTECT, related_name="tickets")
    code = models.CharField(max_length=12, default=new_ticket_code, editable=False)
    zone = models.ForeignKey(Zone, models.PROTECT, related_name="+", db_index=False)
    seat = models.ForeignKey(Seat, models.PROTECT, null=True, related_name="+", db_index=False)
    ticket_type = models.ForeignKey(TicketType, models.PROTECT, related_name="+", db_index=False)
    # Added fixtures in which its place was not to be had.
    missed = models.ManyToManyField(Show, related_name="+")

    class Meta:
        ordering = ["id"]
        default_permissions = ()
        constraints = [models.UniqueConstraint(fields=["code"], name="season_code_is_random")]

    def __str__(self) -> str:
        return str(self.seat or self.zone)

    @property
    def door_code(self) -> str:
        return self.code

    @property
    def printed_code(self) -> str:
        return in_fours(self.code)


class LostCode(models.Model):
    """A code that a season ticket had before it was replaced, so that the door can say so."""

    code = models.CharField(max_length=12, unique=True)
    season_ticket = models.ForeignKey(SeasonTicket, models.PROTECT, related_name="lost_codes")

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return in_fours(self.code)


class Renewal(models.Model):
    """One subscriber's offer of their places in the next series. Its answer is read from the bookings."""

    class Status(models.TextChoices):
        WAITING = "waiting"
        OFFERED = "offered"
        # None of the places could be kept.
        FAILED = "failed"

    series = models.ForeignKey(Series, models.PROTECT, related_name="renewals", db_index=False)
    previous = models.ForeignKey(Subscription, models.PROTECT, related_name="renewals")
    status = models.CharField(max_length=8, choices=Status, default=Status.WAITING)
    deadline = models.DateTimeField()
    # What its bookings have as their `buyer`. It is no browser's.
    key = models.CharField(max_length=32, default=new_token, editable=False)
    # For staff: the places that could not be kept, and why. It holds no personal data.
    problem = models.TextField(blank=True)
    staff = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.PROTECT, null=True, related_name="+", db_index=False
    )
    created_at = models.DateTimeField(db_default=Now())

    class Meta:
        ordering = ["id"]
        default_permissions = ()
        constraints = [
            models.UniqueConstraint(fields=["series", "previous"], name="one_offer_per_subscriber")
        ]
        indexes = [models.Index(fields=["id"], condition=models.Q(status="waiting"), name="renewals_waiting")]

    def __str__(self) -> str:
        return f"Renewal {self.pk}"

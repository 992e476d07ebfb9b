"""Parties waiting for places of a sold-out show or zone. The id is the place in the order."""

from django.db import models
from django.db.models import Q
from django.db.models.functions import Now
from django.urls import reverse

from bookings.models.base import new_token
from bookings.models.bookings import Booking
from venues.models import Show, Zone


class WaitlistEntry(models.Model):
    class Status(models.TextChoices):
        WAITING = "waiting"
        OFFERED = "offered"
        LEFT = "left"

    show = models.ForeignKey(Show, models.CASCADE, related_name="waitlist")
    token = models.CharField(max_length=32, default=new_token, editable=False)
    status = models.CharField(max_length=8, choices=Status, default=Status.WAITING)
    size = models.PositiveSmallIntegerField()
    # None for any zone.
    zone = models.ForeignKey(Zone, models.PROTECT, null=True, related_name="+", db_index=False)
    # How often it has changed its size or zone, or lost an offer to a seller who came. It keeps its place.
    revision = models.PositiveIntegerField(default=0, db_default=0)
    language = models.CharField(max_length=10, default="en")
    # Personal data.
    email = models.EmailField("e-mail")
    email_key = models.CharField(max_length=300)
    buyer = models.CharField(max_length=32, blank=True)
    booking = models.OneToOneField(Booking, models.PROTECT, null=True, related_name="+")
    created_at = models.DateTimeField(db_default=Now())

    class Meta:
        ordering = ["id"]
        verbose_name_plural = "waitlist"
        constraints = [
            models.UniqueConstraint(fields=["token"], name="waitlist_token_is_random"),
            models.UniqueConstraint(
                fields=["show", "email_key"], condition=Q(status="waiting"), name="one_wait_per_person"
            ),
            models.CheckConstraint(
                condition=Q(status="offered", booking__isnull=False)
                | Q(status__in=["waiting", "left"], booking__isnull=True),
                name="offers_have_a_booking",
            ),
            models.CheckConstraint(condition=Q(size__gt=0), name="a_party_is_someone"),
        ]

    def __str__(self) -> str:
        return f"Party of {self.size}"

    def get_absolute_url(self) -> str:
        return reverse("waitlist-entry", args=[self.token])

"""The waiting room, stored requests and rate limits. People who only wait have no row."""

from django.db import models
from django.db.models import Q
from django.db.models.functions import Now

from bookings.models.bookings import Booking
from venues.models import Show


class QueueCounter(models.Model):
    """The last number given out. It has a table of its own, so that joining never waits for entering."""

    show = models.OneToOneField(Show, models.CASCADE, primary_key=True, related_name="+")
    issued = models.PositiveBigIntegerField(default=0)

    def __str__(self) -> str:
        return str(self.issued)


class Queue(models.Model):
    """How far a show's queue has moved. A turn is a number after the opening's shuffle."""

    show = models.OneToOneField(Show, models.CASCADE, primary_key=True, related_name="queue")
    # Numbers above `void` and up to `early` are shuffled with the key, which is drawn at the opening.
    void = models.PositiveBigIntegerField(default=0)
    early = models.PositiveBigIntegerField(default=0)
    draw_key = models.CharField(max_length=32, blank=True)
    drawn_at = models.DateTimeField(null=True)
    # The last turn called; recent values of it, as [epoch seconds, turn]; the last counted into `turnout`.
    called = models.PositiveBigIntegerField(default=0)
    calls = models.JSONField(default=list)
    judged = models.PositiveBigIntegerField(default=0)
    # The share of those called lately who came.
    turnout = models.FloatField(default=1)
    # A token bucket for the limit per minute.
    allowance = models.FloatField(default=0)
    # When every place was last held or sold.
    ran_out_at = models.DateTimeField(null=True)
    # When a slot that was kept for someone may last have been taken away, as by a pause or a new limit.
    narrowed_at = models.DateTimeField(null=True)
    moved_at = models.DateTimeField(null=True)
    # The `QueueStatus` of that moment, for the other processes.
    status = models.JSONField(default=dict)

    def __str__(self) -> str:
        return f"Queue at {self.called}"


class Admission(models.Model):
    """Someone who answered their call: at the door until `entered_at`, then shopping until `ended_at`.

    Someone who leaves the queue before their call gets a row that has ended, so that no one waits for them.
    """

    show = models.ForeignKey(Show, models.CASCADE, related_name="admissions", db_index=False)
    turn = models.PositiveBigIntegerField()
    buyer = models.CharField(max_length=32)
    # A keyed hash of the network address. Empty if it has no limit.
    ip_hash = models.CharField(max_length=32, blank=True, default="", db_default="")
    entered_at = models.DateTimeField(null=True)
    # The first entry of someone who sat idle inside and was sent back to the door. That happens once.
    idle_entered_at = models.DateTimeField(null=True)
    # Their last look at the door, or their last sign of life inside.
    seen_at = models.DateTimeField(db_default=Now())
    # At the door, when they count as gone unless they look again. Inside, when their time to choose is up.
    expires_at = models.DateTimeField()
    ended_at = models.DateTimeField(null=True)
    # For the audit: since when later turns had to leave a slot for them, and when they were last first in
    # line and found none.
    waits_since = models.DateTimeField(null=True)
    turned_away_at = models.DateTimeField(null=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["show", "turn"], name="one_admission_per_number"),
            models.UniqueConstraint(
                fields=["show", "buyer"], condition=Q(ended_at__isnull=True), name="one_admission_per_buyer"
            ),
        ]

    def __str__(self) -> str:
        return f"Turn {self.turn}"


class PlaceRequest(models.Model):
    """A request under ordered allocation. Its id is its place in the order."""

    class Status(models.TextChoices):
        WAITING = "waiting"
        SERVED = "served"
        REFUSED = "refused"

    show = models.ForeignKey(Show, models.CASCADE, related_name="+", db_index=False)
    buyer = models.CharField(max_length=32)
    nonce = models.CharField(max_length=32)
    ip_hash = models.CharField(max_length=32, blank=True)
    language = models.CharField(max_length=10)
    # The fields of `bookings.orders.choices.Asked`, and their digest.
    asked = models.JSONField()
    choice = models.CharField(max_length=32)
    code = models.ForeignKey("Code", models.SET_NULL, null=True, related_name="+", db_index=False)
    api_key = models.ForeignKey("ApiKey", models.PROTECT, null=True, related_name="+", db_index=False)
    # The buyer's last waiting request for something else. It tells a change of mind back from a repeat.
    follows = models.BigIntegerField(default=0, db_default=0)
    status = models.CharField(max_length=8, choices=Status, default=Status.WAITING)
    booking = models.ForeignKey(Booking, models.PROTECT, null=True, related_name="+", db_index=False)
    # Why it was refused, and into how many groups the party could be split instead.
    answer = models.TextField(blank=True)
    groups = models.PositiveSmallIntegerField(default=0)
    # How many places were left, if it was refused because they were too few.
    remaining = models.PositiveSmallIntegerField(null=True)
    created_at = models.DateTimeField(db_default=Now())

    # Read along with it by `serve_up_to`.
    booking_token: str | None = None

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["show", "buyer", "choice", "follows"],
                condition=Q(status="waiting"),
                name="one_request_at_a_time",
            ),
            models.CheckConstraint(
                condition=Q(status="served", booking__isnull=False)
                | Q(status__in=["waiting", "refused"], booking__isnull=True),
                name="served_requests_have_a_booking",
            ),
        ]
        indexes = [
            models.Index(fields=["show", "id"], condition=Q(status="waiting"), name="requests_waiting")
        ]

    def __str__(self) -> str:
        return f"Request {self.pk}"


class RateBucket(models.Model):
    """A token bucket, kept as the moment at which it will be full again. The table is unlogged."""

    key = models.TextField(primary_key=True)
    full_at = models.DateTimeField()

    def __str__(self) -> str:
        return self.key

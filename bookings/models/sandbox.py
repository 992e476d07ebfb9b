"""The sandbox provider's own books. Like a remote service's, they point at none of our tables."""

from django.db import models
from django.db.models import Q
from django.db.models.functions import Now

from bookings.models.base import new_token


class SandboxSession(models.Model):
    class Status(models.TextChoices):
        OPEN = "open"
        PAID = "paid"
        DECLINED = "declined"
        CLOSED = "closed"

    id = models.CharField(max_length=32, primary_key=True, default=new_token)
    key = models.CharField(max_length=32)
    status = models.CharField(max_length=10, choices=Status, default=Status.OPEN)
    amount_minor = models.PositiveBigIntegerField()
    currency = models.CharField(max_length=3)
    card = models.CharField(max_length=100, blank=True, default="", db_default="")
    description = models.TextField()
    return_url = models.TextField()
    cancel_url = models.TextField()
    hold_ends_at = models.DateTimeField()
    # A late payment looks open to everyone until then.
    silent_until = models.DateTimeField(null=True)
    news_due_at = models.DateTimeField(null=True)
    # A dispute of the whole amount, in Stripe's words.
    dispute_status = models.CharField(max_length=40, blank=True, default="", db_default="")
    created_at = models.DateTimeField(db_default=Now())

    class Meta:
        constraints = [models.UniqueConstraint(fields=["key"], name="one_sandbox_session_per_key")]
        indexes = [
            models.Index(fields=["news_due_at"], condition=Q(news_due_at__isnull=False), name="sandbox_news")
        ]

    def __str__(self) -> str:
        return self.id


class SandboxRefund(models.Model):
    id = models.CharField(max_length=32, primary_key=True, default=new_token)
    key = models.CharField(max_length=32, unique=True)
    session = models.ForeignKey(SandboxSession, models.PROTECT, related_name="refunds")
    amount_minor = models.PositiveBigIntegerField()
    created_at = models.DateTimeField(db_default=Now())

    def __str__(self) -> str:
        return self.id

"""The outbox. A row commits with the change that it reports, and is written out when it is sent."""

from django.conf import settings
from django.db import models
from django.db.models import Q
from django.db.models.functions import Now

from bookings.models.base import Leased
from bookings.models.bookings import Booking
from bookings.models.money import Refund
from bookings.models.places import Ticket
from venues.models import Show


class Announcement(models.Model):
    """What staff wrote to everyone who has tickets for a show. It is plain text."""

    show = models.ForeignKey(Show, models.PROTECT, related_name="announcements")
    subject = models.CharField(max_length=150)
    text = models.TextField()
    recipients = models.PositiveIntegerField(default=0)
    # The form that sent it, so that sending the form twice mails once.
    nonce = models.CharField(max_length=32, unique=True)
    staff = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, related_name="+", db_index=False)
    created_at = models.DateTimeField(db_default=Now())

    class Meta:
        ordering = ["-id"]
        default_permissions = ()

    def __str__(self) -> str:
        return self.subject


class Mail(Leased):
    class Kind(models.TextChoices):
        CONFIRMED = "confirmed", "Tickets"
        PAYMENT_RETURNED = "payment_returned", "Payment returned"
        REFUNDED = "refunded", "Refund"
        REFUND_FAILED = "refund_failed", "Refund failed"
        SHOW_CANCELLED = "show_cancelled", "Show cancelled"
        SHOW_MOVED = "show_moved", "Show moved"
        RESERVED = "reserved", "Reservation with a pay link"
        OFFERED = "offered", "Waitlist offer"
        RESEATED = "reseated", "Moved to other seats"
        FOUND = "found", "Links to tickets"
        PASSED_ON = "passed_on", "Ticket passed on"
        TAKEN_BACK = "taken_back", "Ticket taken back"
        VOLUNTEERS = "volunteers", "Call for volunteers"
        COMPENSATED = "compensated", "Refund and compensation"
        ANNOUNCEMENT = "announcement", "Message to everyone"

    class Status(models.TextChoices):
        WAITING = "waiting"
        SENT = "sent"
        UNDELIVERABLE = "undeliverable"
        DROPPED = "dropped", "Given up by staff"
        NOT_NEEDED = "not_needed", "Nothing to say"

    # Names the occasion, so that it is queued once however often the work repeats.
    key = models.CharField(max_length=120)
    kind = models.CharField(max_length=20, choices=Kind)
    status = models.CharField(max_length=14, choices=Status, default=Status.WAITING)
    to = models.EmailField()
    language = models.CharField(max_length=10, default="en")
    booking = models.ForeignKey(Booking, models.PROTECT, null=True, related_name="mails")
    refund = models.ForeignKey(Refund, models.PROTECT, null=True, related_name="+", db_index=False)
    ticket = models.ForeignKey(Ticket, models.PROTECT, null=True, related_name="+", db_index=False)
    announcement = models.ForeignKey(
        Announcement, models.PROTECT, null=True, related_name="+", db_index=False
    )
    # The money that the mail speaks of, which may span several refunds.
    amount_minor = models.PositiveBigIntegerField(default=0)
    created_at = models.DateTimeField(db_default=Now())
    sent_at = models.DateTimeField(null=True)

    class Meta:
        ordering = ["id"]
        verbose_name_plural = "mail"
        constraints = [models.UniqueConstraint(fields=["key"], name="one_mail_per_occasion")]
        indexes = [models.Index(fields=["due_at"], condition=Q(due_at__isnull=False), name="mail_due")]

    def __str__(self) -> str:
        return self.get_kind_display()

"""The outbox. A row commits with the change that it reports, and is written out when it is sent."""

from django.conf import settings
from django.contrib.postgres.fields import ArrayField
from django.db import models
from django.db.models import Q
from django.db.models.functions import Lower, Now

from bookings.models.base import Leased, only_where_set
from bookings.models.bookings import Booking
from bookings.models.money import Refund
from bookings.models.orders import Order
from bookings.models.places import Ticket
from bookings.models.waitlist import WaitlistEntry
from venues.models import Show


class Announcement(models.Model):
    """What staff wrote to everyone who is concerned by a show. It is plain text."""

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


class ShowChange(models.Model):
    """One edit of what a show's tickets say."""

    show = models.ForeignKey(Show, models.CASCADE, related_name="changes")
    # Each is a `bookings.tickets.changes.Difference`.
    differences = models.JSONField()
    created_at = models.DateTimeField(db_default=Now())

    class Meta:
        ordering = ["id"]
        default_permissions = ()

    def __str__(self) -> str:
        return f"Change {self.pk}"


class Mail(Leased):
    class Kind(models.TextChoices):
        CONFIRMED = "confirmed", "Tickets"
        PAYMENT_RETURNED = "payment_returned", "Payment returned"
        REFUNDED = "refunded", "Refund"
        REFUND_FAILED = "refund_failed", "Refund failed"
        SHOW_CANCELLED = "show_cancelled", "Show cancelled"
        SHOW_MOVED = "show_moved", "Show moved"
        SHOW_CHANGED = "show_changed", "Show's details changed"
        RESERVED = "reserved", "Reservation with a pay link"
        WAITLISTED = "waitlisted", "Place on the waitlist"
        OVER_LIMIT = "over_limit", "Off the waitlist: over the limit"
        OFFERED = "offered", "Waitlist offer"
        RESEATED = "reseated", "Moved to other seats"
        FOUND = "found", "Links to tickets"
        PASSED_ON = "passed_on", "Ticket passed on"
        TAKEN_BACK = "taken_back", "Ticket taken back"
        BACK_WITH_BUYER = "back_with_buyer", "Ticket back with the buyer"
        PASS_BOUNCED = "pass_bounced", "Passed-on ticket not delivered"
        LISTED = "listed", "Listed for resale"
        RESOLD = "resold", "Resold"
        SELLER_CAME = "seller_came", "Hold ended: the seller came"
        VOLUNTEERS = "volunteers", "Call for volunteers"
        COMPENSATED = "compensated", "Refund and compensation"
        ANNOUNCEMENT = "announcement", "Message to everyone"
        REMINDER = "reminder", "Reminder"
        RENEWAL = "renewal", "Offer to renew"
        FIXTURE = "fixture", "Added to the season"
        NEW_CODE = "new_code", "Season ticket replaced"
        SIGN_IN = "sign_in", "Link to sign in"
        CONSENT = "consent", "Link to confirm consent to news"
        MEMBERSHIP_ENDS = "membership_ends", "Offer to renew a membership"
        INVOICE = "invoice", "Invoice or credit note"
        INVOICE_PAID = "invoice_paid", "Payment of an invoice"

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
    change = models.ForeignKey(ShowChange, models.PROTECT, null=True, related_name="+", db_index=False)
    # Set if it speaks of the whole order. `booking` is then the first that it concerns, if there is one.
    order = models.ForeignKey(Order, models.PROTECT, null=True, related_name="mails", db_index=False)
    # In place of a booking.
    party = models.ForeignKey(WaitlistEntry, models.CASCADE, null=True, related_name="mails", db_index=False)
    invoice = models.ForeignKey("Invoice", models.PROTECT, null=True, related_name="+", db_index=False)
    # The member; or, with a link to sign in, who wants this to be their new address.
    customer = models.ForeignKey("Customer", models.PROTECT, null=True, related_name="+", db_index=False)
    # The refunds that it tells of, one for each payment that money goes back to.
    refund_ids = ArrayField(models.BigIntegerField(), default=list, db_default=[])
    created_at = models.DateTimeField(db_default=Now())
    sent_at = models.DateTimeField(null=True)

    class Meta:
        ordering = ["id"]
        verbose_name_plural = "mail"
        constraints = [models.UniqueConstraint(fields=["key"], name="one_mail_per_occasion")]
        indexes = [
            models.Index(fields=["due_at"], condition=Q(due_at__isnull=False), name="mail_due"),
            models.Index(fields=["party"], condition=Q(party__isnull=False), name="mail_by_party"),
            models.Index(fields=["order"], condition=Q(order__isnull=False), name="mail_by_order"),
            models.Index(Lower("to"), condition=~Q(to=""), name="mail_by_address"),
            models.Index(fields=["id"], condition=Q(status="undeliverable"), name="mail_undeliverable"),
            only_where_set("customer", name="mail_by_customer"),
        ]

    def __str__(self) -> str:
        return self.get_kind_display()

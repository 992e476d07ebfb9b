"""The people behind the orders, what they have agreed to, and their memberships."""

from django.conf import settings
from django.db import models
from django.db.models import Q
from django.db.models.functions import Lower, Now
from django.urls import reverse

from bookings.models.base import new_token
from venues.models import MembershipPlan


class Customer(models.Model):
    """One person. Their bookings are those with their address, so buying never has to look this row up."""

    # Personal data.
    name = models.CharField(max_length=200, blank=True)
    email = models.EmailField("e-mail", blank=True)
    phone = models.CharField(max_length=40, blank=True)
    address = models.TextField(max_length=400, blank=True)
    access_needs = models.TextField(max_length=500, blank=True, help_text="The customer can read this.")
    notes = models.TextField(
        max_length=2000, blank=True, help_text="For staff, but part of the data that they can ask for."
    )

    language = models.CharField(max_length=10, default="en")
    # Set on a duplicate. Its row stays, so that its address still leads to the person.
    merged_into = models.ForeignKey(
        "self", models.PROTECT, null=True, related_name="duplicates", editable=False, db_index=False
    )
    # In the link that withdraws consent, which opens nothing else.
    token = models.CharField(max_length=32, default=new_token, editable=False)
    # In the cookie of each browser that is signed in. A new one signs them all out.
    login_key = models.CharField(max_length=32, default=new_token, editable=False)
    changed_at = models.DateTimeField(db_default=Now(), editable=False)
    version = models.PositiveIntegerField(default=1, editable=False)

    class Meta:
        default_permissions = ("view", "add", "change")
        permissions = [
            ("merge_customer", "Can merge customers"),
            ("export_consent", "Can download the list of those who want news"),
        ]
        constraints = [
            models.UniqueConstraint(Lower("email"), condition=~Q(email=""), name="one_customer_per_address")
        ]
        indexes = [
            models.Index(
                fields=["merged_into"], condition=Q(merged_into__isnull=False), name="customer_by_survivor"
            )
        ]

    def __str__(self) -> str:
        return self.name or self.email or f"Customer {self.pk}"

    @property
    def survivor(self) -> "Customer":
        """The record that it was merged into, or else itself."""
        return self.merged_into or self

    @property
    def news_path(self) -> str:
        return reverse("news", args=[f"{self.pk}.{self.token}"])


class Consent(models.Model):
    """One decision about news to a customer's address. The newest counts."""

    class Source(models.TextChoices):
        LINK = "link", "By a mailed link"
        ACCOUNT = "account", "Signed in"
        STAFF = "staff", "Told to staff"
        IMPORT = "import", "In the previous system"
        ERASURE = "erasure", "Asked to be erased"

    customer = models.ForeignKey(Customer, models.PROTECT, related_name="consents")
    is_given = models.BooleanField()
    # What they agreed to, as they read it.
    wording = models.CharField(max_length=500, blank=True)
    source = models.CharField(max_length=8, choices=Source)
    staff = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.PROTECT, null=True, related_name="+", db_index=False
    )
    at = models.DateTimeField(db_default=Now())

    class Meta:
        ordering = ["id"]
        default_permissions = ()

    def __str__(self) -> str:
        return "Given" if self.is_given else "Withdrawn"


class Membership(models.Model):
    """One period that was bought. A renewal is another, which starts where this one ends."""

    customer = models.ForeignKey(Customer, models.PROTECT, related_name="memberships")
    plan = models.ForeignKey(MembershipPlan, models.PROTECT, related_name="memberships")
    # None if it was bought in the previous system.
    item = models.OneToOneField("Item", models.PROTECT, null=True, related_name="membership")
    starts_at = models.DateTimeField()
    ends_at = models.DateTimeField()
    # All of its price has gone back.
    is_refunded = models.BooleanField(default=False)
    # When renewal is to be offered. Null once that has been seen to.
    remind_at = models.DateTimeField(null=True)

    class Meta:
        ordering = ["ends_at", "id"]
        verbose_name = "member"
        # Whoever may see customers may see these.
        default_permissions = ()
        constraints = [
            models.CheckConstraint(
                condition=Q(ends_at__gt=models.F("starts_at")), name="membership_ends_after_its_start"
            )
        ]
        indexes = [
            models.Index(fields=["remind_at"], condition=Q(remind_at__isnull=False), name="members_to_remind")
        ]

    def __str__(self) -> str:
        return str(self.plan)

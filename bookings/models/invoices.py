"""Invoices and credit notes, which never change, and the little about them that does."""

from django.conf import settings
from django.db import models
from django.db.models import Q
from django.db.models.functions import Lower
from django.urls import reverse
from django.utils.translation import gettext

from bookings.models.base import new_token
from bookings.models.orders import Order


class Billing(models.Model):
    """An order that has been invoiced. What it owes is read from the ledger."""

    order = models.OneToOneField(Order, models.PROTECT, related_name="billing")
    # Its page has the invoices and the way to pay, and no tickets.
    token = models.CharField(max_length=32, default=new_token, editable=False)
    # Personal data. Where invoices go, which is often not where the tickets go.
    email = models.EmailField("e-mail", blank=True)
    # Money has moved since the last invoice or credit note was written.
    is_stale = models.BooleanField(default=False)
    # Nothing was owed when that was last looked at. It only spares the list of overdue invoices a sum.
    is_paid_up = models.BooleanField(default=False, db_default=False)

    class Meta:
        default_permissions = ()
        constraints = [models.UniqueConstraint(fields=["token"], name="billing_token_is_random")]
        indexes = [
            models.Index(fields=["id"], condition=Q(is_stale=True), name="billings_to_update"),
            models.Index(Lower("email"), condition=~Q(email=""), name="billing_by_email"),
        ]

    def __str__(self) -> str:
        return f"Invoices of order {self.order}"

    def get_absolute_url(self) -> str:
        return reverse("invoices", args=[self.token])


class Invoice(models.Model):
    """Below zero it is a credit note. A trigger refuses every change but erasing the buyer."""

    billing = models.ForeignKey(Billing, models.PROTECT, related_name="invoices")
    # Invoices and credit notes share one run, with no gap. `number` is that behind the organiser's prefix.
    serial = models.PositiveIntegerField(unique=True)
    number = models.CharField(max_length=30)
    corrects = models.ForeignKey("self", models.PROTECT, null=True, related_name="+", db_index=False)
    issued_on = models.DateField("issued")
    # None if it asks for no money.
    due_on = models.DateField("due", null=True)
    language = models.CharField(max_length=10)
    currency = models.CharField(max_length=3)
    total_minor = models.BigIntegerField()
    # The part of the total that was bought on invoice. The rest had been paid, or has been refunded.
    on_account_minor = models.BigIntegerField()
    # Of that, what earlier payments had covered on its day, as when it replaces another.
    covered_minor = models.PositiveBigIntegerField(default=0)
    # The fields of `bookings.invoices.charges.Charge`.
    charges = models.JSONField()
    # As the organiser's settings had them that day, a line each.
    seller = models.TextField()
    footer = models.TextField(blank=True)

    # Personal data, which is kept for as long as the law asks.
    buyer_name = models.CharField(max_length=200, blank=True)
    buyer_address = models.TextField(max_length=400, blank=True)
    buyer_tax_number = models.CharField(max_length=40, blank=True)
    buyer_reference = models.CharField(max_length=60, blank=True)

    staff = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.PROTECT, null=True, related_name="+", db_index=False
    )

    class Meta:
        ordering = ["serial"]
        default_permissions = ("view", "add")
        permissions = [("record_payment", "Can record payments of invoices")]

    def __str__(self) -> str:
        return (gettext("Credit note %s") if self.is_credit_note else gettext("Invoice %s")) % self.number

    @property
    def is_credit_note(self) -> bool:
        return self.total_minor < 0

"""An order, and what it can have beside bookings."""

from datetime import datetime
from decimal import Decimal

from django.db import models
from django.db.models import Q
from django.db.models.functions import Lower, Now, Upper
from django.urls import reverse
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from bookings.models.addons import GiftCard
from bookings.models.base import by_time, new_order_reference, new_token
from venues.models import Fund, MembershipPlan
from venues.models.fields import TaxRateField, change_stamp
from venues.money import included_tax_minor


class Order(models.Model):
    """What is paid for together. Its row is the lock for its money. It has no status of its own."""

    token = models.CharField(max_length=32, default=new_token, editable=False)
    # That of the booking that it began with, so that people have only one to quote.
    reference = models.CharField(max_length=9, default=new_order_reference, editable=False)
    # Personal data: who last paid, or was named at the till. Each booking says whom its own tickets go to.
    name = models.CharField(max_length=200, blank=True)
    email = models.EmailField("e-mail", blank=True)
    language = models.CharField(max_length=10, default="en")
    currency = models.CharField(max_length=3)
    # Only where staff or an import said whose it is. It counts for what has no e-mail address.
    customer = models.ForeignKey(
        "Customer", models.PROTECT, null=True, blank=True, related_name="orders", db_index=False
    )
    # What the previous system called it.
    old_reference = models.CharField(max_length=60, blank=True, default="", db_default="")
    created_at = models.DateTimeField(db_default=Now())
    changed_at = change_stamp()

    class Meta:
        # Whoever may see bookings may see their orders.
        default_permissions = ()
        constraints = [
            models.UniqueConstraint(fields=["token"], name="order_token_is_random"),
            models.UniqueConstraint(fields=["reference"], name="order_reference_is_random"),
        ]
        indexes = [
            models.Index(fields=["customer"], condition=Q(customer__isnull=False), name="order_by_customer"),
            models.Index(Upper("old_reference"), condition=~Q(old_reference=""), name="order_by_old_name"),
            by_time("changed_at", name="order_by_change"),
        ]

    def __str__(self) -> str:
        return self.reference

    def get_absolute_url(self) -> str:
        return reverse("order", args=[self.token])


class Item(models.Model):
    """Something in an order that is for no show, and so is in no show's takings."""

    class Kind(models.TextChoices):
        GIFT_CARD = "gift_card", _("Gift card")
        DONATION = "donation", _("Donation")
        # The card pays for it, and that payment is refunded at the counter.
        CASH_OUT = "cash_out", "Gift card paid out"
        MEMBERSHIP = "membership", _("Membership")
        # Money towards what its order has bought on invoice.
        INVOICE = "invoice", _("Payment of an invoice")

    # What a buyer has for their money. A payment towards an invoice is no such thing.
    BOUGHT = Q(paid_at__isnull=False) & ~Q(kind=Kind.INVOICE)

    # Like a hold, it has none until paying starts.
    order = models.ForeignKey(Order, models.PROTECT, null=True, related_name="items")
    kind = models.CharField(max_length=12, choices=Kind)
    currency = models.CharField(max_length=3)
    price_minor = models.PositiveBigIntegerField()
    # What put its money on the card, or took it off. A card that is bought gets it when it is paid.
    gift_entry = models.OneToOneField("GiftEntry", models.PROTECT, null=True, related_name="item")
    fund = models.ForeignKey(Fund, models.PROTECT, null=True, related_name="donations")
    plan = models.ForeignKey(MembershipPlan, models.PROTECT, null=True, related_name="items")
    tax_rate = TaxRateField(default=Decimal(0), db_default=Decimal(0))

    # Personal data. `buyer` is whose basket it is in: a donation that is ticked at checkout is in none.
    buyer = models.CharField(max_length=32, blank=True, default="")
    name = models.CharField(max_length=200, blank=True, default="")
    email = models.EmailField("e-mail", blank=True, default="")
    recipient = models.CharField(max_length=100, blank=True, default="")
    message = models.CharField(max_length=300, blank=True, default="")

    # A digest of the form that asked for it, so that sending the form twice adds it once.
    nonce = models.CharField(max_length=32, blank=True, default="")
    # Goes up when it leaves a basket or an order. A payment for an older revision is refunded.
    revision = models.PositiveIntegerField(default=1)
    # When it drops out of the basket.
    expires_at = models.DateTimeField(null=True)
    paid_at = models.DateTimeField(null=True)

    class Meta:
        ordering = ["id"]
        default_permissions = ()
        constraints = [
            models.UniqueConstraint(fields=["nonce"], condition=~Q(nonce=""), name="one_item_per_form"),
            models.CheckConstraint(
                condition=Q(paid_at__isnull=True) | Q(order__isnull=False), name="sold_item_has_an_order"
            ),
            models.CheckConstraint(
                condition=Q(kind="donation", fund__isnull=False)
                | (~Q(kind="donation") & Q(fund__isnull=True)),
                name="donation_has_a_fund",
            ),
        ]
        indexes = [
            models.Index(fields=["buyer"], condition=Q(paid_at__isnull=True), name="item_by_buyer"),
            models.Index(Lower("email"), condition=~Q(email=""), name="item_by_email"),
        ]

    def __str__(self) -> str:
        if self.fund:
            return gettext("Donation: %s") % self.fund
        if self.plan:
            return gettext("Membership: %s") % self.plan
        return f"{self.get_kind_display()} {self.card or ''}".strip()

    @property
    def card(self) -> GiftCard | None:
        return self.gift_entry.card if self.gift_entry else None

    def is_live(self, now: datetime) -> bool:
        return not self.paid_at and self.expires_at is not None and self.expires_at > now

    @property
    def tax_minor(self) -> int:
        return included_tax_minor(self.price_minor, self.tax_rate)

    @property
    def due_minor(self) -> int:
        """Gift money pays only for bookings, so a gift card never buys another."""
        return self.price_minor

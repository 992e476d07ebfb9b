"""An order, and what it can have beside bookings."""

from django.db import models
from django.db.models.functions import Now

from bookings.models.base import new_order_reference, new_token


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
    created_at = models.DateTimeField(db_default=Now())

    class Meta:
        # Whoever may see bookings may see their orders.
        default_permissions = ()
        constraints = [
            models.UniqueConstraint(fields=["token"], name="order_token_is_random"),
            models.UniqueConstraint(fields=["reference"], name="order_reference_is_random"),
        ]

    def __str__(self) -> str:
        return self.reference


class Item(models.Model):
    """Something in an order that is for no show, and so is in no show's takings."""

    class Kind(models.TextChoices):
        GIFT_CARD = "gift_card", "Gift card"
        # The card pays for it, and that payment is refunded at the counter.
        CASH_OUT = "cash_out", "Gift card paid out"

    order = models.ForeignKey(Order, models.PROTECT, related_name="items")
    kind = models.CharField(max_length=12, choices=Kind)
    price_minor = models.PositiveBigIntegerField()
    gift_entry = models.OneToOneField("GiftEntry", models.PROTECT, related_name="item")

    class Meta:
        ordering = ["id"]
        default_permissions = ()

    def __str__(self) -> str:
        return f"{self.get_kind_display()} {self.gift_entry.card}"

"""What tickets cost: a show's prices, and the lists that many shows take theirs from."""

from django.db import models
from django.db.models import F, Q

from venues.models.halls import Venue, Zone
from venues.models.programme import Show, TicketType
from venues.money import validate_currency


class Price(models.Model):
    """What one ticket costs, fee and tax included. A zone with no price is not sold for that show."""

    show = models.ForeignKey(Show, models.CASCADE, related_name="prices")
    zone = models.ForeignKey(Zone, models.PROTECT, related_name="prices")
    ticket_type = models.ForeignKey(TicketType, models.PROTECT, related_name="prices")
    amount_minor = models.PositiveBigIntegerField()
    fee_minor = models.PositiveBigIntegerField(default=0)

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["show", "zone", "ticket_type"],
                name="one_price_per_zone_and_type",
                violation_error_message="This zone already has a price for this ticket type.",
            ),
            models.CheckConstraint(
                condition=Q(fee_minor__lte=F("amount_minor")),
                name="fee_is_inside_the_price",
                violation_error_message="The fee is part of the price, so it cannot be larger.",
            ),
        ]

    def __str__(self) -> str:
        return f"{self.zone}, {self.ticket_type}"


class PriceList(models.Model):
    venue = models.ForeignKey(Venue, models.CASCADE, related_name="price_lists", db_index=False)
    name = models.CharField(max_length=60)
    currency = models.CharField(max_length=3, default="EUR", validators=[validate_currency])
    version = models.PositiveIntegerField(default=1, editable=False)

    class Meta:
        ordering = ["venue_id", "id"]
        default_permissions = ("change",)
        constraints = [
            # Deferred, so that two lists can swap names.
            models.UniqueConstraint(
                fields=["venue", "name"],
                name="one_price_list_per_name",
                deferrable=models.Deferrable.DEFERRED,
            )
        ]

    def __str__(self) -> str:
        return self.name


class ListPrice(models.Model):
    price_list = models.ForeignKey(PriceList, models.CASCADE, related_name="prices", db_index=False)
    zone = models.ForeignKey(Zone, models.RESTRICT, related_name="list_prices")
    ticket_type = models.ForeignKey(TicketType, models.PROTECT, related_name="list_prices")
    amount_minor = models.PositiveBigIntegerField()
    fee_minor = models.PositiveBigIntegerField(default=0)

    class Meta:
        default_permissions = ()
        constraints = [
            models.UniqueConstraint(
                fields=["price_list", "zone", "ticket_type"], name="one_list_price_per_zone_and_type"
            ),
            models.CheckConstraint(
                condition=Q(fee_minor__lte=F("amount_minor")), name="fee_is_inside_the_list_price"
            ),
        ]

    def __str__(self) -> str:
        return f"{self.zone}, {self.ticket_type}"

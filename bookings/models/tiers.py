"""Lower prices that last for a number of tickets, or until a time."""

from datetime import datetime, timedelta

from django.db import models
from django.db.models import Q

from bookings.models.addons import Counter
from venues.models import Show, TicketType, Zone


class Tier(models.Model):
    """A ticket gets the first of its show's tiers that is open, and that makes it cheaper."""

    show = models.ForeignKey(Show, models.CASCADE, related_name="tiers")
    position = models.PositiveSmallIntegerField()
    name = models.CharField(max_length=60)
    # None is any.
    zone = models.ForeignKey(Zone, models.PROTECT, null=True, related_name="+", db_index=False)
    ticket_type = models.ForeignKey(TicketType, models.PROTECT, null=True, related_name="+", db_index=False)
    price_minor = models.PositiveBigIntegerField(null=True)
    percent_off = models.PositiveSmallIntegerField(null=True)
    quantity = models.PositiveIntegerField(null=True)
    # Its tickets are counted even with no quantity, so that it can be given one during the sale.
    counter = models.OneToOneField(Counter, models.PROTECT, related_name="tier")
    ends_at = models.DateTimeField(null=True)
    days_before = models.PositiveSmallIntegerField(null=True)
    # Staff have removed it, but tickets were held or sold at its price.
    is_withdrawn = models.BooleanField(default=False)

    class Meta:
        ordering = ["position", "id"]
        default_permissions = ()
        constraints = [
            models.CheckConstraint(
                condition=Q(price_minor=None, percent_off__isnull=False, percent_off__range=(1, 100))
                | Q(price_minor__isnull=False, percent_off=None),
                name="tier_has_one_price",
            ),
            models.CheckConstraint(condition=Q(ends_at=None) | Q(days_before=None), name="tier_has_one_end"),
        ]

    def __str__(self) -> str:
        return self.name

    def end_for(self, starts_at: datetime) -> datetime | None:
        return self.ends_at if self.days_before is None else starts_at - timedelta(days=self.days_before)

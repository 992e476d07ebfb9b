"""What each member of staff took and handed back. A refund counts for whoever paid it out, on that day."""

from dataclasses import dataclass

from django.db.models import Count, Q, Sum

from bookings.models import GiftEntry, Payment, Refund
from bookings.reports.scope import Scope


@dataclass
class Till:
    staff: str
    currency: str
    method: str
    sales: int = 0
    taken_minor: int = 0
    refunds: int = 0
    handed_back_minor: int = 0

    @property
    def net_minor(self) -> int:
        return self.taken_minor - self.handed_back_minor

    @property
    def label(self) -> str:
        # An online payment reaches a till only when its refund failed and staff paid it some other way.
        by_hand = self.method == Payment.Method.ONLINE
        return "Online, paid back by hand" if by_hand else str(Payment.Method(self.method).label)


def cash_up(scope: Scope, *, staff_id: int | None = None) -> list[Till]:
    """Everyone's tills, or one person's."""
    whose = Q(staff_id=staff_id) if staff_id else Q(staff__isnull=False)
    taken = Payment.objects.filter(whose, scope.during("paid_at"), scope.for_show("booking__show"))
    back = Refund.objects.filter(
        whose, scope.during("handed_back_at"), scope.for_show("payment__booking__show")
    )
    totals = (Count("id"), Sum("amount_minor"))
    tills: dict[tuple[str, str, str], Till] = {}
    for *key, count, amount in (
        taken.order_by().values_list("staff__username", "currency", "method").annotate(*totals)
    ):
        tills[key[0], key[1], key[2]] = Till(key[0], key[1], key[2], count, int(amount))
    by_till = back.order_by().values_list("staff__username", "payment__currency", "payment__method")
    for staff, currency, method, count, amount in by_till.annotate(*totals):
        till = tills.setdefault((staff, currency, method), Till(staff, currency, method))
        till.refunds, till.handed_back_minor = count, int(amount)
    # A gift card is for no one show.
    gifts = GiftEntry.objects.none() if scope.show_id else GiftEntry.objects.filter(whose, scope.during("at"))
    for staff, currency, method, amount in gifts.exclude(method="").values_list(
        "staff__username", "card__currency", "method", "amount_minor"
    ):
        till = tills.setdefault((staff, currency, method), Till(staff, currency, method))
        if amount > 0:
            till.sales, till.taken_minor = till.sales + 1, till.taken_minor + amount
        else:
            till.refunds, till.handed_back_minor = till.refunds + 1, till.handed_back_minor - amount
    return [tills[key] for key in sorted(tills)]

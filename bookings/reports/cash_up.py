"""What each member of staff took and handed back. A refund counts for whoever paid it out, on that day."""

from collections.abc import Iterable
from dataclasses import dataclass

from django.db.models import Count, Q, Sum

from bookings.models import LedgerEntry, Payment
from bookings.reports.scope import Scope

EVERYONE = "All staff"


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
    entries = LedgerEntry.objects.filter(scope.bookings()).order_by()
    entries = entries.exclude(payment__method__in=Payment.OUTSIDE_THE_TILL)
    taken = entries.filter(scope.during("at"), kind=LedgerEntry.Kind.PAYMENT)
    back = entries.filter(scope.during("refund__handed_back_at"))
    tills: dict[tuple[str, ...], Till] = {}
    for found, what in ((taken, "payment"), (back, "refund")):
        whose = Q(**{f"{what}__staff": staff_id} if staff_id else {f"{what}__staff__isnull": False})
        by_till = found.filter(whose).values_list(
            f"{what}__staff__username", "payment__currency", f"{what}__method"
        )
        for *key, count, amount in by_till.annotate(Count(what, distinct=True), Sum("amount_minor")):
            till = tills.setdefault(tuple(key), Till(*key))
            if what == "payment":
                till.sales, till.taken_minor = count, int(amount)
            else:
                till.refunds, till.handed_back_minor = count, -int(amount)
    return [tills[key] for key in sorted(tills)]


def totals_of(tills: Iterable[Till]) -> list[Till]:
    """By currency and method, for all staff together."""
    totals: dict[tuple[str, str], Till] = {}
    for till in tills:
        total = totals.setdefault((till.currency, till.method), Till(EVERYONE, till.currency, till.method))
        total.sales += till.sales
        total.taken_minor += till.taken_minor
        total.refunds += till.refunds
        total.handed_back_minor += till.handed_back_minor
    return [totals[key] for key in sorted(totals)]

"""What staff are told of money and mail after they act. Each sentence is read from the rows that prove it."""

from collections import Counter

from django.db.models import Max, QuerySet

from bookings.models import Booking, BookingEvent, Mail, Payment, Refund
from venues.money import format_money

_WAYS_BACK: dict[str, str] = {
    Payment.Method.CASH: "Hand back {} in cash.",
    Payment.Method.TERMINAL: "Give back {} on the card terminal.",
    Payment.Method.GIFT: "{} is back on the gift card.",
    Payment.Method.ONLINE: "{} goes back the way that it was paid online.",
}


class Outcome:
    """Made before a rule is called, it then knows what has been added to the booking since."""

    def __init__(self, booking: Booking, staff_id: int | None) -> None:
        self.currency = booking.currency
        # Money that came by exchange is refunded from the booking that first brought it.
        refunds = Refund.objects.filter(payment__booking__in=[*booking.lineage, booking.id])
        self._refunds = _from_now_on(refunds).filter(staff_id=staff_id)
        self._events = _from_now_on(BookingEvent.objects.filter(booking=booking)).filter(staff_id=staff_id)
        self._mails = _from_now_on(Mail.objects.filter(booking=booking))

    def recorded(self, kind: str) -> bool:
        return self._events.filter(kind=kind).exists()

    def money(self) -> str:
        back: Counter[str] = Counter()
        for method, amount_minor in self._refunds.values_list("payment__method", "amount_minor"):
            back[method] += amount_minor
        ways = [(way, back[method]) for method, way in _WAYS_BACK.items() if back[method]]
        return " ".join(way.format(format_money(amount, self.currency)) for way, amount in ways)

    def mail(self) -> str:
        addresses = sorted(set(self._mails.values_list("to", flat=True)))
        return f"A mail is on its way to {' and to '.join(addresses)}." if addresses else ""

    def after(self, what: str) -> str:
        return " ".join(filter(None, [what, self.money(), self.mail()]))


def _from_now_on(rows: QuerySet) -> QuerySet:
    return rows.filter(id__gt=rows.aggregate(last=Max("id"))["last"] or 0)


def delivery(booking: Booking, kind: str, what: str) -> str:
    """What has become of the latest mail of that kind to the booking's present address."""
    if not booking.email:
        return "There is no e-mail address, so nothing was mailed."
    latest = booking.mails.filter(kind=kind, to=booking.email).last()
    states: dict[str, str] = {
        Mail.Status.WAITING: "is being mailed",
        Mail.Status.SENT: "was mailed",
        Mail.Status.UNDELIVERABLE: "could not be delivered",
    }
    return f"{what} {states.get(latest.status if latest else '', 'has not been mailed')} to {booking.email}."

"""What staff are told of money and mail after they act. Each sentence is read from the rows that prove it."""

from django.db.models import Max, QuerySet

from bookings.models import Booking, BookingEvent, Mail, Refund
from bookings.orders.refund_plans import for_staff, shares_of


class Outcome:
    """Made before a rule is called, it then knows what has been added to the booking since."""

    def __init__(self, booking: Booking, staff_id: int | None) -> None:
        refunds = Refund.objects.filter(payment__order=booking.order_id or 0)
        self._refunds = _from_now_on(refunds).filter(staff_id=staff_id)
        self._events = _from_now_on(BookingEvent.objects.filter(booking=booking)).filter(staff_id=staff_id)
        self._mails = _from_now_on(Mail.objects.filter(booking=booking))

    def recorded(self, kind: str) -> bool:
        return self._events.filter(kind=kind).exists()

    def money(self) -> str:
        return " ".join(for_staff(shares_of(self._refunds.select_related("payment__gift_card"))))

    def refund_ids(self) -> list[int]:
        return list(self._refunds.values_list("id", flat=True))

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

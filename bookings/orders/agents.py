"""Sales by an agent, who takes the money and says so through the API. The public's limits bind them."""

from collections.abc import Sequence

from django.db.models import Q, Sum
from django.utils.translation import gettext as _

from bookings.db import locks, transactions
from bookings.db.locks import Person
from bookings.errors import Outdated, Refused
from bookings.inventory import claims
from bookings.models import Booking, BookingEvent, LedgerEntry, Payment
from bookings.orders import baskets, box_office, limits, purchases, settlement
from venues.money import format_money


def sell(*, bookings: Sequence[Booking], amount_minor: int, name: str, email: str, api_key_id: int) -> None:
    """Issue the tickets of a hold, or of all nights of a season ticket, for the amount due. Twice is once."""
    claims.keep_trying(lambda _wait: _sell(bookings, amount_minor, name, email, api_key_id))


@transactions.whole_transaction
def _sell(stale: Sequence[Booking], amount_minor: int, name: str, email: str, api_key_id: int) -> None:
    person = Person(stale[0].buyer, limits.email_key(email or stale[0].email))
    locked = locks.lock_together(stale, person=person)
    bookings = locked.bookings
    due_minor, undecided = sum(each.due_minor for each in bookings), purchases.undecided_payments(bookings)
    is_sold = has_sold(api_key_id, bookings[0])
    if not is_sold:
        if bookings[0].confirmed_at or any(purchases.is_being_confirmed(p, bookings) for p in undecided):
            raise Refused(_("This booking has been paid some other way. Do not take money for it."))
        baskets.require_payable(locked, {})
    if amount_minor != due_minor:
        due = format_money(due_minor, bookings[0].currency)
        raise Outdated(_("The amount due is %s, so nothing was changed.") % due)
    if is_sold:
        return
    for booking in bookings:
        show = locked.shows[booking.show_id]
        settlement.require_within_limits(show, booking, person, before_paying=True, paid_with=bookings)
    limits.require_within_series_limits(bookings, person)
    purchases.take_over(*bookings, name=name or bookings[0].name, email=email or bookings[0].email)
    box_office.sell_locked(locked, Payment.Method.AGENT, api_key_id)


def has_sold(api_key_id: int, booking: Booking) -> bool:
    return BookingEvent.objects.filter(booking=booking, kind="sold", staff=api_key_id).exists()


def takings_of(api_key_id: int) -> dict[str, int]:
    """By currency: what the agent has taken, less what has been paid back."""
    entries = LedgerEntry.objects.filter(payment__method=Payment.Method.AGENT, payment__staff=api_key_id)
    moved = entries.filter(Q(kind=LedgerEntry.Kind.PAYMENT) | Q(refund__handed_back_at__isnull=False))
    sums = moved.order_by("payment__currency").values_list("payment__currency").annotate(Sum("amount_minor"))
    return {currency: int(total) for currency, total in sums}

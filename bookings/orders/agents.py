"""Sales by an agent, who takes the money and says so through the API. The public's limits bind them."""

from collections.abc import Sequence

from django.db.models import Q, QuerySet, Sum
from django.utils.translation import gettext as _

from bookings.db import locks, transactions
from bookings.db.locks import Person
from bookings.errors import Outdated, Refused
from bookings.inventory import claims
from bookings.models import Booking, BookingEvent, LedgerEntry, Payment, Refund
from bookings.orders import baskets, box_office, limits, purchases, settlement
from venues.money import format_money


def sell(
    *,
    bookings: Sequence[Booking],
    amount_minor: int,
    name: str,
    email: str,
    api_key_id: int,
    is_repeat: bool = False,
) -> None:
    """Issue the tickets of a hold, or of all nights of a season ticket, for the amount due.

    Only a repeat of the same request may find it sold. Another may be for another buyer, who must not pay.
    """
    claims.keep_trying(lambda _wait: _sell(bookings, amount_minor, name, email, api_key_id, is_repeat))


@transactions.whole_transaction
def _sell(
    stale: Sequence[Booking], amount_minor: int, name: str, email: str, api_key_id: int, is_repeat: bool
) -> None:
    person = Person(stale[0].buyer, limits.email_key(email or stale[0].email))
    locked = locks.lock_together(stale, person=person)
    bookings = locked.bookings
    if has_sold(api_key_id, bookings[0]):
        if is_repeat:
            return
        raise Refused("This key has sold this hold already. Do not take money for it again.")
    due_minor, undecided = sum(each.due_minor for each in bookings), purchases.undecided_payments(bookings)
    if bookings[0].confirmed_at or any(purchases.is_being_confirmed(p, bookings) for p in undecided):
        raise Refused(_("This booking has been paid some other way. Do not take money for it."))
    baskets.require_payable(locked, {})
    if amount_minor != due_minor:
        due = format_money(due_minor, bookings[0].currency)
        raise Outdated(_("The amount due is %s, so nothing was changed.") % due)
    for booking in bookings:
        show = locked.shows[booking.show_id]
        settlement.require_within_limits(show, booking, person, before_paying=True, paid_with=bookings)
    limits.require_within_series_limits(bookings, person)
    purchases.take_over(*bookings, name=name or bookings[0].name, email=email or bookings[0].email)
    box_office.sell_locked(locked, Payment.Method.AGENT, api_key_id)


def has_sold(api_key_id: int, booking: Booking) -> bool:
    return BookingEvent.objects.filter(booking=booking, kind="sold", staff=api_key_id).exists()


def refunds_of(api_key_id: int) -> QuerySet[Refund]:
    """Those that go back through the agent, also where an exchange has moved the money on."""
    return Refund.objects.filter(method=Payment.Method.AGENT, payment__staff=api_key_id)


def takings_of(api_key_id: int) -> dict[str, int]:
    """By currency: what the agent has taken, less what has been paid back."""
    entries = LedgerEntry.objects.filter(payment__method=Payment.Method.AGENT, payment__staff=api_key_id)
    moved = entries.filter(Q(kind=LedgerEntry.Kind.PAYMENT) | Q(refund__handed_back_at__isnull=False))
    sums = moved.order_by("payment__currency").values_list("payment__currency").annotate(Sum("amount_minor"))
    return {currency: int(total) for currency, total in sums}

"""From "Pay" to the provider's page: store the intent, commit, call, store the answer."""

import logging
from collections.abc import Mapping, Sequence
from datetime import datetime, timedelta
from typing import Any

from django.conf import settings
from django.urls import reverse
from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from bookings import history, modes
from bookings.db import locks, rows
from bookings.db.leases import Lease
from bookings.db.locks import LockedShow, Person
from bookings.errors import Busy, HoldEnded, Invalid, NotOnSale, Outdated, Refused
from bookings.inventory import sale
from bookings.inventory.releases import close_open_payments
from bookings.models import Booking, BookingEvent, Order, Payment, PaymentPart
from bookings.orders import baskets, limits, trade_ins
from bookings.orders.holds import require_live
from bookings.orders.settlement import confirm_nothing_due, require_within_limits
from bookings.payments.provider import ProviderFailed, ProviderRefused, ProviderUnavailable
from bookings.payments.providers import get_provider
from venues.money import format_money

logger = logging.getLogger(__name__)

# Most buyers are back by then, so the reconciler need not ask about them at all.
FIRST_CHECK = timedelta(seconds=60)
# A start that got no answer is repeated under its key for this long. After that a new one is made.
REPEAT_START = timedelta(seconds=20)


def start_payment(
    *,
    bookings: Sequence[Booking],
    name: str,
    email: str,
    seen: Mapping[int, int | None] | None = None,
    language: str = "",
) -> str:
    """Return where to send the buyer: the provider's page or, with nothing to pay, the first booking.

    `seen` has, by booking id, the revision whose total the buyer saw. Bookings keep the `language` that they
    are paid in.
    """
    bookings = sorted(bookings, key=lambda each: each.id)
    booking = bookings[0]
    _require_one_basket(bookings)
    if settings.PAYMENT_PROVIDER:
        # The first use loads the provider's library, which must not happen under the locks.
        get_provider(settings.PAYMENT_PROVIDER)
    try:
        payment = _prepare(bookings, name, email, seen or {}, language or booking.language)
    except HoldEnded:
        # Pressing Pay again after it has worked leads to the tickets.
        sold = Booking.objects.filter(id__in=[each.id for each in bookings], status=Booking.Status.CONFIRMED)
        if sold.count() == len(bookings):
            return booking.get_absolute_url()
        raise
    if payment is None:
        return booking.get_absolute_url()
    try:
        return payment.url or open_pay_page(payment)
    except ProviderUnavailable as error:
        logger.warning("%s could not be started: %s", payment, error)
        if isinstance(error, ProviderFailed):
            abandon_start(payment, str(error))
        else:
            # Staff should not have to wait for the reconciler to hear of it.
            unstarted = Payment.objects.filter(id=payment.id, status=Payment.Status.OPEN, session_ref="")
            unstarted.update(last_error=str(error)[:300])
        message = _("The payment service is not answering. Your tickets are still held: please try again.")
        raise Busy(message) from error
    except ProviderRefused as error:
        logger.error("The provider refused to start %s: %s", payment, error)
        abandon_start(payment, str(error))
        message = _(
            "The payment could not be started, and you were not charged. Your tickets are still held."
        )
        raise Busy(message) from error


def open_pay_page(payment: Payment) -> str:
    page = get_provider(payment.provider).start(payment)
    # Whoever asks gets the same page, so this write needs no lease.
    (watched,) = rows.run(
        """UPDATE bookings_payment SET session_ref = %s, url = %s, last_error = ''
           WHERE id = %s AND NOT (status = 'failed' AND session_ref = '') RETURNING 1""",
        [page.session_ref, page.url, payment.id],
    )
    if not watched:
        # No one would ask about money paid on this page, so no one may see it.
        raise ProviderUnavailable("Another request gave this payment up.")
    payment.session_ref, payment.url = page.session_ref, page.url
    return page.url


@locks.whole_transaction
def abandon_start(payment: Payment, why: str, lease: Lease[Payment] | None = None) -> bool:
    """Fail a payment whose page no one has seen, so that the next try gets a new key.

    False if another request has got its page in the meantime.
    """
    locks.lock_order(payment.order_id)
    if lease:
        lease.assert_held()
    unseen = Payment.objects.filter(id=payment.id, status=Payment.Status.OPEN, session_ref="")
    if abandoned := unseen.update(status=Payment.Status.FAILED, due_at=None, last_error=why[:300]):
        baskets.record_for(payment, "payment_failed", str(payment))
    return bool(abandoned)


def is_confirming(booking: Booking, payment: Payment) -> bool:
    """The buyer has paid, or seems to have, and the result is not known yet."""
    if payment.booking_revision != booking.revision or booking.confirmed_at:
        return False
    came_back = payment.status == Payment.Status.OPEN and payment.returned_at is not None
    return came_back or payment.status == Payment.Status.PROCESSING


def _require_one_basket(bookings: Sequence[Booking]) -> None:
    """One claim has one demand per show, one payment has one currency, and an exchange stays in its order."""
    if len(bookings) > 1 and (
        len({each.show_id for each in bookings}) < len(bookings)
        or len({each.currency for each in bookings}) > 1
        or any(each.replaces_id for each in bookings)
    ):
        raise Invalid(_("These bookings cannot be paid together. Please pay for them one by one."))


@locks.whole_transaction
def _prepare(
    stale: Sequence[Booking], name: str, email: str, seen: Mapping[int, int | None], language: str
) -> Payment | None:
    """The payment to go on with. None if nothing is due, or a payment is being confirmed."""
    person = Person(stale[0].buyer, limits.email_key(email))
    shows, bookings, _others = locks.lock_together(stale, person=person)
    for booking, earlier in zip(bookings, stale, strict=True):
        booking.show = earlier.show
        require_live(shows[booking.show_id], booking)
        if seen.get(booking.id) not in (None, booking.revision):
            raise Outdated(_("Your tickets were changed in another window. Please check them, then pay."))
    undecided = [(each, payment) for each in bookings for payment in _undecided_payments(each)]
    if any(is_confirming(*pair) for pair in undecided):
        return None
    for booking in bookings:
        if trade_ins.has_lapsed(booking):
            raise Refused(str(trade_ins.LAPSED))
        require_within_limits(shows[booking.show_id], booking, person, before_paying=True)
    order = baskets.order_for(bookings, name=name, email=email, language=language)
    if not (due_minor := sum(each.due_minor for each in bookings)):
        if not order.pk:
            order.save()
        close_open_payments(*bookings)
        for booking in bookings:
            baskets.join(order, booking, language=language)
        confirm_nothing_due(shows, bookings)
        return None
    _require_chargeable(due_minor, bookings[0])
    now = shows[bookings[0].show_id].now
    more_time = {each: _more_time(each, shows[each.show_id]) for each in bookings}
    reusable = (each for _booking, each in undecided if _can_reuse(each, order, bookings, now))
    if any(more_time.values()) or not (payment := next(reusable, None)):
        if undecided:
            close_open_payments(*bookings)
        ends_at = min(more_time[each].get("expires_at", each.expires_at) for each in bookings)
        payment = _create(order, bookings, now=now, hold_ends_at=ends_at)
    for booking in bookings:
        baskets.join(order, booking, language=language, **more_time[booking])
    return payment


def _undecided_payments(booking: Booking) -> list[Payment]:
    (payments,) = rows.select_each(baskets.payments_for(booking)) if booking.order_id else ([],)
    return [payment for payment in payments if payment.status in Payment.UNDECIDED]


def _more_time(booking: Booking, show: LockedShow) -> dict[str, Any]:
    """Once, a hold that is nearly over is given a third of its time again, to pay in."""
    enough = show.now + timedelta(seconds=show.hold_seconds / 3)
    return (
        {"expires_at": enough, "extended": True}
        if booking.expires_at < enough and not booking.extended
        else {}
    )


def _require_chargeable(due_minor: int, booking: Booking) -> None:
    if not settings.PAYMENT_PROVIDER:
        raise NotOnSale(sale.explain(sale.Sale.OFFLINE, booking.show))
    provider = get_provider(settings.PAYMENT_PROVIDER)
    if due_minor % (step := provider.step_minor(booking.currency)):
        raise Refused(
            _("Online payments must be a multiple of %s. Please ask at the box office.")
            % format_money(step, booking.currency)
        )
    minimum = provider.minimum_minor(booking.currency)
    if due_minor < minimum:
        raise Refused(
            _("Online payments must be at least %s. Add a ticket, or ask at the box office.")
            % format_money(minimum, booking.currency)
        )


def _can_reuse(payment: Payment, order: Order, bookings: Sequence[Booking], now: datetime) -> bool:
    provider = settings.PAYMENT_PROVIDER
    same = (payment.order_id, payment.email, payment.provider, payment.mode) == (
        order.id,
        order.email,
        provider,
        modes.mode_of(provider),
    )
    usable = not payment.closing and bool(payment.url or now - payment.created_at < REPEAT_START)
    wanted = {(each.id, baskets.revision_in(order, each)) for each in bookings}
    return same and usable and set(payment.parts.values_list("booking", "revision")) == wanted


def _create(order: Order, bookings: Sequence[Booking], *, now: datetime, hold_ends_at: datetime) -> Payment:
    """Store the payment and what it names, and the order if it is new, in one statement."""
    payment = Payment(
        order=order,
        provider=settings.PAYMENT_PROVIDER,
        mode=modes.mode_of(settings.PAYMENT_PROVIDER),
        currency=order.currency,
        asked_minor=sum(each.due_minor for each in bookings),
        email=order.email,
        due_at=min(now + FIRST_CHECK, hold_ends_at),
    )
    references = ", ".join(each.reference for each in bookings)
    payment.request = {
        "description": "; ".join(map(_describe, bookings)),
        "reference": references,
        "language": order.language,
        "label": _("Booking %s") % references,
        "site": settings.SITE_URL,
        "return_url": settings.SITE_URL + reverse("payment-return", args=[payment.key]),
        "cancel_url": settings.SITE_URL + reverse("payment-cancel", args=[payment.key]),
        "methods": settings.STRIPE_PAYMENT_METHODS,
        "started_at": now.isoformat(),
        "hold_ends_at": hold_ends_at.isoformat(),
    }
    parts = [
        PaymentPart(
            payment=payment,
            booking=each,
            revision=baskets.revision_in(order, each),
            amount_minor=each.due_minor,
        )
        for each in bookings
    ]
    detail = history.amount(payment.asked_minor, payment.currency)
    started = [BookingEvent(booking_id=each.id, kind="payment_open", detail=detail) for each in bookings]
    rows.insert([] if order.pk else [order], [payment], parts, started)
    return payment


def _describe(booking: Booking) -> str:
    [[(count,)]] = rows.run("SELECT count(*) FROM bookings_line WHERE booking_id = %s", [booking.id])
    tickets = ngettext("%d ticket", "%d tickets", count) % count
    return f"{booking.show} ({tickets})"

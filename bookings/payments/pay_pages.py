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
from bookings.db import locks, rows, transactions
from bookings.db.leases import Lease
from bookings.db.locks import LockedShow, Person
from bookings.errors import Busy, HoldEnded, NotOnSale, Refused
from bookings.inventory.releases import close_open_payments
from bookings.models import Booking, BookingEvent, Item, Order, Payment, PaymentPart
from bookings.orders import baskets, limits, purchases, trade_ins
from bookings.orders.purchases import Thing
from bookings.orders.settlement import confirm_nothing_due, require_within_limits
from bookings.payments.provider import ProviderFailed, ProviderRefused, ProviderUnavailable
from bookings.payments.providers import get_provider
from venues.money import format_money

logger = logging.getLogger(__name__)

# Most buyers are back by then, so the reconciler need not ask about them at all.
FIRST_CHECK = timedelta(seconds=60)
# A start that got no answer is repeated under its key for this long. After that a new one is made.
REPEAT_START = timedelta(seconds=20)
# How long there is to pay for a gift card or a donation alone.
WITHOUT_A_HOLD = timedelta(hours=1)


def start_payment(
    *,
    bookings: Sequence[Booking],
    items: Sequence[Item] = (),
    name: str,
    email: str,
    seen: Mapping[Thing, int | None] | None = None,
    language: str = "",
) -> str:
    """Return where to send the buyer: the provider's page or, with nothing to pay, their own.

    `seen` has the revisions whose total the buyer saw. Bookings keep the `language` that they are paid in.
    """
    bookings = sorted(bookings, key=lambda each: each.id)
    if settings.PAYMENT_PROVIDER:
        # The first use loads the provider's library, which must not happen under the locks.
        get_provider(settings.PAYMENT_PROVIDER)
    language = language or (bookings[0].language if bookings else settings.SITE_LANGUAGES[0])
    try:
        payment = _prepare(bookings, items, name, email, seen or {}, language)
    except HoldEnded:
        # Pressing Pay again after it has worked leads to the tickets.
        sold = Booking.objects.filter(id__in=[each.id for each in bookings], status=Booking.Status.CONFIRMED)
        things: list[Thing] = [
            *sold,
            *Item.objects.filter(id__in=[each.id for each in items]).exclude(paid_at=None),
        ]
        if len(things) == len(bookings) + len(items):
            return purchases.address_of(things)
        raise
    if isinstance(payment, str):
        return payment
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


@transactions.whole_transaction
def abandon_start(payment: Payment, why: str, lease: Lease[Payment] | None = None) -> bool:
    """Fail a payment whose page no one has seen, so that the next try gets a new key.

    False if another request has got its page in the meantime.
    """
    locks.lock_order(payment.order_id)
    if lease:
        lease.assert_held()
    unseen = Payment.objects.filter(id=payment.id, status=Payment.Status.OPEN, session_ref="")
    if abandoned := unseen.update(status=Payment.Status.FAILED, due_at=None, last_error=why[:300]):
        purchases.record_for(payment, "payment_failed", str(payment))
    return bool(abandoned)


def is_confirming(booking: Booking, payment: Payment) -> bool:
    """The buyer has paid, or seems to have, and the result is not known yet."""
    return payment.booking_revision == booking.revision and not booking.confirmed_at and payment.seems_paid


@transactions.whole_transaction
def _prepare(
    stale: Sequence[Booking],
    items: Sequence[Item],
    name: str,
    email: str,
    seen: Mapping[Thing, int | None],
    language: str,
) -> Payment | str:
    """The payment to go on with; or the buyer's page, if nothing is due or a payment is being confirmed."""
    person = Person(stale[0].buyer if stale else "", limits.email_key(email))
    locked = locks.lock_together(stale, items, person=person)
    shows, bookings, now = locked.shows, locked.bookings, locked.now
    things: list[Thing] = [*bookings, *locked.items]
    for booking, earlier in zip(bookings, stale, strict=True):
        booking.show = earlier.show
    baskets.require_payable(locked, seen)
    undecided = purchases.undecided_payments(things)
    if confirming := next((each for each in undecided if purchases.is_being_confirmed(each, things)), None):
        return purchases.address_of_payment(confirming)
    for booking in bookings:
        if trade_ins.has_lapsed(booking):
            raise Refused(str(trade_ins.LAPSED))
        require_within_limits(shows[booking.show_id], booking, person, before_paying=True, paid_with=bookings)
    limits.require_within_series_limits(bookings, person)

    order = purchases.order_for(things, name=name, email=email, language=language)
    if not (due_minor := sum(each.due_minor for each in things)):
        if not order.pk:
            order.save()
        close_open_payments(*things)
        for thing in things:
            purchases.join(order, thing)
        confirm_nothing_due(locked)
        return purchases.address_of(things)

    _require_chargeable(due_minor, order.currency)
    more_time: dict[Thing, dict[str, Any]] = {
        each: _more_time(each, shows[each.show_id]) for each in bookings
    }
    reusable = (each for each in undecided if _can_reuse(each, order, things, now))
    if any(more_time.values()) or not (payment := next(reusable, None)):
        if undecided:
            close_open_payments(*things)
        deadlines = [more_time[each].get("expires_at", each.expires_at) for each in bookings]
        payment = _create(order, things, now=now, hold_ends_at=min(deadlines, default=now + WITHOUT_A_HOLD))
    for thing in things:
        purchases.join(order, thing, **more_time.get(thing, {}))
    return payment


def _more_time(booking: Booking, show: LockedShow) -> dict[str, Any]:
    """Once, a hold that is nearly over is given a third of its time again, to pay in."""
    enough = show.now + timedelta(seconds=show.hold_seconds / 3)
    return (
        {"expires_at": enough, "extended": True}
        if booking.expires_at < enough and not booking.extended
        else {}
    )


def _require_chargeable(due_minor: int, currency: str) -> None:
    if not settings.PAYMENT_PROVIDER:
        raise NotOnSale(_("This is not on sale online. Please ask at the box office."))
    provider = get_provider(settings.PAYMENT_PROVIDER)
    if due_minor % (step := provider.step_minor(currency)):
        raise Refused(
            _("Online payments must be a multiple of %s. Please ask at the box office.")
            % format_money(step, currency)
        )
    minimum = provider.minimum_minor(currency)
    if due_minor < minimum:
        raise Refused(
            _("Online payments must be at least %s. Add a ticket, or ask at the box office.")
            % format_money(minimum, currency)
        )


def _can_reuse(payment: Payment, order: Order, things: Sequence[Thing], now: datetime) -> bool:
    provider = settings.PAYMENT_PROVIDER
    same = (payment.order_id, payment.email, payment.provider, payment.mode) == (
        order.id,
        order.email,
        provider,
        modes.mode_of(provider),
    )
    usable = not payment.closing and bool(payment.url or now - payment.created_at < REPEAT_START)
    wanted = {(each, purchases.revision_in(order, each)) for each in things}
    return same and usable and {(part.thing, part.revision) for part in purchases.parts_of(payment)} == wanted


def _create(order: Order, things: Sequence[Thing], *, now: datetime, hold_ends_at: datetime) -> Payment:
    """Store the payment and what it names, and the order if it is new, in one statement."""
    payment = Payment(
        order=order,
        provider=settings.PAYMENT_PROVIDER,
        mode=modes.mode_of(settings.PAYMENT_PROVIDER),
        currency=order.currency,
        asked_minor=sum(each.due_minor for each in things),
        email=order.email,
        due_at=min(now + FIRST_CHECK, hold_ends_at),
    )
    bookings = [each for each in things if isinstance(each, Booking)]
    is_alone = purchases.is_one_booking(things)
    reference = bookings[0].reference if is_alone else order.reference
    payment.request = {
        "description": "; ".join(map(_describe, {baskets.key_of(each): each for each in things}.values())),
        "reference": reference,
        "language": order.language,
        "label": (_("Booking %s") if is_alone else _("Order %s")) % reference,
        "site": settings.SITE_URL,
        "return_url": settings.SITE_URL + reverse("payment-return", args=[payment.key]),
        "cancel_url": settings.SITE_URL + reverse("payment-cancel", args=[payment.key]),
        "methods": settings.STRIPE_PAYMENT_METHODS,
        "started_at": now.isoformat(),
        "hold_ends_at": hold_ends_at.isoformat(),
    }
    parts = [
        PaymentPart.of(each, payment=payment, revision=purchases.revision_in(order, each)) for each in things
    ]
    detail = history.amount(payment.asked_minor, payment.currency)
    started = [BookingEvent(booking_id=each.id, kind="payment_open", detail=detail) for each in bookings]
    rows.insert([] if order.pk else [order], [payment], parts, started)
    return payment


def _describe(thing: Thing) -> str:
    if isinstance(thing, Item):
        return str(thing)
    [[(count,)]] = rows.run("SELECT count(*) FROM bookings_line WHERE booking_id = %s", [thing.id])
    tickets = ngettext("%d ticket", "%d tickets", count) % count
    return f"{thing.series if thing.subscription_id else thing.show} ({tickets})"

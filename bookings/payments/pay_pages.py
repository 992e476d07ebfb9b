"""From "Pay" to the provider's page: store the intent, commit, call, store the answer."""

import logging
from datetime import timedelta

from django.conf import settings
from django.urls import reverse
from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from bookings import history, modes
from bookings.db import locks, rows
from bookings.db.leases import Lease
from bookings.db.locks import LockedShow, Person
from bookings.errors import Busy, HoldEnded, NotOnSale, Outdated, Refused
from bookings.inventory import sale
from bookings.inventory.releases import close_open_payments
from bookings.models import Booking, Line, Payment
from bookings.orders import limits, trade_ins
from bookings.orders.holds import lock_live_hold
from bookings.orders.settlement import confirm_unpaid, require_within_limits
from bookings.payments.provider import ProviderFailed, ProviderRefused, ProviderUnavailable
from bookings.payments.providers import get_provider
from venues.money import format_money

logger = logging.getLogger(__name__)

# Most buyers are back by then, so the reconciler need not ask about them at all.
FIRST_CHECK = timedelta(seconds=60)
# A start that got no answer is repeated under its key for this long. After that a new one is made.
REPEAT_START = timedelta(seconds=20)


def start_payment(
    *, booking: Booking, name: str, email: str, revision: int | None = None, language: str = ""
) -> str:
    """Return where to send the buyer: the provider's page or, with nothing to pay, the booking.

    `revision` is the one whose total the buyer saw. The booking keeps the `language` that it is paid in.
    """
    if settings.PAYMENT_PROVIDER:
        # The first use loads the provider's library, which must not happen under the booking's lock.
        get_provider(settings.PAYMENT_PROVIDER)
    try:
        payment = _prepare(booking, name, email, revision, language or booking.language)
    except HoldEnded:
        # Pressing Pay again after it has worked leads to the tickets.
        if Booking.objects.filter(id=booking.id, status=Booking.Status.CONFIRMED).exists():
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
    locks.lock_booking(payment.booking)
    if lease:
        lease.assert_held()
    unseen = Payment.objects.filter(id=payment.id, status=Payment.Status.OPEN, session_ref="")
    if abandoned := unseen.update(status=Payment.Status.FAILED, due_at=None, last_error=why[:300]):
        history.record(payment.booking_id, "payment_failed", str(payment))
    return bool(abandoned)


def is_confirming(booking: Booking, payment: Payment) -> bool:
    """The buyer has paid, or seems to have, and the result is not known yet."""
    if payment.revision != booking.revision or booking.confirmed_at:
        return False
    came_back = payment.status == Payment.Status.OPEN and payment.returned_at is not None
    return came_back or payment.status == Payment.Status.PROCESSING


@locks.whole_transaction
def _prepare(stale: Booking, name: str, email: str, revision: int | None, language: str) -> Payment | None:
    person = Person(stale.buyer, limits.email_key(email))
    show, booking = lock_live_hold(stale, person)
    if booking.code_id != stale.code_id:
        stale.code_id = booking.code_id
        raise locks.StartAgain
    booking.show = stale.show
    if revision not in (None, booking.revision):
        raise Outdated(_("Your tickets were changed in another window. Please check them, then pay."))
    tried, lines = rows.select_each((Payment, Line), "booking_id = %s", booking.id)
    payments = [payment for payment in tried if payment.status in Payment.UNDECIDED]
    if any(is_confirming(booking, payment) for payment in payments):
        return None
    if trade_ins.has_lapsed(booking):
        raise Refused(str(trade_ins.LAPSED))
    require_within_limits(show, booking, person, before_paying=True)
    details = {"name": name, "email": email, "email_key": person.email_key, "language": language}
    if booking.due_minor == 0:
        history.change(booking, **details)
        confirm_unpaid(show, booking)
        return None
    _require_chargeable(booking)

    enough_time = show.now + timedelta(seconds=show.hold_seconds / 3)
    extend = not booking.extended and booking.expires_at < enough_time
    history.change(booking, **details, **({"expires_at": enough_time, "extended": True} if extend else {}))
    if not extend and (same := next((each for each in payments if _can_reuse(each, booking, show)), None)):
        same.booking = booking
        return same
    if payments:
        close_open_payments(booking)
    return _create(booking, show, len(lines))


def _require_chargeable(booking: Booking) -> None:
    if not settings.PAYMENT_PROVIDER:
        raise NotOnSale(sale.explain(sale.Sale.OFFLINE, booking.show))
    provider = get_provider(settings.PAYMENT_PROVIDER)
    if booking.due_minor % (step := provider.step_minor(booking.currency)):
        raise Refused(
            _("Online payments must be a multiple of %s. Please ask at the box office.")
            % format_money(step, booking.currency)
        )
    minimum = provider.minimum_minor(booking.currency)
    if booking.due_minor < minimum:
        raise Refused(
            _("Online payments must be at least %s. Add a ticket, or ask at the box office.")
            % format_money(minimum, booking.currency)
        )


def _can_reuse(payment: Payment, booking: Booking, show: LockedShow) -> bool:
    same = (payment.revision, payment.email, payment.provider, payment.mode) == (
        booking.revision,
        booking.email,
        settings.PAYMENT_PROVIDER,
        modes.mode_of(settings.PAYMENT_PROVIDER),
    )
    usable = payment.url or show.now - payment.created_at < REPEAT_START
    return same and bool(usable) and not payment.closing


def _create(booking: Booking, show: LockedShow, count: int) -> Payment:
    payment = Payment(
        booking=booking,
        revision=booking.revision,
        provider=settings.PAYMENT_PROVIDER,
        mode=modes.mode_of(settings.PAYMENT_PROVIDER),
        currency=booking.currency,
        asked_minor=booking.due_minor,
        email=booking.email,
        due_at=min(show.now + FIRST_CHECK, booking.expires_at),
    )
    tickets = ngettext("%d ticket", "%d tickets", count) % count
    payment.request = {
        "description": f"{booking.show} ({tickets})",
        "reference": booking.reference,
        "language": booking.language,
        "label": _("Booking %s") % booking.reference,
        "site": settings.SITE_URL,
        "return_url": settings.SITE_URL + reverse("payment-return", args=[payment.key]),
        "cancel_url": settings.SITE_URL + reverse("payment-cancel", args=[payment.key]),
        "methods": settings.STRIPE_PAYMENT_METHODS,
        "started_at": show.now.isoformat(),
        "hold_ends_at": booking.expires_at.isoformat(),
    }
    rows.insert([payment])
    history.record(
        booking.id, "payment_open", f"{payment}: {history.amount(payment.asked_minor, payment.currency)}"
    )
    return payment

"""The box office's ends to a hold: sell it now, or keep it for someone who will pay by link."""

from datetime import datetime

from django.conf import settings
from django.db.models import Q
from django.utils import translation

from bookings import history, locks
from bookings.checkout import correcting, limits, reserving, settling
from bookings.checkout.holding import lock_live_hold
from bookings.checkout.opening import Buyer
from bookings.errors import HoldEnded, Invalid, Outdated, Refused
from bookings.inventory import claiming
from bookings.inventory.freeing import close_open_payments
from bookings.models import Booking, Mail, Payment
from venues.times import STAMP, format_local

COMP = "comp"
METHODS = (Payment.Method.CASH, Payment.Method.TERMINAL, COMP)


def staff_buyer(*, staff_id: int, nonce: str) -> Buyer:
    """For `hold` with `catalog.for_staff`. Each sale has its own nonce, so none replaces another."""
    return Buyer(nonce, nonce, settings.SITE_LANGUAGES[0], channel=Booking.Channel.COUNTER, staff_id=staff_id)


def sell(
    *, booking: Booking, revision: int, method: str, staff_id: int, name: str = "", email: str = ""
) -> None:
    """Take what is due for a live hold of any channel, and issue its tickets. Twice is once."""
    if method not in METHODS:
        raise Invalid("Choose cash, card terminal or complimentary.")
    try:
        claiming.keep_trying(lambda _wait: _sell(booking, revision, method, staff_id, name, email))
    except HoldEnded:
        sold = Booking.objects.filter(id=booking.id, status=Booking.Status.CONFIRMED)
        if not sold.exists():
            raise
        if not sold.filter(events__kind="sold", events__staff=staff_id, events__detail=method).exists():
            raise Refused(
                "This booking has just been paid some other way. Do not take money for it."
            ) from None


@locks.whole_transaction
def _sell(booking: Booking, revision: int, method: str, staff_id: int, name: str, email: str) -> None:
    show, booking = _lock(booking, revision)
    _name(booking, name, email, staff_id)
    if method == COMP:
        if booking.replaces_id:
            raise Refused("Release this exchange, and make it again at the price paid.")
        # Places come before the counters and gift cards that a new price locks.
        locks.lock_places(Q(booking=booking))
        booking.gift_uses.all().delete()
        booking.extra_lines.update(price_minor=0, tax_minor=0)
        history.change(booking, is_comp=True, revision=booking.revision + 1)
        reserving.reprice(booking)
    history.record(booking.id, "sold", method, staff_id=staff_id)
    settling.settle_at_counter(show, booking, method, staff_id=staff_id)
    close_open_payments(booking)


@locks.whole_transaction
def reserve(
    *, booking: Booking, revision: int, until: datetime, staff_id: int, name: str, email: str = ""
) -> None:
    """Keep a hold until then, and mail its pay link if there is an address."""
    if not name:
        raise Invalid("Give the name that the tickets are kept under.")
    show, booking = _lock(booking, revision)
    if not show.now < until <= show.ends_at:
        raise Invalid("The reservation must end in the future, and no later than the show does.")
    old_email = booking.email
    _name(booking, name, email, staff_id)
    is_new = (booking.channel, booking.expires_at) != (Booking.Channel.PHONE, until)
    if is_new:
        history.change(booking, channel=Booking.Channel.PHONE, expires_at=until)
        with translation.override(settings.LANGUAGE_CODE):
            deadline = format_local(until, booking.show.venue.timezone, STAMP)
        history.record(booking.id, "reserved", f"Until {deadline}", staff_id=staff_id)
    if is_new or booking.email != old_email or _changed_since_its_mail(booking):
        correcting.mail_pay_link(booking)


def _changed_since_its_mail(booking: Booking) -> bool:
    mail = booking.mails.filter(kind=Mail.Kind.RESERVED, status=Mail.Status.SENT).last()
    return mail is not None and booking.events.filter(kind="changed", at__gt=mail.sent_at).exists()


@locks.whole_transaction
def note_buyer(*, booking: Booking, name: str, email: str, staff_id: int) -> None:
    """Keep what was typed at the till while its places are changed."""
    _name(lock_live_hold(booking)[1], name, email, staff_id)


def _lock(booking: Booking, revision: int) -> tuple[locks.LockedShow, Booking]:
    show, booking = lock_live_hold(booking)
    if revision != booking.revision:
        raise Outdated("The booking has changed since this page was drawn. Check the total again.")
    return show, booking


def _name(booking: Booking, name: str, email: str, staff_id: int) -> None:
    """Outside the counter's own sale, an empty field keeps what the buyer gave, and a change corrects it."""
    if booking.channel == Booking.Channel.COUNTER or not (booking.name or booking.email):
        history.change(booking, name=name, email=email, email_key=limits.email_key(email))
    else:
        correcting.change_details(
            booking, name=name or booking.name, email=email or booking.email, staff_id=staff_id
        )

"""What the box office does to a booking: sell it, reserve it, correct its details, and mail it again."""

from datetime import datetime

from django.conf import settings
from django.db.models import Q
from django.db.models.functions import Now
from django.utils import translation

from bookings import history
from bookings.db import locks
from bookings.errors import HoldEnded, Invalid, Outdated, Refused
from bookings.inventory import claims
from bookings.inventory.releases import close_open_payments
from bookings.models import Booking, BookingEvent, Mail, Payment, Ticket
from bookings.orders import addons, baskets, settlement
from bookings.orders.holds import lock_live_hold
from bookings.orders.new_bookings import Buyer
from bookings.outbox import queue_mail
from bookings.sweeps import nudge
from venues.models import Show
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
        claims.keep_trying(lambda _wait: _sell(booking, revision, method, staff_id, name, email))
    except HoldEnded:
        sold = Booking.objects.filter(id=booking.id, status=Booking.Status.CONFIRMED)
        if not sold.exists():
            raise
        by_them = sold.filter(events__kind="sold", events__staff=staff_id, is_comp=method == COMP)
        another_way = Payment.objects.filter(applied=True).exclude(method__in=[method, Payment.Method.GIFT])
        if not by_them.exclude(payments__in=another_way).exists():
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
        addons.reprice(booking)
    history.record(booking.id, "sold", method, staff_id=staff_id)
    settlement.settle_at_counter(show, booking, method, staff_id=staff_id)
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
        mail_pay_link(booking)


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
        baskets.take_over(booking, name=name, email=email)
    else:
        change_details(booking, name=name or booking.name, email=email or booking.email, staff_id=staff_id)


@locks.whole_transaction
def correct_details(*, booking: Booking, name: str, email: str, was: tuple[str, str], staff_id: int) -> None:
    """`was` is the name and address that staff saw. Mail that has not arrived goes to the new address."""
    show, booking = locks.lock_booking(booking)
    old_name, old_email = booking.name, booking.email
    if (old_name, old_email) == (name, email):
        return
    if (old_name, old_email) != was:
        raise Outdated("Someone else has just changed these details, so nothing was saved. Check them again.")
    if old_email and not email:
        raise Invalid("Give the right e-mail address. It can be corrected, but not removed.")
    change_details(booking, name=name, email=email, staff_id=staff_id)
    is_live = booking.is_live(show.now)
    if email != old_email and is_live and booking.channel == Booking.Channel.PHONE:
        mail_pay_link(booking)


def change_details(booking: Booking, *, name: str, email: str, staff_id: int) -> None:
    """Of a locked booking."""
    old_name, old_email = booking.name, booking.email
    baskets.take_over(booking, name=name, email=email)
    if name != old_name:
        history.record(booking.id, "name_corrected", staff_id=staff_id)
    if email != old_email:
        history.record(booking.id, "address_corrected", staff_id=staff_id)
        _readdress(booking, old_email)


def _readdress(booking: Booking, old_email: str) -> None:
    # A payment that comes too late is answered at the address that was given with it.
    booking.payments.filter(email__iexact=old_email).exclude(email="").update(email=booking.email)
    unsent = Q(status__in=[Mail.Status.WAITING, Mail.Status.UNDELIVERABLE], ticket=None, to__iexact=old_email)
    if booking.mails.filter(unsent).update(
        to=booking.email, status=Mail.Status.WAITING, due_at=Now(), failures=0, last_error=""
    ):
        nudge("send_mail")


def mail_pay_link(booking: Booking) -> None:
    """For a locked reservation whose address, deadline or sum is new. A mail is written when it is sent."""
    links = booking.mails.filter(kind=Mail.Kind.RESERVED)
    # One that a worker has picked up may be on its way to the old address.
    if not links.filter(status=Mail.Status.WAITING, to=booking.email, leased_until=None).exists():
        queue_mail(Mail.Kind.RESERVED, booking, occasion=f"link-{links.count() + 1}")


@locks.whole_transaction
def resend(*, booking: Booking, ticket_id: int | None = None, nonce: str, staff_id: int) -> str:
    """Mail the tickets or the pay link again; or one ticket to its holder. Returns the address."""
    show, booking = locks.lock_booking(booking)
    if show.status == Show.Status.CANCELLED:
        raise Refused("This show has been cancelled, so there are no tickets to send.")
    ticket = None
    if ticket_id:
        passed_on = booking.tickets.filter(status=Ticket.Status.VALID).exclude(holder_email="")
        if not (ticket := passed_on.filter(id=ticket_id).first()):
            raise Refused("That ticket is no longer with the person it was passed on to.")
        kind = Mail.Kind.PASSED_ON
    elif booking.status == Booking.Status.CONFIRMED:
        kind = Mail.Kind.CONFIRMED
    elif booking.is_live(show.now):
        kind = Mail.Kind.RESERVED
    else:
        raise Refused("This booking has no tickets or pay link to send.")
    if not (address := ticket.holder_email if ticket else booking.email):
        raise Refused("This booking has no e-mail address. Add one first.")
    occasion = f"{nonce}-{ticket_id or 0}"
    if earlier := booking.mails.filter(key__endswith=f":{occasion}").first():
        if earlier.to != address or earlier.status not in (Mail.Status.WAITING, Mail.Status.SENT):
            raise Outdated("This page was out of date, so nothing was mailed. Press the button again.")
        return address
    detail = f"To the holder of {ticket}" if ticket else kind.label
    BookingEvent.objects.create(booking=booking, kind="mail_resent", detail=detail, staff_id=staff_id)
    queue_mail(kind, booking, occasion=occasion, to=address, ticket=ticket)
    return address

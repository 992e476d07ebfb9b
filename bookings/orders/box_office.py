"""What the box office does to a booking: sell it, reserve it, correct its details, and mail it again."""

from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime

from django.conf import settings
from django.db.models import Q
from django.db.models.functions import Now
from django.utils import translation

from bookings import history
from bookings.customers import records
from bookings.db import locks, rows, transactions
from bookings.db.locks import Locked
from bookings.errors import HoldEnded, Invalid, Outdated, Refused
from bookings.inventory import claims
from bookings.inventory.releases import close_open_payments, lock_addons
from bookings.models import (
    Billing,
    Booking,
    BookingEvent,
    Customer,
    Item,
    Mail,
    Order,
    Payment,
    PaymentPart,
    Ticket,
)
from bookings.models.money import naming
from bookings.orders import addons, baskets, purchases, settlement
from bookings.orders.holds import require_live
from bookings.orders.new_bookings import Buyer
from bookings.orders.purchases import Thing
from bookings.outbox import queue_mail
from bookings.sweeps import nudge
from venues.models import Show
from venues.times import STAMP, format_local

COMP = "comp"
KEPT_BY_STAFF = (Booking.Channel.PHONE, Booking.Channel.RENEWAL)
METHODS = (Payment.Method.CASH, Payment.Method.TERMINAL, COMP)
# What is on the till, each with the revision that the clerk saw.
Seen = Mapping[Thing, int]


def staff_buyer(*, staff_id: int, nonce: str) -> Buyer:
    """For `hold` with `catalog.for_staff`. Each sale has its own nonce, so none replaces another."""
    return Buyer(nonce, nonce, settings.SITE_LANGUAGES[0], channel=Booking.Channel.COUNTER, staff_id=staff_id)


def sell(
    *, booking: Booking, revision: int, method: str, staff_id: int, name: str = "", email: str = ""
) -> None:
    sell_together(seen={booking: revision}, method=method, staff_id=staff_id, name=name, email=email)


def sell_together(*, seen: Seen, method: str, staff_id: int, name: str = "", email: str = "") -> None:
    """Take what is due for live holds of any channel and for items, and issue the tickets. Twice is once."""
    if method not in METHODS:
        raise Invalid("Choose cash, card terminal or complimentary.")
    try:
        claims.keep_trying(lambda _wait: _sell(seen, method, staff_id, name, email))
    except HoldEnded:
        bookings, items = _apart(seen)
        sold = Booking.objects.filter(id__in=[each.id for each in bookings], status=Booking.Status.CONFIRMED)
        paid = Item.objects.filter(id__in=[each.id for each in items]).exclude(paid_at=None)
        if sold.count() + paid.count() < len(seen):
            raise
        parts = PaymentPart.objects.filter(naming(seen), payment__applied=True)
        another_way = parts.exclude(payment__method=Payment.Method.GIFT).exclude(
            payment__method=method, payment__staff=staff_id
        )
        by_them = sold.filter(events__kind="sold", events__staff=staff_id, is_comp=method == COMP)
        if another_way.exists() or (bookings and not by_them.exists()):
            raise Refused(
                "This booking has just been paid some other way. Do not take money for it."
            ) from None


@transactions.whole_transaction
def _sell(seen: Seen, method: str, staff_id: int, name: str, email: str) -> None:
    locked = lock_seen(seen)
    _name(locked, name, email, staff_id)
    if method == COMP:
        _give_away(locked)
    sell_locked(locked, method, staff_id)


def sell_locked(locked: Locked, method: str, staff_id: int) -> None:
    for booking in locked.bookings:
        history.record(booking.id, "sold", method, staff_id=staff_id)
    settlement.settle_at_counter(locked, method, staff_id=staff_id)
    close_open_payments(*locked.bookings, *locked.items)


def _give_away(locked: Locked) -> None:
    if locked.items:
        raise Refused("Only tickets can be complimentary. Remove the gift cards and donations first.")
    if any(each.replaces_id for each in locked.bookings):
        raise Refused("Release this exchange, and make it again at the price paid.")
    # Places come before the counters and gift cards that a new price locks.
    locks.lock_places_of([each.id for each in locked.bookings])
    if len(locked.bookings) > 1:
        lock_addons(locked.bookings)
    for booking in locked.bookings:
        booking.gift_uses.all().delete()
        booking.extra_lines.update(price_minor=0, tax_minor=0)
        history.change(booking, is_comp=True, revision=booking.revision + 1)
        addons.reprice(booking)


def reserve(
    *, booking: Booking, revision: int, until: datetime, staff_id: int, name: str, email: str = ""
) -> None:
    reserve_together(seen={booking: revision}, until=until, staff_id=staff_id, name=name, email=email)


@transactions.whole_transaction
def reserve_together(*, seen: Seen, until: datetime, staff_id: int, name: str, email: str = "") -> None:
    """Keep holds and items until then, and mail their one pay link if there is an address."""
    if not name:
        raise Invalid("Give the name that the tickets are kept under.")
    locked = lock_seen(seen)
    if not locked.bookings:
        raise Invalid("Only tickets can be reserved.")
    if not locked.now < until <= min(show.ends_at for show in locked.shows.values()):
        raise Invalid("The reservation must end in the future, and no later than the show does.")
    first = locked.bookings[0]
    old_email = first.email
    _name(locked, name, email, staff_id)
    is_new = False
    for booking in locked.bookings:
        # An offer to renew stays one, so that its subscriber can still change seats.
        channel = booking.channel if booking.channel == Booking.Channel.RENEWAL else Booking.Channel.PHONE
        if (booking.channel, booking.expires_at) != (channel, until):
            is_new = True
            history.change(booking, channel=channel, expires_at=until)
            with translation.override(settings.LANGUAGE_CODE):
                deadline = format_local(until, booking.show.venue.timezone, STAMP)
            history.record(booking.id, "reserved", f"Until {deadline}", staff_id=staff_id)
    for item in locked.items:
        history.change(item, expires_at=until)
    if is_new or first.email != old_email or _changed_since_its_mail(first):
        mail_pay_link(first, whole_order=not purchases.is_one_booking(list(seen)))


def _changed_since_its_mail(booking: Booking) -> bool:
    mail = booking.mails.filter(kind=Mail.Kind.RESERVED, status=Mail.Status.SENT).last()
    return mail is not None and booking.events.filter(kind="changed", at__gt=mail.sent_at).exists()


@transactions.whole_transaction
def note_buyer(*, booking: Booking, name: str, email: str, staff_id: int) -> None:
    """Keep what was typed at the till while its places are changed."""
    locked = locks.lock_together([booking])
    require_live(locked.shows[booking.show_id], locked.bookings[0])
    _name(locked, name, email, staff_id)


@transactions.whole_transaction
def name_basket(
    *, things: Sequence[Thing], name: str, email: str, staff_id: int, customer: Customer | None = None
) -> int:
    """Put all that is on the till into one order, for that person. Returns the order's id."""
    locked = locks.lock_together(*_apart(things))
    for booking in locked.bookings:
        require_live(locked.shows[booking.show_id], booking)
    if any(each.paid_at for each in locked.items):
        raise HoldEnded
    _name(locked, name, email, staff_id)
    order_id = (locked.bookings or locked.items)[0].order_id or 0
    if customer:
        Order.objects.filter(id=order_id).update(customer=customer)
    return order_id


def _apart(things: Iterable[Thing]) -> tuple[list[Booking], list[Item]]:
    things = sorted(things, key=lambda each: each.id)
    return [each for each in things if isinstance(each, Booking)], [
        each for each in things if isinstance(each, Item)
    ]


def lock_seen(seen: Seen) -> Locked:
    locked = locks.lock_together(*_apart(seen))
    try:
        baskets.require_payable(locked, seen)
    except Outdated:
        raise Outdated("The booking has changed since this page was drawn. Check the total again.") from None
    return locked


def _name(locked: Locked, name: str, email: str, staff_id: int) -> None:
    """Outside the counter's own sale, an empty field keeps what the buyer gave, and a change corrects it."""
    first = next(iter(locked.bookings), None)
    if first and first.channel != Booking.Channel.COUNTER and (first.name or first.email):
        name, email = name or first.name, email or first.email
        change_details(locked.bookings, name=name, email=email, staff_id=staff_id)
        if not locked.items:
            return
    order = purchases.take_over(*locked.bookings, *locked.items, name=name, email=email)
    # The clerk chose a customer, and then typed another name.
    if order.customer and order.customer.name != name:
        Order.objects.filter(id=order.id).update(customer=None)


@transactions.whole_transaction
def correct_details(*, booking: Booking, name: str, email: str, was: tuple[str, str], staff_id: int) -> None:
    """`was` is the name and address that staff saw. Mail that has not arrived goes to the new address.

    The other bookings of its order that have the same details are corrected with it.
    """
    others = Booking.objects.filter(order=booking.order_id or 0).exclude(id=booking.id)
    locked = locks.lock_together([booking, *others], list(Item.objects.filter(order=booking.order_id or 0)))
    booking = locked.bookings[0]
    old_name, old_email = booking.name, booking.email
    if (old_name, old_email) == (name, email):
        return
    if (old_name, old_email) != was:
        raise Outdated("Someone else has just changed these details, so nothing was saved. Check them again.")
    if old_email and not email:
        raise Invalid("Give the right e-mail address. It can be corrected, but not removed.")
    same = [each for each in locked.bookings if (each.name, each.email) == was]
    change_details(same, name=name, email=email, staff_id=staff_id)
    for item in locked.items:
        if (item.name, item.email) == was:
            history.change(item, name=name, email=email)
    if email != old_email and booking.is_live(locked.now) and booking.channel in KEPT_BY_STAFF:
        mail_pay_link(booking, whole_order=_is_in_a_basket(booking))
    if email != old_email and booking.confirmed_at:
        rows.run(*records.first_record(name=name, email=email, language=booking.language))
        records.forget_unused([old_email])


def change_details(bookings: Sequence[Booking], *, name: str, email: str, staff_id: int) -> None:
    """Of locked bookings that are in one order, or in none."""
    before = [(each.name, each.email) for each in bookings]
    purchases.take_over(*bookings, name=name, email=email)
    for booking, (old_name, old_email) in zip(bookings, before, strict=True):
        if name != old_name:
            history.record(booking.id, "name_corrected", staff_id=staff_id)
        if email != old_email:
            history.record(booking.id, "address_corrected", staff_id=staff_id)
            _readdress(booking, old_email)


def _readdress(booking: Booking, old_email: str) -> None:
    # A payment that comes too late is answered at the address that was given with it.
    booking.payments.filter(email__iexact=old_email).exclude(email="").update(email=booking.email)
    Billing.objects.filter(order=booking.order_id or 0, email__iexact=old_email).exclude(email="").update(
        email=booking.email
    )
    unsent = Q(status__in=[Mail.Status.WAITING, Mail.Status.UNDELIVERABLE], ticket=None, to__iexact=old_email)
    if booking.mails.filter(unsent).update(
        to=booking.email, status=Mail.Status.WAITING, due_at=Now(), failures=0, last_error=""
    ):
        nudge("send_mail")


def _is_in_a_basket(booking: Booking) -> bool:
    """Whether a live hold is paid on its order's page, with other things."""
    return booking.order is not None and baskets.of_order(booking.order).has_more_than(booking)


def mail_pay_link(booking: Booking, *, whole_order: bool = False) -> None:
    """For a locked reservation whose address, deadline or sum is new. A mail is written when it is sent."""
    links = booking.mails.filter(kind=Mail.Kind.RESERVED)
    # One that a worker has picked up may be on its way to the old address.
    if not links.filter(status=Mail.Status.WAITING, to=booking.email, leased_until=None).exists():
        queue_mail(
            Mail.Kind.RESERVED,
            booking,
            occasion=f"link-{links.count() + 1}",
            order=booking.order if whole_order else None,
        )


@transactions.whole_transaction
def resend(*, booking: Booking, ticket_id: int | None = None, nonce: str, staff_id: int) -> str:
    """Mail the tickets or the pay link again; or one ticket to its holder. Returns the address."""
    show, booking = locks.lock_booking(booking)
    if show.status == Show.Status.CANCELLED:
        raise Refused("This show has been cancelled, so there are no tickets to send.")
    if booking.is_withheld:
        raise Refused("These tickets wait until their invoice is paid. Release them on the invoice's page.")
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
    whole_order = not ticket and (booking.subscription_id or _is_in_a_basket(booking))
    queue_mail(
        kind,
        booking,
        occasion=occasion,
        to=address,
        ticket=ticket,
        order=booking.order if whole_order else None,
    )
    return address

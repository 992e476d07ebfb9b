"""Staff put a booking's name and address right, and send its mail again."""

from django.db.models import Q
from django.db.models.functions import Now

from bookings import history, locks
from bookings.checkout import limits
from bookings.errors import Invalid, Outdated, Refused
from bookings.models import Booking, BookingEvent, Mail, Ticket
from bookings.nudges import nudge
from bookings.tickets.outbox import queue_mail
from venues.models import Show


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
    is_live = booking.status == Booking.Status.HELD and booking.expires_at > show.now
    if email != old_email and is_live and booking.channel == Booking.Channel.PHONE:
        mail_pay_link(booking)


def change_details(booking: Booking, *, name: str, email: str, staff_id: int) -> None:
    """Of a locked booking."""
    old_name, old_email = booking.name, booking.email
    history.change(booking, name=name, email=email, email_key=limits.email_key(email))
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
    elif booking.status == Booking.Status.HELD and booking.expires_at > show.now:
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

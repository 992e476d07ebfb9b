"""Passing a ticket on, and taking it back. Either way the old code is void and a new one is issued."""

from collections.abc import Iterable
from datetime import datetime

from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from bookings import history
from bookings.db import locks, transactions
from bookings.db.locks import LockedShow
from bookings.errors import Invalid, Outdated, Refused
from bookings.inventory import resale_places
from bookings.models import Booking, Mail, Ticket
from bookings.models.base import new_token
from bookings.outbox import queue_mail
from bookings.webhooks import topics
from venues.models import Show

# Enough for a mistyped address and a change of plan. Each pass mails an address of the buyer's choosing.
MAX_PASSES = 3
NEVER_ARRIVED = (Mail.Status.UNDELIVERABLE, Mail.Status.DROPPED)
_WITH_THE_CODE = (Mail.Kind.PASSED_ON, Mail.Kind.RESEATED)


@transactions.whole_transaction
def pass_on(*, booking: Booking, ticket_id: int, name: str, email: str) -> None:
    """Give the ticket to someone else, even if it had been passed on. The same request twice acts once."""
    if not name or not email:
        raise Invalid(_("Give the name and e-mail address of the person who gets the ticket."))
    _hand_over(booking, ticket_id, name, email)


@transactions.whole_transaction
def take_back(*, booking: Booking, ticket_id: int) -> None:
    """Return a ticket that was passed on to the buyer."""
    _hand_over(booking, ticket_id, "", "")


def why_not_now(show: Show | LockedShow, now: datetime) -> str:
    """Empty while the show's tickets may change hands."""
    if show.status == Show.Status.CANCELLED:
        return _("This show has been cancelled, so its tickets cannot be passed on or taken back.")
    if now >= show.starts_at:
        return _("This show has started, so its tickets can no longer be passed on or taken back.")
    return ""


def passes_left(ticket: Ticket) -> int:
    return MAX_PASSES - Ticket.objects.filter(line_id=ticket.line_id).exclude(holder_token="").count()


def last_mail_to_holder(ticket: Ticket, mails: Iterable[Mail]) -> Mail | None:
    """Of the booking's mails, the latest that carries this ticket's code."""
    theirs = (mail for mail in mails if mail.ticket_id == ticket.id and mail.kind in _WITH_THE_CODE)
    return max(theirs, key=lambda mail: mail.id, default=None)


def undelivered(booking: Booking) -> list[Ticket]:
    """The tickets that were passed on, and whose holders could not be sent them."""
    mails = list(booking.mails.exclude(ticket=None))
    passed_on = booking.tickets.filter(status=Ticket.Status.VALID, admitted_at=None).exclude(holder_email="")
    last = ((ticket, last_mail_to_holder(ticket, mails)) for ticket in passed_on)
    return [ticket for ticket, mail in last if mail and mail.status in NEVER_ARRIVED]


def report_bounce(mail: Mail) -> None:
    """Call it for any mail that is undeliverable. If that carried a passed-on ticket, the buyer is told."""
    if mail.ticket_id and mail.booking and mail.kind in _WITH_THE_CODE:
        queue_mail(Mail.Kind.PASS_BOUNCED, mail.booking, occasion=mail.ticket_id)


def _hand_over(booking: Booking, ticket_id: int, name: str, email: str) -> None:
    show, booking = locks.lock_booking(booking)
    current = booking.tickets.filter(line__tickets=ticket_id).exclude(status=Ticket.Status.REPLACED).first()
    if not current:
        raise Invalid(_("That is not a ticket of this booking."))
    if current.status != Ticket.Status.VALID:
        raise Refused(_("This ticket has been refunded or exchanged, so nothing was changed."))
    if booking.is_withheld:
        raise Refused(_("Your tickets follow as soon as the invoice is paid."))
    if current.admitted_at:
        raise Refused(_("This ticket has been used at the door, so nothing was changed."))
    if (current.holder_name, current.holder_email.lower()) == (name, email.lower()):
        return
    if current.id != ticket_id:
        raise Outdated(_("This ticket changed hands after you opened the form, so nothing was changed."))
    if reason := why_not_now(show, show.now):
        raise Refused(reason)
    resale_places.require_not_listed([current])
    if email and passes_left(current) <= 0:
        problem = ngettext(
            "A ticket can be passed on %d time at most.",
            "A ticket can be passed on %d times at most.",
            MAX_PASSES,
        )
        raise Refused(problem % MAX_PASSES)

    still_valid = Ticket.objects.filter(id=current.id, status=Ticket.Status.VALID)
    history.expect_rows(still_valid.update(status=Ticket.Status.REPLACED), 1)
    holder = {"holder_name": name, "holder_email": email, "holder_token": new_token()} if email else {}
    new = Ticket.objects.create(booking=booking, line_id=current.line_id, place_id=current.place_id, **holder)
    history.record(booking.id, "ticket_passed_on" if email else "ticket_taken_back", history.names([current]))
    topics.tickets_changed(topics.among([current, new]), "passed_on" if email else "taken_back")
    if current.holder_email:
        queue_mail(
            Mail.Kind.TAKEN_BACK, booking, occasion=current.id, to=current.holder_email, ticket=current
        )
    if email:
        queue_mail(Mail.Kind.PASSED_ON, booking, occasion=new.id, to=email, ticket=new)
    else:
        queue_mail(Mail.Kind.BACK_WITH_BUYER, booking, occasion=new.id)

"""One mail before a show to everyone who has a ticket for it, whenever they got it."""

import secrets
from datetime import timedelta

from django.db.models import DurationField, ExpressionWrapper, F
from django.db.models.functions import Now
from django.utils import timezone
from django.utils.translation import gettext as _

from bookings.audience import Audience, Role, audience_of
from bookings.db import locks, transactions
from bookings.mail.notices import Letter, Link, draft, is_off
from bookings.models import Booking, Mail, Ticket
from bookings.outbox import queue_for_each
from bookings.tickets.wallets import Wallet, holders_path, with_places
from venues.models import Show
from venues.times import WHEN_IN_FULL, format_local

# A buyer who has passed on every ticket is not coming. A mail's key has the start that it is for, so
# after a move everyone is reminded of the new one.
_NOT_REMINDED = """
    SELECT people.* FROM ({people}) people
    LEFT JOIN (SELECT DISTINCT ON (lower(m."to")) lower(m."to") AS reminded, m.key
               FROM bookings_mail m JOIN bookings_booking b ON b.id = m.booking_id
               WHERE b.show_id = %(show)s AND m.kind = 'reminder' AND m.status <> 'not_needed'
               ORDER BY lower(m."to"), m.id DESC) latest ON reminded = lower(people.address)
    WHERE (latest.key IS NULL OR strpos(latest.key, %(start)s) = 0)
      AND (role = 'holder' OR EXISTS (
            SELECT FROM bookings_ticket t
            WHERE t.booking_id = people.booking_id AND t.status = 'valid' AND t.holder_token = ''))
"""


def _start_of(show: Show) -> str:
    return f"for{show.starts_at.timestamp():.0f}."


def queue_reminders() -> int:
    notice = ExpressionWrapper(F("production__reminder_hours") * timedelta(hours=1), DurationField())
    coming = Show.objects.filter(status=Show.Status.PUBLISHED, starts_at__gt=Now())
    return sum(map(_queue_for, coming.filter(starts_at__lte=Now() + notice)))


@transactions.whole_transaction
def _queue_for(show: Show) -> int:
    # A corrected address, or a move back, needs a second mail for one booking and start. So it is this
    # lock, and not the key, that makes twice once.
    locks.lock_form(f"reminders {show.id}")
    everyone = audience_of(show.id, roles=[Role.BUYER, Role.HOLDER])
    people = Audience(_NOT_REMINDED.format(people=everyone.sql), everyone.values | {"start": _start_of(show)})
    occasion = _start_of(show) + secrets.token_hex(6)
    return queue_for_each(people.once_per_address(), kind=Mail.Kind.REMINDER, occasion=occasion)


def reminder(mail: Mail, wallet: Wallet) -> Letter | None:
    show = wallet.booking.show
    if (
        is_off(wallet)
        or not wallet.tickets
        or _start_of(show) not in mail.key
        or show.starts_at <= timezone.now()
    ):
        return None
    when = {"time": format_local(show.starts_at, show.venue.timezone, WHEN_IN_FULL)}
    added = show.production.reminder_text.replace("\r\n", "\n").split("\n\n")
    welcome = _("We look forward to seeing you on %(time)s.") % when
    return draft(wallet, _("Reminder"), welcome, *added, list_tickets=True, links=_other_tickets(mail, show))


def _other_tickets(mail: Mail, show: Show) -> list[Link]:
    """An address gets one mail, so that leads to all that it has."""
    given = Ticket.objects.filter(
        booking__show=show, status=Ticket.Status.VALID, holder_email__iexact=mail.to
    )
    pages = [(str(each), holders_path(each)) for each in with_places(given.exclude(id=mail.ticket_id or 0))]
    if not mail.ticket_id:
        bought = show.bookings.filter(status=Booking.Status.CONFIRMED, email__iexact=mail.to).exclude(
            id=mail.booking_id or 0
        )
        pages += [(_("Booking %s") % each.reference, each.get_absolute_url()) for each in bought]
    return [Link(label, path, _("Your other tickets for this show")) for label, path in pages]

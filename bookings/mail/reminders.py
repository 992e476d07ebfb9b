"""One mail before a show to everyone who has a ticket for it, whenever they got it."""

from datetime import timedelta

from django.db.models import DurationField, ExpressionWrapper, F
from django.db.models.functions import Now
from django.utils import timezone
from django.utils.translation import gettext as _

from bookings.audience import Audience, Role, audience_of
from bookings.mail.notices import Letter, Link, draft, is_off
from bookings.models import Booking, Mail
from bookings.outbox import queue_for_each
from bookings.tickets.wallets import Wallet
from venues.models import Show
from venues.times import WHEN_IN_FULL, format_local

# A buyer who has passed on every ticket is not coming. A mail's key has the start that it is for, so
# after a move everyone is reminded of the new one.
_NOT_REMINDED = """
    SELECT * FROM ({people}) people
    WHERE (role = 'holder' OR EXISTS (
            SELECT FROM bookings_ticket t
            WHERE t.booking_id = people.booking_id AND t.status = 'valid' AND t.holder_token = ''))
      AND NOT EXISTS (
            SELECT FROM bookings_mail m JOIN bookings_booking b ON b.id = m.booking_id
            WHERE b.show_id = %(show)s AND m.kind = 'reminder' AND m.status <> 'not_needed'
              AND split_part(split_part(m.key, ':', 3), '-', 1) = %(start)s
              AND lower(m."to") = lower(people.address))
"""


def _occasion(show: Show) -> int:
    return int(show.starts_at.timestamp())


def queue_reminders() -> int:
    notice = ExpressionWrapper(F("production__reminder_hours") * timedelta(hours=1), DurationField())
    coming = Show.objects.filter(status=Show.Status.PUBLISHED, starts_at__gt=Now())
    return sum(map(_queue_for, coming.filter(starts_at__lte=Now() + notice)))


def _queue_for(show: Show) -> int:
    everyone = audience_of(show.id, roles=[Role.BUYER, Role.HOLDER])
    people = Audience(
        _NOT_REMINDED.format(people=everyone.sql), everyone.values | {"start": str(_occasion(show))}
    )
    return queue_for_each(people.once_per_address(), kind=Mail.Kind.REMINDER, occasion=_occasion(show))


def reminder(mail: Mail, wallet: Wallet) -> Letter | None:
    show = wallet.booking.show
    is_for_this_start = mail.key.split(":")[2].partition("-")[0] == str(_occasion(show))
    if is_off(wallet) or not wallet.tickets or not is_for_this_start or show.starts_at <= timezone.now():
        return None
    when = {"time": format_local(show.starts_at, show.venue.timezone, WHEN_IN_FULL)}
    added = show.production.reminder_text.replace("\r\n", "\n").split("\n\n")
    letter = draft(
        wallet,
        _("Reminder"),
        _("We look forward to seeing you on %(time)s.") % when,
        *added,
        list_tickets=True,
    )
    if not mail.ticket:
        theirs = show.bookings.filter(status=Booking.Status.CONFIRMED, email__iexact=mail.to)
        letter.links = [
            Link(
                _("Booking %s") % each.reference,
                each.get_absolute_url(),
                _("Your other tickets for this show"),
            )
            for each in theirs.exclude(id=wallet.booking.id)
        ]
    return letter

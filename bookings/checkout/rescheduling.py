"""Tells everyone with a ticket that their show has moved."""

from django.db.models import F

from bookings.models import Mail
from bookings.tickets.outbox import AUDIENCE, queue_for_each
from venues.models import Show


def announce_move(*, show_id: int) -> int:
    """Queue the mails and return how many. The caller holds the show's lock exclusively."""
    show = Show.objects.filter(id=show_id)
    show.update(schedule_version=F("schedule_version") + 1)
    version = show.values_list("schedule_version", flat=True).get()
    # One statement, because that lock keeps every buyer waiting meanwhile.
    return queue_for_each(AUDIENCE, kind=Mail.Kind.SHOW_MOVED, show_id=show_id, occasion=version)

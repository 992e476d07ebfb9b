"""Until when buyers may cancel online, and which tickets."""

from collections.abc import Collection
from datetime import datetime, timedelta

from bookings.models import Ticket
from venues.models import Show


def cancellation_deadline(show: Show) -> datetime | None:
    if show.cancel_until_hours is None or show.status != Show.Status.PUBLISHED:
        return None
    return show.starts_at - timedelta(hours=show.cancel_until_hours)


def buyer_may_cancel(show: Show, tickets: Collection[Ticket], now: datetime) -> bool:
    """A ticket that was passed on, or used, is no longer the buyer's to give back."""
    deadline = cancellation_deadline(show)
    return (
        deadline is not None
        and now < deadline
        and not any(ticket.holder_token or ticket.admitted_at for ticket in tickets)
    )

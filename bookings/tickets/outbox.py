"""Queues mail in the transaction that gives rise to it."""

from typing import Any

from django.db.models.functions import Now

from bookings import rows
from bookings.models import Booking, Mail
from bookings.nudges import nudge


def queue_mail(kind: str, booking: Booking, *, occasion: object = "", to: str = "", **about: Any) -> None:
    """Queue one mail per kind, booking and `occasion`. A booking with no address gets none."""
    if address := to or booking.email:
        key = f"{kind}:{booking.id}:{occasion}"
        mail = Mail(key=key, kind=kind, booking=booking, to=address, language=booking.language, **about)
        queue(mail)


def queue(mail: Mail) -> None:
    mail.due_at = Now()
    rows.insert_unless_there(mail)
    nudge("send_mail")

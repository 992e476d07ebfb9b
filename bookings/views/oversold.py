"""What the booking page says about an oversold zone. Bookings elsewhere cost no query."""

from collections.abc import Iterable
from datetime import datetime
from typing import Any

from bookings.inventory.catalog import catalog_by_id
from bookings.models import Booking, Line, Ticket
from bookings.tickets.compensation import asked_to_volunteer, credit_given
from venues.models import Show


def promises_for(booking: Booking, lines: Iterable[Line]) -> list[tuple[str, int]]:
    """Each oversold zone of these lines, and the credit for a ticket that finds no room there."""
    today = {zone.id: zone.compensation_minor for zone in catalog_by_id(booking.show_id).all_zones}
    due = {
        (line.zone.name, max(line.compensation_minor, today[line.zone_id]))
        for line in lines
        if today.get(line.zone_id)
    }
    return sorted(due)


def after_the_sale(booking: Booking, tickets: list[Ticket], now: datetime) -> dict[str, Any]:
    standing = [ticket for ticket in tickets if not ticket.line.seat_id]
    context: dict[str, Any] = {}
    if any(ticket.status == Ticket.Status.REFUNDED for ticket in standing):
        context["credits"] = list(credit_given(booking))
    if booking.show.status == Show.Status.PUBLISHED and now < booking.show.ends_at:
        unused = [t.line for t in standing if t.status == Ticket.Status.VALID and not t.admitted_at]
        context["promises"] = promises_for(booking, unused)
    if context.get("promises"):
        asked = list(
            asked_to_volunteer(booking.show_id)
            .filter(booking=booking)
            .select_related("volunteer", "line__zone")
        )
        context["offered"] = [ticket for ticket in asked if hasattr(ticket, "volunteer")]
        context["may_offer"] = asked
    return context

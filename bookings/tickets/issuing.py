"""Turns a booking's places into tickets."""

from collections.abc import Sequence

from bookings import history
from bookings.locks import LockedPlace
from bookings.models import Booking, Line, Place, Ticket


def issue_tickets(booking: Booking, lines: Sequence[Line], places: Sequence[LockedPlace]) -> None:
    """Sell the locked places that the booking holds, one to each line."""
    held = Place.objects.filter(
        id__in=[place.id for place in places], booking=booking, status=Place.Status.HELD
    )
    history.expect_rows(held.update(status=Place.Status.SOLD), len(lines))

    by_seat = {place.seat_id: place for place in places}
    standing: dict[int, list[LockedPlace]] = {}
    for place in places:
        standing.setdefault(place.zone_id, []).append(place)
    tickets = []
    for line in lines:
        place = by_seat[line.seat_id] if line.seat_id else standing[line.zone_id].pop()
        tickets.append(Ticket(booking=booking, line=line, place_id=place.id))
    Ticket.objects.bulk_create(tickets)

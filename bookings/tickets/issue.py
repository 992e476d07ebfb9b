"""Turns a booking's places into tickets."""

from collections.abc import Sequence

from bookings import history
from bookings.db.locks import LockedPlace
from bookings.models import Booking, Line, Place, Ticket
from bookings.models.base import new_token


def sell_places(
    booking: Booking,
    lines: Sequence[Line],
    places: Sequence[LockedPlace],
    *,
    succeeding: Sequence[Ticket] = (),
) -> list[Ticket]:
    """Sell the locked places that the booking holds, one to each line. The caller stores the tickets.

    A ticket that succeeds another on its line keeps that one's holder, and stays used if that was.
    """
    held = Place.objects.filter(
        id__in=[place.id for place in places], booking=booking, status=Place.Status.HELD
    )
    history.expect_rows(held.update(status=Place.Status.SOLD, block=""), len(lines))

    return _tickets_for(booking, lines, places, succeeding)


def sell_to_each(sales: Sequence[tuple[Booking, list[Line], list[LockedPlace]]]) -> list[Ticket]:
    """The same for many bookings, in one statement."""
    ids = [place.id for _booking, _lines, places in sales for place in places]
    held = Place.objects.filter(
        id__in=ids, booking__in=[each[0].id for each in sales], status=Place.Status.HELD
    )
    history.expect_rows(held.update(status=Place.Status.SOLD, block=""), len(ids))
    return [ticket for each in sales for ticket in _tickets_for(*each, ())]


def _tickets_for(
    booking: Booking, lines: Sequence[Line], places: Sequence[LockedPlace], succeeding: Sequence[Ticket]
) -> list[Ticket]:
    by_seat = {place.seat_id: place for place in places}
    standing: dict[int, list[LockedPlace]] = {}
    for place in places:
        standing.setdefault(place.zone_id, []).append(place)
    tickets = []
    for line in lines:
        place = by_seat[line.seat_id] if line.seat_id else standing[line.zone_id].pop()
        tickets.append(Ticket(booking=booking, line=line, place_id=place.id))
    for ticket, earlier in zip(tickets, succeeding, strict=False):
        ticket.holder_name, ticket.holder_email = earlier.holder_name, earlier.holder_email
        ticket.holder_token, ticket.admitted_at = earlier.holder_token and new_token(), earlier.admitted_at
    return tickets

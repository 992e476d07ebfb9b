"""Joins a booking's lines to their zones, ticket types and seats, far cheaper than the database can."""

from collections.abc import Sequence
from typing import Any

from bookings import rows
from bookings.inventory.catalog import Catalog
from bookings.models import Line
from venues.models import Seat, Section

_SECTION_NAME = "(SELECT name FROM venues_section WHERE id = section_id)"


def name_lines(lines: Sequence[Line], catalog: Catalog) -> None:
    """A zone or ticket type that is no longer on sale is left for Django to fetch when it is used."""
    seat_ids = [line.seat_id for line in lines if line.seat_id]
    found: list[Any] = (
        rows.select(Seat, "id = ANY(%s)", seat_ids, section_name=_SECTION_NAME) if seat_ids else []
    )
    for seat in found:
        seat.section = Section(id=seat.section_id, name=seat.section_name)
    seats = {seat.id: seat for seat in found}
    for line in lines:
        if line.seat_id:
            line.seat = seats[line.seat_id]
        if zone := catalog.zone_rows.get(line.zone_id):
            line.zone = zone
        if ticket_type := catalog.type_rows.get(line.ticket_type_id):
            line.ticket_type = ticket_type

"""Finds the seat, the standing zone and the ticket type that a line means."""

import re
from collections import defaultdict
from typing import NamedTuple

from bookings.imports.tables import BadLine, Record, narrow
from venues.models import Seat, TicketType, Venue
from venues.models.halls import seat_name
from venues.plans.text import keyword
from venues.plans.validate import quoted

# More places on one line is a slip, such as a column of prices.
MAX_QUANTITY = 1000
_WORD_BEFORE = re.compile(r"^(?:row|seat|reihe|platz|sitz|rang|fila|asiento)\b\.? ?(?=.)", re.IGNORECASE)
_NO_SEAT = {"", "ga", "na", "none", "standing", "generaladmission", "unreserved", "stehplatz"}


class Spot(NamedTuple):
    zone_id: int
    seat_id: int | None
    name: str


def _key(text: str) -> str:
    """The same for "Row 01" and "1", but not for "1-1" and "11"."""
    parts = re.findall(r"[0-9]+|[^\W0-9_]+", _WORD_BEFORE.sub("", narrow(text)).casefold())
    return " ".join(part.lstrip("0") or "0" for part in parts)


class Hall:
    def __init__(self, venue: Venue) -> None:
        self.venue, self.zones = venue, dict(venue.zones.values_list("id", "name"))
        self.standing = list(venue.zones.exclude(standing_capacity=None).values_list("id", flat=True))
        # By row and number together, so that a file may have them in one cell.
        self.seats: dict[str, list[tuple[str, str, Spot]]] = defaultdict(list)
        found = Seat.objects.filter(section__venue=venue, retired=False)
        named = ("section__name", "row", "number", "row_label", "seat_label")
        for seat_id, zone_id, *names in found.values_list("id", "zone", *named):
            section, row, number, row_label, seat_label = names
            spot = Spot(zone_id, seat_id, seat_name(*names))
            for key in {
                f"{_key(r)} {_key(n)}".strip()
                for r in {row, row_label or row}
                for n in {number, seat_label or number}
            }:
                self.seats[key].append((keyword(section), f"{row} {number}", spot))
        self.types = {
            keyword(name): type_id for type_id, name in TicketType.objects.values_list("id", "name")
        }

    def spots(self, record: Record) -> list[Spot]:
        """One seat, or as many standing places as the line has."""
        section, row, number = (record.text(each) for each in ("section", "row", "seat"))
        quantity = narrow(record.text("quantity")) or "1"
        if not (quantity.isascii() and quantity.isdigit() and 0 < int(quantity) <= MAX_QUANTITY):
            raise BadLine(f"The quantity {quoted(quantity)} is not a number from 1 to {MAX_QUANTITY:,}.")
        if keyword(number) in _NO_SEAT and keyword(row) in _NO_SEAT - {"ga", "na"} | {keyword(number)}:
            return [self._standing(record, section)] * int(quantity)
        if int(quantity) > 1:
            raise BadLine(f"It is for {quantity} tickets, but names one seat. Give each seat a line.")
        return [self._seat(section, row, number)]

    def _seat(self, section: str, row: str, number: str) -> Spot:
        wanted, typed = keyword(section), quoted(" ".join(filter(None, [section, row, number])))
        anywhere = self.seats.get(f"{_key(row)} {_key(number)}".strip(), [])
        found = [each for each in anywhere if wanted in ("", each[0])]
        found = found or [each for each in anywhere if wanted == keyword(self.zones[each[2].zone_id])]
        # Rows "a" and "A", or seats "1" and "01", can both exist.
        found = [each for each in found if each[1] == f"{row} {number}"] or found
        if len(found) > 1:
            raise BadLine(f"{typed} could be {found[0][2].name} or {found[1][2].name}. Give its section.")
        if not found:
            near = f" It has {anywhere[0][2].name}." if anywhere else ""
            raise BadLine(f"{self.venue} has no seat {typed}.{near}")
        return found[0][2]

    def _standing(self, record: Record, section: str) -> Spot:
        named = [each for each in (section, record.text("zone")) if keyword(each) not in _NO_SEAT]
        words = list(
            map(keyword, [section, record.text("zone"), record.text("product"), record.text("type")])
        )
        found = [each for each in self.standing if keyword(self.zones[each]) in words]
        only_standing = not self.seats or not named
        if len(found := found or (self.standing if only_standing else [])) != 1:
            zones = ", ".join(self.zones[each] for each in self.standing)
            raise BadLine(
                f"It has no seat, and names none of the standing zones: {zones}."
                if zones
                else "It has no seat."
            )
        return Spot(found[0], None, self.zones[found[0]])

    def type_of(self, record: Record) -> tuple[int | None, str]:
        """The ticket type's id if we have it, and what the file calls it."""
        names = list(filter(None, [record.text("type"), record.text("product")]))
        known = [self.types[keyword(each)] for each in names if keyword(each) in self.types]
        return next(iter(known), None), next(iter(names), "")

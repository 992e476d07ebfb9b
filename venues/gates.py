"""Which gates admit a place: those that name its section or its zone. If none does, every gate admits it."""

from itertools import groupby
from operator import itemgetter
from typing import NamedTuple

from django.contrib.postgres.expressions import ArraySubquery
from django.db.models import OuterRef

from venues.models import Gate, Seat, Section, Zone


class Entrance(NamedTuple):
    name: str
    section_ids: list[int]
    zone_ids: list[int]


class Gates(NamedTuple):
    """All those of one venue."""

    entrances: list[Entrance]

    def for_place(self, section_id: int | None, zone_id: int) -> list[str]:
        """Standing room has no section."""
        return [
            each.name for each in self.entrances if section_id in each.section_ids or zone_id in each.zone_ids
        ]

    def named(self, door: str) -> str:
        """The gate that a door's name stands for, in any capitals. Empty for a door that is no gate."""
        return next((each.name for each in self.entrances if each.name.casefold() == door.casefold()), "")

    def instead_of(self, door: str, section_id: int | None, zone_id: int) -> list[str]:
        """Where to go if this door does not admit the place. A door that is no gate admits everyone."""
        gate, right = self.named(door), self.for_place(section_id, zone_id)
        return right if gate and gate not in right else []


def gates_of(venue_id: int) -> Gates:
    sections = ArraySubquery(Section.objects.filter(gates=OuterRef("id")).values("id"))
    zones = ArraySubquery(Zone.objects.filter(gates=OuterRef("id")).values("id"))
    found = Gate.objects.filter(venue=venue_id).values_list("name", sections, zones)
    return Gates([Entrance(*row) for row in found])


def places_without_gate(venue_id: int) -> list[str]:
    """The sections and standing zones that no gate names. Part of a section has its zones in brackets."""
    gates = gates_of(venue_id)
    seats = Seat.objects.filter(section__venue=venue_id, retired=False).order_by("section_id", "zone_id")
    parts = seats.values_list("section_id", "section__name", "zone_id", "zone__name").distinct()
    names = []
    for (section_id, section), rows in groupby(parts, itemgetter(0, 1)):
        zones = {zone_id: zone for *_section, zone_id, zone in rows}
        if left := [zone for zone_id, zone in zones.items() if not gates.for_place(section_id, zone_id)]:
            names.append(section if len(left) == len(zones) else f"{section} ({', '.join(left)})")
    standing = Zone.objects.filter(venue=venue_id, standing_capacity__isnull=False)
    return names + [zone.name for zone in standing if not gates.for_place(None, zone.id)]

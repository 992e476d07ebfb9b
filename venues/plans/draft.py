"""What a reader has found so far, and the steps that turn it into a plan whatever the format."""

from dataclasses import dataclass, field, replace

from venues.plans.advice import advice, looks_unsellable
from venues.plans.arrange import arrange
from venues.plans.changes import counted, name_some_seats
from venues.plans.colours import fresh_colours, read_colour
from venues.plans.layout import lay_out
from venues.plans.plan import Plan, PlanError, PlanSeat, PlanZone, Shape
from venues.plans.text import keyword, name_key, yes_or_no
from venues.plans.validate import MAX_SEATS, TOO_MANY_SEATS, quoted, validate_plan

DEFAULT_SECTION = "Main"
DEFAULT_ZONE = "Standard"
# For the seats that a file leaves out of its zones. They must not slip in at another zone's price.
LEFTOVER_ZONE = "No zone"

_ACCESS_WORDS = {
    **dict.fromkeys(("wheelchair", "wheelchairspace", "wheelchairseat", "rollstuhl"), "wheelchair"),
    **dict.fromkeys(("companion", "companionseat", "carer", "begleitung"), "companion"),
    **dict.fromkeys(("ordinary", "standard", "normal"), ""),
}


def read_access(text: str, place: str) -> str:
    if yes_or_no(text) is False:
        return ""
    if keyword(text) not in _ACCESS_WORDS:
        raise PlanError(f"{place}: access is {quoted(text)}. Use wheelchair, companion or nothing.")
    return _ACCESS_WORDS[keyword(text)]


def read_flag(text: str, what: str, place: str) -> bool:
    answer = yes_or_no(text)
    if answer is None:
        raise PlanError(f"{place}: {what} is {quoted(text)}. Use yes or no.")
    return answer


@dataclass(slots=True)
class Draft:
    seats: list[PlanSeat] = field(default_factory=list)
    places: list[str] = field(default_factory=list)
    # None for a format that cannot carry shapes.
    shapes: list[Shape] | None = None
    has_positions: bool = True
    warnings: list[str] = field(default_factory=list)
    # What the file says of its zones, by `name_key`.
    colours: dict[str, str] = field(default_factory=dict)
    for_sale: dict[str, bool] = field(default_factory=dict)

    def add_seat(self, seat: PlanSeat, place: str) -> None:
        if len(self.seats) == MAX_SEATS:
            raise PlanError(TOO_MANY_SEATS)
        self.seats.append(seat)
        self.places.append(place)

    def describe_zone(self, name: str, colour: str, for_sale: bool | None, place: str) -> None:
        key = name_key(name)
        if for_sale is not None and self.for_sale.setdefault(key, for_sale) != for_sale:
            raise PlanError(f"{place}: zone {quoted(name)} is given as both for sale and not for sale.")
        self.colours[key] = self.colours.get(key) or read_colour(colour)

    def finish(self, current: Plan) -> Plan:
        """`current` is the venue's plan so far. It supplies what the file does not say."""
        self._zone_the_rest()
        self._unify_spelling("section")
        self._unify_spelling("zone")
        plan = Plan(self.seats, self._zones(current), self.shapes or [], self.warnings)
        validate_plan(plan, self.places)
        if not self.has_positions:
            lay_out(plan)
            plan.warnings.append("The file has no positions, so the seats were laid out in plain rows.")
        elif self.shapes is None:
            plan.shapes = [replace(shape) for shape in current.shapes]
        arrange(plan)
        plan.warnings += advice(plan)
        return plan

    def _zone_the_rest(self) -> None:
        rest = [seat for seat in self.seats if not seat.zone]
        name = DEFAULT_ZONE if len(rest) == len(self.seats) else LEFTOVER_ZONE
        for seat in rest:
            seat.zone = name
        if name == LEFTOVER_ZONE and rest:
            self.warnings.append(
                f"{counted(len(rest), 'seat')} without a zone went into “{name}”: {name_some_seats(rest)}."
            )

    def _unify_spelling(self, part: str) -> None:
        spellings: dict[str, str] = {}
        merged = {}
        for seat in self.seats:
            name = getattr(seat, part)
            first = spellings.setdefault(name_key(name), name)
            if first != name:
                merged[first] = name
                setattr(seat, part, first)
        self.warnings += [
            f"The {part} {quoted(name)} was taken to be {quoted(first)}." for first, name in merged.items()
        ][:10]

    def _zones(self, current: Plan) -> list[PlanZone]:
        known = {zone.name: zone for zone in current.zones}
        names = {name_key(name): name for name in dict.fromkeys(seat.zone for seat in self.seats)}
        zones = []
        for key in dict.fromkeys([*self.colours, *names]):
            if name := names.get(key):
                fallback = known.get(name) or PlanZone(name, "", not looks_unsellable(name))
                colour = self.colours.get(key) or fallback.colour
                zones.append(PlanZone(name, colour, self.for_sale.get(key, fallback.for_sale)))
        spare = fresh_colours({zone.colour for zone in zones})
        for zone in zones:
            zone.colour = zone.colour or next(spare)
        return zones

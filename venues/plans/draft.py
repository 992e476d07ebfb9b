"""What a reader has found so far, and the steps that turn it into a plan whatever the format."""

from collections import defaultdict
from dataclasses import dataclass, field, replace

from venues.plans.advice import advice, looks_unsellable
from venues.plans.arrange import arrange
from venues.plans.changes import counted, name_some_seats
from venues.plans.colours import fresh_colours, read_colour
from venues.plans.layout import lay_out
from venues.plans.plan import Plan, PlanError, PlanSeat, PlanZone, Shape
from venues.plans.spelling import unify_spelling
from venues.plans.text import keyword, name_key, yes_or_no
from venues.plans.validate import MAX_SEATS, TOO_MANY_SEATS, quoted, validate_plan

DEFAULT_SECTION = "Main"
DEFAULT_ZONE = "Standard"
# For the seats that a file leaves out of its zones. They must not slip in at another zone's price.
LEFTOVER_ZONE = "No zone"

_ACCESS_WORDS = {
    **dict.fromkeys(
        (
            "wheelchair",
            "wheelchairspace",
            "wheelchairseat",
            "wheelchairaccessible",
            "rollstuhl",
            "rollstuhlplatz",
        ),
        "wheelchair",
    ),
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


def access_of_kind(text: str) -> str:
    """A seat's kind or type may be anything, such as "VIP". Only a few kinds mean something here."""
    return _ACCESS_WORDS.get(keyword(text), "")


def mark_seat(seat: PlanSeat, texts: dict[str, str], place: str) -> None:
    """Add what the file says of access and view. `texts` go by the names in `columns`."""
    stated = {read_access(texts.get("access", ""), place), access_of_kind(texts.get("kind", ""))}
    stated |= {name for name in ("wheelchair", "companion") if read_flag(texts.get(name, ""), name, place)}
    stated.discard("")
    if len(stated) > 1:
        raise PlanError(f"{place}: a seat cannot be both a wheelchair space and a companion seat.")
    seat.access = stated.pop() if stated else seat.access
    seat.restricted_view |= read_flag(texts.get("restricted_view", ""), "restricted view", place)


@dataclass(slots=True)
class Draft:
    seats: list[PlanSeat] = field(default_factory=list)
    places: list[str] = field(default_factory=list)
    # None for a format that cannot carry shapes.
    shapes: list[Shape] | None = None
    has_positions: bool = True
    warnings: list[str] = field(default_factory=list)
    # Of JSON seats, in the order in which they were met.
    unused_keys: dict[str, None] = field(default_factory=dict)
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

    def finish(self, current: Plan, *, respell: bool = False) -> Plan:
        """`current` is the venue's plan so far. It supplies what the file does not say."""
        self._zone_the_rest()
        self.warnings += unify_spelling(self.seats, [] if respell else current.seats)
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

    def _zones(self, current: Plan) -> list[PlanZone]:
        known = {zone.name: zone for zone in current.zones}
        names = defaultdict(list)
        for name in dict.fromkeys(seat.zone for seat in self.seats):
            names[name_key(name)].append(name)
        zones = []
        for key in dict.fromkeys([*self.colours, *names]):
            for name in names.get(key, ()):
                fallback = known.get(name) or PlanZone(name, "", not looks_unsellable(name))
                colour = self.colours.get(key) or fallback.colour
                zones.append(PlanZone(name, colour, self.for_sale.get(key, fallback.for_sale)))
        spare = fresh_colours({zone.colour for zone in zones})
        for zone in zones:
            zone.colour = zone.colour or next(spare)
        return zones

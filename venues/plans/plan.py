"""A seating plan in memory: what readers produce, and what is stored, drawn and exported."""

from dataclasses import dataclass, field
from typing import Literal

from venues.models.halls import seat_name

SeatKey = tuple[str, str, str]


class PlanError(Exception):
    """The plan cannot be used. The message names the cause and, in a file, the place."""


@dataclass(slots=True)
class PlanSeat:
    section: str
    row: str
    number: str
    zone: str
    x: float
    y: float
    row_label: str = ""
    seat_label: str = ""
    access: str = ""
    restricted_view: bool = False
    # Set by `arrange`, which also sorts the seats into reading order. Seats that follow
    # each other and share a run sit side by side, with no aisle between them.
    run: int = 0
    # Set by `arrange`, in seat widths. Lower is better: nearer the stage and the centre line.
    distance: float = 0.0
    # Set once the seat is stored.
    id: int = 0

    @property
    def key(self) -> SeatKey:
        return (self.section, self.row, self.number)

    @property
    def name(self) -> str:
        return seat_name(self.section, self.row, self.number, self.row_label, self.seat_label)


@dataclass(slots=True)
class PlanZone:
    name: str
    colour: str
    for_sale: bool = True


@dataclass(slots=True)
class Shape:
    """The stage, a wall or a label, in the same coordinates as the seats.

    `x` and `y` are a rectangle's top left corner, an ellipse's centre, and otherwise an origin.
    Points and the text's centre are relative to them, and `rotation` turns all of it about them,
    in degrees clockwise.
    """

    kind: Literal["rectangle", "ellipse", "polygon", "text"]
    x: float
    y: float
    width: float = 0.0
    height: float = 0.0
    rotation: float = 0.0
    points: list[list[float]] = field(default_factory=list)
    text: str = ""
    text_x: float = 0.0
    text_y: float = 0.0
    text_size: float = 16.0
    filled: bool = True
    is_stage: bool = False


@dataclass(slots=True)
class Plan:
    seats: list[PlanSeat] = field(default_factory=list)
    zones: list[PlanZone] = field(default_factory=list)
    shapes: list[Shape] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

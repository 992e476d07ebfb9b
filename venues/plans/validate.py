"""The limits and rules that every plan must meet, wherever it came from."""

import math
import re
from collections.abc import Sequence

from venues.models.halls import MAX_PLACES, Seat
from venues.plans.plan import Plan, PlanError, PlanSeat, SeatKey, Shape

# Room for the largest stadium, and little enough to read within a request.
MAX_FILE_BYTES = 20 * 1024 * 1024
MAX_SEATS = MAX_PLACES
# In the builder each seat is an element on the page, and beyond this a modest computer lags.
MAX_BUILDER_SEATS = 10_000
# Each of these becomes a form field, a legend entry or a part of every drawn map.
MAX_SECTIONS = 2000
MAX_ZONES = 500
MAX_SHAPES = 5000
MAX_SHAPE_POINTS = 50_000
# Ten kilometres, even in millimetres.
MAX_COORDINATE = 10_000_000
# The widths of the columns that hold them.
MAX_NAME_LENGTH = 100
MAX_NUMBER_LENGTH = 30
MAX_SHAPE_TEXT_LENGTH = 500

TOO_MANY_SEATS = f"The plan has more than {MAX_SEATS:,} seats, which is the most that a venue can have."

# Control characters, halves of surrogate pairs, and what XML forbids.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")
_ACCESS = frozenset(Seat.Access.values)


def quoted(value: object) -> str:
    """A value from a file, made short and printable for a message."""
    text = _UNPRINTABLE.sub("\ufffd", str(value)[:61])
    return f"“{text[:60]}{'…' if len(text) > 60 else ''}”"


def validate_plan(plan: Plan, places: Sequence[str] = ()) -> None:
    """Raise PlanError at the first fault. `places` says where in its file each seat stands."""
    if not plan.seats:
        raise PlanError("The plan has no seats.")
    if len(plan.seats) > MAX_SEATS:
        raise PlanError(TOO_MANY_SEATS)
    for things, count, limit in (
        ("sections", len({seat.section for seat in plan.seats}), MAX_SECTIONS),
        ("zones", len(plan.zones), MAX_ZONES),
        ("shapes", len(plan.shapes), MAX_SHAPES),
        ("corners of shapes", sum(len(shape.points) for shape in plan.shapes), MAX_SHAPE_POINTS),
    ):
        if count > limit:
            raise PlanError(f"The plan has {count:,} {things}. The limit is {limit:,}.")

    zones = {zone.name for zone in plan.zones}
    first_seen: dict[SeatKey, str] = {}
    for index, seat in enumerate(plan.seats):
        place = places[index] if places else f"Seat {index + 1} of the plan"
        _check_seat(seat, zones, place)
        if seat.key in first_seen:
            first = first_seen[seat.key]
            raise PlanError(
                f"{place}: “{seat.name}” is there twice. The first is at {first[0].lower()}{first[1:]}. "
                "Each seat needs its own section, row and number."
            )
        first_seen[seat.key] = place
    for zone in plan.zones:
        _check_text(zone.name, "name", MAX_NAME_LENGTH, "A zone")
        if not re.fullmatch("#[0-9a-fA-F]{6}", zone.colour):
            raise PlanError(f"Zone {quoted(zone.name)}: {quoted(zone.colour)} is not a colour like #3b7dd8.")
    for number, shape in enumerate(plan.shapes, 1):
        _check_shape(shape, f"Shape {number}")


def _check_seat(seat: PlanSeat, zones: set[str], place: str) -> None:
    if not seat.number:
        raise PlanError(f"{place}: the seat has no number.")
    _check_text(seat.section, "section", MAX_NAME_LENGTH, place)
    _check_text(seat.row, "row", MAX_NUMBER_LENGTH, place)
    _check_text(seat.number, "seat number", MAX_NUMBER_LENGTH, place)
    _check_text(seat.zone, "zone", MAX_NAME_LENGTH, place)
    _check_text(seat.row_label, "row label", MAX_NAME_LENGTH, place)
    _check_text(seat.seat_label, "seat label", MAX_NAME_LENGTH, place)
    _check_coordinates((seat.x, seat.y), place)
    if seat.zone not in zones:
        raise PlanError(f"{place}: the plan has no zone {quoted(seat.zone)}.")
    if seat.access not in _ACCESS:
        raise PlanError(f"{place}: access is {quoted(seat.access)}. Use wheelchair, companion or nothing.")


def _check_shape(shape: Shape, place: str) -> None:
    _check_text(shape.text, "text", MAX_SHAPE_TEXT_LENGTH, place)
    sizes = (shape.width, shape.height, shape.text_size)
    _check_coordinates((shape.x, shape.y, shape.rotation, shape.text_x, shape.text_y, *sizes), place)
    for point in shape.points:
        _check_coordinates(point, place)
    if min(sizes) < 0:
        raise PlanError(f"{place}: a size cannot be negative.")


def _check_text(text: str, what: str, limit: int, place: str) -> None:
    if len(text) > limit:
        raise PlanError(f"{place}: the {what} {quoted(text)} is longer than {limit} characters.")
    if found := _UNPRINTABLE.search(text):
        raise PlanError(
            f"{place}: the {what} {quoted(text)} has an unprintable character (U+{ord(found[0]):04X})."
        )


def _check_coordinates(values: Sequence[float], place: str) -> None:
    for value in values:
        if not math.isfinite(value) or abs(value) > MAX_COORDINATE:
            raise PlanError(f"{place}: {value:g} is out of range. Keep within {MAX_COORDINATE:,} of zero.")

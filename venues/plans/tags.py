"""What our plans have and pretix's schema has no key for. It allows no other keys, so these ride in its own.

A seat's marks follow its `seat_guid`, an area's follow its `uuid`, and the opacity of a category's colour
says whether it is for sale. pretix treats all three as it finds them.
"""

import re
from contextlib import suppress

from venues.plans.advice import looks_unsellable
from venues.plans.plan import PlanSeat, PlanZone, Shape

# The schema wants these whole, so the tag has the exact figure.
WHOLE_SIZES = ("width", "height", "text_size")
_FOR_SALE_BY_OPACITY = {"61": False, "fe": True}
_SEAT = re.compile(r"s[0-9]+(?:-(wheelchair|companion))?(-restricted)?")
_AREA = re.compile(r"area[0-9]+-(stage|plain)((?:_[0-9.e+-]{1,30}){3})?")


def seat_tag(seat: PlanSeat, number: int) -> str:
    return "-".join(filter(None, [f"s{number}", seat.access, "restricted" if seat.restricted_view else ""]))


def read_seat_tag(seat: PlanSeat, tag: object) -> None:
    if isinstance(tag, str) and (found := _SEAT.fullmatch(tag)):
        seat.access, seat.restricted_view = found[1] or "", bool(found[2])


def area_tag(shape: Shape, number: int) -> str:
    sizes = [float(getattr(shape, name)) for name in WHOLE_SIZES]
    exact = "" if all(size.is_integer() for size in sizes) else "".join(f"_{size}" for size in sizes)
    return f"area{number}-{'stage' if shape.is_stage else 'plain'}{exact}"


def read_area_tag(shape: Shape, tag: object) -> None:
    if not isinstance(tag, str) or not (found := _AREA.fullmatch(tag)):
        return
    shape.is_stage = found[1] == "stage"
    for name, text in zip(WHOLE_SIZES, (found[2] or "").split("_")[1:], strict=False):
        # Unless the area has since been resized in another program.
        with suppress(ValueError):
            if abs(float(text) - getattr(shape, name)) < 1:
                setattr(shape, name, float(text))


def tagged_colour(zone: PlanZone) -> str:
    if not zone.for_sale:
        return f"{zone.colour}61"
    return f"{zone.colour}fe" if looks_unsellable(zone.name) else zone.colour


def for_sale_by(colour: str) -> bool | None:
    return _FOR_SALE_BY_OPACITY.get(colour[7:]) if colour.startswith("#") else None

"""A whole plan as one SVG for staff, with its changes marked.

Seats of a kind share one path, so a stadium is a few dozen elements.
"""

from collections.abc import Iterable, Sequence
from html import escape

from venues.plans.arrange import seat_pitch
from venues.plans.changes import Changes, counted
from venues.plans.drawing import Frame, draw_row_labels, draw_shapes, draw_text, number
from venues.plans.plan import Plan, PlanSeat

# Above this, row labels are too small to read and slow to draw. Sections are named instead.
MAX_SEATS_WITH_ROW_LABELS = 10_000
# Changes get a halo that stays visible at any zoom, at most one in each square of a grid this fine.
HALO_GRID = 80
# A plan this many seats across opens with marks too small to tell apart, so some are repeated large.
WIDE_PLAN_PITCHES = 100
FLAG_GRID = 30

# Relative strokes from a seat's centre. `{r}` is the mark's radius and `{d}` its diameter.
_DOT = "h0"
_MARKS = {
    "added": "m-{r},0h{d}m-{r},-{r}v{d}",
    "changed": "m-{r},0l{r},-{r} {r},{r} -{r},{r}z",
    "removed": "m-{r},-{r}l{d},{d}m0,-{d}l-{d},{d}",
}
_LETTERS = {"wheelchair": "W", "companion": "C"}


def changed_seats(changes: Changes) -> dict[str, list[PlanSeat]]:
    changed = {seat.key: seat for seat in (*changes.moved, *changes.rezoned, *changes.remarked)}
    return {"added": changes.added, "changed": list(changed.values()), "removed": changes.removed}


def draw_overview(plan: Plan, changes: Changes | None = None) -> str:
    pitch = seat_pitch(plan.seats)
    marked = changed_seats(changes or Changes())
    frame = Frame.around([*plan.seats, *marked["removed"]], plan.shapes, pitch)
    small = len(plan.seats) <= MAX_SEATS_WITH_ROW_LABELS
    layers = [
        draw_shapes(plan.shapes),
        *(_halos(kind, seats, frame) for kind, seats in marked.items() if seats),
        _seats(plan, pitch),
        _letters(plan.seats, pitch) if small else "",
        *(_marks(kind, seats, pitch) for kind, seats in marked.items() if seats),
        draw_row_labels(plan.seats, pitch) if small else _section_names(plan.seats, pitch),
        _flags(marked, frame) if max(frame.width, frame.height) > WIDE_PLAN_PITCHES * pitch else "",
    ]
    return (
        f'<svg class="plan" viewBox="{frame.view_box}" role="img" data-pitch="{number(pitch)}" '
        f'aria-label="A plan of {counted(len(plan.seats), "seat")}">{"".join(layers)}</svg>'
    )


def _at_each(seats: Iterable[PlanSeat], stroke: str) -> str:
    return "".join(f"M{number(seat.x)},{number(seat.y)}{stroke}" for seat in seats)


def _seats(plan: Plan, pitch: float) -> str:
    by_zone: dict[str, list[PlanSeat]] = {zone.name: [] for zone in plan.zones}
    for seat in plan.seats:
        by_zone[seat.zone].append(seat)
    paths = (
        f'<path stroke="{escape(zone.colour)}" d="{_at_each(by_zone[zone.name], _DOT)}"/>'
        for zone in plan.zones
    )
    return f'<g class="dots" stroke-width="{number(pitch * 0.8)}">{"".join(paths)}</g>'


def _letters(seats: Sequence[PlanSeat], pitch: float) -> str:
    texts = (
        draw_text(letters, (seat.x, seat.y), pitch * (0.5 if len(letters) == 1 else 0.36))
        for seat in seats
        if (letters := _LETTERS.get(seat.access, "") + "R" * seat.restricted_view)
    )
    return f'<g class="letters">{"".join(texts)}</g>'


def _marks(kind: str, seats: Sequence[PlanSeat], pitch: float) -> str:
    radius = pitch * (0.42 if kind == "changed" else 0.26)
    stroke = _MARKS[kind].format(r=f"{radius:.3g}", d=f"{2 * radius:.3g}")
    width = number(pitch * (0.08 if kind == "changed" else 0.12))
    return f'<path class="mark {kind}" stroke-width="{width}" d="{_at_each(seats, stroke)}"/>'


def _one_per_square(seats: Sequence[PlanSeat], side: float) -> list[PlanSeat]:
    return list({(seat.x // side, seat.y // side): seat for seat in seats}.values())


def _halos(kind: str, seats: Sequence[PlanSeat], frame: Frame) -> str:
    spread = _one_per_square(seats, max(frame.width, frame.height) / HALO_GRID)
    return f'<path class="halo {kind}" d="{_at_each(spread, _DOT)}"/>'


def _flags(marked: dict[str, list[PlanSeat]], frame: Frame) -> str:
    side = max(frame.width, frame.height) / FLAG_GRID
    flags = (_marks(kind, _one_per_square(seats, side), side) for kind, seats in marked.items() if seats)
    return f'<g class="flags">{"".join(flags)}</g>'


def _section_names(seats: Sequence[PlanSeat], pitch: float) -> str:
    sections: dict[str, list[PlanSeat]] = {}
    for seat in seats:
        sections.setdefault(seat.section, []).append(seat)
    texts = []
    for name, members in sections.items():
        xs, ys = [seat.x for seat in members], [seat.y for seat in members]
        size = min((max(xs) - min(xs) + pitch) * 1.4 / len(name), (max(ys) - min(ys) + pitch) / 3)
        texts.append(draw_text(name, (sum(xs) / len(xs), sum(ys) / len(ys)), size))
    return f'<g class="section-names">{"".join(texts)}</g>'

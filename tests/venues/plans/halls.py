"""Small plans for the tests."""

from venues.plans.plan import Plan, PlanSeat, PlanZone, Shape


def seat(number, x, y=0, *, row="A", section="Stalls", zone="Front", **marks):
    return PlanSeat(section, row, str(number), zone, float(x), float(y), **marks)


def hall(rows="AB", width=4):
    return Plan(
        seats=[
            seat(number + 1, 30 * number, 100 + 35 * depth, row=row)
            for depth, row in enumerate(rows)
            for number in range(width)
        ],
        zones=[PlanZone("Front", "#112233")],
        shapes=[Shape("rectangle", 0, 0, 30 * (width - 1), 50, text="Stage", is_stage=True)],
    )

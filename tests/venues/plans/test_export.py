import csv
import io

from hypothesis import given, settings
from hypothesis import strategies as st

from tests.venues.plans.halls import hall
from venues.plans.arrange import arrange
from venues.plans.export import export_csv, export_json
from venues.plans.plan import Plan, PlanSeat, PlanZone, Shape
from venues.plans.read import read_plan

AWKWARD = ["=1+1", "'=1", "-1", "@a", '="1"', "12.0", "'12", "'t Hof", "1-Jan", 'Müller, "Jo"', "a;b", "%s"]
NAMES = st.sampled_from([*AWKWARD, "Total", "#N/A", "#1", "seat", "007", "王", "1", "A"])
OPTIONAL = st.just("") | NAMES
PLACES = st.floats(-5000, 5000) | st.just(1.234)
SEATS = st.builds(
    PlanSeat,
    *(NAMES, OPTIONAL, NAMES, NAMES, PLACES, PLACES, OPTIONAL, OPTIONAL),
    *(st.sampled_from(["", "wheelchair", "companion"]), st.booleans()),
)
SHAPES = [
    Shape("rectangle", 1, 2, 3, 4, 5, [], "Stage", 6, 7, 8, filled=False),
    Shape("ellipse", 1, 2, 3, 4, is_stage=True),
    Shape("polygon", 1, 2, points=[[0, 0], [1.5, 2], [3, -4]]),
    Shape("text", 1, 2, text="Bar"),
]


@settings(derandomize=True, max_examples=150, deadline=None)
@given(st.lists(SEATS, min_size=1, max_size=6, unique_by=lambda seat: seat.key), st.booleans())
def test_an_export_imports_again_unchanged(seats, for_sale):
    plan = Plan(seats, shapes=SHAPES)
    arrange(plan)
    plan.zones = [PlanZone(name, "#123456", for_sale) for name in dict.fromkeys(seat.zone for seat in seats)]
    for again in (
        read_plan(export_json(plan), "hall.json"),
        read_plan(export_csv(plan), "hall.csv", Plan(shapes=SHAPES)),
    ):
        assert (again.seats, again.zones, again.shapes) == (plan.seats, plan.zones, plan.shapes)


def test_text_that_looks_like_a_formula_is_marked_as_text():
    plan = hall("A", 1)
    plan.seats[0].section, plan.seats[0].row, plan.seats[0].x = "=1+1", "@A", -5.0
    _, cells = csv.reader(io.StringIO(export_csv(plan).decode("utf-8-sig")))
    assert cells[:5] == ["'=1+1", "'@A", "1", "Front", "-5"]

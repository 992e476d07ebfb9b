import csv
import io
import json
from pathlib import Path

from hypothesis import given, settings
from hypothesis import strategies as st

from tests.venues.plans.halls import hall
from tests.venues.plans.schema import assert_fits
from venues.plans.arrange import arrange
from venues.plans.export import export_csv, export_json
from venues.plans.plan import Plan, PlanSeat, PlanZone, Shape
from venues.plans.read import read_plan

AWKWARD = ["=1+1", "'=1", "-1", "@a", '="1"', "12.0", "'12", "'t Hof", "1-Jan", 'Müller, "Jo"', "a;b", "%s"]
NAMES = st.sampled_from([*AWKWARD, "Total", "#N/A", "#1", "seat", "007", "王", "Blocked", "%s1%", "1", "A"])
OPTIONAL = st.just("") | NAMES
PLACES = st.floats(-5000, 5000) | st.just(1.234)
SEATS = st.builds(
    PlanSeat,
    *(NAMES, OPTIONAL, NAMES, NAMES, PLACES, PLACES, OPTIONAL, OPTIONAL),
    *(st.sampled_from(["", "wheelchair", "companion"]), st.booleans()),
)
SHAPES = [
    Shape("rectangle", 1, 2, 3, 4, 5, [], "Stage", 6, 7, 8, filled=False),
    Shape("rectangle", 1, 2, 0.25, 1e-05, text_size=10.4),
    Shape("ellipse", 1, 2, 3, 4, is_stage=True),
    Shape("polygon", 1, 2, points=[[0, 0], [1.5, 2], [3, -4]]),
    Shape("text", 1, 2, text="Bar"),
]


@settings(derandomize=True, max_examples=150, deadline=None)
@given(st.lists(SEATS, min_size=1, max_size=6, unique_by=lambda seat: seat.key), st.booleans())
def test_an_export_fits_pretixs_schema_and_imports_again_unchanged(seats, for_sale):
    plan = Plan(seats, shapes=SHAPES)
    arrange(plan)
    plan.zones = [PlanZone(name, "#123456", for_sale) for name in dict.fromkeys(seat.zone for seat in seats)]
    assert_fits(json.loads(export_json(plan)))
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


def marked_hall():
    plan = hall("A", 3)
    plan.zones += [PlanZone("Crew", "#445566", for_sale=False), PlanZone("Blocked", "#778899")]
    first, second, third = plan.seats
    first.access, first.seat_label, first.row_label = "wheelchair", "Space 1", "Table %s"
    second.access, second.zone, second.seat_label = "companion", "Crew", "Stool"
    third.restricted_view, third.zone = True, "Blocked"
    plan.shapes[0].text, plan.shapes[0].width = "Ring", 60.5
    arrange(plan)
    return plan


def test_a_file_that_the_first_release_exported_reads_back_whole():
    plan = marked_hall()
    again = read_plan((Path(__file__).parent / "exported-by-0.1.0.json").read_bytes(), "hall.json")
    assert (again.seats, again.zones, again.shapes) == (plan.seats, plan.zones, plan.shapes)


def test_an_area_that_was_resized_in_another_program_has_its_new_size():
    document = json.loads(export_json(marked_hall()))
    document["zones"][0]["areas"][0]["rectangle"]["width"] = 90
    (stage,) = read_plan(json.dumps(document).encode(), "hall.json").shapes
    assert (stage.width, stage.is_stage) == (90, True)

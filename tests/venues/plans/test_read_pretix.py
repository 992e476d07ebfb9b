import contextlib
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from venues.plans.plan import PlanError, Shape
from venues.plans.read import read_plan


def at(x, y):
    return {"x": x, "y": y}


def row(name, origin, numbers, category="Front", **extra):
    seats = [
        {"seat_guid": "same", "seat_number": number, "position": at(25 * index, 0), "category": category}
        for index, number in enumerate(numbers)
    ]
    return {"row_number": name, "position": origin, "seats": seats, **extra}


def document(*rows, areas=()):
    return {
        "size": {"width": 1, "height": 1},
        "unknown": [1],
        "categories": [{"name": "Front", "color": "#F00"}, {"name": "Unused", "color": "blue"}],
        "zones": [{"name": "Stalls", "position": at(100, 200), "rows": list(rows), "areas": list(areas)}],
    }


def read(content):
    return read_plan((content if isinstance(content, str) else json.dumps(content)).encode(), "hall.json")


AREAS = [
    {
        "shape": "rectangle",
        "position": at(1, 2),
        "rotation": 10,
        "rectangle": {"width": 80, "height": 20},
        "text": {"text": "B Ü H N E", "position": at(40, 10), "size": 12},
    },
    {"shape": "Circle.", "color": "transparent", "circle": {"radius": 5}},
    {"shape": "ellipse", "ellipse": {"radius": at(5, 6)}},
    {"shape": "polygon", "polygon": {"points": [at(0, 0), at(9, 0), at(0, 9)]}},
    {"shape": "text", "text": {"text": "Stage door"}},
]


def test_positions_add_up_and_labels_are_filled_in():
    plan = read(document(row("4", at(-500.5, 7), ["17-1", 2], row_label="Table %s", seat_label="Chair %s")))
    assert [(seat.name, seat.x, seat.y) for seat in plan.seats] == [
        ("Stalls, Table 4, Chair 17-1", -400.5, 207),
        ("Stalls, Table 4, Chair 2", -375.5, 207),
    ]
    assert [(zone.name, zone.colour) for zone in plan.zones] == [("Front", "#ff0000")]


def test_one_row_may_be_several_objects():
    plan = read(document(row("1", at(150, 0), "246"), row("2", at(0, 30), "1"), row("1", at(0, 0), "531")))
    assert "".join(seat.number for seat in plan.seats) == "5312461"
    assert [seat.run for seat in plan.seats] == [1, 1, 1, 2, 2, 2, 3]


def test_areas_become_shapes():
    assert read(document(row("1", at(0, 90), "12"), areas=AREAS)).shapes == [
        Shape("rectangle", 101, 202, 80, 20, 10, [], "B Ü H N E", 40, 10, 12, is_stage=True),
        Shape("ellipse", 100, 200, 10, 10, filled=False),
        Shape("ellipse", 100, 200, 10, 12),
        Shape("polygon", 100, 200, points=[[0, 0], [9, 0], [0, 9]]),
        Shape("text", 100, 200, text="Stage door"),
    ]


def test_oddities_are_read_with_warnings():
    plan = read(document(row("1", at(0, 0), "12", "NOT_FOR_SALE"), row("2", at(26, 1), "12", "cat-48213")))
    assert [zone.for_sale for zone in plan.zones] == [False, True]
    assert plan.warnings == [
        "The plan has no stage, so the first row counts as the front.",
        "1 seat on top of another: Stalls, Row 2, Seat 1.",
        "Not for sale: “NOT_FOR_SALE”.",
        "Buyers will see these zone names, which look like machine ids: “cat-48213”.",
    ]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('{\n"zones": [}', "Line 2, column 11"),
        ("[]", "not a seating plan"),
        pytest.param("[" * 100_000, "nested", id="deep"),
        ('{"zones": [{}], "zones": []}', "“zones” twice"),
        (document(row("1", at(0, 0), "1"), row("1", at(50, 0), "1")), "row entry 2.* twice.*row entry 1"),
        (document(row("1", at(float("nan"), 0), "1")), "row entry 1: “x” must be a number"),
        (document(row("1", at(10**400, 0), "1")), "“x” must be a number"),
        (document(row("1", at(0, 0), ["\ud800"])), "unprintable"),
    ],
)
def test_a_faulty_plan_is_refused_with_its_place_and_cause(content, message):
    with pytest.raises(PlanError, match=message):
        read(content)


def slots(node):
    for key in list(node) if isinstance(node, dict) else range(len(node)):
        yield node, key
        if isinstance(node[key], dict | list):
            yield from slots(node[key])


SCALARS = st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=5)


@settings(derandomize=True, max_examples=400, deadline=None)
@given(st.data(), SCALARS | st.lists(SCALARS, max_size=2) | st.dictionaries(st.sampled_from("xy"), SCALARS))
def test_any_value_anywhere_gives_seats_or_a_plan_error(data, value):
    content = json.loads(json.dumps(document(row("1", at(0, 90), "12"), areas=AREAS)))
    node, key = data.draw(st.sampled_from(list(slots(content))))
    node[key] = value
    with contextlib.suppress(PlanError):
        assert len(read(content).seats) == 2


@pytest.mark.parametrize(
    ("keys", "marks"),
    [
        ({"wheelchair": True}, ("wheelchair", False)),
        ({"wheelchair": False, "companion": "yes"}, ("companion", False)),
        ({"isAccessible": True, "restrictedView": True}, ("wheelchair", True)),
        ({"type": "wheelchair"}, ("wheelchair", False)),
        ({"access": "companion", "restricted_view": True}, ("companion", True)),
    ],
)
def test_a_seats_marks_are_kept_under_their_usual_names(keys, marks):
    content = document(row("1", at(0, 0), "12"))
    content["zones"][0]["rows"][0]["seats"][0] |= keys
    assert [(seat.access, seat.restricted_view) for seat in read(content).seats] == [marks, ("", False)]


def test_a_seats_other_keys_are_named_in_a_warning():
    content = document(row("1", at(0, 0), "12"))
    content["zones"][0]["rows"][0]["seats"][0] |= {"blocked": True, "type": "VIP", "radius": 10}
    assert "2 keys of seats not used: “blocked”; “type”." in read(content).warnings

import pytest

from tests.factories import VenueFactory, ZoneFactory
from tests.venues.plans.halls import seat
from venues.gates import Entrance, Gates, gates_of, places_without_gate
from venues.plans.gates import gate_warnings
from venues.plans.plan import Plan, PlanZone
from venues.plans.store import load_plan, store_plan

GATES = Gates([Entrance("North", [1], []), Entrance("East", [1], [8]), Entrance("Stage door", [], [])])


def plan_of(*parts):
    """One seat for each section and zone."""
    seats = [seat(n, 30 * n, section=section, zone=zone) for n, (section, zone) in enumerate(parts, 1)]
    return Plan(seats, [PlanZone(name, "#3b7dd8") for name in dict.fromkeys(each.zone for each in seats)])


def venue_with(*parts):
    venue = VenueFactory()
    store_plan(venue=venue, plan=plan_of(*parts))
    return venue


def add_gate(venue, name, *ticked):
    gate = venue.gates.create(name=name)
    gate.sections.set(venue.sections.filter(name__in=ticked))
    gate.zones.set(venue.zones.filter(name__in=ticked))
    return gate


@pytest.mark.parametrize(
    ("section_id", "zone_id", "names"),
    [(1, 7, ["North", "East"]), (1, 8, ["North", "East"]), (2, 8, ["East"]), (None, 8, ["East"]), (8, 1, [])],
)
def test_a_place_has_the_gates_that_name_its_section_or_its_zone(section_id, zone_id, names):
    assert GATES.for_place(section_id, zone_id) == names


@pytest.mark.parametrize(
    ("door", "zone_id", "instead"),
    [
        ("NORTH", 8, ["East"]),
        ("east", 8, []),
        ("Stage door", 8, ["East"]),
        ("Foyer", 8, []),
        ("North", 7, []),
    ],
)
def test_only_a_gate_that_does_not_admit_a_named_place_sends_it_elsewhere(door, zone_id, instead):
    assert GATES.instead_of(door, None, zone_id) == instead


def test_a_venue_reads_its_own_gates_in_one_query(db, django_assert_num_queries):
    venue = venue_with(("Stalls", "Front"))
    add_gate(venue, "North", "Stalls", "Front")
    add_gate(venue_with(("Stalls", "Front")), "Elsewhere", "Stalls")
    expected = [Entrance("North", [venue.sections.get().id], [venue.zones.get().id])]
    with django_assert_num_queries(1):
        assert gates_of(venue.id).entrances == expected


def test_the_places_without_a_gate_include_parts_of_sections_and_standing_room(db):
    venue = venue_with(("Stalls", "Back"), ("Circle", "Front"), ("Circle", "Back"), ("Gods", "Back"))
    for name in ("Pit", "Lawn"):
        ZoneFactory(venue=venue, name=name, standing_capacity=5)
    add_gate(venue, "North", "Stalls", "Front", "Pit")
    assert places_without_gate(venue.id) == ["Circle (Back)", "Gods", "Lawn"]


@pytest.mark.parametrize("spell", [str, str.upper])
def test_a_new_plan_keeps_the_gates_whatever_its_capitals(db, spell):
    venue = venue_with(("Stalls", "Back"), ("Circle", "Front"))
    add_gate(venue, "North", "Stalls")
    add_gate(venue, "East", "Front")
    plan = plan_of((spell("Stalls"), "Back"), ("Circle", spell("Front")))
    assert gate_warnings(venue=venue, old=load_plan(venue), new=plan) == []
    store_plan(venue=venue, plan=plan)
    assert venue.sections.get(name=spell("Stalls")).gates.get().name == "North"
    assert venue.zones.get(name=spell("Front")).gates.get().name == "East"


def test_a_gate_outlasts_its_zone_and_staff_are_warned_of_the_seats_left_without_one(db):
    venue = venue_with(("Stalls", "Front"), ("Gods", "Back"))
    plan = plan_of(("Stalls", "Premium"), ("Gods", "Back"))
    assert gate_warnings(venue=venue, old=load_plan(venue), new=plan) == []
    add_gate(venue, "North", "Front")
    (warning,) = gate_warnings(venue=venue, old=load_plan(venue), new=plan)
    assert warning.startswith("No gate names Stalls (Premium). ")
    store_plan(venue=venue, plan=plan)
    assert gates_of(venue.id).entrances == [Entrance("North", [], [])]
    assert not venue.zones.filter(name="Front").exists()

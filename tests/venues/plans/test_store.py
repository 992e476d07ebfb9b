import pytest

from tests.factories import PriceFactory, VenueFactory, ZoneFactory
from tests.venues.plans.halls import hall
from venues.models import Seat
from venues.plans.plan import PlanError, PlanZone
from venues.plans.store import load_plan, store_plan

pytestmark = pytest.mark.django_db


@pytest.fixture
def venue():
    venue = VenueFactory()
    store_plan(venue=venue, plan=hall())
    return venue


def ids(venue):
    return {seat.key: seat.id for seat in load_plan(venue).seats}


def rezoned(name):
    plan = hall()
    plan.zones = [PlanZone(name, "#445566")]
    for seat in plan.seats:
        seat.zone = name
    return plan


def test_a_stored_plan_loads_as_it_was():
    venue, plan = VenueFactory(), hall()
    plan.seats[0].access, plan.seats[1].restricted_view = "wheelchair", True
    plan.seats[2].row_label, plan.seats[3].seat_label = 'Table {"1"}\\', "NULL"
    store_plan(venue=venue, plan=plan)
    assert load_plan(venue) == plan
    assert venue.plan_version == 2


def test_storing_the_same_plan_again_changes_nothing(venue):
    before = load_plan(venue)
    changes = store_plan(venue=venue, plan=hall())
    assert not changes
    assert changes.summary == "Nothing changed."
    assert load_plan(venue) == before


def test_seats_keep_their_ids_when_a_row_is_added_in_front():
    venue = VenueFactory()
    store_plan(venue=venue, plan=hall("BC"))
    before = ids(venue)
    changes = store_plan(venue=venue, plan=hall("ABC"))
    assert before.items() < ids(venue).items()
    assert [seat.row for seat in load_plan(venue).seats] == list("AAAABBBBCCCC")
    assert (len(changes.added), len(changes.moved)) == (4, 8)


def test_a_seat_that_leaves_is_retired_and_returns_with_its_id(venue):
    before = ids(venue)
    changes = store_plan(venue=venue, plan=hall("A"))
    retired = Seat.objects.filter(retired=True).values_list("id", flat=True)
    assert len(changes.removed) == 4
    assert {seat.id for seat in changes.removed} == set(retired)
    assert len(store_plan(venue=venue, plan=hall()).added) == 4
    assert ids(venue) == before


def test_changes_are_told_in_words(venue):
    plan = hall()
    plan.seats[0].access = "wheelchair"
    plan.seats[1].zone = "Rear"
    plan.zones = [PlanZone("Front", "#000000"), PlanZone("Rear", "#445566")]
    plan.shapes = []
    del plan.seats[4:]
    assert store_plan(venue=venue, plan=plan).lines == [
        "4 seats removed: Stalls, Row B, Seat 1; Stalls, Row B, Seat 2; Stalls, Row B, Seat 3 and 1 more.",
        "1 seat put in another zone: Stalls, Row A, Seat 2.",
        "1 seat marked or labelled differently: Stalls, Row A, Seat 1.",
        "1 zone added: Rear.",
        "1 zone changed in colour or sale: Front.",
        "The stage, walls or labels changed.",
    ]


def test_an_emptied_zone_goes_and_a_standing_zone_stays(venue):
    ZoneFactory(venue=venue, name="Pit", standing_capacity=50)
    store_plan(venue=venue, plan=rezoned("Rear"))
    assert list(venue.zones.values_list("name", "standing_capacity")) == [("Pit", 50), ("Rear", None)]


def test_an_emptied_zone_stays_while_it_has_a_price(venue):
    PriceFactory(show__venue=venue, zone=venue.zones.get())
    store_plan(venue=venue, plan=rezoned("Rear"))
    assert [zone.name for zone in venue.zones.all()] == ["Front", "Rear"]
    assert not store_plan(venue=venue, plan=rezoned("Rear"))


def test_seats_cannot_go_into_a_standing_zone(venue):
    ZoneFactory(venue=venue, name="Pit", standing_capacity=50)
    before = load_plan(venue)
    with pytest.raises(PlanError, match="“Pit” is a standing zone"):
        store_plan(venue=venue, plan=rezoned("Pit"))
    venue.refresh_from_db()
    assert (load_plan(venue), venue.plan_version) == (before, 2)

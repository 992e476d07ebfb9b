"""Best available, held to a brute-force answer on small halls."""

import math
from itertools import combinations, pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bookings.inventory import best_seats
from bookings.inventory.best_seats import Party
from bookings.inventory.halls import Hall, ShowSeat
from venues.plans.arrange import arrange
from venues.plans.plan import Plan, PlanSeat, Shape

PITCH = 30
quick = settings(max_examples=150, derandomize=True, deadline=None, database=None)


@st.composite
def halls(draw):
    """Up to 18 seats in rows of six, each row with at most one aisle, numbered at random."""
    seats = []
    for row in range(draw(st.integers(1, 3))):
        aisle = draw(st.integers(0, 6))
        for column, number in enumerate(draw(st.permutations(range(1, 7)))):
            seat = PlanSeat(
                "Stalls", "ABC"[row], str(number), draw(st.sampled_from("1112")), 0, 100 + 40 * row
            )
            seat.x = PITCH * (column + (column >= aisle))
            seat.access = draw(st.sampled_from([""] * 8 + ["wheelchair", "companion"]))
            seat.restricted_view = draw(st.sampled_from([False] * 9 + [True]))
            seats.append(seat)
    plan = Plan(seats, [], [Shape("rectangle", 60, 0, 60, 30, is_stage=True)])
    arrange(plan)
    hall = Hall(plan, {n: ShowSeat(n, int(seat.zone), seat) for n, seat in enumerate(plan.seats, 1)})
    return hall, frozenset(hall.seats) - draw(st.sets(st.sampled_from(list(hall.seats)), max_size=8))


parties = st.builds(
    Party, st.integers(1, 4), st.sampled_from([frozenset({1}), frozenset({1, 2})]), st.sampled_from([0, 0, 1])
)


def groups_in(entries):
    """How many separate groups the seats form, judged from their positions alone."""
    spots = sorted((entry.seat.y, entry.seat.x) for entry in entries)
    return 1 + sum(b != (a[0], a[1] + PITCH) for a, b in pairwise(spots))


def every_way(hall, party, free):
    usable = [hall.seats[n] for n in free if hall.seats[n].zone_id in party.zone_ids]
    for entries in combinations([e for e in usable if party.wheelchairs or not e.seat.access], party.size):
        if sum(entry.seat.access == "wheelchair" for entry in entries) == party.wheelchairs:
            yield entries


def cost(entries):
    return sum(e.seat.restricted_view for e in entries), round(sum(e.seat.distance for e in entries), 3)


def strands(hall, entries, free):
    def beside(one, others):
        return [e for e in others if groups_in([one, e]) == 1]

    left = [hall.seats[n] for n in free if hall.seats[n] not in entries]
    return any(not e.seat.access and beside(e, entries) and not beside(e, left) for e in left)


def accompanied(hall, entries):
    return sum(any(hall.space_of.get(e.place_id) == space.place_id for e in entries) for space in entries)


@quick
@given(halls(), parties, st.booleans())
def test_the_best_block_is_the_cheapest_of_all_that_sit_together(hall_and_free, party, tidy):
    hall, free = hall_and_free
    ways = [way for way in every_way(hall, party, free) if groups_in(way) == 1]
    if party.wheelchairs:
        ways = [way for way in ways if not best_seats.lone_companions(hall, best_seats.place_ids(way), free)]
        ways = [
            way for way in ways if accompanied(hall, way) == max(accompanied(hall, each) for each in ways)
        ]
    else:
        ways = [way for way in ways if tidy and not strands(hall, way, free)] or ways
    found = best_seats.good_blocks(hall, party, free, count=1, tidy=tidy)
    assert bool(found) == bool(ways)
    if found:
        assert sorted(best_seats.place_ids(found[0])) in [sorted(best_seats.place_ids(way)) for way in ways]
        assert cost(found[0]) == min(map(cost, ways))


@quick
@given(halls(), st.integers(2, 5))
def test_a_split_party_gets_the_fewest_groups(hall_and_free, size):
    hall, free = hall_and_free
    party = Party(size, frozenset({1}))
    groups = best_seats.fewest_groups(hall, party, free)
    seated = {entry.place_id for group in groups for entry in group}
    if ways := list(every_way(hall, party, free)):
        assert (len(seated), len(groups)) == (size, min(map(groups_in, ways)))
    else:
        assert seated == {way[0].place_id for way in every_way(hall, Party(1, party.zone_ids), free)}
    assert seated <= free
    assert all(groups_in(group) == 1 for group in groups)


@quick
@given(halls(), st.integers(1, 18))
def test_the_seat_offered_for_a_lost_one_is_the_nearest_that_is_as_good(hall_and_free, lost_id):
    hall, free = hall_and_free
    lost = hall.seats[min(lost_id, len(hall.seats))]
    free -= {lost.place_id}
    party = Party(1, frozenset({lost.zone_id}), int(lost.seat.access == "wheelchair"))
    ways = [e for (e,) in every_way(hall, party, free) if lost.seat.restricted_view >= e.seat.restricted_view]

    def away(entry):
        return math.hypot(entry.seat.x - lost.seat.x, entry.seat.y - lost.seat.y)

    found = best_seats.nearest_equal(hall, [lost], free, tidy=False) or []
    assert [entry in ways for entry in found] == [True] * bool(ways)
    assert [away(entry) for entry in found] == pytest.approx(sorted(map(away, ways))[:1])

import math
import random
from copy import deepcopy
from itertools import groupby

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.venues.plans.halls import hall, seat
from venues.plans.arrange import arrange, natural_key, seat_pitch
from venues.plans.plan import Plan, Shape


def runs(seats):
    plan = Plan(seats=random.Random(1).sample(seats, len(seats)))
    arrange(plan)
    return [[int(seat.number) for seat in run] for _, run in groupby(plan.seats, lambda seat: seat.run)]


def best(plan):
    arrange(plan)
    winner = min(plan.seats, key=lambda seat: seat.distance)
    return winner.row + winner.number


def test_names_sort_as_people_count():
    names = ["2", "9", "10", "17-2", "17-10", "A", "b", "Z", "AA", "AB", "Balcony", "Front"]
    assert sorted(random.Random(1).sample(names, len(names)), key=natural_key) == names


@pytest.mark.parametrize("degrees", [0, 30, -30, 90, 80])
def test_neighbours_come_from_position_and_a_wide_gap_is_an_aisle(degrees):
    cos, sin = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
    places = zip([5, 3, 1, 2, 4, 6], [0, 30, 61, 110, 140, 173], strict=True)
    assert runs([seat(number, at * cos, at * sin) for number, at in places]) == [[5, 3, 1], [2, 4, 6]]


@pytest.mark.parametrize("sweep", [60, 180, 270])
def test_a_curved_row_is_followed_round_its_bend(sweep):
    numbers = [11, 9, 7, 5, 3, 1, 2, 4, 6, 8, 10, 12]
    angles = [math.radians(sweep * (index / 11 - 0.5)) for index in range(12)]
    seats = [seat(n, 200 * math.sin(a), 200 * math.cos(a)) for n, a in zip(numbers, angles, strict=True)]
    assert runs(seats) == [numbers]


def test_two_seats_at_the_far_ends_of_a_row_are_not_neighbours():
    back = [seat(7, 0, 200, row="B"), seat(8, 90, 200, row="B")]
    assert runs(hall("A").seats + back) == [[1, 2, 3, 4], [7], [8]]


def test_the_best_seat_is_in_the_middle_and_nearest_the_stage():
    plan = hall("ABC", 5)
    assert best(plan) == "A3"
    plan.shapes = [Shape("ellipse", 60, 400, 120, 40, is_stage=True)]
    assert best(plan) == "C3"
    plan.shapes = [Shape("rectangle", 300, 85, 100, 40, rotation=90, is_stage=True)]
    assert best(plan) == "B5"


@pytest.mark.parametrize("rows", ["ABC", "CBA"])
def test_with_no_stage_the_first_row_is_the_front(rows):
    assert best(Plan(seats=hall(rows, 5).seats)) == "A3"


def test_the_pitch_is_the_gap_between_neighbours():
    assert seat_pitch([seat(n, x) for n, x in enumerate([0, 5, 1, 6, 2])]) == 1


@settings(derandomize=True, max_examples=150, deadline=None)
@given(st.lists(st.tuples(st.sampled_from("AB"), st.integers(0, 5), st.integers(0, 5)), max_size=14))
def test_arranging_twice_is_arranging_once(places):
    plan = Plan(seats=[seat(number, x, y, row=row) for number, (row, x, y) in enumerate(places)])
    arrange(plan)
    once = deepcopy(plan)
    arrange(plan)
    assert plan == once
    assert len(plan.seats) == len(places)
    assert seat_pitch(plan.seats) > 0

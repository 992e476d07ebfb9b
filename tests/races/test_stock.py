from collections import Counter
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from functools import partial

import pytest
from django.core.exceptions import ValidationError
from django.db import IntegrityError, transaction

from bookings.db.locks import lock_show
from bookings.inventory.blocks import set_block
from bookings.inventory.catalog import get_catalog
from bookings.inventory.edits import replace_plan
from bookings.inventory.new_shows import add_show
from bookings.inventory.places import publish_show, sync_places
from bookings.models import Booking
from tests.factories import ShowFactory, VenueFactory
from tests.helpers import fresh, grid_plan, hold_seats, hold_standing, make_show, pass_deadline, place
from tests.races.racing import overtake, race, tally, uncommitted
from tests.races.requests import for_seats, for_standing
from venues.models import Show, StandingRoom
from venues.plans.plan import PlanError

pytestmark = pytest.mark.usefixtures("sound")


def drop_row_b(show):
    return lambda: replace_plan(venue=fresh(show.venue), plan=grid_plan("A"))


def resize(show, capacity):
    with transaction.atomic():
        lock_show(show.id, exclusive=True)
        StandingRoom.objects.filter(show=show).update(capacity=capacity)
        sync_places(show)


def test_publishing_ten_times_at_once_makes_each_place_once():
    show = make_show(standing=30, publish=False)
    assert race(*[partial(publish_show, show_id=show.id)] * 10) == [None] * 10
    assert (show.places.count(), fresh(show).stock_version) == (50, 1)


def test_a_show_published_during_an_import_gets_the_new_plan():
    show = make_show(publish=False)
    assert overtake(drop_row_b(show), partial(publish_show, show_id=show.id)) == [None]
    assert show.places.count() == 10


def test_of_ten_overlapping_shows_added_at_once_one_is_made():
    starts = datetime.now(UTC) + timedelta(days=9)
    add = partial(add_show, venue_name="Club", title="Gig", price=Decimal(10), standing=5)
    contenders = [partial(add, starts=starts + timedelta(minutes=n)) for n in range(10)]
    assert tally(race(*contenders, expected=ValidationError)) == {"Show": 1, "ValidationError": 9}


def test_the_constraint_alone_keeps_a_venue_to_one_show_at_a_time():
    add = partial(ShowFactory, venue=VenueFactory(), starts_at=datetime.now(UTC))
    with pytest.raises(IntegrityError, match="one_show_at_a_time"):
        overtake(add, add)
    assert Show.objects.count() == 1


def test_an_import_that_waited_for_a_hold_may_not_drop_its_seat():
    show = make_show()
    with pytest.raises(PlanError, match="Row B, Seat 1 is held"):
        overtake(for_seats(show, "B1"), drop_row_b(show))
    assert show.places.filter(status="free").count() == 19


def test_holds_that_waited_for_an_import_get_only_seats_that_remain():
    show = make_show()
    kept, dropped = overtake(drop_row_b(show), for_seats(show, "A1"), for_seats(show, "B1"))
    assert tally([dropped]) == {"SeatsTaken": 1}
    assert (Booking.objects.get(), place(show, "B1").block) == (kept, "withdrawn")


def test_an_overdue_hold_does_not_stand_in_the_way_of_an_import():
    show = make_show()
    booking = hold_seats(show, "A1", "B1")
    pass_deadline(booking)
    with transaction.atomic():
        drop_row_b(show)()
    assert (fresh(booking).status, place(show, "A1").status) == ("expired", "free")


def test_an_overdue_hold_does_not_stand_in_the_way_of_a_smaller_capacity():
    show = make_show(rows="", standing=5)
    pass_deadline(hold_standing(show, 4))
    resize(show, 2)
    assert show.places.filter(status="free").count() == 2


def test_buyers_who_waited_for_a_smaller_capacity_stay_within_it():
    show = make_show(rows="", standing=10)
    results = overtake(partial(resize, show, 3), *[for_standing(show, 1)] * 8)
    assert tally(results) == {"Booking": 3, "SoldOut": 5}


def test_a_seat_is_held_or_blocked_but_never_both(transactional_db):
    show, labels = make_show(rows="A", per_row=6), [f"A{number}" for number in range(1, 7)]
    contenders = []
    for label in labels:
        block = partial(set_block, show_id=show.id, place_ids=[place(show, label).id], reason="house")
        contenders += [for_seats(show, label), block, for_seats(show, label), for_seats(show, label)]
    results = race(*contenders)
    held, blocked = tally(results).get("Booking", 0), results.count(1)
    places = [place(show, label) for label in labels]
    assert Counter((each.status, each.block) for each in places) == +Counter(
        {("held", ""): held, ("blocked", "house"): blocked}
    )
    assert held + blocked == 6


def test_a_plan_that_changes_no_place_or_ticket_waits_for_no_show(settings):
    settings.LOCK_TIMEOUT_MS = 50
    show, moved, marked = make_show(), grid_plan(), grid_plan()
    moved.seats[0].y -= 10
    marked.seats[0].restricted_view = True
    with uncommitted(lambda: lock_show(show.id)):
        changes = [replace_plan(venue=fresh(show.venue), plan=each) for each in (grid_plan(), moved)]
        with pytest.raises(PlanError, match="too busy"):
            replace_plan(venue=fresh(show.venue), plan=marked)
    assert ([len(each.moved) for each in changes], fresh(show).stock_version) == ([0, 1], show.stock_version)
    assert get_catalog(show.slug, fresh=True).hall.seats[place(show, "A1").id].seat.y == moved.seats[0].y

import threading
from functools import partial

import pytest
from django.db import connection, transaction
from django.db.models import Q
from django.test.utils import CaptureQueriesContext

from bookings.db import locks, transactions
from bookings.errors import Busy, SoldOut
from bookings.inventory.edits import replace_plan
from bookings.inventory.places import publish_show
from bookings.inventory.releases import expire_overdue
from bookings.models import Booking, BookingEvent, Order
from tests.helpers import buy, fresh, grid_plan, hold_seats, hold_standing, make_show, pass_deadline
from tests.races.racing import PATIENCE_SECONDS, race, uncommitted
from venues.models import Seat, Show, Zone
from venues.plans.plan import PlanError

pytestmark = pytest.mark.django_db(transaction=True)


@pytest.fixture
def impatient(settings):
    settings.LOCK_TIMEOUT_MS = 30


def test_row_locks_do_not_reach_the_show_zone_or_seat():
    show = make_show()
    hold_seats(show, "A1")

    def lock_through_joins():
        locks.lock_bookings(Q(show__slug=show.slug))
        locks.lock_places(Q(show__slug=show.slug, zone__name="Stalls", seat__row="A"))

    with uncommitted(lock_through_joins), transaction.atomic():
        assert [len(model.objects.select_for_update(nowait=True)) for model in (Show, Zone, Seat)] == [
            1,
            1,
            20,
        ]


def test_a_locked_booking_can_still_be_pointed_at(impatient):
    booking = hold_seats(make_show(), "A1")
    with uncommitted(partial(locks.lock_booking, booking)), transaction.atomic():
        locks.lock_show(booking.show_id)
        BookingEvent.objects.create(booking=booking, kind="note")
    assert booking.events.count() == 2


def test_a_buyer_in_mid_hold_delays_no_buyer_of_other_seats(impatient):
    show = make_show()
    with uncommitted(lambda: hold_seats(show, "A1")):
        assert buy(hold_seats(show, "A2")).status == "confirmed"


def test_a_lock_timeout_is_tried_three_times_and_ends_as_busy(impatient, caplog):
    show = make_show()
    with uncommitted(lambda: locks.lock_places(Q(seat__row="B"))), pytest.raises(Busy):
        hold_seats(show, "A1", "B1")
    assert caplog.messages == ["_hold starts again: LockNotAvailable"] * 3
    assert not Booking.objects.exists()
    assert hold_seats(show, "A1", "B1").places.count() == 2


def test_publishing_and_importing_also_end_in_words_when_the_show_stays_locked(impatient):
    show = make_show(publish=False)
    with uncommitted(partial(locks.lock_show, show.id)), pytest.raises(Busy):
        publish_show(show_id=show.id)
    publish_show(show_id=show.id)
    with uncommitted(partial(locks.lock_show, show.id)), pytest.raises(PlanError, match="busy"):
        replace_plan(venue=show.venue, plan=grid_plan("A"))
    assert show.places.filter(status="free").count() == 20


def test_the_expiry_sweep_passes_over_a_booking_that_stays_locked(impatient):
    show = make_show()
    stuck, other = hold_seats(show, "A1"), hold_seats(show, "A2")
    pass_deadline(stuck)
    pass_deadline(other)
    with uncommitted(partial(locks.lock_booking, stuck)):
        assert expire_overdue() == 1
    assert (fresh(stuck).status, fresh(other).status) == ("held", "expired")


def test_a_deadlock_starts_its_victim_again_and_is_logged(caplog, locks_in_order):
    make_show()
    both_have_one = threading.Barrier(2, timeout=PATIENCE_SECONDS)
    begun, one_has_both = set(), threading.Event()

    @transactions.whole_transaction
    def out_of_order(first, second):
        if is_victim := first in begun:
            # Or it may take its first row back before the other wakes, and they deadlock once more.
            assert one_has_both.wait(PATIENCE_SECONDS)
        begun.add(first)
        locks.lock_places(Q(seat__row=first))
        if not is_victim:
            both_have_one.wait()
        places = locks.lock_places(Q(seat__row=second))
        one_has_both.set()
        return len(places)

    assert race(partial(out_of_order, "A", "B"), partial(out_of_order, "B", "A")) == [10, 10]
    assert caplog.messages == ["out_of_order starts again: DeadlockDetected"]
    locks_in_order.clear()


def test_a_hold_leaves_nothing_on_its_connection():
    hold_seats(make_show(), "A1")
    with connection.cursor() as cursor:
        cursor.execute(
            """SELECT (SELECT source FROM pg_settings WHERE name = 'lock_timeout') = 'session', count(*)
               FROM pg_locks WHERE locktype = 'advisory' AND pid = pg_backend_pid()"""
        )
        assert cursor.fetchone() == (False, 0)


@pytest.mark.django_db
@pytest.mark.usefixtures("unworn_bookings")
@pytest.mark.parametrize("statistics", ["from before the show", "from before the sale", "up to date"])
def test_claims_and_expiry_use_the_partial_indexes_when_nearly_all_is_sold(statistics):
    make_show(rows="", standing=500)
    with connection.cursor() as cursor:
        cursor.execute("ANALYZE bookings_place")
        show = make_show(rows="", standing=6000)
        if statistics == "from before the sale":
            cursor.execute("ANALYZE bookings_place")
        order = Order.objects.create(currency="EUR")
        cursor.execute(
            """WITH sold AS (
                   INSERT INTO bookings_booking (
                       token, reference, order_id, show_id, status, channel, language, buyer, name, email,
                       revision, choice, nonces, currency, total_minor, expires_at, extended, confirmed_at)
                   SELECT n, n, %s, %s, 'confirmed', 'web', 'en', n, '', '',
                          1, '', '{}', 'EUR', 0, now(), false, now()
                   FROM generate_series(1, 3000) n RETURNING id)
               UPDATE bookings_place SET status = 'sold', booking_id = (SELECT min(id) FROM sold) + id %% 3000
               WHERE show_id = %s AND id <= (SELECT max(id) - 3 FROM bookings_place)""",
            [order.id, show.id, show.id],
        )
        if statistics == "up to date":
            cursor.execute("ANALYZE bookings_place, bookings_booking")
        with CaptureQueriesContext(connection) as queries:
            hold_standing(show, 2)
            with pytest.raises(SoldOut):
                hold_standing(show, 2)
            expire_overdue()
        uses = {"SKIP LOCKED": "free_places", "BETWEEN": "free_places", '"expires_at" <=': "hold_by_deadline"}
        for marker, index in uses.items():
            sql = next(query["sql"] for query in queries if marker in query["sql"])
            cursor.execute(f"EXPLAIN {sql}")
            assert index in "\n".join(line for (line,) in cursor.fetchall())

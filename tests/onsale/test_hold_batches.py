"""A batch keeps every rule of a single hold. Whoever it passes over gets None, and is served alone."""

from collections import Counter
from dataclasses import replace

import pytest
from django.db import connection
from django.db.models import F
from django.db.models.functions import Now
from django.test.utils import CaptureQueriesContext

from bookings.db import locks
from bookings.inventory.catalog import get_catalog
from bookings.models import Admission, Booking, Bucket, Place, RateBucket, WaitlistEntry
from bookings.onsale import rates
from bookings.orders import holds
from bookings.orders.choices import choose_seats, choose_standing
from bookings.orders.hold_batches import Ask, hold_each, may_join
from tests.helpers import buy, hold_seats, hold_standing, make_show, new_buyer, pass_deadline, place
from tests.onsale import steps
from tests.onsale.processes import race_processes
from tests.pages.test_choosing import held_seats
from tests.prices.steps import early, left_in_tiers, set_tiers
from tests.races.racing import overtake, race, uncommitted
from venues.models import Show


def seats(show, *labels, buyer=None):
    catalog = get_catalog(show.slug)
    choice = choose_seats(catalog, [place(show, label).id for label in labels])
    return Ask(catalog, replace(buyer or new_buyer(), seems_new=True), choice)


def standing(show, quantity, buyer=None):
    catalog = get_catalog(show.slug)
    zone = next(zone for zone in catalog.zones.values() if zone.is_standing)
    choice = choose_standing(catalog, zone.id, {None: quantity})
    return Ask(catalog, replace(buyer or new_buyer(), seems_new=True), choice)


def sizes(*asks):
    return [booking and booking.places.count() for booking in hold_each(asks)]


def test_each_gets_all_of_their_own_places_or_none(audited):
    show = make_show(standing=4)
    hold_seats(show, "B1")
    asks = [seats(show, "A1", "A2"), seats(show, "A2", "A3"), seats(show, "B1", "B2"), seats(show, "A3")]
    first, overlapping, taken, last, *stood = hold_each([*asks, *(standing(show, n) for n in (3, 2, 1))])
    assert (held_seats(first), overlapping, taken, held_seats(last)) == (["A1", "A2"], None, None, ["A3"])
    assert [each and each.places.count() for each in stood] == [3, None, 1]
    assert (first.buyer, place(show, "B2").status, buy(first).status) == (
        asks[0].buyer.id,
        "free",
        "confirmed",
    )


def test_thirty_holds_take_as_many_statements_as_two(audited):
    show, counts = make_show(rows="", standing=40), []
    for size in (2, 30):
        asks = [standing(show, 1) for _ in range(size)]
        with CaptureQueriesContext(connection) as queries:
            assert all(hold_each(asks))
        counts.append(len(queries))
    assert counts == [8, 8]


def test_a_double_click_and_a_change_are_left_to_the_single_hold(audited):
    show, ann, bob = make_show(rows="", standing=10), new_buyer(), new_buyer()
    hold_standing(show, 1, bob)
    assert sizes(standing(show, 2, ann), standing(show, 2, ann), standing(show, 3, bob)) == [2, None, None]


def test_the_limits_count_those_earlier_in_the_batch(audited):
    show = make_show(rows="", standing=20, max_holds_per_address=3, max_per_person=2)
    hold_standing(show, 1, steps.buyer_at("school"))
    school = [standing(show, 1, steps.buyer_at("school")) for _ in range(3)]
    assert sizes(standing(show, 3), *school, standing(show, 2, steps.buyer_at("home"))) == [
        None,
        1,
        1,
        None,
        2,
    ]


def test_only_those_inside_the_shop_hold_and_losing_makes_no_turn_longer(audited):
    show = make_show(queue_capacity=5, hold_seconds=900)
    winner, loser, late = (steps.let_in(show) for _ in range(3))
    Admission.objects.filter(buyer=late.id).update(expires_at=Now())
    before = dict(Admission.objects.values_list("buyer", "expires_at"))
    agent = replace(new_buyer(), skips_queue=True)
    asked = [("A1", winner), ("A1", loser), ("A2", late), ("A3", new_buyer()), ("A4", agent)]
    assert sizes(*(seats(show, label, buyer=buyer) for label, buyer in asked)) == [1, None, None, None, 1]
    after = dict(Admission.objects.values_list("buyer", "expires_at"))
    assert [buyer for buyer in before if after[buyer] != before[buyer]] == [winner.id]


@pytest.mark.parametrize("change", [{"version": F("version") + 1}, {"sale_closes_at": Now()}])
def test_what_has_changed_since_the_page_stops_the_batch(audited, change):
    show = make_show(rows="", standing=5)
    asks = [standing(show, 1), standing(show, 1)]
    Show.objects.update(**change)
    assert sizes(*asks) == [None, None]


def test_a_batch_never_passes_the_waitlist(audited):
    show = make_show(rows="", standing=5)
    WaitlistEntry.objects.create(show=show, size=2, email="pat@example.com", email_key="pat@example.com")
    assert sizes(standing(show, 1), standing(show, 1)) == [None, None]


def test_a_tier_goes_to_the_first_and_an_overdue_holds_share_is_fetched_singly(audited):
    show = make_show(rows="", standing=20)
    set_tiers(show, early(3, 1000))
    made = hold_each([standing(show, 2) for _ in range(3)])
    assert ([each.total_minor for each in made], left_in_tiers(show)) == ([2000, 3500, 5000], [0])
    pass_deadline(made[0])
    asks = [standing(show, 1), standing(show, 1)]
    assert (sizes(*asks), holds.hold(**asks[0]._asdict()).total_minor) == ([None, None], 1000)


def test_a_code_a_presale_staff_and_a_returning_browser_join_no_batch(db):
    plain = standing(make_show(rows="", standing=5), 1)
    catalog, buyer, _choice = plain
    views = (catalog.for_staff, catalog.for_presale, catalog.unlocking({1}))
    others = [plain._replace(catalog=each) for each in views]
    others += [plain._replace(buyer=replace(buyer, **each)) for each in ({"code": "x"}, {"seems_new": False})]
    assert (may_join(plain), any(map(may_join, others))) == (True, False)


def test_a_batch_waits_for_no_buyer_address_or_seat_that_another_has_locked(sound):
    show = make_show(max_holds_per_address=5)
    busy, neighbour = new_buyer(), steps.buyer_at("school")
    asks = [
        seats(show, "A1", buyer=busy),
        seats(show, "A2", buyer=neighbour),
        seats(show, "A3"),
        seats(show, "A4"),
    ]

    def rival():
        locks.lock_show(show.id, buyer=busy.id, ip_hash="school")
        list(Place.objects.filter(id=place(show, "A3").id).select_for_update())

    with uncommitted(rival):
        assert sizes(*asks) == [None, None, None, 1]


def test_a_batch_passes_over_an_admission_that_the_queue_is_ending(sound):
    show = make_show(queue_capacity=5)
    idle, other = steps.let_in(show), steps.let_in(show)
    asks = [seats(show, "A1", buyer=idle), seats(show, "A2", buyer=other)]
    with uncommitted(lambda: Admission.objects.filter(buyer=idle.id).update(ended_at=Now())):
        assert sizes(*asks) == [None, 1]


def test_a_batch_has_all_of_a_tiers_buckets_before_it_uses_one(sound):
    show = make_show(rows="", standing=500)
    set_tiers(show, early(400, 1000))
    asks = [standing(show, 1), standing(show, 1)]
    assert Bucket.objects.count() > 2
    assert overtake(lambda: Bucket.objects.select_for_update().first(), lambda: sizes(*asks)) == [[1, 1]]


def test_batches_that_share_tiers_and_addresses_neither_deadlock_nor_pass_a_limit(sound):
    show = make_show(rows="", standing=200, max_holds_per_address=30)
    set_tiers(show, early(40, 1000), early(30, 1500))
    batches = [
        [standing(show, 1, steps.buyer_at(f"net {n % 3}")) for n in range(start, start + 10)]
        for start in range(20)
    ]

    def serve(asks):
        for ask, booking in zip(asks, hold_each(asks), strict=True):
            if not booking:
                race(lambda ask=ask: holds.hold(**ask._asdict()))

    race(*(lambda asks=asks: serve(asks) for asks in batches))
    assert Counter(Booking.objects.values_list("ip_hash", flat=True)) == {f"net {n}": 30 for n in range(3)}
    assert Counter(Booking.objects.values_list("total_minor", flat=True)) == {1000: 40, 1500: 30, 2500: 20}


@pytest.mark.parametrize("stock", [{"rows": "", "standing": 120}, {"rows": "ABCD", "per_row": 30}])
def test_of_600_buyers_in_batches_of_four_processes_exactly_120_win(sound, maybe_redis, stock):
    show = make_show(**stock)
    results = race_processes(lambda _index: steps.ask(show).status, 600, threads=10)
    assert (Counter(results), Place.objects.filter(status="held").count()) == (
        {"held": 120, "SoldOut": 480},
        120,
    )
    with connection.cursor() as cursor:
        cursor.execute("SELECT count(DISTINCT xmin::text) FROM bookings_booking")
        assert cursor.fetchone()[0] < 120


def test_tokens_taken_together_are_counted_exactly(db, maybe_redis):
    limit = rates.Limit("test", rates.Rate(1, 0.01), rates.Rate(2, 0.01))

    def spend(*people):
        return rates.spend_each([rates.check_for(limit, buyer=one, ip_hash=at) for one, at in people])

    assert spend(("ann", "a"), ("bob", "b")) == [True, True]
    assert spend(("ann", "c"), ("cat", "a"), ("dan", "b")) == [False, True, True]
    assert spend(("eve", "a"), ("fay", "c"), ("fay", "d")) == [False, True, False]
    assert spend(("gil", "c"), ("hal", "c"), ("ida", "e"), ("jo", "e")) == [True, False, True, True]


def test_a_transaction_takes_its_tokens_itself(db, monkeypatch):
    monkeypatch.setattr(rates, "_waiting", None)
    rates.spend(rates.HOLD, buyer="ann", ip_hash="a")
    assert RateBucket.objects.count() == 2

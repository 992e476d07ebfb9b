from functools import partial

import pytest
from django.db import connection, transaction
from django.db.models import Q

from bookings.audit import run_audit
from bookings.db import locks, transactions
from bookings.inventory import edits, gift_cards
from bookings.inventory.blocks import set_block
from bookings.inventory.edits import replace_plan
from bookings.inventory.releases import release
from bookings.models import Booking, GiftCard
from bookings.onsale.ordered import serve_requests
from bookings.orders.waitlist import make_offers
from tests.helpers import fresh, grid_plan, hold_seats, hold_standing, make_show, pass_deadline, place
from tests.onsale.steps import ask, let_in
from tests.orders.steps import add, balance, make_card, wait_for
from tests.races.racing import race

pytestmark = pytest.mark.django_db(transaction=True)


def test_the_watcher_sees_each_kind_of_disorder(locks_in_order):
    first, second = make_show(), make_show()
    early, late = hold_seats(first, "A1"), hold_seats(first, "A2")
    card = make_card(100)
    show, booking = partial(locks.lock_show, first.id), lambda row: partial(locks.lock_bookings, Q(id=row.id))
    disorders = {
        "shows": [partial(locks.lock_show, second.id), show],
        "shared, then exclusive": [show, partial(show, exclusive=True)],
        "rows of one table": [booking(late), booking(early)],
        "tables": [partial(locks.lock_places, Q(booking=late)), booking(late)],
        "a plain update": [lambda: GiftCard.objects.filter(id=card.id).update(note="x"), show],
        "two buyers": [partial(show, buyer="a"), partial(show, buyer="b")],
    }
    for name, steps in disorders.items():
        with transaction.atomic():
            for step in steps:
                step()
        assert len(locks_in_order) == 1, name
        locks_in_order.clear()


def test_a_new_plan_does_not_deadlock_with_a_gift_card_that_two_shows_share(sound):
    first, card = make_show(), make_card(4000)
    second = make_show(venue=first.venue)
    pass_deadline(add(hold_seats(first, "A1"), card=card))
    buyer = hold_seats(second, "A1")
    race(partial(replace_plan, venue=first.venue, plan=grid_plan("ABC")), partial(add, buyer, card=card))
    assert (fresh(buyer).due_minor, balance(card)) == (0, 1500)


@pytest.mark.parametrize("reason", ["house", "press", "broken"])
def test_a_blocked_seat_that_leaves_the_plan_is_withdrawn(reason):
    show = make_show()
    seat = place(show, "B1")
    set_block(show_id=show.id, place_ids=[seat.id], reason=reason)
    replace_plan(venue=show.venue, plan=grid_plan("A"))
    assert fresh(seat).block == "withdrawn"
    assert set_block(show_id=show.id, place_ids=[seat.id], reason="") == 0
    assert run_audit().breaches == []


def stall_timeout():
    with connection.cursor() as cursor:
        cursor.execute("SELECT setting::int FROM pg_settings WHERE name LIKE 'idle_in_transaction%'")
        return cursor.fetchone()[0]


def timeouts_at(monkeypatch, module, name):
    seen, real = set(), getattr(module, name)

    def look(*args, **kwargs):
        seen.add(stall_timeout())
        return real(*args, **kwargs)

    monkeypatch.setattr(module, name, look)
    return seen


def offer_to_a_waiting_party():
    show = make_show(rows="", standing=1)
    held = hold_standing(show, 1)
    wait_for(show, 1)
    release(booking=held)
    return make_offers


def serve_a_batch():
    show = make_show(queue_capacity=3, ordered_allocation=True)
    ask(show, 2, let_in(show))
    return serve_requests


@pytest.mark.parametrize("prepare", [offer_to_a_waiting_party, serve_a_batch])
def test_work_under_a_shows_exclusive_lock_has_the_stall_timeout(prepare, monkeypatch, settings):
    work = prepare()
    seen = timeouts_at(monkeypatch, locks, "LockedPlace")
    work()
    assert Booking.objects.filter(status="held").count() == 1
    assert seen == {settings.STALL_TIMEOUT_MS}


def test_locks_that_need_no_show_have_the_stall_timeout(monkeypatch, settings):
    seen = timeouts_at(monkeypatch, gift_cards, "post")
    make_card(100)
    with transaction.atomic():
        locks.lock_venue(make_show(publish=False).venue_id)
        assert seen == {stall_timeout()} == {settings.STALL_TIMEOUT_MS}


def test_storing_a_plan_is_given_longer(monkeypatch):
    seen = timeouts_at(monkeypatch, edits, "store_plan")
    replace_plan(venue=make_show().venue, plan=grid_plan("A"))
    assert seen == {transactions.LONG_JOB_STALL_MS}

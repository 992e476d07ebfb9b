"""Takes the guards away from the test's side, to show that the races would notice, and what is left."""

import threading

import pytest
from django.db import IntegrityError
from django.db.models import F

from bookings import history
from bookings.audit import run_audit
from bookings.db import locks, transactions
from bookings.inventory import claims
from bookings.models import Booking, Payment, Place, Ticket
from tests.helpers import buy, hold_seats, make_show, place
from tests.races.racing import PATIENCE_SECONDS, race, tally
from tests.races.requests import for_seats

pytestmark = pytest.mark.django_db(transaction=True)

BUYERS = 10


@pytest.fixture
def no_row_locks(monkeypatch):
    """Every buyer reads the seat as free before any of them writes."""
    all_have_read = threading.Barrier(BUYERS, timeout=PATIENCE_SECONDS)
    lock_demand = claims.lock_demand

    def read_then_wait(*args, **kwargs):
        claim = lock_demand(*args, **kwargs)
        all_have_read.wait()
        return claim

    monkeypatch.setattr(locks._PLACES_BY_ID.query, "select_for_update", False)
    # The statement is kept once it has been written.
    monkeypatch.setattr(locks, "_places_among", locks._places_among.__wrapped__)
    monkeypatch.setattr(claims, "lock_demand", read_then_wait)


def test_without_its_lock_and_its_row_count_a_seat_is_held_ten_times(no_row_locks, monkeypatch):
    monkeypatch.setattr(history, "expect_rows", lambda changed, expected: None)
    assert tally(race(*[for_seats(make_show(), "A1")] * BUYERS)) == {"Booking": BUYERS}
    assert [breach.check for breach in run_audit().breaches] == ["hold_differs_from_its_lines"] * (BUYERS - 1)


def test_without_its_lock_the_filtered_update_still_lets_one_buyer_win(no_row_locks):
    results = race(*[for_seats(make_show(), "A1")] * BUYERS, expected=RuntimeError)
    assert tally(results) == {"Booking": 1, "RuntimeError": BUYERS - 1}
    assert run_audit().breaches == []


def refused_by(results):
    return [transactions.constraint_name(result) for result in results if isinstance(result, IntegrityError)]


def test_the_constraint_alone_allows_one_ticket_for_a_place():
    show = make_show()
    lines = [hold_seats(show, f"B{n + 1}").lines.get() for n in range(BUYERS)]
    seat = place(show, "A1")
    tickets = [Ticket(booking_id=line.booking_id, line=line, place=seat) for line in lines]
    results = race(*[ticket.save for ticket in tickets], expected=IntegrityError)
    assert refused_by(results) == ["one_valid_ticket_per_place"] * (BUYERS - 1)


def test_the_constraint_alone_allows_one_place_for_a_seat():
    show = make_show(publish=False)
    seat = show.venue.zones.get().seats.first()
    places = [Place(show=show, zone_id=seat.zone_id, seat=seat) for _ in range(BUYERS)]
    results = race(*[each.save for each in places], expected=IntegrityError)
    assert refused_by(results) == ["one_place_per_show_and_seat"] * (BUYERS - 1)


def test_the_constraint_alone_allows_one_hold_for_a_buyer():
    show = make_show()
    holds = [Booking(show=show, buyer="ann", total_minor=0, expires_at=show.starts_at) for _ in range(BUYERS)]
    results = race(*[each.save for each in holds], expected=IntegrityError)
    assert refused_by(results) == ["one_hold_per_buyer_and_show"] * (BUYERS - 1)


def test_the_constraint_alone_keeps_refunds_within_the_payment():
    buy(hold_seats(make_show(price=2500), "A1"))
    refunds = [lambda: Payment.objects.update(refunded_minor=F("refunded_minor") + 1000)] * BUYERS
    assert refused_by(race(*refunds, expected=IntegrityError)) == ["refunds_stay_within_the_payment"] * 8

"""Wrong gates, and scanning out."""

import pytest

from bookings.audit import run_audit
from bookings.door.guests import headcount
from bookings.door.scans import undo
from bookings.errors import Refused
from bookings.orders.refunds import cancel_as_buyer, cancel_booking
from bookings.orders.show_changes import reopen_used_tickets
from bookings.tickets.transfers import pass_on
from tests.door.door_steps import add_gate, oversold_show, queued, scan, send, usher
from tests.helpers import buy, fresh, hold_seats, make_show
from tests.orders.steps import move
from venues.models import Show


@pytest.fixture
def show(db):
    return make_show(rows="A", standing=5, cancel_until_hours=1)


@pytest.fixture
def ticket(show):
    return buy(hold_seats(show, "A1")).tickets.get()


def test_the_wrong_gate_uses_no_ticket_and_any_gate_lets_out(show, ticket):
    add_gate(show, "Home", sections=["Stalls"])
    add_gate(show, "Away", zones=["Floor"])
    assert (scan(show, ticket, "away").outcome, fresh(ticket).admitted_at) == ("wrong_gate", None)
    steps = [("Home", False), ("Away", False), ("Away", True), ("Away", False), ("Stage door", False)]
    outcomes = [scan(show, ticket, door, leaving=leaving).outcome for door, leaving in steps]
    assert outcomes == ["admitted", "used", "out", "wrong_gate", "returned"]


def test_someone_who_is_scanned_out_is_not_counted_but_has_used_their_ticket(show, ticket):
    booking = ticket.booking
    assert (scan(show, ticket, leaving=True).outcome, fresh(ticket).admitted_at) == ("not_in", None)
    came = scan(show, ticket)
    left = scan(show, ticket, leaving=True)
    assert (headcount(show.id)[:3], fresh(ticket).admitted_at) == ((0, 1, 1), came.at)
    for give_away in (
        lambda: cancel_as_buyer(booking=booking),
        lambda: pass_on(booking=booking, ticket_id=ticket.id, name="Bo", email="bo@example.com"),
        lambda: move(booking, make_show(rows="A"), "A1"),
    ):
        with pytest.raises(Refused):
            give_away()
    undo(scan=left, staff_id=usher())
    assert (headcount(show.id).inside, scan(show, ticket).outcome) == (1, "used")


def test_being_out_follows_a_ticket_to_another_seat_and_a_refund_ends_the_return(show, ticket):
    scan(show, ticket)
    scan(show, ticket, leaving=True)
    moved = move(ticket.booking, show, "A2").tickets.get(status="valid")
    assert [scan(show, ticket, leaving=True).outcome, scan(show, moved).outcome] == ["replaced", "returned"]
    cancel_booking(booking=ticket.booking)
    assert [scan(show, moved, leaving=True).outcome, scan(show, moved).outcome] == ["out", "refunded"]
    assert (headcount(show.id).inside, run_audit().breaches) == (0, [])


def test_someone_who_is_scanned_out_keeps_their_room_in_a_full_zone(db):
    show, (first, second) = oversold_show(1, 1, parties=[1, 1])
    scan(show, first)
    scan(show, first, leaving=True)
    assert [scan(show, second).outcome, scan(show, first).outcome] == ["full", "returned"]


def test_a_new_date_forgets_exits_and_returns(show, ticket):
    send(show, queued(ticket, ago=30), queued(ticket, "out", ago=20), queued(ticket, ago=10), queued(ticket))
    later = Show(id=show.id, starts_at=show.ends_at)
    reopen_used_tickets(before=show, after=later, now=scan(show, ticket, leaving=True).at)
    assert headcount(show.id)[:4] == (0, 1, 0, 0)
    assert (scan(show, ticket).outcome, headcount(show.id).inside) == ("admitted", 1)
    assert run_audit().breaches == []

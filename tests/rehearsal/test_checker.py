"""The checker on a small honest sale, and on the same sale with a fault planted."""

from datetime import timedelta

import pytest
from django.db import connection
from django.utils import timezone

from bookings.models import Admission, Place, SandboxRefund, Ticket
from tests.helpers import buy, hold_seats, make_show, pass_deadline, press, run_sweeps, start_paying
from ticketing.rehearsal.checker import check, most_at_one_address, most_shoppers
from ticketing.rehearsal.history import History


def query(statement):
    with connection.cursor() as cursor:
        cursor.execute(statement)
        return cursor.fetchall() if cursor.description else []


@pytest.fixture
def history(db):
    """Two buyers have a seat each. A third paid too late for one of them, and was refunded."""
    show, history = make_show(), History()
    late = hold_seats(show, "A1")
    press(start_paying(late), "late")
    pass_deadline(late)
    history.story(late.token).told.add("refunded")
    for label in ("A1", "A2"):
        booking = buy(hold_seats(show, label))
        story, ticket = history.story(booking.token), booking.tickets.get()
        story.told, story.codes, story.seats = {"confirmed"}, [ticket.code], [str(ticket)]
    run_sweeps()
    assert check(history, query) == []
    return history


def test_a_planted_double_sale_is_caught_in_the_tables(history):
    query("SET CONSTRAINTS ALL IMMEDIATE; DROP INDEX one_valid_ticket_per_place")
    Ticket.objects.update(place=Place.objects.filter(status="sold").first())
    (breach,) = check(history, query)
    assert "2 valid tickets for seat" in breach


def test_a_planted_double_sale_is_caught_in_what_buyers_were_told(history):
    _late, first, second = history.stories.values()
    second.seats = first.seats
    assert check(history, query) == ["2 buyers were given Stalls, Row A, Seat 1."]


def test_a_planted_lost_refund_is_caught(history):
    SandboxRefund.objects.all().delete()
    told, charge = check(history, query)
    assert "told “refunded”, but the provider made no refund" in told
    assert "neither its tickets nor exactly one refund" in charge


def test_a_lost_ticket_and_a_false_not_charged_are_caught(history):
    late, first, _second = history.stories.values()
    late.told_not_charged = True
    Ticket.objects.filter(code=first.codes[0]).update(status="refunded")
    found = " ".join(check(history, query))
    assert "told “not charged”, but the provider took money" in found
    assert "told “confirmed”, but does not have those tickets" in found


def test_a_turn_that_was_lost_while_waiting_is_caught(history):
    history.lost_turns.append(6)
    assert check(history, query) == ["Turn 6 was sent to the back while it waited."]


def test_shoppers_are_counted_at_once_in_all_and_by_address(db):
    show, start = make_show(), timezone.now()
    for turn, (ip_hash, enters, ends) in enumerate([("a", 0, 3), ("a", 1, 9), ("b", 2, 9), ("a", 3, 9)]):
        entered_at, ended_at = (start + timedelta(seconds=each) for each in (enters, ends))
        times = {"entered_at": entered_at, "expires_at": entered_at, "ended_at": ended_at}
        Admission.objects.create(show=show, turn=turn, ip_hash=ip_hash, **times)
    assert (most_shoppers(query), most_at_one_address(query)) == (3, 2)

"""Scans that a phone decided offline, as the server records them."""

import re
from datetime import timedelta
from itertools import permutations

import pytest
from django.contrib.auth.models import User
from django.db import transaction
from django.utils import timezone

from bookings.audit import run_audit
from bookings.door import sync
from bookings.door.guests import headcount
from bookings.door.traffic import conflicts
from bookings.errors import Busy, Invalid
from bookings.models import Scan, SeasonTicket
from bookings.orders.cancellations import cancel_show
from bookings.orders.refunds import cancel_booking
from bookings.orders.remedies import awaiting_remedy
from bookings.seasons.subscribers import replace_code
from bookings.tickets.transfers import pass_on
from bookings.upkeep.cleanup import prune
from tests.admin.forms import text
from tests.door.door_steps import PHONE_CLOCK, oversold_show, queued, scan, send
from tests.helpers import buy, fresh, hold_seats, make_show
from tests.orders.steps import move
from tests.seasons.steps import make_series, nights, subscribe
from venues.models import Show

HOUR = 3600


@pytest.fixture
def show(db):
    return make_show(rows="A")


@pytest.fixture
def ticket(show):
    return buy(hold_seats(show, "A1")).tickets.get()


def record():
    return list(Scan.objects.order_by("at").values_list("door", "outcome", "earlier__door"))


def hours_ago(instant):
    return round((timezone.now() - instant) / timedelta(hours=1))


def test_the_order_of_syncing_does_not_change_the_record(show, ticket):
    evening = [("in", "A"), ("in", "B"), ("out", "C"), ("in", "D")]
    items = [
        queued(ticket, action, door=door, ago=(9 - n) * HOUR) for n, (action, door) in enumerate(evening)
    ]
    expected = [("A", "admitted", None), ("B", "used", "A"), ("C", "out", None), ("D", "returned", None)]
    for order in permutations(items):
        savepoint = transaction.savepoint()
        send(show, *order)
        assert record() == expected
        assert (hours_ago(fresh(ticket).admitted_at), headcount(show.id).inside) == (9, 2)
        transaction.savepoint_rollback(savepoint)


def test_undoing_the_first_of_two_entries_leaves_the_second_as_the_admission(show, ticket):
    first = scan(show, ticket, "South")
    send(show, queued(ticket))
    assert conflicts().count() == 1
    send(show, queued(None, "undo", target=first.id))
    assert (conflicts().count(), headcount(show.id).inside, scan(show, ticket).earlier.door) == (
        0,
        1,
        "North",
    )


def test_a_wrong_clock_is_corrected_and_no_scan_is_in_the_future_or_before_its_list(show, ticket):
    list_at = int((timezone.now() - timedelta(hours=5)).timestamp() * 1000)
    items = [queued(ticket, ago=hours * HOUR, listAt=list_at) for hours in (2, -24, 9000)]
    scans = send(show, *items)
    assert [hours_ago(each.at) for each in scans] == [2, 0, 5]
    assert scans[1].at <= timezone.now()


def test_a_return_stays_after_its_exit_even_if_a_slow_request_made_that_look_later(show, ticket):
    leaving = queued(ticket, "out", ago=HOUR)
    send(show, queued(ticket, ago=3 * HOUR), leaving)
    assert send(show, queued(ticket, ago=2 * HOUR, after=leaving["key"]))[0].outcome == "returned"
    assert (conflicts().count(), headcount(show.id).inside) == (0, 1)


def test_a_scan_is_by_whoever_scanned_and_a_forged_name_is_the_senders(show, ticket):
    nora = User.objects.create_user("nora")
    badges = [sync.badge_of(nora.id), f"{nora.id}:forged", None, sync.badge_of(0)]
    scans = send(show, *(queued(ticket, staff=badge) for badge in badges))
    assert [each.staff.username for each in scans] == ["nora", "usher", "usher", "usher"]


@pytest.mark.parametrize("outcome", ["refunded", "replaced", "exchanged", "cancelled"])
def test_a_ticket_that_has_become_void_is_reported_and_counted_and_uses_up_no_other(show, ticket, outcome):
    booking = ticket.booking
    {
        "refunded": lambda: cancel_booking(booking=booking),
        "replaced": lambda: pass_on(booking=booking, ticket_id=ticket.id, name="Bo", email="bo@example.com"),
        "exchanged": lambda: move(booking, make_show(rows="A"), "A1"),
        "cancelled": lambda: cancel_show(show_id=show.id),
    }[outcome]()
    send(show, queued(ticket, code=ticket.code), queued(ticket))
    assert [each.outcome for each in conflicts()] == [outcome] * 2
    assert (headcount(show.id).inside, booking.tickets.exclude(admitted_at=None).count()) == (2, 0)


def test_a_name_and_a_season_code_follow_a_move_and_a_lost_code_is_reported(db):
    first, second, third = nights(subscribe(make_series(3), "A1"))
    tickets, code = [each.tickets.get() for each in (first, second, third)], SeasonTicket.objects.get().code
    for booking, ticket, scanned in ((first, tickets[0], code), (second, tickets[1], "")):
        move(booking, booking.show, "A2")
        assert send(booking.show, queued(ticket, code=scanned))[0].outcome == "admitted"
        assert booking.tickets.get(status="valid").admitted_at
    replace_code(ticket=SeasonTicket.objects.get(), seen=0)
    assert send(third.show, queued(tickets[2], code=code)) == [conflicts().get(outcome="replaced")]
    assert scan(third.show, tickets[2]).outcome == "admitted"


def test_a_scan_that_the_server_had_admitted_too_counts_once(show, ticket):
    copy = queued(ticket)
    online = scan(show, ticket, key=copy["key"])
    assert send(show, copy, copy) == [online, online]
    assert (record(), ticket.booking.events.filter(kind="admitted").count()) == (
        [("North", "admitted", None)],
        1,
    )


def test_what_the_server_refused_too_late_is_reported(show, ticket):
    scan(show, ticket, "South")
    double, void = queued(ticket), queued(ticket)
    scan(show, ticket, key=double["key"])
    send(show, double)
    cancel_booking(booking=ticket.booking)
    scan(show, ticket, key=void["key"])
    send(show, void)
    assert [each.outcome for each in conflicts().order_by("id")] == ["used", "refunded"]
    assert (Scan.objects.count(), headcount(show.id).inside, run_audit().breaches) == (3, 3, [])


def test_a_guest_whom_the_server_admitted_and_the_phone_turned_away_can_still_come_in(show, ticket):
    copy = queued(None, "refused", outcome="not_listed")
    scan(show, ticket, key=copy["key"])
    send(show, copy)
    assert (fresh(ticket).admitted_at, headcount(show.id).inside) == (None, 0)
    assert scan(show, ticket).outcome == "admitted"
    send(show, copy)
    assert (headcount(show.id).inside, run_audit().breaches) == (1, [])


def test_a_scan_that_the_two_took_for_different_tickets_uses_only_the_phones(show, ticket):
    other, copy = buy(hold_seats(show, "A2")).tickets.get(), queued(ticket)
    scan(show, other, key=copy["key"])
    send(show, copy)
    assert [bool(fresh(each).admitted_at) for each in (ticket, other)] == [True, False]
    assert (Scan.objects.get().ticket, run_audit().breaches) == (ticket, [])


def test_a_zone_that_was_oversold_after_the_list_records_who_came_and_owes_no_one_for_a_refusal(db):
    show, (first, second, third) = oversold_show(1, 2, parties=[1, 1, 1])
    send(show, queued(first), queued(second), queued(third, "refused", outcome="not_counted"))
    assert (headcount(show.id).oversold[0].inside, awaiting_remedy(show.id).count()) == (2, 0)
    assert run_audit().breaches == []


def test_a_scan_of_a_night_that_was_broken_off_does_not_use_up_the_new_date(show, ticket):
    send(show, queued(ticket, showEnds=int((timezone.now() + timedelta(hours=1)).timestamp())))
    assert (Scan.objects.count(), fresh(ticket).admitted_at) == (1, None)
    send(show, queued(ticket, showEnds=int(show.ends_at.timestamp())))
    assert fresh(ticket).admitted_at


def test_a_bad_item_gets_its_reason_and_holds_up_no_other(show, ticket):
    flaws = [
        *(
            {"key": ""},
            {"key": "\0"},
            {"key": 1},
            {"door": "x" * 41},
            {"door": "\ud800"},
            {"action": "dance"},
        ),
        *({"at": None}, {"at": 1e400}, {"at": -1}, {"ticket": 2**70}, {"ticket": "1"}, {"digest": []}),
        *({"action": "refused", "outcome": "full"}, {"action": "undo", "target": "nothing"}),
    ]
    *problems, last = send(show, None, [], *(queued(ticket) | flaw for flaw in flaws), queued(ticket))
    assert {type(each) for each in problems} == {str}
    assert (len(problems), last) == (len(flaws) + 2, Scan.objects.get(outcome="admitted"))
    assert Scan.objects.count() == 1


def test_an_entry_on_a_ticket_that_this_show_does_not_have_is_reported(show):
    elsewhere = buy(hold_seats(make_show(rows="A"), "A1")).tickets.get()
    send(show, queued(elsewhere), queued(None) | {"ticket": 2**40})
    assert ([each.outcome for each in conflicts()], fresh(elsewhere).admitted_at) == (["unknown"] * 2, None)


@pytest.mark.parametrize(("error", "answered"), [(Busy, 0), (ZeroDivisionError, 2)])
def test_a_busy_database_is_tried_again_and_a_fault_is_not(show, ticket, monkeypatch, error, answered):
    def fail(*args):
        raise error

    monkeypatch.setattr(sync, "_record_scan", fail)
    assert len(send(show, queued(ticket), queued(ticket))) == answered


def test_too_large_a_batch_is_refused_before_any_query(db, django_assert_num_queries):
    with django_assert_num_queries(0), pytest.raises(Invalid, match="up to 50"):
        list(sync.receive(show_id=1, items=[{}] * 51, sent_ms=PHONE_CLOCK, sender_id=1))


def test_pruning_keeps_every_entry_and_exit(show, ticket):
    scan(show, ticket)
    scan(show, ticket)
    scan(show, ticket, leaving=True)
    send(show, queued(ticket), queued(ticket), queued(ticket, "refused", outcome="used"))
    long_ago = timezone.now() - timedelta(days=400)
    Show.objects.update(starts_at=long_ago, ends_at=long_ago + timedelta(hours=2))
    prune()
    assert [outcome for _door, outcome, _earlier in record()] == ["admitted", "out", "returned", "used"]
    assert conflicts().count() == 1


def test_an_exit_on_a_replaced_code_is_not_the_holders_and_the_report_names_both_doors(db, admin_client):
    show = make_show()
    booking = buy(hold_seats(show, "A1"))
    old = booking.tickets.get()
    pass_on(booking=booking, ticket_id=old.id, name="Bo", email="bo@example.com")
    new = booking.tickets.get(status="valid")
    scan(show, new, "East")
    for action in ("in", "out"):
        send(show, queued(old, action, door="South", code=old.code))
    assert (scan(show, new).outcome, headcount(show.id).inside, run_audit().breaches) == ("used", 1, [])
    report = text(admin_client.get(f"/admin/door/{show.id}/entries/"))
    assert re.search(
        r"Came in at [\d:]+, South, .* Someone also came in for this place at [\d:]+, East", report
    )

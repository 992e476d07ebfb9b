from collections import Counter
from functools import partial

import pytest

from bookings.db import locks
from bookings.door.guests import headcount
from bookings.errors import Refused
from bookings.inventory.standing_room import inside
from bookings.models import GiftCard, Mail, Refund, Remedy, Scan
from bookings.orders import remedies
from bookings.orders.refunds import cancel_as_buyer
from bookings.tickets.transfers import pass_on
from tests.door.door_steps import ask, oversold_show, queued, remedy, scan, send, usher, volunteer
from tests.helpers import buy, fresh, hold_seats, make_show
from tests.races.racing import overtake, race, tally, uncommitted


def outcomes(scans):
    return dict(Counter(each.outcome for each in scans))


@pytest.fixture
def ticket(sound):
    usher()
    return buy(hold_seats(make_show(rows="A", cancel_until_hours=1), "A1")).tickets.get()


def test_of_twenty_doors_one_admits_and_the_others_say_when_and_where(ticket):
    scans = race(*(partial(scan, ticket.booking.show, ticket, f"Door {n}") for n in range(20)))
    assert outcomes(scans) == {"admitted": 1, "used": 19}
    winner = Scan.objects.get(outcome="admitted")
    assert {(s.earlier.door, s.earlier.at) for s in scans if s != winner} == {
        (winner.door, fresh(ticket).admitted_at)
    }


def test_copies_of_one_scan_all_get_its_answer(ticket):
    scans = race(*[partial(scan, ticket.booking.show, ticket, key="same")] * 10)
    assert (outcomes(scans), Scan.objects.count()) == ({"admitted": 10}, 1)


def test_of_twenty_guests_one_gets_the_last_room(sound):
    show, tickets = oversold_show(3, 19, parties=[2] + [1] * 20)
    for early in tickets[:2]:
        scan(show, early)
    assert outcomes(race(*(partial(scan, show, each) for each in tickets[2:]))) == {"admitted": 1, "full": 19}
    assert inside(show.id).count() == 3


def test_without_the_doors_lock_too_many_would_get_in(transactional_db, monkeypatch):
    show, (first, second) = oversold_show(1, 1, parties=[1, 1])
    monkeypatch.setattr(locks, "lock_door", lambda show_id: None)
    with uncommitted(partial(scan, show, first)):
        scan(show, second)
    assert inside(show.id).count() == 2


@pytest.mark.parametrize("outcome", ["refunded", "replaced"])
@pytest.mark.parametrize("scan_is_first", [True, False])
def test_a_ticket_is_used_or_given_away_but_never_both(ticket, outcome, scan_is_first):
    booking = ticket.booking
    give_away = {
        "refunded": partial(cancel_as_buyer, booking=booking),
        "replaced": partial(pass_on, booking=booking, ticket_id=ticket.id, name="Bo", email="bo@example.com"),
    }[outcome]
    use = partial(scan, booking.show, ticket)
    if scan_is_first:
        assert tally(overtake(use, give_away)) == {"Refused": 1}
        assert (booking.tickets.get().status, Refund.objects.count()) == ("valid", 0)
    else:
        assert outcomes(overtake(give_away, use)) == {outcome: 1}
    assert inside(booking.show_id).count() == scan_is_first


def test_of_twenty_phones_that_sync_at_once_the_earliest_admitted_and_the_rest_are_reported(sound):
    usher()
    show = make_show(rows="A")
    tickets = list(buy(hold_seats(show, "A1", "A2")).tickets.all())
    queues = [[queued(each, ago=600 * n, door=f"Door {n}") for each in tickets] for n in range(20)]
    # Half of them have the tickets in the other order, and each queue is sent twice.
    race(*(partial(send, show, *queue[:: (-1) ** n]) for n, queue in enumerate(queues * 2)))
    assert outcomes(Scan.objects.all()) == {"admitted": 2, "used": 38}
    assert set(Scan.objects.filter(is_conflict=False).values_list("door", flat=True)) == {"Door 19"}
    assert set(Scan.objects.filter(is_conflict=True).values_list("earlier__door", flat=True)) == {"Door 19"}
    assert headcount(show.id).inside == 40


@pytest.mark.parametrize("sync_is_first", [True, False])
def test_a_synced_ticket_is_either_kept_from_being_cancelled_or_reported(ticket, sync_is_first):
    show = ticket.booking.show
    sync, cancel = (
        partial(send, show, queued(ticket)),
        partial(cancel_as_buyer, booking=ticket.booking),
    )
    overtake(*((sync, cancel) if sync_is_first else (cancel, sync)))
    found = (*Scan.objects.values_list("outcome", "is_conflict").get(), Refund.objects.count())
    assert found == (("admitted", False, 0) if sync_is_first else ("refunded", True, 1))
    assert headcount(show.id).inside == 1


@pytest.mark.parametrize("sync_is_first", [True, False])
@pytest.mark.parametrize("action", ["in", "refused"])
def test_a_scan_that_races_its_own_queued_copy_ends_as_the_phone_decided(ticket, action, sync_is_first):
    show, copy = ticket.booking.show, queued(ticket, action, outcome="wrong_gate")
    sync, late = partial(send, show, copy), partial(scan, show, ticket, key=copy["key"])
    overtake(*((sync, late) if sync_is_first else (late, sync)))
    assert (Scan.objects.count(), headcount(show.id).inside) == (1, action == "in")


@pytest.fixture
def willing(sound):
    show, tickets = oversold_show(1, 1, parties=[2])
    ask(show)
    volunteer(tickets[0])
    return tickets[0]


def test_a_remedy_applied_twenty_times_at_once_is_given_once(willing):
    answers = race(*[partial(remedy, willing)] * 20)
    assert answers == [[Remedy.objects.get()]] * 20
    assert (GiftCard.objects.get().balance_minor, Refund.objects.get().amount_minor) == (1000, 2500)
    assert Mail.objects.filter(kind="compensated").count() == 1


@pytest.mark.parametrize("change", ["comes in", "withdraws"])
def test_a_volunteer_who_changes_their_mind_first_is_not_refunded(willing, change):
    first = {
        "comes in": partial(scan, willing.booking.show, willing),
        "withdraws": partial(remedies.withdraw, booking=willing.booking),
    }[change]
    (answer,) = overtake(first, partial(remedy, willing))
    assert isinstance(answer, Refused)
    assert (fresh(willing).status, GiftCard.objects.count(), Refund.objects.count()) == ("valid", 0, 0)

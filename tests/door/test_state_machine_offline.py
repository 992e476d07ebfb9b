"""Phones that sync late, twice and in any order, among online scans and refunds, against a model."""

from collections import Counter
from dataclasses import dataclass

from django.db import transaction
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule

from bookings.audit import run_audit
from bookings.door.guests import headcount
from bookings.door.traffic import conflicts
from bookings.models import Ticket
from bookings.orders.refunds import refund_tickets
from tests.door import door_steps as steps
from tests.helpers import buy, hold_seats, make_show
from tests.machines import explore, short_and_long

TICKETS = 2
any_ticket = st.integers(0, TICKETS - 1)


@dataclass
class Passage:
    key: str
    ticket: int
    # In hours, so that the time that a test takes cannot change the order. Online scans are all "now".
    ago: int
    leaving: bool
    is_void: bool = False


class OfflineDoor(RuleBasedStateMachine):
    def __init__(self, show, tickets, seen):
        super().__init__()
        self.show, self.tickets, self.seen = show, tickets, seen
        self.savepoint = transaction.savepoint()
        self.passages, self.sent, self.refunded = [], [], set()

    def teardown(self):
        assert run_audit().breaches == []
        transaction.savepoint_rollback(self.savepoint)

    def story(self, number):
        """Whether the holder has come and is inside, how many others are, and the entries to report."""
        has_come, is_inside, others, reported = False, False, 0, set()
        for each in sorted((each for each in self.passages if each.ticket == number), key=lambda p: -p.ago):
            if each.leaving:
                others, is_inside = others if is_inside else max(0, others - 1), False
            elif each.is_void or is_inside:
                others, reported = others + 1, reported | {each.key}
            else:
                has_come = is_inside = True
        return has_come, is_inside, others, reported

    @rule(number=any_ticket, leaving=st.booleans())
    def scan_online(self, number, leaving):
        has_come, is_inside, others, _reported = self.story(number)
        scan = steps.scan(self.show, self.tickets[number], leaving=leaving)
        if leaving:
            expected = "out" if is_inside or others else "not_in"
        elif number in self.refunded:
            expected = "refunded"
        else:
            expected = "used" if is_inside else "returned" if has_come else "admitted"
        assert scan.outcome == expected
        self.seen.add(expected)
        if expected not in ("used", "refunded"):
            self.passages.append(Passage(scan.key, number, 0, leaving))

    @rule(number=any_ticket, leaving=st.booleans(), ago=st.integers(1, 9))
    def sync(self, number, leaving, ago):
        item = steps.queued(self.tickets[number], "out" if leaving else "in", ago=3600 * ago)
        (scan,) = steps.send(self.show, item)
        self.sent.append(item)
        self.passages.append(Passage(scan.key, number, ago, leaving, number in self.refunded))
        self.seen.add(f"offline {scan.outcome}")

    @precondition(lambda self: self.sent)
    @rule(data=st.data())
    def sync_again(self, data):
        steps.send(self.show, data.draw(st.sampled_from(self.sent)))

    @precondition(lambda self: self.passages)
    @rule(data=st.data())
    def sync_an_undo(self, data):
        undone = self.passages.pop(data.draw(st.integers(0, len(self.passages) - 1)))
        self.sent.append(steps.queued(None, "undo", target=undone.key))
        steps.send(self.show, self.sent[-1])

    @precondition(lambda self: len(self.passages) > 4 and not self.refunded)
    @rule()
    def refund(self):
        refund_tickets(booking=self.tickets[0].booking, ticket_ids=[self.tickets[0].id])
        self.refunded.add(0)

    @invariant()
    def the_record_tells_the_same_story(self):
        come, inside, others, reported = zip(*map(self.story, range(TICKETS)), strict=True)
        assert tuple(bool(each.admitted_at) for each in Ticket.objects.all()) == come
        assert headcount(self.show.id).inside == sum(inside) + sum(others)
        assert Counter(conflicts().values_list("key", flat=True)) == Counter(set().union(*reported))


@short_and_long
def test_any_order_of_syncing_matches_the_model_and_passes_the_audit(db, effort):
    show, seen = make_show(rows="A"), set()
    tickets = list(buy(hold_seats(show, "A1", "A2")).tickets.all())
    steps.usher()
    explore(lambda: OfflineDoor(show, tickets, seen), seen, kinds=12, effort=effort)

"""Any mix of scans, undos, volunteers and remedies in an oversold zone, against a model and the audit."""

import pytest
from django.db import transaction
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule

from bookings.audit import run_audit
from bookings.door.scans import undo
from bookings.errors import Refused
from bookings.models import GiftCard, Refund, Scan, Ticket
from tests.door import door_steps as steps
from tests.machines import explore, short_and_long

CAPACITY, TICKETS, PRICE, CREDIT = 2, 5, 2500, 1000
any_ticket = st.integers(0, TICKETS - 1)


class Door(RuleBasedStateMachine):
    def __init__(self, show, tickets, seen):
        super().__init__()
        self.show, self.tickets, self.seen = show, tickets, seen
        self.savepoint = transaction.savepoint()
        self.inside, self.may_be_compensated, self.compensated = {}, set(), set()

    def teardown(self):
        transaction.savepoint_rollback(self.savepoint)

    @rule(number=any_ticket)
    def scan(self, number):
        if number in self.compensated:
            expected = Scan.Outcome.REFUNDED
        elif number in self.inside:
            expected = Scan.Outcome.USED
        else:
            expected = Scan.Outcome.FULL if len(self.inside) == CAPACITY else Scan.Outcome.ADMITTED
        scan = steps.scan(self.show, self.tickets[number])
        assert scan.outcome == expected
        self.seen.add(expected)
        if expected == Scan.Outcome.ADMITTED:
            self.inside[number] = scan
        elif expected == Scan.Outcome.FULL:
            self.may_be_compensated.add(number)

    @precondition(lambda self: self.inside)
    @rule()
    def undo_the_first_admission(self):
        undo(scan=self.inside.pop(next(iter(self.inside))), staff_id=steps.usher())
        self.seen.add("undone")

    @rule(number=any_ticket)
    def volunteer(self, number):
        if number in self.inside or number in self.compensated:
            with pytest.raises(Refused):
                steps.volunteer(self.tickets[number])
        else:
            steps.volunteer(self.tickets[number])
            self.may_be_compensated.add(number)

    @rule(number=any_ticket)
    def remedy(self, number):
        if number in self.inside or number not in self.may_be_compensated:
            with pytest.raises(Refused):
                steps.remedy(self.tickets[number])
        else:
            steps.remedy(self.tickets[number])
            self.compensated.add(number)
            self.seen.add("compensated")

    @invariant()
    def the_tables_agree(self):
        admitted = Ticket.objects.exclude(admitted_at=None).values_list("id", flat=True)
        assert set(admitted) == {self.tickets[number].id for number in self.inside}
        assert [card.balance_minor for card in GiftCard.objects.all()] == [CREDIT] * len(self.compensated)
        assert [refund.amount_minor for refund in Refund.objects.all()] == [PRICE] * len(self.compensated)
        assert run_audit().breaches == []


@short_and_long
def test_any_evening_at_the_door_matches_the_model_and_passes_the_audit(db, effort):
    show, tickets = steps.oversold_show(CAPACITY, TICKETS - CAPACITY, parties=(2, 2, 1))
    steps.ask(show)
    seen = set()
    explore(lambda: Door(show, tickets, seen), seen, kinds=5, effort=effort)

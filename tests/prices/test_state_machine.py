"""Tiers and a group discount in any order with all else that changes a booking, and with staff's edits."""

from contextlib import suppress

from django.db import transaction
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, rule

from bookings.audit import run_audit
from bookings.errors import Refused
from bookings.inventory.cache import forget_all
from bookings.inventory.releases import expire_overdue
from bookings.models import Booking
from bookings.orders import amendments, refunds
from bookings.orders.new_bookings import Buyer
from tests.helpers import buy, come_back, hold_standing, make_show, pass_deadline, press, start_paying
from tests.machines import explore, short_and_long
from tests.orders import steps
from tests.prices.steps import add_type, change, early, left_in_tiers

any_one = st.integers(0, 11)
GROUP = 3


def tiers(first):
    return [("", early(first)), ("", early(4, None, name="Second", percent_off=20))]


class Sale(RuleBasedStateMachine):
    def __init__(self, shows, types, code, seen):
        super().__init__()
        self.shows, self.types, self.code, self.seen = shows, types, code, seen
        self.savepoint, self.unheard = transaction.savepoint(), []
        forget_all()

    def teardown(self):
        transaction.savepoint_rollback(self.savepoint)

    def pick(self, status, which):
        found = list(Booking.objects.filter(status=status).order_by("id"))
        return found[which % len(found)] if found else None

    @initialize()
    def sell_some(self):
        self.hold(0, 0, 2)
        self.finish(0, "online")

    @rule(who=st.integers(0, 3), show=st.integers(0, 1), size=st.integers(1, 4))
    def hold(self, who, show, size):
        buyer, left = Buyer(f"{who:032}", steps.nonce()[:16]), sum(left_in_tiers(self.shows[show]))
        is_new = not Booking.objects.filter(buyer=buyer.id, show=self.shows[show], status="held").exists()
        with suppress(Refused):
            tiered = hold_standing(self.shows[show], size, buyer).lines.exclude(tier=None).count()
            if is_new:
                assert tiered == min(size, left)
                self.seen.add("full price" if not tiered else "mix" if tiered < size else "tier")

    @rule(which=any_one, to=any_one, coded=st.booleans())
    def amend(self, which, to, coded):
        if booking := self.pick("held", which):
            with suppress(Refused):
                types = {booking.lines.last().id: self.types[to % len(self.types)]}
                amendments.amend(
                    booking=booking,
                    changes=amendments.Changes(types=types, typed=self.code.text * coded),
                    seen=amendments.Seen(booking.revision),
                )
                self.seen.add("code" if coded else "type")

    @rule(which=any_one, how=st.sampled_from(["online", "online", "comp", "late", "overdue"]))
    def finish(self, which, how):
        if not (booking := self.pick("held", which)):
            return
        with suppress(Refused):
            if how == "online":
                assert buy(booking).total_minor == booking.total_minor
            elif how == "comp":
                steps.sell(booking, how)
            else:
                if how == "late" and (payment := start_paying(booking)):
                    press(payment)
                    self.unheard.append(payment)
                pass_deadline(booking)
            self.seen.add(how)

    @rule()
    def hear(self):
        expire_overdue()
        if self.unheard:
            come_back(self.unheard.pop(0))
            self.seen.add("heard")

    @rule(which=any_one, to=st.none() | st.integers(0, 1))
    def refund_or_exchange(self, which, to):
        if booking := self.pick("confirmed", which):
            with suppress(Refused):
                if to is None:
                    refunds.refund_tickets(booking=booking, ticket_ids=[refunds.valid_tickets(booking)[0].id])
                else:
                    steps.move(booking, self.shows[to], 1)
                self.seen.add("refund" if to is None else "exchange")

    @rule(first=st.integers(1, 8), price=st.sampled_from([2500, 3000]))
    def reprice(self, first, price):
        with suppress(Refused):
            change(*self.shows, tiers=tiers(first))
            self.seen.add("resized")
        self.shows[0].prices.filter(ticket_type=self.types[0]).update(amount_minor=price)
        change(self.shows[0], values={"group_percent": 10})

    @invariant()
    def counts_and_prices_add_up(self):
        assert run_audit().breaches == []
        for booking in Booking.objects.filter(status="held", replaces=None).prefetch_related("lines"):
            lines = booking.lines.all()
            assert booking.total_minor == sum(line.price_minor for line in lines)
            for line in lines:
                percent = 25 if line.code_id else 10 * (len(lines) >= GROUP)
                assert line.price_minor * 100 == line.tiered_minor * (100 - percent)


@short_and_long
def test_any_sale_keeps_its_tiers_exact_and_passes_the_audit(effort):
    first = make_show(rows="", standing=40, group_size=GROUP, group_percent=10)
    shows = [first, make_show(venue=first.venue, price=4000, group_size=GROUP, group_percent=10)]
    types = [first.prices.get().ticket_type_id, *{add_type(show, "Child", 800).id for show in shows}]
    change(*shows, tiers=tiers(3))
    code, seen = steps.make_code(uses=5, percent_off=25), set()
    explore(lambda: Sale(shows, types, code, seen), seen, kinds=13, effort=effort)

"""Buyers, staff and sweeps act in any order. A plain model and the audit check every step."""

from dataclasses import dataclass, field

import pytest
from django.db import transaction
from django.db.models import Sum
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    precondition,
    rule,
)

from bookings.audit import run_audit
from bookings.errors import HoldEnded, Refused, Unavailable
from bookings.inventory.availability import get_availability
from bookings.inventory.releases import release
from bookings.models import Booking, Payment, SandboxRefund, SandboxSession
from bookings.orders.refunds import cancel_booking, refund_amount, refund_tickets
from tests.factories import PriceFactory, TicketTypeFactory
from tests.helpers import (
    come_back,
    fresh,
    hold_seats,
    hold_standing,
    make_show,
    new_buyer,
    pass_deadline,
    press,
    run_sweeps,
    start_paying,
)
from tests.machines import explore, short_and_long
from tests.orders.amending import change_ticket_types

SEATS, STANDING, FLOOR = ["A1", "A2", "A3"], 3, "floor"
ADULT, CHILD = 2500, 1000

any_buyer = st.integers(0, 2)
any_one = st.integers(0, 11)


@dataclass
class Purchase:
    """A booking. `items` are (seat or FLOOR, price); `state` is live, ended, bought or cancelled."""

    booking: Booking
    buyer: int
    items: list = field(default_factory=list)
    state: str = "live"
    revision: int = 0
    kept: int = 0

    @property
    def places(self):
        return sorted(place for place, _price in self.items)

    @property
    def total(self):
        return sum(price for _place, price in self.items)


@dataclass
class LatePayment:
    purchase: Purchase
    payment: Payment
    revision: int


def item_of(line):
    return (line.seat.row + line.seat.number if line.seat else FLOOR, line.price_minor)


class BoxOffice(RuleBasedStateMachine):
    def __init__(self, show, types, seen):
        super().__init__()
        self.show, self.types, self.seen = show, types, seen
        self.savepoint = transaction.savepoint()
        self.buyers = [new_buyer() for _ in range(3)]
        self.purchases, self.unheard = [], []
        self.taken = 0

    def teardown(self):
        transaction.savepoint_rollback(self.savepoint)

    def having(self, *states):
        return [purchase for purchase in self.purchases if purchase.state in states]

    def pick(self, number, *states):
        purchases = self.having(*states)
        return purchases[number % len(purchases)]

    def fits(self, places, instead_of=None):
        others = [purchase for purchase in self.having("live", "bought") if purchase is not instead_of]
        wanted = [*places, *(place for purchase in others for place in purchase.places)]
        return wanted.count(FLOOR) <= STANDING and all(wanted.count(seat) <= 1 for seat in SEATS)

    @initialize()
    def start_with_two_late_payments(self):
        """A short random run seldom gets this far by itself."""
        self.hold_seats(0, ["A1"])
        self.pay_unheard(0, "rival")
        self.hold_standing(2, 2)
        self.pay_unheard(1, "deadline")

    def choose(self, buyer, places, request):
        purchase = next((purchase for purchase in self.having("live") if purchase.buyer == buyer), None)
        form = new_buyer(self.buyers[buyer])
        if not self.fits(places, purchase):
            with pytest.raises(Unavailable):
                request(form)
            self.seen.add("refused")
            return
        before = [item_of(line) for line in purchase.booking.lines.all()] if purchase else []
        booking = request(form)
        assert request(form) == booking
        if purchase:
            assert (booking, booking.expires_at) == (purchase.booking, purchase.booking.expires_at)
            self.seen.add("changed")
        else:
            assert booking not in [purchase.booking for purchase in self.purchases]
            self.purchases.append(purchase := Purchase(booking, buyer))
        # A seat that stays keeps its type, and a new one takes the type of a ticket that is given up.
        assert sorted(before) == sorted(purchase.items)
        had, spare = dict(before), iter([price for place, price in before if place not in places])
        items = [
            (place, ADULT if place == FLOOR else had.get(place) or next(spare, ADULT))
            for place in sorted(places)
        ]
        purchase.revision += sorted(items) != sorted(purchase.items)
        purchase.items = items

    @rule(buyer=any_buyer, seats=st.lists(st.sampled_from(SEATS), min_size=1, max_size=2, unique=True))
    def hold_seats(self, buyer, seats):
        self.choose(buyer, seats, lambda form: hold_seats(self.show, *seats, buyer=form))

    @rule(buyer=any_buyer, quantity=st.integers(1, STANDING))
    def hold_standing(self, buyer, quantity):
        self.choose(buyer, [FLOOR] * quantity, lambda form: hold_standing(self.show, quantity, form))

    @precondition(lambda self: self.having("live"))
    @rule(which=any_one)
    def retype(self, which):
        purchase = self.pick(which, "live")
        booking = fresh(purchase.booking)
        line = booking.lines.first()
        place, price = item_of(line)
        other = ADULT + CHILD - price
        change_ticket_types(booking=booking, revision=booking.revision, types={line.id: self.types[other]})
        purchase.items[purchase.items.index((place, price))] = (place, other)
        purchase.revision += 1
        self.seen.add("retyped")

    @precondition(lambda self: self.having("live"))
    @rule(which=any_one, by=st.sampled_from(["release", "deadline"]))
    def end_hold(self, which, by):
        purchase = self.pick(which, "live")
        release(booking=purchase.booking) if by == "release" else pass_deadline(purchase.booking)
        purchase.state = "ended"
        with pytest.raises(HoldEnded):
            start_paying(purchase.booking)
        self.seen.add(by)

    def can_pay(self):
        waiting = [(late.purchase.booking, late.revision) for late in self.unheard]
        return [
            purchase
            for purchase in self.having("live")
            if (purchase.booking, purchase.revision) not in waiting
        ]

    @precondition(can_pay)
    @rule(which=any_one, outcome=st.sampled_from(["paid", "declined"]))
    def pay(self, which, outcome):
        purchase = self.can_pay()[which % len(self.can_pay())]
        payment = start_paying(purchase.booking)
        assert payment.asked_minor == purchase.total
        press(payment, outcome)
        come_back(payment)
        if outcome == "paid":
            purchase.state, purchase.kept = "bought", purchase.total
            self.taken += purchase.total
        self.seen.add(outcome)

    @precondition(can_pay)
    @rule(which=any_one, meanwhile=st.sampled_from(["rival", "deadline", "change", "nothing"]))
    def pay_unheard(self, which, meanwhile):
        purchase = self.can_pay()[which % len(self.can_pay())]
        payment = start_paying(purchase.booking)
        press(payment)
        # The news is lost: only `hear` brings it.
        SandboxSession.objects.filter(key=payment.key).update(news_due_at=None)
        self.unheard.append(LatePayment(purchase, payment, purchase.revision))
        if meanwhile in ("deadline", "rival"):
            pass_deadline(purchase.booking)
            purchase.state = "ended"
        if meanwhile == "change":
            self.hold_standing(purchase.buyer, 1)
        elif meanwhile == "rival" and FLOOR in purchase.places:
            self.hold_standing((purchase.buyer + 1) % 3, STANDING)
        elif meanwhile == "rival":
            self.hold_seats((purchase.buyer + 1) % 3, purchase.places[:1])

    def make_way_for(self, purchase):
        """The buyer's own newer hold is released if that is enough, unless it is being paid."""
        for newer in self.purchases[self.purchases.index(purchase) + 1 :]:
            if (
                newer.buyer == purchase.buyer
                and newer in self.can_pay()
                and self.fits(purchase.places, newer)
            ):
                newer.state = "ended"

    @precondition(lambda self: self.unheard)
    @rule(which=any_one)
    def hear(self, which):
        late = self.unheard.pop(which % len(self.unheard))
        purchase = late.purchase
        come_back(late.payment)
        self.taken += late.payment.asked_minor
        if late.revision == purchase.revision and not self.fits(purchase.places, purchase):
            self.make_way_for(purchase)
        if late.revision != purchase.revision:
            self.seen.add("paid for an old choice")
        elif not self.fits(purchase.places, purchase):
            self.seen.add("paid too late")
        else:
            self.seen.add(f"paid when {purchase.state}")
            purchase.state, purchase.kept = "bought", purchase.total

    @precondition(lambda self: self.having("bought"))
    @rule(which=any_one, whole=st.booleans())
    def refund_tickets(self, which, whole):
        purchase = self.pick(which, "bought")
        ticket = purchase.booking.tickets.filter(status="valid").first()
        for _twice in range(2):
            if whole:
                cancel_booking(booking=purchase.booking)
            else:
                refund_tickets(booking=purchase.booking, ticket_ids=[ticket.id])
        for item in list(purchase.items) if whole else [item_of(ticket.line)]:
            purchase.items.remove(item)
            purchase.kept = max(0, purchase.kept - item[1])
        purchase.state = "bought" if purchase.items else "cancelled"
        self.seen.add("tickets refunded")

    @precondition(lambda self: self.having("bought"))
    @rule(which=any_one, amount=st.sampled_from([1, 2000, 5000]))
    def refund_amount(self, which, amount):
        purchase = self.pick(which, "bought")
        form = {"booking": purchase.booking, "amount_minor": amount, "nonce": new_buyer().nonce}
        if amount > purchase.kept:
            with pytest.raises(Refused):
                refund_amount(**form)
            return
        refund_amount(**form)
        refund_amount(**form)
        purchase.kept -= amount
        self.seen.add("amount refunded")

    @precondition(lambda self: self.purchases and not self.unheard)
    @rule()
    def sweep(self):
        run_sweeps()
        sent_back = SandboxRefund.objects.aggregate(total=Sum("amount_minor", default=0))["total"]
        assert sent_back == self.taken - sum(purchase.kept for purchase in self.purchases)
        assert Booking.objects.filter(status="held").count() == len(self.having("live"))
        self.seen.add("swept")

    @invariant()
    def the_tables_match_the_model(self):
        report = run_audit()
        assert report.breaches == []
        assert report.valid_tickets == sum(len(purchase.items) for purchase in self.having("bought"))
        places = [place for purchase in self.having("live", "bought") for place in purchase.places]
        available = get_availability(self.show.id, fresh=True)
        assert sum(available.by_zone.values()) == len(SEATS) + STANDING - len(places)

        statuses = {
            "live": "held",
            "ended": "held expired released",
            "bought": "confirmed",
            "cancelled": "cancelled",
        }
        bookings = Booking.objects.prefetch_related("payments", "places__seat").in_bulk()
        assert len(bookings) == len(self.purchases)
        for purchase in self.purchases:
            booking = bookings[purchase.booking.id]
            assert booking.status in statuses[purchase.state].split()
            assert sum(payment.refundable_minor for payment in booking.payments.all()) == purchase.kept
            if purchase.state != "ended":
                has = [
                    place.seat.row + place.seat.number if place.seat else FLOOR
                    for place in booking.places.all()
                ]
                assert sorted(has) == purchase.places
            if purchase.state == "live":
                assert booking.total_minor == purchase.total


@short_and_long
def test_any_mix_of_holds_payments_and_refunds_matches_the_model_and_passes_the_audit(db, effort):
    show = make_show(rows="A", per_row=len(SEATS), standing=STANDING, price=ADULT)
    child = TicketTypeFactory(name="Child", position=1)
    for zone in show.venue.zones.all():
        PriceFactory(show=show, zone=zone, ticket_type=child, amount_minor=CHILD)
    types = {ADULT: TicketTypeFactory().id, CHILD: child.id}
    seen = set()
    explore(lambda: BoxOffice(show, types, seen), seen, kinds=8, effort=effort)

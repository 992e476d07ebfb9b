"""The box office's day in any order: codes, extras, a gift card, blocks, exchanges and the waitlist.

A plain model and the audit check every step. Holds that are overdue but not yet expired are the
business of the machine in tests/test_state_machine.py.
"""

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
from bookings.errors import Refused, Unavailable
from bookings.inventory.blocks import set_block
from bookings.inventory.releases import expire_overdue
from bookings.models import Booking, Payment, Place
from bookings.orders import box_office, waitlist
from bookings.orders.refunds import refund_amount, refund_tickets
from tests.helpers import come_back, fresh, hold_seats, make_show, pass_deadline, place, press, start_paying
from tests.machines import explore, short_and_long
from tests.orders import steps
from tests.orders.money_model import price_after_moving

SEATS, PRICES = ["A1", "A2", "A3", "A4"], [2500, 4000]
USES, OFF, SHIRTS, SHIRT, CARD = 3, 500, 3, 1500, 7000

any_one = st.integers(0, 11)
any_show = st.integers(0, 1)


@dataclass(eq=False)
class Sale:
    """`seats` gives each one's price. `gift` and `money` are what it has of the card and of all else."""

    booking: Booking
    show: int
    seats: dict
    state: str = "held"
    coded: set = field(default_factory=set)
    comp: bool = False
    shirts: int = 0
    gift: int = 0
    money: int = 0
    # Paid at the provider, and the site has not heard.
    unheard: Payment | None = None

    @property
    def total(self):
        return sum(self.seats.values()) + self.shirts * SHIRT

    def give(self, amount):
        """Up to that much, gift money first. Returns how much of each."""
        gift = min(amount, self.gift)
        money = min(amount - gift, self.money)
        self.gift, self.money = self.gift - gift, self.money - money
        return gift, money


class Evening(RuleBasedStateMachine):
    def __init__(self, shows, code, shirt, card, seen):
        super().__init__()
        self.shows, self.code, self.shirt, self.card, self.seen = shows, code, shirt, card, seen
        self.savepoint = transaction.savepoint()
        self.sales, self.waiting, self.blocked, self.sent_back = [], [], set(), 0

    def teardown(self):
        transaction.savepoint_rollback(self.savepoint)

    def having(self, *states):
        return [sale for sale in self.sales if sale.state in states]

    def pick(self, number, state):
        return self.having(state)[number % len(self.having(state))]

    def unowned(self, show):
        owned = {seat for sale in self.having("held", "sold") if sale.show == show for seat in sale.seats}
        return [seat for seat in SEATS if seat not in owned]

    def free(self, show):
        return [seat for seat in self.unowned(show) if (show, seat) not in self.blocked]

    def left(self):
        """Of the code's uses, the shirts and the card."""
        live = self.having("held", "sold")
        return (
            USES - sum(len(sale.coded) for sale in live),
            SHIRTS - sum(sale.shirts for sale in live),
            CARD - sum(sale.gift for sale in live),
        )

    @initialize()
    def start_with_a_chain_a_late_payment_and_an_offer(self):
        """A short random run seldom gets this far by itself."""
        self.hold(0, 2, at_counter=False, then={"code", "shirt", "card"})
        self.finish(0, "online")
        self.exchange(0, 1, 0, "cash")
        self.exchange(1, 0, 0, "cash")
        self.hold(1, 1, at_counter=False, then={"code", "shirt"})
        self.finish(0, "late")
        self.hold(0, 2, at_counter=True, then={"card"})
        self.wait(0)
        self.finish(0, "expired")
        self.make_offers()
        self.finish(0, "reserved")
        self.refund(1, 300)

    @rule(
        show=any_show,
        size=st.integers(1, 2),
        at_counter=st.booleans(),
        then=st.sets(st.sampled_from(["code", "shirt", "card"])),
    )
    def hold(self, show, size, at_counter, then):
        seats = self.unowned(show)[:size] or SEATS[:1]
        on_offer = self.unowned if at_counter else self.free
        try:
            booking = (steps.hold_at_counter if at_counter else hold_seats)(self.shows[show], *seats)
        except Unavailable:
            booking = None
        if not at_counter and set(seats) <= set(self.free(show)):
            self.expect_offers(show)
        assert bool(booking) == (set(seats) <= set(on_offer(show)))
        if booking:
            self.sales.append(sale := Sale(booking, show, dict.fromkeys(seats, PRICES[show])))
            for what, stock in zip(("code", "shirt", "card"), self.left(), strict=True):
                if what in then:
                    self.add(sale, what, stock)

    def add(self, sale, what, stock):
        asked = {
            "code": {"code": self.code},
            "shirt": {"extras": {self.shirt: 1}},
            "card": {"card": self.card},
        }
        if not stock:
            with pytest.raises(Unavailable):
                steps.add(sale.booking, **asked[what])
            return
        steps.add(sale.booking, **asked[what])
        if what == "code":
            sale.coded = set(list(sale.seats)[:stock])
            sale.seats = {seat: price - OFF * (seat in sale.coded) for seat, price in sale.seats.items()}
        elif what == "shirt":
            sale.shirts = 1
        else:
            sale.gift = min(stock, sale.total)

    @precondition(lambda self: self.having("held"))
    @rule(which=any_one, how=st.sampled_from(["cash", "online", "late", "reserved", "comp", "expired"]))
    def finish(self, which, how):
        sale = self.pick(which, "held")
        booking = fresh(sale.booking)
        if how == "reserved":
            until = booking.show.starts_at
            box_office.reserve(
                booking=booking, revision=booking.revision, until=until, staff_id=steps.clerk(), name="A"
            )
        if how in ("cash", "comp"):
            steps.sell(booking, how)
        elif how != "expired":
            payment = start_paying(booking)
            if sale.gift < sale.total:
                press(payment)
                sale.unheard = payment if how == "late" else come_back(payment)
        if how == "expired" or sale.unheard:
            pass_deadline(booking)
            expire_overdue()
            sale.state = "late" if sale.unheard else "ended"
        elif how == "comp":
            sale.state, sale.gift, sale.seats = "sold", 0, dict.fromkeys(sale.seats, 0)
            sale.comp = True
        else:
            sale.state, sale.money = "sold", sale.total - sale.gift
        if sale.state == "sold":
            self.blocked -= {(sale.show, seat) for seat in sale.seats}
        self.seen.add(how)

    @precondition(lambda self: self.having("late"))
    @rule(which=any_one)
    def hear(self, which):
        sale = self.pick(which, "late")
        come_back(sale.unheard)
        needs = zip((len(sale.coded), sale.shirts, sale.gift), self.left(), strict=True)
        if set(sale.seats) <= set(self.free(sale.show)) and all(need <= stock for need, stock in needs):
            sale.state, sale.money = "sold", sale.total - sale.gift
        else:
            sale.state = "ended"
            self.sent_back += sale.total - sale.gift
        self.seen.add(f"late and {sale.state}")

    def pay_back(self, sale, amount):
        if not sale.seats:
            amount, sale.shirts, sale.state = amount + sale.shirts * SHIRT, 0, "cancelled"
        _gift, money = sale.give(amount)
        self.sent_back += money

    def first_ticket(self, sale):
        seat = next(iter(sale.seats))
        return seat, sale.booking.tickets.get(status="valid", place=place(self.shows[sale.show], seat))

    @precondition(lambda self: self.having("sold"))
    @rule(which=any_one, amount=st.sampled_from([None, 300]))
    def refund(self, which, amount):
        sale = self.pick(which, "sold")
        if amount and amount <= sale.gift + sale.money:
            refund_amount(booking=sale.booking, amount_minor=amount, nonce=steps.nonce())
        else:
            seat, ticket = self.first_ticket(sale)
            refund_tickets(booking=sale.booking, ticket_ids=[ticket.id])
            amount = sale.seats.pop(seat)
            sale.coded.discard(seat)
        self.pay_back(sale, amount)
        self.seen.add("refund after exchange" if sale.booking.replaces_id else "refund")

    @precondition(lambda self: self.having("sold"))
    @rule(
        which=any_one,
        show=any_show,
        to=any_one,
        difference=st.sampled_from(["cash", "pay_link", "keep_price"]),
    )
    def exchange(self, which, show, to, difference):
        old, seats = self.pick(which, "sold"), self.unowned(show)
        (seat, ticket), target = self.first_ticket(old), seats[to % len(seats)] if seats else "A1"
        price = paid = old.seats[seat]
        if difference != "keep_price" and not old.comp:
            off = OFF * (seat in old.coded)
            price = price_after_moving(
                paid, usual_before=PRICES[old.show] - off, usual_now=PRICES[show] - off
            )
        is_move = show == old.show and price == paid
        how = {"difference": difference, "tickets": [ticket]}
        strands_shirt = old.shirts and len(old.seats) == 1
        if not seats or (strands_shirt and not is_move):
            with pytest.raises(Refused):
                steps.move(old.booking, self.shows[show], target, **how)
            return
        booking = steps.move(old.booking, self.shows[show], target, **how)
        self.blocked.discard((show, target))
        del old.seats[seat]
        if is_move:
            assert booking == old.booking
            old.seats[target] = price
            old.coded = {target if each == seat else each for each in old.coded}
            self.seen.add("move")
            return
        if difference == "pay_link" and paid < price:
            press(payment := start_paying(booking))
            come_back(payment)
        # The change goes back first. Of the rest, only what the old booking still holds can move on.
        self.pay_back(old, max(0, paid - price))
        gift, money = old.give(min(paid, price))
        new = Sale(booking, show, {target: price}, "sold", gift=gift, money=money + max(0, price - paid))
        new.coded, new.comp = {target} if seat in old.coded else set(), old.comp
        old.coded.discard(seat)
        self.sales.append(new)
        self.seen.add(f"exchange by {difference}")

    @rule(show=any_show, seat=st.sampled_from(SEATS))
    def block_or_release(self, show, seat):
        reason = "" if (show, seat) in self.blocked else "house"
        changed = set_block(
            show_id=self.shows[show].id, place_ids=[place(self.shows[show], seat).id], reason=reason
        )
        assert changed == (seat in self.unowned(show))
        if changed:
            self.blocked ^= {(show, seat)}
            self.seen.add("block")

    @rule(show=any_show)
    def wait(self, show):
        size = len(self.free(show)) + 1
        entry = steps.wait_for(self.shows[show], size)
        # Joining first serves those who are waiting already.
        self.expect_offers(show)
        self.waiting.append((show, entry))

    @precondition(lambda self: self.waiting)
    @rule()
    def make_offers(self):
        waitlist.make_offers()
        for show in range(len(self.shows)):
            self.expect_offers(show)

    def expect_offers(self, show):
        for entry in [entry for where, entry in self.waiting if where == show]:
            if entry.size <= len(self.free(show)):
                booking = fresh(entry).booking
                seats = [f"A{line.seat.number}" for line in booking.lines.all()]
                assert len(set(seats) & set(self.free(show))) == entry.size
                self.sales.append(Sale(booking, show, dict.fromkeys(seats, PRICES[show])))
                self.waiting.remove((show, entry))
                self.seen.add("offer")

    @invariant()
    def the_tables_match_the_model(self):
        assert run_audit().breaches == []
        assert (steps.left(self.code), steps.left(self.shirt), steps.balance(self.card)) == self.left()
        assert (
            sum(amount for method, amount in steps.paid_back().items() if method != "gift") == self.sent_back
        )

        index = {show.id: number for number, show in enumerate(self.shows)}
        taken = Place.objects.exclude(status="free").values_list("show", "seat__number", "status", "booking")
        expected = dict.fromkeys(self.blocked, ("blocked", None))
        for sale in self.having("held", "sold"):
            expected |= {(sale.show, seat): (sale.state, sale.booking.id) for seat in sale.seats}
        assert {(index[show], f"A{number}"): tuple(rest) for show, number, *rest in taken} == expected

        bookings = Booking.objects.annotate(kept=Sum("entries__amount_minor", default=0)).in_bulk()
        assert len(bookings) == len(self.sales)
        for sale in self.sales:
            booking = bookings[sale.booking.id]
            assert booking.kept == (sale.gift + sale.money if booking.confirmed_at else 0)
            if sale.state == "held":
                assert (booking.total_minor, booking.gift_minor) == (sale.total, sale.gift)


@short_and_long
def test_any_evening_at_the_box_office_matches_the_model_and_passes_the_audit(db, effort):
    shows = [make_show(rows="A", per_row=len(SEATS), price=price) for price in PRICES]
    code = steps.make_code(uses=USES, amount_off_minor=OFF)
    shirt, card, seen = steps.make_extra(*shows, stock=SHIRTS, price=SHIRT), steps.make_card(CARD), set()
    explore(lambda: Evening(shows, code, shirt, card, seen), seen, kinds=11, effort=effort)

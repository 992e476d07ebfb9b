"""Money in any order: every way to pay, exchange, refund and dispute, against the model in money_model.py."""

from collections import Counter
from contextlib import nullcontext
from datetime import timedelta
from unittest import mock

import pytest
from django.db import transaction
from django.db.models.functions import Now
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule

from bookings.audit import run_audit
from bookings.errors import Refused
from bookings.inventory.cache import forget_all
from bookings.inventory.releases import expire_overdue
from bookings.models import Booking, GiftCard, LedgerEntry, Payment, Refund, SandboxSession, Ticket
from bookings.orders import box_office, cancellations, gift_sales, refunds
from bookings.payments.comparison import compare_books
from bookings.payments.pay_pages import start_payment
from bookings.payments.provider import ProviderRefused
from bookings.payments.provider_refunds import mark_paid_by_hand, retry_refund, send_refunds
from bookings.payments.reconciler import reconcile_payments
from bookings.payments.sandbox import Sandbox
from tests.helpers import come_back, fresh, hold_seats, new_buyer, pass_deadline, press
from tests.orders import steps
from tests.orders.money_model import LOST, OPEN, WON, Books, Sale, usual_price

WAYS_TO_PAY = ["online", "late", "link", "twice", "cash", "terminal", "comp"]
DIFFERENCES = ["cash", "terminal", "pay_link", "keep_price"]
KINDS = {
    *WAYS_TO_PAY,
    *("order of 1", "order of 2", "order of 3", "code", "gift and money", "gift alone"),
    *("late and bought", "too late", "card sold", "card paid out"),
    *(f"exchange by {difference}" for difference in DIFFERENCES),
    *("dearer", "cheaper", "same price", "reseated", "link paid in vain", "too much", "show cancelled"),
    *("refund ticket", "refund amount", "refund booking", "refund buyer", "sent", "refused", "retried"),
    *("failed by hand", "to_collect by hand", "waits", "dashboard", "dashboard for a debt", "overpaid"),
    *(OPEN, LOST, WON, "won after lost"),
}

any_one, at_counter = st.integers(0, 11), st.sampled_from(["cash", "terminal"])


def pick(options, number):
    return options[number % len(options)]


def row_of_credit(sale):
    return GiftCard.objects.filter(entries__booking=sale.row, entries__kind="resale").distinct().get()


class Season(RuleBasedStateMachine):
    def __init__(self, shows, code, seen):
        super().__init__()
        self.shows, self.code, self.seen, self.clerk = shows, code, seen, steps.clerk()
        self.savepoint = transaction.savepoint()
        # A show that the last run cancelled is on sale again.
        forget_all()
        self.books = Books(row_of_credit)
        # Payments made after their holds ended, with their sales. The site has not heard of them.
        self.unheard = []

    def teardown(self):
        transaction.savepoint_rollback(self.savepoint)

    def under_way(self):
        return len(self.unheard)

    def tickets(self, sale, seats):
        valid = sale.row.tickets.filter(status="valid").select_related("place__seat")
        return [ticket for ticket in valid if f"A{ticket.place.seat.number}" in seats]

    def open_page(self, sales):
        """Pay at the provider. The site hears of it only when a step says so, never by the clock."""
        start_payment(bookings=[fresh(sale.row) for sale in sales], name="Ann", email="ann@example.com")
        payment = Payment.objects.filter(bookings=sales[0].row, method="online").last()
        if payment:
            press(payment)
        return payment

    def resell(self, route, places):
        for listing in self.books.resell(places):
            self.seen |= {
                f"resold by {route}",
                *(f"seller paid {way}" for way in listing.paid or ["nothing"]),
            }

    def confirm(self, sales, payment, method):
        route = "late payment" if sales[0].state == "expired" else method
        self.resell(route, [(sale.show, seat) for sale in sales for seat in sale.seats])
        order = payment.order_id if payment else fresh(sales[0].row).order_id
        self.books.receive(payment, order, method, {sale: sale.due for sale in sales})
        for sale in sales:
            self.books.confirm(sale, order)
            if sale.gift:
                self.seen.add("gift and money" if sale.due else "gift alone")

    def turn_away(self, payment, sales):
        self.books.turn_away(payment, payment.order_id, {sale: sale.due for sale in sales})

    @initialize(way=st.sampled_from(WAYS_TO_PAY), coded=st.booleans())
    def open_the_season(self, way, coded):
        """So that there is mixed money to move from the first step on."""
        self.sell_card(3000, "cash")
        self.buy(0, 2, 2, "online", coded, card=0)
        self.buy(1, 2, 1, way, not coded)

    @rule(
        first=any_one,
        shows=st.integers(1, 3),
        size=st.integers(1, 2),
        way=st.sampled_from(WAYS_TO_PAY),
        coded=st.booleans(),
        card=st.none() | any_one,
    )
    def buy(self, first, shows, size, way, coded, card=None):
        wanted = dict.fromkeys(pick(self.books.running, first + step) for step in range(shows))
        card, buyer, sales = None if card is None else pick(self.books.cards, card), new_buyer(), []
        for show in (show for show in wanted if len(self.books.free(show)) >= size):
            seats = self.books.free(show)[:size]
            if way in ("online", "late", "twice"):
                booking = hold_seats(self.shows[show], *seats, buyer=new_buyer(same_as=buyer))
            else:
                booking = steps.hold_at_counter(self.shows[show], *seats)
            sale = self.books.hold(booking, show, seats, usual_price(show, coded), coded=coded, card=card)
            sale.gift = min(sale.worth, card.balance - sum(each.gift for each in sales)) if card else 0
            sale.row = steps.add(booking, code=coded and self.code, card=sale.gift and card.row)
            sales.append(sale)
        if not sales:
            return
        if way in box_office.METHODS:
            self.sell(sales, way)
        else:
            self.pay_online(sales, way)
        self.seen |= {way, "code"} if coded else {way}

    def sell(self, sales, way):
        for sale in sales:
            steps.sell(sale.row, way)
            if way == "comp":
                sale.comp, sale.price, sale.gift = True, 0, 0
            self.confirm([sale], Payment.objects.filter(bookings=sale.row, method=way).first(), way)

    def pay_online(self, sales, way):
        for booking in [sale.row for sale in sales if way == "link"]:
            details = {"until": booking.show.starts_at, "staff_id": self.clerk, "name": "Ann"}
            box_office.reserve(booking=booking, revision=booking.revision, **details)
        # Each starts in an order of its own, so all but one must leave theirs for the basket's.
        alone = [sale for sale in sales if way == "twice" and sale.due and len(sales) > 1]
        earlier = {self.open_page([sale]): sale for sale in alone}
        payment = self.open_page(sales)
        if payment and way == "late":
            for sale in sales:
                pass_deadline(sale.row)
                sale.state = "expired"
            expire_overdue()
            self.unheard.append((payment, sales))
            return
        # Those that left buy nothing even if they come first. The one that stayed comes too late.
        for each in filter(None, [*list(earlier)[1:], payment, *list(earlier)[:1]]):
            come_back(each)
        self.confirm(sales, payment, "online")
        for needless, sale in earlier.items():
            self.turn_away(needless, [sale])
        self.seen.add(f"order of {len(sales)}")

    @precondition(lambda self: self.unheard)
    @rule(which=any_one)
    def hear_of_late_payment(self, which):
        payment, sales = self.unheard.pop(which % len(self.unheard))
        come_back(payment)
        if self.books.can_have_again(sales):
            self.confirm(sales, payment, "online")
            self.seen.add("late and bought")
        else:
            self.turn_away(payment, sales)
            self.seen.add("too late")

    @precondition(lambda self: self.books.sold())
    @rule(
        which=any_one,
        to=any_one,
        whole=st.booleans(),
        difference=st.sampled_from(DIFFERENCES),
        spoiled=st.sampled_from([False, False, True]),
    )
    def exchange(self, which, to, whole, difference, spoiled=False):
        old, show = pick(self.books.sold(), which), pick(self.books.running, to)
        unlisted = self.books.unlisted(old)
        going = old.seats if whole else (unlisted or old.seats)[:1]
        # One who is inside moves alone, so that it is plain which new seat is theirs.
        going = [seat for seat in going if seat in old.used][:1] or going
        if len(seats := self.books.free(show)[: len(going)]) < len(going):
            return
        price = old.price if difference == "keep_price" else old.price_in(show)
        how = {"difference": difference, "tickets": self.tickets(old, going)}
        stays, places = (show, price) == (old.show, old.price), [(show, seat) for seat in seats]
        if (
            why := "listed"
            if {*going} - {*unlisted}
            else "used"
            if going[0] in old.used and not stays
            else ""
        ):
            with pytest.raises(Refused, match=why):
                steps.move(old.row, self.shows[show], *seats, **how)
            self.seen.add(f"{why} and not exchanged")
            return
        booking = steps.move(old.row, self.shows[show], *seats, **how)
        if stays:
            assert booking == old.row
            self.resell("move", places)
            self.books.reseat(old, going, seats)
            self.seen.add("reseated")
            return
        new = self.books.hold(booking, show, seats, price, coded=old.coded, comp=old.comp)
        due, payment = max(0, price - old.price) * len(seats), None
        assert (booking.total_minor, booking.due_minor) == (new.worth, due)
        if due and difference == "pay_link":
            payment = self.open_page([new])
            if spoiled:
                self.refund_seats(old, going[:1], "ticket", by_staff=True)
                come_back(payment)
                self.books.turn_away(payment, old.order, {new: due})
                new.state = "released"
                self.seen.add("link paid in vain")
                return
            come_back(payment)
        change = "dearer" if due else "cheaper" if price < old.price else "same price"
        self.resell("exchange", places)
        self.books.exchange(old, going, new)
        payment = payment or Payment.objects.filter(bookings=booking).first()
        self.books.receive(payment, old.order, difference.replace("pay_link", "online"), {new: due})
        self.seen |= {f"exchange by {difference}", change}

    @precondition(lambda self: self.books.sold())
    @rule(
        which=any_one,
        what=st.sampled_from(["ticket", "amount", "booking", "buyer"]),
        amount=st.sampled_from([300, 1100, 2600]),
        by_staff=st.booleans(),
    )
    def refund(self, which, what, amount, by_staff):
        sale = pick(self.books.sold(), which)
        if what == "amount":
            self.refund_amount(sale, amount, by_staff)
        else:
            what = "booking" if what == "buyer" and self.books.only_staff_cancel(sale) else what
            self.refund_seats(sale, sale.seats[:1] if what == "ticket" else sale.seats, what, by_staff)

    def refund_amount(self, sale, amount, by_staff):
        about = {"booking": fresh(sale.row), "staff_id": self.clerk if by_staff else None}
        too_much = amount > self.books.held_by(sale).total()
        with pytest.raises(Refused) if too_much else nullcontext():
            refunds.refund_amount(amount_minor=amount, nonce=steps.nonce(), **about)
        self.books.refund(sale, 0 if too_much else amount, by_staff=by_staff)
        self.seen.add("too much" if too_much else "refund amount")

    def refund_seats(self, sale, seats, what, by_staff):
        about = {"booking": fresh(sale.row), "staff_id": self.clerk if by_staff else None}
        if what == "ticket":
            refunds.refund_tickets(ticket_ids=[each.id for each in self.tickets(sale, seats)], **about)
        elif what == "buyer":
            refunds.cancel_as_buyer(booking=about["booking"])
        else:
            refunds.cancel_booking(**about)
        self.books.refund_seats(sale, seats, by_staff=by_staff and what != "buyer")
        self.seen.add(f"refund {what}")

    @precondition(lambda self: len(self.books.running) > 2 and len(self.books.sales) > 6)
    @rule(which=any_one)
    def cancel_show(self, which):
        show = pick(self.books.running, which)
        due = sum(self.books.due_back(sale, sale.seats) for sale in self.books.sold() if sale.show == show)
        assert cancellations.outlook(self.shows[show].id).refund_minor == due
        self.books.cancel_show(show)
        cancellations.cancel_show(show_id=self.shows[show].id)
        cancellations.refund_cancelled_shows()
        self.seen.add("show cancelled")

    @precondition(lambda self: any(pot.debts for pot in self.books.online("", OPEN, WON)))
    @rule(refused=st.booleans())
    def send(self, refused):
        refusing = mock.patch.object(Sandbox, "refund", side_effect=ProviderRefused("The card has expired."))
        with refusing if refused else nullcontext():
            send_refunds()
        self.books.send_refunds(refused=refused)
        comparison = compare_books(provider_name="sandbox")
        assert (comparison.differences, comparison.under_way) == ([], self.under_way())
        assert sum(each.held_minor for each in comparison.balances.values()) == self.books.held_at_provider()
        self.seen.add("refused" if refused else "sent")

    @precondition(lambda self: any(pot.stuck for pot in self.books.pots))
    @rule(which=any_one, retry=st.booleans())
    def attend(self, which, retry):
        pot = pick([pot for pot in self.books.pots if pot.stuck], which)
        debt, refund = pot.stuck[0], pot.row.refunds.filter(status__in=["failed", "to_collect"]).first()
        is_refused = pot.dispute == OPEN or (retry and pot.method != "online")
        with pytest.raises(Refused) if is_refused else nullcontext():
            (retry_refund if retry else mark_paid_by_hand)(refund=refund, staff_id=self.clerk)
        if not is_refused:
            (self.books.retry if retry else self.books.pay_by_hand)(pot, debt)
            self.seen.add("retried" if retry else f"{debt.state} by hand")
        elif pot.dispute == OPEN:
            self.seen.add("waits")

    def hear_about(self, pot):
        Payment.objects.exclude(due_at=None).update(due_at=Now() + timedelta(days=1))
        Payment.objects.filter(id=pot.row.id).update(due_at=Now())
        assert reconcile_payments() == 1

    @precondition(lambda self: self.books.refundable())
    @rule(which=any_one, amount=st.sampled_from([200, 2400, 100_000]))
    def refund_in_dashboard(self, which, amount):
        pot = pick(self.books.refundable(), which)
        amount, owed = min(amount, pot.amount - pot.sent), pot.owed
        SandboxSession.objects.get(key=pot.row.key).refunds.create(key=steps.nonce(), amount_minor=amount)
        self.hear_about(pot)
        self.books.refund_in_dashboard(pot, amount)
        self.seen.add(
            "overpaid" if pot.overpaid else "dashboard for a debt" if pot.owed < owed else "dashboard"
        )

    def move_dispute(self, pot, status):
        SandboxSession.objects.filter(key=pot.row.key).update(dispute_status=status)
        self.hear_about(pot)
        self.seen.add("won after lost" if pot.dispute == LOST else status)

    @precondition(lambda self: self.books.online(""))
    @rule(which=any_one)
    def open_dispute(self, which):
        self.move_dispute(pot := pick(self.books.online(""), which), OPEN)
        pot.dispute = OPEN

    @precondition(lambda self: self.books.online(OPEN, LOST))
    @rule(which=any_one, lost=st.booleans())
    def decide_dispute(self, which, lost):
        pot = pick(self.books.online(OPEN, LOST), which)
        lost = lost and pot.dispute == OPEN
        self.move_dispute(pot, LOST if lost else WON)
        (self.books.lose_dispute if lost else self.books.win_dispute)(pot)

    @rule(amount=st.sampled_from([1000, 3000, 9000]), method=at_counter)
    def sell_card(self, amount, method):
        about = {"nonce": steps.nonce(), "staff_id": self.clerk, "method": method}
        card = gift_sales.issue_card(amount_minor=amount, currency="EUR", **about)
        self.books.sell_card(card, Payment.objects.last().order_id, method, amount)
        self.seen.add("card sold")

    @rule(which=any_one, amount=st.sampled_from([400, 2000]), method=at_counter)
    def pay_card_out(self, which, amount, method):
        card = pick(self.books.cards, which)
        about = {"nonce": steps.nonce(), "staff_id": self.clerk, "method": method}
        with pytest.raises(Refused) if amount > card.balance else nullcontext():
            gift_sales.adjust_card(card=fresh(card.row), amount_minor=-amount, **about)
        if amount <= card.balance:
            self.books.pay_card_out(card, Payment.objects.last().order_id, method, amount)
            self.seen.add("card paid out")

    @invariant()
    def the_tables_match_the_model(self):
        books, totals, held = self.books, Counter(), Counter()
        entries = LedgerEntry.objects.exclude(kind="overpaid")
        for entry in entries.select_related("payment"):
            totals[entry.payment.order_id, entry.payment.method, "kept"] += entry.amount_minor
            held[entry.booking_id, entry.payment_id] += entry.amount_minor * (entry.payment.method != "gift")
        for refund in Refund.objects.exclude(status="replaced").select_related("payment"):
            totals[refund.payment.order_id, refund.method, refund.status] += refund.amount_minor
        for payment in Payment.objects.filter(overpaid_minor__gt=0):
            totals[payment.order_id, payment.method, "overpaid"] += payment.overpaid_minor
            assert payment.review == "overpaid"
        assert totals == books.totals()
        assert {key: amount for key, amount in held.items() if key[0] and amount} == {
            (sale.row.id, pot.row.id): amount
            for pot in books.pots
            if pot.row
            for sale, amount in (+pot.kept).items()
            if isinstance(sale, Sale)
        }

        cards = dict(GiftCard.objects.values_list("id", "balance_minor"))
        assert cards == {card.row.id: card.balance for card in books.cards}
        assert dict(Booking.objects.values_list("id", "status")) == {s.row.id: s.state for s in books.sales}
        valid = Ticket.objects.filter(status="valid")
        found = valid.values_list("booking__order", "booking", "place__seat__number", "line__price_minor")
        assert sorted(found) == sorted(
            (sale.order, sale.row.id, seat[1:], sale.price)
            for sale in self.books.sold()
            for seat in sale.seats
        )
        assert run_audit().breaches == []

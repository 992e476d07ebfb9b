"""The season of money_machine.py with invoices, imports and agents as well, against invoice_model.py."""

from collections import Counter
from contextlib import nullcontext

import pytest
from hypothesis import strategies as st
from hypothesis.stateful import initialize, invariant, precondition, rule

from bookings.errors import Refused
from bookings.invoices import debts, documents
from bookings.models import Booking, Invoice, Item, Payment
from bookings.orders import ledger
from tests.helpers import come_back, hold_seats
from tests.orders import invoice_steps, steps
from tests.orders.invoice_model import BooksWithInvoices
from tests.orders.money_machine import WAYS_TO_PAY, Season, any_one, pick, row_of_credit
from tests.orders.money_model import Card, usual_price

INVOICE_KINDS = {
    *("on invoice", "nothing to invoice", "more before the sale", "imported", "card imported"),
    *("paid in part", "paid in all", "paid too much", "too much refused", "taken back"),
    *("link paid", "link paid late", "link paid twice", "party grew", "party shrank", "free place"),
    *("invoice asked for", "invoice refused", "credit note", "tickets released", "sold by an agent"),
}
# So many more who pay, and so many more free places.
CHANGES = [(1, 0), (2, 0), (-1, 0), (-2, 0), (0, 1), (-1, 1), (1, -1)]
# The provider takes no less.
LEAST_BY_LINK = 50


def seats_of(booking):
    return [f"A{number}" for number in booking.lines.values_list("seat__number", flat=True)]


class SeasonWithInvoices(Season):
    def __init__(self, shows, code, seen):
        super().__init__(shows, code, seen)
        self.books = BooksWithInvoices(row_of_credit)
        # Pay links that have been paid. The site has not heard of them.
        self.links = []

    def under_way(self):
        return super().under_way() + len(self.links)

    @initialize(way=st.sampled_from(WAYS_TO_PAY), coded=st.booleans())
    def open_the_season(self, way, coded):
        super().open_the_season(way, coded)
        self.sell_on_invoice(2, 2, coded, withhold=not coded, more=coded)
        self.import_tickets(3, 1800)

    @rule(
        first=any_one,
        shows=st.integers(1, 2),
        coded=st.booleans(),
        withhold=st.booleans(),
        more=st.booleans(),
        card=st.none() | any_one,
    )
    def sell_on_invoice(self, first, shows, coded, withhold, more, card=None):
        wanted = dict.fromkeys(pick(self.books.running, first + step) for step in range(shows))
        card, sales = None if card is None else pick(self.books.cards, card), []
        for show in (show for show in wanted if len(self.books.free(show)) >= 2 + more):
            left = card.balance - sum(each.gift for each in sales) if card else 0
            booking = steps.hold_at_counter(self.shows[show], *self.books.free(show)[:2])
            booking = steps.add(booking, code=coded and self.code, card=left and card.row)
            if more:
                invoice_steps.change_numbers(booking, paying=1)
                self.seen.add("more before the sale")
            seats, price = seats_of(booking), usual_price(show, coded)
            assert len(seats) == 2 + more
            sales.append(sale := self.books.hold(booking, show, seats, price, coded=coded, card=card))
            sale.gift = min(sale.worth, left)
        rows = [sale.row for sale in sales]
        if any(sale.due for sale in sales):
            billing = invoice_steps.on_invoice(*rows, withhold=withhold)
            assert invoice_steps.on_invoice(*rows) == billing
            self.confirm(sales, Payment.objects.get(order=billing.order_id, method="invoice"), "invoice")
            self.books.open_account(billing, billing.order_id, withheld=bool(withhold))
            self.seen.add("on invoice")
        elif sales:
            with pytest.raises(Refused, match="nothing to invoice"):
                invoice_steps.on_invoice(*rows)
            self.sell(sales, "cash")
            self.seen.add("nothing to invoice")

    @rule(to=any_one, price=st.sampled_from([1800, 2500, 4400]))
    def import_tickets(self, to, price):
        show, order = pick(self.books.running, to), steps.nonce()
        # An import brings no money for a seller.
        if not (
            seats := [seat for seat in self.books.free(show) if (show, seat) not in self.books.listed()][:2]
        ):
            return
        runs = [invoice_steps.import_order(self.shows[show], *seats, price=price, order=order) for _ in "12"]
        assert runs == [len(seats), 0]
        sale = self.books.hold(Booking.objects.latest("id"), show, seats, price)
        self.confirm([sale], sale.row.payments.get(), "previous")
        self.seen.add("imported")

    @rule(to=any_one, coded=st.booleans())
    def sell_as_agent(self, to, coded):
        show = pick(self.books.running, to)
        if seats := self.books.free(show)[:2]:
            booking = hold_seats(self.shows[show], *seats, buyer=invoice_steps.new_agent())
            booking = steps.add(booking, code=coded and self.code)
            sale = self.books.hold(booking, show, seats, usual_price(show, coded), coded=coded)
            payment, again = (invoice_steps.sell_as_agent(booking, is_repeat) for is_repeat in (False, True))
            assert again == payment
            self.confirm([sale], payment, "agent")
            self.seen.add("sold by an agent")

    @rule(amount=st.sampled_from([1200, 6000]))
    def import_card(self, amount):
        self.books.cards.append(Card(invoice_steps.import_card(amount), amount))
        self.seen.add("card imported")

    @precondition(lambda self: self.books.in_debt())
    @rule(
        which=any_one,
        how_much=st.sampled_from(["part", "all", "more", "slip"]),
        method=st.sampled_from(["transfer", "transfer", "cash", "terminal"]),
    )
    def pay_invoice(self, which, how_much, method):
        account = pick(self.books.in_debt(), which)
        owed = self.books.owed(account.order)
        amount = {"part": min(owed, 1700), "all": owed}.get(how_much, owed + 500)
        form = {"nonce": steps.nonce(), "may_overpay": how_much == "more"}
        if how_much == "slip":
            with pytest.raises(Refused, match="is owed"):
                invoice_steps.pay(account.row, amount, method, **form)
            self.seen.add("too much refused")
            return
        payment, again = (invoice_steps.pay(account.row, amount, method, **form) for _ in "12")
        assert again == payment
        self.books.pay(payment, account.order, method, amount)
        self.seen.add("paid too much" if amount > owed else f"paid in {how_much}")

    @precondition(lambda self: self.books.in_debt())
    @rule(which=any_one, heard=st.booleans())
    def pay_link(self, which, heard):
        account = pick(self.books.in_debt(), which)
        if (owed := self.books.owed(account.order)) >= LEAST_BY_LINK:
            payment, bill = invoice_steps.pay_by_link(account.row, owed), self.books.bill_for(account.order)
            self.links.append((payment, bill))
            if heard:
                self.hear_of_link(-1)

    @precondition(lambda self: self.links)
    @rule(which=any_one)
    def hear_of_link(self, which):
        payment, bill = self.links.pop(which % len(self.links))
        come_back(payment)
        is_late = bill.amount > self.books.owed(bill.order)
        self.seen.add("link paid twice" if bill.is_paid else "link paid late" if is_late else "link paid")
        self.books.pay_bill(payment, bill)

    @precondition(lambda self: any(map(self.books.paid, self.books.accounts)))
    @rule(which=any_one, amount=st.sampled_from([600, 100_000]))
    def take_payment_back(self, which, amount):
        instalment = pick([each for order in self.books.accounts for each in self.books.paid(order)], which)
        ((pot, held),) = self.books.held_by(instalment).items()
        invoice_steps.refund_item(Item.objects.filter(entries__payment=pot.row)[0], min(amount, held))
        self.books.refund(instalment, min(amount, held), by_staff=True)
        self.seen.add("taken back")

    @precondition(lambda self: self.books.on_invoice())
    @rule(which=any_one, change=st.integers(0, len(CHANGES) - 1))
    def change_numbers(self, which, change):
        books, (paying, free) = self.books, CHANGES[change]
        sale = pick(books.on_invoice(), which)
        payers, guests = books.party(sale, free=False), books.party(sale, free=True)
        after = (len(payers) + paying, len(guests) + free)
        if min(after) < 0:
            return
        going, new = books.leaving(sale, -paying, free=False) | books.leaving(sale, -free, free=True), None
        is_refused = not sum(after) or paying + free > len(books.free(sale.show))
        is_refused |= len(going) < -min(paying, free, 0)
        is_refused |= any(seat not in books.unlisted(owner) for seat, owner in (payers | guests).items())
        with pytest.raises(Refused) if is_refused else nullcontext():
            invoice_steps.change_numbers(sale.row, paying=paying, free=free)
        if is_refused:
            return
        if coming := max(paying, free, 0):
            # Which seats they get is no matter of money.
            seats = seats_of(booking := Booking.objects.latest("id"))
            assert len(seats) == coming
            price = 0 if free > 0 else books.price_of_one_more(sale)
            new = books.hold(booking, sale.show, seats, price, comp=free > 0)
            self.resell("party", [(sale.show, seat) for seat in seats])
        books.change_party(sale.order, going, new, new and new.row.payments.first())
        self.seen.add("free place" if free else "party grew" if paying > 0 else "party shrank")

    @precondition(lambda self: self.books.sold())
    @rule(which=any_one)
    def ask_for_invoice(self, which):
        sale = pick(self.books.sold(), which)
        if account := self.books.accounts.get(sale.order):
            assert invoice_steps.ask_for_invoice(sale.row) == account.row
        elif self.books.may_have_invoice(sale.order):
            self.books.open_account(invoice_steps.ask_for_invoice(sale.row), sale.order)
            self.seen.add("invoice asked for")
        else:
            with pytest.raises(Refused):
                invoice_steps.ask_for_invoice(sale.row)
            self.seen.add("invoice refused")

    @rule()
    def sweep_invoices(self):
        before = [(each, each.written[0], each.withheld) for each in self.books.accounts.values()]
        documents.update_invoices()
        self.books.sweep()
        self.seen |= {"credit note" for each, total, _withheld in before if each.written[0] < total}
        self.seen |= {"tickets released" for each, _total, withheld in before if withheld > each.withheld}

    @invariant()
    def the_tables_match_the_model(self):
        super().the_tables_match_the_model()
        books, totals, on_account, unpaid = self.books, Counter(), Counter(), Counter()
        invoices = list(debts.with_open_amounts(Invoice.objects.select_related("billing")))
        assert [each.serial for each in invoices] == list(range(1, len(invoices) + 1))
        for invoice in invoices:
            totals[invoice.billing.order_id] += invoice.total_minor
            on_account[invoice.billing.order_id] += invoice.on_account_minor
            unpaid[invoice.billing.order_id] += invoice.open_minor if invoice.due_on else 0
        assert {order: (totals[order], on_account[order]) for order in totals} == {
            order: account.written for order, account in books.accounts.items()
        }
        for order in books.accounts:
            assert ledger.owed_minor(order) == unpaid[order] == books.owed(order)
        waiting = Booking.objects.filter(status="confirmed", is_withheld=True).values_list("id", flat=True)
        withheld = {order for order, account in books.accounts.items() if account.withheld}
        assert {*waiting} == {sale.row.id for sale in books.sold() if sale.order in withheld}

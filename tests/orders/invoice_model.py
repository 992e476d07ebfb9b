"""What is owed to the venue, on top of money_model.py. It too imports nothing of the site's."""

from collections import Counter
from dataclasses import dataclass

from tests.orders.money_model import PRICES, SEATS, Books, first_of


@dataclass(eq=False)
class Account:
    """An order that has an invoice."""

    row: object
    order: int
    withheld: bool = False
    # What its documents come to, and how much of that was bought on invoice.
    written: tuple = (0, 0)


@dataclass(eq=False)
class Bill:
    """What the pay link asks for. Only the first payment of it counts."""

    order: int
    amount: int
    is_paid: bool = False


@dataclass(eq=False)
class Instalment:
    """Money for an account. In a pot it stands where a sale would."""

    order: int
    worth: int
    number: int
    fees: int = 0


class BooksWithInvoices(Books):
    def __init__(self, row_of_credit):
        super().__init__(row_of_credit)
        self.accounts, self.bills, self.instalments = {}, [], []

    def pots_of(self, order):
        return [pot for pot in self.pots if pot.order == order]

    def bought_on_invoice(self, order):
        return sum(pot.kept.total() for pot in self.pots_of(order) if pot.method == "invoice")

    def paid(self, order):
        """By instalment, the one that came last first."""
        theirs = [each for each in reversed(self.instalments) if each.order == order]
        return +Counter({each: self.held_by(each).total() for each in theirs})

    def owed(self, order):
        return self.bought_on_invoice(order) - self.paid(order).total()

    def kept(self, order):
        return sum(self.held_by(sale).total() for sale in self.sales if sale.order == order)

    def in_debt(self):
        return [account for order, account in self.accounts.items() if self.owed(order) > 0]

    def on_invoice(self):
        orders = {pot.order for pot in self.pots if pot.method == "invoice"}
        return [sale for sale in self.sold() if sale.order in orders]

    def may_have_invoice(self, order):
        return self.kept(order) > 0 and all(pot.method != "previous" for pot in self.pots_of(order))

    def open_account(self, row, order, *, withheld=False):
        self.accounts[order] = Account(row, order, withheld)
        self.write(order)

    def write(self, order):
        self.accounts[order].written = (self.kept(order), self.bought_on_invoice(order))

    def sweep(self):
        for order, account in self.accounts.items():
            self.write(order)
            account.withheld = account.withheld and self.owed(order) > 0

    def bill_for(self, order):
        wanted = (order, self.owed(order), False)
        if not (same := [each for each in self.bills if (each.order, each.amount, each.is_paid) == wanted]):
            self.bills.append(Bill(*wanted))
        return (same or self.bills)[-1]

    def instalment(self, order, amount):
        self.instalments.append(instalment := Instalment(order, amount, len(self.instalments)))
        return instalment

    def pay(self, row, order, method, amount):
        self.receive(row, order, method, {self.instalment(order, amount): amount})
        self.return_overpayment(order)

    def pay_bill(self, row, bill):
        if bill.is_paid:
            self.turn_away(row, bill.order, {self.instalment(bill.order, bill.amount): bill.amount})
        else:
            self.pay(row, bill.order, "online", bill.amount)
        bill.is_paid = True

    def return_overpayment(self, order):
        for instalment, amount in first_of(self.paid(order), max(0, -self.owed(order))).items():
            super().refund(instalment, amount, by_staff=False)

    def refund(self, sale, amount, **how):
        paid = super().refund(sale, amount, **how)
        self.return_overpayment(sale.order)
        return paid

    def is_withheld(self, sale):
        return sale.order in self.accounts and self.accounts[sale.order].withheld

    def win_dispute(self, pot):
        super().win_dispute(pot)
        self.return_overpayment(pot.order)

    def party(self, sale, *, free):
        """Its order's seats of one kind in its show, in the row's order, each with its sale."""
        theirs = [each for each in self.sold() if (each.order, each.show) == (sale.order, sale.show)]
        sales = {seat: each for each in theirs if each.comp == free for seat in each.seats}
        return {seat: sales[seat] for seat in SEATS if seat in sales}

    def price_of_one_more(self, sale):
        return next((each.price for each in self.party(sale, free=False).values()), PRICES[sale.show])

    def leaving(self, sale, count, *, free):
        """The dearest go first, and of those the last in the row. Whoever is inside stays."""
        outside = [
            (seat, each) for seat, each in self.party(sale, free=free).items() if seat not in each.used
        ]
        in_turn = sorted(outside, key=lambda pair: pair[1].price)
        return dict(in_turn[::-1][: max(0, count)])

    def change_party(self, order, going, new, payment):
        """What the newcomers cost is set against what comes off, before anything goes back."""
        for sale in sorted(set(going.values()), key=lambda each: each.number):
            seats = [seat for seat in going if going[seat] is sale]
            super().refund(sale, self.due_back(sale, seats), by_staff=False)
            self.give_up(sale, seats)
        if new:
            self.receive(payment, order, "invoice", {new: new.worth})
            self.confirm(new, order)
        self.return_overpayment(order)
        self.write(order)

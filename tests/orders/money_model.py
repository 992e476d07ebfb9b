"""Who is owed what, in plain Python. It imports nothing of the site's, so that it cannot share a mistake.

A `row` is the site's own record of the same thing. The model only carries it.
"""

from collections import Counter
from dataclasses import dataclass, field

REFUND_ORDER = ["gift", "invoice", "online", "terminal", "cash", "transfer", "previous", "agent"]
OPEN, LOST, WON = "needs_response", "lost", "won"
PRICES, SEATS, PERCENT_OFF = [2500, 4000, 3300, 2500], [f"A{number}" for number in range(1, 13)], 10
# For each show. The last is often more than a booking has left.
RESALE_PERCENTS = [10, 15, 0, 60]


def usual_price(show, coded):
    return PRICES[show] * (100 - PERCENT_OFF * coded) // 100


def price_after_moving(paid, *, usual_before, usual_now):
    """The usual prices are after any code. What staff let off is let off again, but is never paid out."""
    if usual_now >= usual_before:
        return usual_now - max(0, usual_before - paid)
    return min(paid, usual_now)


def first_of(amounts, total):
    """That much of the amounts, from the front."""
    taken = Counter()
    for key, amount in amounts.items():
        taken[key] = min(amount, total - taken.total())
    return +taken


def newest_first(amounts):
    return dict(sorted(amounts.items(), key=lambda pair: -pair[0].number))


@dataclass(eq=False)
class Card:
    row: object
    balance: int


@dataclass(eq=False)
class Sale:
    """A booking. `seats` are those that it has or wants, and each costs `price`."""

    row: object
    number: int
    show: int
    seats: list
    price: int
    coded: bool = False
    comp: bool = False
    card: Card | None = None
    gift: int = 0
    state: str = "held"
    order: int | None = None
    # The seats whose tickets have been scanned.
    used: set = field(default_factory=set)
    # What its resales have left with the venue, and given as credit.
    fees: int = 0
    credit: Card | None = None

    @property
    def worth(self):
        return self.price * len(self.seats)

    @property
    def due(self):
        return self.worth - self.gift

    def price_in(self, show):
        # The previous system's price stands within its own show.
        if self.row.channel == "import" and show == self.show:
            return self.price
        before, now = usual_price(self.show, self.coded), usual_price(show, self.coded)
        return 0 if self.comp else price_after_moving(self.price, usual_before=before, usual_now=now)


@dataclass(eq=False)
class Listing:
    row: object
    sale: Sale
    seat: str
    fee: int
    as_credit: bool
    state: str = "listed"
    # Once it is sold: what the seller got, by the method that it had come by or as "credit".
    paid: Counter = field(default_factory=Counter)


@dataclass(eq=False)
class Debt:
    """A refund that has not reached the buyer: "owed", "failed" or "to_collect"."""

    shares: Counter
    state: str = "owed"


@dataclass(eq=False)
class Pot:
    """The money of one payment."""

    row: object
    order: int
    method: str
    amount: int
    card: Card | None = None
    # By sale.
    kept: Counter = field(default_factory=Counter)
    debts: list = field(default_factory=list)
    sent: int = 0
    by_hand: int = 0
    credited: int = 0
    dispute: str = ""
    # What a lost dispute took of the money that was kept, and paid of the money that was owed.
    bank_took: Counter = field(default_factory=Counter)
    bank_paid: Counter = field(default_factory=Counter)

    @property
    def owed(self):
        return sum(debt.shares.total() for debt in self.debts)

    @property
    def gone(self):
        """Without anyone's hands."""
        return self.sent + (self.amount if self.dispute == LOST else 0)

    @property
    def overpaid(self):
        return max(0, self.gone + self.by_hand + self.credited - self.amount)

    @property
    def stuck(self):
        return [debt for debt in self.debts if debt.state != "owed"]


class Books:
    def __init__(self, row_of_credit):
        """`row_of_credit` finds the card that the site has made for a sale's credit."""
        self.sales, self.pots, self.cards, self.listings = [], [], [], []
        self.row_of_credit = row_of_credit
        # Shows and seats of those who were refunded once inside.
        self.kept_off = set()
        # What gift cards at the counter add to `totals`.
        self.counter = Counter()
        self.running = list(range(len(PRICES)))

    def sold(self):
        return [sale for sale in self.sales if sale.state == "confirmed"]

    def listed(self):
        """By show and seat, in the order of listing."""
        return {(each.sale.show, each.seat): each for each in self.listings if each.state == "listed"}

    def unlisted(self, sale):
        return [seat for seat in sale.seats if (sale.show, seat) not in self.listed()]

    def free(self, show):
        """With those that are listed."""
        taken = {seat for sale in self.sold() if sale.show == show for seat in self.unlisted(sale)}
        taken |= {seat for where, seat in self.kept_off if where == show}
        return [seat for seat in SEATS if seat not in taken and show in self.running]

    def online(self, *disputes):
        return [pot for pot in self.pots if pot.method == "online" and pot.dispute in disputes]

    def refundable(self):
        """At the provider."""
        return [pot for pot in self.online("", WON) if pot.sent < pot.amount]

    def held_at_provider(self):
        return sum(
            pot.amount * (pot.dispute in ("", WON)) - pot.sent for pot in self.online("", WON, OPEN, LOST)
        )

    def hold(self, row, show, seats, price, **more):
        self.sales.append(sale := Sale(row, len(self.sales), show, seats, price, **more))
        return sale

    def held_by(self, sale):
        """In the order that it goes back."""
        pots = [pot for method in REFUND_ORDER for pot in reversed(self.pots) if pot.method == method]
        return Counter({pot: pot.kept[sale] for pot in pots if pot.kept[sale]})

    def apart_from_fees(self, sale):
        return max(0, self.held_by(sale).total() - sale.fees)

    def receive(self, row, order, method, shares, card=None):
        if shares := +Counter(shares):
            self.pots.append(Pot(row, order, method, shares.total(), card, kept=shares))

    def confirm(self, sale, order):
        sale.state, sale.order = "confirmed", order
        if sale.gift:
            sale.card.balance -= sale.gift
            self.receive(None, order, "gift", {sale: sale.gift}, sale.card)

    def turn_away(self, row, order, shares):
        """Money that bought nothing."""
        self.pots.append(Pot(row, order, "online", sum(shares.values()), debts=[Debt(+Counter(shares))]))

    def can_have_again(self, sales):
        return all({*sale.seats} <= {*self.free(sale.show)} for sale in sales) and all(
            sum(sale.gift for sale in sales if sale.card is card) <= card.balance for card in self.cards
        )

    def refund(self, sale, amount, *, by_staff, as_credit=False):
        paid = Counter()
        for pot, share in first_of(self.held_by(sale), amount).items():
            pot.kept[sale] -= share
            is_credit = as_credit and pot.method not in ("gift", "invoice") and pot.dispute != OPEN
            paid["credit" if is_credit else pot.method] += share
            if is_credit:
                self.credit_card(sale).balance += share
                pot.credited += share
            elif pot.method == "gift":
                pot.card.balance += share
                pot.sent += share
            elif pot.method == "invoice":
                pot.sent += share
            elif pot.method == "online":
                pot.debts.append(Debt(Counter({sale: share})))
            elif by_staff and pot.method not in ("previous", "agent"):
                pot.by_hand += share
            else:
                pot.debts.append(Debt(Counter({sale: share}), "to_collect"))
        return paid

    def credit_card(self, sale):
        if not sale.credit:
            sale.credit = Card(self.row_of_credit(sale), 0)
            self.cards.append(sale.credit)
        return sale.credit

    def list_seat(self, row, sale, seat, *, as_credit):
        fee = (sale.price * RESALE_PERCENTS[sale.show] + 50) // 100
        self.listings.append(Listing(row, sale, seat, fee, as_credit))

    def admit(self, listing):
        listing.state = "withdrawn"
        listing.sale.used.add(listing.seat)

    def resell(self, places):
        """Before these shows and seats get new tickets. Returns the listings that are sold."""
        sold = [listing for place, listing in self.listed().items() if place in places]
        for listing in sorted(sold, key=lambda each: each.sale.number):
            sale, listing.state = listing.sale, "sold"
            proceeds = self.due_back(sale, [listing.seat])
            listing.fee = min(listing.fee, proceeds)
            sale.fees += listing.fee
            amount = proceeds - listing.fee
            listing.paid = self.refund(sale, amount, by_staff=False, as_credit=listing.as_credit)
            self.give_up(sale, [listing.seat])
        return sold

    def reseat(self, sale, going, coming):
        sale.seats = [seat for seat in sale.seats if seat not in going] + coming
        sale.used = {dict(zip(going, coming, strict=True)).get(seat, seat) for seat in sale.used}

    def give_up(self, sale, seats):
        for listing in self.listed().values():
            if listing.sale is sale and listing.seat in seats:
                listing.state = "withdrawn"
        self.kept_off |= {(sale.show, seat) for seat in sale.used & {*seats}}
        sale.seats, sale.used = [seat for seat in sale.seats if seat not in seats], sale.used - {*seats}
        if not sale.seats:
            sale.state = "cancelled"

    def only_staff_cancel(self, sale):
        """Someone is inside, or its party would be left with free places."""
        party = [each for each in self.sold() if (each.order, each.show) == (sale.order, sale.show)]
        return sale.used or any(each.comp for each in party if each is not sale)

    def due_back(self, sale, seats):
        return min(sale.price * len(seats), self.apart_from_fees(sale))

    def refund_seats(self, sale, seats, *, by_staff):
        self.refund(sale, self.due_back(sale, seats), by_staff=by_staff)
        self.give_up(sale, seats)

    def cancel_show(self, show):
        self.running.remove(show)
        for sale in [sale for sale in self.sold() if sale.show == show]:
            self.refund_seats(sale, sale.seats, by_staff=False)

    def exchange(self, old, seats, new):
        """The caller receives the difference, if the new tickets are dearer."""
        worth = old.price * len(seats)
        self.refund(old, min(max(0, worth - new.worth), self.apart_from_fees(old)), by_staff=True)
        held = first_of(self.held_by(old), self.apart_from_fees(old))
        # What a bank has taken follows the tickets too, in case it comes back.
        purses = [pot.kept for pot in held] + [pot.bank_took for pot in self.pots]
        shares = dict(enumerate([*held.values(), *(pot.bank_took[old] for pot in self.pots)]))
        for index, share in first_of(shares, min(worth, new.worth)).items():
            purses[index].update({old: -share, new: share})
        self.give_up(old, seats)
        self.confirm(new, old.order)

    def send_refunds(self, *, refused):
        for pot in (pot for pot in self.pots if pot.dispute != OPEN):
            for debt in [debt for debt in pot.debts if debt.state == "owed"]:
                if refused:
                    debt.state = "failed"
                else:
                    pot.debts.remove(debt)
                    pot.sent += debt.shares.total()

    def pay_by_hand(self, pot, debt):
        pot.debts.remove(debt)
        pot.by_hand += debt.shares.total()

    def retry(self, pot, debt):
        pot.debts.remove(debt)
        pot.debts.append(Debt(debt.shares))

    def refund_in_dashboard(self, pot, amount):
        """It pays a failed refund of its amount, or the unsent refunds that leave it no room."""
        pot.sent += amount
        if same := [debt for debt in pot.debts if (debt.state, debt.shares.total()) == ("failed", amount)]:
            pot.debts.remove(same[-1])
            return
        replaced = Counter()
        while pot.debts and pot.kept.total() + replaced.total() < amount:
            replaced.update(newest_first(pot.debts.pop().shares))
        pot.kept -= first_of(newest_first(pot.kept), amount - replaced.total())
        if replaced.total() > amount:
            pot.debts.append(Debt(first_of(replaced, replaced.total() - amount)))

    def lose_dispute(self, pot):
        """The sandbox's disputes are of the whole payment."""
        pot.bank_took, pot.bank_paid = +pot.kept, sum((debt.shares for debt in pot.debts), Counter())
        pot.dispute, pot.kept, pot.debts = LOST, Counter(), []

    def win_dispute(self, pot):
        """After a loss, what the bank had paid is owed again, and so is the money of tickets gone since."""
        for debt in pot.stuck:
            self.retry(pot, debt)
        owed = pot.bank_paid
        for sale, amount in pot.bank_took.items():
            pot.kept[sale] = min(amount, sale.worth + sale.fees - self.held_by(sale).total())
            owed[sale] += amount - pot.kept[sale]
        if +owed:
            pot.debts.append(Debt(+owed))
        pot.dispute, pot.bank_took, pot.bank_paid = WON, Counter(), Counter()

    def sell_card(self, row, order, method, amount):
        self.cards.append(Card(row, amount))
        self.counter[order, method, "kept"] += amount

    def pay_card_out(self, card, order, method, amount):
        card.balance -= amount
        self.counter[order, method, "by_hand"] += amount

    def totals(self):
        """By order, method and where the money is."""
        totals = self.counter.copy()
        for pot in self.pots:
            states = [("kept", pot.kept.total()), ("succeeded", pot.gone), ("by_hand", pot.by_hand)]
            states += [("overpaid", pot.overpaid), *((debt.state, debt.shares.total()) for debt in pot.debts)]
            for state, amount in states:
                totals[pot.order, pot.method, state] += amount
            totals[pot.order, "gift", "succeeded"] += pot.credited
        return +totals

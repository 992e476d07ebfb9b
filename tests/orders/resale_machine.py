"""The season of invoice_machine.py with resale as well.

The steps here list tickets and take them off sale. Every other step then meets listed and resold ones: a
buyer takes the first free seats, and listed seats are mostly the first.
"""

import pytest
from hypothesis import strategies as st
from hypothesis.stateful import initialize, invariant, precondition, rule

from bookings.errors import Refused
from bookings.models import Place, Resale
from tests.door.door_steps import scan
from tests.helpers import come_back, fresh, hold_seats
from tests.orders.invoice_machine import SeasonWithInvoices
from tests.orders.money_machine import WAYS_TO_PAY, any_one, pick
from tests.orders.money_model import PRICES, REFUND_ORDER
from tests.resale.steps import list_tickets, withdraw

ROUTES = [
    "online",
    "late payment",
    "cash",
    "terminal",
    "comp",
    "invoice",
    "move",
    "exchange",
    "party",
    "agent",
]
MEANWHILE = ["withdraw", "scan", "refund", "nothing"]
RESALE_KINDS = {
    *(f"resold by {route}" for route in ROUTES),
    *(f"seller paid {way}" for way in [*REFUND_ORDER, "credit", "nothing"] if way != "transfer"),
    *(f"{what} while held" for what in MEANWHILE),
    *("listed", "withdrawn", "scanned", "fee returned", "sold and not withdrawn"),
    *("used and not listed", "unpaid and not listed", "listed and not exchanged", "used and not exchanged"),
}


class SeasonWithResales(SeasonWithInvoices):
    @initialize(way=st.sampled_from(WAYS_TO_PAY), coded=st.booleans())
    def open_the_season(self, way, coded):
        """Gift, online and imported money is on offer from the first step on."""
        super().open_the_season(way, coded)
        for which, whole, as_credit in ((0, True, coded), (1, False, not coded), (-1, False, coded)):
            self.list_tickets(which, whole, as_credit)

    def listing(self, which):
        return pick(list(self.books.listed().values()), which)

    @precondition(lambda self: any(map(self.books.unlisted, self.books.sold())))
    @rule(which=any_one, whole=st.booleans(), as_credit=st.booleans())
    def list_tickets(self, which, whole, as_credit):
        sale = pick(self.books.sold(), which)
        seats = self.books.unlisted(sale)[: None if whole else 1]
        if not (tickets := self.tickets(sale, seats)):
            return
        if why := "unpaid" if self.books.is_withheld(sale) else "used" if sale.used & {*seats} else "":
            with pytest.raises(Refused, match="invoice is paid" if why == "unpaid" else "has been used"):
                list_tickets(sale.row, tickets)
            self.seen.add(f"{why} and not listed")
            return
        seat_of = {ticket.id: f"A{ticket.place.seat.number}" for ticket in tickets}
        for row in list_tickets(sale.row, tickets, as_credit=bool(as_credit)):
            self.books.list_seat(row, sale, seat_of[row.ticket_id], as_credit=as_credit)
        self.seen.add("listed")

    @precondition(lambda self: self.books.listings)
    @rule(which=any_one)
    def withdraw(self, which):
        """From any form that the seller has ever had."""
        listing = pick(self.books.listings, which)
        if listing.state == "sold":
            with pytest.raises(Refused, match="resold"):
                withdraw(listing.row)
            self.seen.add("sold and not withdrawn")
        else:
            withdraw(listing.row)
            listing.state = "withdrawn"
            self.seen.add("withdrawn")

    @precondition(lambda self: self.books.listed())
    @rule(which=any_one)
    def scan_listed(self, which):
        listing = self.listing(which)
        assert scan(self.shows[listing.sale.show], listing.row.ticket).outcome == "admitted"
        self.books.admit(listing)
        self.seen.add("scanned")

    @precondition(lambda self: self.books.listed())
    @rule(which=any_one, meanwhile=st.sampled_from(MEANWHILE))
    def buy_listed(self, which, meanwhile):
        """The seller acts after the buyer has paid, and before the site hears of that."""
        listing = self.listing(which)
        show, seats = listing.sale.show, [listing.seat]
        sale = self.books.hold(hold_seats(self.shows[show], *seats), show, seats, PRICES[show])
        payment = self.open_page([sale])
        if meanwhile == "withdraw":
            with pytest.raises(Refused, match="Someone is holding"):
                withdraw(listing.row)
        elif meanwhile == "refund":
            self.refund_seats(listing.sale, seats, "ticket", by_staff=True)
        elif meanwhile == "scan":
            self.scan_listed(which)
            sale.state = "released"
        come_back(payment)
        if sale.state == "released":
            self.turn_away(fresh(payment), [sale])
        else:
            self.confirm([sale], payment, "online")
        self.seen.add(f"{meanwhile} while held")

    @precondition(lambda self: any(sale.fees for sale in self.books.sales))
    @rule(which=any_one, by_staff=st.booleans())
    def return_fees(self, which, by_staff):
        """Also of a booking that has no ticket left."""
        sale = pick([sale for sale in self.books.sales if sale.fees], which)
        self.refund_amount(sale, sale.fees, by_staff)
        self.seen.add("fee returned")

    @invariant()
    def the_tables_match_the_model(self):
        super().the_tables_match_the_model()
        books = self.books
        assert list(Resale.objects.values_list("id", "status", "fee_minor", "owed_minor")) == [
            (each.row.id, each.state, each.fee, each.paid.total()) for each in books.listings
        ]
        numbers = {self.shows[show].id: show for show in books.running}
        free = Place.objects.filter(show__in=numbers, status="free").values_list("show", "seat__number")
        assert {(numbers[show_id], f"A{number}") for show_id, number in free} == {
            (show, seat) for show in books.running for seat in books.free(show)
        }

"""A season's buyer who calls the rules that the pages call. After a crash they do the same again."""

import random
from contextlib import suppress
from functools import partial

from bookings.door import scans
from bookings.errors import Busy, Refused
from bookings.inventory import releases
from bookings.inventory.availability import get_availability
from bookings.inventory.catalog import get_catalog
from bookings.models import Payment, Ticket
from bookings.onsale import requests
from bookings.orders import baskets, items, resales
from bookings.orders.choices import Asked
from bookings.orders.new_bookings import Buyer
from bookings.payments import sandbox
from bookings.payments.pay_pages import start_payment
from bookings.payments.reconciler import buyer_returned
from bookings.tickets.wallets import with_places
from tests.orders import amending
from ticketing.rehearsal import history
from ticketing.rehearsal.buyers import DOUBLE_CLICKS, FATES
from ticketing.rehearsal.history import Agreed, DoubleClick, MayEnd, Scanned, Shown, Told
from ticketing.rehearsal.season import bill

# The rest want the front or nothing, so they meet there all season, and get what comes back.
TAKE_ANY_PLACE = 0.055
FRONT_SEATS = 60
# A browser that has booked before is not turned away from memory, so these lose in the database.
HAVE_BOOKED_BEFORE = 0.1
LARGEST_PARTY = 4


class Visit:
    def __init__(self, on_sale, history, staff_id, seed, number, *, is_repeat):
        self.bill, self.history, self.staff_id, self.number = on_sale, history, staff_id, number
        self.random = random.Random(f"{seed}:{number}")
        self.id, self.party = self.token(), self.random.randint(1, LARGEST_PARTY)
        self.is_returning = self.does(HAVE_BOOKED_BEFORE) or is_repeat
        self.takes_any = self.does(TAKE_ANY_PLACE)

    def token(self):
        return self.random.randbytes(16).hex()

    def does(self, share):
        return self.random.random() < share

    def one_of(self, weights):
        return self.random.choices(list(weights), list(weights.values()))[0]

    def run(self):
        errand = self.one_of(bill.ERRANDS)
        slugs = self.random.sample(self.bill.slugs, 2 if errand == "basket" else 1)
        held = [self.hold(slug) for slug in ([self.bill.series_slug] if errand == "season ticket" else slugs)]
        if any(held):
            self.add_to_basket([each for each in held if each])
            self.decide(baskets.of_buyer(self.id))

    def hold(self, slug):
        catalog, buyer = get_catalog(slug), Buyer(self.id, self.token(), ip_hash=self.id)
        ask, wish = self.wish(catalog)
        seats = wish.get("place_ids", [])
        self.history.note(history.Asked(self.id, slug, len(seats) or self.party, seats))
        try:
            booking = ask(catalog=catalog, buyer=buyer, returning=self.is_returning, **wish)
        except Refused:
            return None
        if self.does(DOUBLE_CLICKS):
            with suppress(Refused):
                again = ask(catalog=catalog, buyer=buyer, returning=True, **wish)
                self.history.note(DoubleClick(booking.token, again.token))
        return booking

    def wish(self, catalog):
        way = self.one_of({"map": 4, "best": 4, "standing": 2}) if self.takes_any else "front"
        if way in ("best", "standing"):
            is_standing = way == "standing"
            zones = tuple(zone.id for zone in catalog.zones.values() if zone.is_standing == is_standing)
            return requests.ask_for_quantity, {"asked": Asked(zones, {None: self.party}, is_standing)}
        free = get_availability(catalog.show.id).free_seats if way == "map" else ()
        seats = sorted(free) or list(catalog.hall.seats)[:FRONT_SEATS]
        start = int(len(seats) * self.random.random() ** 3)
        return requests.ask_for_seats, {"place_ids": seats[start : start + self.party]}

    def add_to_basket(self, held):
        if self.does(bill.ADD_EXTRAS):
            with suppress(Refused):
                amending.set_extras(booking=held[0], quantities={self.bill.extra_id: 1})
        if self.does(bill.BUY_A_GIFT_CARD):
            price = {"amount_minor": bill.GIFT_CARD_MINOR, "currency": held[0].currency}
            items.add_gift_card(buyer=self.id, nonce=self.token(), **price)
        card = self.random.choice(self.bill.gift_cards)
        for share, typed in ((bill.USE_A_CODE, self.bill.code), (bill.USE_A_GIFT_CARD, card)):
            if self.does(share):
                with suppress(Refused):
                    baskets.redeem(baskets.of_buyer(self.id), typed)
        if len(held) > 1:
            baskets.align_deadlines(baskets.of_buyer(self.id))

    def decide(self, basket):
        fate = self.one_of(FATES)
        if fate in ("released", "chooses again"):
            for booking in basket.bookings:
                releases.release(booking=booking)
        if fate in ("released", "chooses again", "walks away") or not basket.bookings:
            return
        if fate == "declined":
            self.pay(basket, "declined")
            basket = baskets.of_buyer(self.id)
        if basket.bookings:
            outcome = "paid" if fate in ("declined", "never returns") else fate
            self.pay(basket, outcome, returns=fate != "never returns")
            self.after_the_sale(basket)

    def pay(self, basket, outcome, *, returns=True):
        person = {"name": f"Buyer {self.number}", "email": f"buyer{self.number}@example.invalid"}
        seen = {each: each.revision for each in basket.things}
        press_pay = partial(start_payment, bookings=basket.bookings, items=basket.items, seen=seen, **person)
        try:
            address = press_pay()
        except Busy:
            address = press_pay()
        _root, page, key, _end = address.split("/")
        if page == "sandbox":
            self.history.note(Agreed(key, basket.due_minor))
            sandbox.decide(sandbox.sessions("key = %s", key)[0], outcome)
            if returns and outcome != "abandoned":
                buyer_returned(Payment.objects.get(key=key))

    def after_the_sale(self, basket):
        issued = Ticket.objects.filter(booking__in=basket.bookings, status=Ticket.Status.VALID)
        if not (tickets := list(with_places(issued).order_by("id"))):
            return
        bookings = {each.id: each for each in basket.bookings}
        for each in tickets:
            each.booking = bookings[each.booking_id]
        # Each night's own ticket, as a season card has the seat of whichever night staff have not moved.
        self.history.note(
            *(
                Shown(each.booking.token, each.door_code, each.booking.show.production.title, str(each.line))
                for each in tickets
            ),
            *(Told(token, "confirmed") for token in {each.booking.token for each in tickets}),
        )
        if self.does(bill.RESELL):
            self.resell(self.random.choice(tickets))
        if self.does(bill.GO_TO_THE_DOOR):
            ticket = self.random.choice(tickets)
            for door in ("North", "South"):
                self.scan(ticket.booking.show, ticket.door_code, door)

    def resell(self, ticket):
        self.history.note(MayEnd(ticket.id, "resale"))
        terms = {"as_credit": self.does(0.5), "fee_percent": bill.RESALE_FEE_PERCENT}
        resales.list_tickets(booking=ticket.booking, ticket_ids=[ticket.id], **terms)

    def scan(self, show, code, door):
        ticket_id, key = scans.ticket_with_code(code, show.id), f"{self.id}{door}"
        by = {"door": door, "key": key, "staff_id": self.staff_id}
        scan = scans.check_in(show_id=show.id, ticket_id=ticket_id, typed=code, **by)
        self.history.note(Scanned(key, show.production.title, code, scan.ticket_id, scan.outcome))

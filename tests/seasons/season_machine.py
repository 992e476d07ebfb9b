"""Baskets, series, renewals and gifts in any order, by few buyers who want the same few places."""

from collections import Counter
from contextlib import contextmanager

from django.db import transaction
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule

from bookings import tasks
from bookings.audit import run_audit
from bookings.errors import Busy, Refused
from bookings.inventory.cache import forget_all
from bookings.inventory.catalog import get_catalog
from bookings.models import Booking, GiftCard, Payment, Renewal, Ticket
from bookings.orders import baskets, cancellations, exchanges, items, refunds
from bookings.orders.choices import Choice
from bookings.orders.new_bookings import Buyer
from bookings.orders.seats import hold_choice
from bookings.seasons import fixtures, other_dates, renewals, subscribers
from bookings.views.basket import Source
from tests.helpers import come_back, fresh, new_buyer, pass_deadline, press
from tests.orders.money_machine import any_one, pick
from tests.orders.steps import clerk, nonce
from tests.seasons import season_tables as tables
from tests.seasons.steps import choose, offer_renewals, scan_code, start_paying_for

PLACES = [("A1",), ("A2",), ("A3",), ("A4",), ("A5",), ("A6",), ("A1", "A2"), ("A4", "A5"), (1,), (2,)]
SWEEPS = [
    *("expire_holds", "send_sandbox_news", "reconcile_payments", "offer_renewals", "give_fixtures"),
    *("refund_cancelled_shows", "send_refunds"),
]
KINDS = {
    *("season held", "pass held", "night held", "package earned", "package lost", "dropped"),
    *("card added", "donation added", "page for a basket", "page for one", "two pages", "nothing due"),
    *("bought", "bought late", "turned away", "page failed", "deadline passed", "swept", "night cancelled"),
    *("night refunded", "card refunded", "donation refunded", "season ended", "card spent", "fixture added"),
    *("fixture given", "moved", "exchanged", "exchange held", "code replaced", "offered", "other seats"),
    *("renewed", "declined"),
}

any_places = st.integers(0, len(PLACES) - 1)
# Most go straight on to pay, or there would be little to refund, move and renew.
then = st.sampled_from(["pay", "pay", "open", "wait"])


class Seasons(RuleBasedStateMachine):
    def __init__(self, programme, seen):
        super().__init__()
        self.on, self.seen, self.clerk = programme, seen, clerk()
        self.savepoint = transaction.savepoint()
        # A night that the last run cancelled is on sale again.
        forget_all()
        self.buyers, self.cancelled = [new_buyer() for _each in range(3)], set()
        self.checked, self.heard, self.donations_refunded_minor = set(), set(), 0

    def teardown(self):
        transaction.savepoint_rollback(self.savepoint)

    @contextmanager
    def unless_refused(self):
        before = tables.what_people_have()
        try:
            yield
        except Busy:
            # There is no one else to wait for.
            raise
        except Refused:
            assert tables.what_people_have() == before

    def basket(self, who):
        """As its page shows it."""
        source = Source(None, pick(self.buyers, who).id)
        had = {each.id: each.in_package for each in source.read().bookings}
        basket = source.tidied()
        for booking in basket.bookings:
            if booking.in_package != had[booking.id]:
                self.seen["package earned" if booking.in_package else "package lost"] += 1
        return basket

    def shoppers(self):
        return [who for who, buyer in enumerate(self.buyers) if baskets.of_buyer(buyer.id)]

    def hold(self, who, show, places, kind):
        catalog, buyer = get_catalog(show.slug), new_buyer(same_as=pick(self.buyers, who))
        with self.unless_refused():
            hold_choice(catalog=catalog, buyer=buyer, choice=choose(catalog, *PLACES[places]))
            self.seen[kind] += 1

    def check_out(self, basket, then, kind="page for a basket", email="ann@example.com"):
        if not basket or then == "wait":
            return
        page, earlier = None, tables.open_pages()
        with self.unless_refused():
            page = start_paying_for(basket, email=email)
            self.seen[kind] += bool(page)
            self.seen["nothing due"] += not basket.due_minor
        if page:
            assert page.asked_minor == basket.due_minor
            self.seen["two pages"] += any(each != page and each.order == page.order for each in earlier)
            if then == "pay":
                press(page)
                come_back(page)

    @initialize(places=any_places)
    def open_the_season(self, places):
        """So that there are a subscriber, a gift card and an offer to renew from the first step on."""
        self.add_item(0, "card", 9000, "wait")
        self.add_item(0, "donation", 1000, "wait")
        self.hold_season(0, places, "pay")
        self.offer(of_pass=False, swept=True)

    @rule(who=any_one, places=any_places, then=then)
    def hold_season(self, who, places, then):
        is_pass = isinstance(PLACES[places][0], int)
        series, kind = (self.on.standing_pass, "pass held") if is_pass else (self.on.season, "season held")
        self.hold(who, series, places, kind)
        self.check_out(self.basket(who), then)

    @rule(who=any_one, show=any_one, places=any_places, then=then)
    def hold_night(self, who, show, places, then):
        self.hold(who, pick(self.on.shows, show), places, "night held")
        self.check_out(self.basket(who), then)

    @rule(who=any_one, first=any_one, places=any_places, then=then | st.just("drop"))
    def hold_package(self, who, first, places, then):
        for number in (first, first + 1):
            self.hold(who, pick(self.on.nights, number), places, "night held")
        basket = self.basket(who)
        if then == "drop":
            self.drop_from(who, -1)
        else:
            self.check_out(basket, then)

    @rule(
        who=any_one,
        kind=st.sampled_from(["card", "donation"]),
        amount=st.sampled_from([1000, 9000]),
        then=then,
    )
    def add_item(self, who, kind, amount, then):
        about = {"buyer": pick(self.buyers, who).id, "nonce": nonce(), "amount_minor": amount}
        with self.unless_refused():
            if kind == "card":
                items.add_gift_card(currency="EUR", **about)
            else:
                items.add_donation(fund=self.on.fund, **about)
            self.seen[f"{kind} added"] += 1
        self.check_out(self.basket(who), then)

    def drop_from(self, who, which):
        if basket := self.basket(who):
            baskets.remove(basket, key := pick(list(basket.entries), which))
            assert key not in self.basket(who).entries
            self.seen["dropped"] += 1

    @precondition(shoppers)
    @rule(who=any_one, which=any_one)
    def drop(self, who, which):
        self.drop_from(pick(self.shoppers(), who), which)

    @precondition(shoppers)
    @rule(who=any_one, email=st.sampled_from(["ann@example.com", "bo@example.com"]))
    def start_basket(self, who, email):
        self.check_out(self.basket(pick(self.shoppers(), who)), "open", email=email)

    @precondition(lambda self: tables.live_holds())
    @rule(which=any_one)
    def start_one(self, which):
        booking = pick(tables.live_holds(), which)
        self.check_out(baskets.Basket([booking], []), "open", "page for one")

    @precondition(lambda self: tables.open_pages())
    @rule(which=any_one, how=st.sampled_from(["paid", "declined", "unheard", "overdue", "expired"]))
    def answer_page(self, which, how):
        """An open page can be paid until a sweep has closed it, whatever became of its holds."""
        page = pick(tables.open_pages(), which)
        if how in ("overdue", "expired"):
            for booking in page.bookings.filter(status="held"):
                pass_deadline(booking)
        if how == "expired":
            tasks.SWEEPS["expire_holds"]()
        is_late = page.bookings.exclude(status="held").exists()
        press(page, "declined" if how == "declined" else "paid")
        if how != "unheard":
            come_back(page)
            assert fresh(page).status == ("failed" if how == "declined" else "paid")
        self.seen["page failed"] += how == "declined"
        self.seen["bought late"] += is_late and fresh(page).applied

    @precondition(lambda self: tables.live_holds())
    @rule(which=any_one)
    def pass_deadlines(self, which):
        for booking in tables.live_holds(buyer=pick(tables.live_holds(), which).buyer):
            pass_deadline(booking)
        self.seen["deadline passed"] += 1

    @rule()
    def sweep(self):
        done = {name: tasks.SWEEPS[name]() for name in SWEEPS}
        self.seen["swept"] += 1
        self.seen["fixture given"] += bool(done["give_fixtures"])
        tables.nothing_is_left_to_do()

    @precondition(lambda self: len(self.cancelled) < 2 and len(self.heard) > 1)
    @rule(which=any_one)
    def cancel_night(self, which):
        show = pick(self.on.shows, which)
        cancellations.cancel_show(show_id=show.id)
        self.cancelled.add(show.id)
        forget_all()
        self.seen["night cancelled"] += 1

    @precondition(lambda self: tables.sold_nights())
    @rule(which=any_one, whole=st.booleans())
    def refund_night(self, which, whole):
        booking = pick(tables.sold_nights(), which)
        ids = list(booking.tickets.filter(status="valid").values_list("id", flat=True))
        refunds.refund_tickets(booking=booking, ticket_ids=ids if whole else ids[:1], staff_id=self.clerk)
        self.seen["night refunded"] += 1

    @precondition(lambda self: tables.paid_items())
    @rule(which=any_one, amount=st.sampled_from([300, 1000, 9000]))
    def refund_item(self, which, amount):
        item = pick(tables.paid_items(), which)
        with self.unless_refused():
            items.refund(item=item, amount_minor=amount, nonce=nonce(), staff_id=self.clerk)
            self.donations_refunded_minor += amount if item.fund_id else 0
            self.seen["donation refunded" if item.fund_id else "card refunded"] += 1

    @precondition(lambda self: len(tables.season_tickets()) > 2)
    @rule(which=any_one)
    def end_season(self, which):
        subscription = pick(tables.season_tickets(), which).subscription
        amount_minor = sum(plan.amount_minor for plan in subscribers.plan_end(subscription))
        subscribers.end(subscription=subscription, amount_minor=amount_minor, staff_id=self.clerk)
        assert not subscription.bookings.filter(status="confirmed", show__status="published")
        self.seen["season ended"] += 1

    @precondition(lambda self: GiftCard.objects.filter(balance_minor__gt=0).exists())
    @rule(who=any_one, which=any_one, places=any_places, then=then)
    def spend_card(self, who, which, places, then):
        card = pick(list(GiftCard.objects.filter(balance_minor__gt=0).order_by("id")), which)
        if not self.basket(who).bookings:
            self.hold_night(who, which, places, "wait")
        if basket := self.basket(who):
            with self.unless_refused():
                baskets.redeem(basket, card.code)
                self.seen["card spent"] += fresh(card).balance_minor < card.balance_minor
        self.check_out(self.basket(who), then)

    @rule(to_pass=st.booleans(), swept=st.booleans())
    def add_fixture(self, to_pass, swept):
        series = self.on.standing_pass if to_pass else self.on.season
        fixtures.try_again(fixtures.add_fixture(series=series, show=fresh(self.on.fixture)))
        self.seen["fixture added"] += 1
        if swept:
            self.sweep()

    @precondition(lambda self: tables.season_tickets())
    @rule(which=any_one, places=any_places)
    def move(self, which, places):
        ticket = pick(tables.season_tickets(), which)
        catalog = get_catalog(ticket.subscription.series.slug, fresh=True).for_staff
        with self.unless_refused():
            choice = choose(catalog, *PLACES[places]) if ticket.seat_id else choose(catalog, 1)
            ids = [ticket.id, *(each.id for each in ticket.subscription.tickets.exclude(id=ticket.id))]
            about = {"catalog": catalog, "choice": choice, "nonce": nonce(), "staff_id": self.clerk}
            subscribers.move(subscription=ticket.subscription, ticket_ids=ids[: len(choice.wanted)], **about)
            self.seen["moved"] += 1

    def exchangeable(self):
        own = Ticket.objects.filter(status="valid", booking__show__in=self.on.nights[:2])
        return list(own.exclude(line__season_ticket=None).order_by("id"))

    @precondition(exchangeable)
    @rule(which=any_one, then=then)
    def exchange(self, which, then):
        ticket = pick(self.exchangeable(), which)
        for date in other_dates.other_dates(ticket.booking, [ticket])[:1]:
            choice, way, new = Choice(tuple(date.wanted), ""), exchanges.Difference.PAY_LINK, None
            with self.unless_refused():
                asked = exchanges.Exchange(
                    ticket.booking, [ticket.id], date.show.id, choice, way, None, nonce()
                )
                new = fresh(exchanges.exchange(asked))
                assert new.due_minor == max(0, date.difference_minor)
                self.seen["exchange held" if new.due_minor else "exchanged"] += 1
            if new and new.due_minor:
                self.check_out(baskets.Basket([new], []), then, "page for one")

    @precondition(lambda self: tables.season_tickets())
    @rule(which=any_one)
    def replace_code(self, which):
        ticket = pick(tables.season_tickets(), which)
        lost, night = ticket.code, Ticket.objects.filter(line__season_ticket=ticket, status="valid")[0]
        subscribers.replace_code(ticket=ticket, seen=ticket.lost_codes.count(), staff_id=self.clerk)
        assert fresh(ticket).code != lost
        assert scan_code(night.booking.show, lost) != "admitted"
        self.seen["code replaced"] += 1

    @precondition(lambda self: tables.season_tickets())
    @rule(of_pass=st.booleans(), swept=st.sampled_from([True, True, False]))
    def offer(self, of_pass, swept):
        has_passes = subscribers.season_tickets_of(self.on.standing_pass).exists()
        has_seats = subscribers.season_tickets_of(self.on.season).exists()
        previous = self.on.standing_pass if has_passes and (of_pass or not has_seats) else self.on.season
        with self.unless_refused():
            self.seen["offered"] += offer_renewals(self.on.next_season, previous, sweep=swept)

    @precondition(lambda self: tables.open_offers())
    @rule(which=any_one, places=st.none() | any_places, then=then)
    def renew(self, which, places, then):
        first = pick(tables.open_offers(), which)
        if places is not None:
            renewal = first.subscription.renewal
            catalog = get_catalog(self.on.next_season.slug)
            catalog = catalog.for_renewal(renewals.places_allowed(renewal), frozenset())
            buyer = Buyer(renewal.key, nonce(), channel=Booking.Channel.RENEWAL)
            with self.unless_refused():
                new = hold_choice(catalog=catalog, buyer=buyer, choice=choose(catalog, *PLACES[places]))
                self.seen["other seats"] += new != first
        self.check_out(Source(first.order, "").tidied(), then)

    @precondition(lambda self: tables.open_offers())
    @rule(which=any_one)
    def decline(self, which):
        first = pick(tables.open_offers(), which)
        baskets.remove(baskets.of_order(first.order), baskets.key_of(first))
        answered = renewals.with_answers(Renewal.objects.filter(offers=first.subscription_id)).get()
        self.seen["declined"] += answered.answer == "declined"

    @invariant()
    def the_promises_hold(self):
        assert run_audit().breaches == []
        tables.money_is_conserved(self.donations_refunded_minor)
        tables.season_tickets_keep_their_places()
        tables.packages_cost_their_price(self.on)
        for subscription in subscribers.sold().exclude(id__in=self.checked):
            tables.is_sold_whole(subscription, self.on)
            self.checked.add(subscription.id)
            self.seen["renewed"] += bool(subscription.renewal_id)
        for payment in Payment.objects.filter(method="online", status="paid").exclude(id__in=self.heard):
            tables.bought_all_or_nothing(payment)
            self.heard.add(payment.id)
            self.seen["bought" if payment.applied else "turned away"] += 1
        # Drops the kinds that were counted zero times.
        self.seen += Counter()

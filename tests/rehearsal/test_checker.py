"""The checker on a small honest season, and on the same with a fault planted."""

from datetime import timedelta

import pytest
from django.db import connection
from django.utils import timezone

from bookings.models import Admission, LedgerEntry, Mail, SandboxSession, Ticket
from bookings.orders.refunds import refund_tickets
from tests.door.door_steps import scan
from tests.helpers import buy, hold_seats, make_show, pass_deadline, press, run_sweeps, start_paying
from tests.orders.steps import add, make_card, make_code, make_extra, move
from tests.resale.steps import allow_resale, list_tickets
from tests.seasons.steps import make_nights, make_series, order_of, subscribe
from ticketing.rehearsal.checker import check, shoppers
from ticketing.rehearsal.history import (
    AgentTook,
    Agreed,
    Asked,
    Cancelling,
    ClockJumped,
    DoubleClick,
    Ended,
    Failed,
    Followed,
    HalfSent,
    History,
    Limit,
    LostTurn,
    Mailed,
    MayEnd,
    Priced,
    Read,
    ResaleFee,
    Scanned,
    Shown,
    Told,
)


def query(statement):
    with connection.cursor() as cursor:
        cursor.execute(statement)
        return cursor.fetchall() if cursor.description else []


class Season:
    """Each way to get a ticket and to lose one, with all that its people would have written down."""

    def __init__(self):
        first, second = make_nights(2)
        allow_resale(first, fee=10)
        self.late = hold_seats(first, "A1")
        press(start_paying(self.late), "late")
        pass_deadline(self.late)
        self.code, self.shirt, self.card = make_code(percent_off=10), make_extra(first), make_card(1000)
        self.laden = buy(add(hold_seats(first, "A1"), code=self.code, extras={self.shirt: 1}, card=self.card))
        party = buy(hold_seats(first, "A2", "A3", "A4", "A5"))
        self.kept, self.refunded, self.moved, self.resold = party.tickets.order_by("id")
        self.facts = [*self.shown(self.laden), *self.shown(party), Told(self.late.token, "refunded")]
        scan(first, self.kept)
        refund_tickets(booking=party, ticket_ids=[self.refunded.id])
        move(party, second, "A1", tickets=[self.moved])
        list_tickets(party, [self.resold], as_credit=True)
        self.facts += self.shown(buy(hold_seats(first, "A5")))
        subscription = subscribe(make_series([first, second]), "B1")
        self.season_card = subscription.tickets.get()
        run_sweeps()
        self.facts += [
            Shown(order_of(subscription).token, self.season_card.code, "Fridays", "Stalls, Row B, Seat 1"),
            MayEnd(self.refunded.id, "refund"),
            Ended(self.refunded.id),
            MayEnd(self.moved.id, "exchange"),
            MayEnd(self.resold.id, "resale"),
            Scanned("1", "Play 1", self.kept.code, self.kept.id, "admitted"),
            Scanned("2", "Play 1", self.kept.code, self.kept.id, "used"),
            Priced("ticket", 2500),
            Priced("ticket with a code", 2250),
            Priced("whole season", 6000),
            Priced("extra", 1500),
            ResaleFee(10),
            Asked(
                subscription.bookings.first().buyer, subscription.series.slug, 1, [self.season_card.seat_id]
            ),
            *map(Followed, ("mail", "ledger")),
            *(Mailed(each.to) for each in Mail.objects.filter(status="sent")),
            *(Read(each.id) for each in LedgerEntry.objects.all()),
            *(Agreed(each.key, each.amount_minor) for each in SandboxSession.objects.all()),
        ]

    def shown(self, booking):
        tickets = booking.tickets.all()
        shown = [Shown(booking.token, each.code, "Play 1", str(each)) for each in tickets]
        asked = Asked(booking.buyer, booking.show.slug, len(tickets), [each.place_id for each in tickets])
        return [asked, *shown, Told(booking.token, "confirmed")]

    def breaches(self, folder, more=(), without=()):
        history = History(folder / "history")
        history.path.write_text("")
        history.note(*(each for each in self.facts if not isinstance(each, without)), *more)
        return " ".join(check(history.read(), query))


def test_whatever_differs_from_what_people_were_told_is_caught(db, tmp_path):
    season = Season()
    assert season.breaches(tmp_path) == ""
    kept, token, unused = season.kept, season.laden.token, season.laden.tickets.get()
    assert season.breaches(tmp_path, [AgentTook("ABC", 100, is_confirmed=False)]) == ""
    assert season.breaches(tmp_path, [DoubleClick(token, season.late.token)]) == ""
    told = {
        "told “not charged”, but the provider took money": Told(season.late.token, "not charged"),
        "told “refunded”, but the provider made no refund": Told(token, "refunded"),
        "told “confirmed”, but did not get all": Told(season.late.token, "confirmed"),
        "does not have that ticket": Shown(token, "NOSUCHCODE", "Play 1", "Stalls, Row B, Seat 9"),
        "two bookings from one double click": DoubleClick(token, kept.booking.token),
        "Turn 6 was sent to the back": LostTurn(6),
        "never arrived whole, but was acted on": HalfSent("ann@example.com"),
        f"Ticket {kept.id} is valid, though staff": Ended(kept.id),
        "is valid, though staff were told": Cancelling("Play 2"),
        "2 guests were let in for the code": Scanned("3", "Play 1", kept.code, kept.id, "admitted"),
        "let someone in, and was also resold": Scanned("3", "Play 1", "X", season.resold.id, "admitted"),
        "said “refunded” to the valid ticket": Scanned("3", "Play 1", kept.code, kept.id, "refunded"),
        "did not know the code": Scanned("3", "Play 1", kept.code, None, "unknown"),
        "said “used” to the valid ticket": Scanned("3", "Play 1", "X", unused.id, "used"),
        "though it was void": Scanned("3", "Play 1", "X", season.refunded.id, "admitted", must_fail=True),
        "or for another night": Scanned("3", "Play 2", "X", unused.id, "admitted"),
        "An agent took 100 for ABC": AgentTook("ABC", 100, is_confirmed=True),
        "has 0, but 1 were used": Limit("code", season.code.id, 0),
        f"The extra {season.shirt.id} has 0": Limit("extra", season.shirt.id, 0),
        "has 999, but 1000 were used": Limit("gift card", season.card.id, 999),
        "2 times": Read(LedgerEntry.objects.first().id),
        "It failed": Failed("It failed"),
    }
    assert [words for words, fact in told.items() if words not in season.breaches(tmp_path, [fact])] == []
    untold = {
        MayEnd: ["no one asked for its refund", "for its exchange", "for its resale"],
        Shown: ["did not get all their tickets"],
        Agreed: ["but its buyer agreed to 0"],
        Priced: ["with a code cost 2250, which was never", "whole season cost 6000", "extra cost 1500"],
        ResaleFee: ["A ticket of 2500 was listed for resale with a fee of 250"],
        Asked: ["got places that they had not asked for"],
        Mailed: ["ann@example.com got 0 of their"],
        Read: ["0 times"],
    }
    for kind, sentences in untold.items():
        assert [each for each in sentences if each not in season.breaches(tmp_path, without=kind)] == []

    first_code = season.laden.tickets.get().code
    season.facts.insert(0, Shown(token, first_code, "Play 1", "Stalls, Row B, Seat 1"))
    assert season.breaches(tmp_path) == "2 buyers were given Stalls, Row B, Seat 1 for Play 1."
    query("UPDATE venues_seat SET seat_label = 'Any chair'")
    assert season.breaches(tmp_path) == ""


def test_whatever_is_wrong_in_the_tables_or_at_the_provider_is_caught(db, tmp_path):
    season = Season()
    query("SET CONSTRAINTS ALL IMMEDIATE; DROP INDEX one_valid_ticket_per_place")
    own = Ticket.objects.get(booking=season.laden)
    planted = {
        f"UPDATE bookings_ticket SET place_id = {own.place_id} WHERE id = {season.kept.id}": [
            "The tables have 2 valid tickets for seat",
            "got places that they had not asked for",
        ],
        "DELETE FROM bookings_sandboxrefund": [
            "told “refunded”, but the provider made no refund",
            "neither its tickets nor exactly one refund",
            "has cost its buyer 7750, but what they have for it is worth 5250",
        ],
        f"UPDATE bookings_ticket SET status = 'refunded' WHERE id = {own.id}": [
            "no one asked for its refund"
        ],
        "UPDATE bookings_giftcard SET balance_minor = balance_minor + 1": ["but 0 should be left on it"],
        "UPDATE bookings_giftentry SET kind = 'bought' WHERE kind = 'issued'": ["paid 0 for gift cards"],
        "UPDATE bookings_line SET season_ticket_id = NULL WHERE id = (SELECT max(id) FROM bookings_line)": [
            "was shown Stalls, Row B, Seat 1 for Fridays, but does not have"
        ],
        "UPDATE bookings_payment SET method = 'agent' WHERE method = 'gift'": ["that no agent took"],
        "UPDATE bookings_refund SET status = 'owed' WHERE method = 'online'": ["were never finished"],
    }
    for statement, sentences in planted.items():
        query(f"SAVEPOINT honest; {statement}")
        assert [each for each in sentences if each not in season.breaches(tmp_path)] == []
        query("ROLLBACK TO honest")


@pytest.mark.django_db
def test_shoppers_are_counted_at_once_in_all_and_by_address_whatever_the_clock_says():
    show, now = make_show(), timezone.now()
    query(shoppers.TURNSTILE)
    for turn, ip_hash in enumerate("aaba"):
        if turn == 3:
            Admission.objects.filter(turn=0).update(ended_at=now + timedelta(hours=1))
        Admission.objects.create(show=show, turn=turn, buyer=turn, ip_hash=ip_hash, expires_at=now)
        Admission.objects.filter(turn=turn).update(entered_at=now - timedelta(minutes=turn))
    assert shoppers.most_at_once(query) == (3, 2)


def test_a_jump_of_the_clock_excuses_only_a_turn_that_was_in_the_shop_then(db, tmp_path):
    query(shoppers.TURNSTILE)
    stays = "(1, 1, 50), (1, -1, 60), (2, 1, 95), (2, -1, 101), (3, 1, 110), (3, -1, 130)"
    query(f"INSERT INTO rehearsal_turnstile (turn, change, at) VALUES {stays}")
    history = History(tmp_path / "history")
    history.note(ClockJumped(100), *map(LostTurn, (1, 2, 3, 4)))
    assert shoppers.lost_turns(history.read(), query) == ([1, 3, 4], [2])

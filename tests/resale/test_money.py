"""What a seller gets, by which way, and where the reports and invoices put it."""

from decimal import Decimal

import pytest

from bookings.errors import Refused
from bookings.inventory.catalog import get_catalog
from bookings.models import GiftCard, Payment, Refund
from bookings.orders import receipts, resales
from bookings.orders.refunds import cancel_booking, refund_amount
from bookings.payments.comparison import compare_books
from bookings.privacy.kinds import BOOKINGS
from bookings.reports.houses import added_up, houses_by_zone
from bookings.reports.resales import resales_of
from bookings.reports.scope import Scope
from bookings.reports.takings import takings
from bookings.seasons import subscribers
from tests.helpers import buy, fresh, hold_seats, run_sweeps
from tests.imports.steps import import_seats
from tests.invoices.steps import owed, sell_on_invoice, totals
from tests.orders.steps import (
    add,
    balance,
    clerk,
    hold_at_counter,
    left,
    make_card,
    make_code,
    make_extra,
    nonce,
    paid_back,
    sell,
)
from tests.resale.steps import allow_resale, list_tickets, resale_show, states, valid, withdraw
from tests.seasons.steps import choose, make_series, nights, nights_of, scan_code, subscribe
from venues.models import Series


@pytest.fixture
def show(db):
    return resale_show(fee=10, rows="A", per_row=4, tax_rate=Decimal(25))


def refunds():
    return list(Refund.objects.values_list("method", "amount_minor", "status"))


def test_credit_goes_on_one_card_that_can_be_spent_and_the_provider_is_sent_nothing(show):
    seller = buy(hold_seats(show, "A1", "A2"))
    list_tickets(seller, as_credit=True)
    for seat in ("A1", "A2"):
        buy(hold_seats(show, seat))
    run_sweeps()
    card = GiftCard.objects.get()
    assert (balance(card), refunds()) == (4500, [("gift", 2250, "succeeded")] * 2)
    books = compare_books(provider_name="sandbox")
    assert (books.differences, books.balances["EUR"].held_minor) == ([], 10000)
    assert (buy(add(hold_seats(show, "A3", "A4"), card=card)).due_minor, balance(card)) == (500, 0)


def test_gift_money_goes_back_to_its_own_card_also_where_credit_was_chosen(show):
    card = make_card(1000)
    seller = buy(add(hold_seats(show, "A1"), card=card))
    list_tickets(seller, as_credit=True)
    buy(hold_seats(show, "A1"))
    assert (balance(card), balance(resales.credit_cards(seller).get())) == (1000, 1250)


@pytest.mark.parametrize(("as_credit", "status"), [(False, "to_collect"), (True, "succeeded")])
def test_cash_and_the_previous_systems_money_wait_at_the_box_office_or_become_credit(show, as_credit, status):
    for seller in (sell(hold_at_counter(show, "A1")), import_seats(show, "A2")):
        list_tickets(seller, as_credit=as_credit)
    sell(hold_at_counter(show, "A1", "A2"))
    methods = ["gift"] * 2 if as_credit else ["cash", "previous"]
    assert refunds() == [(methods[0], 2250, status), (methods[1], 1800, status)]


def test_money_in_dispute_does_not_become_credit(show):
    list_tickets(buy(hold_seats(show, "A1")), as_credit=True)
    Payment.objects.update(dispute_status="needs_response")
    buy(hold_seats(show, "A1"))
    assert (refunds(), GiftCard.objects.count()) == ([("online", 2250, "owed")], 0)


def test_a_seller_gets_what_they_paid_and_their_code_and_last_extra_go_back(show):
    code, shirt = make_code(uses=5, percent_off=20), make_extra(show, stock=3)
    seller = buy(add(hold_seats(show, "A1"), code=code, extras={shirt: 1}))
    list_tickets(seller)
    buyer = buy(hold_seats(show, "A1"))
    assert (buyer.total_minor, paid_back(), left(code), left(shirt)) == (2500, {"online": 1800 + 1500}, 5, 3)


def test_a_free_ticket_is_given_back_for_nothing_and_a_comp_pays_the_seller(show):
    listed = [
        *list_tickets(sell(hold_at_counter(show, "A1"), "comp")),
        *list_tickets(buy(hold_seats(show, "A2"))),
    ]
    sell(hold_at_counter(show, "A1", "A2"), "comp")
    assert (states(listed), paid_back()) == (["sold", "sold"], {"online": 2250})


def test_an_earlier_refund_is_not_paid_twice_and_no_later_one_takes_the_fee(show):
    seller = buy(hold_seats(show, "A1", "A2", "A3"))
    refund_amount(booking=seller, amount_minor=3000, nonce=nonce())
    listed = list_tickets(seller, valid(seller)[:2])
    buy(hold_seats(show, "A1", "A2"))
    assert [fresh(each).owed_minor for each in listed] == [2250, 1750]
    cancel_booking(booking=seller)
    assert paid_back() == {"online": 7000}
    refund_amount(booking=seller, amount_minor=500, nonce=nonce())
    assert paid_back() == {"online": 7500}


def test_on_invoice_the_debt_falls_and_the_credit_note_names_the_fee(show):
    seller = hold_at_counter(show, "A1")
    billing = sell_on_invoice(seller)
    list_tickets(fresh(seller), as_credit=True)
    buy(hold_seats(show, "A1"))
    assert (totals(billing), owed(billing), GiftCard.objects.count()) == ([2500, -2250], 250, 0)
    charges = billing.invoices.last().charges
    assert [
        (each["amount_minor"], each["tax_minor"]) for each in charges if each["text"] == "Resale fee"
    ] == [(250, 50)]


def test_tickets_that_wait_for_their_invoice_cannot_be_listed(show):
    sell_on_invoice(seller := hold_at_counter(show, "A1"), withhold=True)
    with pytest.raises(Refused, match="invoice is paid"):
        list_tickets(fresh(seller))


def test_the_reports_count_the_place_once_and_the_fee_as_a_fee(show):
    seller = buy(hold_seats(show, "A1", "A2", "A3"))
    withdraw(list_tickets(seller, as_credit=True)[2])
    buy(hold_seats(show, "A1"))
    hold_seats(show, "A2")
    (eur,) = takings(Scope.of_show(show))
    total = eur.total
    assert (total.tickets, total.takings_minor, total.fee_minor, total.tax_minor) == (3, 7750, 250, 1550)
    assert [(row.label, row.takings_minor) for row in eur.by["zone"]] == [("Stalls", 7750)]
    assert [(row.label, row.takings_minor) for row in eur.by["method"]] == [
        ("Online", 10000),
        ("Gift card", -2250),
    ]
    house = added_up(houses_by_zone([show.id])[show.id].values())
    assert (house.sold, house.held, house.free) == (3, 0, 1)
    assert resales_of([show.id]) == [("EUR", 1, 1, 1, 2250, 250)]
    assert receipts.receipt_parts(fresh(seller))[-1][1][-1].note == "Resale fees: €2.50"


def test_one_night_of_a_season_ticket_is_resold_for_its_share():
    series = make_series()
    shows, subscription = nights_of(series), subscribe(series, "A1")
    allow_resale(*shows)
    list_tickets(nights(subscription)[1])
    code = subscription.tickets.get().code
    (new,) = valid(buy(hold_seats(shows[1], "A1")))
    assert paid_back() == {"online": 2000}
    assert [scan_code(each, code) for each in shows] == ["admitted", "refunded", "admitted"]
    assert scan_code(shows[1], new.code) == "admitted"


def test_a_season_ticket_can_be_made_of_listed_nights():
    series = make_series()
    allow_resale(*nights_of(series))
    listed = [list_tickets(buy(hold_seats(each, "A1")))[0] for each in nights_of(series)]
    subscribe(series, "A1")
    assert (states(listed), paid_back()) == (["sold"] * 3, {"online": 7500})


def test_a_subscriber_with_a_listed_night_is_not_moved_but_can_be_refunded():
    series = make_series()
    allow_resale(*nights_of(series))
    subscription = subscribe(series, "A1")
    listed = list_tickets(nights(subscription)[0])
    with pytest.raises(Refused, match="Withdraw it first"):
        subscribers.move(
            subscription=subscription,
            ticket_ids=[subscription.tickets.get().id],
            choice=choose(get_catalog(series.slug), "A2"),
            catalog=get_catalog(series.slug),
            staff_id=clerk(),
            nonce=nonce(),
        )
    subscribers.end(subscription=subscription, amount_minor=6000, staff_id=clerk())
    assert (states(listed), paid_back()) == (["withdrawn"], {"online": 6000})


def test_a_seller_is_not_erased_until_they_have_their_money(show):
    def waits_for():
        return BOOKINGS.with_reason(BOOKINGS.unwiped(id=seller.id)).get().waits_for

    list_tickets(seller := buy(hold_seats(show, "A1")))
    assert waits_for() == "its show is over"
    buy(hold_seats(show, "A1"), email="bo@example.com")
    assert waits_for() == "its refund is paid"


def test_a_listed_night_is_not_offered_for_passing_on_or_exchange(client):
    series = make_series()
    Series.objects.update(exchange_until_hours=2)
    allow_resale(*nights_of(series))
    night = nights(subscribe(series, "A1"))[0]

    def offers():
        pages = [client.get(each.get_absolute_url()).text for each in (night.order, night)]
        return [page.count(each) for page in pages for each in ("Pass on to someone", "exchange/")]

    assert offers() == [3, 3, 1, 1]
    list_tickets(night)
    assert offers() == [2, 2, 0, 0]

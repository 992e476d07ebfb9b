"""Imported tickets at the door, in the books, and when their money goes back."""

import pytest
from django.urls import reverse

from bookings.models import Refund, SeasonTicket
from bookings.orders.cancellations import cancel_show, refund_cancelled_shows
from bookings.orders.refunds import refund_tickets
from bookings.payments.provider_refunds import mark_paid_by_hand
from bookings.reports.cash_up import cash_up
from bookings.reports.scope import Scope
from bookings.reports.takings import takings
from bookings.seasons.subscribers import replace_code
from bookings.tickets.transfers import pass_on
from tests.helpers import fresh, make_show, place, run_sweeps
from tests.imports.steps import import_csv, import_seats, sales
from tests.orders.steps import clerk, hold_at_counter, move, nonce, paid_back, sell
from tests.seasons.steps import let_begin, make_series, nights_of, scan_code

pytestmark = pytest.mark.usefixtures("audited")


def ticket_for(booking, label):
    return booking.tickets.get(status="valid", place=place(booking.show, label))


def test_the_old_barcode_and_the_new_code_admit_one_person_between_them(admin_client):
    show = make_show()
    ticket = ticket_for(import_seats(show, "A1"), "A1")
    assert scan_code(make_show(), "OLD-A1") == "wrong_show"
    scan = {"code": "old-a1", "door": "North", "key": nonce()}
    assert admin_client.post(reverse("admin:door_scan", args=[show.id]), scan).json()["outcome"] == "admitted"
    assert [scan_code(show, code) for code in (ticket.code, "OLD-A1", "")] == ["used", "used", "unknown"]


def test_one_barcode_may_be_for_two_shows():
    shows = [make_show(), make_show()]
    for show in shows:
        import_seats(show, "A1")
    assert [scan_code(show, "OLD-A1") for show in shows] == ["admitted", "admitted"]


def test_an_old_barcode_ends_with_an_exchange_a_refund_or_passing_on():
    show = make_show()
    booking = import_seats(show, "A1", "A2", "A3", "A4")
    refund_tickets(booking=booking, ticket_ids=[ticket_for(booking, "A2").id], staff_id=clerk())
    pass_on(booking=booking, ticket_id=ticket_for(booking, "A3").id, name="Bob", email="bob@example.com")
    moved = move(booking, show, "B1", tickets=[ticket_for(booking, "A1")])
    outcomes = [scan_code(show, f"OLD-A{number}") for number in (1, 2, 3, 4)]
    assert outcomes == ["replaced", "refunded", "replaced", "admitted"]
    for ticket in (ticket_for(moved, "B1"), ticket_for(booking, "A3")):
        assert scan_code(show, ticket.code) == "admitted"
    again = import_csv(sales(show, "A1", "A2", "A3", "A4"))
    assert (again.new, again.already, place(show, "A2").status) == (0, 4, "free")
    # The move to a seat of the same list price cost nothing.
    assert (paid_back(), cash_up(Scope.of_show(show))) == ({"previous": 2000}, [])


def test_a_season_tickets_old_barcode_ends_for_a_night_passed_on_and_for_good_when_it_is_lost():
    series = make_series(3)
    first, second, third = nights_of(series)
    import_csv(sales(series, "A1"))
    booking = place(first, "A1").booking
    pass_on(booking=booking, ticket_id=booking.tickets.get().id, name="Bob", email="bob@example.com")
    assert [scan_code(night, "OLD-A1") for night in (first, second)] == ["replaced", "admitted"]
    replace_code(ticket=SeasonTicket.objects.get(), seen=0)
    assert [scan_code(third, code) for code in ("OLD-A1", SeasonTicket.objects.get().code)] == [
        "replaced",
        "admitted",
    ]


def money_of(show):
    """The takings, and what each till holds."""
    scope = Scope.of_show(show)
    return sum(each.total.takings_minor for each in takings(scope)), [
        till.net_minor for till in cash_up(scope)
    ]


def test_the_money_is_outside_takings_and_cash_up_and_is_refunded_by_hand():
    show = make_show()
    sell(hold_at_counter(show, "B1"))
    import_csv(sales(show, "A1", "A2"))
    booking = place(show, "A1").booking
    assert (booking.order.payments.get().method, money_of(show)) == ("previous", (2500, [2500]))
    assert (
        refund_tickets(booking=booking, ticket_ids=[ticket_for(booking, "A1").id], staff_id=clerk()) == 2000
    )
    assert (Refund.objects.get().status, money_of(show)) == ("to_collect", (2500, [2500]))


def test_a_cancelled_show_leaves_the_money_for_staff_to_pay_back():
    show = make_show()
    booking = import_seats(show, "A1", "A2")
    cancel_show(show_id=show.id)
    run_sweeps()
    refund = Refund.objects.get()
    assert (fresh(booking).status, refund.status, refund.amount_minor) == ("cancelled", "to_collect", 4000)
    assert scan_code(show, "OLD-A1") == "cancelled"
    mark_paid_by_hand(refund=refund, staff_id=clerk())
    assert (fresh(refund).status, money_of(show)) == ("by_hand", (0, []))


def test_a_season_ticket_brings_only_the_money_for_the_nights_to_come():
    series = make_series(3)
    first, second, last = nights_of(series)
    for night in (first, second):
        let_begin(night)
    report = import_csv(sales(series, "A1", price="60.00"))
    assert (report.worth_minor, "of which 1 will come" in report.warnings[-1]) == ({"EUR": 20_00}, True)
    cancel_show(show_id=last.id)
    refund_cancelled_shows()
    assert paid_back() == {"previous": 20_00}


def test_a_ticket_that_cost_more_there_moves_within_its_zone_for_nothing():
    show = make_show(price=2500)
    moved = move(import_seats(show, "A1", price="27.50"), show, "A2")
    assert (moved.tickets.get(status="valid").line.price_minor, paid_back()) == (27_50, {})


def test_a_buyers_standing_tickets_at_another_price_are_new_in_a_later_file():
    line = f"show,zone,quantity,email,price\n{make_show(rows='', standing=9).slug},Floor,2,ann@example.com,"
    assert [import_csv(line + price).new for price in ("10", "15", "10")] == [2, 2, 0]

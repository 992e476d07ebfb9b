"""Listing, withdrawing and buying a ticket that is resold, and what each does to its place."""

from dataclasses import replace

import pytest
from django.db import IntegrityError, transaction
from django.urls import reverse

from bookings.errors import Invalid, Outdated, Refused, SeatsTaken, SoldOut
from bookings.inventory.availability import count_places, get_availability
from bookings.inventory.blocks import set_block
from bookings.inventory.catalog import get_catalog
from bookings.inventory.edits import replace_plan
from bookings.inventory.releases import release
from bookings.models import Place, Refund, Resale
from bookings.orders import resales, waitlist
from bookings.orders.cancellations import cancel_show, outlook, refund_cancelled_shows
from bookings.orders.choices import Asked
from bookings.orders.refunds import cancel_booking, refund_tickets
from bookings.orders.seats import hold_best_seats
from bookings.tickets import transfers
from bookings.tickets.search import find_bookings
from tests.admin.forms import text
from tests.door.door_steps import floor, offer, scan
from tests.helpers import (
    buy,
    come_back,
    fresh,
    grid_plan,
    hold_seats,
    hold_standing,
    new_buyer,
    pass_deadline,
    place,
    press,
    start_paying,
)
from tests.imports.steps import import_csv, sales
from tests.invoices.steps import sell_on_invoice, set_numbers
from tests.orders.steps import hold_at_counter, move, paid_back, wait_for
from tests.resale.steps import allow_resale, list_tickets, resale_show, states, valid, withdraw
from tests.seasons.steps import let_begin
from venues.plans.plan import PlanError


def test_a_sale_voids_the_old_code_issues_a_new_one_and_owes_the_seller(show, seller):
    old, kept = valid(seller)
    (listed,) = list_tickets(seller, [old])
    assert place(show, "A1").id in get_availability(show.id, fresh=True).free_seats
    held = hold_seats(show, "A1")
    assert (valid(seller), paid_back()) == ([old, kept], {})

    (new,) = valid(buy(held, email="bo@example.com"))
    assert (valid(seller), new.place_id, new.line.price_minor) == ([kept], old.place_id, 2500)
    listed = fresh(listed)
    assert (listed.status, listed.owed_minor, listed.fee_minor) == ("sold", 2250, 250)
    assert list(Refund.objects.values_list("amount_minor", "reason", "status")) == [(2250, "resale", "owed")]
    assert [scan(show, each).outcome for each in (old, new, kept)] == ["refunded", "admitted", "admitted"]


def test_a_resold_ticket_can_be_resold_again(show, seller):
    list_tickets(seller)
    second = buy(hold_seats(show, "A1", "A2"))
    list_tickets(second)
    assert len(valid(buy(hold_seats(show, "A1", "A2")))) == 2
    assert ([fresh(each).state for each in (seller, second)], paid_back()) == (
        ["resold"] * 2,
        {"online": 9000},
    )


def test_listing_twice_and_withdrawing_twice_are_once(show, seller):
    listed = list_tickets(seller)
    assert list_tickets(seller) == listed
    for _click in range(2):
        withdraw(listed[0])
    assert (states(listed), seller.mails.filter(kind="listed").count()) == (["withdrawn", "listed"], 1)
    with pytest.raises(SeatsTaken):
        hold_seats(show, "A1")


def test_an_old_form_does_not_withdraw_a_later_listing(seller):
    first = list_tickets(seller)[0]
    withdraw(first)
    again = list_tickets(seller)
    withdraw(first)
    assert states(again) == ["listed", "listed"]


@pytest.mark.parametrize("end", [pass_deadline, lambda held: release(booking=held)])
def test_it_cannot_be_withdrawn_while_it_is_held(show, seller, end):
    listed = list_tickets(seller)[0]
    held = hold_seats(show, "A1")
    with pytest.raises(Refused, match="Someone is holding"):
        withdraw(listed)
    end(held)
    withdraw(listed)
    assert (place(show, "A1").status, place(show, "A1").booking) == ("sold", seller)


def test_what_is_sold_cannot_be_withdrawn_nor_another_bookings_listing(show, seller):
    first, second = list_tickets(seller)
    buyer = buy(hold_seats(show, "A1"))
    with pytest.raises(Refused, match="just been resold"):
        withdraw(first)
    with pytest.raises(Invalid):
        resales.withdraw(booking=buyer, resale_id=second.id)
    with pytest.raises(Outdated):
        list_tickets(buyer, [second.ticket])


def test_a_late_payment_buys_a_place_that_is_still_listed_and_not_one_withdrawn(show, seller):
    listed = list_tickets(seller)
    holds = [hold_seats(show, each) for each in ("A1", "A2")]
    payments = [start_paying(each) for each in holds]
    for held, payment in zip(holds, payments, strict=True):
        press(payment)
        release(booking=held)
    withdraw(listed[1])
    for payment in payments:
        come_back(payment)
    assert ([fresh(each).applied for each in payments], states(listed)) == (
        [True, False],
        ["sold", "withdrawn"],
    )
    assert paid_back() == {"online": 2250 + 2500}


def test_the_house_sells_its_standing_places_first_and_then_listings_in_their_order():
    show = resale_show(rows="", standing=4)
    first, second, third = (buy(hold_standing(show, 1)) for _seller in range(3))
    listed = [list_tickets(each)[0] for each in (third, first, second)]
    for sold in range(4):
        buy(hold_standing(show, 1))
        assert states(listed) == ["sold"] * sold + ["listed"] * (3 - sold)
    with pytest.raises(SoldOut):
        hold_standing(show, 1)


def test_a_hold_that_shrinks_keeps_the_earliest_listing():
    show, buyer = resale_show(rows="", standing=2), new_buyer()
    first, second = (buy(hold_standing(show, 1)) for _seller in range(2))
    listed = [list_tickets(each)[0] for each in (second, first)]
    hold_standing(show, 2, buyer)
    buy(hold_standing(show, 1, new_buyer(buyer)))
    assert states(listed) == ["sold", "listed"]


def test_the_waitlist_comes_first_and_best_available_gets_the_rest(show, seller):
    other = buy(hold_seats(show, "A3", "A4"))
    entry = wait_for(show, 2)
    listed = list_tickets(seller)
    with pytest.raises(SeatsTaken):
        hold_seats(show, "A1")
    buy(fresh(entry).booking)
    assert states(listed) == ["sold", "sold"]

    listed, catalog = list_tickets(other), get_catalog(show.slug)
    assert waitlist.make_offers() == 0
    get_availability(show.id, fresh=True)
    buy(hold_best_seats(catalog=catalog, buyer=new_buyer(), asked=Asked(tuple(catalog.zones), {None: 2})))
    assert states(listed) == ["sold", "sold"]


def test_where_it_takes_a_sold_out_show_other_listings_do_not_count_as_places_left(show, seller):
    allow_resale(show, resale="sold_out")
    other = hold_seats(show, "A3", "A4")
    list_tickets(seller, valid(seller)[:1])
    pass_deadline(other)
    with pytest.raises(Refused, match="once the show is sold out"):
        list_tickets(seller)
    buy(hold_seats(show, "A3", "A4"))
    assert states(list_tickets(seller)) == ["listed", "listed"]


def _pass_on(seller):
    transfers.pass_on(booking=seller, ticket_id=valid(seller)[0].id, name="Bo", email="bo@example.com")


def _await_exchange(seller):
    move(seller, resale_show(price=4000), "A1", difference="pay_link")


def _tire(seller):
    for _time in range(resales.MAX_LISTINGS):
        withdraw(list_tickets(seller, valid(seller)[:1])[0])


@pytest.mark.parametrize(
    ("before", "why"),
    [
        (lambda seller: allow_resale(seller.show, resale=""), "cannot be listed"),
        (lambda seller: let_begin(seller.show) or allow_resale(seller.show), "cannot be listed"),
        (lambda seller: cancel_show(show_id=seller.show_id), "cannot be listed"),
        (lambda seller: scan(seller.show, valid(seller)[1]), "has been used"),
        (_pass_on, "take it back first"),
        (_await_exchange, "exchange of this ticket is waiting"),
        (_tire, "10 times at most"),
    ],
)
def test_nothing_is_listed_if_one_ticket_may_not_be(seller, before, why):
    before(seller)
    with pytest.raises(Refused, match=why):
        list_tickets(seller)
    assert not Resale.objects.filter(status="listed")


def test_the_fee_is_the_one_that_the_seller_saw(show, seller):
    ids = [each.id for each in valid(seller)]
    with pytest.raises(Outdated, match="fee has changed"):
        resales.list_tickets(booking=seller, ticket_ids=ids, as_credit=False, fee_percent=5)
    list_tickets(seller)
    allow_resale(show, fee=50, resale="")
    buy(hold_seats(show, "A1"))
    assert paid_back() == {"online": 2250}


def test_a_wheelchair_space_is_listed_with_its_companion_seat():
    plan = grid_plan("A", 2)
    plan.seats[:] = [
        replace(seat, access=kind) for seat, kind in zip(plan.seats, ("wheelchair", "companion"), strict=True)
    ]
    seller = buy(hold_seats(resale_show(plan=plan), "A1", "A2"))
    with pytest.raises(Refused, match="list them together"):
        list_tickets(seller, valid(seller)[:1])
    space, companion = list_tickets(seller)
    with pytest.raises(Refused, match="withdraw that first"):
        withdraw(companion)
    withdraw(space)
    withdraw(companion)
    assert states([space, companion]) == ["withdrawn", "withdrawn"]


def test_a_seller_who_comes_gets_in_and_the_buyer_who_had_not_paid_is_refunded(show, seller):
    listed = list_tickets(seller)
    held = hold_seats(show, "A1", "A3")
    press(payment := start_paying(held))
    assert [scan(show, each).outcome for each in valid(seller)] == ["admitted", "admitted"]
    assert (fresh(held).status, fresh(held).ended_by) == ("released", "seller_came")
    come_back(payment)
    assert (states(listed), paid_back()) == (["withdrawn"] * 2, {"online": 5000})
    assert [place(show, each).status for each in ("A1", "A2", "A3")] == ["sold", "sold", "free"]


def test_a_listed_ticket_is_not_passed_on_moved_or_exchanged(show, seller):
    list_tickets(seller)
    for change in (_pass_on, _await_exchange, lambda seller: move(seller, show, "A3")):
        with pytest.raises(Refused, match="Withdraw it first"):
            change(seller)


def test_a_late_exchange_does_not_give_up_a_ticket_that_has_been_listed_since():
    show = resale_show(rows="", standing=1)
    seller = buy(hold_standing(show, 1))
    new = move(seller, resale_show(price=4000), "A1", difference="pay_link")
    press(payment := start_paying(new))
    pass_deadline(new)
    listed = list_tickets(seller)
    come_back(payment)
    assert (states(listed), Refund.objects.get().reason) == (["listed"], "not_exchanged")


@pytest.mark.parametrize("keep_off_sale", [False, True])
def test_a_refund_ends_the_listing_and_whoever_holds_the_place_buys_it_from_the_house(
    show, seller, keep_off_sale
):
    listed = list_tickets(seller)
    held = hold_seats(show, "A1")
    refund_tickets(
        booking=seller, ticket_ids=[each.id for each in valid(seller)], keep_off_sale=keep_off_sale
    )
    assert place(show, "A2").status == ("blocked" if keep_off_sale else "free")
    assert (buy(held).status, states(listed), paid_back()) == (
        "confirmed",
        ["withdrawn"] * 2,
        {"online": 5000},
    )


def test_after_a_resale_a_cancelled_show_refunds_only_the_new_buyer(show, seller):
    list_tickets(seller)
    buyer = buy(hold_seats(show, "A1", "A2"))
    cancel_show(show_id=show.id)
    refund_cancelled_shows()
    refunds = Refund.objects.filter(reason="show_cancelled").values_list("payment__order", "amount_minor")
    assert list(refunds) == [(buyer.order_id, 5000)]
    assert not seller.mails.filter(kind="show_cancelled")


def test_a_cancelled_show_refunds_what_was_only_listed_in_full_and_keeps_an_earlier_fee(show, seller):
    listed = list_tickets(seller)
    buy(hold_seats(show, "A1"))
    hold_seats(show, "A2")
    assert outlook(show.id).refund_minor == 5000
    cancel_show(show_id=show.id)
    refund_cancelled_shows()
    assert (states(listed), paid_back()) == (["sold", "withdrawn"], {"online": 2250 + 5000})


def test_staff_who_move_or_exchange_someone_into_a_listed_seat_pay_its_seller(show, seller):
    listed = list_tickets(seller)
    move(buy(hold_seats(show, "A3")), show, "A1")
    move(buy(hold_seats(resale_show(), "A1")), show, "A2")
    assert (states(listed), paid_back()) == (["sold", "sold"], {"online": 4500})


def test_a_seller_may_be_moved_into_their_own_listed_seat(show, seller):
    first, second = valid(seller)
    list_tickets(seller, [first])
    move(seller, show, "A1", tickets=[second])
    assert ([each.place for each in valid(seller)], paid_back()) == ([place(show, "A1")], {"online": 2250})
    cancel_booking(booking=seller)
    assert paid_back() == {"online": 4750}


def test_staff_cannot_block_drop_or_import_over_a_listed_seat(show, seller):
    list_tickets(seller)
    assert set_block(show_id=show.id, place_ids=[place(show, "A2").id], reason="house") == 0
    with pytest.raises(PlanError, match=f"listed for resale by booking {seller}"):
        replace_plan(venue=show.venue, plan=grid_plan("A", 1))
    report = import_csv(sales(show, "A1"))
    assert (report.new, seller.reference in str(report.problems)) == (0, True)
    with pytest.raises(IntegrityError, match="listed_place_is_for_sale"), transaction.atomic():
        Place.objects.filter(id=place(show, "A1").id).update(status="blocked", block="house")
    assert (list(find_bookings("A1")), count_places([show.id])[show.id]) == ([seller], (4, 0, 0))


def test_a_standing_zone_does_not_shrink_below_its_listed_tickets():
    show = resale_show(rows="", standing=3)
    list_tickets(buy(hold_standing(show, 2)))
    with pytest.raises(Refused, match="2 places are sold"):
        offer(show, {floor(show).id: 1})
    offer(show, {floor(show).id: 2})
    assert show.places.filter(resale__isnull=False, status="free").count() == 2


def test_a_past_show_with_an_unsold_listing_can_be_saved_after_its_seat_has_left_the_plan(show):
    listed = list_tickets(buy(hold_seats(show, "A4")))
    let_begin(show)
    replace_plan(venue=show.venue, plan=grid_plan("A", 3))
    offer(fresh(show), {})
    assert (states(listed), place(show, "A4").block) == (["listed"], "")


@pytest.mark.parametrize("tickets", [1, 3])
def test_a_party_with_a_listed_ticket_keeps_its_numbers(show, tickets):
    sell_on_invoice(party := hold_at_counter(show, "A1", "A2"))
    list_tickets(fresh(party), valid(party)[1:])
    with pytest.raises(Refused, match="Withdraw it first"):
        set_numbers(party, tickets)


def test_the_counters_search_names_a_listed_seat(seller, admin_client):
    list_tickets(seller)
    found = text(admin_client.get(reverse("admin:box_office_search"), {"q": seller.reference}, follow=True))
    assert "Seat 1 (listed for resale)" in found

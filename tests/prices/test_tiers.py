from datetime import timedelta

import pytest
from django.core.management import CommandError, call_command
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from bookings.errors import Refused
from bookings.inventory.catalog import get_catalog
from bookings.inventory.releases import expire_overdue, release
from bookings.models import Booking, Counter, Line, Payment, Refund, Tier
from bookings.orders.box_office import reserve
from bookings.orders.cancellations import cancel_show
from bookings.orders.packages import settle_prices
from bookings.orders.refunds import cancel_booking, refund_tickets
from bookings.orders.waitlist import make_offers
from bookings.tickets.transfers import pass_on
from tests.helpers import (
    buy,
    come_back,
    fresh,
    hold_seats,
    hold_standing,
    make_show,
    new_buyer,
    pass_deadline,
    press,
    run_sweeps,
    start_paying,
)
from tests.onsale.steps import let_in
from tests.orders.steps import (
    add,
    clerk,
    hold_at_counter,
    make_card,
    make_code,
    make_extra,
    move,
    sell,
    wait_for,
)
from tests.prices.steps import add_type, change, early, left_in_tiers, prices_of, set_tiers
from tests.seasons.steps import basket_of, make_nights, make_series, nights, pay_for, subscribe
from venues.models import Show


@pytest.fixture
def show():
    set_tiers(show := make_show(standing=20), early(3))
    return show


def test_one_tier_follows_another_and_then_the_full_price(show):
    set_tiers(show, early(2), early(2, 1800, name="Second release"))
    assert [prices_of(hold_standing(show, size)) for size in (1, 2, 2, 1)] == [
        [1000],
        [1000, 1800],
        [1800, 2500],
        [2500],
    ]


def test_the_page_has_the_price_now_and_what_comes_next(show, ann):
    set_tiers(show, early(3), early(None, 1800, name="Advance", days_before=2))
    page = ann.open(show)
    assert "Adult €10.00 then €18.00 (Advance) then €25.00" in page.text
    assert "Early bird · 3 left Advance · until" in page.text
    assert "€10.00" in page.seat("A1")["aria-label"]
    assert "from €10.00" in ann.get("/").text
    assert {price["amount"] for price in ann.client.get("/shows.json").json()["shows"][0]["prices"]} == {
        "10.00"
    }

    hold_standing(show, 3)
    assert "Adult €18.00 then €25.00" in ann.open(show).text
    assert "Early bird · None left" in ann.open(show).text


def test_a_party_of_three_that_gets_the_last_early_ticket_is_told_the_mix(show, ann):
    page = ann.open(show)
    hold_standing(show, 2)
    page = ann.choose(page, "A1", "A2", "A3")
    assert "Only 1 ticket was left at the price “Early bird”. The rest cost more." in page.text
    assert "Pay €60.00" in page.text
    assert "The rest cost more." in ann.get("/basket/").text
    assert ann.pay(page).state == "confirmed"
    assert prices_of(Booking.objects.get(status="confirmed")) == [1000, 2500, 2500]


def test_a_buyer_who_saw_a_price_that_has_gone_is_told_before_paying(show, ann):
    page = ann.open(show)
    hold_standing(show, 3)
    page = ann.choose(page, "A1")
    assert "The price “Early bird” was no longer available" in page.text
    assert "Pay €25.00" in page.text


def test_a_tier_ends_at_its_time_and_a_hold_keeps_its_price(show):
    set_tiers(show, early(ends_at=timezone.now() + timedelta(hours=1)))
    held = hold_seats(show, "A1")
    Tier.objects.update(ends_at=timezone.now())
    assert prices_of(hold_seats(show, "A2")) == [2500]
    assert buy(held).total_minor == 1000


def test_a_tier_that_ends_days_before_follows_a_show_that_moves(show):
    set_tiers(show, early(days_before=10))
    assert prices_of(hold_seats(show, "A1")) == [1000]
    soon = timezone.now() + timedelta(days=9)
    change(show, values={"starts_at": soon, "ends_at": soon + timedelta(hours=1)})
    assert prices_of(hold_seats(show, "A2")) == [2500]


def test_an_overdue_hold_is_back_in_its_tier_with_no_sweep(show, ann):
    pass_deadline(hold_standing(show, 3))
    assert "Early bird · 3 left" in ann.open(show).text
    assert prices_of(hold_seats(show, "A1", "A2")) == [1000, 1000]
    assert left_in_tiers(show) == [1]


def test_a_refund_goes_back_to_an_open_tier_but_does_not_open_a_closed_one(show):
    cancel_booking(booking=buy(hold_seats(show, "A1")))
    assert left_in_tiers(show) == [3]
    last = buy(hold_seats(show, "A1", "A2", "A3"))
    refund_tickets(booking=last, ticket_ids=[last.tickets.first().id])
    cancel_booking(booking=fresh(last))
    assert left_in_tiers(show) == [0]
    assert prices_of(hold_seats(show, "A1")) == [2500]
    assert sum(Refund.objects.values_list("amount_minor", flat=True)) == 4000


@pytest.mark.parametrize(("rivals", "status"), [(1, "confirmed"), (3, "expired")])
def test_a_late_payment_needs_its_tier_again_or_is_refunded(show, rivals, status):
    payment = start_paying(late := hold_seats(show, "A1", "A2"))
    pass_deadline(late)
    expire_overdue()
    hold_standing(show, rivals)
    press(payment)
    come_back(payment)
    assert (fresh(late).status, left_in_tiers(show)) == (status, [0])
    assert Refund.objects.count() == (status == "expired")


def test_other_seats_keep_the_tier_and_releasing_gives_it_back(show):
    buyer = new_buyer()
    hold_seats(show, "A1", "A2", "A3", buyer=buyer)
    booking = hold_seats(show, "A3", "B1", "B2", buyer=new_buyer(buyer))
    assert (prices_of(booking), left_in_tiers(show)) == ([1000] * 3, [0])
    release(booking=booking)
    assert left_in_tiers(show) == [3]


def test_a_cheaper_ticket_type_keeps_its_price_and_uses_no_tier(show, ann):
    child = add_type(show, "Child", 800)
    page = ann.choose(ann.open(show), "A1")
    assert "Adult, €10.00Child, €8.00" in page.text
    page = ann.press(page, "types", **{f"type_{Booking.objects.get().lines.get().id}": child.id})
    assert ("Pay €8.00" in page.text, left_in_tiers(show)) == (True, [3])


def test_a_tier_can_be_a_percentage_for_one_zone(show):
    floor = show.venue.zones.get(name="Floor")
    set_tiers(show, early(5, None, percent_off=15, zone_id=floor.id))
    assert (prices_of(hold_standing(show, 1)), prices_of(hold_seats(show, "A1"))) == ([2125], [2500])


def test_a_code_comes_off_the_tiers_price_and_a_gift_card_pays_for_the_rest(show):
    booking = add(hold_seats(show, "A1"), code=make_code(uses=1, percent_off=10), card=make_card(500))
    assert (booking.total_minor, booking.due_minor) == (900, 400)
    assert buy(booking).status == "confirmed"


def test_the_till_sells_at_the_tier_and_a_comp_uses_none(show):
    assert sell(hold_at_counter(show, "A1")).total_minor == 1000
    assert sell(hold_at_counter(show, "A2"), "comp").total_minor == 0
    assert left_in_tiers(show) == [2]


def test_an_exchange_keeps_the_price_paid_and_still_counts(show):
    other = make_show(venue=show.venue)
    assert move(buy(hold_seats(show, "A1")), other, "A1").total_minor == 1000
    assert left_in_tiers(show) == [2]


def test_an_offer_from_the_waitlist_gets_the_tier_that_came_back():
    set_tiers(show := make_show(rows="", standing=2), early(1))
    first = hold_standing(show, 2)
    wait_for(show, 2)
    release(booking=first)
    make_offers()
    assert prices_of(Booking.objects.get(channel="waitlist")) == [1000, 2500]


def test_a_season_ticket_uses_no_tier_and_a_package_costs_no_more_than_its_early_tickets():
    shows = make_nights(2)
    change(*shows, tiers=[("", early(3))])
    assert [each.total_minor for each in nights(subscribe(make_series(shows, price="40"), "B1"))] == [
        2000
    ] * 2
    make_series(shows, price="40", title="Any two", package_size=2)
    buyer = new_buyer()
    held = [hold_seats(show, "A1", buyer=new_buyer(buyer)) for show in shows]
    assert settle_prices(basket_of(held[0]).bookings)
    assert pay_for(basket_of(held[0])).payments.get().amount_minor == 2000
    assert [left_in_tiers(show) for show in shows] == [[2], [2]]


def test_a_cancelled_show_refunds_what_was_paid(show):
    buy(hold_seats(show, "A1", "A2", "A3", "A4"))
    hold_seats(show, "B1")
    cancel_show(show_id=show.id)
    run_sweeps()
    assert Refund.objects.get().amount_minor == 5500


def test_a_tier_keeps_its_count_through_an_edit_and_cannot_go_below_it(show):
    held = hold_standing(show, 2)
    change(show, tiers=[("Early bird", early(4, 1200, name="First release"))])
    assert (left_in_tiers(show), prices_of(held)) == ([2], [1000, 1000])
    with pytest.raises(Refused, match="2 are sold or held"):
        set_tiers(show, early(1, name="First release"))
    set_tiers(show)
    assert (prices_of(hold_standing(show, 1)), buy(held).total_minor) == ([2500], 2000)


def test_an_unused_tier_leaves_nothing_behind(show):
    set_tiers(show)
    assert (Tier.objects.count(), Counter.objects.count(), get_catalog(show.slug).has_open_tiers) == (
        0,
        0,
        False,
    )


def add_show(*tiers):
    flags = [word for tier in tiers for word in ("--tier", tier)]
    call_command(
        "add_show",
        "--venue=Club",
        "--title=Gig",
        "--starts=2099-05-01 20:00",
        "--price=20",
        "--standing=9",
        *flags,
    )


def test_the_command_makes_tiers_in_the_order_given():
    add_show("10.00:2", "15:1")
    show = Show.objects.get()
    assert (prices_of(hold_standing(show, 4)), show.production.slug) == ([1000, 1000, 1500, 2000], "gig")


@pytest.mark.parametrize(
    ("tier", "problem"),
    [
        ("10", "such as 10.00:50"),
        ("nan:1", "such as"),
        ("10:0", "whole number"),
        ("20:5", "less than"),
        ("1.001:5", "decimal"),
    ],
)
def test_the_command_names_what_is_wrong_with_a_tier(tier, problem):
    with pytest.raises(CommandError, match=problem):
        add_show(tier)
    assert not Show.objects.exists()


def test_pay_stops_if_a_tier_no_longer_has_the_type_that_the_page_priced(show, ann):
    adult, child = show.prices.first().ticket_type_id, add_type(show, "Child", 2000)
    page = ann.choose(ann.open(show), "A1")
    assert "Child, €10.00" in page.text
    set_tiers(show, early(3, ticket_type_id=adult))
    page = ann.submit(
        page, "pay", name="Ann", email="a@example.com", **{f"type_{Line.objects.get().id}": child.id}
    )
    assert (Payment.objects.count(), "Pay €20.00" in page.text) == (0, True)


def test_an_edit_of_many_shows_frees_what_their_overdue_holds_have_in_lock_order():
    shows, code = make_nights(2), make_code(percent_off=10, uses=5)
    change(*shows, tiers=[("", early(5))])
    pass_deadline(add(hold_seats(shows[0], "A1"), card=make_card(500)))
    pass_deadline(add(hold_seats(shows[1], "A1"), code=code))
    change(*shows, tiers=[("", early(3))])
    assert set(Booking.objects.values_list("status", flat=True)) == {"expired"}


def test_no_one_pays_more_in_an_early_tier_than_in_one_that_is_open_to_all(show, ann):
    set_tiers(
        show,
        early(3, 2000),
        early(None, 1800, name="Advance", days_before=7),
        early(None, 1900, name="Over by then", days_before=8),
    )
    assert "Adult €18.00 then €20.00 (Early bird) then €25.00" in ann.open(show).text
    assert (prices_of(hold_standing(show, 4)), left_in_tiers(show)[0]) == ([1800] * 4, 3)


def test_a_hold_in_a_tier_takes_six_more_statements_than_a_plain_one(settings):
    settings.SNAPSHOT_SECONDS, counts = 60, []
    set_tiers(tiered := make_show(standing=20), early(10))
    for show in (make_show(standing=20), tiered):
        get_catalog(show.slug)
        with CaptureQueriesContext(connection) as queries:
            hold_standing(show, 2)
        counts.append(len(queries))
    assert counts[1] - counts[0] == 6


def test_those_let_in_from_the_queue_get_the_tier_in_the_order_that_they_hold():
    set_tiers(show := make_show(rows="", standing=9, queue_capacity=2), early(3))
    first, second = let_in(show), let_in(show)
    with pytest.raises(Refused):
        hold_standing(show, 1)
    assert [prices_of(hold_standing(show, 2, buyer)) for buyer in (second, first)] == [
        [1000, 1000],
        [1000, 2500],
    ]


def test_a_reservation_with_an_extra_keeps_its_tier_and_so_does_its_ticket_when_passed_on(show):
    booking = add(hold_at_counter(show, "A1", "A2"), extras={make_extra(show, stock=1): 1})
    reserve(booking=booking, revision=booking.revision, until=show.starts_at, staff_id=clerk(), name="Ann")
    booking = buy(fresh(booking))
    pass_on(booking=booking, ticket_id=booking.tickets.first().id, name="Bo", email="bo@example.com")
    assert (booking.total_minor, left_in_tiers(show)) == (3500, [1])
    refund_tickets(booking=booking, ticket_ids=[booking.tickets.get(holder_email="bo@example.com").id])
    assert (Refund.objects.get().amount_minor, left_in_tiers(show)) == (1000, [2])

"""Season tickets and passes: holding, prices, and the rules of each night."""

import json
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from io import StringIO

import pytest
from django.core.management import CommandError, call_command
from django.utils import timezone
from hypothesis import given, seed, settings
from hypothesis import strategies as st

from bookings.errors import Invalid, NotOnSale, Refused, SeatsTaken, SoldOut
from bookings.inventory.availability import get_availability
from bookings.inventory.catalog import get_catalog
from bookings.inventory.releases import expire, release
from bookings.models import Booking, Line, Payment, Place, Refund, SandboxSession, SeasonTicket, Ticket
from bookings.orders.admissions import NotAdmitted
from bookings.orders.cancellations import cancel_show
from bookings.orders.limits import OverLimit
from bookings.orders.refunds import cancel_as_buyer, cancel_booking
from bookings.orders.season_holds import NightHasQueue
from bookings.payments import sandbox
from bookings.reports.scope import Scope
from bookings.reports.sums import read_sums
from tests.factories import PriceFactory, TicketTypeFactory
from tests.helpers import (
    buy,
    come_back,
    fresh,
    hold_seats,
    hold_standing,
    make_show,
    new_buyer,
    press,
    run_sweeps,
    start_paying,
)
from tests.onsale.steps import let_in
from tests.orders.steps import make_card, make_code, wait_for
from tests.seasons.steps import (
    basket_of,
    hold_season,
    let_begin,
    make_nights,
    make_series,
    nights,
    nights_of,
    order_of,
    pass_deadlines,
    pay_for,
    start_paying_for,
    subscribe,
)
from tests.tickets.reading import files_of, pdf_text, scan_pdf, text_of
from tests.visitor import Visitor
from venues.models import Production, Series, Show, Venue
from venues.money import split_minor


def shares(subscription):
    return [each.total_minor for each in nights(subscription)]


def held_places():
    return Place.objects.filter(status="held").count()


@seed(1)
@settings(max_examples=200, database=None, deadline=None)
@given(st.integers(0, 10**11), st.lists(st.integers(0, 10**6), min_size=1, max_size=90))
def test_a_split_is_exact_and_no_share_is_a_unit_off(amount, weights):
    parts, weights = split_minor(amount, weights), weights if any(weights) else [1] * len(weights)
    assert sum(parts) == amount
    assert all(
        abs(part * sum(weights) - amount * weight) < sum(weights)
        for part, weight in zip(parts, weights, strict=True)
    )


def test_a_couple_subscribes_on_one_map_and_gets_one_code_each(ann, post):
    series = make_series()
    hold_seats(nights_of(series)[1], "A3")
    page = ann.open(series)
    assert ("disabled" in page.seat("A3"), "disabled" in page.seat("A4")) == (True, False)

    basket = ann.choose(page, "A1", "A2")
    assert "Pay €120.00" in basket.text
    done = ann.pay(basket)
    codes = sorted(SeasonTicket.objects.values_list("code", flat=True))
    assert (done.state, Ticket.objects.count(), Payment.objects.count()) == ("confirmed", 6, 1)
    (message,) = post.deliver()
    pdf = files_of(message)["tickets.pdf"]
    assert (sorted(scan_pdf(pdf)), "Play 3" in pdf_text(pdf)) == (codes, True)
    everything = (
        done.html + ann.get(Booking.objects.last().get_absolute_url()).html + pdf_text(pdf) + str(message)
    )
    assert not any(
        code in everything.replace("-", "") for code in Ticket.objects.values_list("code", flat=True)
    )


def test_a_seat_that_is_taken_in_one_night_is_held_in_none_and_others_are_offered(ann):
    series = make_series()
    page = ann.open(series)
    hold_seats(nights_of(series)[2], "A2")
    lost = ann.choose(page, "A1", "A2")
    assert (lost.status, "Someone just took Stalls, Row A, Seat 2" in lost.text, held_places()) == (
        409,
        True,
        1,
    )
    assert ann.submit(lost, "nearest").state == "held"


def test_best_available_finds_seats_that_are_free_in_all_nights(ann):
    series = make_series(make_nights(2, rows="A", per_row=5))
    first, second = nights_of(series)
    hold_seats(first, "A1")
    hold_seats(second, "A3")
    page = ann.submit(ann.open(series), "quantity", quantity="2")
    assert [each.seat.number for each in SeasonTicket.objects.all()] == ["4", "5"]
    assert ann.submit(ann.open(series), "quantity", quantity="4").status == 409
    assert ann.pay(page).state == "confirmed"


def test_the_same_form_twice_holds_once_and_a_new_choice_replaces_it_without_more_time():
    series, buyer = make_series(), new_buyer()
    first = hold_season(series, "A1", "A2", buyer=buyer)
    assert hold_season(series, "A1", "A2", buyer=buyer) == first
    payment = start_paying_for(basket_of(first))
    second = hold_season(series, "A2", "A3", buyer=new_buyer(buyer))
    assert (held_places(), second.expires_at, fresh(first).status) == (6, first.expires_at, "released")
    press(payment)
    come_back(payment)
    assert (Ticket.objects.count(), Refund.objects.get().reason) == (0, "changed")

    pay_for(basket_of(second))
    assert hold_season(series, "A2", "A3", buyer=replace(buyer, nonce=second.nonces[0])) == second


def test_a_hundred_over_three_nights_is_refunded_to_the_cent():
    series = make_series(price="100.00")
    first, second, third = nights(season := subscribe(series, "A1"))
    assert shares(season) == [3334, 3333, 3333]
    cancel_show(show_id=first.show_id)
    run_sweeps()
    for night in (second, third):
        cancel_booking(booking=night)
    assert list(Refund.objects.values_list("amount_minor", flat=True)) == [3334, 3333, 3333]


def test_shares_follow_the_single_prices_and_each_night_has_its_own_tax_and_takings():
    shows = make_nights(prices=[1000, 3000])
    Show.objects.filter(id=shows[1].id).update(tax_rate=25)
    series = make_series(shows, price="30.00")
    series.prices.update(fee_minor=101)
    subscribe(series, "A1")
    assert list(Line.objects.values_list("price_minor", "fee_minor", "tax_minor")) == [
        (750, 25, 0),
        (2250, 76, 450),
    ]
    takings = [
        sum(s.amount_minor for s in read_sums(Scope.of_show(show), ("day",)) if s.kind == "payment")
        for show in shows
    ]
    assert takings == [750, 2250]


def test_passes_share_each_days_capacity(ann):
    saturday, sunday = days = make_nights(2, rows="", standing=100, max_tickets=100)
    weekend = make_series(days, max_tickets=100)
    hold_standing(saturday, 60)
    hold_standing(sunday, 10)
    assert (weekend.kind, sum(get_availability(weekend.id).by_zone.values())) == ("pass", 40)
    with pytest.raises(SoldOut) as refusal:
        hold_season(weekend, 41)
    assert refusal.value.remaining == 40
    assert ann.submit(ann.open(weekend), "quantity", quantity="40").state == "held"
    assert "Sold out" in Visitor().open(weekend).text
    assert sum(get_availability(sunday.id).by_zone.values()) == 50


def test_joining_in_mid_season_costs_the_shares_of_the_nights_that_are_left(ann):
    shows = make_nights(prices=[1000, 2000, 3000, 4000])
    series = make_series(shows, price="50.00")
    let_begin(shows[0])
    cancel_show(show_id=shows[2].id)
    page = ann.open(series)
    assert "€30.00" in page.text
    assert shares(subscribe(series, "A1")) == [1000, 2000]
    for show in (shows[1], shows[3]):
        let_begin(show)
    assert "is not on sale" in ann.choose(page, "A2").text
    assert not Booking.objects.filter(status="held").exists()
    assert "Fridays" not in ann.get("/").text


def test_a_night_that_is_cancelled_during_the_hold_is_not_paid_for():
    series = make_series()
    first = hold_season(series, "A1")
    cancel_show(show_id=first.show_id)
    assert pay_for(basket_of(first)).payments.get().amount_minor == 4000


def test_one_night_cannot_be_paid_released_or_cancelled_by_itself(ann):
    series = make_series(make_nights(2, cancel_until_hours=1))
    first = hold_season(series, "A1")
    with pytest.raises(Refused, match="whole"):
        start_paying(first)
    release(booking=first)
    assert held_places() == 0
    with pytest.raises(Refused, match="cannot be cancelled online"):
        cancel_as_buyer(booking=nights(subscribe(series, "A1"))[0])


def test_an_overdue_season_is_for_sale_at_once_and_its_late_payment_takes_all_or_nothing():
    series = make_series()
    payments = [start_paying_for(basket_of(hold_season(series, seat))) for seat in ("A1", "A2")]
    pass_deadlines()
    expire(show_id=nights_of(series)[0].id, booking_id=payments[0].bookings.earliest("id").id)
    hold_seats(nights_of(series)[1], "A2")
    for payment in payments:
        press(payment)
        come_back(payment)
    assert [each.place.seat.number for each in Ticket.objects.all()] == ["1"] * 3
    assert Refund.objects.get().amount_minor == 6000
    pass_deadlines()
    assert hold_season(series, "A2").status == "held"


def test_a_browser_holds_a_show_either_alone_or_in_a_series():
    series, buyer = make_series(), new_buyer()
    single = hold_seats(nights_of(series)[0], "B1", buyer=buyer)
    with pytest.raises(Refused, match="part of this series"):
        hold_season(series, "A1", buyer=buyer)
    release(booking=single)
    hold_season(series, "A1", buyer=buyer)
    with pytest.raises(Refused, match="has a season ticket"):
        hold_seats(nights_of(series)[0], "B1", buyer=buyer)
    assert held_places() == 3


def test_pay_takes_the_ticket_types_on_screen_and_a_gift_card_but_no_code(ann):
    series, child = make_series(), TicketTypeFactory(name="Child", position=1)
    PriceFactory(show=series, zone=series.prices.get().zone, ticket_type=child, amount_minor=3000)
    page = ann.choose(ann.open(series), "A1", "A2")
    assert "Codes are for single shows" in ann.press(page, "change", code=make_code(percent_off=5).text).text
    page = ann.press(page, "change", code=make_card(5000).code)
    page.forms["pay"].values[f"type_{SeasonTicket.objects.last().id}"] = child.id
    assert ann.pay(page).state == "confirmed"
    assert Payment.objects.get(method="online").amount_minor == 4000
    assert Line.objects.filter(ticket_type=child, price_minor=1000).count() == 3


def test_a_nights_queue_must_be_passed_first(ann):
    shows = make_nights(2)
    Show.objects.filter(id=shows[1].id).update(queue_capacity=1)
    series = make_series(shows)
    assert f"{shows[1].get_absolute_url()}queue/" in ann.open(series).html
    with pytest.raises(NightHasQueue):
        hold_season(series, "A1")
    assert hold_season(series, "A1", buyer=let_in(shows[1])).status == "held"


def test_a_night_under_ordered_allocation_keeps_the_series_off_the_web():
    with pytest.raises(Refused, match="order of arrival"):
        hold_season(make_series(make_nights(2, ordered_allocation=True)), "A1")


def test_a_series_has_a_waiting_room_of_its_own(ann, bob):
    series = make_series(queue_capacity=1)
    with pytest.raises(NotAdmitted):
        hold_season(series, "A1")
    basket = ann.choose(ann.open(series), "A1")
    waiting = bob.open(series)
    assert (waiting.main["data-position"], waiting.main["data-path"]) == ("1", "/series/fridays/queue/")
    assert "seats" in Visitor().open(nights_of(series)[0]).forms
    ann.pay(basket)
    assert "seats" in bob.open(series).forms


def test_it_sells_before_its_nights_only_with_an_opening_time_and_never_beside_a_presale():
    shows = make_nights(2, sale_opens_at=timezone.now() + timedelta(days=3))
    with pytest.raises(NotOnSale, match="opens on"):
        hold_season(make_series(shows, sale_opens_at=None), "A1")
    series = make_series(shows)
    assert hold_season(series, "A1").status == "held"
    make_code(opens_early=True, shows=shows[1:])
    with pytest.raises(NotOnSale, match="opens on"):
        hold_season(series, "A2")


def test_each_nights_limits_and_the_series_own_hold():
    shows = make_nights(2)
    Show.objects.filter(id=shows[1].id).update(max_per_person=3, max_tickets=4)
    series = make_series(shows, max_per_person=2)
    with pytest.raises(Invalid, match="at most 4"):
        hold_season(series, "A1", "A2", "A3", "A4", "A5")
    with pytest.raises(OverLimit, match="Fridays is limited to 2"):
        hold_season(series, "A1", "A2", "A3")
    buy(hold_seats(shows[1], "B1", "B2"))
    with pytest.raises(OverLimit, match="limited to 3 tickets"):
        start_paying_for(basket_of(hold_season(series, "A1", "A2")))
    subscribe(series, "A3", "A4", email="bob@example.com")
    with pytest.raises(OverLimit, match="Fridays is limited to 2"):
        start_paying_for(basket_of(hold_season(series, "A5")), email="bob@example.com")


def test_the_series_limit_is_checked_again_by_card():
    series = make_series(max_per_person=1)
    payments = [
        start_paying_for(basket_of(hold_season(series, f"A{n}")), email=f"{n}@example.com") for n in (1, 2)
    ]
    for payment in payments:
        sandbox.decide(SandboxSession.objects.get(key=payment.key), "paid", "4242")
        come_back(payment)
    assert (Ticket.objects.count(), Refund.objects.get().reason, held_places()) == (3, "over_limit", 0)


def test_a_waiting_party_gets_a_nights_place_before_the_series_does():
    shows = make_nights(2, rows="A", per_row=1)
    series, taken = make_series(shows), hold_seats(shows[1], "A1")
    party = wait_for(shows[1], 1)
    release(booking=taken)
    with pytest.raises(SeatsTaken):
        hold_season(series, "A1")
    assert (fresh(party).status, held_places()) == ("offered", 1)


def test_a_series_is_no_show_and_no_production(ann):
    series = make_series(2)
    assert (Show.objects.count(), Production.objects.count()) == (2, 2)
    assert len(ann.client.get("/shows.json").json()["shows"]) == 2
    assert ann.client.get(f"/shows/{series.slug}/")["Location"] == "/series/fridays/"
    assert all(
        "/series/fridays/" in ann.get(path).html
        for path in ("/", "/sitemap.xml", nights_of(series)[0].get_absolute_url())
    )


def test_find_my_tickets_gives_one_link_for_a_season(ann, post):
    order = order_of(subscribe(make_series(), "A1"))
    post.deliver()
    ann.submit(ann.get("/find/"), "find", email="ann@example.com")
    text = text_of(post.deliver()[-1])
    assert (order.token in text, "/bookings/" in text) == (True, False)


def add_series(*arguments):
    out = StringIO()
    call_command("add_series", "--title", "Große Saison", *arguments, stdout=out)
    return out.getvalue()


def test_add_series_puts_it_on_sale(ann):
    slugs = [f"--show={show.slug}" for show in make_nights(2)]
    url = json.loads(add_series(*slugs, "--price", "40.01", "--json"))["url"]
    assert (url, "Pay €40.01" in ann.choose(ann.get(url), "A1").text) == ("/series/grosse-saison/", True)
    assert get_catalog("grosse-saison").series.kind == "season"


@pytest.mark.parametrize(
    ("shows", "price", "words"),
    [
        ("0", "1", "from 2"),
        ("00", "1", "twice"),
        ("02", "1", "differ in venue"),
        ("03", "1", "no show"),
        ("01", "1.001", "decimal places"),
    ],
)
def test_add_series_names_what_is_wrong_and_adds_nothing(shows, price, words):
    slugs = [*(show.slug for show in make_nights(2)), make_show().slug, "nothing"]
    with pytest.raises(CommandError, match=words):
        add_series(*(f"--show={slugs[int(each)]}" for each in shows), "--price", price)
    assert not Series.objects.exists()


def test_a_series_that_ends_after_midnight_is_dated_by_its_last_evening():
    starts_at, ends_at = datetime(2031, 5, 3, 21, tzinfo=UTC), datetime(2031, 5, 5, 1, tzinfo=UTC)
    series = Series(venue=Venue(timezone="UTC"), starts_at=starts_at, ends_at=ends_at)
    assert series.when == "3 May 2031 – 4 May 2031"


def test_the_receipt_names_the_series_beside_each_share(ann):
    order = order_of(subscribe(make_series(), "A1"))
    assert pdf_text(ann.client.get(f"{order.get_absolute_url()}receipt.pdf").content).count("Fridays") == 3

"""After the sale: the door, a lost code, single nights, moving, fixtures, and the end of a season."""

from datetime import timedelta

import pytest
from django.utils import timezone

from bookings.errors import Outdated, SeatsTaken
from bookings.inventory.catalog import get_catalog
from bookings.inventory.releases import release
from bookings.models import Booking, Mail, Payment, Refund, Ticket
from bookings.orders import baskets
from bookings.orders.box_office import correct_details
from bookings.orders.refunds import cancel_booking
from bookings.seasons import fixtures, subscribers
from bookings.tickets import transfers
from tests.helpers import buy, hold_seats, make_show, run_sweeps
from tests.orders.steps import clerk, make_card, make_code, move, wait_for
from tests.privacy.steps import columns_with, erase, put_in_the_past
from tests.seasons.steps import (
    basket_of,
    choose,
    hold_season,
    let_begin,
    make_nights,
    make_series,
    nights,
    nights_of,
    order_of,
    pay_for,
    scan_code,
    subscribe,
)
from tests.tickets.reading import files_of, scan_pdf, text_of, valid
from venues.models import Series, Show


@pytest.fixture
def series():
    return make_series(exchange_until_hours=24)


@pytest.fixture
def season(series):
    return subscribe(series, "A1", "A2")


def code_of(season):
    return season.tickets.first().code


def seats(season):
    return [
        "".join(f"{t.line.seat.row}{t.line.seat.number}" for t in valid(night)) for night in nights(season)
    ]


def other_date(show, price=2500, **fields):
    return make_show(venue=show.venue, production=show.production, price=price, **fields)


def test_one_code_admits_once_to_each_show_and_to_no_other(series, season):
    first, second, _third = nights_of(series)
    outcomes = [scan_code(show, code_of(season)) for show in (first, first, second, make_show())]
    assert outcomes == ["admitted", "used", "admitted", "wrong_show"]


def test_a_lost_code_is_replaced_once_and_keeps_no_one_in_or_out(ann, series, season, post):
    first, second, _third = nights_of(series)
    lost, page = code_of(season), ann.get(order_of(season).get_absolute_url())
    scan_code(first, lost)
    for _twice in range(2):
        after = ann.submit(page, f"new-code-{season.tickets.first().id}")
    new = code_of(season)
    assert (new in after.html, lost in after.html, "no longer admits" in after.text) == (True, False, True)
    assert [scan_code(second, lost), scan_code(first, new), scan_code(second, new)] == [
        "replaced",
        "used",
        "admitted",
    ]
    _tickets, replaced = post.deliver()
    assert new in scan_pdf(files_of(replaced)["tickets.pdf"])


def test_a_night_that_is_passed_on_leaves_the_card_until_it_is_taken_back(series, season, post):
    first, second, third = nights(season)
    for night in (first, second):
        transfers.pass_on(booking=night, ticket_id=valid(night)[0].id, name="Bo", email="bo@example.com")
    given = first.tickets.exclude(holder_token="").get()
    to_holder = [message for message in post.deliver() if message["To"] == "bo@example.com"]
    assert scan_pdf(files_of(to_holder[0])["tickets.pdf"]) == [given.code]
    assert code_of(season) not in text_of(to_holder[0]).replace("-", "")

    transfers.take_back(booking=second, ticket_id=second.tickets.exclude(holder_token="").get().id)
    outcomes = [scan_code(night.show, code_of(season)) for night in (first, second, third)]
    assert (outcomes, scan_code(first.show, given.code)) == (["replaced", "admitted", "admitted"], "admitted")


def test_a_night_that_staff_exchange_or_refund_leaves_the_card_and_one_that_they_reseat_does_not(season):
    first, second, third = nights(season)
    new = move(first, other_date(first.show), "B1")
    cancel_booking(booking=second)
    move(third, third.show, "B5")
    assert [scan_code(each.show, code_of(season)) for each in (first, second, third)] == [
        "exchanged",
        "refunded",
        "admitted",
    ]
    assert (new.due_minor, scan_code(new.show, valid(new)[0].door_code)) == (0, "admitted")


def test_a_subscriber_exchanges_a_night_at_no_charge_and_gets_the_nearest_seats(ann, season):
    night = nights(season)[0]
    other = other_date(night.show)
    hold_seats(other, "A2")
    page = ann.get(f"{night.get_absolute_url()}exchange/")
    assert "Exchange at no charge" in page.text
    states = [ann.submit(page, f"to-{other.id}").state for _twice in range(2)]
    new = night.replacements.get()
    assert (states, Payment.objects.count(), new.order) == (["confirmed"] * 2, 1, night.order)
    assert {str(each.line.seat.row) for each in valid(new)} == {"B"}
    assert scan_code(night.show, code_of(season)) == "exchanged"
    assert "Exchanged" in ann.get(night.order.get_absolute_url()).text


def test_for_a_dearer_date_one_ticket_pays_the_difference_and_keeps_the_old_one_until_then(ann, season):
    night = nights(season)[0]
    other = other_date(night.show, 3500)
    page = ann.get(f"{night.get_absolute_url()}exchange/?ticket={valid(night)[1].id}")
    assert "Exchange, and pay €10.00" in page.text
    held = ann.submit(page, f"to-{other.id}")
    assert (held.state, len(valid(night))) == ("held", 2)
    assert ann.pay(held).state == "confirmed"
    assert (len(valid(night)), Payment.objects.last().amount_minor) == (1, 1000)


@pytest.mark.parametrize(
    "obstacle", ["not allowed", "too late", "queue", "limit", "price", "play", "seat", "party"]
)
def test_an_exchange_is_no_way_round_anything(ann, series, season, obstacle):
    night = nights(season)[0]
    other = other_date(night.show)
    page, values = ann.get(f"{night.get_absolute_url()}exchange/"), {}
    if obstacle in ("not allowed", "too late"):
        Series.objects.update(exchange_until_hours=None if obstacle == "not allowed" else 30_000)
    elif obstacle == "price":
        other.prices.update(amount_minor=9000)
    elif obstacle == "seat":
        hold_seats(other, "A1")
    elif obstacle == "party":
        everything = [hold_seats(other, *(f"{row}{n}" for n in range(1, 11))) for row in "AB"]
        wait_for(other, 10)
        release(booking=everything[0])
    else:
        change = {
            "queue": {"queue_capacity": 1},
            "limit": {"max_per_person": 1},
            "play": {"production": make_show().production},
        }
        Show.objects.filter(id=other.id).update(**change[obstacle])
    assert ann.send(page, f"to-{other.id}", **values).status_code in (403, 409)
    assert (len(valid(night)), night.replacements.count()) == (2, 0)


def move_for_good(season, *wanted):
    catalog = get_catalog(season.series.slug).for_staff
    ids = list(season.tickets.values_list("id", flat=True))
    subscribers.move(
        subscription=season,
        ticket_ids=ids,
        catalog=catalog,
        choice=choose(catalog, *wanted),
        nonce="n" * 32,
        staff_id=clerk(),
    )


def test_a_subscriber_is_moved_in_all_coming_nights_with_one_mail_and_the_same_codes(series, season):
    first, second, third = nights(season)
    let_begin(first.show)
    transfers.pass_on(booking=third, ticket_id=valid(third)[0].id, name="Bo", email="bo@example.com")
    code = code_of(season)
    for _twice in range(2):
        move_for_good(season, "A2", "A3")
    assert seats(season) == ["A1A2", "A3A2", "A3A2"]
    assert [each.seat.number for each in season.tickets.all()] == ["3", "2"]
    assert sorted(Mail.objects.filter(kind="reseated").values_list("to", flat=True)) == [
        "ann@example.com",
        "bo@example.com",
    ]
    assert (code_of(season), scan_code(second.show, code), Refund.objects.count()) == (code, "admitted", 0)


def test_a_move_to_a_seat_that_is_sold_in_one_night_changes_nothing(series, season):
    hold_seats(nights_of(series)[2], "B2")
    with pytest.raises(SeatsTaken):
        move_for_good(season, "B1", "B2")
    assert seats(season) == ["A1A2"] * 3


def test_a_pass_is_moved_to_another_standing_zone():
    days = make_nights(2, rows="A", standing=3)
    season = subscribe(make_series(days), "A1", "A2")
    move_for_good(season, 2)
    assert {each.place.zone.name for each in Ticket.objects.filter(status="valid")} == {"Floor"}


def test_a_fixture_goes_to_all_subscribers_and_lists_seats_that_are_sold(series, season, post):
    late, gone = hold_season(series, "A5"), subscribe(series, "A7")
    subscribers.end(subscription=gone, amount_minor=6000, staff_id=clerk())
    extra = make_show(venue=series.venue, sale_opens_at=None)
    rival = buy(hold_seats(extra, "A2"))
    night = fixtures.add_fixture(series=series, show=extra)
    assert (fixtures.give_fixtures(), fixtures.give_fixtures()) == (2, 0)
    assert [str(each) for each in fixtures.missed(night)] == ["Stalls, Row A, Seat 2"]
    assert (len(valid(rival)), scan_code(extra, code_of(season))) == (1, "admitted")
    assert any("at no charge" in text_of(message) for message in post.deliver())

    pay_for(basket_of(late))
    cancel_booking(booking=rival)
    fixtures.try_again(night)
    run_sweeps()
    assert sorted(
        each.place.seat.number for each in Ticket.objects.filter(booking__show=extra, status="valid")
    ) == ["1", "2", "5"]
    assert [each.total_minor for each in nights(subscribe(series, "B1"))] == [2000, 2000, 2000, 0]


@pytest.mark.parametrize("in_presale", [False, True])
def test_a_fixture_whose_own_sale_opens_later_leaves_the_series_on_sale(series, in_presale):
    Series.objects.update(sale_opens_at=None)
    cup = make_show(venue=series.venue, sale_opens_at=timezone.now() + timedelta(days=1))
    if in_presale:
        make_code(opens_early=True, shows=[cup])
    fixtures.add_fixture(series=series, show=cup)
    assert [each.total_minor for each in nights(subscribe(series, "B1"))] == [2000, 2000, 2000, 0]


def test_a_subscriber_cannot_exchange_a_fixture(ann, series, season):
    fixtures.add_fixture(series=series, show=make_show(venue=series.venue))
    fixtures.give_fixtures()
    other = other_date((given := nights(season)[-1]).show)
    assert f"to-{other.id}" not in ann.get(f"{given.get_absolute_url()}exchange/").html
    assert ann.get(order_of(season).get_absolute_url()).html.count("exchange/") == 3


def test_the_order_names_the_seat_that_was_passed_on_and_not_the_one_that_was_kept(ann, season):
    night = nights(season)[0]
    transfers.pass_on(booking=night, ticket_id=valid(night)[1].id, name="Bo", email="bo@example.com")
    dates = ann.get(order_of(season).get_absolute_url()).text.split("Your dates")[1]
    assert ("Row A, Seat 2" in dates.split("Passed on")[1], "Seat 1" in dates) == (True, False)


def test_the_rest_of_a_season_is_refunded_with_one_mail_the_way_that_it_was_paid(series, post):
    first = hold_season(series, "A1")
    baskets.redeem(basket_of(first), make_card(3000).code)
    pay_for(basket_of(first))
    let_begin(first.show)
    with pytest.raises(Outdated):
        subscribers.end(subscription=first.subscription, amount_minor=6000, staff_id=clerk())
    for _twice in range(2):
        subscribers.end(subscription=first.subscription, amount_minor=4000, staff_id=clerk())
    assert [each.status for each in nights(first.subscription)] == ["confirmed", "cancelled", "cancelled"]
    _tickets, refund = post.deliver()
    assert all(
        words in text_of(refund)
        for words in ("rest of your season", "€10.00 goes back on your gift card", "€30.00 goes back the way")
    )


def test_correcting_the_address_reaches_every_night(season):
    was = ("Ann Example", "ann@example.com")
    correct_details(
        booking=nights(season)[1], name="Ann Exempel", email="anne@example.com", was=was, staff_id=clerk()
    )
    assert set(Booking.objects.values_list("name", "email")) == {("Ann Exempel", "anne@example.com")}
    assert Mail.objects.get().to == "anne@example.com"


def test_a_subscriber_is_erased_whole_once_the_season_is_over(series):
    subscribe(series, "A1", name="Zora Quill", email="zora@example.com")
    run_sweeps()
    erase("zora@example.com")
    assert columns_with("Zora Quill")
    for days, show in enumerate(nights_of(series), 10):
        put_in_the_past(show, days=days)
    run_sweeps()
    assert not columns_with("Zora Quill", "zora@example.com")

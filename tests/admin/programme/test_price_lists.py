from decimal import Decimal

import pytest

from bookings.inventory.edits import Charge
from bookings.inventory.price_lists import raised
from tests.admin.forms import open_form, price_field, submit, text
from tests.factories import TicketTypeFactory, ZoneFactory
from tests.helpers import buy, fresh, hold_seats, hold_standing, make_show
from tests.prices.steps import amounts, change, save_list
from tests.seasons.steps import let_begin
from venues.models import PriceList, Show

pytestmark = pytest.mark.django_db

PAGE = "/admin/price-lists/"


@pytest.fixture
def show():
    show = make_show(rows="A", per_row=4)
    change(show, price_list=save_list(show.venue, "Weekday", 2000))
    return fresh(show)


def cell(show, kind="price"):
    return f"list_{show.price_list_id}_{price_field(show, kind)}"


def confirm(client, preview, form, **typed):
    return submit(client, PAGE, form, confirmed="yes", previewed=preview.context["digest"], **typed)


def test_raising_a_list_of_forty_shows_changes_39_names_the_other_and_leaves_holds_alone(admin_client, show):
    others = [make_show(venue=show.venue) for _ in range(39)]
    change(*others, price_list=show.price_list)
    submit(admin_client, own := others.pop(), **{price_field(own): "17"})
    held, sold = hold_seats(show, "A1"), buy(hold_seats(show, "A2"))

    form = open_form(admin_client, PAGE) | {"percent": "12", "step": "0.50"}
    preview = submit(admin_client, PAGE, form)
    for words in (
        "Stalls, Adult€20.00€22.50",
        "39 shows change",
        f"{own} has its own prices, and keeps them.",
    ):
        assert words in text(preview)
    assert set(amounts(show, *others)) == {2000}

    assert "They now apply to 39 shows" in text(confirm(admin_client, preview, form))
    assert (set(amounts(show, *others)), amounts(own)) == ({2250}, [1700])
    assert [each.total_minor for each in (buy(held), fresh(sold), hold_seats(show, "A3"))] == [
        2000,
        2000,
        2250,
    ]
    assert "were changed after you opened" in text(confirm(admin_client, preview, form, percent="1"))
    assert amounts(show) == [2250]


def test_what_is_confirmed_is_what_was_previewed(admin_client, show):
    form = open_form(admin_client, PAGE) | {cell(show): "30"}
    preview = submit(admin_client, PAGE, form)
    assert "Not saved yet" in text(confirm(admin_client, preview, form, **{cell(show): "300"}))
    change(make_show(venue=show.venue), price_list=show.price_list)
    assert "2 shows change" in text(confirm(admin_client, preview, form))
    assert amounts(show) == [2000]


def test_a_past_show_keeps_its_prices_and_a_form_that_was_open_is_outdated(admin_client, show):
    change(past := make_show(venue=show.venue), price_list=show.price_list)
    let_begin(past)
    form = open_form(admin_client, show)
    save_list(show.venue, "Weekday", 3000)
    assert "was changed after you opened it" in text(submit(admin_client, show, form))
    assert amounts(show, past) == [3000, 2000]


def test_a_standing_zone_that_a_list_gains_goes_on_sale(show):
    ZoneFactory(venue=show.venue, standing_capacity=5)
    save_list(show.venue, "Weekday", 2000)
    assert hold_standing(show, 5).total_minor == 10000


def test_a_show_leaves_its_list_by_a_price_of_its_own_and_can_go_back(admin_client, show):
    submit(admin_client, show, max_tickets="4")
    assert not fresh(show).has_own_prices
    submit(admin_client, show, **{price_field(show): "17"})
    save_list(show.venue, "Weekday", 3000)
    assert (amounts(show), fresh(show).has_own_prices) == ([1700], True)
    submit(admin_client, show, follow_list="on")
    assert (amounts(show), fresh(show).has_own_prices) == ([3000], False)
    submit(admin_client, show, price_list="")
    save_list(show.venue, "Weekday", 4000)
    assert amounts(show) == [3000]


def test_an_existing_show_gives_its_prices_to_a_new_list_and_another_is_put_on_it(admin_client):
    first = make_show(price=3300)
    other = make_show(venue=first.venue)
    submit(admin_client, f"{PAGE}?venue={first.venue_id}&like={first.id}", new_1_name="Usual")
    assert amounts(first, other) == [3300, 2500]
    submit(admin_client, other, price_list=PriceList.objects.get().id)
    assert amounts(other) == [3300]


def test_a_new_show_gets_the_prices_of_its_list_if_that_fits(admin_client, show):
    new = {"starts_at": "2037-05-01T19:30", "ends_at": "2037-05-01T21:30", "price_list": show.price_list_id}
    assert "is in EUR, and the show in GBP" in text(
        submit(admin_client, "/admin/venues/show/add/", **new, currency="GBP")
    )
    foreign = {
        "price_list": save_list(make_show().venue, "Club", 900).id,
        "venue": show.venue_id,
        "production": show.production_id,
    }
    assert "for another venue" in text(submit(admin_client, "/admin/venues/show/add/", **new | foreign))
    submit(admin_client, "/admin/venues/show/add/", **foreign | new)
    assert amounts(Show.objects.get(status="draft")) == [2000]


def test_a_removed_list_leaves_its_shows_their_prices(admin_client, show):
    form = open_form(admin_client, PAGE) | {f"list_{show.price_list_id}_remove": "on"}
    confirm(admin_client, submit(admin_client, PAGE, form), form)
    assert (PriceList.objects.count(), fresh(show).price_list, amounts(show)) == (0, None, [2000])


def test_a_ticket_type_on_a_list_cannot_be_deleted(admin_client):
    save_list(ZoneFactory().venue, "Weekday", 2000)
    assert "Price list: Weekday" in text(
        admin_client.get(f"/admin/venues/tickettype/{TicketTypeFactory().id}/delete/")
    )


@pytest.mark.parametrize(
    ("typed", "problem"),
    [
        ({"percent": "5", "amount": "1"}, "not both"),
        ({"amount": "-20"}, "down to nothing"),
        ({"amount": "0.001"}, "decimal"),
        ({"amount": "999999990"}, "too high"),
        ({"new_1_name": "weekday"}, "Another list has this name"),
        ({"new_1_name": "Empty"}, "at least one price"),
        ({"currency": "EUX"}, "not a currency code"),
    ],
)
def test_a_mistake_is_named_and_nothing_is_saved(admin_client, show, typed, problem):
    assert problem in text(submit(admin_client, PAGE, **typed))
    assert (PriceList.objects.get().version, amounts(show)) == (1, [2000])


def test_a_venue_with_no_shows_is_deleted_with_its_lists(admin_client):
    save_list(venue := ZoneFactory().venue, "Weekday", 2000)
    admin_client.post(f"/admin/venues/venue/{venue.id}/delete/", {"post": "yes"})
    assert not PriceList.objects.exists()


@pytest.mark.parametrize(("percent", "prices"), [(2, [2200, 2500]), (-2, [2000, 2400])])
def test_rounding_never_moves_a_price_the_wrong_way(percent, prices):
    charges = {(1, 1): Charge(2200, 0), (2, 1): Charge(2400, 0)}
    new = raised(charges, percent=Decimal(percent), amount_minor=0, step_minor=500)
    assert [each.amount_minor for each in new.values()] == prices

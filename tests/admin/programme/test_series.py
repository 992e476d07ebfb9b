"""Staff make a series, offer renewals, add a fixture, and look after subscribers and gifts."""

import re
from datetime import timedelta

import pytest
from django.urls import reverse
from django.utils import timezone

from bookings.audit import run_audit
from bookings.models import Item, Refund, Renewal, SeasonTicket
from bookings.orders import baskets, items
from tests.admin.forms import open_form, submit, text
from tests.admin.front_of_house.counter import sell
from tests.helpers import buy, fresh, hold_seats, make_show, new_buyer, run_sweeps
from tests.seasons.steps import (
    make_nights,
    make_series,
    next_season,
    nights,
    nights_of,
    pay_for,
    subscribe,
)
from tests.visitor import Visitor
from venues.models import Fund, Series, Show, TicketType

ADD = "/admin/venues/series/add/"


@pytest.fixture
def manager(role_client):
    yield role_client("Manager")
    assert run_audit().breaches == []


def ids(shows):
    return [show.id for show in shows]


def test_a_series_is_made_priced_and_published(manager):
    shows = make_nights()
    submit(manager, ADD, title="Fridays", kind="season", shows=ids(shows))
    series = Series.objects.get()
    assert Visitor().open(series).status == 404
    assert "no prices yet" in text(submit(manager, series, shows=ids(shows), _publish="yes"))

    price = next(name for name in open_form(manager, series) if name.startswith("price_"))
    published = submit(manager, series, shows=ids(shows), _publish="yes", **{price: "66"})
    assert "is published" in text(published)
    assert [each.total_minor for each in nights(subscribe(series, "A1"))] == [2200] * 3

    submit(manager, series, shows=ids(shows[:2]), title="Late Fridays")
    assert (str(Series.objects.get()), nights_of(series)) == ("Late Fridays", shows)


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"kind": "package"}, "A package needs this number"),
        ({"kind": "package", "package_size": 4}, "needs as many productions"),
        ({"shows": 1}, "from 2 to"),
        ({"shows": 4}, "differ in venue"),
    ],
)
def test_a_series_that_cannot_be_sold_is_refused_with_the_cause(manager, fields, cause):
    shows = ids([*make_nights(), make_show()])[: fields.get("shows", 3)]
    page = submit(manager, ADD, **{"title": "Fridays", "kind": "season"} | fields | {"shows": shows})
    assert (cause in text(page), Series.objects.count()) == (True, 0)


def test_a_draft_is_deleted_by_its_own_button(manager):
    page = submit(manager, ADD, title="Fridays", kind="season", shows=ids(make_nights()))
    manager.post(re.search(r'class="deletelink" href="([^"]+)"', page.text)[1], {"post": "yes"})
    assert (Series.objects.count(), Show.with_series.count()) == (0, 3)


def test_renewals_are_previewed_sent_once_and_followed(manager):
    last = make_series()
    subscribe(last, "A1", "A2")
    subscribe(last, "B1", name="Bob Example", email="bob@example.com")
    series = next_season(last)
    sell(manager, nights_of(series)[0], "B1")
    page = reverse("admin:renewals", args=[series.id])
    form = {"previous": last.id, "deadline": f"{timezone.now() + timedelta(days=5):%Y-%m-%dT%H:%M}"}

    preview = manager.post(page, form)
    assert ("Bob Example" in text(preview), Renewal.objects.count()) == (True, 0)
    for _twice in range(2):
        manager.post(page, form | {"send": preview.context["previewed"]})
    assert "Refresh" in manager.get(page).headers
    run_sweeps()
    counts = manager.get(page).context["counts"]
    assert [(key, count) for key, _label, count in counts] == [("open", 1), ("failed", 1)]
    assert "Row B, Seat 1 is sold, held or blocked" in text(manager.get(page, {"answer": "problems"}))


def test_a_fixture_lists_whose_seat_was_already_sold(manager):
    series = make_series()
    first, second = subscribe(series, "A1"), subscribe(series, "B1", name="Bob Example")
    buy(hold_seats(cup := make_show(venue=series.venue), "B1"))
    submit(manager, page := reverse("admin:fixtures", args=[series.id]), show=cup.id)
    run_sweeps()
    assert (len(nights(first)), len(nights(second))) == (4, 3)
    assert "Bob Example" in text(manager.get(page))


def test_a_fixture_without_a_price_in_a_zone_of_the_series_says_what_that_stops(manager):
    series = make_series()
    page = reverse("admin:fixtures", args=[series.id])
    submit(manager, page, show=(cup := make_show(venue=series.venue)).id)
    assert "has no price in" not in text(manager.get(page))
    cup.prices.all().delete()
    assert "has no price in Stalls" in text(manager.get(page))


@pytest.mark.parametrize(("price", "is_dearer"), [("75.00", False), ("75.01", True)])
def test_a_series_that_costs_more_than_its_single_tickets_says_so(manager, price, is_dearer):
    page = manager.get(reverse("admin:venues_series_change", args=[make_series(price=price).id]))
    assert ("costs more than the same single tickets" in text(page)) == is_dearer


def test_the_preview_of_renewals_counts_the_places_that_lose_their_ticket_type(manager):
    last = make_series()
    season = subscribe(last, "A1", "A2")
    SeasonTicket.objects.filter(id=season.tickets.first().id).update(
        ticket_type=TicketType.objects.create(name="Student")
    )
    form = {"previous": last.id, "deadline": f"{timezone.now() + timedelta(days=5):%Y-%m-%dT%H:%M}"}
    preview = manager.post(reverse("admin:renewals", args=[next_season(last).id]), form)
    assert "1 place of the type Student will be offered as" in text(preview)


def test_a_lost_card_is_replaced_and_the_rest_of_a_season_refunded(manager):
    season = subscribe(make_series(), "A1")
    assert "Ann Example" in text(manager.get("/admin/bookings/subscription/", {"q": "ann@example.com"}))
    ticket = season.tickets.get()
    submit(manager, reverse("admin:replace_code", args=[season.id, ticket.id]), open_form(manager, season))
    assert fresh(ticket).code != ticket.code

    form = open_form(manager, ending := reverse("admin:end_subscription", args=[season.id]))
    for _twice in range(2):
        submit(manager, ending, form)
    assert sum(Refund.objects.values_list("amount_minor", flat=True)) == 6000


def test_a_fund_takes_donations_and_counts_them_less_refunds(manager):
    submit(manager, "/admin/venues/fund/add/", name="The roof", suggestions="5 12.50")
    fund, buyer = Fund.objects.get(), new_buyer()
    assert fund.suggestions_minor == [500, 1250]
    items.add_donation(buyer=buyer.id, nonce="n", fund=fund, amount_minor=700)
    pay_for(baskets.of_buyer(buyer.id))

    refund = f"/admin/bookings/order/items/{Item.objects.get().id}/refund/"
    assert "At most €7.00" in text(submit(manager, refund, amount="7.01"))
    submit(manager, refund, amount="2")
    assert "€5.00 in 1 donation" in text(manager.get("/admin/venues/fund/"))

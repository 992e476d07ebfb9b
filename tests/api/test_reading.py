"""Lists and their filters, "changed since", and what each scope lets a key see."""

from datetime import datetime

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from bookings.api import programme
from bookings.customers import consent, records
from bookings.door.scans import undo
from bookings.inventory.places import publish_show
from bookings.models import Customer, Refund
from bookings.orders import baskets, box_office, items
from bookings.orders.cancellations import cancel_show
from bookings.orders.refunds import refund_amount, refund_tickets
from bookings.seasons import subscribers
from bookings.tickets.transfers import pass_on
from tests.admin.forms import price_field, submit
from tests.api.steps import Program, seat_ids
from tests.customers.steps import set_up
from tests.door.door_steps import queued, scan, send, usher
from tests.helpers import buy, fresh, hold_seats, make_show, run_sweeps, start_paying
from tests.invoices.steps import sell_on_invoice
from tests.orders.steps import add, clerk, hold_at_counter, make_extra, move, nonce
from tests.seasons.steps import make_fund, make_nights, make_series, nights_of, pay_for, subscribe

pytestmark = pytest.mark.django_db


def column(rows, name):
    return [each[name] for each in rows]


class Follower:
    """Asks a list what has changed since it last asked."""

    def __init__(self, api, path, name):
        self.api, self.path, self.name, self.since = api, path, name, api.get(path)["as_of"]

    def news(self):
        page = self.api.get(f"{self.path}?changed_since={self.since}")
        self.since = page["as_of"]
        return column(page["results"], self.name)


def test_the_programme_has_no_drafts_and_keeps_series_apart(api):
    series, draft = make_series(2), make_show(publish=False)
    slugs = [each.slug for each in nights_of(series)]
    assert column(api.all("shows/?limit=1"), "slug") == slugs
    assert column(api.all("productions/"), "title") == ["Play 1", "Play 2"]
    assert api.all("series/") == [api.get(f"series/{series.slug}/")]
    assert api.get(f"series/{series.slug}/")["shows"] == slugs
    production = api.get(f"shows/{slugs[1]}/")["production"]
    assert column(api.all(f"shows/?production={production}&coming=true"), "slug") == slugs[1:]
    assert api.get(f"productions/{production}/")["title"] == "Play 2"
    hidden = [f"shows/{draft.slug}/{end}" for end in ("", "prices/", "seats/", "availability/")]
    for path in (*hidden, f"productions/{draft.production.slug}/", f"series/{slugs[0]}/"):
        assert api.send("GET", path).status_code == 404, path


def test_seats_prices_and_what_is_left_follow_the_sale(api, monkeypatch):
    monkeypatch.setattr(programme, "SEATS_PER_PAGE", 7)
    series = make_series(make_nights(2, standing=5))
    show = nights_of(series)[0]
    hold_seats(show, "A1")
    for each, price in ((show, 2500), (series, 6000)):
        seats, left = api.all(f"shows/{each.slug}/seats/"), api.get(f"shows/{each.slug}/availability/")
        assert [seat["id"] for seat in seats if not seat["is_free"]] == seat_ids(show, "A1")
        assert left["free_seats"] == [seat["id"] for seat in seats if seat["is_free"]]
        assert (len(seats), left["sale"], left["places_left"]) == (20, "open", 24)
        assert column(api.get(f"shows/{each.slug}/prices/")["prices"], "amount_minor") == [price] * 2
    cancel_show(show_id=show.id)
    left = api.get(f"shows/{show.slug}/availability/")
    assert (left["sale"], left["places_left"], left["free_seats"]) == ("cancelled", 0, [])


def test_an_order_has_its_bookings_tickets_extras_and_money(api, show):
    old = buy(add(hold_seats(show, "A1", "A2"), extras={make_extra(show): 1}))
    new = move(old, make_show(price=2000), "B3")
    order = api.get(f"orders/{new.reference}/")
    assert [order] == api.all("orders/") == api.all(f"orders/?show={new.show.slug}")
    assert (order["reference"], order["customer"]) == (old.reference, Customer.objects.get().id)
    assert [column(each["tickets"], "status") for each in order["bookings"]] == [
        ["exchanged", "valid"],
        ["valid"],
    ]
    assert column(order["bookings"][0]["extras"], "price_minor") == [1500]
    assert (column(order["payments"], "amount_minor"), column(order["refunds"], "amount_minor")) == (
        [6500],
        [500],
    )
    assert sum(column(api.all("ledger/"), "amount_minor")) == 6000
    assert column(api.all(f"ledger/?show={new.show.slug}"), "amount_minor") == [2000]


def test_a_ticket_that_was_moved_keeps_its_own_seat(api, show):
    move(buy(hold_seats(show, "A1")), show, "B1")
    tickets = api.all(f"tickets/?show={show.slug}")
    assert [(each["status"], each["seat"]) for each in tickets] == [
        *zip(["replaced", "valid"], seat_ids(show, "A1", "B1"), strict=True)
    ]
    assert api.get(f"tickets/{tickets[0]['id']}/") == tickets[0]


@pytest.mark.parametrize("more", [[], ["customers"], ["secrets"]])
def test_names_and_secrets_go_only_to_their_scopes(show, more):
    booking = buy(hold_seats(show, "A1", "A2"))
    pass_on(booking=booking, ticket_id=booking.tickets.first().id, name="Ben Holder", email="ben@example.com")
    scan(show, booking.tickets.last())
    reader = Program(["programme", "orders", "ledger", "scans", *more])
    said = str([reader.all(path) for path in ("orders/", "tickets/", "ledger/", "scans/")])
    valid = booking.tickets.filter(status="valid")
    secrets = [booking.token, booking.order.token, valid.first().holder_token, *(each.code for each in valid)]
    assert {each in said for each in secrets} == {"secrets" in more}
    assert {each in said for each in ("Ann Example", "ann@", "Ben Holder", "ben@")} == {"customers" in more}


def test_a_withheld_ticket_has_no_code_yet(api, show):
    sell_on_invoice(hold_at_counter(show, "A1"), withhold=True)
    assert column(api.all("tickets/"), "code") == [None]


def test_every_change_to_an_order_is_found_and_no_other_order(api, show):
    buy(hold_seats(show, "B9"), email="other@example.com")
    orders, tickets = Follower(api, "orders/", "reference"), Follower(api, "tickets/", "order")
    booking = hold_seats(show, "A1", "A2")
    assert orders.news() == []
    start_paying(booking)
    assert api.get(f"orders/{booking.reference}/")["is_confirmed"] is False
    assert orders.news() == [booking.reference]
    was = ("Ann Example", "ann@example.com")
    steps = [
        lambda: buy(fresh(booking)),
        lambda: box_office.correct_details(
            booking=fresh(booking), name="Ann", email=was[1], was=was, staff_id=clerk()
        ),
        lambda: pass_on(
            booking=fresh(booking), ticket_id=booking.tickets.first().id, name="B", email="b@example.com"
        ),
        lambda: scan(show, booking.tickets.last()),
        lambda: refund_amount(booking=fresh(booking), amount_minor=1, nonce=nonce()),
        run_sweeps,
        lambda: refund_tickets(booking=fresh(booking), ticket_ids=[booking.tickets.last().id]),
    ]
    for number, step in enumerate(steps):
        step()
        assert (orders.news(), set(tickets.news())) == ([booking.reference], {booking.reference}), number
        assert (orders.news(), tickets.news()) == ([], []), number


def test_changes_that_no_history_has_are_found_too(api):
    gift = items.add_donation(buyer="b", nonce="n", fund=make_fund(), amount_minor=500)
    order, season = pay_for(baskets.of_buyer("b")), subscribe(make_series(2), "A1")
    items.refund(item=fresh(gift), amount_minor=100, nonce=nonce(), staff_id=clerk())
    orders, tickets = Follower(api, "orders/", "reference"), Follower(api, "tickets/", "code")
    run_sweeps()
    assert (Refund.objects.get().status, orders.news()) == ("succeeded", [order.reference])
    subscribers.replace_code(ticket=season.tickets.get(), seen=0, staff_id=clerk())
    assert tickets.news() == [season.tickets.get().code] * 2


def test_a_scan_that_comes_late_or_is_undone_is_news(api, show):
    ticket = buy(hold_seats(show, "A1")).tickets.get()
    online, scans = scan(show, ticket), Follower(api, "scans/", "outcome")
    send(show, queued(ticket, ago=600, door="South"))
    assert scans.news() == ["used", "admitted"]
    undo(scan=fresh(online), staff_id=usher())
    assert scans.news() == ["used"]


def test_publishing_repricing_and_renaming_are_news_of_the_programme(api, show, admin_client):
    draft = make_show(publish=False)
    label = draft.labels.create(name="Quiet")
    shows, productions = Follower(api, "shows/", "slug"), Follower(api, "productions/", "slug")
    buy(hold_seats(show, "A1"))
    assert shows.news() == []
    publish_show(show_id=draft.id)
    assert (shows.news(), productions.news()) == ([draft.slug], [draft.production.slug])
    for target, change in (
        (draft, {price_field(draft): "30"}),
        (draft.production, {"summary": "New"}),
        (draft.venue, {"address": "1 High Street"}),
        (label, {"name": "Relaxed"}),
    ):
        submit(admin_client, fresh(target), **change)
        assert shows.news() == [draft.slug], change
    submit(admin_client, draft.prices.first().ticket_type, position="5")
    assert draft.slug in shows.news()


def test_a_show_keeps_its_id_and_a_series_follows_its_nights(api, admin_client):
    first, second, _third = nights = make_nights(3)
    series = make_series(nights)
    shows, starts = Follower(api, "shows/", "id"), Follower(api, "series/", "starts_at")
    submit(
        admin_client, fresh(first), slug="opening", starts_at="2090-01-01T19:00", ends_at="2090-01-01T22:00"
    )
    assert (shows.news(), api.get("shows/opening/")["id"]) == ([first.id], first.id)
    assert [datetime.fromisoformat(each) for each in starts.news()] == [second.starts_at]
    assert api.get(f"series/{series.slug}/")["ends_at"].startswith("2090-01-01")


def test_customers_are_found_by_address_and_follow_consent_and_merging(api, show):
    for label, email in (("A1", "ann@müller.example"), ("A2", "ann@example.com")):
        buy(hold_seats(show, label), email=email)
    keep, duplicate = Customer.objects.order_by("id")
    assert column(api.all("customers/?email=ANN@xn--mller-kva.example"), "id") == [keep.id]
    assert api.all("customers/?email=%00") == []
    customers = Follower(api, "customers/", "id")
    set_up(news_wording="News")
    consent.give(customer=keep, wording="News", source="staff")
    assert (customers.news(), api.get(f"customers/{keep.id}/")["wants_news"]) == ([keep.id], True)
    records.merge(keep=keep, duplicate=duplicate)
    assert customers.news() == [keep.id, duplicate.id]
    assert column(api.all("orders/"), "customer") == [keep.id] * 2


def test_a_cursor_leads_on_later_and_keeps_the_time_of_its_first_page(api, show):
    sold = [buy(hold_seats(show, f"A{n}")).reference for n in (1, 2, 3)]
    first = api.get(f"orders/?limit=2&show={show.slug}")
    last = api.get(first["next"])
    assert (column(last["results"], "reference"), last["next"], last["as_of"]) == (
        sold[2:],
        None,
        first["as_of"],
    )
    assert f"show={show.slug}" in first["next"]
    onward = f"orders/?show={show.slug}&cursor={last['cursor']}"
    assert api.get(onward)["cursor"] == last["cursor"]
    later = buy(hold_seats(show, "B1"))
    assert column(api.all(onward), "reference") == [later.reference]


def test_a_cursor_that_would_skip_rows_is_refused(api, show):
    for label in ("A1", "A2"):
        buy(hold_seats(show, label))
    changed = api.get("orders/?limit=1&changed_since=2020-01-01T01:00:00%2B01:00")
    assert len(api.get(changed["next"])["results"]) == 1
    cursor = api.get("orders/")["cursor"]
    for other in ("tickets/?", f"orders/?show={show.slug}&", f"orders/?changed_since={changed['as_of']}&"):
        assert "would skip rows" in api.send("GET", f"{other}cursor={cursor}").data["detail"]


@pytest.mark.parametrize(
    "query",
    ["limit=0", "limit=201", "cursor=x", "changed_since=2027-01-01T10:00", "changed_sinse=1", "show=%00"],
)
def test_a_filter_that_cannot_be_read_is_refused_and_not_ignored(api, query):
    response = api.send("GET", f"orders/?{query}")
    assert (response.status_code, query.partition("=")[0] in response.data["detail"]) == (400, True)


@pytest.mark.parametrize(
    "path", ["orders/?show", "tickets/?show", "ledger/?show", "scans/?show", "shows/?production"]
)
def test_a_misspelt_slug_does_not_look_like_an_empty_list(api, path):
    assert api.send("GET", f"{path}=tempset").status_code == 404


def test_a_show_with_nothing_left_is_sold_out_as_in_the_feed(api):
    api.hold(show := make_show(rows="", standing=1), quantity=1)
    assert api.get(f"shows/{show.slug}/availability/")["sale"] == "sold_out"


@pytest.mark.parametrize(
    "path", ["orders/", "tickets/", "ledger/", "scans/", "customers/", "shows/", "series/"]
)
def test_a_longer_page_takes_no_more_queries(api, path):
    def count_after_a_sale(number):
        series = make_series(2)
        season = subscribe(series, "A1", email=f"{number}@example.com")
        show = nights_of(series)[0]
        booking = buy(add(hold_seats(show, "B1", "B2"), extras={make_extra(show): 1}))
        refund_amount(booking=booking, amount_minor=1, nonce=nonce())
        scan(show, season.bookings.get(show=show).tickets.get())
        api.get(path)
        with CaptureQueriesContext(connection) as queries:
            api.get(path)
        return len([each for each in queries if "used_at" not in each["sql"]])

    assert count_after_a_sale(1) == count_after_a_sale(2)

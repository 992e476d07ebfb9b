import gzip
from datetime import timedelta
from urllib.parse import unquote

import pytest
from django.utils import timezone

from bookings.orders.cancellations import cancel_show
from bookings.orders.show_changes import announce_move
from bookings.views import widget_rows
from tests.factories import PriceFactory, TicketTypeFactory
from tests.helpers import hold_seats, hold_standing, make_show
from tests.seasons.steps import make_series, nights_of
from venues.organiser import Organiser, remember
from venues.websites import read_websites

MAX_COMPRESSED_BYTES = 10_000


def ask(client, page, **more):
    return client.get("/widget.json", {"page": page, **more})


def offers(client, target):
    rows = ask(client, target.get_absolute_url()).json()["rows"]
    return [(row["price"], row["note"], row["action"]) for row in rows]


def test_the_script_with_its_styles_is_small_and_can_be_kept(client):
    packed = client.get("/widget.js", headers={"Accept-Encoding": "gzip, br"})
    assert len(packed.content) < MAX_COMPRESSED_BYTES
    assert gzip.decompress(packed.content) == client.get("/widget.js").content
    again = client.get("/widget.js", headers={"Accept-Encoding": "gzip", "If-None-Match": packed["ETag"]})
    assert (again.status_code, again["Cache-Control"]) == (304, "public, max-age=600")


def test_a_button_says_how_the_sale_stands(client):
    def standing(**fields):
        return make_show(rows="", standing=fields.pop("places", 1), **fields)

    day, now = timedelta(days=1), timezone.now()
    plenty, few, full, no_list = standing(places=30), standing(), standing(), standing(offer_minutes=None)
    early, closed, off = standing(sale_opens_at=now + day), standing(sale_closes_at=now - day), standing()
    hold_standing(full, 1)
    hold_standing(no_list, 1)
    cancel_show(show_id=off.id)
    announce_move(show_id=few.id)
    assert [offers(client, show)[0] for show in (plenty, few, full, no_list, closed, off)] == [
        ("€25.00", "", "Book tickets"),
        ("€25.00", "1 left", "Book tickets"),
        ("€25.00", "Sold out", "Join the waitlist"),
        ("€25.00", "Sold out", "Details"),
        ("", "The sale for this show has closed.", "Details"),
        ("", "This show has been cancelled.", "Details"),
    ]
    assert offers(client, early)[0][1].startswith("The sale opens on ")
    rows = ask(client, "/").json()["rows"]
    assert [(row["labels"], row["path"], row["is_on_sale"]) for row in rows[1:3]] == [
        (["New time"], few.get_absolute_url(), True),
        ([], f"{full.get_absolute_url()}waitlist/", False),
    ]


def test_a_series_has_the_seats_that_are_free_in_every_night(client):
    series = make_series(2)
    for night, seat in zip(nights_of(series), ("A1", "A2"), strict=True):
        hold_seats(night, seat)
    assert offers(client, series) == [("€60.00", "18 left", "Book tickets")]
    assert ask(client, "/").json()["has_more"]


def test_a_run_is_one_row_of_the_programme_and_has_a_list_of_its_own(client, show, monkeypatch):
    for price in (1500, 3000):
        make_show(production=show.production, venue=show.venue, price=price)
    (row,) = ask(client, "/").json()["rows"]
    assert (row["details"][1:], row["price"]) == (["3 dates"], "from €15.00")
    monkeypatch.setattr(widget_rows, "MAX_ROWS", 2)
    dates = ask(client, row["path"]).json()
    assert ([each["price"] for each in dates["rows"]], dates["has_more"]) == (["€25.00", "€15.00"], True)


def test_drafts_and_prices_that_need_a_code_stay_hidden(client, show):
    secret = TicketTypeFactory(name="Crew", needs_code=True)
    PriceFactory(show=show, zone=show.venue.zones.first(), ticket_type=secret, amount_minor=100)
    draft = make_show(publish=False)
    assert [row["price"] for row in ask(client, "/").json()["rows"]] == ["€25.00"]
    assert offers(client, show) == offers(client, show.production) == [("€25.00", "", "Book tickets")]
    for page in (draft.get_absolute_url(), draft.production.get_absolute_url(), "/basket/", "/\0", "x"):
        answer = ask(client, page)
        assert (answer.status_code, answer["Access-Control-Allow-Origin"]) == (404, "*")


@pytest.mark.parametrize(
    ("asked", "action"),
    [(["de-AT", "fr"], "Karten buchen"), (["it", "fr"], "Réserver"), ([], "Book tickets")],
)
def test_the_language_is_the_first_that_is_offered_and_never_the_browsers(client, show, asked, action):
    answer = client.get("/widget.json", {"page": "/", "language": asked}, headers={"Accept-Language": "es"})
    assert answer.json()["rows"][0]["action"] == action


def test_a_crowd_shares_one_answer(client, show, settings, django_assert_num_queries):
    for _ in range(3):
        make_show(venue=show.venue)
    settings.SNAPSHOT_SECONDS = 60
    with django_assert_num_queries(7):
        first = ask(client, "/")
    with django_assert_num_queries(0):
        assert ask(client, "/", language="it", other="x").content == first.content
    assert (first["Cache-Control"], dict(first.cookies)) == ("public, max-age=15", {})


def test_only_a_page_of_a_listed_website_becomes_the_way_back(client, django_assert_num_queries):
    remember(Organiser(websites=read_websites("example.org")))
    expected = {
        "https://example.org/on?id=1&b=%20;#top": "https://example.org/on?id=1&b=%20;#top",
        "https://www.example.org/": "https://www.example.org/",
        "https://example.org/" + "x" * 1000: "https://example.org/",
        "https://example.org.example.net/": "",
        "https://example.org@example.net/": "",
        "https://example.net\\@example.org/": "",
        "https://blog.example.org/": "",
        "http://example.org/": "",
        "javascript:1//https://example.org/": "",
    }
    with django_assert_num_queries(0):
        for back, kept in expected.items():
            answer = client.get("/from-widget/", {"page": "/productions/a/", "back": back})
            assert (answer["Location"], unquote(answer.cookies["back"].value)) == ("/productions/a/", kept)


def test_a_widgets_link_stays_on_this_site_and_keeps_a_language_that_it_does_not_name(client):
    answer = client.get("/from-widget/", {"page": "//example.net/x", "language": "it"})
    assert (answer["Location"], dict(answer.cookies)) == ("/", {})


def test_pages_have_nothing_of_the_way_back_until_a_website_is_listed(client):
    assert "way-back" not in client.get("/").text
    remember(Organiser(websites=read_websites("example.org")))
    before = client.get("/").text
    client.get("/from-widget/", {"back": "https://example.org/on"})
    assert "Back to example.org" in before
    assert client.get("/").text == before

import re
from datetime import UTC, datetime, timedelta
from urllib.robotparser import RobotFileParser
from xml.etree import ElementTree

import pytest
from django.utils import timezone
from icalendar import Calendar

from bookings.inventory.places import publish_show
from bookings.orders.cancellations import cancel_show
from bookings.views import feeds
from tests.factories import PriceFactory, ProductionFactory, TicketTypeFactory, ZoneFactory
from tests.helpers import buy, hold_seats, hold_standing, make_show
from venues.models import Show

HOSTILE = '</script><!--<script>alert(1)</script> "&amp;\r\nEND:VEVENT'
FEEDS = ["/shows.json", "/shows.ics", "/sitemap.xml"]


def listed(client, query=""):
    return {entry["slug"]: entry for entry in client.get(f"/shows.json{query}").json()["shows"]}


def test_the_list_has_times_prices_and_what_is_left(client):
    starts_at = datetime(timezone.now().year + 2, 7, 1, 17, 30, tzinfo=UTC)
    show = make_show(standing=4, timezone="Europe/Berlin", starts_at=starts_at)
    stalls = show.venue.zones.get(name="Stalls")
    PriceFactory(show=show, zone=stalls, ticket_type=TicketTypeFactory(name="Child"), amount_minor=1250)
    hold_seats(show, "A1", "A2")
    entry = listed(client, "?language=de")[show.slug]
    assert entry["starts_at"] == f"{starts_at.year}-07-01T19:30:00+02:00"
    assert entry["when"].endswith(f"1. Juli {starts_at.year}, 19:30")
    assert (entry["url"], entry["sale"]) == (f"http://testserver/shows/{show.slug}/", "open")
    assert (entry["places_left"], entry["price_text"]) == (22, "25,00\xa0€")
    assert {tuple(price.values()) for price in entry["prices"]} == {
        ("Stalls", "Adult", "25.00", "25,00\xa0€", 18, 0),
        ("Floor", "Adult", "25.00", "25,00\xa0€", 4, 0),
        ("Stalls", "Child", "12.50", "12,50\xa0€", 18, 0),
    }


def test_the_list_says_how_each_sale_stands(client):
    full, off = make_show(rows="", standing=1), make_show()
    early = make_show(sale_opens_at=timezone.now() + timedelta(days=1))
    hold_standing(full, 1)
    cancel_show(show_id=off.id)
    found = listed(client)
    assert [(found[show.slug]["sale"], found[show.slug]["places_left"]) for show in (full, off, early)] == [
        ("sold_out", 0),
        ("cancelled", 0),
        ("not_yet", 20),
    ]


@pytest.mark.parametrize("path", FEEDS)
def test_drafts_and_past_shows_are_in_no_feed(client, path):
    public, draft, past = make_show(), make_show(publish=False), make_show()
    ended = timezone.now() - timedelta(hours=1)
    Show.objects.filter(id=past.id).update(starts_at=ended - timedelta(hours=1), ends_at=ended)
    body = client.get(path).content.decode()
    assert [show for show in (public, draft, past) if f"/{show.slug}/" in body] == [public]


def test_a_price_that_needs_a_code_is_told_to_no_one(client):
    show = make_show(publish=False)
    hidden = TicketTypeFactory(name="Friends", needs_code=True)
    PriceFactory(show=show, zone=show.venue.zones.get(), ticket_type=hidden, amount_minor=777)
    lounge = ZoneFactory(venue=show.venue, name="Lounge", standing_capacity=5)
    PriceFactory(show=show, zone=lounge, ticket_type=hidden, amount_minor=777)
    publish_show(show_id=show.id)
    assert listed(client)[show.slug]["places_left"] == 20
    for path in ("/", "/shows.json", show.get_absolute_url()):
        body = client.get(path).content.decode()
        assert "25.00" in body
        assert not re.search(r"Friends|Lounge|7\.77", body)


def test_the_list_takes_four_queries_and_none_in_a_rush(client, settings, django_assert_num_queries):
    for _each in range(4):
        make_show(rows="", standing=2)
    settings.SNAPSHOT_SECONDS = 60
    with django_assert_num_queries(4):
        assert len(listed(client)) == 4
    with django_assert_num_queries(0):
        assert len(listed(client, "?made=up")) == 4


def test_a_long_list_comes_in_pages(client, monkeypatch):
    monkeypatch.setattr(feeds, "SHOWS_PER_PAGE", 2)
    shows = [make_show(rows="", standing=2) for _each in range(3)]
    first = client.get("/shows.json").json()
    second = client.get(first["next"]).json()
    assert [entry["slug"] for entry in first["shows"] + second["shows"]] == [show.slug for show in shows]
    assert second["next"] is None


@pytest.mark.parametrize(
    "query", ["page=0", "page=x", "page=51", "page=" + "9" * 5000, "language=xx"], ids=len
)
def test_a_bad_parameter_is_named(client, query):
    answer = client.get(f"/shows.json?{query}")
    assert (answer.status_code, answer["Access-Control-Allow-Origin"]) == (400, "*")
    assert answer.json()["error"].startswith(query.partition("=")[0])


@pytest.mark.parametrize("path", FEEDS)
def test_a_feed_is_the_same_for_everyone_and_may_be_kept(client, show, settings, path):
    settings.SNAPSHOT_SECONDS = 60
    german = client.get(path, headers={"Accept-Language": "de", "Cookie": "language=fr"})
    assert (german["Access-Control-Allow-Origin"], german["Cache-Control"]) == ("*", "public, max-age=15")
    assert not german.cookies
    assert b"25,00" not in german.content
    assert client.get(path, headers={"If-None-Match": german["ETag"]}).status_code == 304


def test_the_calendar_keeps_one_entry_through_a_cancellation(client):
    show = make_show(production=ProductionFactory(title=HOSTILE))
    (before,) = Calendar.from_ical(client.get("/shows.ics").content).walk("VEVENT")
    cancel_show(show_id=show.id)
    (after,) = Calendar.from_ical(client.get("/shows.ics").content).walk("VEVENT")
    assert before["summary"] == " ".join(HOSTILE.split())
    assert before["dtstart"].dt == show.starts_at.replace(microsecond=0)
    assert (before["status"], after["status"], after["uid"]) == ("CONFIRMED", "CANCELLED", before["uid"])
    assert after["sequence"] > before["sequence"]


def test_the_sitemap_names_the_site_whichever_host_is_asked(client, show):
    sitemap = ElementTree.fromstring(client.get("/sitemap.xml", headers={"Host": "localhost"}).content)
    addresses = [loc.text for loc in sitemap.iterfind(".//{*}loc")]
    assert addresses == [
        f"http://testserver/{path}"
        for path in ("", f"productions/{show.production.slug}/", f"shows/{show.slug}/")
    ]


def test_robots_may_read_shows_but_nothing_private(client, show):
    booking = buy(hold_seats(show, "A1"))
    rules = RobotFileParser()
    rules.parse(client.get("/robots.txt").content.decode().splitlines())
    public = ["/", show.get_absolute_url(), "/pictures/a.webp"]
    private = [booking.get_absolute_url(), "/tickets/a/", "/waiting/a/", "/payments/a/return/", "/admin/"]
    private += ["/api/v1/orders/"]
    assert [path for path in public + private if rules.can_fetch("Anybot", path)] == public
    assert rules.site_maps() == ["http://testserver/sitemap.xml"]

import json
from datetime import timedelta
from html.parser import HTMLParser

import pytest
from django.utils import timezone

from bookings.orders.cancellations import cancel_show
from bookings.orders.show_changes import announce_move
from tests.factories import ProductionFactory, VenueFactory, ZoneFactory
from tests.helpers import hold_standing, make_show
from tests.pages.test_feeds import HOSTILE
from tests.visitor import Visitor
from venues.models import Picture, Venue


class Head(HTMLParser):
    def __init__(self, page):
        super().__init__()
        self.tags, self.events, self._in_data = {}, [], False
        self.feed(page.html)

    def handle_starttag(self, tag, attrs):
        attrs = dict(attrs)
        self._in_data = attrs.get("type") == "application/ld+json"
        if tag in ("meta", "link"):
            name = attrs.get("property") or attrs.get("name") or attrs.get("rel")
            self.tags[name] = attrs.get("content") or attrs.get("href")

    def handle_data(self, data):
        if self._in_data:
            self.events.append(json.loads(data))
        self._in_data = False


def event_of(show):
    (event,) = Head(Visitor(HTTP_ACCEPT_LANGUAGE="de").open(show)).events
    return event


def test_a_show_page_describes_its_event(show):
    hold_standing(show, 4)
    event = event_of(show)
    assert (event["@type"], event["name"]) == ("Event", "The Tempest")
    assert event["startDate"] == show.starts_at.isoformat(timespec="seconds")
    assert event["eventStatus"] == "https://schema.org/EventScheduled"
    assert (event["location"]["name"], event["organizer"]["name"]) == (show.venue.name, "Box Office")
    assert {(o["name"], o["price"], o["priceCurrency"], o["availability"]) for o in event["offers"]} == {
        ("Stalls, Adult", "25.00", "EUR", "https://schema.org/InStock"),
        ("Floor, Adult", "25.00", "EUR", "https://schema.org/SoldOut"),
    }


def test_the_event_has_an_address_even_if_the_venue_has_only_a_name():
    hall, club = make_show(), make_show()
    Venue.objects.filter(id=club.venue_id).update(address="1 High St")
    assert event_of(hall)["location"]["address"] == hall.venue.name
    assert event_of(club)["location"]["address"] == "1 High St"


def test_the_event_follows_a_show_that_is_announced_moved_and_cancelled():
    show = make_show(sale_opens_at=timezone.now() + timedelta(days=1), currency="JPY")
    (offer,) = event_of(show)["offers"]
    assert (offer["price"], offer["validFrom"]) == ("2500", show.sale_opens_at.isoformat(timespec="seconds"))
    announce_move(show_id=show.id)
    assert event_of(show)["eventStatus"] == "https://schema.org/EventRescheduled"
    cancel_show(show_id=show.id)
    event = event_of(show)
    assert event["eventStatus"] == "https://schema.org/EventCancelled"
    assert event["offers"][0]["availability"] == "https://schema.org/Discontinued"


def test_hostile_text_stays_text(ann):
    venue = VenueFactory(name=HOSTILE, address=HOSTILE)
    ZoneFactory(venue=venue, name=HOSTILE, standing_capacity=2)
    page = ann.open(make_show(venue=venue, production=ProductionFactory(title=HOSTILE, summary=HOSTILE)))
    head = Head(page)
    (event,) = head.events
    assert event["name"] == event["location"]["address"] == head.tags["og:title"] == HOSTILE
    assert page.html.count("<script") == page.html.count('<script type="module" src=') + 1
    assert "<!--" not in page.html


def test_a_link_preview_has_the_picture_and_one_address(ann):
    picture = Picture.objects.create(digest="abc", content_type="image/webp", content=b"")
    show = make_show(production=ProductionFactory(picture=picture, summary="An island."))
    tags = Head(ann.get(f"{show.get_absolute_url()}?section=0&utm_source=news")).tags
    assert tags["canonical"] == tags["og:url"] == f"http://testserver/shows/{show.slug}/"
    assert tags["og:description"] == f"{show.when} · {show.venue.name} · An island."
    assert tags["og:image"] == "http://testserver/pictures/abc.webp"
    assert tags["twitter:card"] == "summary_large_image"


@pytest.mark.parametrize("agent", ["facebookexternalhit/1.1", "Mozilla/5.0 (compatible; Googlebot/2.1)"])
@pytest.mark.parametrize("ending", ["", "queue/"])
def test_a_crawler_reads_a_show_behind_a_queue_and_takes_no_turn(ann, agent, ending):
    show = make_show(queue_capacity=1)
    page = Visitor(HTTP_USER_AGENT=agent).get(show.get_absolute_url() + ending)
    assert (page.status, page.forms) == (200, {})
    assert Head(page).events[0]["name"] == "The Tempest"
    assert "seats" in ann.open(show).forms


def test_a_phone_that_is_taken_for_a_crawler_still_gets_its_place(ann):
    show, phone = make_show(queue_capacity=1), Visitor(HTTP_USER_AGENT="Mozilla/5.0 (Android 13; CUBOT X70)")
    ann.open(show)
    assert "Go to the queue" in phone.open(show).text
    waiting = phone.get(f"{show.get_absolute_url()}queue/")
    assert waiting.main["data-position"] == "1"
    assert Head(waiting).tags["og:url"] == f"http://testserver/shows/{show.slug}/"

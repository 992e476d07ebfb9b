"""The rules are those of RFC 5545, of RFC 5546 for PUBLISH, and of RFC 7986 for NAME."""

import pytest

from tests.helpers import make_show
from tests.tickets.reading import booked, event
from venues.models import OrganiserSettings
from venues.organiser import reload_organiser

PUBLISHED = "text/calendar; charset=utf-8; method=PUBLISH"


def properties(content):
    """Read without the library that wrote it."""
    assert content.endswith(b"\r\n")
    assert max(map(len, content.split(b"\r\n"))) <= 75
    lines = content.decode().replace("\r\n ", "").split("\r\n")[:-1]
    assert all(" " <= character != "\x7f" for character in "".join(lines))
    return lines


def assert_published(content):
    lines = properties(content)
    names = [line.replace(";", ":").partition(":")[0] for line in lines]
    for once in ("PRODID", "VERSION", "METHOD", "UID", "DTSTAMP", "DTSTART", "SUMMARY", "ORGANIZER"):
        assert names.count(once) == 1, once
    assert lines.index("METHOD:PUBLISH") < lines.index("BEGIN:VEVENT")
    assert "ATTENDEE" not in names


@pytest.fixture
def organiser(db):
    own = {"name": 'Song; Dance, "&" Co\\', "email": "box@straße.example"}
    OrganiserSettings.objects.update_or_create(id=1, defaults=own | {"version": 77})
    reload_organiser()
    yield
    OrganiserSettings.objects.all().delete()
    reload_organiser()


def test_a_mailed_or_downloaded_entry_is_published_by_the_sender_of_the_mail(post, client, settings):
    settings.DEFAULT_FROM_EMAIL = "Tickets <tickets@example.org>"
    booking = booked(production__title="Süd\x7f " * 30)
    (letter,) = post.deliver()
    (part,) = [each for each in letter.iter_attachments() if each.get_content_type() == "text/calendar"]
    assert (part.get_param("method"), part.get_filename()) == ("PUBLISH", "calendar.ics")
    response = client.get(booking.get_absolute_url() + "calendar.ics")
    assert response["Content-Type"] == PUBLISHED
    for content in (part.get_payload(decode=True), response.content):
        assert_published(content)
        assert event(content)["organizer"] == "mailto:tickets@example.org"


def test_the_feed_has_the_organisers_name_as_text_and_their_address(client, organiser):
    make_show()
    response = client.get("/shows.ics")
    assert response["Content-Type"] == PUBLISHED
    assert_published(response.content)
    name = r'Song\; Dance\, "&" Co' + "\\\\"
    assert {f"NAME:{name}", f"X-WR-CALNAME:{name}"} <= set(properties(response.content))
    assert event(response.content)["organizer"] == "mailto:box@xn--strae-oqa.example"


def test_a_feed_with_no_shows_has_a_component_and_publishes_nothing(db, client):
    response = client.get("/shows.ics")
    lines = properties(response.content)
    assert response["Content-Type"] == "text/calendar; charset=utf-8"
    assert {"BEGIN:VTIMEZONE", "TZID:UTC", "BEGIN:STANDARD", "TZOFFSETTO:+0000"} <= set(lines)
    assert "METHOD:PUBLISH" not in lines

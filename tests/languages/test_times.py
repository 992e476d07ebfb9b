from datetime import UTC, datetime

import pytest
from django.utils import translation

from bookings.models import Booking
from tests.helpers import make_show
from tests.tickets.reading import files_of, html_of, pdf_text, text_of
from tests.visitor import Visitor
from venues.times import CLOCK, DAY, WHEN, format_local, format_span, from_wall_clock

ZONE = "America/New_York"


def may(day, hour, minute=0):
    return from_wall_clock(datetime(2099, 5, day, hour, minute), ZONE)  # noqa: DTZ001


def all_that_a_buyer_reads(post, show, language):
    visitor = Visitor(HTTP_ACCEPT_LANGUAGE=language)
    pages = [visitor.get("/"), visitor.open(show)]
    pages.append(visitor.choose(pages[-1], "A1"))
    pages.append(visitor.pay(pages[-1]))
    (letter,) = post.deliver()
    receipt = Visitor().client.get(Booking.objects.get().get_absolute_url() + "receipt.pdf").content
    papers = [pdf_text(files_of(letter)["tickets.pdf"]), pdf_text(receipt)]
    return [*(page.text for page in pages), letter["Subject"], text_of(letter), html_of(letter), *papers]


def test_a_show_of_several_days_names_its_last_day_on_page_mail_and_pdf(post):
    show = make_show(starts_at=may(1, 10), ends_at=may(3, 22), timezone=ZONE)
    for text in all_that_a_buyer_reads(post, show, "en-GB"):
        assert "1 May 2099, 10:00 – Sun" in text
        assert "3 May 2099, 22:00" in text


def test_an_american_buyer_reads_the_venues_time_on_a_twelve_hour_clock_everywhere(post):
    show = make_show(starts_at=may(1, 19, 30), ends_at=may(1, 22), timezone=ZONE)
    for text in all_that_a_buyer_reads(post, show, "en-US,en;q=0.9"):
        assert "May 1, 2099, 7:30 PM" in text
        assert ("19:30" in text.replace("T19:30:00", ""), "UTC" in text) == (False, False)


def test_readers_of_one_language_do_not_get_each_others_clock(db, settings):
    show = make_show(starts_at=may(1, 19, 30), ends_at=may(1, 22), timezone=ZONE)
    settings.SNAPSHOT_SECONDS = 60
    for language, time in [("en-US", "7:30 PM"), ("en-GB", "2099, 19:30"), ("en-US", "7:30 PM")]:
        page = Visitor(HTTP_ACCEPT_LANGUAGE=language).open(show)
        assert time in page.text
        assert '<html lang="en">' in page.html
        assert 'lang="en" rel="nofollow" aria-current="true"' in page.html


@pytest.mark.parametrize(
    ("starts", "ends", "written"),
    [
        ((1, 19), (1, 23), "Fri 1 May 2099, 19:00"),
        ((1, 22), (2, 4), "Fri 1 May 2099, 22:00"),
        ((1, 10), (2, 18), "Fri 1 May 2099, 10:00 – Sat 2 May 2099, 18:00"),
        ((1, 22), (3, 1), "Fri 1 May 2099, 22:00 – Sun 3 May 2099, 01:00"),
    ],
)
def test_a_late_night_is_one_day_and_a_weekend_is_not(starts, ends, written):
    assert format_span(may(*starts), may(*ends), ZONE) == written


@pytest.mark.parametrize(
    ("language", "written"),
    [
        ("en-us", ["Fri, May 1, 2099, 7:30 PM", "May 1, 2099", "7:30 PM"]),
        ("en-au", ["Fri 1 May 2099, 7:30 pm", "1 May 2099", "7:30 pm"]),
        ("es-us", ["vie, 1 de may de 2099, 7:30 p.m.", "1 may 2099", "7:30 p.m."]),
    ],
)
def test_times_are_written_as_each_region_writes_them(language, written):
    evening = datetime(2099, 5, 1, 19, 30, tzinfo=UTC)
    with translation.override(language):
        assert [format_local(evening, "UTC", way) for way in (WHEN, DAY, CLOCK)] == written

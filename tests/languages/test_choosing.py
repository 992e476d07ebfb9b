import re
from datetime import timedelta

import pytest
from django.core.exceptions import ImproperlyConfigured
from django.test import RequestFactory
from django.urls import reverse
from django.utils import timezone

from tests.helpers import buy, hold_seats, make_show
from tests.visitor import Visitor
from ticketing import environment, front
from ticketing.languages import language_of


def speaking(language):
    return Visitor(HTTP_ACCEPT_LANGUAGE=language)


@pytest.mark.parametrize(
    ("header", "cookie", "language"),
    [
        ("", "", "fr"),
        ("de-CH,de;q=0.9,en;q=0.8", "", "de"),
        ("DE-at", "", "de"),
        ("ja,en;q=0.5,de;q=0.7", "", "de"),
        ("de;q=0,ja", "", "fr"),
        ("es", "", "fr"),
        ("es-MX", "", "fr"),
        ("en-US,en;q=0.9", "", "en-us"),
        ("en-GB,en-US;q=0.9", "", "en"),
        ("en-NZ", "", "en-au"),
        ("de,en-CA;q=0.5", "language=en", "en-us"),
        ("en-US", "language=de", "de"),
        ("*", "", "fr"),
        ("de;q=nonsense,\x00", "", "fr"),
        pytest.param("en," + "ja;q=0.25," * 9000, "", "en", id="endless"),
        ("de", "buyer=a; language=en", "en"),
        ("de", "language=es", "de"),
        ("de", "language=../en; otherlanguage=en", "de"),
    ],
)
def test_the_cookie_comes_first_then_the_browser_then_the_default(settings, header, cookie, language):
    settings.SITE_LANGUAGES = ("fr", "en", "de")
    assert language_of({"PATH_INFO": "/", "HTTP_ACCEPT_LANGUAGE": header, "HTTP_COOKIE": cookie}) == language


def test_the_operator_lists_the_languages(monkeypatch):
    monkeypatch.setenv("SITE_LANGUAGES", "")
    default, *others = environment.site_languages()
    assert (default, {"de", "es", "fr"} - set(others)) == ("en", set())
    monkeypatch.setenv("SITE_LANGUAGES", "DE, en,de")
    assert environment.site_languages() == ("de", "en")
    monkeypatch.setenv("SITE_LANGUAGES", "de,german")
    with pytest.raises(ImproperlyConfigured, match="'german'"):
        environment.site_languages()


@pytest.mark.parametrize(
    ("came_from", "goes_to"),
    [
        ("http://testserver/shows/a/?section=2", "/shows/a/?section=2"),
        ("http://testserver/shows/a/queue/", "/shows/a/queue/"),
        ("http://testserver/shows/a/seats/", "/shows/a/"),
        ("http://testserver/productions/a/?label=2", "/productions/a/?label=2"),
        ("http://testserver/bookings/abc/pay/", "/bookings/abc/"),
        ("http://testserver/bookings/abc/pass-on/3/", "/bookings/abc/pass-on/3/"),
        ("http://testserver/tickets/abc/", "/tickets/abc/"),
        ("http://testserver/language/fr/", "/"),
        ("https://elsewhere.example/find/", "/find/"),
        ("http://testserver//elsewhere.example/", "/"),
        ("http://[", "/"),
        ("", "/"),
    ],
)
def test_the_switcher_leads_back_to_a_page_of_this_site(client, came_from, goes_to):
    assert client.get("/language/de/", headers={"Referer": came_from})["Location"] == goes_to


@pytest.mark.django_db
def test_the_choice_is_kept_and_only_offered_languages_can_be_chosen(settings):
    settings.SITE_LANGUAGES = ("en", "de", "es")
    visitor = speaking("de")
    assert re.findall(r'href="/language/(\w+)/"', visitor.get("/").html) == ["en", "de", "es"]
    assert "Mis entradas" in visitor.get("/language/es/?next=/find/").text
    refused = visitor.get("/language/fr/")
    assert (refused.status, '<html lang="es">' in refused.html) == (404, True)
    assert "Página no encontrada" in refused.text


@pytest.mark.django_db
def test_what_is_drawn_once_for_a_crowd_is_drawn_once_per_language(settings):
    show, later = make_show(), timezone.now() + timedelta(minutes=5)
    queued = make_show(queue_capacity=1, sale_opens_at=later)
    settings.SNAPSHOT_SECONDS = 60
    expected = {
        "de": ("25,00\xa0€", "Reihe A, Platz 1, 25,00", "Der Verkauf beginnt in"),
        "en": ("€25.00", "Row A, Seat 1, €25.00", "The sale opens in"),
        "fr": ("À l’affiche", "Rang A, Place 1, 25,00", "La vente ouvre dans"),
    }
    for language in ["de", "en", "fr", "de"]:
        visitor = speaking(language)
        pages = visitor.get("/"), visitor.open(show), visitor.open(queued)
        for page, text in zip(pages, expected[language], strict=True):
            assert text in page.html
            assert page.response["Cache-Control"] == "no-store"


def test_the_overload_page_follows_the_language():
    class Full:
        def enter(self, rank):
            return False

    def shed(language):
        environ = RequestFactory().get("/", headers={"Accept-Language": language}).environ
        return b"".join(front.Front(None, Full())(environ, lambda *_answer: None)).decode()

    assert "Der Andrang ist sehr groß" in shed("de")
    assert "We are very busy" in shed("en")


@pytest.mark.django_db
def test_numbers_for_programs_are_the_same_in_every_language():
    show, queued = make_show(price=123456), make_show(queue_capacity=1)
    Visitor().open(queued)

    def numbers(language):
        html = speaking(language).open(show).html + speaking(language).open(queued).html
        return re.findall(r' (viewBox|points|x|y|r|data-prices|data-jitter|data-decimals)="([^"]*)"', html)

    assert ("data-jitter", "0.25") in numbers("de")
    assert numbers("de") == numbers("en")


def test_staff_pages_are_in_english_whatever_the_browser_and_the_site_speak(admin_client, settings):
    settings.SITE_LANGUAGES = ("de", "en")
    booking = buy(hold_seats(make_show(tax_rate="7.5"), "A1"))
    admin_client.cookies["language"] = "de"
    form, record = (
        admin_client.get(address, headers={"Accept-Language": "de"}).content.decode()
        for address in (
            reverse("admin:venues_show_change", args=[booking.show_id]),
            reverse("admin:bookings_booking_change", args=[booking.id]),
        )
    )
    assert 'value="7.50"' in form
    assert "Log out" in form
    assert "Row A, Seat 1" in record
    assert "€25.00" in record

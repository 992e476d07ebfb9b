"""The programme for other programs: JSON, a calendar feed, a sitemap and robots.txt.

Each is the same for everyone who asks at one address. Cookies and Accept-Language play no part.
"""

import json
from collections.abc import Callable
from typing import Any
from urllib.parse import urlsplit

from django.conf import settings
from django.contrib.sitemaps import Sitemap
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.template.loader import render_to_string
from django.urls import reverse
from django.utils import translation
from django.views.decorators.http import require_safe

from bookings.inventory.availability import Left
from bookings.inventory.brochure import get_brochure
from bookings.inventory.cache import Recent
from bookings.inventory.listings import Listing, announced_series, announced_shows, read_listings
from bookings.inventory.sale import Sale
from bookings.tickets import calendars
from bookings.tickets.calendars import Entry, write_calendar
from bookings.views.pages import tag_of, unless_known
from bookings.views.previews import address_of_picture, address_of_show
from bookings.views.price_words import starting_price
from venues.models import Show
from venues.money import format_money, to_major
from venues.organiser import current_organiser
from venues.times import format_iso

# Each page counts the free places of all its shows, in one query.
SHOWS_PER_PAGE = 200
MAX_PAGES = 50
# Calendar programs take one file. This many entries take about half a second to write.
SHOWS_IN_CALENDAR = 1000
# In snapshots of a second. No one buys from these, so they may lag more than a page does.
LIFETIMES = 15
OPEN_TO_ALL = {"Access-Control-Allow-Origin": "*"}
# Addresses that are someone's own, or that act when they are opened.
PRIVATE = (
    "/account/",
    "/admin/",
    "/api/",
    "/basket/",
    "/bookings/",
    "/find/",
    "/from-widget/",
    "/invoices/",
    "/language/",
    "/news/",
    "/orders/",
    "/payments/",
    "/sandbox/",
    "/shows/*/requests/",
    "/shows/*?code=",
    "/sign-in/",
    "/tickets/",
    "/waiting/",
    "/webhooks/",
)

_written: Recent[tuple[bytes, str]] = Recent(size=32, lifetimes=LIFETIMES)


def shared(
    request: HttpRequest,
    key: object,
    content_type: str | Callable[[bytes], str],
    write: Callable[[], bytes],
    *,
    kept: Recent[tuple[bytes, str]] = _written,
) -> HttpResponse:
    def with_tag() -> tuple[bytes, str]:
        body = write()
        return body, tag_of(body)

    body, tag = kept.get(key, with_tag)
    headers = OPEN_TO_ALL | {"ETag": tag, "Cache-Control": f"public, max-age={LIFETIMES}"}
    return unless_known(
        request, body, content_type(body) if callable(content_type) else content_type, headers
    )


@require_safe
def shows(request: HttpRequest) -> HttpResponse:
    page, language = request.GET.get("page", "1"), request.GET.get("language", settings.SITE_LANGUAGES[0])
    if language not in settings.SITE_LANGUAGES:
        return _bad_request(f"language must be one of {', '.join(settings.SITE_LANGUAGES)}.")
    if not (page.isdecimal() and len(page) < 4 and 1 <= int(page) <= MAX_PAGES):
        return _bad_request(f"page must be a number from 1 to {MAX_PAGES}.")
    key = ("shows", int(page), language)
    return shared(request, key, "application/json", lambda: _write_shows(int(page), language))


def _bad_request(why: str) -> HttpResponse:
    return JsonResponse({"error": why}, status=400, headers=OPEN_TO_ALL)


def _write_shows(page: int, language: str) -> bytes:
    skip = (page - 1) * SHOWS_PER_PAGE
    listings = read_listings(announced_shows().prefetch_related("labels")[skip : skip + SHOWS_PER_PAGE + 1])
    more = len(listings) > SHOWS_PER_PAGE and page < MAX_PAGES
    following = f"{settings.SITE_URL}{reverse('shows-json')}?language={language}&page={page + 1}"
    with translation.override(language):
        described = [_describe(listing) for listing in listings[:SHOWS_PER_PAGE]]
    answer = {"language": language, "shows": described, "next": following if more else None}
    return json.dumps(answer, ensure_ascii=False, separators=(",", ":")).encode()


def _describe(listing: Listing) -> dict[str, Any]:
    show, venue, state = listing.show, listing.show.venue, listing.state
    is_off = state == Sale.CANCELLED
    return {
        "slug": show.slug,
        "url": address_of_show(show),
        "production": show.production_id,
        "production_url": settings.SITE_URL + show.production.get_absolute_url(),
        "labels": [label.name for label in show.labels.all()],
        "title": show.production.title,
        "summary": show.production.summary,
        "picture": address_of_picture(show.production) or None,
        "venue": {"name": venue.name, "address": venue.address, "timezone": venue.timezone},
        "starts_at": format_iso(show.starts_at, venue.timezone),
        "ends_at": format_iso(show.ends_at, venue.timezone),
        "when": show.when,
        "rescheduled": show.schedule_version > 0,
        "sale": "sold_out" if state == Sale.OPEN and not listing.left else state,
        "sale_opens_at": show.sale_opens_at and format_iso(show.sale_opens_at, venue.timezone),
        "places_left": 0 if is_off else listing.left,
        "access_places_left": 0 if is_off else listing.all_left.access,
        "currency": show.currency,
        "price_text": starting_price([listing])[0],
        "prices": [
            {
                "zone": price.zone,
                "ticket_type": price.ticket_type,
                "amount": str(to_major(price.amount_minor, show.currency)),
                "text": format_money(price.amount_minor, show.currency),
                "places_left": 0 if is_off else listing.left_by_zone.get(price.zone_id, 0),
                "access_places_left": 0 if is_off else listing.zones.get(price.zone_id, Left()).access,
            }
            for price in listing.prices
        ],
    }


@require_safe
def calendar(request: HttpRequest) -> HttpResponse:
    def write() -> bytes:
        entries = (
            Entry(show, f"{settings.SITE_URL}:{show.id}", [show.production.summary])
            for show in announced_shows()[:SHOWS_IN_CALENDAR]
        )
        return write_calendar(entries, name=current_organiser().name)

    return shared(request, "calendar", calendars.content_type, write)


class PublicPages(Sitemap):
    """At SITE_URL, whichever of the site's host names was asked."""

    def items(self) -> list[str]:
        slugs = announced_shows().filter(status=Show.Status.PUBLISHED).values_list("slug", flat=True)
        pages = [reverse("programme"), *(each.get_absolute_url() for each in announced_series())]
        pages += [each.get_absolute_url() for each in get_brochure().runs]
        return [*pages, *(reverse("show", args=[slug]) for slug in slugs[: self.limit - len(pages)])]

    def location(self, item: Any) -> str:
        return item

    def get_protocol(self, protocol: str | None = None) -> str:
        return urlsplit(settings.SITE_URL).scheme

    def get_domain(self, site: Any = None) -> str:
        return urlsplit(settings.SITE_URL).netloc


@require_safe
def sitemap(request: HttpRequest) -> HttpResponse:
    def write() -> bytes:
        return render_to_string("sitemap.xml", {"urlset": PublicPages().get_urls()}).encode()

    return shared(request, "sitemap", "application/xml", write)


@require_safe
def robots(request: HttpRequest) -> HttpResponse:
    lines = ["User-agent: *", *(f"Disallow: {path}" for path in PRIVATE)]
    text = "\n".join([*lines, "", f"Sitemap: {settings.SITE_URL}{reverse('sitemap')}", ""])
    return HttpResponse(text, "text/plain; charset=utf-8", headers={"Cache-Control": "public, max-age=3600"})

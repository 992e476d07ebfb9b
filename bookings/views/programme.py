"""The programme, and its pictures."""

from typing import Any

from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404
from django.utils import timezone
from django.utils.translation import gettext as _
from django.utils.translation import ngettext
from django.views.decorators.http import require_safe

from bookings.inventory.cache import Recent
from bookings.inventory.catalog import Catalog, catalog_by_id
from bookings.inventory.listings import Listing, announced_series, announced_shows, read_listings
from bookings.inventory.sale import Sale, state_for
from bookings.views.pages import FOR_EVER, page
from venues.models import Picture, Production, Show
from venues.money import format_money

SHOWS_PER_PAGE = 60
FEW_LEFT = 20


def price_range(listing: Listing) -> str:
    if not listing.highest_minor:
        return _("Free") if listing.prices else ""
    lowest = format_money(listing.lowest_minor, listing.show.currency)
    return lowest if listing.lowest_minor == listing.highest_minor else _("from %s") % lowest


def _note(listing: Listing) -> str:
    state, left = listing.state, listing.all_left
    if state == Sale.OPEN and listing.needs_code:
        return _("Only with a code")
    if state == Sale.OPEN and left.only_access:
        return _("Only wheelchair and companion seats left")
    if state == Sale.OPEN and left.places <= FEW_LEFT:
        return ngettext("%d left", "%d left", left.places) % left.places if left.places else _("Sold out")
    notes = {
        Sale.NOT_YET: _("On sale soon"),
        Sale.CLOSED: _("Sale closed"),
        Sale.OFFLINE: _("Box office only"),
    }
    return notes.get(state, "")


_pages: Recent[list[Listing]] = Recent(size=16)
_series: Recent[list[Catalog]] = Recent(size=1)


@require_safe
def programme(request: HttpRequest) -> HttpResponse:
    asked = request.GET.get("page", "")
    number = max(int(asked), 1) if asked.isdecimal() and len(asked) < 4 else 1
    listings = _pages.get(number, lambda: upcoming((number - 1) * SHOWS_PER_PAGE, SHOWS_PER_PAGE + 1))
    productions: dict[Production, list[tuple[Show, str, str]]] = {}
    for listing in listings[:SHOWS_PER_PAGE]:
        date = (listing.show, price_range(listing), _note(listing))
        productions.setdefault(listing.show.production, []).append(date)
    more = len(listings) > SHOWS_PER_PAGE
    context: dict[str, Any] = {
        "productions": productions.items(),
        "earlier": number - 1,
        "later": more and number + 1,
    }
    context["series"] = _series.get(0, series_on_offer) if number == 1 else []
    address = settings.SITE_URL + request.path + (f"?page={number}" if number > 1 else "")
    return page("programme.html", context | {"address": address})


def series_on_offer() -> list[Catalog]:
    catalogs = [catalog_by_id(each) for each in announced_series().values_list("id", flat=True)]
    return [each for each in catalogs if state_for(each, each.show, timezone.now()) != Sale.CLOSED]


def upcoming(skip: int, count: int) -> list[Listing]:
    return read_listings(announced_shows().filter(status=Show.Status.PUBLISHED)[skip : skip + count])


@require_safe
def picture(request: HttpRequest, digest: str) -> HttpResponse:
    found = get_object_or_404(Picture, digest=digest)
    return HttpResponse(bytes(found.content), found.content_type, headers={"Cache-Control": FOR_EVER})

"""The programme, a production's page, and their pictures."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from itertools import groupby
from typing import Any, NamedTuple
from urllib.parse import urlencode

from django.conf import settings
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404
from django.utils import timezone
from django.utils.translation import get_language
from django.views.decorators.http import require_safe

from bookings.inventory import brochure
from bookings.inventory.brochure import FEW_DATES, Brochure, Date, Wish, get_brochure
from bookings.inventory.cache import Recent
from bookings.inventory.catalog import Catalog, catalog_by_id
from bookings.inventory.listings import Listing, announced_series
from bookings.inventory.sale import Sale, state_for
from bookings.views import months
from bookings.views.dates import Row, note_on_run, rows_of
from bookings.views.pages import FOR_EVER, NO_STORE, page
from bookings.views.previews import preview_of_production
from bookings.views.price_words import starting_price
from venues.models import Label, Picture, Production, Show, Venue
from venues.organiser import current_organiser

PRODUCTIONS_PER_PAGE = 24
# Of a search. More is cut off.
MAX_CHARACTERS = 100

_drawn: Recent[bytes] = Recent(size=64)
# By the shows that are listed, so that searches that find the same share one reading.
_listings: Recent[dict[int, Listing]] = Recent(size=64)
_series: Recent[list[Catalog]] = Recent(size=1)


class Card(NamedTuple):
    production: Production
    dates: Sequence[Date]
    # Empty for a long run, which has them on its own page.
    rows: Sequence[Row]
    venues: Sequence[Venue]
    labels: Sequence[Label]
    price: str
    ticket_type: str
    note: str


def _number(request: HttpRequest, name: str) -> int:
    asked = request.GET.get(name, "")
    return int(asked) if asked.isdecimal() and len(asked) < 19 else 0


def _shared(key: Hashable, template: str, context: Callable[[], dict[str, Any]]) -> HttpResponse:
    """Everyone who asks the same within a snapshot gets the same page."""
    content = _drawn.get(
        (key, get_language(), current_organiser()), lambda: page(template, context()).content
    )
    return HttpResponse(content, headers=NO_STORE)


def _counted(dates: Sequence[Date]) -> list[Row]:
    key = ("all", *(each.show.id for each in dates))
    return rows_of(dates, _listings.get(key, lambda: brochure.listings_of(dates)))


@require_safe
def programme(request: HttpRequest) -> HttpResponse:
    words = " ".join(request.GET.get("q", "")[:MAX_CHARACTERS].split())
    wish = Wish(words, _number(request, "venue"), _number(request, "label"))
    number, is_calendar = max(_number(request, "page"), 1), request.GET.get("view") == "calendar"
    month = request.GET.get("month", "")[:7]

    def context() -> dict[str, Any]:
        season = get_brochure()
        dates = season.matching(wish)
        shown = _calendar(dates, month) if is_calendar else _list(dates, wish, number)
        return _tools(season, wish) | shown | {"is_calendar": is_calendar, "has_dates": bool(dates)}

    return _shared((wish, number, is_calendar, month), "programme.html", context)


def _tools(season: Brochure, wish: Wish) -> dict[str, Any]:
    asked = {"q": wish.words, "venue": wish.venue_id, "label": wish.label_id}
    return {
        "wish": wish,
        "query": urlencode({name: value for name, value in asked.items() if value}),
        "has_tools": any(wish) or len(season.dates) > FEW_DATES,
        "venues": season.venues if len(season.venues) > 1 else [],
        "labels": season.labels,
        "address": f"{settings.SITE_URL}/",
    }


def _calendar(dates: Sequence[Date], asked: str) -> dict[str, Any]:
    month = months.month_to_show(dates, asked)
    return months.month_context(dates, month, _counted(months.in_month(dates, month))) if dates else {}


def _list(dates: Sequence[Date], wish: Wish, number: int) -> dict[str, Any]:
    everything = list(brochure.by_production(dates).values())
    runs = everything[(number - 1) * PRODUCTIONS_PER_PAGE :][:PRODUCTIONS_PER_PAGE]
    key = tuple(each.show.id for run in runs for each in run)
    listings = _listings.get(key, lambda: brochure.listings_of_runs(runs))
    return {
        "cards": [_card(run, listings) for run in runs],
        "series": _series.get(0, series_on_offer) if number == 1 and not any(wish) else [],
        "earlier": number - 1,
        "later": len(everything) > number * PRODUCTIONS_PER_PAGE and number + 1,
        "address": f"{settings.SITE_URL}/" + (f"?page={number}" if number > 1 else ""),
    }


def _card(run: Sequence[Date], listings: Mapping[int, Listing]) -> Card:
    own = [listings[each.show.id] for each in run]
    rows = rows_of(run, listings) if len(run) <= FEW_DATES else []
    venues = list(dict.fromkeys(each.show.venue for each in run))
    production, labels = run[0].show.production, brochure.labels_of(run)
    return Card(production, run, rows, venues, labels, *starting_price(own), note_on_run(own))


def series_on_offer() -> list[Catalog]:
    catalogs = [catalog_by_id(each) for each in announced_series().values_list("id", flat=True)]
    return [each for each in catalogs if state_for(each, each.show, timezone.now()) != Sale.CLOSED]


@require_safe
def production(request: HttpRequest, slug: str) -> HttpResponse:
    label_id = _number(request, "label")

    def context() -> dict[str, Any]:
        found, run = run_or_404(slug)
        labels = brochure.labels_of(run)
        chosen = next((each for each in labels if each.id == label_id), None)
        rows = [row for row in _counted(run) if not chosen or chosen in row.labels]
        venues = list(dict.fromkeys(each.show.venue for each in run))
        return {
            "production": found,
            "head": preview_of_production(found),
            "dates": run,
            "months": [
                (month, list(own)) for month, own in groupby(rows, lambda row: row.day.replace(day=1))
            ],
            "venues": venues,
            "labels": labels,
            "chosen": chosen,
        }

    return _shared((slug, label_id), "production.html", context)


def run_or_404(slug: str) -> tuple[Production, list[Date]]:
    runs = get_brochure().runs
    found = next((each for each in runs if each.slug == slug), None) or _past_production(slug)
    return found, runs.get(found, [])


def _past_production(slug: str) -> Production:
    """Its page outlives its run, for the links that people have. One with only drafts has none."""
    was_public = Show.objects.exclude(status=Show.Status.DRAFT).filter(production__slug=slug)
    if not (show := was_public.select_related("production").first()):
        raise Http404
    return show.production


@require_safe
def picture(request: HttpRequest, digest: str) -> HttpResponse:
    found = get_object_or_404(Picture, digest=digest)
    return HttpResponse(bytes(found.content), found.content_type, headers={"Cache-Control": FOR_EVER})

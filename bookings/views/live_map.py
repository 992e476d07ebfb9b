"""What a show page fetches for its seat map: where the seats are, and which are free."""

import json
from typing import Any

from django.http import HttpRequest, HttpResponse, JsonResponse
from django.views.decorators.gzip import gzip_page
from django.views.decorators.http import require_safe

from bookings.inventory.catalog import get_catalog
from bookings.orders import waitlist
from bookings.views import seatmap, series_access
from bookings.views.pages import FOR_A_SECOND, FOR_EVER, NO_STORE, tag_of, unless_known
from bookings.views.show import catalog_or_404, chart_or_404, geometry_version


@require_safe
@gzip_page
def stylesheet(request: HttpRequest, slug: str) -> HttpResponse:
    catalog = catalog_or_404(slug)
    if request.GET.get("v") != geometry_version(catalog):
        # The page may come from a process that has already seen a newer plan.
        catalog = get_catalog(slug, fresh=True)
    cache = FOR_EVER if request.GET.get("v") == geometry_version(catalog) else "no-store"
    return HttpResponse(
        chart_or_404(request, catalog).stylesheet, "text/css", headers={"Cache-Control": cache}
    )


@require_safe
def availability(request: HttpRequest, slug: str) -> HttpResponse:
    """The same for everyone, so that a proxy may keep it for a second."""
    catalog = catalog_or_404(slug)
    snapshot = waitlist.stock_after_offers(catalog)
    if "opens" in request.GET:
        catalog = seatmap.opened_by(request.GET.get("opens", ""), catalog)
    answer: dict[str, Any] = {
        "version": geometry_version(catalog),
        "zones": {zone_id: snapshot.by_zone.get(zone_id, 0) for zone_id in catalog.zones},
    }
    if "section" in request.GET:
        answer["free"] = seatmap.free_bits(chart_or_404(request, catalog), catalog, snapshot)
    body = json.dumps(answer, separators=(",", ":")).encode()
    return unless_known(
        request, body, "application/json", {"ETag": tag_of(body), "Cache-Control": FOR_A_SECOND}
    )


@require_safe
def hold(request: HttpRequest, slug: str) -> HttpResponse:
    """The buyer's own hold, which may end or change in another window while the show page is open."""
    held = series_access.held_by(request, catalog_or_404(slug))
    answer = (
        {"seconds": held.seconds_left, "places": held.place_ids} if held else {"seconds": 0, "places": []}
    )
    return JsonResponse(answer, headers=NO_STORE)

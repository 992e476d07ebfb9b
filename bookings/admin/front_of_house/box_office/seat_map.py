"""The staff's seat map: the buyers' chart, with what has become of each seat."""

import json
from collections.abc import Collection
from typing import Any

from django.db.models import Case, Q, Value, When
from django.http import Http404, HttpRequest, HttpResponse, JsonResponse
from django.utils import timezone
from django.utils.safestring import SafeString, mark_safe
from django.views.decorators.http import require_safe

from bookings.admin.front_of_house.box_office.common import screen, staff_catalog
from bookings.inventory.availability import count_places, get_availability, places_behind
from bookings.inventory.blocks import is_blocked
from bookings.inventory.catalog import Catalog
from bookings.models import Place, Ticket
from bookings.models.bookings import overdue_hold
from bookings.views import charts, seatmap
from bookings.views.charts import Chart

# Each seat is a form field, and Django reads at most 1,000 of those.
MAX_CHOSEN = 900
OWNED = (Place.Status.HELD, Place.Status.SOLD)


def states_of(chart: Chart, catalog: Catalog) -> dict[int, str]:
    """The seats that are not free. An overdue hold has ended."""
    places = places_behind(catalog, list(chart.positions))
    free = Q(status=Place.Status.FREE) | overdue_hold("booking__")
    state = Case(When(is_blocked(), then=Value(Place.Status.BLOCKED)), default="status")
    found = places.exclude(free, block="").values_list("seat" if catalog.show.is_series else "id", state)
    # Over several nights, sold counts before held, and that before blocked.
    return dict(sorted(found.distinct(), key=lambda each: each[1]))


def map_context(
    request: HttpRequest,
    catalog: Catalog,
    *,
    ticked: Collection[int] = (),
    own: Collection[int] = (),
    regainable: Collection[int] = (),
) -> dict[str, Any]:
    """A chart; or, in a large hall with no section chosen, the overview.

    `own` seats count as free. `regainable` ones look held, but a browser that comes Back can tick them again.
    """
    hall = catalog.hall
    if not hall.seats:
        return {}
    chosen = [hall.seats[place_id] for place_id in sorted(set(ticked)) if place_id in hall.seats]
    query = request.GET.copy()
    query.pop("section", None)
    context = {"map_query": query.urlencode()}
    if len(charts.charts_of(hall)) == 1:
        chart = charts.charts_of(hall)[0]
    elif request.GET.get("section", "all") != "all":
        chart = _chart_or_404(catalog, request.GET.get("section", ""))
    elif chosen and "section" not in request.GET:
        chart = charts.chart_with(hall, chosen[0].place_id)
    else:
        sections = seatmap.sections_left(catalog, get_availability(catalog.show.id, fresh=True))
        return context | {"overview": charts.overview_of(hall), "sections": sections}
    prices = dict.fromkeys(chart.by_zone, 0)
    prices |= {zone.id: zone.default_offer.now_minor for zone in catalog.zones.values()}
    return context | {
        "chart": chart,
        "checkboxes": _checkboxes(chart, catalog, set(ticked), set(own), set(regainable)),
        "elsewhere": [entry for entry in chosen if entry.place_id not in chart.positions],
        "prices": json.dumps(prices),
        "has_unpriced": any(zone_id not in catalog.zones for zone_id in chart.by_zone),
        "most": MAX_CHOSEN,
    }


def _checkboxes(
    chart: Chart, catalog: Catalog, ticked: set[int], own: set[int], regainable: set[int]
) -> SafeString:
    states, boxes = states_of(chart, catalog), []
    for entry, tag in zip(chart.seats, charts.open_tags(chart, catalog), strict=True):
        is_own = entry.place_id in own
        state = "free" if is_own else states.get(entry.place_id, "free")
        is_closed = state in OWNED and entry.place_id not in regainable
        flags = " disabled" if is_closed else " checked" * (entry.place_id in ticked)
        flags += " data-own" * is_own + " data-unpriced" * (entry.zone_id not in catalog.zones)
        boxes.append(f'{tag} data-state="{state}"{flags}>')
    return mark_safe("".join(boxes))


def _chart_or_404(catalog: Catalog, index: str) -> Chart:
    for chart in charts.charts_of(catalog.hall):
        if str(chart.index) == index:
            return chart
    raise Http404


def figures(catalog: Catalog) -> dict[str, int]:
    show_id = catalog.show.id
    if catalog.show.is_series:
        return {"free": get_availability(show_id).left_in(catalog.zones)}
    blocked = Place.objects.filter(is_blocked(), show_id=show_id)
    counts = count_places([show_id])[show_id]._asdict()
    return counts | {"blocked": blocked.exclude(block=Place.Block.WITHDRAWN).count()}


@require_safe
def states(request: HttpRequest, show_id: int) -> HttpResponse:
    catalog = staff_catalog(show_id, or_series=True)
    chart = _chart_or_404(catalog, request.GET.get("section", "0"))
    return JsonResponse({"seats": states_of(chart, catalog), "figures": figures(catalog)})


@require_safe
def occupant(request: HttpRequest, show_id: int, place_id: int) -> HttpResponse:
    """A piece of the map's page: who has the seat, or why it is blocked."""
    places = places_behind(staff_catalog(show_id, or_series=True), [place_id])
    # In a series, the first night in which someone has it.
    places = places.select_related("booking", "seat__section", "show__venue").order_by(
        "-status", "show__starts_at"
    )
    if not (place := places.exclude(status=Place.Status.FREE).first() or places.first()):
        raise Http404
    ticket = (
        place.tickets.filter(status=Ticket.Status.VALID, booking=place.booking_id or 0)
        .select_related("line__ticket_type")
        .first()
    )
    booking = place.booking
    if booking and booking.is_overdue(timezone.now()):
        booking = None
    return screen(request, "occupant.html", place=place, booking=booking, ticket=ticket, show=place.show)

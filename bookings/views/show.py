"""The show page."""

import json
from collections.abc import Collection, Mapping
from typing import Any

from django.http import Http404, HttpRequest, HttpResponse
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import get_language
from django.utils.translation import gettext as _
from django.views.decorators.http import require_safe

from bookings.checkout import admission, waitlist
from bookings.checkout.codes import find_code
from bookings.errors import Refused, SoldOut
from bookings.inventory import sale
from bookings.inventory.availability import Availability, own_hold
from bookings.inventory.catalog import Catalog, get_catalog
from bookings.models import Code
from bookings.onsale import asking, rates, room
from bookings.views import buyers, charts, passes, presale, previews, problems, quantities, seatmap
from bookings.views.addresses import address_of
from bookings.views.charts import Chart
from bookings.views.pages import SeeOther, make_shell, shell_page
from bookings.views.programme import FEW_LEFT
from bookings.views.shells import Shell
from venues.models import Show
from venues.organiser import current_organiser

OWN_TO_EACH_FORM = {"csrfmiddlewaretoken", "nonce"}
# Per snapshot. A page with a seat map is a few hundred kilobytes.
MAX_SHELLS = 32


def catalog_or_404(slug: str) -> Catalog:
    try:
        return get_catalog(slug)
    except Show.DoesNotExist:
        raise Http404 from None


def catalog_and_code(request: HttpRequest, slug: str) -> tuple[Catalog, Code | None]:
    catalog = catalog_or_404(slug)
    code = presale.remembered_code(request, catalog)
    return presale.as_seen_with(code, catalog), code


@require_safe
def show(request: HttpRequest, slug: str) -> HttpResponse:
    catalog, code = catalog_and_code(request, slug)
    if "code" in request.GET:
        answer = _remember_code(request, catalog)
        # Every answer sets the cookie, or tries from a link would escape the limit per buyer.
        buyers.recognise(request, answer)
        return answer
    if room.has_queue(catalog, timezone.now()) and not _is_admitted(request, catalog):
        if previews.is_crawler(request):
            return previews.page_for_crawlers(request, catalog)
        response = SeeOther(f"{request.path}queue/")
        buyers.recognise(request, response)
        return response
    return show_page(request, catalog, code=code)


def _remember_code(request: HttpRequest, catalog: Catalog) -> HttpResponse:
    try:
        rates.spend(rates.CODE, buyer=buyers.buyer_id(request), address=address_of(request))
        code = find_code(request.GET.get("code", ""), catalog.show)
    except Refused as refusal:
        if room.has_queue(catalog, timezone.now()):
            return problems.problem(refusal.http_status, _("That code did not work"), str(refusal))
        return show_page(request, catalog, refusal=refusal)
    response = SeeOther(request.path)
    buyers.set_cookie(response, presale.COOKIE, presale.signed(code), path=request.path)
    return response


def was_let_in(request: HttpRequest, catalog: Catalog) -> bool:
    """By the signed cookie alone. The admission may have ended since."""
    held = passes.read_pass(request, catalog.show)
    return bool(held and held.let_in)


def _is_admitted(request: HttpRequest, catalog: Catalog) -> bool:
    return was_let_in(request, catalog) and bool(
        admission.admitted(catalog.show.id, [buyers.buyer_id(request)])
    )


def show_page(
    request: HttpRequest,
    catalog: Catalog,
    *,
    refusal: Refused | None = None,
    ticked: Collection[int] | None = None,
    gone: Collection[int] = (),
    sent: Mapping[str, Any] | None = None,
    **extra: Any,
) -> HttpResponse:
    """After a refusal, `ticked` are the seats to leave chosen and `gone` those known to be taken."""
    state = sale.state_for(catalog, catalog.show, timezone.now())
    snapshot = waitlist.stock_after_offers(catalog)
    buyer = buyers.buyer_id(request)
    may_hold = buyer and (buyers.has_booked(request) or buyer in snapshot.holders)
    held = own_hold(catalog.show.id, buyer) if may_hold else None
    own = held.place_ids if held else frozenset()
    fields = {name: value for name, value in (sent or request.POST).items() if name not in OWN_TO_EACH_FORM}
    context = {
        "problem": str(refusal or ""),
        "held_at": held and reverse("booking", args=[held.token]),
        "too_few": isinstance(refusal, SoldOut),
        **extra,
    }

    def draw() -> Shell:
        full = _about_the_show(catalog, state, snapshot) | context
        if not refusal:
            full["head"] = previews.head_of(catalog, snapshot)
        if state == sale.Sale.OPEN:
            full |= _quantity_form(fields, catalog, snapshot)
            full |= _seat_form(request, catalog, snapshot, own if ticked is None else ticked, own, gone)
        return make_shell("show.html", full, ["nonce"])

    # A crowd asks the same and hears the same, so each answer is drawn once per snapshot.
    shells = snapshot.derived.setdefault("shells", {})
    asked = repr((request.GET.get("section"), fields, ticked, gone, context))
    key = (catalog, state, get_language(), current_organiser(), asked)
    if not (shell := shells.get(key)):
        shell = draw()
        if not held and len(shells) < MAX_SHELLS:
            shells[key] = shell
    response = shell_page(request, shell, {"nonce": buyers.new_random()}, refusal=refusal)
    buyers.recognise(request, response)
    return response


def _about_the_show(catalog: Catalog, state: sale.Sale, snapshot: Availability) -> dict[str, Any]:
    return {
        "show": catalog.show,
        "path": catalog.show.get_absolute_url(),
        "closed": sale.explain(state, catalog.show),
        "zones": [(zone, snapshot.by_zone.get(zone.id, 0)) for zone in catalog.zones.values()],
        "few": FEW_LEFT,
        "sold_out": not snapshot.left_in(catalog.zones),
        "not_yet": state == sale.Sale.NOT_YET,
        "has_waitlist": waitlist.takes_entries(catalog),
        "may_come_back": snapshot.held > 0,
    }


def _quantity_form(sent: Mapping[str, Any], catalog: Catalog, snapshot: Availability) -> dict[str, Any]:
    areas = quantities.areas(catalog)
    default = quantities.default_area(areas, snapshot)
    sent = sent if "quantity" in sent else {"quantity": "1"}
    return {
        "areas": areas,
        "chosen_area": sent.get("zone") or (default and default.value),
        "type_fields": [
            (name, label, sent.get(name, "0")) for name, label in quantities.type_fields(catalog)
        ],
        "has_wheelchair_spaces": any("wheelchair" in chart.marks for chart in charts.charts_of(catalog.hall)),
        "wheelchairs": sent.get("wheelchairs", "0"),
    }


def _seat_form(
    request: HttpRequest,
    catalog: Catalog,
    snapshot: Availability,
    ticked: Collection[int],
    own: Collection[int],
    gone: Collection[int],
) -> dict[str, Any]:
    hall = catalog.hall
    only_standing = all(zone.is_standing for zone in catalog.zones.values())
    if only_standing or not hall.seats or asking.is_ordered(catalog):
        return {}
    chosen = [hall.seats[place_id] for place_id in sorted(ticked) if place_id in hall.seats]
    if len(charts.charts_of(hall)) == 1 or "section" in request.GET:
        chart = chart_or_404(request, catalog)
    elif request.method == "POST" and chosen:
        chart = charts.chart_with(hall, chosen[0].place_id)
    else:
        return {"overview": charts.overview_of(hall), "sections": seatmap.sections_left(catalog, snapshot)}
    prices = {zone.id: zone.default_offer.amount_minor for zone in catalog.zones.values()}
    return {
        "chart": chart,
        "chart_query": f"section={chart.index}&v={geometry_version(catalog)}",
        "checkboxes": seatmap.checkboxes(chart, catalog, snapshot, ticked=ticked, own=own, gone=gone),
        "elsewhere": [e for e in chosen if e.place_id not in chart.positions and e.place_id not in gone],
        "prices": json.dumps(prices),
    }


def chart_or_404(request: HttpRequest, catalog: Catalog) -> Chart:
    by_index = {str(chart.index): chart for chart in charts.charts_of(catalog.hall)}
    if not (chart := by_index.get(request.GET.get("section", "0"))):
        raise Http404
    return chart


def geometry_version(catalog: Catalog) -> str:
    return f"{catalog.show.id}.{catalog.show.stock_version}.{catalog.show.venue.plan_version}"

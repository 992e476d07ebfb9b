"""The show page."""

import json
from collections.abc import Callable, Mapping
from typing import Any
from urllib.parse import urlencode

from django.http import Http404, HttpRequest, HttpResponse
from django.utils import timezone
from django.utils.translation import get_language
from django.utils.translation import gettext as _
from django.views.decorators.http import require_safe

from bookings.customers import memberships
from bookings.errors import Refused
from bookings.inventory import gift_cards, sale
from bookings.inventory.availability import Availability
from bookings.inventory.catalog import Catalog, get_catalog
from bookings.models import Code
from bookings.onsale import rates, requests, room
from bookings.orders import codes, season_holds, waitlist
from bookings.views import (
    again,
    buyers,
    charts,
    flashes,
    packages,
    presale,
    previews,
    price_words,
    quantities,
    repeats,
    seatmap,
    series_access,
    shortages,
    turns,
)
from bookings.views.attempts import Attempt
from bookings.views.buyers import ip_hash_of
from bookings.views.charts import Chart
from bookings.views.pages import SeeOther, make_shell, page, shell_page
from bookings.views.presale import Verdict
from bookings.views.repeats import Reply, Stranger
from bookings.views.shells import Shell
from venues.models import Show
from venues.organiser import current_organiser
from venues.times import format_local

# Per snapshot. A page with a seat map is a few hundred kilobytes.
MAX_SHELLS = 32
ALL_SECTIONS = "all"

# Whether the page may be repeated for that buyer.
IsAlike = Callable[[str], bool]


def catalog_or_404(slug: str) -> Catalog:
    try:
        return get_catalog(slug)
    except Show.DoesNotExist:
        raise Http404 from None


def catalog_and_code(request: HttpRequest, slug: str) -> tuple[Catalog, Code | None]:
    catalog = catalog_or_404(slug)
    code = presale.code_to_hold_with(request, catalog)
    return _as_seen(request, catalog, code), code


def _as_seen(request: HttpRequest, public: Catalog, code: Code | None) -> Catalog:
    return public.with_code(code) if code else series_access.seen_by(request, public)


@require_safe
def show(request: HttpRequest, slug: str) -> HttpResponse:
    catalog = catalog_or_404(slug)
    if request.path != (path := catalog.show.get_absolute_url()):
        return SeeOther(path)
    if "code" in request.GET:
        response = _remember_code(request, catalog)
    else:
        response = _page_or_queue(request, catalog, Attempt(**flashes.read(request)))
        flashes.clear(request, response)
    # A try from a link gets the cookie too, or it would escape the limit per buyer.
    if buyers.COOKIE not in response.cookies:
        buyers.recognise(request, response)
    return response


def _page_or_queue(request: HttpRequest, public: Catalog, attempt: Attempt) -> HttpResponse:
    if attempt.is_out_of_turn:
        return show_page(request, public, attempt)
    verdict = presale.judge(request, public)
    catalog = _as_seen(request, public, verdict.code)
    if room.has_queue(catalog, timezone.now()) and turns.seconds_left(request, catalog) is None:
        if previews.is_crawler(request):
            return previews.page_for_crawlers(request, catalog)
        if attempt.is_about_code or verdict.has_lapsed:
            return _code_refused(catalog, attempt, verdict)
        response = SeeOther(f"{request.path}queue/")
        repeats.offer(response, lambda _stranger: Reply())
        return response
    return _page(
        request, catalog, attempt, verdict, is_alike=None if attempt.problem else lambda _buyer: True
    )


def _remember_code(request: HttpRequest, catalog: Catalog) -> HttpResponse:
    buyer = buyers.buyer_id(request)
    try:
        rates.spend(rates.CODE, buyer=buyer, ip_hash=ip_hash_of(request))
        typed = request.GET.get("code", "")
        if gift_cards.find_card(typed):
            raise Refused(_("That is a gift card. Choose your places, and enter it on the next page."))
        code, _tickets = codes.usable_code(typed, catalog.show, buyer=buyer)
        if (other := presale.code_of_hold(request, catalog)) and other != code:
            raise Refused(_("Your booking has another code. You can change it on the booking’s page."))
    except Refused as refusal:
        return _page_or_queue(request, catalog, Attempt.refused(refusal, is_about_code=True))
    section = request.GET.get("section", "")
    response = SeeOther(f"{request.path}?{urlencode({'section': section})}" if section else request.path)
    buyers.set_cookie(response, presale.COOKIE, presale.signed(code), path=request.path)
    return response


def _code_refused(catalog: Catalog, attempt: Attempt, verdict: Verdict) -> HttpResponse:
    """For someone whom the waiting room keeps from the show page."""
    context = {
        "show": catalog.show,
        "problem": attempt.problem or verdict.words,
        "not_yet": sale.state_for(catalog, catalog.show, timezone.now()) == sale.Sale.NOT_YET,
    }
    response = page("show/code_refused.html", context, status=attempt.http_status)
    if verdict.has_lapsed:
        presale.forget(response, catalog)
    return response


def was_let_in(request: HttpRequest, catalog: Catalog) -> bool:
    """By the signed cookie alone. The admission may have ended since."""
    held = turns.read_pass(request, catalog.show)
    return bool(held and held.let_in)


def show_page(
    request: HttpRequest, catalog: Catalog, attempt: Attempt, *, is_alike: IsAlike | None = None
) -> HttpResponse:
    """The answer to a refused form."""
    if attempt.is_out_of_turn:
        context = {
            "title": _("Your time to choose is over") if was_let_in(request, catalog) else _("Not your turn"),
            "advice": attempt.problem,
            "link": f"{catalog.show.get_absolute_url()}queue/",
            "link_text": _("Go to the queue"),
        }
        return page("problem.html", context, status=attempt.http_status)
    verdict = presale.judge(request, catalog)
    if verdict.has_lapsed:
        catalog = catalog_or_404(catalog.show.slug)
    return _page(request, catalog, attempt, verdict, is_alike=is_alike)


def _page(
    request: HttpRequest, catalog: Catalog, attempt: Attempt, verdict: Verdict, *, is_alike: IsAlike | None
) -> HttpResponse:
    state = sale.state_for(catalog, catalog.show, timezone.now())
    if catalog.show.is_series and catalog.series.is_package:
        return packages.package_page(request, catalog, state, attempt)
    snapshot = waitlist.stock_after_offers(catalog.without_code)
    buyer = buyers.buyer_id(request)
    may_hold = catalog.renewing or (buyer and (buyers.has_booked(request) or buyer in snapshot.holders))
    held = series_access.held_by(request, catalog) if may_hold else None
    ended = again.named_by_cookie(request, catalog.show)
    earlier = None if held else again.earlier_hold(ended, catalog, snapshot.free_seats)
    start, is_personal = earlier.held if earlier else held, bool(held or ended)
    section = request.GET.get("section")
    turn = turns.blanks(request, catalog)
    values, has_turn = {"nonce": buyers.new_random(), **turn}, bool(turn)

    def draw() -> Shell:
        context = _about_the_show(catalog, state, attempt, verdict) | {"held": held, "has_turn": has_turn}
        context |= shortages.about_what_is_left(catalog, snapshot, attempt, held)
        context["paid_after_all"] = again.paid_after_all(ended)
        if not attempt.problem:
            context["head"] = previews.head_of(catalog, snapshot)
        if state == sale.Sale.OPEN and catalog.zones:
            sent = attempt.sent or (quantities.form_of_hold(start, catalog) if start else {})
            context |= _quantity_form(sent, catalog, snapshot)
            own = held.place_ids if held else []
            ticked = own if attempt.ticked is None else attempt.ticked
            if earlier and attempt == Attempt():
                ticked, context["earlier"] = earlier.free, earlier
            context |= _seat_form(section, catalog, snapshot, ticked=ticked, own=own, gone=attempt.gone)
        return make_shell("show.html", context, values)

    # A crowd asks the same and hears the same, so each answer is drawn once per snapshot.
    shells = snapshot.derived.setdefault("shells", {})
    asked = repr((section, attempt, verdict.words, has_turn))
    key = (catalog, state, get_language(), current_organiser(), asked)
    if is_personal or not (shell := shells.get(key)):
        shell = draw()
        if not is_personal and len(shells) < MAX_SHELLS:
            shells[key] = shell
    response = shell_page(request, shell, values, refusal=attempt.refusal)

    def again_for(stranger: Stranger) -> Reply | None:
        other = buyers.buyer_id(stranger)
        is_holder = other and other in snapshot.holders
        if is_holder or sale.state_for(catalog, catalog.show, timezone.now()) != state:
            return None
        return Reply(shell, {"nonce": buyers.new_random()}) if is_alike and is_alike(other) else None

    if is_alike and not (is_personal or has_turn):
        repeats.offer(response, again_for)
    buyers.recognise(request, response)
    if not earlier:
        again.forget(request, response, catalog.show)
    if verdict.has_lapsed:
        presale.forget(response, catalog)
    return response


def _about_the_show(catalog: Catalog, state: sale.Sale, attempt: Attempt, verdict: Verdict) -> dict[str, Any]:
    not_yet = state == sale.Sale.NOT_YET
    codes_matter = catalog.has_coded_types or verdict.words or attempt.is_about_code
    return {
        "show": catalog.show,
        "path": catalog.show.get_absolute_url(),
        "closed": sale.explain(state, catalog.show),
        "not_yet": not_yet,
        "problem": attempt.problem,
        "instead": [catalog.hall.seats[each] for each in attempt.instead if each in catalog.hall.seats],
        "groups": attempt.groups,
        "code": verdict.code,
        "code_words": verdict.words,
        "takes_code": not catalog.show.is_series
        and (not_yet or (state == sale.Sale.OPEN and codes_matter and not verdict.is_on_hold)),
        "is_free": catalog.is_free,
        "for_members": ""
        if verdict.code or (catalog.is_free and not not_yet)
        else _for_members(catalog.show, state),
        "tier_lines": price_words.tier_lines(catalog) if catalog.tiers else [],
        "part_of": catalog.part_of,
        "package": catalog.package,
        "renewing": catalog.renewing,
        "nights": catalog.nights,
        "queues": season_holds.nights_with_queue(catalog),
    }


def _for_members(show: Show, state: sale.Sale) -> str:
    plans = [] if show.is_series else current_organiser().plans
    times = [memberships.opens_at(plan, show) for plan in plans if plan.early_days]
    if state == sale.Sale.NOT_YET and (first := min(filter(None, times), default=None)):
        return _("Members can book from %s.") % format_local(first, show.venue.timezone)
    return (
        _("Members pay less.") if state == sale.Sale.OPEN and any(each.percent_off for each in plans) else ""
    )


def _quantity_form(sent: Mapping[str, str], catalog: Catalog, snapshot: Availability) -> dict[str, Any]:
    areas = quantities.areas(catalog)
    # Whoever brings the code of a zone has come for that zone.
    opened = [area for area in areas if catalog.without_code.zones.keys().isdisjoint(area.zone_ids)]
    default = quantities.default_area([*opened, *areas], snapshot)
    sent = sent or {"quantity": "1"}
    return {
        "areas": areas,
        "full_areas": [area.value for area in areas if not snapshot.left_in(area.zone_ids)],
        "chosen_area": sent.get("zone") or (default and default.value),
        "type_fields": [(box, sent.get(box.name, "0")) for box in quantities.boxes(catalog, areas)],
        "has_wheelchair_spaces": any("wheelchair" in chart.marks for chart in charts.charts_of(catalog.hall)),
        "wheelchairs": sent.get("wheelchairs", "0"),
    }


def _seat_form(
    section: str | None,
    catalog: Catalog,
    snapshot: Availability,
    *,
    ticked: list[int],
    own: list[int],
    gone: list[int],
) -> dict[str, Any]:
    hall = catalog.hall
    only_standing = all(zone.is_standing for zone in catalog.zones.values())
    if only_standing or not hall.seats or requests.is_ordered(catalog):
        return {}
    chosen = [hall.seats[place_id] for place_id in sorted(ticked) if place_id in hall.seats]
    if section not in (None, ALL_SECTIONS) or len(charts.charts_of(hall)) == 1:
        chart = _chart(catalog, "0" if section in (None, ALL_SECTIONS) else section)
    elif chosen and not section:
        chart = charts.chart_with(hall, chosen[0].place_id)
    else:
        return {"overview": charts.overview_of(hall), "sections": seatmap.sections_left(catalog, snapshot)}
    prices = {zone.id: zone.default_offer.now_minor for zone in catalog.zones.values()}
    return {
        "chart": chart,
        "chart_query": f"section={chart.index}&v={geometry_version(catalog)}",
        "opens": seatmap.signed_types(catalog),
        "checkboxes": seatmap.checkboxes(chart, catalog, snapshot, ticked=ticked, own=own, gone=gone),
        "elsewhere": [e for e in chosen if e.place_id not in chart.positions and e.place_id not in gone],
        "prices": json.dumps(prices),
    }


def chart_or_404(request: HttpRequest, catalog: Catalog) -> Chart:
    return _chart(catalog, request.GET.get("section", "0"))


def _chart(catalog: Catalog, index: str | None) -> Chart:
    for chart in charts.charts_of(catalog.hall):
        if str(chart.index) == index:
            return chart
    raise Http404


def geometry_version(catalog: Catalog) -> str:
    show = catalog.show
    return f"{show.id}.{show.stock_version}.{show.venue.plan_version}.{charts.LAYOUT_VERSION}"

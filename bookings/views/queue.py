"""The waiting room's page, and the status that its script polls."""

import json
import math
import random
from typing import Any

from django.http import Http404, HttpRequest, HttpResponse
from django.utils import timezone
from django.utils.translation import gettext as _
from django.views.decorators.http import require_GET, require_POST, require_safe

from bookings.errors import Refused
from bookings.inventory.catalog import Catalog
from bookings.onsale import entering, numbers, rates, room
from bookings.onsale.entering import NumberSpent, Standing
from bookings.onsale.room import Phase
from bookings.views import buyers, passes, problems
from bookings.views.addresses import address_of
from bookings.views.pages import SeeOther, form_page
from bookings.views.passes import Pass
from bookings.views.show import catalog_or_404

# Seconds between looks: at the front, when the wait is not known, and at the most.
SOONEST, USUAL, LATEST = 3, 20, 60
# For someone who could be called in the next batch: within the grace of a call.
NEAR = 8
JITTER = 0.25


@require_GET
def queue(request: HttpRequest, slug: str) -> HttpResponse:
    catalog = catalog_or_404(slug)
    show = catalog.show
    if not room.has_queue(catalog, timezone.now()):
        return SeeOther(show.get_absolute_url())
    known = bool(buyers.buyer_id(request))
    if not known and "cookies" in request.GET:
        return problems.problem(
            400, _("Cookies are needed"), _("We keep your place in the queue in a cookie.")
        )
    buyer = buyers.buyer_id(request) or buyers.new_random()
    try:
        response = _wait_or_enter(request, catalog, buyer, known)
    except Refused as refusal:
        response = form_page(request, "queue.html", {"show": show}, refusal=refusal)
        response["Refresh"] = max(refusal.retry_after_seconds, SOONEST)
    if not known:
        buyers.set_cookie(response, buyers.COOKIE, buyer)
    return response


def _wait_or_enter(request: HttpRequest, catalog: Catalog, buyer: str, known: bool) -> HttpResponse:
    show, status = catalog.show, room.get_status(catalog)
    held = kept = passes.read_pass(request, show)
    if status.phase == Phase.SOLD_OUT:
        return _waiting_page(request, catalog, Standing(status), 0)
    if held:
        try:
            standing = entering.visit(catalog, buyer=buyer, number=held.number)
        except NumberSpent:
            held = None
    if not held:
        rates.spend(rates.JOIN, buyer=buyer if known else "", address=address_of(request))
        held = Pass(numbers.next_number(show.id))
        standing = (
            entering.visit(catalog, buyer=buyer, number=held.number)
            if known
            else entering.look(catalog, held.number)
        )

    held = Pass(held.number, standing.inside, max(held.first_position, standing.position))
    if standing.inside:
        response: HttpResponse = SeeOther(show.get_absolute_url())
    elif not known and entering.is_due(standing):
        # A slot goes only to a browser that has shown that it keeps cookies. Link previews do not.
        response = SeeOther(f"{request.path}?cookies")
    else:
        rejoined = bool(kept and kept.number != held.number)
        response = _waiting_page(request, catalog, standing, held.first_position, rejoined=rejoined)
    if held != kept:
        passes.give_pass(response, show, buyer, held)
    return response


def _waiting_page(
    request: HttpRequest, catalog: Catalog, standing: Standing, first_position: int, *, rejoined: bool = False
) -> HttpResponse:
    show, status = catalog.show, standing.status
    wait = standing.position / status.per_second if status.per_second and status.phase == Phase.OPEN else None
    context: dict[str, Any] = {
        "show": show,
        "path": request.path,
        "status": status,
        "standing": standing,
        "first_position": first_position,
        "passed": first_position - standing.position,
        "minutes": wait and math.ceil(wait / 60),
        "rejoined": rejoined,
        "pace": {"soonest": SOONEST, "near": NEAR, "usual": USUAL, "latest": LATEST},
    }
    refresh = _pause(standing, wait, show.queue_capacity or 0) * random.uniform(1 - JITTER, 1 + JITTER)
    if status.phase == Phase.EARLY and show.sale_opens_at:
        context["opens_in"] = max(0, math.ceil((show.sale_opens_at - timezone.now()).total_seconds()))
        refresh = min(refresh, context["opens_in"] + random.uniform(0, NEAR))
    context["refresh"] = math.ceil(refresh)
    return form_page(request, "queue.html", context)


def _pause(standing: Standing, wait: float | None, capacity: int) -> float:
    """The script in queue.js paces its polls in the same way."""
    if not standing.position:
        return LATEST if standing.status.phase == Phase.SOLD_OUT else USUAL
    if standing.turn <= standing.status.called or standing.position <= max(3, capacity // 10):
        return SOONEST
    pause = min(max(wait / 4, SOONEST), LATEST) if wait else USUAL
    return min(pause, NEAR) if standing.position <= capacity else pause


@require_safe
def status(request: HttpRequest, slug: str) -> HttpResponse:
    """Says nothing about who asks, so a process, a proxy or a CDN may keep it for a second."""
    catalog = catalog_or_404(slug)
    if not catalog.show.queue_capacity:
        raise Http404
    now = room.get_status(catalog)
    answer = {
        name: getattr(now, name) for name in ("phase", "called", "at_door", "per_second", "places_left")
    }
    headers = {"Cache-Control": "public, max-age=0, s-maxage=1"}
    return HttpResponse(json.dumps(answer), "application/json", headers=headers)


@require_POST
def leave(request: HttpRequest, slug: str) -> HttpResponse:
    show = catalog_or_404(slug).show
    if passes.read_pass(request, show):
        entering.leave(show_id=show.id, buyer=buyers.buyer_id(request))
    response = SeeOther("/")
    passes.take_pass(response, show)
    return response

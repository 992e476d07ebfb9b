"""The waiting room's page, and the status that its script polls."""

import json
import math
import random
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache, partial
from itertools import compress
from typing import Any, NamedTuple

from django.db import OperationalError
from django.http import Http404, HttpRequest, HttpResponse
from django.utils import timezone
from django.utils.translation import get_language
from django.utils.translation import gettext as _
from django.views.decorators.http import require_http_methods, require_POST, require_safe

from bookings.db.outages import log_outage
from bookings.errors import Busy, Refused
from bookings.inventory.availability import get_availability
from bookings.inventory.catalog import Catalog
from bookings.onsale import entrance, numbers, proof, rates, room
from bookings.onsale.room import Phase, QueueStatus
from bookings.onsale.spots import NumberSpent, Spot
from bookings.orders import waitlist
from bookings.templatetags.shop import grouped, minutes_and_seconds
from bookings.views import buyers, presale, previews, problems, repeats, turns
from bookings.views.buyers import ip_hash_of
from bookings.views.pages import FOR_A_SECOND, SeeOther, form_page, make_shell, shell_page
from bookings.views.repeats import Reply, Stranger
from bookings.views.shells import Shell
from bookings.views.show import catalog_or_404
from bookings.views.turns import Pass
from venues.models import Show
from venues.organiser import Organiser, current_organiser

# Seconds between looks: at the front, when the wait is not known, and at the most.
SOONEST, USUAL, LATEST = 3, 20, 60
# For someone who could be called in the next batch: within the grace of a call.
NEAR = 8
JITTER = 0.25
# Someone looks about this many times in the rest of their wait.
LOOKS_AHEAD = 4
# Without JavaScript the countdown reloads only this often, since a reload empties the field for a code.
COUNTDOWN_RELOAD = 300


@require_http_methods(["GET", "POST"])
def queue(request: HttpRequest, slug: str) -> HttpResponse:
    """A POST brings a proof of work."""
    try:
        return _answer(request, catalog_or_404(slug))
    except OperationalError as error:
        # The usual error page would be the end of the wait for a browser without JavaScript.
        log_outage(error)
        advice = _("If you have a place in the queue, it is safe. This page tries again by itself.")
        response = problems.problem(Busy.http_status, _("Back in a moment"), advice)
        response["Refresh"] = response["Retry-After"] = NEAR
        return response


def _answer(request: HttpRequest, catalog: Catalog) -> HttpResponse:
    show = catalog.show
    if not room.has_queue(catalog, timezone.now()) or previews.is_crawler(request):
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
        refresh = max(refusal.retry_after_seconds, SOONEST)
        response = _page(request, show, {"refresh": refresh}, refusal=refusal)
        response["Refresh"] = refresh
    if not known:
        buyers.set_cookie(response, buyers.COOKIE, buyer)
    return response


def _wait_or_enter(request: HttpRequest, catalog: Catalog, buyer: str, known: bool) -> HttpResponse:
    show, status = catalog.show, room.get_status(catalog)
    held = kept = turns.read_pass(request, show)
    if status.phase == Phase.SOLD_OUT:
        catalog = catalog.with_code(presale.remembered_code(request, catalog))
        if not entrance.gets_past_sold_out(catalog, status):
            return _waiting_page(request, catalog.without_code, Spot(status), 0)
    ip_hash = turns.limited_ip_hash(request)
    if held:
        try:
            spot = entrance.visit(catalog, buyer=buyer, number=held.number, ip_hash=ip_hash)
        except NumberSpent:
            held = None
    if not held:
        if show.queue_proof_of_work and request.method != "POST":
            return _page(request, show, {"challenge": proof.new_challenge(show_id=show.id)})
        held = Pass(_take_number(request, show, buyer if known else ""))
        try:
            spot = (
                entrance.visit(catalog, buyer=buyer, number=held.number, ip_hash=ip_hash)
                if known
                else entrance.look(catalog, held.number)
            )
        except NumberSpent:
            # The queue was started afresh at this very moment.
            raise Busy from None

    held = Pass(held.number, spot.inside, max(held.first_position, spot.position))
    if spot.inside:
        response: HttpResponse = SeeOther(show.get_absolute_url())
    elif not known and entrance.is_due(spot):
        # A slot goes only to a browser that has shown that it keeps cookies. Link previews do not.
        response = SeeOther(f"{request.path}?cookies")
    else:
        rejoined = bool(kept and kept.number != held.number)
        if entrance.gets_past_sold_out(catalog, spot.status):
            spot = replace(spot, status=replace(spot.status, phase=Phase.OPEN))
        response = _waiting_page(request, catalog, spot, held.first_position, rejoined=rejoined)
        if known and not kept:
            repeats.offer_in_batches(response, partial(_join_together, show.slug))
    if held != kept:
        turns.give_pass(response, show, buyer, held)
    return response


def _join_together(slug: str, strangers: Sequence[Stranger]) -> list[Reply | None]:
    """For newcomers who will have to wait. One round trip takes their rate tokens, and one their numbers."""
    catalog, replies = catalog_or_404(slug), dict[int, Reply]()
    people = [(buyers.buyer_id(each), ip_hash_of(each)) for each in strangers]
    checks = {
        index: rates.check_for(rates.JOIN, buyer=buyer, ip_hash=ip_hash)
        for index, (buyer, ip_hash) in enumerate(people)
        if buyer and ip_hash
    }
    if checks and _makes_newcomers_wait(catalog):
        allowed = list(compress(checks, rates.spend_each(list(checks.values()))))
        for index, number in zip(allowed, numbers.next_numbers(catalog.show.id, len(allowed)), strict=True):
            with suppress(NumberSpent):
                spot = entrance.look(catalog, number)
                shell, values = _waiting_view(strangers[index], catalog, spot, spot.position)
                name, value = turns.cookie_for(
                    catalog.show, people[index][0], Pass(number, False, spot.position)
                )
                replies[index] = Reply(shell, values, {name: value})
    return [replies.get(index) for index in range(len(strangers))]


def _makes_newcomers_wait(catalog: Catalog) -> bool:
    if not room.has_queue(catalog, timezone.now()) or catalog.show.queue_proof_of_work:
        return False
    status = room.get_status(catalog)
    return not status.spare and status.phase != Phase.SOLD_OUT


def _take_number(request: HttpRequest, show: Show, buyer: str) -> int:
    rates.spend(rates.JOIN, buyer=buyer, ip_hash=ip_hash_of(request))
    if show.queue_proof_of_work:
        proof.redeem(show_id=show.id, solution=request.POST.get("solution", ""))
    return numbers.next_number(show.id)


def _waiting_page(
    request: HttpRequest, catalog: Catalog, spot: Spot, first_position: int, *, rejoined: bool = False
) -> HttpResponse:
    return shell_page(request, *_waiting_view(request, catalog, spot, first_position, rejoined=rejoined))


def _waiting_view(
    request: HttpRequest, catalog: Catalog, spot: Spot, first_position: int, *, rejoined: bool = False
) -> tuple[Shell, dict[str, Any]]:
    show, status = catalog.show, spot.status
    wait = spot.position / status.per_second if status.per_second and status.phase == Phase.OPEN else None
    refresh = _pause(spot, show) * random.uniform(1 - JITTER, 1 + JITTER)
    opens_in, reload, has_code = 0, refresh, False
    if status.phase == Phase.EARLY and show.sale_opens_at:
        opens_in = max(0, math.ceil((show.sale_opens_at - timezone.now()).total_seconds()))
        reload = min(COUNTDOWN_RELOAD, opens_in + random.uniform(0, NEAR))
        refresh = min(refresh, reload)
        code = presale.remembered_code(request, catalog)
        has_code = bool(code and not code.promotion.opens_early)
    values = {
        "position": spot.position,
        "figure": minutes_and_seconds(opens_in) if status.phase == Phase.EARLY else grouped(spot.position),
        "turn": spot.turn,
        "first_position": first_position,
        "passed": first_position - spot.position,
        "minutes": math.ceil(wait / 60) if wait else "",
        "opens_in": opens_in,
        "refresh": math.ceil(refresh),
        "reload": math.ceil(reload),
    }
    nothing_for_most = status.phase in (Phase.ALL_HELD, Phase.SOLD_OUT) or status.left.only_access
    look = _Look(
        phase=status.phase,
        has_position=bool(spot.position),
        has_estimate=bool(wait),
        is_unlikely=0 < status.left.ordinary < spot.position,
        only_access=status.left.only_access,
        waitlist_url=waitlist.join_url(catalog, get_availability(show.id)) if nothing_for_most else "",
        set_aside=spot.set_aside,
        was_idle=spot.was_idle,
        has_code=has_code,
        rejoined=rejoined,
    )
    return _shell(catalog, get_language(), current_organiser(), look, tuple(values)), values


class _Look(NamedTuple):
    """All that sets one waiting page apart from another, but for its numbers."""

    phase: str
    has_position: bool
    has_estimate: bool
    is_unlikely: bool
    only_access: bool
    waitlist_url: str
    set_aside: bool
    was_idle: bool
    # One that does not open the sale early.
    has_code: bool
    rejoined: bool


@lru_cache(maxsize=64)
def _shell(
    catalog: Catalog, _language: str, _organiser: Organiser, look: _Look, blanks: tuple[str, ...]
) -> Shell:
    return make_shell("queue.html", _frame(catalog.show) | look._asdict(), blanks)


def _frame(show: Show) -> dict[str, Any]:
    return {
        "show": show,
        "head": previews.link_preview(show),
        "path": f"{show.get_absolute_url()}queue/",
        "pace": {"jitter": JITTER, "near": NEAR},
    }


def _page(
    request: HttpRequest, show: Show, context: dict[str, Any], *, refusal: Refused | None = None
) -> HttpResponse:
    return form_page(request, "queue.html", _frame(show) | context, refusal=refusal)


def pauses(status: QueueStatus, show: Show) -> list[tuple[int, int]]:
    """From which position on to wait how many seconds between looks. The script gets this with the status."""
    if status.phase in (Phase.EARLY, Phase.SOLD_OUT):
        return [(0, USUAL if status.phase == Phase.EARLY else LATEST)]
    capacity, pace = show.queue_capacity or 0, status.per_second if status.phase == Phase.OPEN else 0
    front = max(3, capacity // 10)
    steps = [(0, SOONEST)]
    for seconds in (NEAR, USUAL, 2 * USUAL, LATEST) if pace else (NEAR, USUAL):
        ahead = max(front, capacity if seconds > NEAR else 0, math.ceil(LOOKS_AHEAD * seconds * pace))
        steps.append((ahead + 1, seconds))
    return steps


def _pause(spot: Spot, show: Show) -> int:
    if 0 < spot.turn <= spot.status.called and not spot.set_aside:
        return SOONEST
    pause = max(seconds for start, seconds in pauses(spot.status, show) if spot.position >= start)
    return min(pause, USUAL) if spot.set_aside else pause


@require_safe
def status(request: HttpRequest, slug: str) -> HttpResponse:
    """Says nothing about who asks, so a process, a proxy or a CDN may keep it for a second."""
    try:
        catalog = catalog_or_404(slug)
        if not catalog.show.queue_capacity:
            raise Http404
        now = room.get_status(catalog)
    except (Busy, OperationalError):
        return HttpResponse(status=Busy.http_status, headers={"Retry-After": NEAR})
    public = ("phase", "called", "at_door", "per_second", "places_left", "access_places_left")
    answer = {name: getattr(now, name) for name in public}
    answer["pauses"] = pauses(now, catalog.show)
    headers = {"Cache-Control": FOR_A_SECOND}
    return HttpResponse(json.dumps(answer), "application/json", headers=headers)


@require_POST
def stay(request: HttpRequest, slug: str) -> HttpResponse:
    """The show page's sign of life. The answer is 410 once the turn is over, and 404 once the queue is."""
    catalog = catalog_or_404(slug)
    if not room.has_queue(catalog, timezone.now()):
        raise Http404
    return HttpResponse(status=410 if turns.seconds_left(request, catalog) is None else 204)


@require_http_methods(["GET", "HEAD", "POST"])
def leave(request: HttpRequest, slug: str) -> HttpResponse:
    catalog = catalog_or_404(slug)
    show = catalog.show
    if request.method != "POST":
        # A reload of the page that refused the form.
        return SeeOther(show.get_absolute_url())
    if held := turns.read_pass(request, show):
        turn = 0
        if room.has_queue(catalog, timezone.now()):
            with suppress(NumberSpent):
                turn = entrance.look(catalog, held.number).turn
        entrance.leave(show_id=show.id, buyer=buyers.buyer_id(request), turn=turn)
    response = SeeOther("/")
    turns.take_pass(response, show)
    return response

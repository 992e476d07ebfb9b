"""The door: choosing a show, the scanning page with what it asks the server, and the printed list."""

from datetime import datetime, timedelta
from functools import wraps
from typing import Any

from django.contrib import admin
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import get_object_or_404, redirect
from django.template.response import TemplateResponse
from django.urls import URLPattern, path, reverse
from django.utils import timezone
from django.utils.http import urlencode
from django.views.decorators.http import require_POST, require_safe

from bookings.admin import door_answers
from bookings.admin.guarded import as_id
from bookings.admin.pages import View
from bookings.door import guests, scans
from bookings.errors import Invalid, Refused
from bookings.models import Scan
from bookings.roles import MAY_ADMIT
from venues.models import Show

# A show that runs late is still offered, and so are the next few dates.
OFFERED_AFTER_END, SHOWS_OFFERED = timedelta(hours=3), 12
# Any earlier, and the page warns that it may be set to the wrong night.
EXPECTED_BEFORE = timedelta(hours=12)
# From this long before its start, a show competes with one that is still running.
DOORS_OPEN = timedelta(minutes=90)
# The site's policy, and leave to compile the QR reader's WebAssembly.
SCANNER_POLICY = (
    "default-src 'self'; script-src 'self' 'wasm-unsafe-eval'; img-src 'self' data:; "
    "frame-ancestors 'none'; base-uri 'none'; object-src 'none'"
)


def urls() -> list[URLPattern]:
    return [
        _path("door/", choose, "door"),
        _path("door/<int:show_id>/", scanner, "door_scanner"),
        _path("door/<int:show_id>/scan/", scan, "door_scan"),
        _path("door/<int:show_id>/undo/", undo, "door_undo"),
        _path("door/<int:show_id>/search/", search, "door_search"),
        _path("door/<int:show_id>/count/", count, "door_count"),
        _path("door/<int:show_id>/list/", printed_list, "door_list"),
    ]


def _path(route: str, view: View, name: str) -> URLPattern:
    @wraps(view)
    def checked(request: HttpRequest, **kwargs: Any) -> HttpResponse:
        if not request.user.has_perm(MAY_ADMIT):
            raise PermissionDenied
        try:
            return view(request, **kwargs)
        except Refused as refusal:
            return JsonResponse({"problem": str(refusal)}, status=refusal.http_status)

    return path(route, admin.site.admin_view(checked), name=name)


def _show(show_id: int) -> Show:
    shows = Show.objects.exclude(status=Show.Status.DRAFT).select_related("venue", "production")
    return get_object_or_404(shows, id=show_id)


@require_safe
def choose(request: HttpRequest) -> HttpResponse:
    name, chosen, problem = request.GET.get("door", ""), as_id(request.GET.get("show")), ""
    if chosen:
        try:
            query = urlencode({"door": scans.door_name(name)})
            return redirect(f"{reverse('admin:door_scanner', args=[chosen])}?{query}")
        except Invalid as refusal:
            problem = str(refusal)
    now = timezone.now()
    offered = Show.objects.exclude(status=Show.Status.DRAFT).select_related("venue", "production")
    ended = offered.filter(ends_at__gt=now - OFFERED_AFTER_END, ends_at__lte=now)
    shows = [*ended[:SHOWS_OFFERED], *offered.filter(ends_at__gt=now)[:SHOWS_OFFERED]]
    context = {"shows": shows, "chosen": chosen or _likeliest(shows, now), "door": name, "problem": problem}
    return TemplateResponse(request, "admin/door/choose.html", context)


def _likeliest(shows: list[Show], now: datetime) -> int | None:
    """Of the shows whose doors are open, the one that starts nearest to now. Failing that, the next."""
    to_come = [show for show in shows if show.ends_at > now and show.status == Show.Status.PUBLISHED]
    open_now = [show for show in to_come if show.starts_at - DOORS_OPEN <= now]
    nearest = min(open_now or to_come or shows, key=lambda show: abs(show.starts_at - now), default=None)
    return nearest.id if nearest else None


@require_safe
def scanner(request: HttpRequest, show_id: int) -> HttpResponse:
    show = _show(show_id)
    try:
        name = scans.door_name(request.GET.get("door", ""))
    except Invalid:
        return redirect(f"{reverse('admin:door')}?show={show.id}")
    now = timezone.now()
    context = {
        "show": show,
        "door": name,
        "count": door_answers.count(show),
        "is_another_day": not show.starts_at - EXPECTED_BEFORE < now < show.ends_at + OFFERED_AFTER_END,
    }
    response = TemplateResponse(request, "admin/door/scanner.html", context)
    response["Content-Security-Policy"] = SCANNER_POLICY
    return response


@require_POST
def scan(request: HttpRequest, show_id: int) -> HttpResponse:
    """Takes a `code`, or the id of a `ticket` that the search found."""
    show, sent = _show(show_id), request.POST
    made = scans.check_in(
        show_id=show.id,
        ticket_id=as_id(sent.get("ticket")) or scans.ticket_with_code(sent.get("code", "")),
        door=sent.get("door", ""),
        key=sent.get("key", ""),
        staff_id=request.user.pk or 0,
    )
    return JsonResponse(door_answers.answer(made, show, typed=sent.get("code", "")))


@require_POST
def undo(request: HttpRequest, show_id: int) -> HttpResponse:
    made = get_object_or_404(Scan, show_id=show_id, id=as_id(request.POST.get("scan")) or 0)
    scans.undo(scan=made, staff_id=request.user.pk or 0)
    made.refresh_from_db()
    return JsonResponse(door_answers.answer(made, _show(show_id)))


@require_POST
def search(request: HttpRequest, show_id: int) -> HttpResponse:
    """A POST, so that names stay out of access logs."""
    show = _show(show_id)
    lookup = guests.look_up(show_id=show.id, text=request.POST.get("q", ""))
    rows = door_answers.found([*lookup.found, *lookup.near], show, timezone.now())
    for row in rows[len(lookup.found) :]:
        row["note"] = " · ".join(filter(None, ["Near match", row["note"]]))
    return JsonResponse({"found": rows, "total": lookup.total + len(lookup.near)})


@require_safe
def count(request: HttpRequest, show_id: int) -> HttpResponse:
    return JsonResponse(door_answers.count(_show(show_id)))


@require_safe
def printed_list(request: HttpRequest, show_id: int) -> HttpResponse:
    show = _show(show_id)
    rows = [(guests.name_on(ticket), ticket) for ticket in guests.door_list(show.id)]
    context = {"show": show, "rows": rows, "now": timezone.now()}
    return TemplateResponse(request, "admin/door/list.html", context)

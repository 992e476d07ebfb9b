"""The door: choosing a show, the scanning page with what it asks the server, and the printed list."""

from datetime import datetime, timedelta
from functools import partial, wraps
from typing import Any

from django.conf import settings
from django.contrib import admin
from django.core.exceptions import PermissionDenied
from django.db.models import Q
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.middleware.csrf import get_token
from django.shortcuts import get_object_or_404, redirect
from django.template.response import TemplateResponse
from django.urls import URLPattern, path, reverse
from django.utils import timezone
from django.utils.http import urlencode
from django.views.decorators.http import require_POST, require_safe

from bookings.admin.edit_pages import as_id
from bookings.admin.front_of_house import door_entries, door_offline, door_words
from bookings.admin.front_of_house.door_offline import OFFERED_AFTER_END, door_show
from bookings.admin.pages import View, staff_path
from bookings.customers import answers
from bookings.door import guests, scans
from bookings.errors import Invalid, Refused
from bookings.inventory.cache import Recent
from bookings.models import ImportedTicket, Scan
from bookings.roles import MAY_ADMIT
from venues.gates import gates_of
from venues.models import Gate, Show
from venues.organiser import current_organiser

# Of the next dates, and of those that have just ended.
SHOWS_OFFERED = 12
# After the preselected one. The rest are folded away, or a phone would have to scroll to the gates.
NEXT_SHOWN = 2
# From this long before its start, a show competes with one that is still running.
DOORS_OPEN = timedelta(minutes=90)
# The site's policy, and leave to compile the QR reader's WebAssembly.
SCANNER_POLICY = (
    "default-src 'self'; script-src 'self' 'wasm-unsafe-eval'; img-src 'self' data:; "
    "frame-ancestors 'none'; base-uri 'none'; object-src 'none'"
)

# By user, for a second: reading the permissions was a tenth of a scan's work. The login is checked each time.
_may_admit: Recent[bool] = Recent(size=256)


def urls() -> list[URLPattern]:
    return [
        _path("door/", choose, "door"),
        _path("door/<int:show_id>/", scanner, "door_scanner"),
        _path("door/<int:show_id>/scan/", scan, "door_scan"),
        _path("door/<int:show_id>/undo/", undo, "door_undo"),
        _path("door/<int:show_id>/search/", search, "door_search"),
        _path("door/<int:show_id>/count/", count, "door_count"),
        _path("door/<int:show_id>/list/", printed_list, "door_list"),
        _path("door/worker.js", door_offline.worker, "door_worker"),
        _path("door/<int:show_id>/sync/", door_offline.sync_phone, "door_sync"),
        _path("door/<int:show_id>/guests/", door_offline.guest_list, "door_guests"),
        staff_path(
            "door/<int:show_id>/entries/",
            door_entries.entries,
            name="door_entries",
            needs=["bookings.view_booking"],
            sees=Show,
        ),
    ]


def _path(route: str, view: View, name: str) -> URLPattern:
    @wraps(view)
    def checked(request: HttpRequest, **kwargs: Any) -> HttpResponse:
        if not _may_admit.get(request.user.pk, partial(request.user.has_perm, MAY_ADMIT)):
            raise PermissionDenied
        try:
            return view(request, **kwargs)
        except Refused as refusal:
            return JsonResponse({"problem": str(refusal)}, status=refusal.http_status)

    return path(route, admin.site.admin_view(checked), name=name)


@require_safe
def choose(request: HttpRequest) -> HttpResponse:
    gate, chosen, problem = request.GET.get("gate", ""), as_id(request.GET.get("show")), ""
    name = gate or request.GET.get("door", "")
    if chosen:
        try:
            if gate and not gates_of(door_show(chosen).venue_id).named(gate):
                raise Invalid("That show's venue has no such gate. Choose again.")
            query = urlencode({"door": scans.door_name(name)})
            return redirect(f"{reverse('admin:door_scanner', args=[chosen])}?{query}")
        except Invalid as refusal:
            problem = str(refusal)
    now = timezone.now()
    offered = Show.objects.exclude(status=Show.Status.DRAFT).select_related("venue", "production")
    ended = offered.filter(ends_at__gt=now - OFFERED_AFTER_END, ends_at__lte=now)
    shows = [*ended[:SHOWS_OFFERED], *offered.filter(ends_at__gt=now)[:SHOWS_OFFERED]]
    # The door that staff come from stays on offer, however far off its show is.
    chosen = chosen or as_id(request.GET.get("from"))
    if chosen and chosen not in [show.id for show in shows]:
        shows = [*offered.filter(id=chosen), *shows]
    venue_ids = {show.venue_id for show in shows}
    gates = list(Gate.objects.filter(venue__in=venue_ids).select_related("venue").order_by("venue_id", "id"))
    chosen = chosen or _likeliest(shows, now)
    shown = next((n for n, show in enumerate(shows, 1) if show.id == chosen), 1) + NEXT_SHOWN
    context = {
        "shows": shows[:shown],
        "later": shows[shown:],
        "chosen": chosen,
        "gates": gates,
        "door": name,
        "is_a_gate": any(each.name == name for each in gates),
        "problem": problem,
        "works_offline": current_organiser().offline_door,
    }
    # The page sends what is left of a phone's queue, with the token from the cookie.
    get_token(request)
    return TemplateResponse(request, "admin/door/choose.html", context)


def _likeliest(shows: list[Show], now: datetime) -> int | None:
    """Of the shows whose doors are open, the one that starts nearest to now. Failing that, the next."""
    to_come = [show for show in shows if show.ends_at > now and show.status == Show.Status.PUBLISHED]
    open_now = [show for show in to_come if show.starts_at - DOORS_OPEN <= now]
    nearest = min(open_now or to_come or shows, key=lambda show: abs(show.starts_at - now), default=None)
    return nearest.id if nearest else None


@require_safe
def scanner(request: HttpRequest, show_id: int) -> HttpResponse:
    show = door_show(show_id)
    try:
        name = scans.door_name(request.GET.get("door", ""))
    except Invalid:
        return redirect(f"{reverse('admin:door')}?from={show.id}")
    series = show.in_series.values_list("series", flat=True)
    context = {
        "show": show,
        "door": scans.gates_at(show.id).named(name) or name,
        "heading": door_offline.heading(show, name),
        "waits_ms": settings.DOOR_WAITS_MS,
        "files": door_offline.files_of_the_page(),
        "count": door_words.headcount(show.id),
        "has_old_barcodes": ImportedTicket.objects.filter(show__in=[show.id, *series])
        .exclude(barcode="")
        .exists(),
    }
    # The scripts read the token from the cookie, as a new login changes it.
    get_token(request)
    response = TemplateResponse(request, "admin/door/scanner.html", context)
    response["Content-Security-Policy"] = SCANNER_POLICY
    return response


@require_POST
def scan(request: HttpRequest, show_id: int) -> HttpResponse:
    """Takes a `code`, or the id of a `ticket` that the search found. With `out`, the guest is leaving."""
    show, sent = door_show(show_id), request.POST
    made = scans.check_in(
        show_id=show.id,
        ticket_id=as_id(sent.get("ticket")) or scans.ticket_with_code(sent.get("code", ""), show.id),
        typed="" if sent.get("ticket") else sent.get("code", ""),
        door=sent.get("door", ""),
        key=sent.get("key", ""),
        staff_id=request.user.pk or 0,
        leaving=bool(sent.get("out")),
    )
    if made.staff_id == request.user.pk:
        made.staff = request.user
    return _answer(made, show, typed=sent.get("code", ""))


def _answer(made: Scan, show: Show, *, typed: str = "") -> JsonResponse:
    heads = None if guests.is_large(show.id) else door_words.headcount(show.id)
    return JsonResponse(door_words.answer(made, show, typed=typed) | {"count": heads})


@require_POST
def undo(request: HttpRequest, show_id: int) -> HttpResponse:
    """Takes the id of a `scan`, or the `key` of one that the phone decided."""
    scan_id, key = as_id(request.POST.get("scan")), request.POST.get("key", "")
    named = Q(key=key) if key.isalnum() and not scan_id else Q(id=scan_id or 0)
    made = get_object_or_404(Scan, named, show_id=show_id)
    scans.undo(scan=made, staff_id=request.user.pk or 0)
    made.refresh_from_db()
    return _answer(made, door_show(show_id))


@require_POST
def search(request: HttpRequest, show_id: int) -> HttpResponse:
    """A POST, so that names stay out of access logs."""
    show = door_show(show_id)
    lookup = guests.look_up(show_id=show.id, text=request.POST.get("q", ""))
    rows = door_words.found([*lookup.found, *lookup.near], show, timezone.now())
    for row in rows[len(lookup.found) :]:
        row["note"] = " · ".join(filter(None, ["Near match", row["note"]]))
    return JsonResponse({"found": rows, "total": lookup.total + len(lookup.near)})


@require_safe
def count(request: HttpRequest, show_id: int) -> HttpResponse:
    return JsonResponse(door_words.headcount(door_show(show_id).id))


@require_safe
def printed_list(request: HttpRequest, show_id: int) -> HttpResponse:
    show = door_show(show_id)
    tickets = guests.door_list(show.id)
    notes = answers.for_the_door(tickets)
    rows = [(guests.name_on(ticket), ticket, notes[ticket.id]) for ticket in tickets]
    context = {"show": show, "rows": rows, "now": timezone.now()}
    return TemplateResponse(request, "admin/door/list.html", context)

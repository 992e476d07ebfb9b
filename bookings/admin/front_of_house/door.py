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

from bookings.admin.edit_pages import as_id
from bookings.admin.pages import View
from bookings.customers import answers
from bookings.door import guests, scans
from bookings.door.scans import admissions
from bookings.errors import Invalid, Refused
from bookings.models import Booking, ImportedTicket, Scan, Ticket
from bookings.models.base import plain_code
from bookings.roles import MAY_ADMIT
from bookings.tickets.phrases import extras_of, ticket_kind
from venues.models import Show
from venues.times import format_local, to_wall_clock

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

Outcome = Scan.Outcome

ADVICE: dict[str, str] = {
    Outcome.FULL: "This zone is full. Send them to the box office for a refund and credit.",
    Outcome.CANCELLED: "This show has been cancelled, and its tickets are refunded.",
    Outcome.REFUNDED: "This ticket is no longer valid.",
    Outcome.REPLACED: "It was passed on or moved, and has a new code. Ask for that, or search by name.",
    Outcome.EXCHANGED: "It was exchanged for another ticket. Ask for the new one.",
    Outcome.TEST: "It was bought with test money, so nothing was paid. Send them to the box office.",
    Outcome.UNKNOWN: "No ticket has this code. Try again, or search by name.",
}
NOT_PAID = "Reserved, not paid"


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
    now, series = timezone.now(), show.in_series.values_list("series", flat=True)
    context = {
        "show": show,
        "door": name,
        "count": _headcount(show),
        "has_old_barcodes": ImportedTicket.objects.filter(show__in=[show.id, *series])
        .exclude(barcode="")
        .exists(),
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
        ticket_id=as_id(sent.get("ticket")) or scans.ticket_with_code(sent.get("code", ""), show.id),
        typed="" if sent.get("ticket") else sent.get("code", ""),
        door=sent.get("door", ""),
        key=sent.get("key", ""),
        staff_id=request.user.pk or 0,
    )
    return JsonResponse(answer(made, show, typed=sent.get("code", "")))


@require_POST
def undo(request: HttpRequest, show_id: int) -> HttpResponse:
    made = get_object_or_404(Scan, show_id=show_id, id=as_id(request.POST.get("scan")) or 0)
    scans.undo(scan=made, staff_id=request.user.pk or 0)
    made.refresh_from_db()
    return JsonResponse(answer(made, _show(show_id)))


@require_POST
def search(request: HttpRequest, show_id: int) -> HttpResponse:
    """A POST, so that names stay out of access logs."""
    show = _show(show_id)
    lookup = guests.look_up(show_id=show.id, text=request.POST.get("q", ""))
    rows = found([*lookup.found, *lookup.near], show, timezone.now())
    for row in rows[len(lookup.found) :]:
        row["note"] = " · ".join(filter(None, ["Near match", row["note"]]))
    return JsonResponse({"found": rows, "total": lookup.total + len(lookup.near)})


@require_safe
def count(request: HttpRequest, show_id: int) -> HttpResponse:
    return JsonResponse(_headcount(_show(show_id)))


@require_safe
def printed_list(request: HttpRequest, show_id: int) -> HttpResponse:
    show = _show(show_id)
    tickets = guests.door_list(show.id)
    notes = answers.for_the_door(tickets)
    rows = [(guests.name_on(ticket), ticket, notes[ticket.id]) for ticket in tickets]
    context = {"show": show, "rows": rows, "now": timezone.now()}
    return TemplateResponse(request, "admin/door/list.html", context)


def answer(scan: Scan, show: Show, *, typed: str = "") -> dict[str, Any]:
    said: dict[str, Any] = {
        "key": scan.key,
        "scan": scan.id,
        "outcome": scan.outcome,
        "heading": scan.get_outcome_display(),
        "note": ADVICE.get(scan.outcome, ""),
    }
    if not (ticket := scan.ticket):
        return said | _by_reference(plain_code(typed), show, scan.at)
    if scan.outcome == Outcome.WRONG_SHOW:
        if ticket.is_on_season_ticket:
            return said | {
                "note": f"This is a ticket for {ticket.booking.series}. It does not have this show."
            }
        other = ticket.booking.show
        void = "" if ticket.status == Ticket.Status.VALID else " It is no longer valid there either."
        if other.status == Show.Status.CANCELLED:
            void = " That show has been cancelled."
        return said | {"note": f"This ticket is for {other}, at {other.venue}.{void}"}
    said |= {"place": str(ticket), "name": guests.name_on(ticket)}
    if scan.undone_at:
        # A late retry must not turn green for an admission that has been taken back.
        said |= _after_undoing(scan, show)
    elif scan.outcome == Outcome.ADMITTED:
        notes = [*answers.for_the_door([ticket])[ticket.id], _extras(ticket)]
        said |= {"kind": ticket_kind(ticket.line), "note": " · ".join(filter(None, notes))}
    elif scan.outcome == Outcome.REPLACED and ticket.is_on_season_ticket:
        passed_on = ticket.status == Ticket.Status.REPLACED
        said["note"] = (
            "This night was passed on to someone else." if passed_on else "This code was reported lost."
        )
    elif scan.earlier:
        said["note"] = f"Came in {_when_and_where(scan.earlier, show, scan.at)}."
    return said


def _by_reference(reference: str, show: Show, now: datetime) -> dict[str, str]:
    """A booking's reference is printed beside its codes, and gets typed instead of one."""
    if reserved := guests.reservations(show.id).filter(reference=reference).first():
        note = _reservation(reserved, show, now)
        return {"outcome": "reserved", "heading": NOT_PAID, "name": reserved.name, "note": note}
    if paid := Booking.objects.filter(
        show=show, reference=reference, status=Booking.Status.CONFIRMED
    ).first():
        note = "No one was let in. Scan the ticket, or search by name."
        return {"outcome": "reference", "heading": "A booking reference", "name": paid.name, "note": note}
    return {}


def _after_undoing(scan: Scan, show: Show) -> dict[str, str]:
    """The row that staff pressed may be old, so this speaks of the ticket as it is."""
    if later := admissions().filter(line_id=scan.line_id or 0).select_related("staff").first():
        when = _when_and_where(later, show, timezone.now())
        note = f"That scan was undone before. They came in again {when}. To undo that, find their name."
        return {"outcome": "still_in", "heading": "Still in", "note": note}
    is_valid = Ticket.objects.filter(line_id=scan.line_id or 0, status=Ticket.Status.VALID).exists()
    note = "Scan it again to let them in." if is_valid else "This ticket is no longer valid."
    return {"outcome": "undone", "heading": "Undone", "note": note}


def _reservation(booking: Booking, show: Show, now: datetime) -> str:
    until = format_local(booking.expires_at, show.venue.timezone)
    is_kept = booking.is_live(now)
    return f"{'Kept until' if is_kept else 'It ran out on'} {until}. Send them to the box office."


def _extras(ticket: Ticket) -> str:
    listed = "; ".join(extras_of(ticket.booking))
    return listed and f"Extras for the whole booking: {listed}"


def _when_and_where(scan: Scan, show: Show, now: datetime) -> str:
    zone = show.venue.timezone
    is_today = to_wall_clock(scan.at, zone).date() == to_wall_clock(now, zone).date()
    when = format_local(scan.at, zone, "'at' HH:mm:ss" if is_today else "'on' d MMM 'at' HH:mm")
    return f"{when}, {scan.door}, by {scan.staff.get_short_name() or scan.staff.get_username()}"


def found(rows: list[Ticket | Booking], show: Show, now: datetime) -> list[dict[str, Any]]:
    standing = admissions().filter(line_id__in=[row.line_id for row in rows if isinstance(row, Ticket)])
    scans = {scan.line_id: scan for scan in standing.select_related("staff")}
    notes = answers.for_the_door([row for row in rows if isinstance(row, Ticket)])
    return [
        _ticket_row(row, scans.get(row.line_id), notes[row.id], show, now)
        if isinstance(row, Ticket)
        else _reservation_row(row, show, now)
        for row in rows
    ]


def _ticket_row(
    ticket: Ticket, scan: Scan | None, marks: list[str], show: Show, now: datetime
) -> dict[str, Any]:
    notes = [f"Came in {_when_and_where(scan, show, now)}"] if scan else []
    if ticket.holder_name:
        notes.append(f"From {ticket.booking.name or 'another person'}")
    elif ticket.line.guest_name and ticket.booking.name:
        notes.append(f"Booked by {ticket.booking.name}")
    if ticket.status == Ticket.Status.REFUNDED:
        notes.append("Since refunded")
    return {
        "ticket": ticket.id,
        "name": guests.name_on(ticket) or "No name",
        "place": f"{ticket} · {ticket.line.ticket_type}",
        "note": " · ".join([*notes, *marks]),
        "scan": scan and scan.id,
    }


def _reservation_row(booking: Booking, show: Show, now: datetime) -> dict[str, Any]:
    note = _reservation(booking, show, now)
    return {"ticket": None, "name": booking.name or "No name", "place": NOT_PAID, "note": note, "scan": None}


def _headcount(show: Show) -> dict[str, Any]:
    heads = guests.headcount(show.id)
    rooms = [f"{room.zone}: {room.inside:,} in, room for {room.capacity:,}" for room in heads.oversold]
    return {"total": f"{heads.inside:,} of {heads.expected:,} in", "rooms": " · ".join(rooms)}

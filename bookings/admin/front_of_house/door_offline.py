"""What a door's phone needs to work offline: its list, a place to send its scans, and its page's files."""

import json
from datetime import datetime, timedelta
from typing import Any

from django.conf import settings
from django.db.models import Q
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import get_object_or_404
from django.templatetags.static import static
from django.utils import timezone
from django.views.decorators.gzip import gzip_page
from django.views.decorators.http import require_POST, require_safe

from bookings.admin.front_of_house import door_words
from bookings.door import changes, guests, phone_list, scans, sync, traffic
from bookings.errors import Invalid
from bookings.inventory.cache import Recent
from bookings.inventory.standing_room import oversold_rooms
from bookings.models import Scan
from venues.models import Show
from venues.organiser import current_organiser

# A show that runs late still has its door. After this, phones remove its list.
OFFERED_AFTER_END = timedelta(hours=3)
# Any earlier, and the page warns that it may be set to the wrong night.
EXPECTED_BEFORE = timedelta(hours=12)
# In characters of JSON. A full batch of scans is a third of this.
MAX_SYNC_LENGTH = 64 * 1024
MAX_SALT = 64

# The template names these, so their addresses have a hash in production.
_NAMED = ["door/door.css", "door/door.js", "vendor/barcode-detector/zxing_reader.wasm"]
# Scripts import these by their plain names.
_IMPORTED = [
    *(f"door/{name}.js" for name in ("camera", "connection", "decide", "list", "notices", "page-copy")),
    *(f"door/{name}.js" for name in ("queue", "server", "sound", "store")),
    *(f"vendor/barcode-detector/{name}.js" for name in ("ponyfill", "zxing-exported")),
]


_shows: Recent[Show] = Recent(size=16)


def door_show(show_id: int) -> Show:
    """A second old at most. A scan reads it again under its lock."""

    def read() -> Show:
        shows = Show.objects.exclude(status=Show.Status.DRAFT).select_related("venue", "production")
        return get_object_or_404(shows, id=show_id)

    return _shows.get(show_id, read)


def heading(show: Show, door: str) -> dict[str, Any]:
    """The top of the scanning page. Each call repeats it, as a show or a gate may change while it is open."""
    warnings, gates = [], scans.gates_at(show.id)
    if show.status == Show.Status.CANCELLED:
        return {"when": str(show.when), "warning": "This show has been cancelled."}
    if not show.starts_at - EXPECTED_BEFORE < timezone.now() < show.ends_at + OFFERED_AFTER_END:
        warnings.append("This show is not on now. Is it the right one?")
    if gates.entrances and not gates.named(door):
        warnings.append(f"{door} is none of the venue's gates, so it admits every ticket.")
    return {"when": str(show.when), "warning": " ".join(warnings)}


def files_of_the_page() -> list[str]:
    """All that the scanning page loads, for the phone to keep."""
    return [*map(static, _NAMED), *(settings.STATIC_URL + name for name in _IMPORTED)]


@require_safe
def worker(request: HttpRequest) -> HttpResponse:
    """A service worker serves only what lies under its own address, so it cannot come from /static/."""
    script = f"importScripts({json.dumps(static('door/worker.js'))});\n"
    return HttpResponse(script, content_type="text/javascript")


@require_POST
def sync_phone(request: HttpRequest, show_id: int) -> HttpResponse:
    """Each phone calls every few seconds, with any scans that it has queued, and is told the count."""
    show, sent = door_show(show_id), _read_sync(request)
    staff_id = request.user.pk or 0
    receipts = list(
        sync.receive(show_id=show.id, items=sent["scans"], sent_ms=sent["now"], sender_id=staff_id)
    )
    traffic.note_contact(
        show_id=show.id,
        key=sent["phone"],
        door=sent["door"],
        staff_id=staff_id,
        list_ms=sent["listAt"],
        unsent=max(0, sent["unsent"] - len(receipts)),
        rejected=sent["rejected"] + sum(bool(each.problem) for each in receipts),
    )
    said = {"count": door_words.headcount(show.id), "heading": heading(show, sent["door"])}
    return JsonResponse({"receipts": _receipts(receipts, show), **said})


def _read_sync(request: HttpRequest) -> dict[str, Any]:
    if len(state := request.POST.get("state", "")) > MAX_SYNC_LENGTH:
        raise Invalid(f"Send up to {sync.MAX_BATCH} scans at a time.")
    try:
        sent = json.loads(state)
    except (ValueError, RecursionError):
        sent = None
    if not (
        isinstance(sent, dict)
        and isinstance(sent.get("scans"), list)
        and all(isinstance(sent.get(name), str) for name in ("phone", "door"))
        and all(sync.is_count(sent.get(name)) for name in ("now", "listAt", "unsent", "rejected"))
    ):
        raise Invalid("The phone's message could not be read. Reload the page.")
    return sent


def _receipts(receipts: list[sync.Receipt], show: Show) -> list[dict[str, Any]]:
    """A scan that turns out to have been first makes a conflict of the one that came after it."""
    ids = [each.scan.id for each in receipts if each.scan]
    conflicts = list(traffic.conflicts().filter(Q(id__in=ids) | Q(earlier__in=ids), show=show)) if ids else []
    now = timezone.now()

    def caused_by(scan: Scan | None) -> list[dict[str, Any]]:
        own = [each for each in conflicts if scan and scan.id in (each.id, each.earlier_id)]
        return [{"key": each.key, **door_words.conflict(each, show, now)} for each in own]

    return [
        {"key": key, "scan": scan and scan.id, "problem": problem, "conflicts": caused_by(scan)}
        for key, scan, problem in receipts
    ]


@require_POST
@gzip_page
def guest_list(request: HttpRequest, show_id: int) -> HttpResponse:
    """The next page of what has changed since `cursor`. A POST, so that the salt stays out of access logs."""
    show, now, salt = door_show(show_id), timezone.now(), request.POST.get("salt", "")
    if not current_organiser().offline_door:
        return JsonResponse({"none": "off"})
    if now >= show.ends_at + OFFERED_AFTER_END:
        return JsonResponse({"none": "over"})
    door = scans.door_name(request.POST.get("door", ""))
    if not (0 < len(salt) <= MAX_SALT and salt.isalnum()):
        raise Invalid("The list was asked for wrongly. Reload the page.")
    survey = changes.survey_of(show)
    page = changes.next_page(survey, request.POST.get("cursor", ""))
    said = {
        "head": _head(request, show, survey, door, now),
        "cursor": str(page.cursor),
        "isStart": page.is_start,
        "isLast": page.is_last,
        "bookings": phone_list.bookings(
            show_id=show.id, page=page, test_ids=survey.test_booking_ids, salt=salt
        ),
        "passages": phone_list.passages(page.scanned_ids),
    }
    return JsonResponse(said, json_dumps_params={"separators": (",", ":"), "ensure_ascii": False})


def _head(
    request: HttpRequest, show: Show, survey: changes.Survey, door: str, now: datetime
) -> dict[str, Any]:
    """What holds for all tickets. It is small, so each answer has it whole."""
    gates = scans.gates_at(show.id)
    return {
        "door": door,
        "at": _ms(survey.at),
        "now": _ms(now),
        "until": _ms(show.ends_at + OFFERED_AFTER_END),
        "showEnds": int(show.ends_at.timestamp()),
        "timeZone": show.venue.timezone,
        "isCancelled": show.status == Show.Status.CANCELLED,
        "elsewhere": {
            phone_list.area(*area): door_words.go_to(right)
            for area in survey.areas
            if (right := gates.instead_of(door, *area))
        },
        "oversold": [phone_list.area(None, room.zone_id) for room in oversold_rooms(show.id)],
        "staff": sync.badge_of(request.user.pk or 0),
        "staffName": door_words.name_of(request.user),
        "words": door_words.for_the_phone(),
        "plainLetters": guests.PLAIN_LETTERS,
        "maxFound": guests.MAX_FOUND,
    }


def _ms(instant: datetime) -> int:
    return int(instant.timestamp() * 1000)

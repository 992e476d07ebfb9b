"""The manager's page of a show's doors."""

from datetime import datetime, timedelta
from typing import Any

from django.db.models import F
from django.http import HttpRequest, HttpResponse
from django.utils import timezone
from django.views.decorators.http import require_safe

from bookings.admin.front_of_house import door_words
from bookings.admin.front_of_house.door_offline import door_show
from bookings.admin.pages import page
from bookings.door import guests, traffic
from bookings.models import Scan
from venues.models import Show
from venues.times import format_local

MINUTE = timedelta(minutes=1)
# The charts have the last three hours in which anyone came, and at least this many columns.
MINUTES_DRAWN, FEWEST_COLUMNS = 180, 30
# A phone calls every five seconds while its page is in view.
SILENT_AFTER = timedelta(seconds=30)


@require_safe
def entries(request: HttpRequest, show_id: int) -> HttpResponse:
    show, now = door_show(show_id), timezone.now()
    conflicts = traffic.conflicts().filter(show=show)
    related = (
        "staff",
        "earlier__staff",
        "ticket__booking",
        "ticket__line__zone",
        "ticket__line__seat__section",
    )
    unseen_first = conflicts.select_related(*related).order_by(
        F("seen_at").desc(nulls_first=True), "at", "id"
    )
    shown = list(unseen_first[: traffic.CONFLICTS_SHOWN])
    return page(
        request,
        "door_entries.html",
        "Entries",
        show,
        heads=guests.headcount(show.id),
        conflicts=[_conflict(each, show, now) for each in shown],
        conflict_count=conflicts.count(),
        unseen=" ".join(str(each.id) for each in shown if not each.seen_at),
        phones=[(each, now - each.heard_at > SILENT_AFTER) for each in traffic.phones(show.id)],
        **_by_gate(show),
    )


def _conflict(scan: Scan, show: Show, now: datetime) -> dict[str, Any]:
    name = guests.name_on(scan.ticket) if scan.ticket else ""
    return {"scan": scan, "name": name, **door_words.conflict(scan, show, now)}


def _by_gate(show: Show) -> dict[str, Any]:
    gates = traffic.entries(show)
    if not (busy := sorted({minute for gate in gates for minute in gate.by_minute})):
        return {"gates": []}
    first = next(minute for minute in busy if busy[-1] - minute < MINUTES_DRAWN * MINUTE)
    columns = max(FEWEST_COLUMNS, (busy[-1] - first) // MINUTE + 1)
    drawn = [minute for minute in busy if minute >= first]
    # One scale for all, so that the gates can be compared.
    top = max(gate.by_minute[minute] for gate in gates for minute in drawn)

    def clock(minute: datetime) -> str:
        return format_local(minute, show.venue.timezone, "HH:mm")

    def bar(minute: datetime, count: int) -> dict[str, str]:
        x, height = 100 * ((minute - first) // MINUTE) / columns, 100 * count / top
        sizes = {"x": x, "y": 100 - height, "width": 85 / columns, "height": height}
        return {"title": f"{clock(minute)}: {count:,}", **{name: f"{n:.2f}%" for name, n in sizes.items()}}

    return {
        "gates": [
            {
                "name": gate.name,
                "total": gate.by_minute.total(),
                "peak": max(gate.by_minute.values(), default=0),
                "bars": [bar(minute, gate.by_minute[minute]) for minute in drawn if gate.by_minute[minute]],
            }
            for gate in gates
        ],
        "ticks": [clock(first), clock(first + (columns - 1) * MINUTE)],
        "minutes": [
            (clock(minute), [gate.by_minute[minute] for gate in gates]) for minute in reversed(drawn)
        ],
    }

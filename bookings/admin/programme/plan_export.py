"""A venue's plan as a drawing and as files."""

from collections import Counter
from typing import Any

from django.contrib import messages
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.http import content_disposition_header
from django.utils.safestring import mark_safe

from bookings.admin.pages import url_of
from venues.models import Venue
from venues.plans.changes import Changes
from venues.plans.export import export_csv, export_json
from venues.plans.overview import changed_seats, draw_overview
from venues.plans.plan import Plan
from venues.plans.store import load_plan
from venues.slugs import slug_of

CONTENT_TYPES = {"csv": "text/csv; charset=utf-8", "json": "application/json"}


def figure(plan: Plan, changes: Changes | None = None) -> dict[str, Any]:
    """The context of plan_figure.html."""
    sizes = Counter(seat.zone for seat in plan.seats)
    marked = changed_seats(changes or Changes())
    return {
        "svg": mark_safe(draw_overview(plan, changes)),
        "zones": [(zone, f"{sizes[zone.name]:,}") for zone in plan.zones],
        "marks": [(kind, f"{len(seats):,}") for kind, seats in marked.items() if seats],
        "has_letters": any(seat.access or seat.restricted_view for seat in plan.seats),
    }


def drawing(request: HttpRequest, venue_id: int) -> HttpResponse:
    """A fragment that the venue's page fetches, so that a stadium does not slow its form down."""
    plan = load_plan(get_object_or_404(Venue, id=venue_id))
    return render(request, "admin/staff/plan_figure.html", {"figure": figure(plan) if plan.seats else None})


def export(request: HttpRequest, venue_id: int, kind: str) -> HttpResponse:
    if kind not in CONTENT_TYPES:
        raise Http404
    venue = get_object_or_404(Venue, id=venue_id)
    plan = load_plan(venue)
    if not plan.seats:
        messages.error(request, f"{venue} has no seats to export.")
        return redirect(url_of(venue))
    content = export_csv(plan) if kind == "csv" else export_json(plan, venue.name)
    filename = f"{slug_of(venue.name) or 'plan'}.{kind}"
    disposition = content_disposition_header(as_attachment=True, filename=filename)
    return HttpResponse(content, CONTENT_TYPES[kind], headers={"Content-Disposition": disposition})

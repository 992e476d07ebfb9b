"""The builder's page. It hands its work in as a JSON plan, which is read like any uploaded file."""

from dataclasses import asdict
from typing import Any

from django import forms
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import get_object_or_404

from bookings.admin.pages import page
from bookings.admin.programme.plan_import import read_upload
from bookings.admin.programme.plan_preview import preview_url
from venues.models import Venue
from venues.plans.arrange import seat_pitch
from venues.plans.colours import PALETTE
from venues.plans.plan import Plan, PlanError
from venues.plans.proposals import propose, proposed_plan
from venues.plans.store import load_plan
from venues.plans.validate import MAX_BUILDER_SEATS


class ResumeForm(forms.Form):
    proposal = forms.UUIDField()


class WorkForm(forms.Form):
    file = forms.FileField()
    plan_version = forms.IntegerField(min_value=1, max_value=2**31 - 1)


def builder(request: HttpRequest, venue_id: int) -> HttpResponse:
    venue = get_object_or_404(Venue, id=venue_id)
    if request.method == "POST":
        return _hand_in(request, venue)
    resume = ResumeForm(request.GET)
    waiting = venue.plan_proposals.filter(applied_at=None)
    proposal = waiting.filter(id=resume.cleaned_data["proposal"]).first() if resume.is_valid() else None
    plan = proposed_plan(proposal) if proposal else load_plan(venue)
    start = None
    if len(plan.seats) <= MAX_BUILDER_SEATS:
        start = _for_the_browser(plan, venue) | {
            "planVersion": (proposal or venue).plan_version,
            "proposal": proposal.id if proposal else None,
        }
    return page(
        request, "plan_builder.html", "Plan builder", venue, start=start, limit=f"{MAX_BUILDER_SEATS:,}"
    )


def _for_the_browser(plan: Plan, venue: Venue) -> dict[str, Any]:
    zones = {zone.name: asdict(zone) for zone in plan.zones}
    for zone in venue.zones.filter(standing_capacity=None).values("name", "colour", "for_sale"):
        zones.setdefault(zone["name"], dict(zone))
    standing = dict(venue.zones.exclude(standing_capacity=None).values_list("name", "colour"))
    return {
        "seats": [asdict(seat) for seat in plan.seats],
        "zones": list(zones.values()),
        "shapes": [asdict(shape) for shape in plan.shapes],
        "pitch": seat_pitch(plan.seats),
        "standing": list(standing),
        # Standing room shares the list of prices, so its colours are offered last.
        "palette": sorted(PALETTE, key=lambda colour: colour in standing.values()),
        "maxSeats": MAX_BUILDER_SEATS,
    }


def _hand_in(request: HttpRequest, venue: Venue) -> JsonResponse:
    form = WorkForm(request.POST, request.FILES)
    if not form.is_valid():
        return JsonResponse({"error": "The plan did not arrive whole. Try again."}, status=400)
    try:
        # Here a name is changed only on purpose.
        plan = read_upload(form.cleaned_data["file"], venue, respell=True)
    except PlanError as error:
        return JsonResponse({"error": str(error)}, status=400)
    proposal = propose(venue=venue, plan=plan, plan_version=form.cleaned_data["plan_version"])
    return JsonResponse({"proposal": proposal.id, "url": preview_url(proposal)})

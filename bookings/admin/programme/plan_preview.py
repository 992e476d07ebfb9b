"""The look before saving a plan from a file or the builder: what it would do, and storing it once."""

from collections import Counter
from typing import Any, NamedTuple
from uuid import UUID

from django.contrib import admin, messages
from django.db.models import Q
from django.db.models.functions import Now
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.urls import reverse
from django.views.decorators.http import require_POST

from bookings.admin import home
from bookings.admin.pages import may_view, page, url_of
from bookings.admin.programme.plan_export import figure
from bookings.db import locks, transactions
from bookings.errors import Outdated, Refused
from bookings.inventory.edits import booked_among, shows_that_follow
from bookings.models import Booking, Place
from bookings.models.bookings import overdue_hold
from bookings.orders import show_changes
from bookings.orders.show_changes import save_plan
from venues.models import PlanProposal, Show, Venue
from venues.plans.changes import Changes, compare, counted
from venues.plans.gates import gate_warnings
from venues.plans.overview import changed_seats
from venues.plans.plan import Plan, PlanError
from venues.plans.proposals import KEEP_FOR, propose, proposed_plan
from venues.plans.store import load_plan, refuse_standing_names
from venues.plans.validate import MAX_BUILDER_SEATS

# A page of them is enough to see what went wrong.
MAX_NAMED = 20


def preview_url(proposal: PlanProposal) -> str:
    return reverse("admin:venues_venue_plan_preview", args=[proposal.venue_id, proposal.id])


def preview(request: HttpRequest, venue_id: int, proposal_id: UUID) -> HttpResponse:
    venue = get_object_or_404(Venue, id=venue_id)
    proposal = venue.plan_proposals.filter(id=proposal_id).first()
    if not proposal:
        messages.error(request, f"That preview has gone: they are kept for up to {KEEP_FOR.days} days.")
        return redirect("admin:venues_venue_plan", venue.id)
    if proposal.applied_at:
        return _saved_before(request, venue)
    plan = proposed_plan(proposal)
    refusal = ""
    try:
        if request.method == "POST":
            changes = apply_proposal(proposal=proposal, plan=plan)
            return _saved_before(request, venue) if changes is None else _saved(request, venue, plan, changes)
        refuse_standing_names(venue, [zone.name for zone in plan.zones])
    except (PlanError, Refused) as error:
        refusal = str(error)
        venue.refresh_from_db()
    response = page(
        request,
        "plan_preview.html",
        "Check the new plan",
        venue,
        proposal=proposal,
        refusal=refusal,
        outdated=proposal.plan_version != venue.plan_version,
        sees_bookings=may_view(request, Booking),
        **_describe(venue, plan),
    )
    response.status_code = 409 if request.method == "POST" else 200
    return response


@require_POST
def compare_again(request: HttpRequest, venue_id: int, proposal_id: UUID) -> HttpResponse:
    """A new preview against the latest plan. The old one stays outdated, in whichever tab it is open."""
    old = get_object_or_404(PlanProposal, id=proposal_id, venue_id=venue_id)
    venue = old.venue
    new = propose(
        venue=venue, plan=proposed_plan(old), plan_version=venue.plan_version, filename=old.filename
    )
    return redirect(preview_url(new))


def _describe(venue: Venue, plan: Plan) -> dict[str, Any]:
    current = load_plan(venue)
    changes = compare(current, plan)
    touched = touched_shows(venue=venue, plan=plan)
    return {
        "seats_before": counted(len(current.seats), "seat") if current.seats else "",
        "seats": counted(len(plan.seats), "seat"),
        "fits_builder": len(plan.seats) <= MAX_BUILDER_SEATS,
        "changes": changes.lines,
        "sections": _by_section(changes) if current.seats else [],
        "warnings": plan.warnings
        + gate_warnings(venue=venue, old=current, new=plan)
        + show_changes.preview(venue, plan),
        "touched": touched,
        "in_the_way": places_in_the_way(shows=[each.show for each in touched], changes=changes),
        # In a first plan every seat is new, and marks would only hide the zones.
        "figure": figure(plan, changes if current.seats else None),
    }


def _by_section(changes: Changes) -> list[tuple[str, list[int]]]:
    counts = [Counter(seat.section for seat in seats) for seats in changed_seats(changes).values()]
    names = dict.fromkeys(name for count in counts for name in count)
    return [(name, [count[name] for count in counts]) for name in names]


def _saved(request: HttpRequest, venue: Venue, plan: Plan, changes: Changes) -> HttpResponse:
    admin.site.get_model_admin(Venue).log_change(request, venue, f"Saved a plan. {changes.summary}")
    messages.success(request, f"The plan is saved. {venue} has {counted(len(plan.seats), 'seat')}.")
    if unpriced := sum(bool(each.unpriced) for each in touched_shows(venue=venue, plan=plan)):
        messages.warning(
            request,
            f"In {counted(unpriced, 'show')} on sale, some zones need a price before they sell.",
        )
    home.suggest_next_step(request)
    return redirect(url_of(venue))


def _saved_before(request: HttpRequest, venue: Venue) -> HttpResponse:
    messages.success(request, "That plan has been saved.")
    return redirect(url_of(venue))


@transactions.whole_transaction
def apply_proposal(*, proposal: PlanProposal, plan: Plan) -> Changes | None:
    """None if it was applied before. Raises Outdated or PlanError, and then changes nothing."""
    venue = locks.lock_venue(proposal.venue_id)
    this = PlanProposal.objects.filter(id=proposal.id)
    # Before the version, so that a double click is not taken for someone else's change.
    if this.filter(applied_at__isnull=False).exists():
        return None
    if venue.plan_version != proposal.plan_version:
        raise Outdated("The venue's plan was changed in the meantime.")
    changes = save_plan(venue=venue, plan=plan)
    this.update(applied_at=Now())
    return changes


class Touched(NamedTuple):
    show: Show
    # Each zone that is meant for sale but has no price in this show, with its number of seats.
    unpriced: list[tuple[str, int]]


class InTheWay(NamedTuple):
    places: list[Place]
    more: int


def touched_shows(*, venue: Venue, plan: Plan) -> list[Touched]:
    # Only reads, so a preview holds up no buyer. `replace_plan` is the guard, and checks under its locks.
    sizes = Counter(seat.zone for seat in plan.seats)
    selling = [zone.name for zone in plan.zones if zone.for_sale]
    on_sale = shows_that_follow(venue).order_by("starts_at")
    touched = []
    for show in on_sale.select_related("production").prefetch_related("prices__zone"):
        priced = {price.zone.name for price in show.prices.all()}
        touched.append(Touched(show, [(name, sizes[name]) for name in selling if name not in priced]))
    return touched


def places_in_the_way(*, shows: list[Show], changes: Changes) -> InTheWay:
    """The sold and held seats that the plan leaves out. Applying it expires overdue holds first."""
    left_out = Q(seat__in=[seat.id for seat in changes.removed])
    places = booked_among(left_out, shows).exclude(overdue_hold("booking__"))
    named = list(places[:MAX_NAMED])
    return InTheWay(named, places.count() - MAX_NAMED if len(named) == MAX_NAMED else 0)

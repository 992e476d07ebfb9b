"""Turns a previewed plan into the venue's plan, once."""

from django.db.models.functions import Now

from bookings.db import locks
from bookings.errors import Outdated
from bookings.orders.show_changes import save_plan
from venues.models import PlanProposal
from venues.plans.changes import Changes
from venues.plans.plan import Plan


@locks.whole_transaction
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

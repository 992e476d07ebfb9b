"""Keeps a checked plan between its preview and its confirmation."""

import json
import zlib
from dataclasses import asdict, fields
from datetime import timedelta
from operator import attrgetter

from django.db.models.functions import Now

from venues.models import PlanProposal, Venue
from venues.plans.plan import Plan, PlanSeat, PlanZone, Shape
from venues.plans.text import tidy

# Long enough to sort out a booking that is in the way. A stadium's proposal takes about a megabyte.
KEEP_FOR = timedelta(days=7)
KEEP_PER_VENUE = 50

_seat_values = attrgetter(*(field.name for field in fields(PlanSeat)))


def propose(*, venue: Venue, plan: Plan, plan_version: int, filename: str = "") -> PlanProposal:
    PlanProposal.objects.filter(created_at__lt=Now() - KEEP_FOR).delete()
    surplus = venue.plan_proposals.order_by("-created_at").values("id")[KEEP_PER_VENUE - 1 :]
    PlanProposal.objects.filter(id__in=surplus).delete()
    document = {
        "seats": [_seat_values(seat) for seat in plan.seats],
        "zones": [asdict(zone) for zone in plan.zones],
        "shapes": [asdict(shape) for shape in plan.shapes],
        "warnings": plan.warnings,
    }
    packed = zlib.compress(json.dumps(document).encode(), level=1)
    return PlanProposal.objects.create(
        venue=venue, plan_version=plan_version, filename=tidy(filename)[:255], packed=packed
    )


def proposed_plan(proposal: PlanProposal) -> Plan:
    document = json.loads(zlib.decompress(proposal.packed))
    return Plan(
        seats=[PlanSeat(*values) for values in document["seats"]],
        zones=[PlanZone(**zone) for zone in document["zones"]],
        shapes=[Shape(**shape) for shape in document["shapes"]],
        warnings=document["warnings"],
    )

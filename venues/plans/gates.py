"""What a new plan means for the venue's gates."""

from venues.models import Gate, Venue
from venues.plans.changes import name_some
from venues.plans.plan import Plan
from venues.plans.text import name_key


def keep_gates_of_respelled(*, venue: Venue, old: Plan, new: Plan) -> None:
    """The builder stores STALLS as another section than Stalls, or zone, but its way in is the same."""
    if not venue.gates.exists():
        return
    for part, rows in (("section", venue.sections), ("zone", venue.zones)):
        before, after = ({getattr(seat, part) for seat in plan.seats} for plan in (old, new))
        gone = {name_key(name): name for name in before - after}
        for name in after - before:
            if earlier := gone.get(name_key(name)):
                rows.get(name=name).gates.set(rows.get(name=earlier).gates.all())


def gate_warnings(*, venue: Venue, old: Plan, new: Plan) -> list[str]:
    """Of seats that the plan puts in a section and a zone which no gate names."""
    if not (gates := Gate.objects.filter(venue=venue)).exists():
        return []
    sections, zones = (
        {name_key(name) for name in gates.values_list(column, flat=True) if name}
        for column in ("sections__name", "zones__name")
    )
    known = {(seat.section, seat.zone) for seat in old.seats}
    unnamed = [
        f"{section} ({zone})"
        for section, zone in dict.fromkeys((seat.section, seat.zone) for seat in new.seats)
        if (section, zone) not in known and name_key(section) not in sections and name_key(zone) not in zones
    ]
    advice = "Every gate admits those seats until you tick them under Gates."
    return [f"No gate names {name_some(unnamed)}. {advice}"] if unnamed else []

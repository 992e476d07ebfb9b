"""A new plan that labels or marks a booked seat differently changes what its ticket says."""

from collections.abc import Sequence

from django.db import transaction

from bookings import locks
from bookings.checkout.rescheduling import announce_change, coming_shows, concerned_by
from bookings.inventory.replan import replace_plan
from bookings.models import Place
from bookings.tickets.changes import Difference, seat_as_printed
from venues.models import Show, Venue
from venues.plans.changes import Changes, counted, name_some
from venues.plans.plan import Plan
from venues.plans.store import load_plan


@transaction.atomic
def save_plan(*, venue: Venue, plan: Plan) -> Changes:
    """`replace_plan`, and everyone whose seat reads differently is told. The plan's warnings say who."""
    relabelled = _relabelled(locks.lock_venue(venue.id), plan)
    changes = replace_plan(venue=venue, plan=plan)
    # The shows are locked by then, so no booking is missed.
    for show, differences in _booked(venue, relabelled).items():
        announce_change(show_id=show.id, differences=differences)
        plan.warnings.append(_who_is_told(show, differences))
    return changes


def preview(venue: Venue, plan: Plan) -> list[str]:
    """A sentence for each show whose tickets `save_plan` would change."""
    return [_who_is_told(*each) for each in _booked(venue, _relabelled(venue, plan)).items()]


def _relabelled(venue: Venue, plan: Plan) -> dict[int, Difference]:
    if not coming_shows().filter(venue=venue).exists():
        return {}
    new = {seat.key: seat for seat in plan.seats}
    pairs = ((seat, new.get(seat.key, seat)) for seat in load_plan(venue).seats)
    return {
        old.id: Difference("seat", before, after, old.id)
        for old, seat in pairs
        if (before := seat_as_printed(old)) != (after := seat_as_printed(seat))
    }


def _booked(venue: Venue, relabelled: dict[int, Difference]) -> dict[Show, list[Difference]]:
    shows = coming_shows().filter(venue=venue).in_bulk() if relabelled else {}
    places = Place.objects.filter(show__in=shows, seat__in=relabelled, booking__isnull=False)
    booked: dict[Show, list[Difference]] = {}
    for show_id, seat_id in places.order_by("show_id", "id").values_list("show", "seat"):
        booked.setdefault(shows[show_id], []).append(relabelled[seat_id])
    return booked


def _who_is_told(show: Show, differences: Sequence[Difference]) -> str:
    people = concerned_by(show.id, differences)
    sentence = (
        f"{show}: the label or marks of {counted(len(differences), 'booked seat')} change. "
        f"Saving tells their holders: {counted(people.count_mails(), 'mail')}."
    )
    if references := [booking.reference for booking in people.bookings_without_address()]:
        sentence += f" These bookings have no e-mail address: {name_some(references)}."
    return sentence

"""The gate that a ticket prints, and the tickets on which a change of gates would print another."""

from collections import Counter
from collections.abc import Callable
from itertools import accumulate

from babel.lists import format_list
from django.db.models import Count, QuerySet
from django.utils.translation import get_language, to_locale
from django.utils.translation import gettext as _

from bookings.inventory.cache import Recent
from bookings.models import Line, SeasonTicket, Ticket
from venues.gates import Gates, gates_of
from venues.models import Show
from venues.regions import without_region

# Two lines of a printed ticket, and room for any two names. Its holder needs only one gate.
MAX_PRINTED_CHARACTERS = 84

_gates: Recent[Gates] = Recent(size=64, versioned=True)


def _gates_at(show: Show) -> Gates:
    # A catalog's show knows this, which spares the booking page even the first query.
    if not getattr(show, "has_gates", True):
        return Gates([])
    # Saving a gate raises its venue's version, and a new plan can hand gates on to new sections.
    venue = show.venue
    return _gates.get((venue.id, venue.version, venue.plan_version), lambda: gates_of(venue.id))


def gate_in_words(show: Show, place: Line | SeasonTicket, write: Callable[[str], str] = str) -> str:
    """Such as "Gate: North or East". Empty if every gate admits the place. `write` marks up each name."""
    names = _gates_at(show).for_place(place.seat.section_id if place.seat else None, place.zone_id)
    if not names:
        return ""
    fitting = sum(end <= MAX_PRINTED_CHARACTERS for end in accumulate(len(f"{name}, ") for name in names))
    locale = to_locale(without_region(get_language()))
    listed = format_list([write(name) for name in names[:fitting]], "or", locale)
    return (_("Gate: %s") if fitting == len(names) else _("Gate: %s, among others")) % listed


def tickets_with_other_gates(*, shows: QuerySet[Show], before: Gates, after: Gates) -> Counter[int]:
    """How many valid tickets do not have the gates that they had, by show id."""
    valid = Ticket.objects.filter(booking__show__in=shows, status=Ticket.Status.VALID).order_by()
    places = valid.values_list("booking__show", "line__seat__section", "line__zone").annotate(Count("id"))
    changed: Counter[int] = Counter()
    for show_id, section_id, zone_id, count in places:
        if before.for_place(section_id, zone_id) != after.for_place(section_id, zone_id):
            changed[show_id] += count
    return changed

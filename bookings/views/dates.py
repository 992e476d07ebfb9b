"""A date as the programme, the calendar and a production's page list it."""

from collections.abc import Mapping, Sequence
from datetime import date
from typing import NamedTuple

from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from bookings.inventory.brochure import Date
from bookings.inventory.listings import Listing
from bookings.inventory.sale import Sale
from bookings.views.price_words import starting_price
from venues.models import Label, Show

FEW_LEFT = 20


class Row(NamedTuple):
    show: Show
    day: date
    labels: Sequence[Label]
    price: str
    ticket_type: str
    note: str


def rows_of(dates: Sequence[Date], listings: Mapping[int, Listing]) -> list[Row]:
    pairs = ((each, listings[each.show.id]) for each in dates)
    return [Row(*each, *starting_price([own]), note_on(own, own.state)) for each, own in pairs]


def note_on(listing: Listing, state: Sale) -> str:
    left = listing.all_left
    if state == Sale.OPEN and listing.needs_code:
        return _("Only with a code")
    if state == Sale.OPEN and left.only_access:
        return _("Only wheelchair and companion seats left")
    if state == Sale.OPEN and left.places <= FEW_LEFT:
        return ngettext("%d left", "%d left", left.places) % left.places if left.places else _("Sold out")
    notes = {
        Sale.NOT_YET: _("On sale soon"),
        Sale.CLOSED: _("Sale closed"),
        Sale.OFFLINE: _("Box office only"),
    }
    return notes.get(state, "")


def note_on_run(listings: Sequence[Listing]) -> str:
    """What holds for every date whose sale has not closed."""
    coming = [each for each in listings if each.state != Sale.CLOSED] or listings
    if any(each.state == Sale.OPEN and each.left for each in coming):
        return ""
    notes = {note_on(each, each.state) for each in coming}
    return notes.pop() if len(notes) == 1 else ""

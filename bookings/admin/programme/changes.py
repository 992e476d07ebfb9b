"""Saving an edit that changes what tickets say: staff see its effects first, and then everyone is told."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from django.contrib import messages
from django.db.models import Count, QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404
from django.urls import URLPattern, reverse
from django.utils.html import format_html

from bookings.admin.pages import link, may_view, page, staff_path
from bookings.audience import PARTS, audience_of
from bookings.db import locks
from bookings.errors import Refused
from bookings.models import Booking
from bookings.orders.show_changes import announce_change, concerned_by
from bookings.tickets.changes import Difference
from venues.models import Show
from venues.plans.changes import counted

# Of the bookings with no address. A page of its own has them all.
MAX_NAMED = 10


@dataclass(frozen=True)
class NoAddress:
    count: int
    # Empty for staff who may not see bookings.
    named: list[Booking]
    url: str


@dataclass(frozen=True)
class Effect:
    show: Show
    differences: Sequence[Difference]
    mails: int
    no_address: NoAddress


class Unconfirmed(Refused):
    """Rolls the edit back. The form is drawn again as it was typed, under these effects."""

    def __init__(self, effects: list[Effect], notes: Sequence[str], digest: str) -> None:
        super().__init__("This changes what tickets say.")
        self.effects, self.notes, self.digest = effects, notes, digest
        self.mails = sum(effect.mails for effect in effects)


def everyone_without_address(request: HttpRequest, show: Show) -> NoAddress:
    return _no_address(request, show, audience_of(show.id).bookings_without_address())


def _no_address(request: HttpRequest, show: Show, bookings: QuerySet[Booking]) -> NoAddress:
    if not (count := bookings.count()) or not may_view(request, Booking):
        return NoAddress(count, [], "")
    return NoAddress(count, list(bookings[:MAX_NAMED]), reverse("admin:no_address", args=[show.id]))


def renamed(form: Any, **whats: str) -> list[Difference]:
    """A difference for each of these fields that the form changes, by the name that a ticket has for it."""
    return [
        Difference(
            what, form.initial[name], form.cleaned_data[name], form.instance.pk if what in PARTS else 0
        )
        for name, what in whats.items()
        if name in form.changed_data and form.instance.pk and name in form.initial
    ]


def preview_or_tell(
    request: HttpRequest, changes: Mapping[Show, Sequence[Difference]], notes: Sequence[str] = ()
) -> None:
    """Called in the transaction that has stored the edit. `notes` say what else has followed from it.

    Raises Unconfirmed if anyone is concerned, until staff have confirmed these very differences.
    """
    effects = []
    changes = {show: changes[show] for show in sorted(changes, key=lambda show: show.id) if changes[show]}
    for show, differences in changes.items():
        locks.lock_show(show.id, exclusive=True)
        people = concerned_by(show.id, differences)
        effect = Effect(
            show,
            differences,
            people.count_mails(),
            _no_address(request, show, people.bookings_without_address()),
        )
        if effect.mails or effect.no_address.count:
            effects.append(effect)
    different = sorted({each for differences in changes.values() for each in differences})
    digest = hashlib.sha256(repr(different).encode()).hexdigest()
    # The form can still be edited under its preview.
    if effects and not ("confirmed" in request.POST and request.POST.get("previewed", digest) == digest):
        raise Unconfirmed(effects, notes, digest)
    mails = sum(announce_change(show_id=show.id, differences=each) for show, each in changes.items())
    for note in notes:
        messages.info(request, note)
    if mails:
        messages.info(request, f"Everyone concerned is being told: {counted(mails, 'mail')}.")
    for effect in effects:
        _ask_staff_to_tell(request, effect.show, effect.no_address)


def _ask_staff_to_tell(request: HttpRequest, show: Show, people: NoAddress) -> None:
    if people.count:
        names = "; ".join(f"{booking.name} {booking.reference}".strip() for booking in people.named)
        messages.warning(
            request,
            format_html(
                "{}: no e-mail address for {}. Tell those people yourself. {} {}",
                show,
                counted(people.count, "booking"),
                names and f"{names}{'…' if people.count > MAX_NAMED else '.'}",
                people.url and link(people.url, "See the list"),
            ),
        )


def people_without_address(request: HttpRequest, show_id: int) -> HttpResponse:
    show = get_object_or_404(Show, id=show_id)
    bookings = audience_of(show.id).bookings_without_address().annotate(size=Count("lines"))
    return page(request, "no_address.html", "People with no e-mail address", show, bookings=bookings)


def urls() -> list[URLPattern]:
    return [
        staff_path(
            "<int:show_id>/no-address/",
            people_without_address,
            name="no_address",
            needs=["bookings.view_booking"],
            sees=Show,
        )
    ]

"""A venue's gates: their list, and a page for each, so that a stadium's sections are drawn only once."""

import hashlib
from typing import Any, NamedTuple

from django import forms
from django.contrib import admin, messages
from django.core.exceptions import PermissionDenied
from django.db.models import Exists, F, OuterRef, Q
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.urls import URLPattern, reverse
from django.utils.html import format_html

from bookings.admin.pages import View, link, may_view, page, staff_path
from bookings.db import locks, transactions
from bookings.door.scans import door_name
from bookings.errors import Invalid, Outdated, Refused
from bookings.orders.show_changes import coming_shows
from bookings.roles import MAY_MAIL
from bookings.tickets.gates import tickets_with_other_gates
from venues.gates import gates_of, places_without_gate
from venues.models import Gate, Seat, Show, Venue
from venues.plans.changes import counted

# More messages than this would push the page out of sight. The preview has every show.
MAX_NAMED = 10


class GateForm(forms.ModelForm):
    class Meta:
        model = Gate
        fields = ["name", "sections", "zones"]
        widgets = {"sections": forms.CheckboxSelectMultiple, "zones": forms.CheckboxSelectMultiple}
        help_texts = {"name": "As on its sign, such as North or B. Tickets print “Gate: North”."}

    def __init__(self, data: Any, gate: Gate) -> None:
        super().__init__(data, instance=gate, label_suffix="")
        # A section that has left the plan is offered only to a gate that still names it.
        offered = Q(Exists(Seat.objects.filter(section=OuterRef("id"), retired=False)))
        if gate.pk:
            offered |= Q(id__in=gate.sections.values("id"))
        choices = {"sections": gate.venue.sections.filter(offered), "zones": gate.venue.zones.all()}
        for name, rows in choices.items():
            field: Any = self.fields[name]
            field.queryset = rows
            field.error_messages["invalid_choice"] = f"Tick only {name} that this venue has now."

    def clean_name(self) -> str:
        gate = self.instance
        try:
            # The door knows that it is this gate by the name.
            name = door_name(self.cleaned_data["name"])
        except Invalid as error:
            raise forms.ValidationError("Use only characters that can be printed.") from error
        taken = gates_of(gate.venue_id).named(name)
        if taken and taken != gate.name:
            raise forms.ValidationError(f"The venue has a gate called “{taken}” already.")
        return name


class Effect(NamedTuple):
    show: Show
    tickets: int


class UnconfirmedGate(Refused):
    """Rolls the change back. The form is drawn again as it was typed, under these effects."""

    def __init__(self, effects: list[Effect], digest: str) -> None:
        super().__init__("This changes what tickets say.")
        self.effects, self.digest = effects, digest
        self.tickets = sum(effect.tickets for effect in effects)


def _digest(value: object) -> str:
    return hashlib.sha256(repr(value).encode()).hexdigest()


def _version(gate: Gate) -> str:
    """Of this gate alone, so that two people can work on different gates."""
    if not gate.pk:
        return ""
    ticked = [list(rows.values_list("id", flat=True)) for rows in (gate.sections, gate.zones)]
    return _digest([gate.name, ticked])


def _gate(venue: Venue, gate_id: int | None) -> Gate:
    gate = Gate(venue=venue) if gate_id is None else venue.gates.filter(id=gate_id).first()
    if not gate:
        raise Outdated("That gate has been deleted.")
    return gate


def gate_list(request: HttpRequest, venue_id: int) -> HttpResponse:
    venue = get_object_or_404(Venue, id=venue_id)
    gates = venue.gates.prefetch_related("sections", "zones")
    return page(request, "gates.html", "Gates", venue, gates=gates, unnamed=places_without_gate(venue.id))


def edit_gate(request: HttpRequest, venue_id: int, gate_id: int | None = None) -> HttpResponse:
    venue = get_object_or_404(Venue, id=venue_id)
    is_deleting = gate_id is not None and "delete" in request.POST
    if is_deleting and not request.user.has_perm("venues.delete_gate"):
        raise PermissionDenied
    context: dict[str, Any] = {"is_deleting": is_deleting}
    if request.method == "POST":
        try:
            effects = _store(request, venue.id, gate_id, is_deleting=is_deleting)
        except UnconfirmedGate as refusal:
            context["unconfirmed"] = refusal
        except Refused as refusal:
            context["refusal"] = refusal
        else:
            messages.success(request, f"The gate was {'deleted' if is_deleting else 'saved'}.")
            _ask_staff_to_tell(request, effects)
            return redirect("admin:venues_venue_gates", venue.id)
    try:
        gate = _gate(venue, gate_id)
    except Outdated as refusal:
        messages.error(request, str(refusal))
        return redirect("admin:venues_venue_gates", venue.id)
    typed = request.POST if request.method == "POST" and not is_deleting else None
    context |= {
        "form": GateForm(typed, gate),
        "seen_version": request.POST.get("seen_version", _version(gate)),
        "is_outdated": isinstance(context.get("refusal"), Outdated),
    }
    return page(request, "gate.html", f"Gate: {gate}" if gate.pk else "Add a gate", venue, **context)


@transactions.whole_transaction
def _store(request: HttpRequest, venue_id: int, gate_id: int | None, *, is_deleting: bool) -> list[Effect]:
    """Under the venue's lock, so that neither its plan nor another gate changes meanwhile."""
    gate = _gate(locks.lock_venue(venue_id), gate_id)
    if request.POST.get("seen_version", "") != _version(gate):
        raise Outdated("This gate was changed after you opened it.")
    before = gates_of(venue_id)
    if is_deleting:
        gate.delete()
    elif (form := GateForm(request.POST, gate)).is_valid():
        form.save()
    else:
        raise Invalid("Please correct the error below.")
    # Every process keeps a venue's gates for as long as its version stays.
    Venue.objects.filter(id=venue_id).update(version=F("version") + 1)
    shows = coming_shows().filter(venue=venue_id).order_by("starts_at")
    counts = tickets_with_other_gates(shows=shows, before=before, after=gates_of(venue_id))
    effects = [Effect(show, counts[show.id]) for show in shows.filter(id__in=counts)]
    # The form can still be edited under its preview.
    digest = "delete" if is_deleting else _version(gate)
    if effects and request.POST.get("confirmed") != digest:
        raise UnconfirmedGate(effects, digest)
    note = f"{'Deleted' if is_deleting else 'Saved'} the gate “{gate}”."
    admin.site.get_model_admin(Venue).log_change(request, gate.venue, note)
    return effects


def _ask_staff_to_tell(request: HttpRequest, effects: list[Effect]) -> None:
    may_mail = request.user.has_perm(MAY_MAIL) and may_view(request, Show)
    for show, tickets in effects[:MAX_NAMED]:
        messages.warning(
            request,
            format_html(
                "{}: the gate has changed on {}. Copies already sent or printed name the old one or none. {}",
                show,
                counted(tickets, "ticket"),
                link(reverse("admin:box_office_mail", args=[show.id]), "Mail its buyers") if may_mail else "",
            ),
        )
    if more := len(effects[MAX_NAMED:]):
        messages.warning(request, f"The same goes for {counted(more, 'later show')}.")


def gate_urls() -> list[URLPattern]:
    def route(tail: str, view: View, name: str, *needs: str) -> URLPattern:
        return staff_path(
            f"<int:venue_id>/gates/{tail}", view, name=f"venues_venue_{name}", needs=list(needs), sees=Venue
        )

    return [
        route("", gate_list, "gates"),
        route("add/", edit_gate, "add_gate", "venues.add_gate"),
        route("<int:gate_id>/", edit_gate, "gate", "venues.change_gate"),
    ]

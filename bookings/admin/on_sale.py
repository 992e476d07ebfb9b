"""The live page of a sale: its figures, which a script fetches again and again, and its controls."""

from typing import Any

from django import forms
from django.contrib import admin, messages
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.template.loader import render_to_string
from django.urls import URLPattern
from django.utils import timezone

from bookings.admin import on_sale_pictures as pictures
from bookings.admin.pages import may_view, page, staff_path, url_of
from bookings.db import locks
from bookings.errors import Refused
from bookings.inventory.catalog import Catalog, catalog_by_id
from bookings.inventory.sale import explain, sale_state
from bookings.models import Payment
from bookings.onsale import controls, room
from bookings.onsale.controls import Limits
from bookings.onsale.figures import get_figures
from bookings.onsale.room import Phase
from venues.models import Show
from venues.money import format_money

REFRESH_SECONDS = 5
PHASES: dict[str, str] = {
    Phase.EARLY: "Those who are waiting will be shuffled at the opening.",
    Phase.OPEN: "Buyers are let in as there is room.",
    Phase.PAUSED: "No one is let in. Those inside can finish.",
    Phase.ALL_HELD: "Every place left is held. More are let in if some come back.",
    Phase.SOLD_OUT: "Sold out. Everyone waiting is told.",
}


class LimitsForm(forms.ModelForm):
    seen_capacity = forms.IntegerField(widget=forms.HiddenInput, required=False)
    seen_per_minute = forms.IntegerField(widget=forms.HiddenInput, required=False)

    class Meta:
        model = Show
        fields = ["queue_capacity", "queue_per_minute"]
        help_texts = {"queue_capacity": "Lowering it sends no one out."}

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        # A slip here must not let the whole queue in at once. The show's own page can remove the room.
        self.fields["queue_capacity"].required = True


def urls() -> list[URLPattern]:
    return [staff_path("<int:show_id>/on-sale/", on_sale, name="on_sale", needs=[], sees=Show)]


def on_sale(request: HttpRequest, show_id: int) -> HttpResponse:
    may_change = request.user.has_perm("venues.change_show")
    if request.method == "POST" and not may_change:
        raise PermissionDenied
    show = get_object_or_404(Show, id=show_id)
    if show.status == Show.Status.DRAFT:
        messages.info(request, "Publish the show first. Its sale can then be watched live.")
        return redirect(url_of(show))
    catalog = catalog_by_id(show_id)
    if catalog.show.version < show.version:
        catalog = catalog_by_id(show_id, fresh=True)
    may_control = may_change and show.status == Show.Status.PUBLISHED
    if request.method == "GET" and "figures" in request.GET:
        context = _live(request, catalog) | {"may_control": may_control}
        return HttpResponse(render_to_string("admin/staff/on_sale_figures.html", context))

    present = Limits.of(show)
    form = LimitsForm(
        initial=present._asdict()
        | {"seen_capacity": present.queue_capacity, "seen_per_minute": present.queue_per_minute}
    )
    if request.method == "POST":
        form = LimitsForm(request.POST)
        if "paused" in request.POST or form.is_valid():
            try:
                messages.success(request, _control(request, catalog.show, form))
            except Refused as refusal:
                messages.error(request, f"Nothing was changed. {refusal}")
            return redirect(request.path)
    context = _live(request, catalog) | {"may_control": may_control, "form": form}
    return page(request, "on_sale.html", "Live sale", catalog.show, seconds=REFRESH_SECONDS, **context)


@locks.whole_transaction
def _control(request: HttpRequest, show: Show, form: LimitsForm) -> str:
    """Make the change and log it, both or neither. Returns what to tell staff."""
    if "paused" in request.POST:
        paused = request.POST["paused"] == "yes"
        changed = controls.set_paused(show_id=show.id, paused=paused)
        note = "Paused the queue." if paused else "Resumed the queue."
    else:
        typed = form.cleaned_data
        wanted = Limits(typed["queue_capacity"], typed["queue_per_minute"])
        seen = Limits(typed["seen_capacity"], typed["seen_per_minute"])
        changed = controls.set_limits(show_id=show.id, seen=seen, wanted=wanted)
        pace = f"{wanted.queue_per_minute:,}" if wanted.queue_per_minute else "no limit"
        note = f"Set the waiting room to {wanted.queue_capacity:,} at once, and {pace} per minute."
    if not changed:
        return "That was already so."
    admin.site.get_model_admin(Show).log_change(request, show, note)
    return note


def _live(request: HttpRequest, catalog: Catalog) -> dict[str, Any]:
    show, now, figures = catalog.show, timezone.now(), get_figures(catalog)
    try:
        queue = room.get_status(catalog) if room.has_queue(catalog, now) else None
    except Refused:
        # The controls matter most when the database is too busy to move the queue.
        queue = None
    sale_note = explain(sale_state(show, now, costs_money=catalog.costs_money), show) or "On sale now."
    # The status can be a second behind a press of the button.
    phase = queue.phase if queue else ""
    if phase in (Phase.OPEN, Phase.PAUSED):
        phase = Phase.PAUSED if show.queue_paused else Phase.OPEN
    return {
        "show": show,
        "note": f"{sale_note} {PHASES.get(phase, '')}",
        "queue": queue,
        "total": figures.total,
        "takings": may_view(request, Payment) and format_money(figures.takings_minor, show.currency),
        "chart": pictures.sales_chart(catalog, figures),
        "zones": pictures.zone_fills(catalog, figures),
        "hall": pictures.hall_picture(catalog.hall, figures),
    }

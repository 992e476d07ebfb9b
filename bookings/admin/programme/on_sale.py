"""The live page of a sale: its figures, which a script fetches again and again, and its controls."""

from collections import Counter
from functools import lru_cache
from typing import Any, NamedTuple

from django import forms
from django.contrib import admin, messages
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.template.loader import render_to_string
from django.urls import URLPattern
from django.utils import timezone
from django.utils.safestring import mark_safe

from bookings.admin.pages import may_view, page, staff_path, url_of
from bookings.db import transactions
from bookings.errors import Refused
from bookings.inventory.catalog import Catalog, catalog_by_id
from bookings.inventory.halls import Hall
from bookings.inventory.sale import explain, sale_state
from bookings.models import Payment
from bookings.onsale import controls, room
from bookings.onsale.controls import Limits
from bookings.onsale.figures import Figures, get_figures, sample_of
from bookings.onsale.room import Phase
from venues.models import Show
from venues.money import format_money
from venues.plans.drawing import Frame, draw_shapes, number
from venues.times import to_wall_clock

REFRESH_SECONDS = 5
PHASES: dict[str, str] = {
    Phase.EARLY: "Those who are waiting will be shuffled at the opening.",
    Phase.OPEN: "Buyers are let in as there is room.",
    Phase.PAUSED: "No one is let in. Those inside can finish.",
    Phase.ALL_HELD: "Every place left is held. More are let in if some come back.",
    Phase.SOLD_OUT: "Sold out. Everyone waiting is told.",
}

# Each state's dot, as a share of the distance between dots. They differ in size as well as in colour.
DOT_SIZES = {"blocked": 0.15, "free": 0.4, "held": 0.65, "sold": 0.9}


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
    show = get_object_or_404(Show.with_series.exclude(is_series=True, status=Show.Status.DRAFT), id=show_id)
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


@transactions.whole_transaction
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
        "chart": sales_chart(catalog, figures),
        "zones": zone_fills(catalog, figures),
        "hall": hall_picture(catalog.hall, figures),
    }


class Bar(NamedTuple):
    clock: str
    tickets: int
    percent: int


class ZoneFill(NamedTuple):
    name: str
    counts: Counter[str]
    # What buyers can have, hold or own.
    size: int


def sales_chart(catalog: Catalog, figures: Figures) -> dict[str, Any]:
    peak = max(tickets for _minute, tickets in figures.per_minute)
    zone = catalog.show.venue.timezone
    bars = [
        Bar(f"{to_wall_clock(minute, zone):%H:%M}", tickets, tickets and max(1, 100 * tickets // peak))
        for minute, tickets in figures.per_minute
    ]
    return {"bars": bars, "peak": peak, "total": sum(bar.tickets for bar in bars), "last": bars[-2].tickets}


def zone_fills(catalog: Catalog, figures: Figures) -> list[ZoneFill]:
    names = dict(catalog.show.venue.zones.order_by("id").values_list("id", "name"))
    fills = (
        ZoneFill(name, counts, counts.total() - counts["blocked"])
        for zone_id, name in names.items()
        if (counts := figures.zones.get(zone_id))
    )
    return [fill for fill in fills if fill.size]


@lru_cache(maxsize=16)
def _geometry(hall: Hall) -> tuple[Frame, str, dict[int, str]]:
    seats, pitch = sample_of(hall)
    frame = Frame.around((entry.seat for entry in seats), hall.plan.shapes, pitch)
    dots = {entry.place_id: f"M{number(entry.seat.x)},{number(entry.seat.y)}h0" for entry in seats}
    return frame, mark_safe(draw_shapes(hall.plan.shapes)), dots


def hall_picture(hall: Hall, figures: Figures) -> dict[str, Any] | None:
    if not hall.seats:
        return None
    (frame, shapes, dots), pitch = _geometry(hall), sample_of(hall).pitch
    paths: dict[str, list[str]] = {state: [] for state in DOT_SIZES}
    for place_id, dot in dots.items():
        paths[figures.states.get(place_id, "blocked")].append(dot)
    return {
        "view_box": frame.view_box,
        "shapes": shapes,
        "layers": [(state, number(pitch * size), "".join(paths[state])) for state, size in DOT_SIZES.items()],
        "sampled": len(dots) < len(hall.seats),
        "dots": len(dots),
    }

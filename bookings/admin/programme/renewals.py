"""Renewals of a series: preview and send the offers, and see who has answered."""

from datetime import datetime
from typing import Any

from django import forms
from django.contrib import messages
from django.core.exceptions import PermissionDenied
from django.core.paginator import Paginator
from django.db.models import Count, Q
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.urls import URLPattern

from bookings.admin.fields import WallClockField
from bookings.admin.pages import page, staff_path
from bookings.admin.sales.addon_forms import posted
from bookings.errors import Refused
from bookings.inventory.catalog import catalog_by_id
from bookings.models import Booking, Mail, Renewal
from bookings.seasons import renewals, subscribers
from venues.models import Series, Show
from venues.plans.changes import counted
from venues.times import from_wall_clock

REFRESH_SECONDS = 3
PER_PAGE = 50
# A preview names this many of each kind of problem. The list of answers has them all.
MAX_NAMED = 200
MAY_SEND = ("venues.change_series", "bookings.add_mail")


def urls() -> list[URLPattern]:
    return [staff_path("<int:series_id>/renewals/", overview, name="renewals", needs=[], sees=Booking)]


def season_or_404(series_id: int) -> Series:
    seasons = Series.objects.filter(status=Show.Status.PUBLISHED).exclude(kind=Series.Kind.PACKAGE)
    return get_object_or_404(seasons.select_related("production", "venue"), id=series_id)


class OfferForm(forms.Form):
    previous = forms.ModelChoiceField(Series.objects.none(), label="Last season's series", empty_label=None)
    deadline = WallClockField(label="Keep their places until", help_text="On the venue's clock.")

    def __init__(self, *args: Any, series: Series) -> None:
        super().__init__(*args)
        self.series = series
        has_subscribers = Q(id__in=subscribers.sold().values("series")) | Q(
            id__in=subscribers.former().values("series")
        )
        others = Series.objects.filter(has_subscribers, venue=series.venue_id).exclude(id=series.id)
        self.earlier = others.select_related("production").order_by("-starts_at")
        self.fields["previous"].queryset = self.earlier  # type: ignore[attr-defined]

    def clean_deadline(self) -> Any:
        return from_wall_clock(self.cleaned_data["deadline"], self.series.venue.timezone)


def overview(request: HttpRequest, series_id: int) -> HttpResponse:
    series, may_send = season_or_404(series_id), request.user.has_perms(MAY_SEND)
    if request.method == "POST" and not may_send:
        raise PermissionDenied
    form, preview = OfferForm(posted(request), series=series), None
    if form.is_valid():
        try:
            # The button that sends is for the series and deadline that were previewed.
            if request.POST.get("send") == _previewed(form):
                count = renewals.send(series=series, staff_id=request.user.pk, **form.cleaned_data)
                messages.success(request, f"{counted(count, 'offer')} will be made.")
                return redirect(request.path)
            preview = renewals.preview(series=series, **form.cleaned_data)
        except Refused as refusal:
            form.add_error(None, str(refusal))
    context = _answers(request, series) | {"form": form, "may_send": may_send, "most": MAX_NAMED}
    if preview:
        context |= {
            "preview": preview,
            "previewed": _previewed(form),
            "is_public": _is_public(series, form.cleaned_data["deadline"]),
        }
    response = page(request, "renewals.html", "Renewals", series, **context)
    if context["to_make"] and request.method != "POST":
        response["Refresh"] = REFRESH_SECONDS
    return response


def _previewed(form: OfferForm) -> str:
    return f"{form.cleaned_data['previous'].id} {form.cleaned_data['deadline'].isoformat()}"


def _is_public(series: Series, deadline: datetime) -> bool:
    """Whether anyone can buy what is not kept before the deadline."""
    opens_at = catalog_by_id(series.id).show.sale_opens_at
    return not opens_at or opens_at < deadline


def _answers(request: HttpRequest, series: Series) -> dict[str, Any]:
    everyone = renewals.with_answers(Renewal.objects.filter(series=series))
    counts = dict(everyone.order_by().values_list("answer").annotate(Count("id")))
    chosen = request.GET.get("answer", "")
    listed = (
        everyone.exclude(problem="")
        if chosen == "problems"
        else everyone.filter(answer=chosen)
        if chosen in renewals.ANSWERS
        else everyone
    )
    rows = Paginator(listed, PER_PAGE).get_page(request.GET.get("page"))
    earlier = subscribers.orders_of([each.previous_id for each in rows])
    offers = Booking.objects.filter(subscription__in=[each.latest for each in rows if each.latest])
    order_ids = dict(offers.order_by().values_list("subscription", "order").distinct())
    mails = Mail.objects.filter(kind=Mail.Kind.RENEWAL, booking__series=series)
    return {
        "total": sum(counts.values()),
        "to_make": counts.get("waiting", 0),
        "made": sum(counts.values()) - counts.get("waiting", 0),
        "counts": [(key, label, counts[key]) for key, label in renewals.ANSWERS.items() if key in counts],
        "with_problems": everyone.exclude(problem="").count(),
        "mails": mails.aggregate(total=Count("id"), sent=Count("id", filter=Q(status=Mail.Status.SENT))),
        "chosen": chosen,
        "page": rows,
        "rows": [
            (each, renewals.ANSWERS[each.answer], earlier[each.previous_id], order_ids.get(each.latest))
            for each in rows
        ],
    }
